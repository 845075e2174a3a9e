//! Keeps the store small and its journal short: which packs to merge and when, and the snapshot that follows.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use super::errors::store_io;
use super::git::{Finished, Id, Pack, Sources, refs, repack};
use super::layout;
use super::local::{Record, State, journal};
use super::shared::Store;
use super::writer::Writer;
use crate::disk;
use crate::error::{Error, Result};
use crate::task::Task;

const MOST_FRESH_PACKS: usize = 64;
const MOST_FRESH_BYTES: u64 = 16 << 20;
const RECORDS_PER_SNAPSHOT: usize = 1000;
/// What is rewritten in one go, which bounds the memory and the free space that it takes.
const BATCH_BYTES: u64 = 256 << 20;

/// How much is worth merging now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Somebody is waiting, as at `close`.
    Quick,
    Background,
    /// For `gc`.
    Thorough,
}

/// New packs, and what they are to replace.
pub struct Repacked {
    sources: Sources,
    packs: Vec<Finished>,
}

/// Many files that came at once, as in a first snapshot. Packing them again is much work for little gain.
fn is_bulk(pack: &Pack) -> bool {
    pack.is_fresh && pack.object_count() > 500 && pack.size() > 4 << 20
}

fn total_size<'a>(packs: impl IntoIterator<Item = &'a Arc<Pack>>) -> u64 {
    packs.into_iter().map(|pack| pack.size()).sum()
}

impl Store {
    pub fn needs_packing(&self) -> bool {
        let on_disk = self.objects.on_disk();
        let fresh = on_disk.packs.iter().filter(|pack| pack.is_fresh && !is_bulk(pack) && !pack.is_damaged());
        let count = fresh.clone().count();
        let bytes = total_size(fresh);
        let outweighs_the_rest = count >= MOST_FRESH_PACKS / 4 && bytes > self.objects.packed_size() / 3;
        count >= MOST_FRESH_PACKS
            || (count > 1 && bytes >= MOST_FRESH_BYTES)
            || outweighs_the_rest
            || self.has_long_journal()
    }

    pub fn has_long_journal(&self) -> bool {
        let journal = self.journal.lock();
        journal.records >= RECORDS_PER_SNAPSHOT || journal.is_large()
    }

    /// The fresh packs, and enough others that each that is left is twice the size of all smaller ones together. So
    /// their number grows with the logarithm of the history, and each object is copied a few times in its life.
    pub fn batches_to_merge(&self, effort: Effort) -> Vec<Sources> {
        let mut packs = self.objects.on_disk().packs.clone();
        packs.retain(|pack| !pack.is_damaged() && (effort != Effort::Quick || pack.size() < 1 << 20));
        packs.retain(|pack| {
            if pack.is_fresh {
                effort == Effort::Thorough || !is_bulk(pack)
            } else {
                pack.size() < repack::FULL as u64 / 2
            }
        });
        let (mut chosen, mut settled): (Vec<_>, Vec<_>) = packs.into_iter().partition(|pack| pack.is_fresh);
        settled.sort_by_key(|pack| pack.size());
        // Fresh packs mostly hold versions of the same files, so merged they are about the size of the largest.
        let mut smaller = chosen.iter().map(|pack| pack.size()).max().unwrap_or(0);
        let mut merged = 0;
        for (at, pack) in settled.iter().enumerate() {
            if effort == Effort::Thorough || pack.size() < 2 * smaller {
                merged = at + 1;
            }
            smaller += pack.size();
        }
        settled.truncate(merged);
        chosen.sort_by_key(|pack| std::cmp::Reverse(pack.written_at));
        chosen.append(&mut settled);
        let is_worth_it = chosen.len() > 1 || (effort == Effort::Thorough && chosen.iter().any(|pack| pack.is_fresh));
        if is_worth_it { in_batches(chosen) } else { Vec::new() }
    }

    /// The slow part of a merge, which needs no lock.
    pub fn repack(&self, sources: Sources, keep: &dyn Fn(Id) -> bool, task: &Task) -> Result<Repacked> {
        let folder = self.private_path("packing").ok_or_else(Error::closed)?;
        fs::create_dir_all(&folder).map_err(store_io)?;
        let packs = repack(&self.objects, &sources, keep, &self.layout.with_temp(folder), task)?;
        Ok(Repacked { sources, packs })
    }

    /// Syncs files before the lock is taken, so that the next snapshot has little to wait for under it.
    pub fn sync_ahead(&self, repacked: &Repacked) {
        let on_disk = self.objects.on_disk();
        let is_going = |pack: &Pack| repacked.sources.packs.iter().any(|source| source.name == pack.name);
        let mut names: Vec<String> =
            on_disk.packs.iter().filter(|pack| !is_going(pack)).map(|pack| pack.name.clone()).collect();
        let sealed = self.journal.lock().sealed.clone();
        names.retain(|name| !sealed.contains(name));
        _ = self.sync_packs(&names);
    }

    pub(super) fn sync_packs(&self, names: &[String]) -> Result<()> {
        let folder = self.layout.packs();
        let files =
            names.iter().flat_map(|name| ["pack", "idx"].map(|ending| folder.join(name).with_extension(ending)));
        layout::sync_files(&files.collect::<Vec<_>>()).and_then(|()| disk::sync_directory(&folder)).map_err(store_io)
    }
}

pub(super) fn in_batches(packs: Vec<Arc<Pack>>) -> Vec<Sources> {
    let mut batches: Vec<Sources> = Vec::new();
    let mut room = 0;
    for pack in packs {
        if pack.size() > room {
            batches.push(Sources::default());
            room = BATCH_BYTES;
        }
        room = room.saturating_sub(pack.size());
        batches.last_mut().into_iter().for_each(|batch| batch.packs.push(pack.clone()));
    }
    batches
}

impl Repacked {
    /// Loose objects take a block of the disk each, whatever their size.
    pub fn is_smaller(&self) -> bool {
        let before = total_size(&self.sources.packs) + 4096 * self.sources.loose.len() as u64;
        self.packs.iter().map(|pack| pack.size).sum::<u64>() < before
    }
}

impl Writer<'_> {
    pub fn is_sealed(&self) -> bool {
        !self.store.journal.lock().is_dirty()
    }

    /// Starts a new snapshot, with the packs as they are.
    pub fn seal(&self) -> Result<()> {
        self.seal_with(&[], &[])
    }

    /// The call that made a large change pays for the new snapshot, which would otherwise hold up some later one.
    pub fn seal_after_large_change(&self) {
        if self.store.journal.lock().has_large_commit() {
            // If it fails, the background work tries again and warns.
            _ = self.seal();
        }
    }

    /// Puts the new packs in the place of their sources, unless somebody has merged or collected one of those since.
    pub fn publish(&self, Repacked { sources, packs }: Repacked) -> Result<()> {
        let objects = &self.store.objects;
        let on_disk = objects.on_disk();
        let present: BTreeSet<&String> = on_disk.packs.iter().map(|pack| &pack.name).collect();
        if self.intent().is_some() || !sources.packs.iter().all(|source| present.contains(&source.name)) {
            return Ok(());
        }
        self.mark_dirty()?;
        let written = packs.into_iter().map(|pack| objects.add(pack)).collect::<Result<Vec<_>>>()?;
        self.seal_with(&sources.packs, &written)?;
        for path in sources.loose.iter().map(|id| objects.loose_path(*id)) {
            _ = fs::remove_file(&path).and_then(|()| fs::remove_dir(path.parent().unwrap_or(&path)));
        }
        objects.refresh().map(drop)
    }

    /// Syncs all that the journal refers to and replaces it by a snapshot. `retired` packs go only after that, so a
    /// crash at any point leaves every object in some pack.
    pub(super) fn seal_with(&self, retired: &[Arc<Pack>], synced: &[String]) -> Result<()> {
        if self.intent().is_some() {
            return Ok(());
        }
        let retired: BTreeSet<String> =
            retired.iter().map(|pack| pack.name.clone()).filter(|name| !synced.contains(name)).collect();
        let on_disk = self.store.objects.on_disk();
        let mut sealed: BTreeSet<String> =
            on_disk.packs.iter().map(|pack| pack.name.clone()).filter(|name| !retired.contains(name)).collect();
        let known = self.store.journal.lock().sealed.clone();
        let moved_refs = self.store.journal.lock().moved_refs.clone();
        let unsynced: Vec<String> = sealed.difference(&known).filter(|name| !synced.contains(name)).cloned().collect();
        self.store.sync_packs(&unsynced)?;
        // A pack that has been damaged since it was synced must not be taken for one that a power cut tore.
        sealed.extend(on_disk.unreadable.iter().filter(|name| known.contains(*name)).cloned());
        self.rewrite_refs()?;
        moved_refs.iter().try_for_each(|name| refs::sync(&self.store.layout, name)).map_err(store_io)?;
        self.write_snapshot(self.state(), sealed, retired.into_iter().collect())?;
        self.remove_retired()
    }

    pub(super) fn write_snapshot(
        &self,
        state: Arc<State>,
        sealed: BTreeSet<String>,
        retired: Vec<String>,
    ) -> Result<()> {
        let layout = &self.store.layout;
        let line = journal::encode(&Record::Snapshot { state, sealed, retired })?;
        layout.replace(&layout.journal(), &line).map_err(store_io)?;
        self.store.journal.lock().catch_up()
    }

    pub(super) fn remove_retired(&self) -> Result<()> {
        let folder = self.store.layout.packs();
        let retired: BTreeSet<String> = self.store.journal.lock().retired.iter().cloned().collect();
        let mut files = layout::names_in(&folder).map_err(store_io)?;
        files.retain(|file| file.split('.').next().is_some_and(|name| retired.contains(name)));
        // Indexes first, so that nobody finds one without its pack.
        files.sort_by_key(|file| !file.ends_with(".idx"));
        if !files.is_empty() {
            // Stock git's summaries would name what is going.
            _ = fs::remove_file(folder.join("multi-pack-index"));
        }
        let files: Vec<_> = files.iter().map(|file| folder.join(file)).collect();
        disk::remove_mapped(&files, &self.store.layout.local("retired"));
        self.store.objects.refresh().map(drop)
    }
}
