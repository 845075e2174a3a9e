//! The difference between two texts as pieces that can be taken one by one, on the bytes as they are.

use std::ops::Range;

use serde::Serialize;
use ts_rs::TS;

use super::changes::{LineChange, Placing, changes};
use super::detect::detect;
use super::diff::CONTEXT;
use super::encoding::Form;
use crate::task::Task;

/// A piece is a run of changed lines. A hunk is one or more that lie close together, and is given as a range of pieces.
pub struct Pieces<'a> {
    pub(super) old: Vec<&'a [u8]>,
    pub(super) new: Vec<&'a [u8]>,
    pub(super) changes: Vec<LineChange>,
    pub(super) forms: [Form; 2],
}

/// Lines are counted as in a patch's `@@` line.
#[derive(Clone, Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HunkText {
    pub old_start: usize,
    pub old_lines: usize,
    pub new_start: usize,
    pub new_lines: usize,
    /// Each starts with a space, `-` or `+`, and has no line feed.
    pub lines: Vec<String>,
}

impl<'a> Pieces<'a> {
    /// None unless both are texts whose lines can stand in one file.
    pub fn between(old: &'a [u8], new: &'a [u8], task: &Task) -> Option<Pieces<'a>> {
        let forms = [detect(old, true).ok()?, detect(new, true).ok()?];
        let is_alike = match forms.map(|form| form.is_utf16()) {
            _ if old.is_empty() || new.is_empty() => true,
            [false, false] => forms[0].is_utf8() == forms[1].is_utf8() || old.is_ascii() || new.is_ascii(),
            _ => forms[0].encoding() == forms[1].encoding(),
        };
        let old = forms[0].split_lines(is_alike.then_some(old)?);
        let new = forms[1].split_lines(new);
        Some(Pieces { changes: changes(&old, &new, Placing::ByIndentation, task), old, new, forms })
    }

    pub fn count(&self) -> usize {
        self.changes.len()
    }

    /// Those that are removed, and those that are added.
    pub fn changed_lines(&self) -> usize {
        self.changes.iter().map(|change| change.old.len() + change.new.len()).sum()
    }

    /// The old text with only some of the pieces.
    pub fn with(&self, is_taken: impl Fn(usize) -> bool) -> Vec<u8> {
        let mut text = Vec::new();
        let mut done = 0;
        for (_, change) in self.changes.iter().enumerate().filter(|(piece, _)| is_taken(*piece)) {
            let lines = self.old[done..change.old.start].iter().chain(&self.new[change.new.clone()]);
            lines.for_each(|line| text.extend_from_slice(line));
            done = change.old.end;
        }
        self.old[done..].iter().for_each(|line| text.extend_from_slice(line));
        text
    }

    pub fn hunks(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let groups = self.changes.chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT);
        let range_of = |group: &[LineChange]| {
            end += group.len();
            end - group.len()..end
        };
        groups.map(range_of).collect()
    }

    /// The lines of the new text from a hunk's first piece to its last.
    pub fn new_lines(&self, hunk: &Range<usize>) -> Range<usize> {
        self.changes[hunk.start].new.start..self.changes[hunk.end - 1].new.end
    }

    pub fn show(&self, hunk: Range<usize>) -> HunkText {
        let pieces = &self.changes[hunk];
        let Some((first, last)) = pieces.first().zip(pieces.last()) else { return HunkText::default() };
        let before = first.old.start.min(CONTEXT);
        let after = (self.old.len() - last.old.end).min(CONTEXT);
        let old = first.old.start - before..last.old.end + after;
        let new = first.new.start - before..last.new.end + after;
        let mut lines = Vec::new();
        let mut add = |mark: &str, form: Form, shown: &[&[u8]]| {
            let decoded = shown.iter().map(|line| form.decode_part(line).0);
            lines.extend(decoded.map(|line| [mark, line.strip_suffix('\n').unwrap_or(&line)].concat()));
        };
        let mut done = old.start;
        for piece in pieces {
            add(" ", self.forms[0], &self.old[done..piece.old.start]);
            add("-", self.forms[0], &self.old[piece.old.clone()]);
            add("+", self.forms[1], &self.new[piece.new.clone()]);
            done = piece.old.end;
        }
        add(" ", self.forms[0], &self.old[done..old.end]);
        let start_of = |lines: &Range<usize>| lines.start + usize::from(!lines.is_empty());
        HunkText {
            old_start: start_of(&old),
            old_lines: old.len(),
            new_start: start_of(&new),
            new_lines: new.len(),
            lines,
        }
    }
}
