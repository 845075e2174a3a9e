//! Lines and their endings. A line ends with LF or CRLF; a lone CR is an ordinary character.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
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

/// A text indexed by line, from 0.
pub(super) struct Lines<'a> {
    pub text: &'a str,
    /// Where each line starts, and then where the text ends.
    bounds: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Lines<'a> {
        let mut bounds = vec![0];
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

/// The lines `old` of one text became the lines `new` of another.
pub(super) struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Where a change could stand in several places, it goes where the indentation suggests, as in `git diff`.
pub(super) fn changes<T: AsRef<[u8]> + Eq + Hash + Copy + Default>(old: &[T], new: &[T]) -> Vec<Change> {
    diff(old, new, Diff::postprocess_lines)
}

/// Where a change could stand in several places, it goes to the last, as in `git merge`.
pub(super) fn changes_as_git_merges<T: AsRef<[u8]> + Eq + Hash + Copy + Default>(old: &[T], new: &[T]) -> Vec<Change> {
    diff(old, new, Diff::postprocess_no_heuristic)
}

fn diff<T: Eq + Hash + Copy + Default>(old: &[T], new: &[T], place: fn(&mut Diff, &InternedInput<T>)) -> Vec<Change> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    // The histogram algorithm is quadratic on a long file with evenly spread changes.
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    place(&mut diff, &input);
    let widen = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    diff.hunks().map(|hunk| Change { old: widen(hunk.before), new: widen(hunk.after) }).collect()
}
