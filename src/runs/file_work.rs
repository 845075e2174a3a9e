//! What some runs did to one file, what has been undone of that, and the steps that undo or redo any part of it.
//!
//! Each change is cut into pieces by its own diff. Undos and redos have recorded which pieces they were about.

use crate::checkout::{Blobs, Carried, Cut, Step, carry, joined};
use crate::error::Result;
use crate::history::dropped;
use crate::path::WorkPath;
use crate::store::{Blob, Id, Selection, Source};
use crate::task::Task;
use crate::text::{MergeRules, Sides};

/// What working out a step needs.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub blobs: Blobs<'a>,
    pub task: &'a Task,
}

pub struct FileWork {
    pub path: WorkPath,
    /// Oldest first.
    pub changes: Vec<Change>,
    pub turns: Vec<Turn>,
}

/// One version's change.
pub struct Change {
    pub run: u64,
    pub version: Id,
    pub source: Source,
    /// Higher is later.
    pub order: i64,
    pub is_on_branch: bool,
    /// None once its version has been dropped.
    pub blobs: Option<[Option<Blob>; 2]>,
    /// By a release that did not record how.
    pub was_undone: bool,
}

/// A version that undid or redid some pieces.
pub struct Turn {
    pub order: i64,
    pub is_undo: bool,
    /// The file with those pieces and without them. None once the version has been dropped.
    pub blobs: Option<[Option<Blob>; 2]>,
    /// It was about no other runs than these.
    pub is_own: bool,
    /// One for each change.
    pub pieces: Choice,
}

/// Some pieces of each change.
pub type Choice = Vec<Selection>;

pub(super) fn combined(one: &[Selection], other: &[Selection], how: fn(&Selection, &Selection) -> Selection) -> Choice {
    one.iter().zip(other).map(|(one, other)| how(one, other)).collect()
}

pub(super) fn is_empty(pieces: &[Selection]) -> bool {
    pieces.iter().all(Selection::is_empty)
}

impl Bench<'_> {
    /// None for a conflict.
    pub fn carried(&self, start: Option<Blob>, steps: &[Step]) -> Result<Option<Option<Blob>>> {
        match carry(self.blobs, start, steps, MergeRules { sides: Sides::Reversal, prefer: None }, self.task)? {
            Carried::Clean(combined) => combined.kept_in(self.blobs).map(Some),
            Carried::Conflict { .. } => Ok(None),
        }
    }
}

impl FileWork {
    /// What is undone after the first so many turns.
    pub fn undone_after(&self, turns: usize) -> Choice {
        let at_first = self.changes.iter().map(|change| Selection::uniform(change.was_undone)).collect();
        self.turns[..turns].iter().fold(at_first, |undone: Choice, turn| {
            combined(&undone, &turn.pieces, if turn.is_undo { Selection::or } else { Selection::without })
        })
    }

    pub fn undone(&self) -> Choice {
        self.undone_after(self.turns.len())
    }

    pub fn applied(&self) -> Choice {
        self.undone().iter().map(Selection::inverse).collect()
    }

    /// The file as one change would have left it with only some of its pieces.
    fn with(&self, change: &Change, pieces: &Selection, bench: Bench) -> Result<Option<Blob>> {
        let [before, after] = change.blobs.ok_or_else(dropped)?;
        if pieces.is_all() || pieces.is_empty() {
            return Ok(if pieces.is_all() { after } else { before });
        }
        let old = bench.blobs.with_content(before)?;
        let new = bench.blobs.with_content(after)?;
        let cut = Cut::new(&self.path, &old, &new, bench.task);
        let Some((all, like)) = cut.divisible().zip(after) else { return Ok(after) };
        bench.blobs.add(all.with(|piece| pieces.has(piece)), like).map(Some)
    }

    /// One for each change whose pieces differ, oldest first.
    fn steps(&self, from: &[Selection], to: &[Selection], bench: Bench) -> Result<Vec<Step>> {
        let differing = self.changes.iter().zip(from.iter().zip(to)).filter(|(_, (from, to))| from != to);
        let step = |(change, (from, to))| {
            Ok(Step { base: self.with(change, from, bench)?, incoming: self.with(change, to, bench)? })
        };
        differing.map(step).collect()
    }

    /// From the file without any of the changes, to one with these pieces less what is undone. They are not joined.
    pub fn steps_to_make(&self, pieces: &[Selection], bench: Bench) -> Result<Vec<Step>> {
        let on_branch: Choice = self.changes.iter().map(|change| Selection::uniform(change.is_on_branch)).collect();
        let wanted = combined(&combined(pieces, &self.applied(), Selection::and), &on_branch, Selection::and);
        self.steps(&vec![Selection::uniform(false); wanted.len()], &wanted, bench)
    }

    pub fn steps_to_undo(&self, applied: &[Selection], pieces: &[Selection], bench: Bench) -> Result<Vec<Step>> {
        Ok(joined(self.steps(applied, &combined(applied, pieces, Selection::without), bench)?.into_iter().rev()))
    }

    /// As of the first so many turns. It takes back the undos themselves where that merges onto `onto`, since only they
    /// know where the lines stood among other people's. Otherwise it makes the changes again.
    pub fn steps_to_redo(
        &self,
        turns: usize,
        pieces: &[Selection],
        onto: Option<Blob>,
        bench: Bench,
    ) -> Result<Vec<Step>> {
        let applied: Choice = self.undone_after(turns).iter().map(Selection::inverse).collect();
        let again = || self.steps(&applied, &combined(&applied, pieces, Selection::or), bench).map(joined);
        // An undo of other runs too may have begun with some of these lines gone, which those runs had removed.
        if self.were_undone_with_others(turns, pieces) && bench.carried(onto, &again()?)?.is_some() {
            return again();
        }
        let Some(reversed) = self.reversed_undos(turns, pieces, bench)? else { return again() };
        if reversed.len() == 1 && reversed[0].base == onto || bench.carried(onto, &reversed)?.is_some() {
            return Ok(reversed);
        }
        // Lines that were put in side by side find their order only if all are taken out, and put in again.
        let none = vec![Selection::uniform(false); applied.len()];
        let all = self.steps(&none, &combined(&applied, pieces, Selection::or), bench)?;
        for steps in [again()?, [self.steps_to_undo(&applied, &applied, bench)?, all].concat()] {
            if bench.carried(onto, &steps)?.is_some() {
                return Ok(steps);
            }
        }
        Ok(reversed)
    }

    fn were_undone_with_others(&self, turns: usize, pieces: &[Selection]) -> bool {
        let mut unmet = pieces.to_vec();
        self.turns[..turns].iter().rev().any(|turn| {
            let is_their_last = !is_empty(&combined(&unmet, &turn.pieces, Selection::and));
            unmet = combined(&unmet, &turn.pieces, Selection::without);
            is_their_last && !turn.is_own
        })
    }

    fn reversed_undos(&self, turns: usize, pieces: &[Selection], bench: Bench) -> Result<Option<Vec<Step>>> {
        let mut steps = Vec::new();
        let mut open = self.undone_after(turns);
        for (at, turn) in self.turns[..turns].iter().enumerate().rev().filter(|(_, turn)| turn.is_undo) {
            let in_effect = combined(&turn.pieces, &open, Selection::and);
            open = combined(&open, &turn.pieces, Selection::without);
            let staying = combined(&in_effect, pieces, Selection::without);
            if staying != in_effect {
                let Some((base, incoming)) = self.turned(at, &in_effect, bench)?.zip(self.turned(at, &staying, bench)?)
                else {
                    return Ok(None);
                };
                steps.push(Step { base, incoming });
            }
        }
        Ok(is_empty(&combined(&open, pieces, Selection::and)).then(|| joined(steps)))
    }

    /// The file at a turn, with all that the turn was about but for these pieces. None if that cannot be worked out.
    pub fn turned(&self, at: usize, absent: &[Selection], bench: Bench) -> Result<Option<Option<Blob>>> {
        let turn = &self.turns[at];
        let Some([with, without]) = turn.blobs else { return Ok(None) };
        if turn.is_own && *absent == turn.pieces {
            return Ok(Some(without));
        }
        let undone = self.undone_after(if turn.is_undo { at } else { at + 1 });
        let applied: Choice = undone.iter().map(Selection::inverse).collect();
        bench.carried(with, &self.steps_to_undo(&applied, absent, bench)?)
    }
}
