//! The content index: a filter for each content, built in the background and bounded in size.
//!
//! A filter is kept under the hash of the very bytes that it was made from, so it can never be out of date. Only the
//! link from a path to its hash needs proof, which the barrier gives or else the file's stat data.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::matching::{BloomFilter, Need};
use crate::boundary::{Opener, WalkEntry};
use crate::checkout::Context;
use crate::disk;
use crate::error::Result;
use crate::store::Id;

const MAX_BYTES: usize = 160 << 20;
const BYTES_PER_FILTER: usize = 64;
/// A filter that this many searches have not asked for may be dropped.
const SEARCHES_REMEMBERED: u32 = 100;
/// A search of fewer files than this is quick anyway.
const WORTH_INDEXING: usize = 32;

#[derive(Default)]
pub struct ContentIndex {
    filters: RwLock<Filters>,
    /// Counts searches, so that a filter knows the last one that asked for it.
    searches: AtomicU32,
    is_building: AtomicBool,
    /// While the index is full: the number of the first search at which a filter may be old enough to drop.
    full_until: AtomicU32,
}

#[derive(Default)]
struct Filters {
    by_content: foldhash::HashMap<Id, (BloomFilter, AtomicU32)>,
    bytes: usize,
}

/// One search's use of the index.
pub(super) struct Filtering<'a> {
    filters: RwLockReadGuard<'a, Filters>,
    index: &'a Arc<ContentIndex>,
    need: &'a Need,
    search: u32,
    /// The files that had no filter.
    unfiltered: Mutex<Vec<WalkEntry>>,
}

impl Filtering<'_> {
    /// Whether the file may match. One whose hash is not known always may, and is read in the background to learn it.
    pub fn may_match(&self, id: Option<Id>, entry: impl FnOnce() -> WalkEntry) -> bool {
        let Some((filter, last_asked)) = id.and_then(|id| self.filters.by_content.get(&id)) else {
            self.unfiltered.lock().push(entry());
            return true;
        };
        last_asked.store(self.search, Relaxed);
        filter.may_match(self.need)
    }
}

/// One thread, started by the search that found the filters missing, so a host that never searches pays nothing.
pub(super) fn index_in_background(cx: &Context, filtering: Filtering) {
    let index = filtering.index;
    let files = filtering.unfiltered.into_inner();
    drop(filtering.filters);
    let is_full = filtering.search < index.full_until.load(Relaxed);
    if files.len() < WORTH_INDEXING || is_full || index.is_building.swap(true, Relaxed) {
        return;
    }
    let index = index.clone();
    cx.in_background(move |cx| {
        _ = build(cx, &index, &files);
        index.is_building.store(false, Relaxed);
    });
}

fn build(cx: &Context, index: &ContentIndex, files: &[WalkEntry]) -> Result<()> {
    let view = cx.view()?;
    let mut opener = Opener::new(&view.gate);
    for entry in files {
        cx.task.check()?;
        let limit = view.gate.mount(entry.path().mount())?.max_file_size();
        let Ok((file, meta)) = opener.open(entry) else { continue };
        let is_settled = meta.is_settled();
        let Ok(Some(bytes)) = disk::read_whole(&file, meta.size, limit) else { continue };
        let id = Id::of_blob(&bytes)?;
        if is_settled && entry.meta.is_some() {
            cx.checkout.caches.lock().searched.put(entry.path().clone(), &meta, id);
        }
        if !index.insert(id, BloomFilter::of(&bytes)) {
            index.full_until.store(index.searches.load(Relaxed).saturating_add(SEARCHES_REMEMBERED), Relaxed);
            break;
        }
    }
    Ok(())
}

impl ContentIndex {
    pub(super) fn start_filtering<'a>(self: &'a Arc<Self>, need: &'a Need) -> Filtering<'a> {
        Filtering {
            index: self,
            filters: self.filters.read(),
            need,
            search: self.searches.fetch_add(1, Relaxed),
            unfiltered: Mutex::default(),
        }
    }

    /// At its limit it drops what no recent search asked for. False if that frees too little.
    fn insert(&self, id: Id, filter: BloomFilter) -> bool {
        let Filters { by_content, bytes } = &mut *self.filters.write();
        let now = self.searches.load(Relaxed);
        if *bytes > MAX_BYTES {
            by_content.retain(|_, (_, last_asked)| now.wrapping_sub(last_asked.load(Relaxed)) < SEARCHES_REMEMBERED);
            *bytes = by_content.values().map(|(filter, _)| filter.size() + BYTES_PER_FILTER).sum();
            if *bytes > MAX_BYTES / 10 * 9 {
                return false;
            }
        }
        by_content.entry(id).or_insert_with(|| {
            *bytes += filter.size() + BYTES_PER_FILTER;
            (filter, AtomicU32::new(now))
        });
        true
    }

    pub fn clear(&self) {
        *self.filters.write() = Filters::default();
    }
}
