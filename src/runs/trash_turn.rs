//! The trash's part in an undo or a redo of some runs.
//!
//! A run has two bins. An undo takes files out of the first, and puts what they displace into the second. A redo does
//! the same the other way round.

use std::collections::{BTreeMap, BTreeSet};

use super::attribute_turn::AttributeTurn;
use super::folder_turn::{FolderTurn, RunsFolders};
use super::mode_turn::{ModeTurn, SoFar};
use super::put_back::{Planner, PutBack, is_wanted};
use crate::boundary::{Gate, Incomplete};
use crate::checkout::{Aftermath, FileChange, Folders, Step, Txn, View};
use crate::disk::CLOCK_TICK_MS;
use crate::error::{Code, Error, Result};
use crate::history::Only;
use crate::path::WorkPath;
use crate::store::{Bin, Line, RunRecord, Source, Store};

#[derive(Default)]
pub(super) struct TrashTurn {
    /// In the order in which they are turned.
    parts: Vec<Part>,
    is_undo: bool,
    /// Once there is a plan.
    gate: Option<Gate>,
    folders: FolderTurn,
    attributes: AttributeTurn,
}

struct Part {
    run: RunRecord,
    from: Option<Bin>,
    plan: PutBack,
    modes: ModeTurn,
    folders: RunsFolders,
    changes_anything: bool,
    /// The other bin, once it has been given these places.
    to: Option<(Bin, Vec<WorkPath>)>,
}

/// A change that history turns in the same call: its file, its run and what made it.
pub(super) type InHistory<'a> = (&'a WorkPath, u64, Source);

fn bin_name(run: &RunRecord, is_for_undo: bool) -> String {
    run.bin_name() + if is_for_undo { "" } else { "-undone" }
}

impl TrashTurn {
    pub fn open(store: &Store, runs: &[RunRecord], is_undo: bool) -> TrashTurn {
        let part = |run: &RunRecord| Part {
            run: run.clone(),
            from: store.trash.open(&bin_name(run, is_undo), false).ok(),
            plan: PutBack::default(),
            modes: ModeTurn::default(),
            folders: RunsFolders::default(),
            changes_anything: false,
            to: None,
        };
        let parts = if is_undo { runs.iter().rev().map(part).collect() } else { runs.iter().map(part).collect() };
        TrashTurn { parts, is_undo, ..TrashTurn::default() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &WorkPath> {
        self.parts.iter().flat_map(|part| &part.from).flat_map(Bin::paths)
    }

    pub fn has_files_beneath(&self, dir: &WorkPath) -> bool {
        self.paths().any(|path| path.within(dir).is_some_and(|rest| !rest.is_empty()))
    }

    /// Returns the changes to make beside history's. What it has to leave becomes the transaction's `incomplete`.
    pub fn plan(
        &mut self,
        txn: &mut Txn,
        only: &Only,
        (steps, in_history): (&mut BTreeMap<WorkPath, Vec<Step>>, &[InHistory]),
    ) -> Result<(Vec<FileChange>, Folders)> {
        let gate = &*self.gate.insert(txn.view.gate.clone());
        self.parts.iter_mut().for_each(|part| part.folders = part.find_folders(&txn.view, only, in_history));
        self.folders = FolderTurn::survey(gate, self.parts.iter().map(|it| &it.folders), !txn.preview.is_dry_run());
        let by_tools = in_history.iter().filter(|(.., source)| *source != Source::Command);
        let by_tools = above(by_tools.map(|(path, ..)| *path));
        let mut so_far = SoFar { from_history: steps.keys().cloned().collect(), ..SoFar::default() };
        let mut met = BTreeSet::new();
        let mut planner = Planner::new(txn, steps)?;
        for at in 0..self.parts.len() {
            let (earlier, [part, ..]) = self.parts.split_at_mut(at) else { break };
            let changed = self.folders.add(at, &part.folders, &by_tools);
            for path in changed {
                part.folders.changes.remove(&path);
                txn.incomplete.push(Incomplete { path, code: Code::Changed });
            }
            match &part.from {
                Some(bin) => part.plan = planner.plan(txn, (&part.run, bin), only, &self.folders)?,
                // Its trash has expired, or is on another machine.
                None if self.is_undo == part.run.undone_by.is_none() => {
                    let places = Aftermath::of(txn.runs()?, &part.run)?.trash.into_iter();
                    txn.incomplete.extend(places.map(|path| Incomplete { path, code: Code::NotFound }));
                }
                None => {}
            }
            let refilled = part.plan.refilled();
            earlier.iter_mut().for_each(|part| part.modes.give_way(&refilled));
            so_far.from_trash.extend(refilled.iter().cloned());
            let modes = part.from.iter().flat_map(Bin::modes).filter(|(path, _)| is_wanted(&txn.view, only, path));
            let (mut modes, mut left) = ModeTurn::plan(gate, modes, &mut so_far);
            txn.incomplete.append(&mut left);
            let ownerships = part.from.iter().flat_map(Bin::ownerships);
            self.attributes.add(gate, ownerships.filter(|(path, _)| is_wanted(&txn.view, only, path)));
            modes.note_special(
                gate,
                part.by_commands(in_history).chain(&refilled).filter(|path| met.insert((*path).clone())),
            );
            part.changes_anything = part.plan.changes_anything() || modes.changes_anything();
            part.changes_anything |= self.folders.restores_any(at);
            part.modes = modes;
        }
        Ok((planner.edits(), self.folders.folders(gate)))
    }

    pub fn runs_changed(&self) -> BTreeSet<u64> {
        self.parts.iter().filter(|part| part.changes_anything).map(|part| part.run.number).collect()
    }

    /// Before the commit, since nothing is unlinked that cannot be given back.
    pub fn keep_displaced(&mut self, store: &Store) -> Result<()> {
        let has_folders = |part: &Part| !part.folders.changes.is_empty() || !part.folders.above_files.is_empty();
        for part in self.parts.iter_mut().filter(|part| part.changes_anything || has_folders(part)) {
            let bin = store.trash.open(&bin_name(&part.run, !self.is_undo), true);
            let kept = bin.and_then(|mut bin| part.plan.keep_displaced(&mut bin).map(|places| (bin, places)));
            part.to = Some(kept.map_err(|error| Error::io(&error, "the trash"))?);
        }
        Ok(())
    }

    /// Returns the modes, folders and attributes that could not be put back. If a bin cannot be written, the next call
    /// finds its places changed, and leaves them.
    pub fn finish(mut self) -> Vec<Incomplete> {
        let Some(gate) = &self.gate else { return Vec::new() };
        let mut failures: Vec<_> = self.parts.iter_mut().flat_map(|part| part.modes.carry_out(gate)).collect();
        failures.extend(self.folders.carry_out(gate));
        failures.extend(self.attributes.carry_out(gate));
        for (at, Part { from, plan, modes, folders, to, .. }) in self.parts.into_iter().enumerate() {
            if let Some((mut bin, _)) = to {
                _ = bin.add(&modes.reversal()).and_then(|()| bin.add(&self.folders.reversal(at)));
                bin.save_size();
            }
            let Some(mut bin) = from else { continue };
            // A folder that the run made may be empty by a later call.
            let done =
                folders.changes.into_iter().filter(|(path, it)| it.was.is_some() == self.folders.has_folder(path));
            let lines = done.map(|(path, _)| Line::FolderBack(path)).chain(modes.done.into_iter().map(Line::ModeBack));
            _ = bin.add(&lines.collect::<Vec<_>>());
            release(bin, plan.done);
        }
        failures
    }

    pub fn abandon(self) {
        self.parts.into_iter().filter_map(|part| part.to).for_each(|(bin, places)| release(bin, places));
        if let Some(gate) = &self.gate {
            self.folders.abandon(gate);
        }
    }
}

impl Part {
    /// The files that its commands changed and that history turns.
    fn by_commands<'a>(&self, in_history: &[InHistory<'a>]) -> impl Iterator<Item = &'a WorkPath> {
        let own = in_history.iter().filter(|(_, run, source)| *run == self.run.number && *source == Source::Command);
        own.map(|(path, ..)| *path)
    }

    /// For a folder that no command made. The host makes some for a run, such as that of `stdoutTo`.
    fn may_have_made(&self, gate: &Gate, folder: &WorkPath) -> bool {
        let born_ns = gate.folder(folder).and_then(|it| it.identity()).ok().and_then(|it| it.born_ns());
        let life = self.run.started_at.saturating_sub(CLOCK_TICK_MS)..=self.run.last_fact_at.unwrap_or(u64::MAX);
        born_ns.is_none_or(|born_ns| life.contains(&(born_ns as u64 / 1_000_000)))
    }

    fn find_folders(&self, view: &View, only: &Only, in_history: &[InHistory]) -> RunsFolders {
        let items = self.from.iter().flat_map(Bin::items).map(|(path, _)| path);
        let mut above_traced_files = above(items.filter(|path| is_wanted(view, only, path)));
        let changes = || self.from.iter().flat_map(Bin::folders);
        let wanted = changes().filter(|(path, _)| is_wanted(view, only, path)).map(|(path, _)| path);
        let modes = self.from.iter().flat_map(Bin::modes).map(|(path, _)| path).filter(|it| is_wanted(view, only, it));
        let mut above_files = above(self.by_commands(in_history).chain(wanted).chain(modes));
        above_files.extend(above_traced_files.iter().cloned());
        // A folder above what `only` names has to come and go with that.
        let comes_or_goes = |path: &WorkPath, was: Option<u32>, left: Option<u32>| {
            above_files.contains(path) && (was.is_none() || left.is_none() || was == left)
        };
        let changes =
            changes().filter(|(path, it)| is_wanted(view, only, path) || comes_or_goes(path, it.was, it.left));
        let changes: BTreeMap<_, _> = changes.map(|(path, change)| (path.clone(), *change)).collect();
        above_traced_files.retain(|path| changes.contains_key(path) || !self.may_have_made(&view.gate, path));
        RunsFolders { changes, above_files, above_traced_files }
    }
}

/// Every folder that holds one of the paths.
fn above<'a>(paths: impl Iterator<Item = &'a WorkPath>) -> BTreeSet<WorkPath> {
    let mut folders = BTreeSet::new();
    for path in paths {
        if !folders.contains(path.folder()) {
            folders.extend(path.ancestors());
        }
    }
    folders
}

fn release(mut bin: Bin, places: Vec<WorkPath>) {
    _ = bin.release(places);
    bin.save_size();
}
