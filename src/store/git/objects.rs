//! The object database. Each change writes one small pack, never loose files; `packing` merges them.

use std::collections::BTreeSet;
use std::sync::Arc;

use gix::objs::Kind;
use gix::odb::loose;
use parking_lot::{Mutex, RwLock};

use super::id::{Id, SHA1};
use super::pack::{DeltaCache, Pack};
use super::pack_builder::{Builder, Finished, compress_quickly, header_of};
use super::tree_cache::TreeCache;
use crate::error::{Code, Error, Result, printable};
use crate::store::errors::{corrupt, store_io};
use crate::store::layout::{self, Layout};

pub struct Objects {
    layout: Layout,
    on_disk: RwLock<Arc<PacksOnDisk>>,
    /// Stock git may leave loose objects: after a local clone, or a fetch.
    loose: loose::Store,
    staged: Mutex<Staged>,
    pub(in crate::store) trees: TreeCache,
    deltas: DeltaCache,
}

#[derive(Clone, Default)]
pub(in crate::store) struct PacksOnDisk {
    pub packs: Vec<Arc<Pack>>,
    /// The names of those that would not open.
    pub unreadable: Vec<String>,
    pub has_loose: bool,
    /// Versions whose parents were dropped.
    pub shallow: BTreeSet<Id>,
}

/// What the lock's holder has written and not yet published.
#[derive(Default)]
struct Staged {
    ids: foldhash::HashSet<Id>,
    builder: Builder,
    full: Vec<(Finished, Pack)>,
}

impl Objects {
    pub(in crate::store) fn new(layout: Layout) -> Objects {
        let loose = loose::Store::at(layout.at("objects"), SHA1);
        Objects {
            layout,
            loose,
            on_disk: RwLock::default(),
            staged: Mutex::default(),
            trees: TreeCache::default(),
            deltas: DeltaCache::default(),
        }
    }

    pub(in crate::store) fn on_disk(&self) -> Arc<PacksOnDisk> {
        self.on_disk.read().clone()
    }

    /// Lists the packs again. Returns the names of those that would not open.
    pub(in crate::store) fn refresh(&self) -> Result<Vec<String>> {
        let mut on_disk = self.on_disk.write();
        let mut packs = Vec::new();
        let mut unreadable = Vec::new();
        let names = layout::names_in(&self.layout.packs()).map_err(store_io)?;
        let known: foldhash::HashMap<&str, &Arc<Pack>> = on_disk.packs.iter().map(|pack| (&*pack.name, pack)).collect();
        for name in names.iter().filter_map(|name| name.strip_suffix(".idx")) {
            match known
                .get(name)
                .map(|pack| Arc::clone(pack))
                .map_or_else(|| Pack::open(&self.layout, name).map(Arc::new), Ok)
            {
                Ok(pack) => packs.push(pack),
                Err(_) => unreadable.push(name.to_owned()),
            }
        }
        let has_loose =
            layout::names_in(&self.layout.at("objects")).map_err(store_io)?.iter().any(|name| name.len() == 2);
        let shallow = layout::read_if_present(&self.layout.at("shallow")).map_err(store_io)?.unwrap_or_default();
        let shallow = String::from_utf8_lossy(&shallow).lines().filter_map(Id::parse).collect();
        *on_disk = Arc::new(PacksOnDisk { packs, unreadable: unreadable.clone(), has_loose, shallow });
        Ok(unreadable)
    }

    pub(in crate::store) fn release(&self) {
        *self.on_disk.write() = Arc::default();
        self.trees.clear();
        self.deltas.clear();
    }

    /// Names the packs that are known to be damaged, if any are.
    pub fn damage(&self) -> Option<Error> {
        let on_disk = self.on_disk();
        let damaged = on_disk.packs.iter().filter(|pack| pack.is_damaged()).map(|pack| &pack.name);
        let names: Vec<String> = damaged.chain(&on_disk.unreadable).map(|name| printable(name)).collect();
        (!names.is_empty()).then(|| {
            Code::StoreCorrupt.error(format!(
                "The store has damage in objects/pack: {}. What only that held cannot be read, and all else goes on. \
                 Put it back from a copy, or delete it to give it up.",
                names.join(", ")
            ))
        })
    }

    pub(in crate::store) fn loose_ids(&self) -> Vec<Id> {
        self.loose.iter().filter_map(|id| id.ok().map(Id)).collect()
    }

    pub(in crate::store) fn loose_path(&self, id: Id) -> std::path::PathBuf {
        self.loose.object_path(&id.0)
    }

    /// The bytes that the objects take on disk.
    pub fn size(&self) -> u64 {
        let on_disk = self.on_disk();
        let loose = if on_disk.has_loose { self.loose_ids() } else { Vec::new() };
        let loose = loose.into_iter().filter_map(|id| self.loose_path(id).metadata().ok()).map(|meta| meta.len());
        self.packed_size() + loose.sum::<u64>()
    }

    pub fn packed_size(&self) -> u64 {
        self.on_disk().packs.iter().map(|pack| pack.size()).sum()
    }

    /// Exact only for the lock's holder.
    pub fn contains(&self, id: Id) -> bool {
        let on_disk = self.on_disk();
        on_disk.packs.iter().rev().any(|pack| pack.contains(id))
            || self.staged.lock().ids.contains(&id)
            || (on_disk.has_loose && self.loose.contains(&id.0))
    }

    pub(in crate::store) fn with_prefix(&self, hex: &str) -> Result<BTreeSet<Id>> {
        let Ok(prefix) = gix::hash::Prefix::from_hex(hex) else { return Ok(BTreeSet::new()) };
        self.refresh()?;
        Ok(self.on_disk().packs.iter().flat_map(|pack| pack.with_prefix(prefix)).collect())
    }

    pub fn blob(&self, id: Id) -> Result<Vec<u8>> {
        self.read(id, Kind::Blob)
    }

    pub(in crate::store) fn read(&self, id: Id, kind: Kind) -> Result<Vec<u8>> {
        match self.find(id)? {
            Some((found, bytes)) if found == kind => Ok(bytes),
            _ => Err(corrupt(format_args!("{kind} {id} is missing"))),
        }
    }

    /// What it returns hashes to `id`.
    pub(in crate::store) fn find(&self, id: Id) -> Result<Option<(Kind, Vec<u8>)>> {
        let mut found = self.find_staged(id)?;
        // A miss may only mean that another process wrote a pack, or is merging some even now.
        for attempt in 0..4 {
            if found.is_some() {
                break;
            }
            if attempt > 0 {
                self.refresh()?;
            }
            found = self.find_on_disk(id)?;
        }
        Ok(found)
    }

    fn find_staged(&self, id: Id) -> Result<Option<(Kind, Vec<u8>)>> {
        let staged = self.staged.lock();
        let found = match staged.full.iter().find(|(_, pack)| pack.lists(id)) {
            Some((_, pack)) => pack.read(id)?,
            None => staged.builder.read(id),
        };
        drop(staged);
        verified(id, found, || corrupt(format_args!("{id} has changed")))
    }

    fn find_on_disk(&self, id: Id) -> Result<Option<(Kind, Vec<u8>)>> {
        let on_disk = self.on_disk();
        let mut outcome = Ok(None);
        // Another pack may have what a damaged one has lost.
        for pack in on_disk.packs.iter().rev().filter(|pack| pack.lists(id)) {
            let has_changed = || pack.damage(format_args!("holds something else for {id}"));
            outcome = pack.read_with(id, &mut &self.deltas).and_then(|found| verified(id, found, has_changed));
            if outcome.is_ok() {
                return outcome;
            }
        }
        let mut bytes = Vec::new();
        let found = if on_disk.has_loose { self.loose.try_find(&id.0, &mut bytes).map_err(corrupt)? } else { None };
        match found.map(|object| object.kind) {
            Some(kind) => verified(id, Some((kind, bytes)), || corrupt(format_args!("{kind} {id} has changed"))),
            None => outcome,
        }
    }

    /// Only for the lock's holder, on any number of threads. Nothing reaches git until it is published.
    pub fn write_blob(&self, bytes: &[u8]) -> Result<Id> {
        self.write(Kind::Blob, bytes)
    }

    pub(in crate::store) fn write(&self, kind: Kind, bytes: &[u8]) -> Result<Id> {
        let id = Id::of(kind, bytes)?;
        if self.contains(id) {
            return Ok(id);
        }
        let compressed = compress_quickly(kind, bytes)?;
        let mut staged = self.staged.lock();
        if staged.ids.insert(id) {
            staged.builder.add(&self.layout, id, header_of(kind), bytes.len() as u64, &compressed)?;
        }
        if staged.builder.is_full() {
            let builder = std::mem::take(&mut staged.builder);
            // The other threads go on filling the next pack meanwhile.
            drop(staged);
            let finished = builder.finish(&self.layout, false)?;
            let pack = finished.open()?;
            self.staged.lock().full.push((finished, pack));
        }
        Ok(id)
    }

    pub(in crate::store) fn has_staged(&self) -> bool {
        !self.staged.lock().ids.is_empty()
    }

    /// Returns the names of the new packs.
    pub(in crate::store) fn publish(&self) -> Result<Vec<String>> {
        let Staged { builder, full, .. } = std::mem::take(&mut *self.staged.lock());
        let last = (!builder.is_empty()).then(|| builder.finish(&self.layout, false)).transpose()?;
        full.into_iter().map(|(finished, _)| finished).chain(last).map(|finished| self.add(finished)).collect()
    }

    pub(in crate::store) fn add(&self, finished: Finished) -> Result<String> {
        let pack = Arc::new(finished.publish(&self.layout)?);
        let mut on_disk = self.on_disk.write();
        let packs = &mut Arc::make_mut(&mut on_disk).packs;
        packs.retain(|known| known.name != pack.name);
        packs.push(pack.clone());
        Ok(pack.name.clone())
    }

    pub(in crate::store) fn discard_staged(&self) {
        *self.staged.lock() = Staged::default();
    }
}

fn verified(
    id: Id,
    found: Option<(Kind, Vec<u8>)>,
    has_changed: impl FnOnce() -> Error,
) -> Result<Option<(Kind, Vec<u8>)>> {
    match found {
        Some((kind, bytes)) if Id::of(kind, &bytes)? != id => Err(has_changed()),
        found => Ok(found),
    }
}
