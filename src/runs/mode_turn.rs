//! The part of an undo that gives back the modes which history does not hold: those of folders and ignored files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::boundary::{Gate, Incomplete, Place, Probe};
use crate::error::Code;
use crate::path::WorkPath;
use crate::store::{Bin, Line, ModeChange};

const OWNERS_RIGHTS: u32 = 0o700;

/// For one run.
#[derive(Default)]
pub(super) struct ModeTurn {
    wanted: BTreeMap<WorkPath, u32>,
    /// The places that need nothing more once the undo is made.
    pub done: Vec<WorkPath>,
}

/// The folders that have been opened up for the undo to work in, with the modes that they had.
#[derive(Default)]
pub(super) struct Opened(BTreeMap<WorkPath, u32>);

impl Opened {
    /// For the folders in which the run took rights from their owner, as `chmod -R a-w` does.
    pub fn open_up<'a>(&mut self, gate: &Gate, changes: impl Iterator<Item = (&'a WorkPath, &'a ModeChange)>) {
        for (path, change) in changes {
            let Ok(Some((place, now))) = look(gate, path) else { continue };
            let wider = now | (change.was & OWNERS_RIGHTS);
            if place.is_dir() && wider != now && place.set_mode(wider).is_ok() {
                self.0.entry(path.clone()).or_insert(now);
            }
        }
    }

    pub fn close(self, gate: &Gate) {
        for (path, mode) in self.0.into_iter().rev() {
            if let Ok(Some((place, _))) = look(gate, &path) {
                _ = place.set_mode(mode);
            }
        }
    }
}

impl ModeTurn {
    /// `refilled` are the places that get another file. Also returns what it has to leave.
    pub fn plan<'a>(
        gate: &Gate,
        changes: impl Iterator<Item = (&'a WorkPath, &'a ModeChange)>,
        refilled: &BTreeSet<WorkPath>,
        (opened, earlier): (&Opened, &mut BTreeMap<WorkPath, u32>),
    ) -> (ModeTurn, Vec<Incomplete>) {
        let mut turn = ModeTurn::default();
        let mut left = Vec::new();
        for (path, change) in changes {
            let now = match earlier.get(path).or(opened.0.get(path)) {
                _ if refilled.contains(path) => Ok(None),
                Some(mode) => Ok(Some(*mode)),
                None => look(gate, path).map(|found| found.map(|(_, mode)| mode)),
            };
            match now {
                Ok(Some(now)) if now == change.was => turn.done.push(path.clone()),
                Ok(Some(now)) if change.left.is_some_and(|left| left != now) => {
                    left.push(Incomplete { path: path.clone(), code: Code::Changed })
                }
                Ok(_) => {
                    turn.wanted.insert(path.clone(), change.was);
                    earlier.insert(path.clone(), change.was);
                }
                Err(code) => left.push(Incomplete { path: path.clone(), code }),
            }
        }
        (turn, left)
    }

    /// These places get another file after this run is turned, and that one brings its own mode.
    pub fn give_way(&mut self, refilled: &BTreeSet<WorkPath>) {
        self.done.extend(self.wanted.extract_if(.., |path, _| refilled.contains(path)).map(|(path, _)| path));
    }

    pub fn changes_anything(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// Deepest first, since a folder's mode may close it. `other` gets what would take this back. Returns the failures.
    pub fn carry_out(&mut self, gate: &Gate, opened: &mut Opened, other: &mut Bin) -> Vec<Incomplete> {
        let mut failures = Vec::new();
        for (path, mode) in std::mem::take(&mut self.wanted).into_iter().rev() {
            let mut set = |(place, now): (Place, u32)| -> io::Result<()> {
                let was = opened.0.remove(&path).unwrap_or(now);
                if was != mode {
                    other.add(&[Line::Mode(path.clone(), ModeChange { was, left: Some(mode) })])?;
                }
                if now == mode { Ok(()) } else { place.set_mode(mode) }
            };
            match look(gate, &path).and_then(|found| found.map_or(Ok(()), |it| set(it).map_err(|e| Code::of_io(&e)))) {
                Ok(()) => self.done.push(path),
                Err(code) => failures.push(Incomplete { path, code }),
            }
        }
        failures
    }
}

/// None unless a file or folder of the mount is there.
fn look(gate: &Gate, path: &WorkPath) -> Result<Option<(Place, u32)>, Code> {
    match gate.probe_any(path).map_err(|error| error.code)? {
        Probe::At(place) if place.exists() && !place.is_link() => {
            let mode = place.mode().map_err(|error| Code::of_io(&error))?;
            Ok(Some((place, mode)))
        }
        _ => Ok(None),
    }
}
