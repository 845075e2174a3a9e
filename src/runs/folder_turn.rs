//! The part of an undo that is about folders, which history does not hold: which exist, and with which modes.
//!
//! A folder's *state* is its mode, or None where there is no folder.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::boundary::{Found, Gate, Incomplete, Place, Probe};
use crate::checkout::Folders;
use crate::error::Code;
use crate::path::WorkPath;
use crate::store::{FolderChange, Line};

const OWNERS_RIGHTS: u32 = 0o700;

/// For all the runs of one call.
#[derive(Default)]
pub(super) struct FolderTurn(BTreeMap<WorkPath, Course>);

/// What the call does to one folder.
struct Course {
    before: Option<u32>,
    /// Its state after each run that has to do with it, by the run's place in the call.
    states: Vec<(usize, Option<u32>)>,
    /// A run has said what its state is to be.
    is_decided: bool,
    /// It stays even if the call leaves it empty.
    is_spared: bool,
    is_opened: bool,
}

/// The folders that one run's part of the call has to do with.
#[derive(Default)]
pub(super) struct RunsFolders {
    /// What its commands did to them.
    pub changes: BTreeMap<WorkPath, FolderChange>,
    /// Those above the files that its commands changed.
    pub above_files: BTreeSet<WorkPath>,
    /// Those of them that the trace shows to be older than the run, unless they are in `changes`.
    pub above_traced_files: BTreeSet<WorkPath>,
}

impl FolderTurn {
    /// Notes each folder's state. With `opens`, it gives their owner the rights that the call needs, for its duration.
    pub fn survey<'a>(gate: &Gate, runs: impl Iterator<Item = &'a RunsFolders>, opens: bool) -> FolderTurn {
        let paths: BTreeSet<&WorkPath> = runs.flat_map(|run| run.changes.keys().chain(&run.above_files)).collect();
        let course = |path: &WorkPath| {
            let found = look(gate, path);
            let is_opened = found.as_ref().is_some_and(|(place, mode)| {
                opens && mode & OWNERS_RIGHTS != OWNERS_RIGHTS && place.set_mode(mode | OWNERS_RIGHTS).is_ok()
            });
            let before = found.map(|(_, mode)| mode);
            (path.clone(), Course { before, states: Vec::new(), is_decided: false, is_spared: false, is_opened })
        };
        FolderTurn(paths.into_iter().map(course).collect())
    }

    /// Plans the run at place `at`. File tools make folders unseen, and may have made those in `by_tools`. Returns the
    /// folders that somebody has changed since, and that it leaves.
    pub fn add(&mut self, at: usize, run: &RunsFolders, by_tools: &BTreeSet<WorkPath>) -> Vec<WorkPath> {
        let mut changed = Vec::new();
        for path in run.changes.keys().chain(run.above_files.iter().filter(|path| !run.changes.contains_key(*path))) {
            let Some(course) = self.0.get_mut(path) else { continue };
            let now = course.state();
            let decided = match run.changes.get(path).copied() {
                None => {
                    course.is_spared |= run.above_traced_files.contains(path) && !by_tools.contains(path);
                    None
                }
                Some(FolderChange { was: None, .. }) => Some(None),
                Some(FolderChange { was, left }) if now == was || now == left => Some(was),
                // Somebody has removed it, so it comes back only for files that do.
                Some(FolderChange { was, .. }) if now.is_none() => run.above_files.contains(path).then_some(was),
                Some(FolderChange { was, left: None }) if by_tools.contains(path) => Some(was),
                Some(FolderChange { was, left }) => {
                    course.is_spared = true;
                    changed.extend((was != left).then(|| path.clone()));
                    None
                }
            };
            course.is_decided |= decided.is_some();
            course.states.push((at, decided.unwrap_or(now)));
        }
        changed
    }

    /// Whether the runs that have been added take the folder away.
    pub fn is_leaving(&self, path: &WorkPath) -> bool {
        self.0.get(path).is_some_and(|course| course.is_decided && course.state().is_none())
    }

    /// Whether the run at place `at` brings a folder back, or sets one's mode.
    pub fn restores_any(&self, at: usize) -> bool {
        self.0
            .values()
            .any(|course| course.changes().any(|(by, it)| by == at && it.left.is_some() && it.left != it.was))
    }

    /// What the change to the files is to do beside.
    pub fn folders(&self, gate: &Gate) -> Folders {
        let mut folders = Folders { prune_parents: true, ..Folders::default() };
        for (path, course) in &self.0 {
            let is_missing =
                || matches!(gate.probe_any(path), Ok(Probe::At(place)) if matches!(place.found(), Found::Missing));
            match course.state() {
                None if course.is_decided => folders.prune.push(path.clone()),
                Some(mode) if course.is_decided => {
                    folders.make.extend((course.before.is_none() && is_missing()).then(|| (path.clone(), Some(mode))));
                    folders.spare.insert(path.clone());
                }
                _ => folders.spare.extend(course.is_spared.then(|| path.clone())),
            }
        }
        folders
    }

    /// After the change to the files. Returns the folders that could not be given their state.
    pub fn carry_out(&mut self, gate: &Gate) -> Vec<Incomplete> {
        let mut failures = BTreeMap::new();
        let wanted = || self.0.iter().filter_map(|(path, it)| Some((path, it.state().filter(|_| it.is_decided)?)));
        // A file may have been in the way until now.
        for (path, _) in wanted().filter(|(path, _)| look(gate, path).is_none()) {
            let parent = path.parent().ok_or(io::ErrorKind::NotFound.into()).and_then(|above| gate.folder(&above));
            failures
                .extend(parent.and_then(|it| it.create_dir(path.name())).err().map(|_| (path.clone(), Code::Changed)));
        }
        // Deepest first, since a folder's mode may close it.
        for (path, course) in self.0.iter_mut().rev() {
            let wanted = course.state().filter(|_| course.is_decided).or(course.before.filter(|_| course.is_opened));
            let found = look(gate, path);
            if let Some(((place, _), mode)) = found.as_ref().zip(wanted).filter(|((_, now), mode)| now != mode) {
                failures.extend(place.set_mode(mode).err().map(|error| (path.clone(), Code::of_io(&error))));
            }
            let after = found.map(|(_, now)| wanted.filter(|_| !failures.contains_key(path)).unwrap_or(now));
            course.states.last_mut().into_iter().for_each(|(_, state)| *state = after);
        }
        failures.into_iter().map(|(path, code)| Incomplete { path, code }).collect()
    }

    /// Once it has been carried out.
    pub fn has_folder(&self, path: &WorkPath) -> bool {
        self.0.get(path).is_some_and(|course| course.state().is_some())
    }

    /// What would take back the part of the run at place `at`, once it has been carried out.
    pub fn reversal(&self, at: usize) -> Vec<Line> {
        let of_run = |(path, course): (&WorkPath, &Course)| {
            course.changes().find(|(by, _)| *by == at).map(|(_, change)| Line::Folder(path.clone(), change))
        };
        self.0.iter().filter_map(of_run).collect()
    }

    pub fn abandon(self, gate: &Gate) {
        for (path, course) in self.0.iter().rev().filter(|(_, course)| course.is_opened) {
            _ = look(gate, path).zip(course.before).map(|((place, _), mode)| place.set_mode(mode));
        }
    }
}

impl Course {
    fn state(&self) -> Option<u32> {
        self.states.last().map_or(self.before, |(_, state)| *state)
    }

    fn changes(&self) -> impl Iterator<Item = (usize, FolderChange)> {
        let earlier = std::iter::once(self.before).chain(self.states.iter().map(|(_, state)| *state));
        earlier.zip(&self.states).map(|(was, (at, left))| (*at, FolderChange { was, left: *left }))
    }
}

/// The folder with its mode.
fn look(gate: &Gate, path: &WorkPath) -> Option<(Place, u32)> {
    let place = gate.probe_any(path).ok()?.place()?;
    place.mode().ok().filter(|_| place.is_dir()).map(|mode| (place, mode))
}
