//! Copies the view of one mount into a new folder, on every core.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::boundary::{Found, Opener, Probe, Walk, WalkEntry};
use crate::checkout::View;
use crate::disk::{self, Copier, Dir, Kind, Meta};
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Id, StatCache};
use crate::task::Task;

/// How many files a thread takes at once. The kernel makes one folder's entries one at a time, so
/// threads do best in different folders.
const FILES_PER_TURN: usize = 256;

/// What one mount's copy will hold.
#[derive(Default)]
pub struct Manifest {
    /// With their stat data, where the disk has them.
    dirs: BTreeMap<WorkPath, Option<Meta>>,
    files: BTreeMap<WorkPath, WalkEntry>,
    /// The folders in which a git repository's ignore rules start to apply.
    pub repositories: BTreeSet<WorkPath>,
}

pub struct Copying<'a> {
    pub view: &'a View<'a>,
    pub task: &'a Task,
    /// The workspace's, which knows the hashes of most of what is copied.
    pub stats: &'a StatCache,
    pub copier: Copier,
    pub done: AtomicUsize,
    pub total: usize,
    /// Told of each file that belongs to a database in use.
    pub on_live_database: &'a (dyn Fn(&WorkPath) + Sync),
}

/// A copy's stat data, with its hash.
pub type Vouched = (WorkPath, Meta, Id);

impl Manifest {
    /// The mount's view, the ignored files that history holds, and the `carried` paths.
    pub fn list(
        view: &View,
        root: &WorkPath,
        carried: &[WorkPath],
        shared: &[WorkPath],
        task: &Task,
    ) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        let is_shared = |path: &WorkPath| shared.iter().any(|shared| path.is_within(shared));
        let walk = Walk::new(&view.gate, view, task);
        let tracked = || view.tree()?.files(root);
        let wanted = |dir: &WorkPath| !is_shared(dir);
        let add = |manifest: &mut Manifest, path: &WorkPath| {
            // A path that has gone since it was listed or named has nothing to copy.
            let Some(place) = view.locate_scope(path.as_str(), false).ok().filter(|place| place.path() == path) else {
                return Ok(());
            };
            let walked = Walk { wanted: &wanted, ..walk }.run(&place)?;
            if let Some(place) = walked.incomplete.first() {
                return Err(place.path.error(
                    place.code,
                    "could not be read, so no fork was made. Ignore it, or check its permissions.",
                ));
            }
            manifest.repositories.extend(walked.repositories.iter().map(|(folder, _)| folder.clone()));
            manifest.dirs.extend(place.is_dir().then(|| (path.clone(), None)));
            let (dirs, files): (Vec<_>, Vec<_>) = walked
                .entries
                .into_iter()
                .filter(|entry| !is_shared(entry.path()))
                .partition(|entry| entry.kind == Kind::Dir);
            manifest.dirs.extend(dirs.into_iter().map(|entry| (entry.into_path(), None)));
            manifest.files.extend(files.into_iter().map(|entry| (entry.path().clone(), entry)));
            Ok(())
        };
        let (added, tracked) = rayon::join(|| add(&mut manifest, root), tracked);
        added?;
        carried.iter().filter(|path| path.is_within(root)).try_for_each(|path| add(&mut manifest, path))?;
        let mut named: Vec<WorkPath> =
            carried.iter().chain(shared).filter(|path| path.is_within(root)).cloned().collect();
        for (path, _) in tracked? {
            if !manifest.files.contains_key(&path) && view.gate.tracks(&path) && !is_shared(&path) {
                add(&mut manifest, &path)?;
                named.extend(manifest.files.contains_key(&path).then_some(path));
            }
        }
        manifest.dirs.extend(named.iter().flat_map(WorkPath::ancestors).map(|dir| (dir, None)));
        manifest.dirs.par_iter_mut().for_each(|(path, meta)| {
            if let Ok(Probe::At(place)) = view.gate.probe_any(path)
                && let Found::Dir(Some(dir)) = place.found()
            {
                *meta = dir.meta().ok();
            }
        });
        Ok(manifest)
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }
}

fn failure(path: &WorkPath, error: &io::Error) -> Error {
    match Code::of_io(error) {
        Code::NoSpace => Error::io(error, "the forks"),
        _ => path.io(error),
    }
}

impl Copying<'_> {
    /// `links` are made beside the files, each to its target.
    pub fn copy(&self, manifest: &Manifest, target: &Dir, links: &[(&WorkPath, String)]) -> Result<Vec<Vouched>> {
        let mut levels: BTreeMap<usize, Vec<&WorkPath>> = BTreeMap::new();
        manifest
            .dirs
            .keys()
            .filter(|path| !path.is_root())
            .for_each(|path| levels.entry(path.depth()).or_default().push(path));
        let parent = |path: &WorkPath| target.open_beneath(&path.rel().split().0);
        for level in levels.values() {
            level.par_iter().try_for_each(|path| {
                parent(path).and_then(|dir| dir.create_dir(path.name())).map_err(|error| failure(path, &error))
            })?;
        }

        let mut by_folder: BTreeMap<&str, Vec<&WalkEntry>> = BTreeMap::new();
        manifest
            .files
            .values()
            .for_each(|entry| by_folder.entry(entry.path().rel().split().0.as_str()).or_default().push(entry));
        let turns: Vec<&[&WalkEntry]> = by_folder.values().flat_map(|entries| entries.chunks(FILES_PER_TURN)).collect();
        let copy_turn = |entries: &&[&WalkEntry]| {
            let mut opener = Opener::new(&self.view.gate);
            let mut vouched = Vec::new();
            let dir = parent(entries[0].path()).map_err(|error| failure(entries[0].path(), &error))?;
            for entry in *entries {
                self.task.check()?;
                vouched.extend(
                    self.copy_entry(entry, &mut opener, &dir)?.map(|(meta, id)| (entry.path().clone(), meta, id)),
                );
                self.task.progress(self.done.fetch_add(1, Ordering::Relaxed) + 1, Some(self.total));
            }
            Ok(vouched)
        };
        let vouched = turns.par_iter().with_max_len(1).map(copy_turn).collect::<Result<Vec<_>>>()?;
        for (path, to) in links {
            parent(path)
                .and_then(|dir| dir.create_link(path.name(), to.as_bytes()))
                .map_err(|error| failure(path, &error))?;
        }

        // Last and deepest first: making an entry changes its folder's time, and a folder's mode may forbid it.
        let root = manifest.dirs.keys().filter(|path| path.is_root()).collect();
        for level in levels.values().rev().chain([&root]) {
            level.par_iter().filter_map(|path| Some((path, manifest.dirs[*path]?))).try_for_each(|(path, meta)| {
                target
                    .open_beneath(&path.rel())
                    .and_then(|dir| dir.set_attributes(meta.mode, meta.mtime_ns))
                    .map_err(|error| failure(path, &error))
            })?;
        }
        Ok(vouched.into_iter().flatten().collect())
    }

    /// Returns the copy's stat data and hash, where the hash is known without reading.
    fn copy_entry(&self, entry: &WalkEntry, opener: &mut Opener, dir: &Dir) -> Result<Option<(Meta, Id)>> {
        let path = entry.path();
        let name = entry.path().name();
        let draft = self
            .view
            .draft(path)
            .filter(|_| entry.drafted)
            .and_then(|draft| Some((draft.work?, draft.since as i64 * 1_000_000)));
        let drafted = draft.map(|(blob, _)| self.view.store.objects.blob(blob.id)).transpose()?.unwrap_or_default();
        let mut copy = || match (draft, entry.kind) {
            (Some((_, time)), Kind::Link) => {
                dir.create_link(name, &drafted).and_then(|()| dir.set_link_time(name, time)).map(|()| None)
            }
            (Some((blob, time)), _) => {
                let mut file = dir.create_file(name, true)?;
                file.write_all(&drafted)?;
                Ok(Some((disk::finish_file(&file, blob.mode, time)?, blob.id)))
            }
            (None, Kind::Link) => {
                let target = opener.link_target(entry)?;
                let meta = opener.stat(entry)?;
                dir.create_link(name, &target).and_then(|()| dir.set_link_time(name, meta.mtime_ns)).map(|()| None)
            }
            (None, _) => {
                let (source, meta) = opener.open(entry)?;
                if opener.is_live_database(entry, &source) {
                    (self.on_live_database)(path);
                }
                let copied = self.copier.copy(&source, &meta, dir, name, self.task)?;
                // Asked after the copy, so the hash is only trusted if nothing changed during it.
                Ok(self.stats.get(path, &disk::meta_of(&source)?).map(|id| (copied, id)))
            }
        };
        match copy() {
            Err(error) if disk::is_race(&error) => Ok(None),
            copied => copied.map_err(|error| self.task.check().err().unwrap_or_else(|| failure(path, &error))),
        }
    }
}
