//! The part of an undo that gives files the modes which history does not hold.

use std::collections::{BTreeMap, BTreeSet};

use crate::boundary::{Gate, Incomplete, Place, Probe};
use crate::disk::Kind;
use crate::error::Code;
use crate::path::WorkPath;
use crate::store::{Line, ModeChange};

/// The other bits can go with a mere write.
const PERMISSIONS: u32 = 0o777;

/// For one run.
#[derive(Default)]
pub(super) struct ModeTurn {
    /// Each file's new mode, and the one that it has until then. A file from the trash has none to go back to.
    wanted: BTreeMap<WorkPath, (u32, Option<u32>)>,
    /// The files that the call replaces or removes, and whose modes neither history nor a copy would bring back.
    special: Vec<(WorkPath, u32)>,
    /// The places that need nothing more once the undo is made.
    pub done: Vec<WorkPath>,
}

/// What a call does to files, up to and with the run that is being planned.
#[derive(Default)]
pub(super) struct SoFar {
    pub from_history: BTreeSet<WorkPath>,
    pub from_trash: BTreeSet<WorkPath>,
    pub modes: BTreeMap<WorkPath, u32>,
}

impl ModeTurn {
    /// Also returns what it has to leave.
    pub fn plan<'a>(
        gate: &Gate,
        changes: impl Iterator<Item = (&'a WorkPath, &'a ModeChange)>,
        so_far: &mut SoFar,
    ) -> (ModeTurn, Vec<Incomplete>) {
        let mut turn = ModeTurn::default();
        let mut left = Vec::new();
        for (path, change) in changes {
            let now = match so_far.modes.get(path) {
                _ if so_far.from_trash.contains(path) => Ok(None),
                Some(mode) => Ok(Some(*mode)),
                None => look(gate, path).map(|found| found.map(|(_, mode)| mode)),
            };
            let comes_back = so_far.from_trash.contains(path) || so_far.from_history.contains(path);
            match (now, change.left) {
                (Err(code), _) => left.push(Incomplete { path: path.clone(), code }),
                (Ok(Some(now)), Some(its)) if (now ^ its) & PERMISSIONS != 0 && now != change.was => {
                    left.push(Incomplete { path: path.clone(), code: Code::Changed })
                }
                (Ok(now), its) if comes_back || (its.is_some() && now.is_some_and(|now| now != change.was)) => {
                    turn.done.extend((its.is_some() || so_far.from_trash.contains(path)).then(|| path.clone()));
                    turn.wanted.insert(path.clone(), (change.was, now));
                    so_far.modes.insert(path.clone(), change.was);
                }
                // The line of a file that only lost its bits stays, for each time that history brings it back.
                (_, its) => turn.done.extend(its.map(|_| path.clone())),
            }
        }
        (turn, left)
    }

    /// For the files that are about to be replaced or removed.
    pub fn note_special<'a>(&mut self, gate: &Gate, files: impl Iterator<Item = &'a WorkPath>) {
        let special =
            |path: &WorkPath| Some((path.clone(), look(gate, path).ok()??.1)).filter(|(_, mode)| *mode > PERMISSIONS);
        self.special.extend(files.filter_map(special));
    }

    /// These places get another file after this run is turned, and that one brings its own mode.
    pub fn give_way(&mut self, refilled: &BTreeSet<WorkPath>) {
        self.wanted.retain(|path, _| !refilled.contains(path));
    }

    pub fn changes_anything(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// What would take it back.
    pub fn reversal(&self) -> Vec<Line> {
        let line = |(path, (mode, was)): (&WorkPath, &(u32, Option<u32>))| {
            Some(Line::Mode(path.clone(), ModeChange { was: (*was)?, left: Some(*mode) }))
        };
        let lost = |(path, was): &(WorkPath, u32)| Line::Mode(path.clone(), ModeChange { was: *was, left: None });
        self.special.iter().map(lost).chain(self.wanted.iter().filter_map(line)).collect()
    }

    /// Returns the failures.
    pub fn carry_out(&mut self, gate: &Gate) -> Vec<Incomplete> {
        let mut failures = Vec::new();
        for (path, (mode, _)) in &self.wanted {
            let set = |found: Option<(Place, u32)>| match found.filter(|(_, now)| now != mode) {
                Some((place, _)) => place.set_mode(*mode).map_err(|error| Code::of_io(&error)),
                None => Ok(()),
            };
            if let Err(code) = look(gate, path).and_then(set) {
                self.done.retain(|done| done != path);
                failures.push(Incomplete { path: path.clone(), code });
            }
        }
        failures
    }
}

/// None unless a regular file of the mount is there.
fn look(gate: &Gate, path: &WorkPath) -> Result<Option<(Place, u32)>, Code> {
    match gate.probe_any(path).map_err(|error| error.code)? {
        Probe::At(place) if place.leaf().is_some_and(|meta| meta.kind == Kind::File) => {
            let mode = place.mode().map_err(|error| Code::of_io(&error))?;
            Ok(Some((place, mode)))
        }
        _ => Ok(None),
    }
}
