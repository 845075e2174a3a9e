//! What the workspace's checkout and its forks' have in common.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use super::events::{Host, Listeners};
use super::lifetime::Lifetime;
use super::reading::Copies;
use crate::path::WorkPath;
use crate::store::{Glimpse, Store, ToolCall};

pub struct Shared {
    pub store: Store,
    pub listeners: Listeners,
    pub lifetime: Lifetime,
    /// The paths at which the host serves a text of its own.
    pub generated: RwLock<BTreeSet<WorkPath>>,
    pub copies: Mutex<Copies>,
    /// Whether this workspace has added a version or a fact.
    pub has_changed_store: AtomicBool,
    /// Tells of each release of the store's lock, after which there may be something to pack.
    pub unlocked: watch::Sender<()>,
}

impl Shared {
    pub fn new(store: Store, host: Box<dyn Host>, runtime: tokio::runtime::Handle) -> Shared {
        Shared {
            store,
            listeners: Listeners::new(host),
            lifetime: Lifetime::new(runtime),
            generated: RwLock::default(),
            copies: Mutex::default(),
            has_changed_store: AtomicBool::new(false),
            unlocked: watch::Sender::default(),
        }
    }

    /// Notes what a run's model has seen. A failure, as on a full disk, does not fail the read or the change.
    pub fn add_glimpses(&self, run: u64, shown_by: Option<&ToolCall>, glimpses: &[Glimpse]) {
        self.store.add_glimpses(run, shown_by, glimpses).unwrap_or_else(|error| self.listeners.warn_once(&error));
    }
}
