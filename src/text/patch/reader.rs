//! Walks the lines of a patch, with its wrapping taken off.

use std::collections::BTreeSet;

use super::hunk::{Hunk, is_blank, is_no_newline_mark, is_white, without_last};
use super::markers::END;
use crate::error::{Code, Error, Result};
use crate::text::encoding::BOM;
use crate::text::hint::clip;
use crate::text::lines::content;

const OPENINGS: [&str; 7] =
    ["diff --git ", "--- ", "@@", "*** Begin Patch", "*** Add File:", "*** Update File:", "*** Delete File:"];

pub(super) const PADDING_NOTE: &str = "Blanks around the patch's markers or after a hunk were passed over.";

pub(super) struct Reader<'a> {
    /// Without their LF. A CR before it is kept where it belongs to the patched file.
    lines: Vec<&'a str>,
    pub at: usize,
    /// What was skipped that the patch's author should hear of.
    pub notes: BTreeSet<&'static str>,
}

impl<'a> Reader<'a> {
    /// Starts at the first line that belongs to a patch.
    pub fn new(patch: &'a str) -> Reader<'a> {
        let mut lines: Vec<&str> = patch.trim_start_matches(BOM).split_inclusive('\n').collect();
        let at = opening(&lines).unwrap_or(lines.len());
        // A header that ends with CRLF shows that the whole patch was converted, so its CRs say nothing of the file.
        let is_converted = lines.get(at).is_some_and(|header| header.ends_with("\r\n"));
        for line in &mut lines {
            *line = if is_converted { content(line) } else { line.strip_suffix('\n').unwrap_or(line) };
        }
        if let Some(word) = lines[..at].iter().rev().find_map(|line| heredoc_word(line))
            && let Some(end) = lines[at..].iter().rposition(|line| line.trim_end() == word)
        {
            lines.truncate(at + end);
        }
        let mut reader = Reader { lines, at, notes: BTreeSet::new() };
        reader.unindent();
        reader
    }

    /// Takes the first line's indentation off it, and off the whole patch if every line has it.
    fn unindent(&mut self) {
        let Some(first) = self.peek().filter(|first| first.starts_with(char::is_whitespace)) else { return };
        let indent = &first[..first.len() - first.trim_start().len()];
        let len = self.rest().iter().rposition(|line| line.trim() == END).map_or(self.rest().len(), |last| last + 1);
        let patch = &mut self.lines[self.at..self.at + len];
        let is_all_indented = patch.iter().all(|line| line.starts_with(indent) || is_white(line));
        for line in patch.iter_mut().take(if is_all_indented { len } else { 1 }) {
            *line = line.strip_prefix(indent).unwrap_or("");
        }
        self.notes.insert(PADDING_NOTE);
    }

    pub fn rest(&self) -> &[&'a str] {
        &self.lines[self.at..]
    }

    /// Goes back to the first line that `is_wanted` picks, if one stands before the opening.
    pub fn rewind_to(&mut self, is_wanted: fn(&str) -> bool) {
        self.at = self.lines[..self.at].iter().position(|line| is_wanted(line)).unwrap_or(self.at);
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.rest().first().copied()
    }

    /// Consumes the next line if it starts with `prefix`, and returns the rest of that line.
    pub fn take(&mut self, prefix: &str) -> Option<&'a str> {
        let rest = self.peek()?.strip_prefix(prefix)?;
        self.at += 1;
        Some(rest)
    }

    /// The same for a `***` marker, which may be indented.
    pub fn take_marker(&mut self, marker: &str) -> Option<&'a str> {
        let line = self.peek()?;
        let rest = line.trim_start().strip_prefix(marker)?;
        if !line.starts_with(marker) {
            self.notes.insert(PADDING_NOTE);
        }
        self.at += 1;
        Some(rest)
    }

    /// Takes `len` lines as the text of a new file, which has `count` lines if the heading is right.
    pub fn new_content(&mut self, len: usize, count: Option<usize>) -> Result<Hunk> {
        let all = &self.lines[self.at..self.at + len];
        let sure = without_last(all, is_white).len();
        let body = &all[..count.filter(|count| (sure..=len).contains(count)).unwrap_or(sure)];
        let is_stray = |line: &&str| !line.starts_with('+') && !is_white(line) && !is_no_newline_mark(line);
        if let Some(stray) = body.iter().position(is_stray) {
            return Err(self.malformed_at(self.at + stray, "is in a new file, so it must start with \"+\"."));
        }
        if !all[body.len()..].iter().all(|line| is_blank(line)) {
            self.notes.insert(PADDING_NOTE);
        }
        self.at += len;
        // A new file has no context, so a blank line is one that lost its "+".
        Ok(Hunk::from_body(&body.iter().map(|&line| if is_white(line) { "+" } else { line }).collect::<Vec<_>>()))
    }

    pub fn malformed(&self, complaint: &str) -> Error {
        self.malformed_at(self.at, complaint)
    }

    /// `complaint` continues a sentence whose subject is the line.
    pub fn malformed_at(&self, at: usize, complaint: &str) -> Error {
        let line = clip(self.lines.get(at).unwrap_or(&""));
        Code::InvalidArgument.error(format!("Line {} of the patch, {line:?}, {complaint}", at + 1))
    }
}

fn opening(lines: &[&str]) -> Option<usize> {
    let opens = |at: &usize| OPENINGS.iter().any(|opening| lines[*at].trim_start().starts_with(opening));
    // Prose has rules of dashes too.
    let is_rule = |at: &usize| lines[*at].trim_start().starts_with("--- ") && lines[*at].trim_end().ends_with(" ---");
    (0..lines.len()).filter(opens).find(|at| !is_rule(at))
}

/// The `EOF` of `apply_patch <<'EOF'`.
fn heredoc_word(line: &str) -> Option<&str> {
    let word = line.split_once("<<")?.1.split_whitespace().next()?.trim_matches(['-', '\'', '"']);
    (!word.is_empty()).then_some(word)
}
