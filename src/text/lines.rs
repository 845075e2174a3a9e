//! Lines and their endings. A line ends with LF or CRLF; a lone CR is an ordinary character.

use std::ops::Range;

use memchr::memchr_iter;

/// A line's content, and its ending, which only a last line may lack.
pub(super) fn split_ending(line: &str) -> (&str, &str) {
    let content = line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line);
    line.split_at(content.len())
}

pub(super) fn content(line: &str) -> &str {
    split_ending(line).0
}

pub(super) fn ending(line: &str) -> &str {
    split_ending(line).1
}

/// With their endings. They are counted first: a list that grew as it went could take twice the memory.
pub(super) fn split(text: &str) -> Vec<&str> {
    let mut lines = Vec::with_capacity(memchr_iter(b'\n', text.as_bytes()).count() + 1);
    lines.extend(text.split_inclusive('\n'));
    lines
}

/// A text indexed by line, from 0.
pub(super) struct Lines<'a> {
    pub text: &'a str,
    /// Where each line starts, and then where the text ends.
    bounds: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Lines<'a> {
        let mut bounds = Vec::with_capacity(memchr_iter(b'\n', text.as_bytes()).count() + 2);
        bounds.push(0);
        bounds.extend(memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
        if bounds.last() != Some(&text.len()) {
            bounds.push(text.len());
        }
        Lines { text, bounds }
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// With its ending.
    pub fn get(&self, line: usize) -> &'a str {
        &self.text[self.span(line..line + 1)]
    }

    pub fn span(&self, lines: Range<usize>) -> Range<usize> {
        self.bounds[lines.start]..self.bounds[lines.end]
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.bounds.partition_point(|&start| start <= offset) - 1
    }

    /// The ending of `line`, or of the nearest line before it that has one.
    pub fn ending_near(&self, line: usize) -> Option<&'a str> {
        (0..self.count().min(line + 1)).rev().map(|line| ending(self.get(line))).find(|ending| !ending.is_empty())
    }
}
