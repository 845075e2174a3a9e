//! Reading the disk's copy of a file, and taking it in before anything is done to it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rayon::prelude::*;

use super::held::{Held, changed};
use super::txn::Txn;
use super::view::View;
use crate::boundary::{Found, Mount, NoDrafts, Place, Probe};
use crate::disk::{self, Kind, Meta, Reader};
use crate::error::{Code, Error, Result};
use crate::path::{WorkPath, folded};
use crate::pool;
use crate::store::{Blob, Id, Label, Source, StatCache};

/// What the disk has at a path that history names.
#[derive(Clone, Debug)]
pub(super) enum OnDisk {
    /// `obstructed`: something else than a file is there, or on the way.
    Absent {
        obstructed: bool,
    },
    Blob(Blob),
    Oversize(Meta),
    /// A link whose text names a left-out file, and so is never stored.
    HiddenLink(Blob),
    /// It could not be looked at.
    Unknown(Error),
}

impl View<'_> {
    /// Hashes the bytes, and stores them if the mount has history.
    fn ingest(&self, mount: &Mount, bytes: &[u8]) -> Result<Id> {
        if mount.has_history() { self.store.objects.write_blob(bytes) } else { Id::of_blob(bytes) }
    }

    /// The outer error is the store's, and ends the pass. The inner one is this file's alone.
    pub(super) fn read_file(
        &self,
        mount: &Mount,
        opened: io::Result<(Reader, Meta)>,
    ) -> Result<io::Result<(OnDisk, Meta)>> {
        let read =
            opened.and_then(|(file, meta)| Ok((disk::read_whole(&file, meta.size, mount.max_file_size())?, meta)));
        Ok(match read {
            Ok((Some(bytes), meta)) => Ok((OnDisk::Blob(Blob::file(self.ingest(mount, &bytes)?, meta.mode)), meta)),
            Ok((None, meta)) => Ok((OnDisk::Oversize(meta), meta)),
            Err(error) => Err(error),
        })
    }

    /// None for a path that does not belong to its mount. A file whose stat data matches `stats` is not read.
    pub(super) fn read_from_disk(
        &self,
        path: &WorkPath,
        stats: Option<&StatCache>,
    ) -> Result<Option<(OnDisk, Option<Meta>)>> {
        let mount = self.gate.mount(path.mount())?;
        let place = match self.gate.probe(path) {
            Ok(Probe::At(place)) => place,
            Ok(Probe::Inert) => return Ok(None),
            Ok(Probe::Alias(place)) => return Ok(Some((OnDisk::Absent { obstructed: place.exists() }, None))),
            Ok(Probe::BeneathLink(link)) => return Ok(Some((self.beneath_link(mount, path, &link), None))),
            Err(error) => return Ok(Some((OnDisk::Unknown(error), None))),
        };
        let seen = match place.found() {
            Found::Leaf(meta) if meta.kind == Kind::File => {
                if let Some(seen) = self.known_by_stat(mount, path, meta, stats, None) {
                    return Ok(Some((seen, None)));
                }
                match place.open() {
                    Ok((file, _)) if place.is_live_database(&file) => OnDisk::Unknown(live_database(path)),
                    Ok((file, meta)) => {
                        let settled = Some(meta).filter(Meta::is_settled);
                        let read = self.read_file(mount, Ok((file, meta)))?;
                        return Ok(Some(read.map_or_else(
                            |error| (OnDisk::Unknown(path.io(&error)), None),
                            |(seen, _)| (seen, settled),
                        )));
                    }
                    Err(error) if matches!(error.code, Code::PermissionDenied | Code::Io) => OnDisk::Unknown(error),
                    Err(_) => OnDisk::Unknown(changed(path)),
                }
            }
            Found::Leaf(meta) if meta.kind == Kind::Link => self.read_link_from_disk(mount, &place)?,
            found => OnDisk::Absent { obstructed: !matches!(found, Found::Missing) },
        };
        Ok(Some((seen, None)))
    }

    /// `stored` is an id that history is known to have, which saves asking.
    pub(super) fn known_by_stat(
        &self,
        mount: &Mount,
        path: &WorkPath,
        meta: &Meta,
        stats: Option<&StatCache>,
        stored: Option<Id>,
    ) -> Option<OnDisk> {
        if meta.size > mount.max_file_size() {
            return Some(OnDisk::Oversize(*meta));
        }
        let id = stats?.get(path, meta).filter(|id| Some(*id) == stored || self.store.objects.contains(*id))?;
        Some(OnDisk::Blob(Blob::file(id, meta.mode)))
    }

    fn read_link_from_disk(&self, mount: &Mount, place: &Place) -> Result<OnDisk> {
        // Read the target before and after the link is judged, so that a link swapped in between is not stored.
        let target = place.link_target();
        let is_hidden = self.gate.link_is_hidden(place.path(), &NoDrafts);
        Ok(match target.ok().filter(|target| place.link_target().is_ok_and(|again| again == *target)) {
            Some(target) if is_hidden => OnDisk::HiddenLink(Blob::link(Id::of_blob(&target)?)),
            Some(target) => OnDisk::Blob(Blob::link(self.ingest(mount, &target)?)),
            None => OnDisk::Unknown(changed(place.path())),
        })
    }

    /// For a file whose folder has been replaced by a link. If history can store that link, the file counts as deleted.
    /// Otherwise its state is unknown.
    fn beneath_link(&self, mount: &Mount, path: &WorkPath, link: &WorkPath) -> OnDisk {
        let takes_link =
            || !mount.rules.has_include() && self.gate.holds(link) && !self.gate.link_is_hidden(link, &NoDrafts);
        match self.draft(link).is_some_and(|draft| draft.base.is_some()) || takes_link() {
            true => OnDisk::Absent { obstructed: true },
            false => OnDisk::Unknown(
                path.error(Code::ParentSymlink, "now lies beneath a symbolic link. Put its folder back first."),
            ),
        }
    }

    pub(super) fn read_all_from_disk(
        &self,
        paths: impl IntoIterator<Item = WorkPath>,
    ) -> Result<BTreeMap<WorkPath, OnDisk>> {
        let paths: Vec<WorkPath> = paths.into_iter().collect();
        let read_from_disk = |path: WorkPath| Ok(self.read_from_disk(&path, None)?.map(|(seen, _)| (path, seen)));
        match paths.len() {
            0..=16 => paths.into_iter().map(read_from_disk).filter_map(Result::transpose).collect(),
            _ => pool::for_passes(|| paths.into_par_iter().map(read_from_disk).filter_map(Result::transpose).collect()),
        }
    }

    /// The bytes that `held` stands for, from the store or else from the disk.
    pub fn bytes(&self, path: &WorkPath, held: &Held) -> Result<Vec<u8>> {
        let blob = match held {
            Held::Absent => return Ok(Vec::new()),
            Held::Kept(blob) => return self.store.objects.blob(blob.id),
            Held::Unkept(blob) => blob,
            Held::Opaque(_) => return Err(self.too_large(path, "Ask the host to raise the limit.")),
        };
        let Probe::At(place) = self.gate.probe(path)? else { return Err(changed(path)) };
        let bytes = match blob.link {
            true => Some(place.link_target()?),
            false => {
                let (file, meta) = place.open()?;
                disk::read_whole(&file, meta.size, self.gate.mount(path.mount())?.max_file_size())
                    .map_err(|e| place.io(&e))?
            }
        };
        bytes.filter(|bytes| Id::of_blob(bytes).is_ok_and(|id| id == blob.id)).ok_or_else(|| changed(path))
    }

    /// Refuses to replace an open database. Its program would go on writing to the old file, and lose those rows.
    pub(super) fn refuse_open_database(&self, path: &WorkPath) -> Result<()> {
        let Ok(Probe::At(place)) = self.gate.probe(path) else { return Ok(()) };
        if place.open().is_ok_and(|(file, _)| file.is_open_database()) { Err(live_database(path)) } else { Ok(()) }
    }

    pub fn too_large(&self, path: &WorkPath, way_on: &str) -> Error {
        let limit = self.gate.find(path.mount()).map_or(0, |mount| mount.max_file_size());
        path.error(
            Code::TooLarge,
            &format!("is over its mount's `maxFileSize` of {limit} bytes, which history cannot keep. {way_on}"),
        )
    }
}

pub(super) fn live_database(path: &WorkPath) -> Error {
    path.error(
        Code::Changed,
        "belongs to a database that a program has open, so it can be neither stored nor replaced. Nothing was changed. \
         Close the database first, or leave it out of the call with `only` or `path`.",
    )
}

impl Txn<'_> {
    pub fn store_disk_copy(&mut self, path: &WorkPath) -> Result<Held> {
        self.store_disk_copies(std::slice::from_ref(path))?;
        Ok(self.held(path))
    }

    /// What [`Txn::store_disk_copies`] found at the path.
    pub fn held(&self, path: &WorkPath) -> Held {
        self.stored_copies.get(path).copied().unwrap_or(Held::Absent)
    }

    /// Takes in the disk's copies, as a version of their own, so that the bytes about to be replaced are in history
    /// and are not counted as the caller's work. Refuses a file that is in conflict or cannot be read.
    pub fn store_disk_copies(&mut self, paths: &[WorkPath]) -> Result<()> {
        let paths: BTreeSet<&WorkPath> = paths.iter().filter(|path| !self.stored_copies.contains_key(*path)).collect();
        let mut wanted: BTreeSet<WorkPath> = paths.iter().map(|path| (*path).clone()).collect();
        let mut aliases_sought = BTreeSet::new();
        for path in paths.iter().filter(|path| self.view.gate.tracks(path)) {
            if self.tree.get(path)?.is_none() {
                wanted.extend(self.relatives(path)?);
                wanted.extend(self.aliases(path, &mut aliases_sought)?);
            }
        }
        let seen = self.view.read_all_from_disk(wanted)?;
        let tracked = seen.iter().filter(|(path, _)| self.view.gate.tracks(path));
        let tracked: BTreeMap<WorkPath, OnDisk> = tracked.map(|(path, seen)| (path.clone(), seen.clone())).collect();
        let drafted: BTreeSet<WorkPath> =
            tracked.keys().filter(|path| self.view.draft(path).is_some()).cloned().collect();
        let taken = self.store_found(tracked, &Label::new(Source::Disk, "take in the disk's copy"), false)?;
        // A draft was merged with the disk's copy. Record that now, so that a caller whose change is then refused can
        // read the merged file.
        if taken.changes.iter().any(|change| drafted.contains(&change.path)) {
            self.record_so_far()?;
        }
        for path in paths {
            if self.view.draft(path).is_some_and(|draft| draft.conflict.is_some()) {
                self.record_so_far()?;
                return Err(path.error(
                    Code::Conflict,
                    "was changed both on disk and in the workspace. The host must resolve that first.",
                ));
            }
            let held = match seen.get(path) {
                None => return Err(changed(path)),
                Some(OnDisk::Unknown(error)) => return Err(error.clone()),
                Some(OnDisk::Oversize(meta)) => Held::Opaque(*meta),
                Some(OnDisk::HiddenLink(blob)) => Held::Unkept(*blob),
                Some(_) if self.view.gate.tracks(path) => self.tree.get(path)?.into(),
                Some(OnDisk::Blob(blob)) => Held::Unkept(*blob),
                Some(OnDisk::Absent { .. }) => Held::Absent,
            };
            self.stored_copies.insert(path.clone(), held);
        }
        Ok(())
    }

    /// History's files that cannot exist beside a file at `path`: one on its way, or any beneath it.
    pub(super) fn relatives(&self, path: &WorkPath) -> Result<Vec<WorkPath>> {
        let mut relatives: Vec<WorkPath> = self.tree.files(path)?.into_iter().map(|(path, _)| path).collect();
        for above in path.ancestors().rev() {
            if self.tree.is_dir(&above)? {
                break;
            }
            relatives.extend(self.tree.get(&above)?.map(|_| above));
        }
        relatives.retain(|relative| relative != path && self.view.gate.tracks(relative));
        Ok(relatives)
    }

    /// History's files under another spelling of `path`, where the disk cannot tell the two apart.
    fn aliases(&self, path: &WorkPath, sought: &mut BTreeSet<WorkPath>) -> Result<Vec<WorkPath>> {
        let mut missing = path.clone();
        while let Some(parent) = missing.parent().filter(|parent| !parent.is_root()) {
            if self.tree.is_dir(&parent)? {
                break;
            }
            missing = parent;
        }
        let Some(parent) = missing.parent() else { return Ok(Vec::new()) };
        let folds = || matches!(self.view.gate.probe_any(&missing), Ok(Probe::At(place)) if place.disk_folds());
        if !sought.insert(missing.clone()) || !folds() {
            return Ok(Vec::new());
        }
        let key = folded(missing.name());
        let mut aliases = Vec::new();
        for name in self.tree.names(&parent)?.iter().filter(|name| *name != missing.name() && folded(name) == key) {
            aliases.extend(self.tree.files(&parent.join(name))?.into_iter().map(|(path, _)| path));
        }
        Ok(aliases)
    }
}
