//! Which lines of one text became which of another, in time that is near linear on any input.
//!
//! imara-diff gives git's answer, but is quadratic where few lines are distinct. So it is only given pieces of bounded
//! size. Where that is not enough, a change is reported as larger than it is, which a merge takes for a conflict.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::task::Task;

/// Up to this many lines, of both texts together, are compared in one piece.
const ONE_PIECE: usize = 20_000;
/// Of each text, where a long stretch has no unique line to go by.
const WINDOW: usize = 2048;
/// A piece costs about the square of its changed lines. Past this sum, pieces are no longer looked into.
const MAX_COST: usize = 400_000_000;
const COST_OF_A_PIECE: usize = 1000;
/// How far imara-diff moves a change to find the best place for it.
const SLIDING: usize = 100;

/// The lines `old` of one text became the lines `new` of another.
pub(super) struct LineChange {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Where a change goes that could stand in several places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placing {
    /// As in `git diff`.
    ByIndentation,
    /// As in `git merge`.
    Last,
}

pub(super) trait Line: AsRef<[u8]> + Eq + Hash + Copy + Default {}
impl<T: AsRef<[u8]> + Eq + Hash + Copy + Default> Line for T {}

/// In order, and never touching. An aborted task gets a quick answer that is true but coarse.
pub(super) fn changes<T: Line>(old: &[T], new: &[T], placing: Placing, task: &Task) -> Vec<LineChange> {
    let mut differ = Differ { old, new, placing, task, changes: Vec::new(), cost: 0 };
    let whole = LineChange { old: 0..old.len(), new: 0..new.len() };
    if whole.size() <= ONE_PIECE {
        return differ.compare(&whole);
    }
    if task.is_aborted() {
        return vec![whole];
    }
    let middle = differ.trimmed(whole, SLIDING);
    if middle.size() <= ONE_PIECE {
        differ.changes = differ.compare(&middle);
    } else {
        let mut start = [middle.old.start, middle.new.start];
        for [old, new] in differ.anchors(&middle).into_iter().chain([[middle.old.end, middle.new.end]]) {
            differ.add_stretch(LineChange { old: start[0]..old, new: start[1]..new });
            start = [old + 1, new + 1];
        }
    }
    differ.slid_down()
}

struct Differ<'a, T> {
    old: &'a [T],
    new: &'a [T],
    placing: Placing,
    task: &'a Task,
    changes: Vec<LineChange>,
    cost: usize,
}

impl LineChange {
    fn size(&self) -> usize {
        self.old.len() + self.new.len()
    }
}

impl<T: Line> Differ<'_, T> {
    fn compare(&self, piece: &LineChange) -> Vec<LineChange> {
        let mut input = InternedInput::default();
        input.update_before(self.old[piece.old.clone()].iter().copied());
        input.update_after(self.new[piece.new.clone()].iter().copied());
        // The histogram algorithm is quadratic on a long file with evenly spread changes.
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        match self.placing {
            Placing::ByIndentation => diff.postprocess_lines(&input),
            Placing::Last => diff.postprocess_no_heuristic(&input),
        }
        let from = |start: usize, lines: Range<u32>| start + lines.start as usize..start + lines.end as usize;
        let change = |hunk: imara_diff::Hunk| LineChange {
            old: from(piece.old.start, hunk.before),
            new: from(piece.new.start, hunk.after),
        };
        diff.hunks().map(change).collect()
    }

    /// Without the lines that both sides start and end with, but for `margin` of them.
    fn trimmed(&self, LineChange { old, new }: LineChange, margin: usize) -> LineChange {
        let is_same = |(old, new): &(&T, &T)| old == new;
        let old_lines = &self.old[old.clone()];
        let new_lines = &self.new[new.clone()];
        let head = old_lines.iter().zip(new_lines).take_while(is_same).count();
        let tail = old_lines[head..].iter().rev().zip(new_lines[head..].iter().rev()).take_while(is_same).count();
        let [head, tail] = [head, tail].map(|lines| lines.saturating_sub(margin));
        LineChange { old: old.start + head..old.end - tail, new: new.start + head..new.end - tail }
    }

    /// The most lines that are unique on both sides and in the same order, as in a patience diff.
    fn anchors(&self, within: &LineChange) -> Vec<[usize; 2]> {
        const ABSENT: u32 = u32::MAX;
        const REPEATED: u32 = u32::MAX - 1;
        let mut places = foldhash::HashMap::<T, [u32; 2]>::default();
        for (side, lines, range) in [(0, self.old, &within.old), (1, self.new, &within.new)] {
            for at in range.clone() {
                if at % 65_536 == 0 && self.task.is_aborted() {
                    return Vec::new();
                }
                let place = &mut places.entry(lines[at]).or_insert([ABSENT; 2])[side];
                *place = if *place == ABSENT { at as u32 } else { REPEATED };
            }
        }
        let mut pairs: Vec<[u32; 2]> =
            places.into_values().filter(|pair| pair.iter().all(|at| *at < REPEATED)).collect();
        pairs.sort_unstable();

        // `ends[n]` is the pair that ends the best rising run of n + 1 pairs so far.
        let mut ends: Vec<usize> = Vec::new();
        let mut earlier = Vec::with_capacity(pairs.len());
        for (number, [_, new]) in pairs.iter().enumerate() {
            let length = ends.partition_point(|end| pairs[*end][1] < *new);
            earlier.push(length.checked_sub(1).map(|last| ends[last]));
            if length == ends.len() { ends.push(number) } else { ends[length] = number }
        }
        let run = std::iter::successors(ends.last().copied(), |number| earlier[*number]);
        let mut anchors: Vec<[usize; 2]> = run.map(|number| pairs[number].map(|at| at as usize)).collect();
        anchors.reverse();
        anchors
    }

    /// Goes through a stretch a window at a time, for as long as its changes are few and small.
    fn add_stretch(&mut self, mut rest: LineChange) {
        loop {
            rest = self.trimmed(rest, 0);
            if rest.old.is_empty() || rest.new.is_empty() || self.cost > MAX_COST || self.task.is_aborted() {
                return self.add(rest);
            }
            let is_last = rest.size() <= 2 * WINDOW;
            let cut = |lines: &Range<usize>| {
                lines.start..if is_last { lines.end } else { lines.end.min(lines.start + WINDOW) }
            };
            let mut found = self.compare(&LineChange { old: cut(&rest.old), new: cut(&rest.new) });
            self.cost += COST_OF_A_PIECE + found.iter().map(LineChange::size).sum::<usize>().pow(2);
            if is_last {
                return found.into_iter().for_each(|change| self.add(change));
            }
            // Towards its end, a window shows changes that only come of its being cut there.
            found.retain(|change| change.old.start < rest.old.start + WINDOW / 2);
            let is_sparse = found.iter().map(LineChange::size).sum::<usize>() <= WINDOW / 4;
            let Some(last) = found.last().filter(|_| is_sparse) else { return self.add(rest) };
            rest = LineChange { old: last.old.end..rest.old.end, new: last.new.end..rest.new.end };
            found.into_iter().for_each(|change| self.add(change));
        }
    }

    fn add(&mut self, change: LineChange) {
        match self.changes.last_mut() {
            _ if change.size() == 0 => {}
            Some(last) if last.old.end == change.old.start => {
                last.old.end = change.old.end;
                last.new.end = change.new.end;
            }
            _ => self.changes.push(change),
        }
    }

    /// In a long run of equal lines, where a change falls would depend on where the pieces were cut. Two sides that
    /// made the same change must be seen to.
    fn slid_down(mut self) -> Vec<LineChange> {
        let mut unslid = std::mem::take(&mut self.changes).into_iter().peekable();
        while let Some(change) = unslid.next() {
            self.add(change);
            let room_end = unslid.peek().map_or(self.old.len(), |next| next.old.start);
            let Some(LineChange { old, new }) =
                self.changes.last_mut().filter(|it| it.old.is_empty() || it.new.is_empty())
            else {
                continue;
            };
            let (lines, moved) = if old.start == old.end { (self.new, &*new) } else { (self.old, &*old) };
            let steps =
                (0..room_end - old.end).take_while(|step| lines[moved.start + step] == lines[moved.end + step]).count();
            if self.placing == Placing::Last || steps >= SLIDING {
                *old = old.start + steps..old.end + steps;
                *new = new.start + steps..new.end + steps;
            }
        }
        self.changes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(24))]

        #[test]
        fn the_changes_to_a_long_text_give_the_new_one(
            distinct in prop::sample::select(vec![2usize, 50, 20_000, 1_000_000]),
            edits in prop::collection::vec((0..25_000usize, 0..3usize, 0..3usize), 0..12),
        ) {
            let words: Vec<String> = (0..30_000usize).map(|at| (at * at / 7 % distinct).to_string()).collect();
            let old: Vec<&str> = words.iter().map(String::as_str).collect();
            let mut new = old.clone();
            for &(at, removed, added) in &edits {
                new.splice(at..at + removed, std::iter::repeat_n("new", added));
            }
            let found = changes(&old, &new, Placing::Last, &Task::default());
            prop_assert!(found.array_windows().all(|[one, next]| one.old.end < next.old.start));
            prop_assert!(found.iter().map(LineChange::size).sum::<usize>() <= 4 * edits.len());
            let mut rebuilt = old.clone();
            for change in found.iter().rev() {
                rebuilt.splice(change.old.clone(), new[change.new.clone()].iter().copied());
            }
            prop_assert!(rebuilt == new);
        }
    }
}
