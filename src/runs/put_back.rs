//! The part of an undo that history cannot do: files come back from the trash, and those that the run made go there.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::boundary::{Folder, Found, Incomplete, Place, Probe};
use crate::checkout::{FileChange, Folders, Held, New, Step, Txn, View};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::history::{Only, is_changeable};
use crate::path::WorkPath;
use crate::store::{Bin, Item, Line, RunRecord, Stamp, Was};

/// A database's files fit together only as they were at one time.
const SQLITE_FILES: [&str; 4] = ["-wal", "-journal", "-shm", ""];
/// The clock that stamps files lags by up to this.
const CLOCK_TICK_MS: i64 = 10;

#[derive(Default)]
pub(super) struct PutBack {
    pub edits: Vec<FileChange>,
    pub folders: Folders,
    /// What it has to leave, and why.
    pub left: Vec<Incomplete>,
    /// What it takes away from each place that it changes, and what it leaves there.
    turned: Vec<(WorkPath, Displaced, Option<Stamp>)>,
    /// The places that are as they were once the undo is made.
    pub done: Vec<WorkPath>,
}

/// What the runs that are turned before this one, in the same call, will have put in each place.
#[derive(Default)]
pub(super) struct Earlier(BTreeMap<WorkPath, (Displaced, Option<Stamp>)>);

#[derive(Clone)]
enum Displaced {
    OnDisk(Box<Place>),
    InBin(Folder, String),
    Known(Was),
    /// History has it.
    Versioned,
}

impl PutBack {
    /// A file that a command made oversize goes back to what history has, so it joins `steps`.
    pub fn plan(
        txn: &mut Txn,
        (run, bin): (&RunRecord, &Bin),
        only: &Only,
        steps: &mut BTreeMap<WorkPath, Vec<Step>>,
        earlier: &mut Earlier,
    ) -> Result<PutBack> {
        let mut plan = PutBack::default();
        let is_wanted = |path: &WorkPath| only.admits(path) && is_changeable(&txn.view, path);
        let items: Vec<_> = bin.items().filter(|(path, _)| is_wanted(path)).collect();
        let mut folders = BTreeSet::new();
        for (path, item) in items {
            txn.task.check()?;
            let is_made = item.was == Was::Absent;
            if is_made {
                // A folder that the run made, or moved into place, is listed as a file that is gone.
                folders.extend(path.ancestors().skip(1).chain(item.left.is_none().then(|| path.clone())));
            }
            let is_historys = is_made && (steps.contains_key(path) || txn.tree().get(path)?.is_some());
            let outcome = if is_historys { Ok(()) } else { plan.add(txn, bin, (path, item), steps, earlier)? };
            plan.done.extend(outcome.is_ok().then(|| path.clone()));
            let is_half_done = !is_made && item.was != Was::InHistory && bin.has_earlier_item(path);
            let code = outcome.err().or(is_half_done.then_some(Code::Changed));
            plan.left.extend(code.map(|code| Incomplete { path: path.clone(), code }));
        }
        let will_be_there = |folder: &WorkPath| earlier.0.range(folder.beneath()).next().is_some();
        folders.retain(|folder| txn.view.gate.folder(folder).is_ok() || will_be_there(folder));
        let was_there = |folder: &WorkPath| match bin.item(folder) {
            Some(item) => matches!(item.was, Was::Folder { .. }),
            None => is_older(&txn.view, folder, run),
        };
        let (spare, prune): (BTreeSet<_>, _) = folders.into_iter().partition(was_there);
        plan.folders = Folders { spare, prune: prune.into_iter().collect(), ..plan.folders };
        // Nothing can go beneath a place that gets a file again. The run made what was there in between.
        let is_removal = |edit: &FileChange| matches!(edit.after, New::Absent);
        let files: BTreeSet<_> = plan.edits.iter().filter(|it| !is_removal(it)).map(|it| it.path.clone()).collect();
        let is_clear = |path: &WorkPath| !path.ancestors().any(|above| files.contains(&above));
        plan.edits.retain(|edit| is_removal(edit) || is_clear(&edit.path));
        plan.folders.make.retain(|(path, _)| is_clear(path));
        Ok(plan)
    }

    /// The inner error says why this one place is left.
    fn add(
        &mut self,
        txn: &mut Txn,
        bin: &Bin,
        (path, item): (&WorkPath, &Item),
        steps: &mut BTreeMap<WorkPath, Vec<Step>>,
        Earlier(earlier): &mut Earlier,
    ) -> Result<Result<(), Code>> {
        let coming = earlier.get(path).cloned();
        let is_filled = |place: &Place| coming.as_ref().map_or(place.leaf().is_some(), |(_, stamp)| stamp.is_some());
        let place = match (&item.was, txn.view.gate.probe_any(path)) {
            (Was::Lost(code), _) => return Ok(Err(*code)),
            (Was::Absent, Ok(Probe::At(place))) if is_filled(&place) && item.left.is_some() => place,
            (Was::Absent, _) => return Ok(Ok(())),
            (_, Ok(Probe::At(place))) => place,
            (_, Err(error)) => return Ok(Err(error.code)),
            _ => return Ok(Err(Code::Changed)),
        };
        if let Was::Folder { mode } = item.was {
            self.folders.make.extend(matches!(place.found(), Found::Missing).then(|| (path.clone(), Some(mode))));
            return Ok(Ok(()));
        }
        if !txn.view.gate.holds(path) {
            return Ok(Err(Code::OutsideInclude));
        }
        let is_as_left = match &coming {
            // A link that comes back does not get its time again.
            Some((Displaced::Known(Was::Link { .. }), _)) => item.left.is_some(),
            Some((_, stamp)) => *stamp == item.left,
            None => is_as_left(&place, item),
        };
        if !is_as_left || txn.view.draft(path).is_some() || is_database_in_use(&place, bin) {
            // If it is no longer oversize, history has all that is needed.
            let is_historys = item.was == Was::InHistory
                && place.leaf().is_none_or(|meta| {
                    txn.view.gate.find(path.mount()).is_some_and(|mount| meta.size <= mount.max_file_size())
                });
            return Ok(if is_historys && steps.contains_key(path) { Ok(()) } else { Err(Code::Changed) });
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
        let before = txn.give_up(&place)?;
        match after {
            Some(after) => self.edits.push(FileChange { path: path.clone(), before, after }),
            None => _ = steps.entry(path.clone()).or_default(),
        }
        let displaced = match (coming, before) {
            (Some((displaced, _)), _) => displaced,
            (None, Held::Opaque(_) | Held::Unkept(_)) => Displaced::OnDisk(place.into()),
            (None, Held::Absent) => Displaced::Known(Was::Absent),
            (None, _) => Displaced::Versioned,
        };
        self.turned.push((path.clone(), displaced, stamp));
        earlier.insert(path.clone(), (put, stamp));
        Ok(Ok(()))
    }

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

fn is_older(view: &View, folder: &WorkPath, run: &RunRecord) -> bool {
    let born_ns = view.gate.folder(folder).and_then(|it| it.identity()).ok().and_then(|it| it.born_ns());
    born_ns.is_some_and(|born_ns| born_ns / 1_000_000 + CLOCK_TICK_MS < run.started_at as i64)
}

fn is_as_left(place: &Place, item: &Item) -> bool {
    match place.found() {
        Found::Missing => item.left.is_none(),
        Found::Leaf(meta) if meta.kind != Kind::Special && item.left == Some(Stamp::of_content(meta)) => true,
        Found::Leaf(_) => place.link_target().is_ok_and(|target| item.left == Some(Stamp::of_link(&target))),
        _ => false,
    }
}

/// Whether the place is part of a database that is open, or of which another part cannot go back.
fn is_database_in_use(place: &Place, bin: &Bin) -> bool {
    let (Ok(folder), Some(above)) = (place.folder(), place.path().parent()) else { return false };
    let name = place.path().name();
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
        || folder.open_file(database).is_ok_and(|(file, _)| place.is_live_database(&file) || file.is_open_database())
}
