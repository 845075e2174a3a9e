//! An open store, and what any thread may ask of it without the lock.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use ts_rs::TS;

use super::git::Objects;
use super::layout::Layout;
use super::local::{Authors, Journal, LockFile, Presence, State, Trash};
use crate::error::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Durability {
    #[default]
    Process,
    Power,
}

#[derive(Clone, Copy)]
pub struct StoreOptions {
    pub lock_timeout: Duration,
    pub durability: Durability,
    pub budget: Budget,
}

pub struct Store {
    pub objects: Objects,
    pub options: StoreOptions,
    /// What the umask gives a new file, for drafts, which have no disk to ask.
    pub new_file_mode: u32,
    pub authors: Authors,
    pub trash: Trash,
    pub(super) layout: Layout,
    pub(super) journal: Mutex<Journal>,
    /// None once released.
    pub(super) lock: Mutex<Option<LockFile>>,
    pub(super) presence: Mutex<Option<Presence>>,
}

impl Store {
    /// A store's state, and when it last changed, without the lock and without touching anything.
    pub fn peek(path: &Path) -> Option<(Arc<State>, u64)> {
        let layout = Layout::new(path.to_owned());
        let changed = layout.journal().metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        let mut journal = Journal::new(layout);
        journal.catch_up().ok().map(|()| (journal.state().clone(), changed.as_millis() as u64))
    }

    pub fn path(&self) -> &Path {
        self.layout.root()
    }

    /// The file that grows with every change, by any process.
    pub fn journal_path(&self) -> std::path::PathBuf {
        self.layout.journal()
    }

    /// A name for a file of this process's own. Whatever is left there is cleared at a later open.
    pub fn private_path(&self, suffix: &str) -> Option<std::path::PathBuf> {
        self.presence.lock().as_ref().map(|presence| presence.sibling(suffix))
    }

    /// Every finished change, by any process.
    pub fn state(&self) -> Result<Arc<State>> {
        let mut journal = self.journal.lock();
        journal.catch_up()?;
        Ok(journal.state().clone())
    }

    /// Lets go of the store's files. Calls that are still reading finish on what they hold.
    pub fn release(&self) {
        self.private_path("packing").inspect(|folder| _ = std::fs::remove_dir_all(folder));
        self.presence.lock().take();
        self.lock.lock().take();
        self.journal.lock().release();
        self.objects.release();
    }
}

#[derive(Clone, Copy)]
pub struct Budget {
    pub max_bytes: u64,
    pub keep_days: f64,
}
