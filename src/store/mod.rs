//! The history: a bare git repository, and beside it what is true of this machine only. See `docs/store.md`.
//!
//! Readers take no lock. They catch up with the journal and get an immutable [`State`]. Every change goes through a
//! [`Writer`], which holds the lock and has caught up first.

mod access;
mod authors;
mod delta;
mod gc;
mod id;
mod journal;
mod layout;
mod likeness;
mod lock;
mod marks;
mod objects;
mod open;
mod pack;
mod pack_builder;
mod packing;
mod raw_tree;
mod refs;
mod repack;
mod reserve;
mod runs;
mod scrap;
mod seen;
mod stat_cache;
mod state;
mod torn;
mod tree;
mod version;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;

pub use access::Access;
pub use authors::{Author, Notice};
pub use gc::{Budget, Collection};
pub use id::{Blob, Id};
pub use journal::{Intent, Phase};
pub use layout::unique_name;
pub use objects::Objects;
pub use packing::Effort;
pub use refs::{BRANCHES, DELETED, branch_ref};
pub use runs::{Batch, Fact, FactKind, RUNS_REF, RunRecord, Runs};
pub use seen::{Glimpse, Turn};
pub use stat_cache::StatCache;
pub use state::{
    Checkout, Clash, ConflictKind, Draft, ForkRecord, MAIN, Owner, Registry, RootRecord, Settings, State, Update,
};
pub use tree::{Delta, Tree};
pub use version::{Commit, Label, Source, now_ms};
pub use writer::Writer;

use crate::error::{Code, Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Durability {
    #[default]
    Process,
    Power,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub lock_timeout: Duration,
    pub durability: Durability,
    pub budget: Budget,
}

pub struct Store {
    pub objects: Objects,
    pub options: Options,
    /// What the umask gives a new file, for drafts, which have no disk to ask.
    pub new_file_mode: u32,
    layout: layout::Layout,
    journal: Mutex<journal::Journal>,
    /// None once released.
    lock: Mutex<Option<lock::Lock>>,
    presence: Mutex<Option<lock::Presence>>,
}

impl Store {
    /// A store's state, and when it last changed, without the lock and without touching anything.
    pub fn peek(path: &Path) -> Option<(Arc<State>, u64)> {
        let layout = layout::Layout::new(path.to_owned());
        let changed = layout.journal().metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        let mut journal = journal::Journal::new(layout);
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

fn corrupt(what: impl std::fmt::Display) -> Error {
    Code::StoreCorrupt.error(format!(
        "The store is damaged: {what}. Nothing was changed. Restore it from a copy, or open with a new `store`; \
         `git fsck` in it shows what is left."
    ))
}

fn store_io(error: std::io::Error) -> Error {
    match Code::of_io(&error) {
        Code::NoSpace | Code::PermissionDenied | Code::ReadOnly => Error::io(&error, "the store"),
        _ => Code::Io.error(format!("Could not use the store: {error}.")),
    }
}
