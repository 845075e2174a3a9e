//! Makes a folder hold what a manifest lists, on every core. The folder may be a spare that has most of it already.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::manifest::{Manifest, Need, Planned};
use crate::boundary::{Incomplete, Opener};
use crate::checkout::{Listeners, View};
use crate::disk::{self, Copier, Dir, Kind, Meta};
use crate::error::{Code, Error, Result};
use crate::files::may_be_torn;
use crate::path::WorkPath;
use crate::store::{Blob, ForkUser, Id};
use crate::task::Task;

/// How many files a thread takes at once. The kernel makes one folder's entries one at a time, so
/// threads do best in different folders.
const FILES_PER_TURN: usize = 256;

/// All that was put into a fork's folder, in order of path.
pub type Inventory = Vec<(WorkPath, Copied)>;

#[derive(Clone, Copy)]
pub struct Copied {
    pub kind: Kind,
    /// The original's stat data, if any later change would show in it.
    pub source: Option<Meta>,
    /// None for a folder that has entries beside those of the inventory.
    pub copy: Option<Meta>,
    /// Where it is known without reading.
    pub id: Option<Id>,
}

pub struct Copying<'a> {
    pub view: &'a View<'a>,
    pub manifest: &'a Manifest<'a>,
    pub top: &'a Dir,
    pub user: Option<&'a ForkUser>,
    pub task: &'a Task,
    pub listeners: &'a Listeners,
    pub copier: Copier,
    pub unreadable: Mutex<Vec<Incomplete>>,
}

impl Copied {
    pub const NEW_FOLDER: Copied = Copied { kind: Kind::Dir, source: None, copy: None, id: None };

    fn serves(&self, Planned { entry, .. }: &Planned) -> bool {
        self.kind == entry.kind && (self.kind == Kind::Dir || (self.source.is_some() && self.source == entry.meta))
    }
}

fn failure(path: &WorkPath, error: &io::Error) -> Error {
    match Code::of_io(error) {
        Code::NoSpace => Error::io(error, "the forks"),
        _ => path.io(error),
    }
}

impl Copying<'_> {
    /// Returns what became of each of the manifest's entries. `add_extras` makes entries in the `extended` folders.
    pub fn fill(
        &self,
        spare: Inventory,
        extended: &[&str],
        add_extras: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Option<Copied>>> {
        let entries = &self.manifest.entries;
        let (mut copies, stale) = match_up(entries, spare);
        let missing: Vec<usize> = (0..entries.len()).filter(|at| copies[*at].is_none()).collect();
        let changed = stale.iter().map(|(path, _)| path).chain(missing.iter().map(|at| entries[*at].entry.path()));
        let touched: foldhash::HashSet<&str> = changed.map(WorkPath::folder).chain(extended.iter().copied()).collect();
        // A folder's mode may forbid changes. One that is not there yet needs nothing.
        touched.iter().for_each(|folder| _ = self.top.open_beneath(folder).and_then(|dir| dir.set_mode(0o700)));
        for (path, Copied { kind, .. }) in stale.iter().rev() {
            let remove = if *kind == Kind::Dir { Dir::remove_dir } else { Dir::remove_file };
            self.parent(path).and_then(|dir| remove(&dir, path.name())).map_err(|error| failure(path, &error))?;
        }

        let (folders, files): (Vec<usize>, _) =
            missing.into_iter().partition(|at| entries[*at].entry.kind == Kind::Dir);
        for level in self.by_depth(folders.iter().copied()) {
            level.par_iter().map(|at| entries[*at].entry.path()).try_for_each(|path| {
                self.parent(path).and_then(|dir| dir.create_dir(path.name())).map_err(|error| failure(path, &error))
            })?;
        }
        folders.into_iter().for_each(|at| copies[at] = Some(Copied::NEW_FOLDER));
        self.copy_files(&files)?.into_iter().for_each(|(at, copied)| copies[at] = copied);
        add_extras()?;

        // Last and deepest first: making an entry changes its folder's time.
        let is_unfinished = |at: &usize| {
            let entry = &entries[*at].entry;
            let is_current = |copied: Copied| copied.source.is_some() && copied.source == entry.meta;
            entry.kind == Kind::Dir && (!copies[*at].is_some_and(is_current) || touched.contains(entry.path().as_str()))
        };
        for level in self.by_depth((0..entries.len()).filter(is_unfinished)).into_iter().rev() {
            let finish = |at: &usize| self.finish_folder(&entries[*at], extended).map(|copied| (*at, copied));
            let finished: Vec<_> = level.par_iter().map(finish).collect::<Result<_>>()?;
            finished.into_iter().for_each(|(at, copied)| copies[at] = Some(copied));
        }
        Ok(copies)
    }

    fn parent(&self, path: &WorkPath) -> io::Result<Dir> {
        self.top.open_beneath(path.folder())
    }

    fn by_depth(&self, folders: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
        let mut levels: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        folders.for_each(|at| levels.entry(self.manifest.entries[at].entry.path().depth()).or_default().push(at));
        levels.into_values().collect()
    }

    fn copy_files(&self, files: &[usize]) -> Result<Vec<(usize, Option<Copied>)>> {
        let path_at = |at: usize| self.manifest.entries[at].entry.path();
        let mut by_folder: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        files.iter().for_each(|at| by_folder.entry(path_at(*at).folder()).or_default().push(*at));
        let turns: Vec<&[usize]> = by_folder.values().flat_map(|files| files.chunks(FILES_PER_TURN)).collect();
        let done = AtomicUsize::new(0);
        let copy_turn = |turn: &&[usize]| {
            let mut opener = Opener::new(&self.view.gate);
            let dir = self.parent(path_at(turn[0])).map_err(|error| failure(path_at(turn[0]), &error))?;
            let copy = |at: &usize| {
                self.task.check()?;
                let copied = self.copy_file(&self.manifest.entries[*at], &mut opener, &dir)?;
                self.task.progress(done.fetch_add(1, Ordering::Relaxed) + 1, Some(files.len()));
                Ok((*at, copied))
            };
            turn.iter().map(copy).collect::<Result<Vec<_>>>()
        };
        Ok(turns.par_iter().with_max_len(1).map(copy_turn).collect::<Result<Vec<_>>>()?.concat())
    }

    /// No lock is held, so a file may have changed since it was listed. History then has what it was.
    fn copy_file(&self, planned: &Planned, opener: &mut Opener, dir: &Dir) -> Result<Option<Copied>> {
        let path = planned.entry.path();
        let draft = self.view.draft(path).filter(|_| planned.entry.drafted);
        let max_size = self.view.gate.mount(path.mount())?.max_file_size();
        let as_listed = match (draft, planned.entry.meta) {
            (Some(draft), _) => draft.work.map(|blob| (blob, draft.since as i64 * 1_000_000)),
            (None, meta) => planned.held.zip(meta.filter(|meta| meta.size <= max_size).map(|meta| meta.mtime_ns)),
        };
        let from_disk = match draft {
            Some(_) => Err(io::ErrorKind::NotFound.into()),
            None => self.copy_from_disk(planned, opener, dir, as_listed.is_some()),
        };
        let copied = match (from_disk, as_listed) {
            (Err(error), Some((blob, time))) if disk::is_race(&error) => {
                self.write_stored(path, (blob, &self.view.store.objects.blob(blob.id)?), time, dir)
            }
            (Err(error), None) if disk::is_race(&error) => return Ok(None),
            (Err(error), _) if planned.need == Need::Optional && error.kind() == io::ErrorKind::PermissionDenied => {
                self.unreadable.lock().push(Incomplete { path: path.clone(), code: Code::PermissionDenied });
                return Ok(None);
            }
            (copied, _) => copied,
        };
        let copied = copied.and_then(|copied| self.hand_over(path, dir, copied));
        copied.map(Some).map_err(|error| self.task.check().err().unwrap_or_else(|| failure(path, &error)))
    }

    /// With `insists`, a file that is no longer as it was listed counts as gone.
    fn copy_from_disk(&self, planned: &Planned, opener: &mut Opener, dir: &Dir, insists: bool) -> io::Result<Copied> {
        let entry = &planned.entry;
        let name = entry.path().name();
        let mut is_live_database = false;
        let (copy, id, source_afterwards) = if entry.kind == Kind::Link {
            let target = opener.link_target(entry)?;
            let meta = opener.stat(entry)?;
            (make_link(dir, name, &target, meta.mtime_ns)?, Id::of_blob(&target).ok(), meta)
        } else {
            let (source, meta) = opener.open(entry)?;
            is_live_database = opener.is_live_database(entry, &source);
            let mode = self.mode_for(entry.path(), meta.mode);
            let copy = self.copier.copy(&source, &Meta { mode, ..meta }, dir, name, self.task)?;
            (copy, planned.known, disk::meta_of(&source)?)
        };
        let is_as_listed = entry.meta == Some(source_afterwards);
        if is_live_database {
            self.listeners.warn(&may_be_torn(entry.path()));
        } else if insists && !is_as_listed {
            return dir.remove_file(name).and(Err(io::ErrorKind::NotFound.into()));
        }
        let source = self.settled(planned).filter(|_| is_as_listed && !is_live_database);
        Ok(Copied { kind: entry.kind, source, copy: Some(copy), id: id.filter(|_| is_as_listed) })
    }

    fn write_stored(&self, path: &WorkPath, (blob, bytes): (Blob, &[u8]), time: i64, dir: &Dir) -> io::Result<Copied> {
        let copy = if blob.link {
            make_link(dir, path.name(), bytes, time)?
        } else {
            let mut file = dir.create_file(path.name(), true)?;
            file.write_all(bytes)?;
            disk::finish_file(&file, self.mode_for(path, blob.mode), time)?
        };
        Ok(Copied { kind: copy.kind, source: None, copy: Some(copy), id: Some(blob.id) })
    }

    fn finish_folder(&self, planned: &Planned, extended: &[&str]) -> Result<Copied> {
        let path = planned.entry.path();
        let finish = || {
            let dir = self.top.open_beneath(path.as_str())?;
            match planned.entry.meta {
                Some(meta) => dir.set_attributes(self.mode_for(path, meta.mode), meta.mtime_ns)?,
                None => _ = dir.set_mode(self.mode_for(path, folder_mode(self.view.store.new_file_mode))),
            }
            let copy = dir.meta().ok().filter(|_| !extended.contains(&path.as_str()));
            self.hand_over(
                path,
                &self.parent(path)?,
                Copied { source: self.settled(planned), copy, ..Copied::NEW_FOLDER },
            )
        };
        finish().map_err(|error| failure(path, &error))
    }

    fn settled(&self, planned: &Planned) -> Option<Meta> {
        planned.entry.meta.filter(|meta| meta.was_settled_at(self.manifest.listed_at_ms))
    }

    fn mode_for(&self, path: &WorkPath, mode: u32) -> u32 {
        self.user.filter(|user| !user.owns(&self.view.gate, path)).map_or(mode, |user| user.reading_mode(mode))
    }

    fn hand_over(&self, path: &WorkPath, dir: &Dir, copied: Copied) -> io::Result<Copied> {
        let Some(user) = self.user.filter(|user| user.owns(&self.view.gate, path)) else { return Ok(copied) };
        dir.set_owner(path.name(), user.owner)?;
        Ok(Copied { copy: Some(dir.stat(path.name())?), ..copied })
    }
}

/// For each entry, what the spare has that will do. Also returns the rest of what it has.
fn match_up(entries: &[Planned], spare: Inventory) -> (Vec<Option<Copied>>, Inventory) {
    let mut spare = spare.into_iter().peekable();
    let mut stale = Vec::new();
    let find = |planned: &Planned| {
        let wanted = planned.entry.path();
        let is_stale =
            |(path, copied): &(WorkPath, Copied)| path < wanted || (path == wanted && !copied.serves(planned));
        stale.extend(std::iter::from_fn(|| spare.next_if(is_stale)));
        spare
            .next_if(|(path, _)| path == wanted)
            .map(|(_, copied)| Copied { id: copied.id.or(planned.known), ..copied })
    };
    let copies = entries.iter().map(find).collect();
    stale.extend(spare);
    (copies, stale)
}

fn make_link(dir: &Dir, name: &str, target: &[u8], mtime_ns: i64) -> io::Result<Meta> {
    dir.create_link(name, target)?;
    dir.set_link_time(name, mtime_ns)?;
    dir.stat(name)
}

/// Whoever may read it may search it.
fn folder_mode(file_mode: u32) -> u32 {
    file_mode | ((file_mode & 0o444) >> 2)
}
