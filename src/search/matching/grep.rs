//! Searches one file's content in bounded memory.
//!
//! `grep-searcher` is given slices, never the reader: past its heap limit it gives up on a file, and what it had read
//! is lost. A slice is whole lines, or one of the overlapping spans of a line or multiline file that is too long.

use std::io::{self, Read};

use grep_searcher::Searcher;
use memchr::{memchr_iter, memrchr};

use super::clip;
use super::expression::Expression;
use super::filter::Need;
use super::options::{MatchOptions, Window};
use super::report::{LineMatch, Report, line_end, line_start};
use super::source::{Chunks, Transcoder};
use crate::error::{Code, Result};
use crate::pool;
use crate::task::Task;

/// Lines of context are held before any match is known, so their number needs a bound.
const MAX_CONTEXT_LINES: usize = 1000;

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// Read at once. The first chunk decides whether the file is text.
    pub chunk: usize,
    /// A line up to this long, or with `multiline` a file, is searched whole.
    pub span: usize,
    /// How far the spans of anything longer overlap: the longest match that is sure to be found there.
    pub overlap: usize,
}

const SIZES: Sizes = Sizes { chunk: 1 << 20, span: 8 << 20, overlap: 1 << 20 };

/// A search, compiled once and shared between threads.
pub struct Grep {
    expression: Expression,
    options: MatchOptions,
}

impl Grep {
    pub fn new(pattern: &str, options: MatchOptions) -> Result<Grep> {
        if options.context_before.max(options.context_after) > MAX_CONTEXT_LINES {
            return Err(Code::TooLarge.error(format!(
                "Context is limited to {MAX_CONTEXT_LINES} lines on each side of a match. Read the file for more."
            )));
        }
        Ok(Grep { expression: Expression::new(pattern, &options)?, options })
    }

    /// What a file must hold to have a match.
    pub fn need(&self) -> &Need {
        &self.expression.need
    }

    pub fn trusting_encoding(self) -> Grep {
        Grep { options: MatchOptions { trusts_encoding: true, ..self.options }, ..self }
    }

    /// One for each thread.
    pub fn worker(&self) -> GrepWorker {
        self.worker_with(SIZES)
    }

    pub(super) fn worker_with(&self, sizes: Sizes) -> GrepWorker {
        let expression = self.expression.clone();
        let options = self.options;
        GrepWorker {
            searcher: expression.searcher(),
            expression,
            options,
            sizes,
            chunk: Vec::new(),
            next_chunk: Vec::new(),
            text: Vec::new(),
        }
    }
}

/// Owns the buffers and the regex cache that one thread reuses from file to file.
pub struct GrepWorker {
    searcher: Searcher,
    expression: Expression,
    options: MatchOptions,
    sizes: Sizes,
    chunk: Vec<u8>,
    next_chunk: Vec<u8>,
    text: Vec<u8>,
}

impl GrepWorker {
    /// One match a line, in order; none for binary content. `size` is a hint: the file may have changed since.
    /// An aborted task gives [`io::ErrorKind::Interrupted`], and a line that is too costly `FileTooLarge`.
    pub fn search(
        &mut self,
        reader: impl Read + Send,
        size: u64,
        window: Window,
        task: &Task,
    ) -> io::Result<Vec<LineMatch>> {
        let GrepWorker { searcher, expression, options, sizes, chunk, next_chunk, text } = self;
        let mut chunks = Chunks::open(reader, size, sizes.chunk, chunk)?;
        let first = chunks.current();
        let mut matchless = Some(0);
        // This is all the work that most files cost.
        if first.is_last && options.encoding.is_none() && expression.reads_as_is(first.bytes) {
            matchless = None;
            expression.candidates(searcher, first.bytes, task, |line| {
                matchless = Some(line);
                Ok(false)
            })?;
        }
        let Some(matchless) = matchless else { return Ok(Vec::new()) };
        let Some(mut transcoder) = Transcoder::new(first, options, expression.names_cr()) else {
            return Ok(Vec::new());
        };
        text.clear();
        let mut scan = Scan { expression, task, report: Report::new(*options, window), passed: 0, from: 0 };
        if !first.is_last {
            pool::for_reads(|| {
                while !chunks.current().is_last && scan.wants_more() {
                    chunks.advance(next_chunk, |chunk| {
                        transcoder.append(chunk, text);
                        scan.settle_part(searcher, text, *sizes)
                    })?;
                }
                io::Result::Ok(())
            })?;
        }
        if scan.wants_more() {
            let last = chunks.current();
            transcoder.append(last, text);
            // Skip the bytes already known to have no match, if decoding left them as they were.
            if text.starts_with(&last.bytes[..matchless]) {
                scan.from = scan.from.max(matchless);
            }
            scan.settle(searcher, text, None)?;
        }
        Ok(scan.report.finish())
    }
}

/// How far the search of one file has come. Offsets are into the buffer of text.
struct Scan<'a> {
    expression: &'a Expression,
    task: &'a Task,
    report: Report,
    /// The report has seen the text up to here.
    passed: usize,
    /// No match that is still to be reported starts before here.
    from: usize,
}

impl Scan<'_> {
    fn wants_more(&self) -> bool {
        self.report.wants_matches() || self.report.wants_context()
    }

    /// Settles what more text cannot change, and drops it from the buffer.
    fn settle_part(&mut self, searcher: &mut Searcher, text: &mut Vec<u8>, sizes: Sizes) -> io::Result<()> {
        self.check_aborted()?;
        let unsettled = &text[self.passed..];
        if !self.expression.is_multiline()
            && let Some(newline) = memrchr(b'\n', unsettled)
        {
            let end = self.passed + newline + 1;
            self.settle(searcher, &text[..end], Some(end))?;
        } else if unsettled.len() > sizes.span {
            self.settle(searcher, text, Some(text.len() - sizes.overlap))?;
        }
        // What stays behind serves `^` and `\b`, and the text shown before a match.
        let dropped = self.passed.saturating_sub(clip::REACH);
        text.drain(..dropped);
        self.from = self.from.max(self.passed) - dropped;
        self.passed -= dropped;
        Ok(())
    }

    /// Reports the matches that start before `limit`, or all of them at the file's end.
    fn settle(&mut self, searcher: &mut Searcher, text: &[u8], limit: Option<usize>) -> io::Result<()> {
        if self.report.wants_matches()
            && let Some(from) = self.next_start(text)
        {
            let expression = self.expression;
            let start = line_start(text, from);
            expression.candidates(searcher, &text[start..], self.task, |line| {
                self.record_from(text, start + line, limit.unwrap_or(usize::MAX))?;
                Ok(self.report.wants_matches())
            })?;
        }
        if limit.is_some() || self.report.wants_context() {
            self.pass_to(text, limit.unwrap_or(text.len()));
        }
        Ok(())
    }

    /// Finds the match in a candidate line, since the searcher reports only the line. With `multiline`, later ones too.
    fn record_from(&mut self, text: &[u8], line: usize, limit: usize) -> io::Result<()> {
        let scope = if self.expression.is_multiline() { 0..text.len() } else { line..line_end(text, line) };
        self.pass_to(text, line.min(limit).max(self.passed));
        while self.report.wants_matches()
            && let Some(from) = self.next_start(&text[..scope.end])
            && let Some(found) = self.expression.find(text, scope.clone(), from.max(line))?
            && found.start < limit
        {
            self.check_aborted()?;
            self.pass_to(text, found.start);
            self.from = found.end;
            self.report.record(text, found);
        }
        Ok(())
    }

    /// Where the next match that matters may start, if in this text.
    fn next_start(&self, text: &[u8]) -> Option<usize> {
        let Some(last_skipped) = self.report.lines_to_skip().checked_sub(1) else { return Some(self.from) };
        let newline = memchr_iter(b'\n', &text[self.passed..]).nth(usize::try_from(last_skipped).ok()?)?;
        Some(self.from.max(self.passed + newline + 1))
    }

    fn pass_to(&mut self, text: &[u8], end: usize) {
        self.report.pass(&text[self.passed..end]);
        self.passed = end;
    }

    fn check_aborted(&self) -> io::Result<()> {
        if self.task.is_aborted() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}
