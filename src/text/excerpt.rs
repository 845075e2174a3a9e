//! Cuts a range of lines or characters out of a text, in memory or as it streams by.

use std::io::Read;

use super::detect::{form_of, guess};
use super::encoding::Charset;
use super::measure::{count_newlines, count_units, len_of_lines, len_of_units};
use super::stream_decoder::StreamDecoder;
use crate::error::{Code, Error, Result};
use crate::task::Task;

const LARGEST_EXCERPT: usize = 256 << 20;
const CHUNK: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Range {
    Whole,
    /// `offset` counts from 1.
    Lines {
        offset: usize,
        limit: Option<usize>,
    },
    /// In UTF-16 units from 0. An end that would split a surrogate pair moves back, unless nothing would be left.
    Chars {
        offset: usize,
        limit: Option<usize>,
    },
}

/// Where to read on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Offset(usize),
    OffsetChars(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub content: String,
    pub encoding: String,
    /// Some of the bytes that were read fit no character, and read as U+FFFD.
    pub is_lossy: bool,
    /// An empty file has no lines, and a last newline does not start one.
    pub total_lines: Option<usize>,
    pub from_line: usize,
    /// One less than `from_line` when the content is empty.
    pub to_line: usize,
    pub next: Option<Next>,
    /// Where the content starts in the whole text, in UTF-16 units.
    pub from_char: usize,
}

pub fn excerpt(bytes: &[u8], range: &Range, encoding: Option<Charset>) -> Result<Excerpt> {
    let form = form_of(bytes, true, encoding)?;
    let (text, is_lossy) = form.decode_part(&bytes[form.bom_len()..]);
    let mut cutter = Cutter::new(*range, None);
    cutter.feed(&text)?;
    Ok(cutter.finish(form.name(), is_lossy, true))
}

/// Reads no further than the range needs, and knows `total_lines` only if that was to the end. `max_chars` cuts the
/// content short, with a `next` in characters.
pub fn stream_excerpt(
    mut reader: impl Read,
    range: &Range,
    encoding: Option<Charset>,
    max_chars: Option<usize>,
    task: &Task,
) -> Result<Excerpt> {
    let mut read_more = |chunk: &mut Vec<u8>| {
        task.check()?;
        let read = reader.by_ref().take(CHUNK as u64).read_to_end(chunk);
        read.map(|len| len < CHUNK).map_err(|error| Error::io(&error, "the file"))
    };
    let mut chunk = Vec::with_capacity(CHUNK);
    let mut at_end = read_more(&mut chunk)?;
    let mut form = form_of(&chunk, at_end, encoding)?;
    let mut is_settled = encoding.is_some() || form.bom_len() > 0;
    let mut is_lossy = false;
    chunk.drain(..form.bom_len());

    let mut decoder = StreamDecoder::new(form.encoding());
    let mut cutter = Cutter::new(*range, max_chars);
    loop {
        // ASCII reads the same in every encoding that has no BOM, so the choice waits for the first other byte.
        if !is_settled && !chunk.is_ascii() {
            at_end = at_end || read_more(&mut chunk)?;
            form = guess(&chunk, at_end);
            decoder = StreamDecoder::new(form.encoding());
            is_settled = true;
        }
        let (text, had_strays) = decoder.decode(&chunk, at_end);
        is_lossy |= had_strays;
        cutter.feed(&text)?;
        if at_end || cutter.next.is_some() {
            return Ok(cutter.finish(form.name(), is_lossy, at_end));
        }
        chunk.clear();
        at_end = read_more(&mut chunk)?;
    }
}

/// A place in the text.
#[derive(Clone, Copy, Default)]
struct Position {
    newlines: usize,
    units: usize,
}

impl Position {
    fn advance(&mut self, text: &str) {
        self.newlines += count_newlines(text);
        self.units += count_units(text);
    }
}

/// Is fed a text piece by piece, and keeps the part that is in range.
struct Cutter {
    range: Range,
    most_lines: Option<usize>,
    most_units: Option<usize>,
    /// Where the content starts, or how far the search for its start has come.
    start: Position,
    has_started: bool,
    content: String,
    taken: Position,
    /// Set once the content is complete and more text follows.
    next: Option<Next>,
    all_newlines: usize,
    ends_mid_line: bool,
}

impl Cutter {
    fn new(range: Range, max_chars: Option<usize>) -> Cutter {
        let (most_lines, most_units) = match range {
            Range::Whole => (None, max_chars),
            Range::Lines { limit, .. } => (limit, max_chars),
            Range::Chars { limit, .. } => (None, limit.into_iter().chain(max_chars).min()),
        };
        Cutter {
            range,
            most_lines,
            most_units,
            start: Position::default(),
            has_started: false,
            content: String::new(),
            taken: Position::default(),
            next: None,
            all_newlines: 0,
            ends_mid_line: false,
        }
    }

    fn feed(&mut self, mut text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.all_newlines += count_newlines(text);
        self.ends_mid_line = !text.ends_with('\n');
        if matches!(self.range, Range::Lines { offset, .. } if self.all_newlines + 1 < offset) {
            // All of it precedes the range, so no line has to be sought.
            self.start = Position { newlines: self.all_newlines, units: self.start.units + count_units(text) };
            return Ok(());
        }
        if !self.has_started {
            text = self.skip(text);
        }
        self.take(text)
    }

    /// What is left of `text` once all that precedes the range is skipped.
    fn skip<'a>(&mut self, text: &'a str) -> &'a str {
        let (before, rest) = text.split_at(match self.range {
            Range::Whole => 0,
            Range::Lines { offset, .. } => len_of_lines(text, offset.saturating_sub(1) - self.start.newlines),
            Range::Chars { offset, .. } => len_of_units(text, offset - self.start.units),
        });
        self.start.advance(before);
        self.has_started = !rest.is_empty();
        rest
    }

    fn take(&mut self, text: &str) -> Result<()> {
        let by_lines = self.most_lines.map_or(text.len(), |most| len_of_lines(text, most - self.taken.newlines));
        let by_units = self.most_units.map_or(by_lines, |most| {
            let len = len_of_units(&text[..by_lines], most.saturating_sub(self.taken.units));
            // A limit of 1 before a surrogate pair would otherwise never get past it.
            if len == 0 && most > 0 && self.content.is_empty() { text.ceil_char_boundary(1).min(by_lines) } else { len }
        });
        if self.content.len() + by_units > LARGEST_EXCERPT {
            let message = "The text asked for is over the limit of 256 MiB. Read it in parts, with offset and limit \
                           or with offsetChars and limitChars.";
            return Err(Code::TooLarge.error(message));
        }
        self.content.push_str(&text[..by_units]);
        self.taken.advance(&text[..by_units]);
        if by_units < by_lines {
            self.next = Some(Next::OffsetChars(self.start.units + self.taken.units));
        } else if by_lines < text.len() {
            self.next = Some(Next::Offset(self.start.newlines + self.taken.newlines + 1));
        }
        Ok(())
    }

    fn finish(self, encoding: String, is_lossy: bool, saw_all: bool) -> Excerpt {
        let total_lines = self.all_newlines + usize::from(self.ends_mid_line);
        let from_line = match self.range {
            Range::Lines { offset, .. } => offset.max(1),
            _ if self.has_started => self.start.newlines + 1,
            _ => total_lines + 1,
        };
        let unfinished_line = !self.content.is_empty() && !self.content.ends_with('\n');
        Excerpt {
            encoding,
            is_lossy,
            total_lines: saw_all.then_some(total_lines),
            from_line,
            to_line: from_line - 1 + self.taken.newlines + usize::from(unfinished_line),
            next: self.next,
            from_char: self.start.units,
            content: self.content,
        }
    }
}
