//! The trash's part in an undo or a redo of some runs.
//!
//! A run has two bins. An undo takes files out of the first, and puts what they displace into the second. A redo does
//! the same the other way round.

use std::collections::{BTreeMap, BTreeSet};

use super::mode_turn::{ModeTurn, Opened};
use super::put_back::{Earlier, PutBack};
use crate::boundary::{Gate, Incomplete};
use crate::checkout::{Aftermath, FileChange, Folders, Step, Txn, View};
use crate::error::{Code, Error, Result};
use crate::history::{Only, is_changeable};
use crate::path::WorkPath;
use crate::store::{Bin, Line, ModeChange, RunRecord, Store};

#[derive(Default)]
pub(super) struct TrashTurn {
    /// In the order in which they are turned.
    parts: Vec<Part>,
    is_undo: bool,
    /// Once there is a plan.
    gate: Option<Gate>,
    opened: Opened,
}

struct Part {
    run: RunRecord,
    from: Option<Bin>,
    plan: PutBack,
    modes: ModeTurn,
    /// The other bin, once it has been given these places.
    to: Option<(Bin, Vec<WorkPath>)>,
}

fn bin_name(run: &RunRecord, is_for_undo: bool) -> String {
    run.bin_name() + if is_for_undo { "" } else { "-undone" }
}

impl TrashTurn {
    pub fn open(store: &Store, runs: &[RunRecord], is_undo: bool) -> TrashTurn {
        let part = |run: &RunRecord| {
            let from = store.trash.open(&bin_name(run, is_undo), false).ok();
            Part { run: run.clone(), from, plan: PutBack::default(), modes: ModeTurn::default(), to: None }
        };
        let parts = if is_undo { runs.iter().rev().map(part).collect() } else { runs.iter().map(part).collect() };
        TrashTurn { parts, is_undo, ..TrashTurn::default() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &WorkPath> {
        let bins = self.parts.iter().flat_map(|part| &part.from);
        bins.flat_map(|bin| bin.items().map(|(path, _)| path).chain(bin.modes().map(|(path, _)| path)))
    }

    pub fn has_files_beneath(&self, dir: &WorkPath) -> bool {
        self.paths().any(|path| path.within(dir).is_some_and(|rest| !rest.is_empty()))
    }

    /// Returns the changes to make beside history's. What it has to leave becomes the transaction's `incomplete`.
    pub fn plan(
        &mut self,
        txn: &mut Txn,
        only: &Only,
        steps: &mut BTreeMap<WorkPath, Vec<Step>>,
    ) -> Result<(Vec<FileChange>, Folders)> {
        self.gate = Some(txn.view.gate.clone());
        for part in self.parts.iter().filter(|_| !txn.preview.is_dry_run()) {
            self.opened.open_up(&txn.view.gate, mode_changes(&part.from, &txn.view, only));
        }
        let mut earlier = Earlier::default();
        let mut edits = BTreeMap::new();
        let mut folders = Folders { prune_parents: true, ..Folders::default() };
        for Part { run, from, plan, .. } in &mut self.parts {
            match from {
                Some(bin) => *plan = PutBack::plan(txn, (run, bin), only, steps, &mut earlier)?,
                // Its trash has expired, or is on another machine.
                None if self.is_undo == run.undone_by.is_none() => {
                    let places = Aftermath::of(txn.runs()?, run)?.trash.into_iter();
                    plan.left.extend(places.map(|path| Incomplete { path, code: Code::NotFound }));
                }
                None => {}
            }
            txn.incomplete.append(&mut plan.left);
            edits.extend(plan.edits.drain(..).map(|edit| (edit.path.clone(), edit)));
            // What this run knows of a folder outranks what those before it did.
            folders.make.retain(|(path, _)| plan.folders.prune.binary_search(path).is_err());
            folders.spare.retain(|path| plan.folders.prune.binary_search(path).is_err());
            folders.make.append(&mut plan.folders.make);
            folders.spare.append(&mut plan.folders.spare);
            folders.prune.append(&mut plan.folders.prune);
        }
        folders.prune.sort();
        folders.prune.dedup();
        folders.prune.retain(|path| !folders.spare.contains(path));
        self.plan_modes(txn, only);
        Ok((edits.into_values().collect(), folders))
    }

    fn plan_modes(&mut self, txn: &mut Txn, only: &Only) {
        let mut refilled = BTreeSet::new();
        let mut earlier = BTreeMap::new();
        for at in 0..self.parts.len() {
            let own = self.parts[at].plan.refilled();
            self.parts[..at].iter_mut().for_each(|part| part.modes.give_way(&own));
            refilled.extend(own);
            let part = &mut self.parts[at];
            let changes = mode_changes(&part.from, &txn.view, only);
            let (modes, mut left) = ModeTurn::plan(&txn.view.gate, changes, &refilled, (&self.opened, &mut earlier));
            part.modes = modes;
            txn.incomplete.append(&mut left);
        }
    }

    pub fn runs_changed(&self) -> BTreeSet<u64> {
        self.parts.iter().filter(|part| part.changes_anything()).map(|part| part.run.number).collect()
    }

    /// Before the commit, since nothing is unlinked that cannot be given back.
    pub fn keep_displaced(&mut self, store: &Store) -> Result<()> {
        for part in self.parts.iter_mut().filter(|part| part.changes_anything()) {
            let bin = store.trash.open(&bin_name(&part.run, !self.is_undo), true);
            let kept = bin.and_then(|mut bin| part.plan.keep_displaced(&mut bin).map(|places| (bin, places)));
            part.to = Some(kept.map_err(|error| Error::io(&error, "the trash"))?);
        }
        Ok(())
    }

    /// Returns the modes that could not be set. If a bin cannot be written, the next call finds its places changed,
    /// and leaves them.
    pub fn finish(mut self) -> Vec<Incomplete> {
        let mut failures = Vec::new();
        let Some(gate) = &self.gate else { return failures };
        for Part { from, plan, mut modes, to, .. } in self.parts {
            if let Some((mut bin, _)) = to {
                failures.extend(modes.carry_out(gate, &mut self.opened, &mut bin));
                bin.save_size();
            }
            if let Some(mut bin) = from {
                _ = bin.add(&modes.done.into_iter().map(Line::ModeBack).collect::<Vec<_>>());
                release(bin, plan.done);
            }
        }
        self.opened.close(gate);
        failures
    }

    pub fn abandon(self) {
        self.parts.into_iter().filter_map(|part| part.to).for_each(|(bin, places)| release(bin, places));
        if let Some(gate) = &self.gate {
            self.opened.close(gate);
        }
    }
}

impl Part {
    fn changes_anything(&self) -> bool {
        self.plan.changes_anything() || self.modes.changes_anything()
    }
}

fn mode_changes<'a>(
    bin: &'a Option<Bin>,
    view: &'a View,
    only: &'a Only,
) -> impl Iterator<Item = (&'a WorkPath, &'a ModeChange)> {
    bin.iter().flat_map(Bin::modes).filter(|(path, _)| only.admits(path) && is_changeable(view, path))
}

fn release(mut bin: Bin, places: Vec<WorkPath>) {
    _ = bin.release(places);
    bin.save_size();
}
