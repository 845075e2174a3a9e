//! The content index: a sieve for each content, built in the background and bounded in size.
//!
//! A sieve is kept under the hash of the very bytes that it was made from, so it can never be out of date. Only the
//! link from a path to its hash needs proof, which the barrier gives or else the file's stat data.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::Handle;
use crate::disk;
use crate::error::Result;
use crate::scan::{Entry, Opener};
use crate::search::{Need, Sieve};
use crate::store::Id;
use crate::task::Task;

const MAX_BYTES: usize = 160 << 20;
const BYTES_PER_SIEVE: usize = 64;
/// A sieve that this many searches have not asked for may be dropped.
const SEARCHES_REMEMBERED: u32 = 100;
/// A search of fewer files than this is quick anyway.
const WORTH_INDEXING: usize = 32;

#[derive(Default)]
pub struct Index {
    sieves: RwLock<Sieves>,
    /// Counts searches, so that a sieve knows the last one that asked for it.
    searches: AtomicU32,
    is_building: AtomicBool,
    /// After it was found full: the search from which on there may be something old enough to drop.
    full_until: AtomicU32,
}

#[derive(Default)]
struct Sieves {
    by_content: foldhash::HashMap<Id, (Sieve, AtomicU32)>,
    bytes: usize,
}

/// One search's use of the index.
pub(super) struct Sifting<'a> {
    sieves: RwLockReadGuard<'a, Sieves>,
    need: &'a Need,
    search: u32,
    /// The files that had no sieve.
    unsieved: Mutex<Vec<Entry>>,
}

impl Sifting<'_> {
    /// Whether the file may match. One whose hash is not known always may, and is read in the background to learn it.
    pub fn passes(&self, id: Option<Id>, entry: impl FnOnce() -> Entry) -> bool {
        let Some((sieve, last_asked)) = id.and_then(|id| self.sieves.by_content.get(&id)) else {
            self.unsieved.lock().push(entry());
            return true;
        };
        last_asked.store(self.search, Relaxed);
        sieve.passes(self.need)
    }
}

impl Handle {
    /// One thread, started by the search that found the sieves missing, so a host that never searches pays nothing.
    pub(super) fn sieve_in_background(&self, sifting: Sifting) {
        let (index, files) = (&self.workspace.index, sifting.unsieved.into_inner());
        drop(sifting.sieves);
        let is_full = sifting.search < index.full_until.load(Relaxed);
        if files.len() < WORTH_INDEXING || is_full || index.is_building.swap(true, Relaxed) {
            return;
        }
        let handle = self.clone();
        let has_started = self.workspace.in_background("mountkeep-index", move |workspace| {
            _ = handle.sieve(&files, &workspace.background);
            workspace.index.is_building.store(false, Relaxed);
        });
        if !has_started {
            index.is_building.store(false, Relaxed);
        }
    }

    fn sieve(&self, files: &[Entry], task: &Task) -> Result<()> {
        let (index, view) = (&self.workspace.index, self.view()?);
        let mut opener = Opener::new(&view.gate);
        for entry in files {
            task.check()?;
            let limit = view.gate.mount(entry.path().mount())?.max_file_size();
            let Ok((file, meta)) = opener.open(entry) else { continue };
            let is_settled = meta.is_settled();
            let Ok(Some(bytes)) = disk::read_whole(&file, meta.size, limit) else { continue };
            let id = Id::of_blob(&bytes)?;
            if is_settled && entry.meta.is_some() {
                self.with_memory(view.checkout_name, |memory| memory.searched.put(entry.path().clone(), &meta, id));
            }
            if !index.insert(id, Sieve::of(&bytes)) {
                index.full_until.store(index.searches.load(Relaxed).saturating_add(SEARCHES_REMEMBERED), Relaxed);
                break;
            }
        }
        Ok(())
    }
}

impl Index {
    pub(super) fn sift<'a>(&'a self, need: &'a Need) -> Sifting<'a> {
        Sifting {
            sieves: self.sieves.read(),
            need,
            search: self.searches.fetch_add(1, Relaxed),
            unsieved: Mutex::default(),
        }
    }

    /// At its limit it drops what no recent search asked for. False if that frees too little.
    fn insert(&self, id: Id, sieve: Sieve) -> bool {
        let (Sieves { by_content, bytes }, now) = (&mut *self.sieves.write(), self.searches.load(Relaxed));
        if *bytes > MAX_BYTES {
            by_content.retain(|_, (_, last_asked)| now.wrapping_sub(last_asked.load(Relaxed)) < SEARCHES_REMEMBERED);
            *bytes = by_content.values().map(|(sieve, _)| sieve.size() + BYTES_PER_SIEVE).sum();
            if *bytes > MAX_BYTES / 10 * 9 {
                return false;
            }
        }
        by_content.entry(id).or_insert_with(|| {
            *bytes += sieve.size() + BYTES_PER_SIEVE;
            (sieve, AtomicU32::new(now))
        });
        true
    }

    pub fn clear(&self) {
        *self.sieves.write() = Sieves::default();
    }
}
