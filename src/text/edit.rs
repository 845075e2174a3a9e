//! Replaces exact strings in one file.

use std::borrow::Cow;
use std::ops::Range;

use super::detect::{check_not_mixed, form_of};
use super::document::{Document, EditedText, Splice, in_order, problem};
use super::encoding::Charset;
use super::find::{Needle, find_all};
use super::fold::{Fold, QUOTES_NOTE};
use super::hint::{MOST_COUNTED, NearMisses, list_lines};
use super::lines::{Lines, ending, split_ending};
use crate::error::{Code, Error, Problem, Result};
use crate::task::Task;

type Spans = Vec<Range<usize>>;

/// How often an edit's text must occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// Overlapping matches count as two.
    Exactly(usize),
    /// At least once. Of overlapping matches, the first is replaced.
    All,
}

#[derive(Clone, Copy, Debug)]
pub struct TextEdit<'a> {
    /// What a [`Problem`] calls this edit.
    pub index: usize,
    pub old: &'a str,
    pub new: &'a str,
    pub count: Count,
}

/// Applies all the edits of one file, each matched against the original, or lists all that are wrong.
pub fn apply_edits(
    bytes: &[u8],
    edits: &[TextEdit<'_>],
    encoding: Option<Charset>,
    max_bytes: u64,
    task: &Task,
) -> Result<EditedText, Vec<Problem>> {
    let of_all = |error: Error| edits.iter().map(|edit| problem(edit.index, &error)).collect::<Vec<_>>();
    let unspliceable = "A file in iso-2022-jp cannot be changed in part. Write all of it, with the same `encoding`.";
    let form = form_of(bytes, true, encoding)
        .and_then(|form| if form.has_shift_states() { Err(Code::Unencodable.error(unspliceable)) } else { Ok(form) })
        .and_then(|form| {
            encoding
                .iter()
                .flat_map(|_| edits)
                .try_for_each(|edit| check_not_mixed(bytes, form, edit.new))
                .map(|()| form)
        })
        .map_err(of_all)?;
    let document = Document::new(bytes, form);
    let lines = Lines::new(&document.text);
    let (matches, by_quotes) = find_matches(lines.text, edits, task).map_err(of_all)?;
    check_size(lines.text, edits, &matches, max_bytes).map_err(of_all)?;

    let mut near_misses = NearMisses::new(&lines);
    let mut splices = Vec::new();
    let mut problems = Vec::new();
    for (edit, spans) in edits.iter().zip(matches) {
        match edit.check(&spans, &lines, &mut near_misses) {
            Ok(()) => splices.extend(spans.into_iter().map(|span| edit.splice(span, &lines))),
            Err(error) => problems.push(problem(edit.index, &error)),
        }
    }
    splices.sort_by_key(|splice| (splice.span.start, splice.index));
    problems.extend(remove_overlaps(&mut splices, &lines));

    match document.splice(&splices) {
        Ok(bytes) if problems.is_empty() => {
            Ok(EditedText { bytes, replacements: splices.len(), note: by_quotes.then(|| QUOTES_NOTE.to_owned()) })
        }
        outcome => Err(in_order([problems, outcome.err().unwrap_or_default()].concat())),
    }
}

/// Each edit's spans at the strictest level that has any, and whether one needed quotes to be overlooked.
fn find_matches(text: &str, edits: &[TextEdit<'_>], task: &Task) -> Result<(Vec<Spans>, bool)> {
    let mut matches = vec![Vec::new(); edits.len()];
    let mut by_quotes = false;
    for fold in [Fold::Nothing, Fold::Endings, Fold::Quotes] {
        let unmatched: Vec<(usize, Cow<'_, str>)> = (0..edits.len())
            .filter(|&id| matches[id].is_empty() && edits[id].is_sought_with(fold))
            .map(|id| (id, fold.apply(edits[id].old).text))
            .collect();
        if unmatched.is_empty() {
            continue;
        }
        let folded = fold.apply(text);
        let needles: Vec<Needle<'_>> = unmatched
            .iter()
            .map(|(id, text)| Needle { text, limit: edits[*id].limit(), overlapping: edits[*id].count != Count::All })
            .collect();
        for ((id, old), starts) in unmatched.iter().zip(find_all(&folded.text, &needles, task)?) {
            by_quotes |= fold == Fold::Quotes && !starts.is_empty();
            matches[*id] = starts.into_iter().map(|start| folded.original_span(start..start + old.len())).collect();
        }
    }
    Ok((matches, by_quotes))
}

/// Refuses, before it is built, a result that could not be written in any encoding.
fn check_size(text: &str, edits: &[TextEdit<'_>], matches: &[Spans], max_bytes: u64) -> Result<()> {
    const MOST_UTF8_PER_BYTE: u64 = 3;
    let replacing = edits
        .iter()
        .zip(matches)
        .filter(|(edit, spans)| edit.count == Count::All || edit.count == Count::Exactly(spans.len()));
    let added: u64 = replacing.map(|(edit, spans)| edit.new.len() as u64 * spans.len() as u64).sum();
    if added / MOST_UTF8_PER_BYTE <= max_bytes.max(text.len() as u64) {
        return Ok(());
    }
    Err(Code::TooLarge.error(format!(
        "The replacements would add {added} bytes, far over the mount's `maxFileSize` of {max_bytes}. Replace less."
    )))
}

impl<'a> TextEdit<'a> {
    fn is_sought_with(&self, fold: Fold) -> bool {
        match fold {
            // A last CR may be half of a CRLF, which folding would hide.
            Fold::Nothing => self.old.ends_with('\r'),
            Fold::Endings => !self.old.is_empty(),
            Fold::Quotes => fold.apply(self.old).text.contains(['\'', '"']),
        }
    }

    fn limit(&self) -> usize {
        match self.count {
            Count::Exactly(expected) => expected.saturating_add(1).max(MOST_COUNTED),
            Count::All => usize::MAX,
        }
    }

    fn check(&self, spans: &[Range<usize>], lines: &Lines<'_>, near_misses: &mut NearMisses<'_>) -> Result<()> {
        if self.old.is_empty() {
            let message = "oldString is empty. Give the text to replace, or write the whole file instead.";
            return Err(Code::InvalidArgument.error(message));
        }
        match (self.count, spans.len()) {
            (Count::Exactly(0), _) => Err(Code::InvalidArgument.error("occurrences is 0. Give 1 or more.")),
            (_, 0) => Err(Code::NoMatch.error(format!("oldString was not found. {}", near_misses.advice(self.old)))),
            (Count::Exactly(expected), found) if found != expected => Err(Code::AmbiguousMatch.error(format!(
                "oldString matches {}{}, not {}: at {}. Include more of the text around the place you mean, or replace \
                 them all: with replaceAll in a single edit, or with occurrences in a list of edits.",
                if found == self.limit() { "at least " } else { "" },
                times(found),
                times(expected),
                list_lines(spans.iter().map(|span| lines.line_at(span.start)))
            ))),
            _ => Ok(()),
        }
    }

    /// New lines take the endings of those they replace, one by one. Further ones take the last of those, or else the
    /// ending of the line they go into.
    fn splice(&self, span: Range<usize>, lines: &Lines<'_>) -> Splice<'a> {
        let local = self.new.contains('\n').then(|| lines.ending_near(lines.line_at(span.start))).flatten();
        let Some(mut chosen) = local else { return Splice { index: self.index, span, text: self.new.into() } };
        let mut replaced = lines.text[span.clone()].split_inclusive('\n').map(ending).filter(|end| !end.is_empty());
        let text = self.new.split_inclusive('\n').map(split_ending).flat_map(|(content, end)| {
            chosen = replaced.next().unwrap_or(chosen);
            [content, if end.is_empty() { end } else { chosen }]
        });
        Splice { index: self.index, text: text.collect(), span }
    }
}

fn times(count: usize) -> String {
    if count == 1 { "once".to_owned() } else { format!("{count} times") }
}

/// Drops each of the sorted splices that starts inside another, and blames the later edit of the two.
fn remove_overlaps(splices: &mut Vec<Splice<'_>>, lines: &Lines<'_>) -> Vec<Problem> {
    let mut problems = Vec::new();
    splices.dedup_by(|splice, kept| {
        let overlaps = splice.span.start < kept.span.end;
        if overlaps {
            let line = lines.line_at(splice.span.start) + 1;
            let earlier = kept.index.min(splice.index);
            let index = kept.index.max(splice.index);
            let message = if earlier == index {
                format!("Two matches of oldString overlap at line {line}. Give one oldString that covers both.")
            } else {
                format!(
                    "The edits at index {earlier} and {index} overlap at line {line}. Every edit is matched against \
                     the original text, so join the two into one."
                )
            };
            problems.push(Problem { index, code: Code::OverlappingEdits, message });
        }
        overlaps
    });
    problems
}
