//! The lock's holder: the only way to change the store.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{MappedMutexGuard, MutexGuard};
use serde_json::Value;

use super::errors::store_io;
use super::git::refs;
use super::local::{Intent, LockFile, MAIN, Notice, Record, State, Update, Word};
use super::shared::{Durability, Store};
use crate::disk;
use crate::error::{Error, Result};
use crate::task::Task;

pub struct Writer<'a> {
    pub store: &'a Store,
    lock: MappedMutexGuard<'a, LockFile>,
}

impl Store {
    /// Waits for the lock, then catches up with what other processes did.
    pub fn lock(&self, task: &Task) -> Result<Writer<'_>> {
        self.lock_within(self.options.lock_timeout, task)
    }

    pub fn lock_within(&self, timeout: Duration, task: &Task) -> Result<Writer<'_>> {
        let mut lock = loop {
            task.check()?;
            if let Some(lock) = self.lock.try_lock_for(Duration::from_millis(20)) {
                break MutexGuard::try_map(lock, Option::as_mut).map_err(|_| Error::closed())?;
            }
        };
        lock.acquire(timeout, task)?;
        let writer = Writer { store: self, lock };
        let mut journal = self.journal.lock();
        journal.catch_up()?;
        if journal.saw_others {
            drop(journal);
            self.objects.refresh()?;
            self.journal.lock().saw_others = false;
        }
        Ok(writer)
    }
}

impl Writer<'_> {
    pub fn state(&self) -> Arc<State> {
        self.store.journal.lock().state().clone()
    }

    pub fn intent(&self) -> Option<Intent> {
        self.store.journal.lock().intent.clone()
    }

    pub fn survives_power_cuts(&self) -> bool {
        self.store.options.durability == Durability::Power
    }

    pub fn post(&self, words: &[Word]) -> Result<Notice> {
        let presence = self.store.private_path("").ok_or_else(Error::closed)?;
        self.store.authors.post(&presence.file_name().unwrap_or_default().to_string_lossy(), words)
    }

    /// The process ids of the other workspaces that have the store open.
    pub fn others(&self) -> Result<Vec<String>> {
        self.store.presence.lock().as_ref().map_or(Ok(Vec::new()), |presence| presence.others().map_err(store_io))
    }

    fn append(&self, record: Record, sync: bool) -> Result<()> {
        self.mark_dirty()?;
        self.store.journal.lock().append(record)?;
        if sync { self.sync_journal() } else { Ok(()) }
    }

    pub(super) fn mark_dirty(&self) -> Result<()> {
        let mut journal = self.store.journal.lock();
        if journal.is_dirty() {
            return Ok(());
        }
        journal.append(Record::Dirty)?;
        drop(journal);
        self.sync_journal()
    }

    fn sync_journal(&self) -> Result<()> {
        // Not while the journal is locked: readers, the event loop among them, would wait for the disk.
        let file = self.store.journal.lock().file()?;
        disk::sync_content(&file).map_err(store_io)
    }

    /// Puts the staged objects where git and other processes find them.
    fn publish_objects(&self) -> Result<()> {
        if !self.store.objects.has_staged() {
            return Ok(());
        }
        self.mark_dirty()?;
        let names = self.store.objects.publish()?;
        let synced = self.survives_power_cuts();
        if synced {
            self.store.sync_packs(&names)?;
        }
        self.append(Record::Packs { names, synced }, false)
    }

    pub(super) fn note_synced(&self, names: Vec<String>) -> Result<()> {
        self.append(Record::Packs { names, synced: true }, true)
    }

    pub fn begin(&self, plan: Value) -> Result<()> {
        self.append(Record::Begin(plan), self.survives_power_cuts())
    }

    /// History has every object before the disk changes.
    pub fn start_swapping(&self) -> Result<()> {
        self.publish_objects()?;
        self.append(Record::Swap, self.survives_power_cuts())
    }

    /// If this fails the change has not happened. It is followed by [`Writer::settle`], then [`Writer::end`].
    pub fn commit(&self, updates: Vec<Update>) -> Result<()> {
        self.publish_objects()?;
        self.append(Record::Commit(updates), false)
    }

    /// Makes the last commit as durable as the host asked, and shows it to git.
    pub fn settle(&self, updates: &[Update]) -> Result<()> {
        if self.survives_power_cuts() {
            self.sync_journal()?;
        }
        let layout = &self.store.layout;
        for update in updates {
            // The change stands without its ref files. What fails here is written by the next snapshot or open.
            _ = match update {
                Update::Ref { name, id } => refs::write(layout, name, *id),
                Update::Head { checkout, name: Some(name) } if checkout == MAIN => refs::write_head(layout, name),
                _ => Ok(()),
            };
        }
        Ok(())
    }

    /// Brings git's refs up to the journal, after a holder that may not have.
    pub fn rewrite_refs(&self) -> Result<()> {
        let state = self.state();
        let layout = &self.store.layout;
        let moved = self.store.journal.lock().moved_refs.clone();
        let (kept, gone): (Vec<_>, Vec<_>) = moved.iter().partition(|name| state.refs.contains_key(*name));
        let mut names = gone.into_iter().chain(kept);
        names.try_for_each(|name| refs::write(layout, name, state.refs.get(name).copied())).map_err(store_io)?;
        refs::write_head(layout, &state.checkout(MAIN).head).map_err(store_io)
    }

    /// If this record is lost, the next holder tidies up again, which does no harm.
    pub fn end(&self) {
        _ = self.append(Record::End, false);
    }

    /// A whole change that touches no mount.
    pub fn record(&self, updates: Vec<Update>) -> Result<()> {
        if updates.is_empty() {
            return Ok(());
        }
        self.commit(updates.clone())?;
        self.settle(&updates)?;
        self.end();
        Ok(())
    }

    /// Forgets the objects written since the last commit.
    pub fn discard_staged(&self) {
        self.store.objects.discard_staged();
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.discard_staged();
        self.lock.release();
    }
}
