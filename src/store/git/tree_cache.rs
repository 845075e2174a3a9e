//! Parsed trees, and a cache of those that were read last.

use std::sync::Arc;

use gix::objs::tree::{EntryKind, EntryMode};
use parking_lot::Mutex;

use super::id::Id;

const CACHED_ENTRIES: usize = 150_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub mode: EntryMode,
    pub id: Id,
}

impl Node {
    pub fn new(kind: EntryKind, id: Id) -> Node {
        Node { mode: kind.into(), id }
    }

    pub fn dir(self) -> Option<Id> {
        self.mode.is_tree().then_some(self.id)
    }

    /// A file or a link. A submodule, from a foreign store, is neither a leaf nor a directory.
    pub fn leaf(self) -> Option<Node> {
        self.mode.is_blob_or_symlink().then_some(self)
    }
}

/// Sorted by name.
pub type Entries = [(Arc<[u8]>, Node)];

/// Two generations: what was used since the last turnover survives the next.
#[derive(Default)]
pub struct TreeCache(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: foldhash::HashMap<Id, Arc<Entries>>,
    old: foldhash::HashMap<Id, Arc<Entries>>,
    young_entries: usize,
}

impl Generations {
    pub(super) fn put(&mut self, id: Id, entries: Arc<Entries>) {
        if self.young_entries > CACHED_ENTRIES {
            self.old = std::mem::take(&mut self.young);
            self.young_entries = 0;
        }
        self.young_entries += entries.len() + 2;
        self.young.insert(id, entries);
    }
}

impl TreeCache {
    pub(super) fn get(&self, id: Id) -> Option<Arc<Entries>> {
        let mut cache = self.0.lock();
        cache
            .young
            .get(&id)
            .cloned()
            .or_else(|| cache.old.remove(&id).inspect(|entries| cache.put(id, entries.clone())))
    }

    pub(super) fn put(&self, id: Id, entries: Arc<Entries>) {
        self.0.lock().put(id, entries);
    }

    pub(super) fn forget(&self, id: Id) {
        let mut cache = self.0.lock();
        let forgotten = cache.young.remove(&id).map_or(0, |entries| entries.len() + 2);
        cache.young_entries = cache.young_entries.saturating_sub(forgotten);
    }

    pub fn clear(&self) {
        *self.0.lock() = Default::default();
    }
}
