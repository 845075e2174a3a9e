//! A checkout: one set of folders on disk, with all that belongs to it. The workspace has one, and so has each fork.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::actor::Actor;
use super::fork_mounts::ForkMounts;
use super::layers::Layers;
use super::mounts::Mounts;
use super::pass::ScanCaches;
use super::reading::Reading;
use super::scratch::ScratchFolders;
use super::shared::Shared;
use super::view::View;
use super::watch::Watcher;
use crate::boundary::{Census, Gate, Guarded, GuardedCache, Mount};
use crate::error::{Code, Error, Result};
use crate::path::quoted;
use crate::store::{ForkRecord, MAIN, Runs, Writer};
use crate::task::Task;

pub struct Checkout {
    pub shared: Arc<Shared>,
    /// Its name in the store: [`MAIN`], or a fork's id.
    name: String,
    role: Role,
    pub caches: Mutex<ScanCaches>,
    /// By mount.
    guarded: Mutex<BTreeMap<String, GuardedCache>>,
    censuses: Mutex<BTreeMap<String, Census>>,
    pub scratch: ScratchFolders,
    pub readings: Mutex<BTreeMap<Actor, Reading>>,
}

enum Role {
    Main {
        mounts: Box<Mounts>,
        watcher: Box<Watcher>,
    },
    /// Nobody else works in a fork, so it needs no watcher.
    Fork {
        main: Arc<Checkout>,
        mounts: ForkMounts,
    },
}

pub fn discarded(id: &str) -> Error {
    Code::Closed.error(format!("Fork {} has been discarded. Make another with `fork`.", quoted(id)))
}

impl Checkout {
    pub fn new(shared: Shared, mounts: Mounts, scratch: ScratchFolders) -> Checkout {
        let watcher = Watcher::new(shared.store.private_path("markers").unwrap_or_default());
        Checkout {
            shared: Arc::new(shared),
            name: MAIN.to_owned(),
            role: Role::Main { mounts: Box::new(mounts), watcher: Box::new(watcher) },
            caches: Mutex::default(),
            guarded: Mutex::default(),
            censuses: Mutex::default(),
            scratch,
            readings: Mutex::default(),
        }
    }

    pub fn of_fork(self: &Arc<Checkout>, id: &str, fork: &ForkRecord) -> Checkout {
        Checkout {
            shared: self.shared.clone(),
            name: id.to_owned(),
            role: Role::Fork { main: self.main().clone(), mounts: ForkMounts::default() },
            caches: Mutex::default(),
            guarded: Mutex::default(),
            censuses: Mutex::default(),
            scratch: self.main().scratch.for_fork(fork),
            readings: Mutex::default(),
        }
    }

    /// The workspace's own checkout, which may be this one.
    pub fn main(self: &Arc<Checkout>) -> &Arc<Checkout> {
        if let Role::Fork { main, .. } = &self.role { main } else { self }
    }

    pub fn is_fork(&self) -> bool {
        matches!(self.role, Role::Fork { .. })
    }

    pub fn main_mounts(&self) -> &Mounts {
        match &self.role {
            Role::Main { mounts, .. } => mounts,
            Role::Fork { main, .. } => main.main_mounts(),
        }
    }

    pub fn main_watcher(&self) -> &Watcher {
        match &self.role {
            Role::Main { watcher, .. } => watcher,
            Role::Fork { main, .. } => main.main_watcher(),
        }
    }

    /// None for a fork.
    pub fn watcher(&self) -> Option<&Watcher> {
        (!self.is_fork()).then(|| self.main_watcher())
    }

    /// A fork's overlays, while they are mounted.
    pub fn layers(&self) -> Option<Arc<Layers>> {
        if let Role::Fork { mounts, .. } = &self.role { mounts.layers() } else { None }
    }

    pub fn set_layers(&self, layers: Option<Layers>) {
        if let Role::Fork { mounts, .. } = &self.role {
            mounts.replace_layers(layers);
        }
    }

    /// Frees what a fork holds, since its handles may live on. Its overlays are unmounted when the result is dropped,
    /// which can take a while.
    pub fn release(&self) -> Option<Arc<Layers>> {
        let layers = self.layers();
        self.set_layers(None);
        self.scratch.forget_tables();
        self.guarded.lock().clear();
        *self.caches.lock() = ScanCaches::default();
        layers
    }

    /// Where a fork's overlays cannot be mounted, its mounts that have any stay unavailable.
    pub fn mount_layers(&self, fork: &ForkRecord) -> Result<()> {
        let Role::Fork { main, .. } = &self.role else { return Ok(()) };
        if fork.layers.is_empty() || self.layers().is_some() {
            return Ok(());
        }
        let gate = main.view(&Actor::Host)?.gate;
        let originals: Vec<_> =
            fork.layers.iter().map(|layer| gate.real_path(&layer.path).unwrap_or_default()).collect();
        let layers = Layers::open(fork, &originals).map_err(|error| {
            Code::MountUnavailable.error(format!(
                "Fork {} has overlays for its dependencies, which cannot be mounted here ({error}). Open it where it was \
                 made, or discard it.",
                quoted(&self.name)
            ))
        })?;
        self.set_layers(Some(layers));
        Ok(())
    }

    /// The files as they are now. A run's or a fork's view has its scratch folder too.
    pub fn view(&self, actor: &Actor) -> Result<View<'_>> {
        let store = &self.shared.store;
        let state = store.state()?;
        let mut table = self.main_mounts().table(&state)?;
        if let Role::Fork { mounts, .. } = &self.role {
            let record = state.checkout(&self.name);
            table = mounts.table(record, record.fork.as_ref().ok_or_else(|| discarded(&self.name))?, table)?;
        }
        if let Some(id) = actor.id().filter(|_| self.scratch.are_mounted)
            && let Some(run) = Runs::at(&store.objects, &state)?.find(id)?
        {
            table = self.scratch.mount(&run, table);
        }
        let view = View::new(store, state, &self.name, table);
        if let Some(watcher) = self.watcher() {
            self.shared.listeners.notice_mounts(&view.gate);
            watcher.follow(&view.gate);
        }
        Ok(view)
    }

    /// What a sandbox must hide or keep read-only in one of its mounts.
    pub fn guarded(&self, gate: &Gate, mount: &Arc<Mount>, task: &Task) -> Result<Vec<Guarded>> {
        self.guarded.lock().entry(mount.name().to_owned()).or_default().find(gate, mount, task)
    }

    /// An untaken one if the mount's rules have changed since.
    pub fn last_census(&self, mount: &Arc<Mount>) -> Census {
        let last = self.censuses.lock().get(mount.name()).filter(|last| Arc::ptr_eq(&last.mount, mount)).cloned();
        last.unwrap_or_else(|| Census::untaken(mount.clone()))
    }

    pub fn keep_census(&self, census: Census) {
        self.censuses.lock().insert(census.mount.name().to_owned(), census);
    }

    pub fn announce_versions(&self) {
        self.shared.listeners.announce_versions(&self.shared.store, self.main_mounts());
    }

    /// So that the next process need not read every file.
    pub fn save_caches(&self, writer: &Writer) {
        self.caches.lock().stats.save(writer, &self.name);
    }
}
