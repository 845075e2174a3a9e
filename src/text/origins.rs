//! Which version wrote each line of a file, worked out from its first version forwards.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::changes::{Placing, changes};
use super::detect::detect;
use crate::task::Task;

/// How far a change may slide to find its best place.
const MARGIN: usize = 20;

/// From one version to the next. It needs no other, so many can be worked out at once.
pub struct LineEdit(Vec<Replacement>);

struct Replacement {
    old: Range<usize>,
    removed: Vec<Key>,
    added: Vec<Key>,
}

/// Hashes of a line together with the one before it, and of the line alone.
type Key = [u64; 2];

#[derive(Default)]
pub struct Origins {
    /// For each line, the number of its version.
    pub lines: Vec<u32>,
    /// The origins of the lines that have gone, by each of their keys. The latest counts.
    gone: foldhash::HashMap<u64, u32>,
}

/// A last line is the same line once it gets an ending. What is no text has no lines.
fn lines_of(bytes: &[u8]) -> Vec<&[u8]> {
    let Ok(form) = detect(bytes, true) else { return Vec::new() };
    let endings = ["\r\n", "\n"].map(|ending| form.encode(ending).unwrap_or_default());
    let mut lines = form.split_lines(&bytes[form.bom_len()..]);
    lines.iter_mut().for_each(|line| *line = endings.iter().find_map(|it| line.strip_suffix(&**it)).unwrap_or(line));
    lines
}

impl LineEdit {
    /// `texts` are a file's versions in a row.
    pub fn along(texts: &[Vec<u8>], task: &Task) -> Vec<LineEdit> {
        let mut texts = texts.iter().map(|text| lines_of(text));
        let mut old = texts.next().unwrap_or_default();
        let next = |new: Vec<_>| {
            let edit = LineEdit::between(&old, &new, task);
            old = new;
            edit
        };
        texts.map(next).collect()
    }

    fn between(old: &[&[u8]], new: &[&[u8]], task: &Task) -> LineEdit {
        let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let [head, tail] = [head, tail].map(|lines| lines.saturating_sub(MARGIN));
        let found = changes(&old[head..old.len() - tail], &new[head..new.len() - tail], Placing::ByIndentation, task);
        let shifted = |lines: Range<usize>| head + lines.start..head + lines.end;
        let keys = |lines: &[&[u8]], range: Range<usize>| {
            let hash = |lines: &[&[u8]]| FixedState::default().hash_one(lines);
            range.map(|at| [hash(&lines[at.saturating_sub(1)..=at]), !hash(&lines[at..=at])]).collect()
        };
        let replacements = found.into_iter().map(|change| Replacement {
            removed: keys(old, shifted(change.old.clone())),
            added: keys(new, shifted(change.new)),
            old: shifted(change.old),
        });
        LineEdit(replacements.collect())
    }
}

impl Origins {
    /// With `brings_back`, as for an undo, a line that was there before keeps the origin that it had.
    pub fn apply(&mut self, LineEdit(replacements): &LineEdit, version: u32, brings_back: bool) {
        let removed = replacements.iter().flat_map(|it| it.removed.iter().zip(&self.lines[it.old.clone()]));
        // A diff may show a line that only stays as removed here and added there.
        let just_gone: foldhash::HashMap<u64, u32> =
            removed.flat_map(|(key, origin)| key.map(|hash| (hash, *origin))).collect();
        let mut lines = Vec::with_capacity(self.lines.len());
        let mut done = 0;
        for Replacement { old, added, .. } in replacements {
            lines.extend(&self.lines[done..old.start]);
            for key in added {
                let earlier =
                    key.iter().filter(|_| brings_back).find_map(|hash| self.gone.get(hash).or(just_gone.get(hash)));
                lines.push(earlier.copied().unwrap_or(version));
            }
            done = old.end;
        }
        lines.extend(&self.lines[done..]);
        self.gone.extend(just_gone);
        self.lines = lines;
    }
}

/// Whether they have half of their lines in common, which is when git takes a new file for a renamed one.
pub fn is_similar(old: &[u8], new: &[u8], task: &Task) -> bool {
    let [old, new] = [old, new].map(lines_of);
    let removed: usize = changes(&old, &new, Placing::Last, task).iter().map(|change| change.old.len()).sum();
    !old.is_empty() && 2 * (old.len() - removed) >= old.len().max(new.len())
}
