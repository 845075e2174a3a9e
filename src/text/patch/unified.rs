//! Reads a unified diff. Models miscount, so a hunk ends where its lines do, not where its header says.

use super::file_patch::FilePatch;
use super::header::{Header, NO_FILE, bare_names, starts_with_names};
use super::hunk::{Hunk, is_blank, is_body_line, is_no_newline_mark, is_white, without_last};
use super::markers::{BEGIN, END};
use super::reader::{PADDING_NOTE, Reader};
use crate::error::Result;

/// What may follow a hunk, besides the names of the next file.
const BOUNDARIES: [&str; 5] = ["@@", "diff ", "Index: ", "Only in ", END];
/// What `git format-patch` ends with.
const SIGNATURE: &str = "-- ";

const ONLY_IN_NOTE: &str =
    "The patch does not hold the files on its \"Only in\" lines, so those were left alone. `diff -N` includes them.";

const CUT_SHORT_NOTE: &str = "The patch ends with removed lines, and has fewer new ones than its header counts. If it was \
    cut short, what should replace them is missing.";

pub(super) fn parse(reader: &mut Reader<'_>) -> Result<Vec<FilePatch>> {
    let mut files = Vec::new();
    reader.rewind_to(|line| is_binary_notice(line) || is_only_in_notice(line));
    skip_to_next(reader)?;
    while reader.peek().is_some() {
        if !Header::starts(reader.rest()) {
            return Err(reader.malformed("belongs to no file. Put \"--- a/<path>\" and \"+++ b/<path>\" before it."));
        }
        files.push(read_file(reader)?);
    }
    Ok(files)
}

fn read_file(reader: &mut Reader<'_>) -> Result<FilePatch> {
    let start = reader.at;
    let header = Header::read(reader)?;
    let is_new = header.file.from.is_none();
    let mut hunks = Vec::new();
    match reader.peek() {
        // A binary file can be deleted without its content.
        Some(line) if is_binary_notice(line) && header.file.to.is_none() => reader.at += 1,
        Some(line) if starts_bare_hunk(line) && !starts_file(reader.rest()) => {
            hunks.push(read_hunk(reader, &Heading::default(), is_new)?);
        }
        _ => {}
    }
    loop {
        skip_to_next(reader)?;
        let Some(heading) = reader.take("@@") else { break };
        hunks.push(read_hunk(reader, &Heading::parse(heading), is_new)?);
    }
    header.with_hunks(hunks).map_err(|complaint| reader.malformed_at(start, complaint))
}

/// Whether a hunk follows the header with no `@@` line.
fn starts_bare_hunk(line: &str) -> bool {
    line.starts_with([' ', '-', '+']) && line != SIGNATURE && !is_white(line)
}

/// Skips prose up to the next header or hunk, but no line that stands for a change.
fn skip_to_next(reader: &mut Reader<'_>) -> Result<()> {
    while let Some(line) = reader.peek().filter(|line| !line.starts_with("@@") && !Header::starts(reader.rest())) {
        if is_binary_notice(line) {
            return Err(reader.malformed("changes a binary file, which a patch cannot. Write that file instead."));
        }
        if line.starts_with(BEGIN) {
            return Err(reader.malformed("starts a patch of another form. Use one form for all files."));
        }
        if is_only_in_notice(line) {
            reader.notes.insert(ONLY_IN_NOTE);
        }
        reader.at += 1;
    }
    Ok(())
}

fn is_only_in_notice(line: &str) -> bool {
    line.starts_with("Only in ") && line.contains(": ")
}

fn is_binary_notice(line: &str) -> bool {
    line == "GIT binary patch" || (line.starts_with("Binary files ") && line.ends_with(" differ"))
}

/// What an `@@` line says. Any part may be missing.
#[derive(Default)]
pub(super) struct Heading<'a> {
    old_start: Option<usize>,
    /// Of old lines, and of new.
    counts: Option<(usize, usize)>,
    anchor: &'a str,
}

impl<'a> Heading<'a> {
    /// `text` is what follows the first `@@`.
    pub fn parse(text: &'a str) -> Heading<'a> {
        let (numbers, after) = text.split_once("@@").unwrap_or((text, ""));
        let range = |word: Option<&str>, sign: char| {
            let range = word?.strip_prefix(sign)?;
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            Some((start.parse::<usize>().ok()?, count.parse::<usize>().ok()?))
        };
        let mut words = numbers.split_whitespace();
        let old = range(words.next(), '-');
        let new = range(words.next(), '+');
        let anchor = match numbers.trim() {
            // The line itself starts with "@@", as a class variable does in Ruby.
            "" if after.starts_with(char::is_alphabetic) => text,
            numbers if old.is_some() || stands_for_numbers(numbers) => after,
            _ if after.trim().is_empty() => numbers,
            _ if after.starts_with(' ') => after,
            _ => text,
        };
        Heading {
            // A range of no lines is named by the line before it.
            old_start: old.map(|(start, count)| if count == 0 { start } else { start.saturating_sub(1) }),
            counts: old.zip(new).map(|(old, new)| (old.1, new.1)),
            anchor: anchor.trim(),
        }
    }

    pub fn describe(&self, hunk: &mut Hunk) {
        hunk.stated_start = self.old_start.or(hunk.stated_start);
        if !self.anchor.is_empty() {
            hunk.anchors.push(self.anchor.to_owned());
        }
    }

    /// How many of `lines` make up the hunk, if the counts are right.
    fn counted_len(&self, lines: &[&str]) -> Option<usize> {
        let (mut old, mut new) = self.counts?;
        let mut len = 0;
        while (old, new) != (0, 0) || lines.get(len).is_some_and(|line| is_no_newline_mark(line)) {
            let line = lines.get(len)?;
            old = old.checked_sub(usize::from(!line.starts_with(['+', '\\'])))?;
            new = new.checked_sub(usize::from(!line.starts_with(['-', '\\'])))?;
            len += 1;
        }
        matches!(without_last(&lines[len..], is_white), [] | [SIGNATURE]).then_some(len)
    }
}

/// Such as "..." or "-x,y +x,y", which a model writes where it will not count.
fn stands_for_numbers(text: &str) -> bool {
    let is_ranges = matches!(text.split_whitespace().collect::<Vec<_>>()[..], [old, new] if old.starts_with('-') && new.starts_with('+'));
    is_ranges || text.chars().all(|character| character.is_ascii_digit() || ".…,+-@ ".contains(character))
}

fn read_hunk(reader: &mut Reader<'_>, heading: &Heading<'_>, is_new: bool) -> Result<Hunk> {
    let start = reader.at;
    let rest = reader.rest();
    let len = (0..rest.len()).take_while(|&at| is_body_line(rest[at]) && !starts_file(&rest[at..])).count();
    let (body, after) = rest.split_at(len);
    let counted_len = if is_new {
        // In a new file, a blank line is one that lost its "+", unless the count leaves it out.
        let count = heading.counts.map_or(0, |(_, new)| new);
        let mend = |(at, &line)| if at < count && is_white(line) { "+" } else { line };
        heading.counted_len(&body.iter().enumerate().map(mend).collect::<Vec<_>>())
    } else {
        heading.counted_len(body)
    };
    if !ends_hunk(after, counted_len.is_some()) {
        let complaint =
            "is inside a hunk, so it must start with a space (unchanged), \"-\" (removed) or \"+\" (added).";
        return Err(reader.malformed_at(reader.at + len, complaint));
    }
    let new_lines = body.iter().filter(|line| !line.starts_with('-')).count();
    let ends_with_removal = after.is_empty() && body.last().is_some_and(|line| line.starts_with('-'));
    let seems_cut_short = ends_with_removal && heading.counts.is_some_and(|(_, new)| new > new_lines + 1);
    let has_padding = counted_len.is_some_and(|len| body[len..].iter().any(|line| is_white(line) && !is_blank(line)));
    let mut hunk = match counted_len {
        _ if is_new => reader.new_content(counted_len.unwrap_or(len), counted_len)?,
        Some(len) => Hunk::from_body(&body[..len]),
        None => Hunk::from_padded_body(body),
    };
    if hunk.lines.is_empty() {
        return Err(reader.malformed_at(start - 1, "starts a hunk with no lines. Add them, or leave it out."));
    }
    if seems_cut_short {
        reader.notes.insert(CUT_SHORT_NOTE);
    }
    if has_padding {
        reader.notes.insert(PADDING_NOTE);
    }
    heading.describe(&mut hunk);
    reader.at = start + len;
    Ok(hunk)
}

/// A removed "-- x" and an added "++ y" look like names too, but context follows them, not a heading.
fn starts_file(lines: &[&str]) -> bool {
    let is_deletion = || bare_names(lines).is_some_and(|[_, new]| new == NO_FILE);
    starts_with_names(lines) && (lines.get(2).is_some_and(|line| line.starts_with("@@")) || is_deletion())
}

/// Whether `after` is truly past a hunk. If it is a line that lost its first character, changes would be lost with it.
fn ends_hunk(after: &[&str], counts_agree: bool) -> bool {
    let Some(next) = after.first() else { return true };
    if starts_file(after) || BOUNDARIES.iter().any(|boundary| next.starts_with(boundary)) {
        return true;
    }
    let is_change = |line: &&str| line.starts_with(['-', '+']);
    if next.starts_with("```") || next.starts_with("~~~") {
        // Prose may follow a closing fence, lists and all.
        return counts_agree || !after.iter().take_while(|line| !is_blank(line)).any(is_change);
    }
    let before_next_file = &after[..(0..after.len()).take_while(|&at| !Header::starts(&after[at..])).count()];
    counts_agree && !before_next_file.iter().any(is_change)
}
