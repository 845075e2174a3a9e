//! Turns placed hunks into changes to a file's bytes.

use std::collections::BTreeSet;
use std::ops::Range;

use super::file_patch::FilePatch;
use super::hunk::{Hunk, Line, Role};
use super::loose::overlooked;
use super::place::place_all;
use super::reader::PADDING_NOTE;
use crate::error::{Code, Problem, Result};
use crate::task::Task;
use crate::text::detect::detect;
use crate::text::document::{Document, EditedText, Splice, in_order, problem};
use crate::text::encoding::BOM;
use crate::text::lines::{Lines, content, ending};

impl FilePatch {
    /// `bytes` is empty for a file that is created. The hunks of a deletion must remove all of the text.
    /// A problem's index is that of its hunk within this file.
    pub fn apply(&self, bytes: &[u8], task: &Task) -> Result<EditedText, Vec<Problem>> {
        let Some(first) = self.hunks.first() else {
            let bytes = if self.to.is_some() { bytes.to_vec() } else { Vec::new() };
            return Ok(EditedText { bytes, replacements: 0, note: self.note(BTreeSet::new()) });
        };
        let form = detect(bytes, true).map_err(|error| vec![problem(0, &error)])?;
        // Git shows a BOM as part of the first line. A model never saw it, and then it stays.
        let shows_bom = first.old_lines().next().is_some_and(|line| line.starts_with(BOM));
        let document = Document::new(bytes, if shows_bom { form.as_git_reads() } else { form });
        let lines = Lines::new(&document.text);

        let mut replacements = Vec::new();
        let mut problems = Vec::new();
        let mut notes = BTreeSet::new();
        for (index, (hunk, start)) in self.hunks.iter().zip(place_all(&self.hunks, &lines, task)).enumerate() {
            match start {
                Ok(start) => {
                    replacements.extend(hunk.replacements(index, start, &lines));
                    notes.extend(hunk.overlooked(start, &lines));
                }
                Err(error) => problems.push(problem(index, &error)),
            }
        }
        replacements.sort_by_key(|replacement| (replacement.lines.start, replacement.lines.end));
        problems.extend(remove_overlaps(&mut replacements));
        if self.to.is_none() && problems.is_empty() {
            problems.extend(check_all_removed(&replacements, &lines));
        }

        match document.splice(&to_splices(replacements, &lines)) {
            Ok(bytes) if problems.is_empty() => Ok(EditedText {
                bytes: if self.to.is_some() { bytes } else { Vec::new() },
                replacements: self.hunks.len(),
                note: self.note(notes),
            }),
            outcome => Err(in_order([problems, outcome.err().unwrap_or_default()].concat())),
        }
    }

    fn note<'a>(&'a self, mut notes: BTreeSet<&'a str>) -> Option<String> {
        notes.extend(self.notes.iter().map(String::as_str));
        (!notes.is_empty()).then(|| Vec::from_iter(notes).join(" "))
    }
}

/// One run of removed and added lines. Context is no part of it, so hunks may share theirs.
struct Replacement {
    index: usize,
    lines: Range<usize>,
    text: String,
    /// The length of the ending that comes off `text` if it turns out to be the last of the file.
    spare_ending: usize,
}

impl Hunk {
    fn replacements(&self, index: usize, start: usize, lines: &Lines<'_>) -> Vec<Replacement> {
        let is_literal = self.knows_endings(start, lines);
        let file_is_unended = !lines.text.is_empty() && !lines.text.ends_with('\n');
        let knows_file_is_unended = self.old_lines().next_back().is_some_and(|line| !line.ends_with('\n'));

        let mut replacements = Vec::new();
        let mut at = start;
        let is_context = |line: &Line| line.role == Role::Context;
        for run in self.lines.chunk_by(|one, next| is_context(one) == is_context(next)) {
            let old = at..at + run.iter().filter(|line| line.role != Role::Added).count();
            at = old.end;
            if is_context(&run[0]) {
                continue;
            }
            let mut text = String::new();
            let mut spare_ending = 0;
            for (line, place) in run.iter().filter(|line| line.role == Role::Added).zip(old.start..) {
                let given = ending(&line.text);
                let local = lines.ending_near(place.min(old.end.saturating_sub(1))).unwrap_or("\n");
                let chosen = if is_literal && !given.is_empty() { given } else { local };
                text.extend([content(&line.text), chosen]);
                let stays_unended = given.is_empty() || (file_is_unended && !knows_file_is_unended);
                spare_ending = if stays_unended { chosen.len() } else { 0 };
            }
            replacements.push(Replacement { index, lines: old, text, spare_ending });
        }
        replacements
    }

    /// The notes on how the file differs from the hunk at its place.
    fn overlooked(&self, start: usize, lines: &Lines<'_>) -> Vec<&'static str> {
        let is_in_file =
            |(padding, line): (&String, usize)| line < lines.count() && content(padding) == content(lines.get(line));
        let is_padding_context = self.padding.iter().zip(start + self.old_len()..).all(is_in_file);
        let in_lines = self.old_lines().zip(start..).filter_map(|(old, line)| overlooked(old, lines.get(line)));
        in_lines.chain((!is_padding_context).then_some(PADDING_NOTE)).collect()
    }

    /// Whether the hunk spells the file's line endings rightly. If so its new lines are taken at their word too, which
    /// lets a diff change endings. If not, they take the ending of the place they go.
    fn knows_endings(&self, start: usize, lines: &Lines<'_>) -> bool {
        let agree = self.old_lines().zip(start..).all(|(old, line)| ending(old) == ending(lines.get(line)));
        let shows_one = self.old_lines().any(|old| old.ends_with('\n'));
        (agree && shows_one) || lines.ending_near(0).is_none()
    }
}

/// Drops each of the sorted replacements that starts inside another, and blames the later hunk of the two.
fn remove_overlaps(replacements: &mut Vec<Replacement>) -> Vec<Problem> {
    let mut problems = Vec::new();
    replacements.dedup_by(|replacement, kept| {
        let overlaps = replacement.lines.start < kept.lines.end;
        if overlaps {
            let index = kept.index.max(replacement.index);
            let message = format!(
                "This hunk and an earlier one both change line {}. Every hunk is matched against the \
                 original text, so join the two into one.",
                replacement.lines.start + 1
            );
            problems.push(Problem { index, code: Code::OverlappingEdits, message });
        }
        overlaps
    });
    problems
}

fn check_all_removed(replacements: &[Replacement], lines: &Lines<'_>) -> Option<Problem> {
    let removed: usize = replacements.iter().map(|replacement| replacement.lines.len()).sum();
    (removed < lines.count()).then(|| Problem {
        index: 0,
        code: Code::NoMatch,
        message: format!(
            "The patch deletes the file, but shows only {removed} of its {} lines. Read it again, or delete it \
             without a patch.",
            lines.count()
        ),
    })
}

/// Also mends the end of the file, where a line may gain or lose its ending.
fn to_splices(replacements: Vec<Replacement>, lines: &Lines<'_>) -> Vec<Splice<'static>> {
    let mut last_line_is_unended = !lines.text.is_empty() && !lines.text.ends_with('\n');
    let count = replacements.len();
    let to_splice = |(nth, Replacement { index, lines: old, mut text, spare_ending }): (usize, Replacement)| {
        if old.end == lines.count() {
            if nth + 1 == count {
                text.truncate(text.len() - spare_ending);
            }
            if std::mem::take(&mut last_line_is_unended) && old.is_empty() {
                text.insert_str(0, lines.ending_near(old.start).unwrap_or("\n"));
            }
        }
        Splice { index, span: lines.span(old), text: text.into() }
    };
    replacements.into_iter().enumerate().map(to_splice).collect()
}
