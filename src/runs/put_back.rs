//! The part of an undo that history cannot do: files come back from the trash, and those that the run made go there.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::folder_turn::FolderTurn;
use crate::boundary::{Folder, Found, Gate, Incomplete, Place, Probe};
use crate::checkout::{Aftermath, FileChange, New, Step, Txn, View};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::history::{Only, is_changeable};
use crate::path::WorkPath;
use crate::store::{Bin, Item, Line, RunRecord, Stamp, Was};

/// A database's files fit together only as they were at one time.
const SQLITE_FILES: [&str; 4] = ["-wal", "-journal", "-shm", ""];

/// For one run.
#[derive(Default)]
pub(super) struct PutBack {
    /// What it takes away from each place that it changes, and what it leaves there.
    turned: Vec<(WorkPath, Displaced, Option<Stamp>)>,
    /// The places that are as they were once the undo is made.
    pub done: Vec<WorkPath>,
}

/// Plans the runs of one call, one after another.
pub(super) struct Planner<'a> {
    /// History's part of the call. A file that a command made oversize goes back to what history has, so it joins them.
    steps: &'a mut BTreeMap<WorkPath, Vec<Step>>,
    /// The files that history has, and that its steps remove.
    cleared: BTreeSet<WorkPath>,
    /// What the runs so far will have put in each place.
    coming: BTreeMap<WorkPath, (Displaced, Option<Stamp>)>,
    edits: BTreeMap<WorkPath, FileChange>,
}

#[derive(Clone)]
enum Displaced {
    OnDisk(Box<Place>),
    InBin(Folder, String),
    Known(Was),
    /// History has it.
    Versioned,
}

impl<'a> Planner<'a> {
    pub fn new(txn: &Txn, steps: &'a mut BTreeMap<WorkPath, Vec<Step>>) -> Result<Planner<'a>> {
        let mut cleared = BTreeSet::new();
        for (path, steps) in steps.iter().filter(|(_, steps)| steps.last().is_some_and(|it| it.incoming.is_none())) {
            let held = txn.tree().get(path)?;
            cleared.extend((held.is_some() && held == steps[0].base).then(|| path.clone()));
        }
        Ok(Planner { steps, cleared, coming: BTreeMap::new(), edits: BTreeMap::new() })
    }

    /// What it has to leave becomes the transaction's `incomplete`.
    pub fn plan(
        &mut self,
        txn: &mut Txn,
        (run, bin): (&RunRecord, &Bin),
        only: &Only,
        folders: &FolderTurn,
    ) -> Result<PutBack> {
        let mut plan = PutBack::default();
        let is_lost_above = |path: &WorkPath, item: &Item| {
            matches!(item.was, Was::Lost(_)) && only.names_any_within(path) && txn.view.gate.folder(path).is_err()
        };
        let mut items: Vec<_> =
            bin.items().filter(|(path, item)| is_wanted(&txn.view, only, path) || is_lost_above(path, item)).collect();
        let uncredited = Aftermath::of(txn.runs()?, run)?.uncredited;
        // Removals first, since they make room.
        items.sort_by_key(|(_, item)| item.was != Was::Absent);
        for (path, item) in items {
            txn.task.check()?;
            let is_made = item.was == Was::Absent;
            let is_historys = is_made && (uncredited.contains_key(path) || self.is_made_in_history(txn, path, item)?);
            let outcome = if is_historys { Ok(()) } else { self.add(txn, (bin, folders), (path, item), &mut plan)? };
            plan.done.extend(outcome.is_ok().then(|| path.clone()));
            let is_half_done = !is_made && item.was != Was::InHistory && bin.has_earlier_item(path);
            let code = outcome.err().or(is_half_done.then_some(Code::Changed));
            txn.incomplete.extend(code.map(|code| Incomplete { path: path.clone(), code }));
        }
        Ok(plan)
    }

    /// Where the trash would leave nothing, history has the last word: it may have held the file before it was ignored.
    pub fn edits(self) -> Vec<FileChange> {
        let is_historys = |edit: &FileChange| matches!(edit.after, New::Absent) && self.steps.contains_key(&edit.path);
        self.edits.into_values().filter(|edit| !is_historys(edit)).collect()
    }

    /// The inner error says why this one place is left.
    fn add(
        &mut self,
        txn: &mut Txn,
        (bin, folders): (&Bin, &FolderTurn),
        (path, item): (&WorkPath, &Item),
        plan: &mut PutBack,
    ) -> Result<Result<(), Code>> {
        let coming = self.coming.get(path).cloned();
        let place = match (&item.was, self.find(txn, folders, path)?) {
            (Was::Lost(code), _) => return Ok(Err(*code)),
            (Was::Absent, Ok(place)) if coming.as_ref().map_or(place.is_some(), |(_, stamp)| stamp.is_some()) => place,
            (Was::Absent, _) => return Ok(Ok(())),
            (_, Ok(place)) => place,
            (_, Err(code)) => return Ok(Err(code)),
        };
        if item.was == Was::Absent && item.left.is_none() {
            return Ok(Ok(()));
        }
        if !txn.view.gate.holds(path) {
            return Ok(Err(Code::OutsideInclude));
        }
        let is_as_left = match (&coming, &place) {
            (Some((_, stamp)), _) => *stamp == item.left || (stamp.is_none() && self.steps.contains_key(path)),
            (None, _) if self.cleared.contains(path) => true,
            (None, None) => item.left.is_none() || self.is_historys_removal(path),
            // The trash cannot keep a FIFO or a socket.
            (None, Some(place)) if place.leaf().is_some_and(|meta| meta.kind == Kind::Special) => false,
            (None, Some(place)) => Stamp::of_place(place) == item.left || is_as_adopted(txn, place, item)?,
        };
        if !is_as_left || txn.view.draft(path).is_some() || is_database_in_use(&txn.view.gate, path, bin) {
            // If it is no longer oversize, history has all that is needed.
            let is_historys =
                item.was == Was::InHistory && place.is_none_or(|it| !txn.view.gate.is_oversize(path, it.leaf()));
            return Ok(if is_historys && self.steps.contains_key(path) { Ok(()) } else { Err(Code::Changed) });
        }
        let (after, put, stamp) = match &item.was {
            Was::File { name, .. } => match bin.folder.stat(name) {
                Ok(meta) => (
                    Some(New::FromTrash { bin: bin.folder.clone(), name: name.clone(), meta }),
                    Displaced::InBin(bin.folder.clone(), name.clone()),
                    Some(Stamp::of_content(&meta)),
                ),
                Err(error) => return Ok(Err(Code::of_io(&error))),
            },
            Was::Link { target } => (
                Some(New::LinkFromTrash(target.clone())),
                Displaced::Known(item.was.clone()),
                Some(Stamp::of_link(target)),
            ),
            Was::Absent => (Some(New::Absent), Displaced::Known(Was::Absent), None),
            _ => (None, Displaced::Versioned, None),
        };
        let before = txn.give_up(path, place.as_ref())?;
        match after {
            Some(after) => _ = self.edits.insert(path.clone(), FileChange { path: path.clone(), before, after }),
            None => _ = self.steps.entry(path.clone()).or_default(),
        }
        let is_cleared = self.cleared.contains(path);
        if let Some(held) = before.kept().filter(|_| item.was == Was::Absent && !is_cleared) {
            // It was made where it would have been ignored, so history took it for a file that only came to light.
            self.steps.entry(path.clone()).or_default().insert(0, Step { base: Some(held), incoming: None });
        }
        let displaced = match (coming, place) {
            (Some((displaced, _)), _) => displaced,
            (None, Some(place)) if !is_cleared => Displaced::OnDisk(place.into()),
            (None, _) => Displaced::Known(Was::Absent),
        };
        plan.turned.push((path.clone(), displaced, stamp));
        self.coming.insert(path.clone(), (put, stamp));
        Ok(Ok(()))
    }

    fn is_made_in_history(&self, txn: &Txn, path: &WorkPath, item: &Item) -> Result<bool> {
        let is_runs_work = self.steps.get(path).and_then(|steps| steps.first()).is_some_and(|step| step.base.is_some());
        let is_unchanged = item.is_remade && !self.steps.contains_key(path);
        Ok((is_runs_work || is_unchanged) && !self.coming.contains_key(path) && txn.tree().get(path)?.is_some())
    }

    /// Whether a later run of the call removed the file when history had it.
    fn is_historys_removal(&self, path: &WorkPath) -> bool {
        self.steps.get(path).is_some_and(|steps| steps.first().is_some_and(|step| step.base.is_none()))
    }

    /// The file or link at a path. None if the path is free, or will be once this call has cleared the way.
    fn find(&self, txn: &Txn, folders: &FolderTurn, path: &WorkPath) -> Result<Result<Option<Place>, Code>> {
        let is_going =
            |file: &WorkPath| self.coming.get(file).map_or(self.cleared.contains(file), |(_, stamp)| stamp.is_none());
        let is_free = match txn.view.gate.probe_any(path) {
            Err(error) => return Ok(Err(error.code)),
            Ok(Probe::At(place)) if place.leaf().is_some() => return Ok(Ok(Some(place))),
            _ if self.coming.get(path).is_some_and(|(_, stamp)| stamp.is_some()) => true,
            Ok(Probe::At(place)) => match place.found() {
                Found::Blocked(file) => is_going(file),
                Found::Dir(_) => {
                    let beneath =
                        folders.is_leaving(path).then(|| txn.view.all_beneath(&place, txn.task)).transpose()?;
                    beneath
                        .flatten()
                        .is_some_and(|all| all.iter().all(|it| it.kind == Kind::Dir || is_going(it.path())))
                }
                _ => true,
            },
            Ok(Probe::BeneathLink(link)) => is_going(&link),
            Ok(_) => false,
        };
        let gets_file = |above: WorkPath| self.coming.get(&above).is_some_and(|(_, stamp)| stamp.is_some());
        Ok(if is_free && !path.ancestors().any(gets_file) { Ok(None) } else { Err(Code::Changed) })
    }
}

impl PutBack {
    pub fn refilled(&self) -> BTreeSet<WorkPath> {
        self.turned.iter().map(|(path, ..)| path.clone()).collect()
    }

    pub fn changes_anything(&self) -> bool {
        !self.turned.is_empty()
    }

    /// Puts into `bin` what would take this back. Returns the places.
    pub fn keep_displaced(&self, bin: &mut Bin) -> io::Result<Vec<WorkPath>> {
        let mut lines = Vec::new();
        let mut places = Vec::new();
        for (path, displaced, left) in &self.turned {
            let was = match displaced {
                Displaced::OnDisk(place) => bin.keep(place)?,
                Displaced::InBin(folder, name) => bin.keep_from(folder, name)?,
                Displaced::Known(was) => was.clone(),
                Displaced::Versioned => continue,
            };
            lines.extend([Line::Kept(path.clone(), was), Line::Left(path.clone(), *left)]);
            places.push(path.clone());
        }
        bin.add(&lines).map(|()| places)
    }
}

pub(super) fn is_wanted(view: &View, only: &Only, path: &WorkPath) -> bool {
    only.admits(path) && is_changeable(view, path)
}

/// The disk has just been taken in, so history has the file as it is, unless it is oversize.
fn is_as_adopted(txn: &Txn, place: &Place, item: &Item) -> Result<bool> {
    let path = place.path();
    Ok(item.adopted.is_some()
        && !txn.view.gate.is_oversize(path, place.leaf())
        && txn.tree().get(path)? == item.adopted)
}

/// Whether the path is part of a database that is open, or of which another part cannot go back.
fn is_database_in_use(gate: &Gate, path: &WorkPath, bin: &Bin) -> bool {
    let Some((folder, above)) = path.parent().and_then(|above| Some((gate.folder(&above).ok()?, above))) else {
        return false;
    };
    let name = path.name();
    let database = SQLITE_FILES.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let stays_newer = |ending: &&str| {
        let part = format!("{database}{ending}");
        let Some(meta) = (part != name).then(|| folder.stat(&part).ok()).flatten() else { return false };
        match bin.item(&above.join(&part)) {
            Some(item) => matches!(item.was, Was::Lost(_)) || item.left != Some(Stamp::of_content(&meta)),
            None => matches!(*ending, "-wal" | "-journal") && meta.size > 0,
        }
    };
    SQLITE_FILES.iter().any(stays_newer)
        || folder
            .open_file(database)
            .is_ok_and(|(file, _)| folder.is_live_database(name, &file) || file.is_open_database())
}
