//! The folder that holds the forks, and the discarded trees that are kept there to make the next forks from.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::copy::Inventory;
use super::findings::Findings;
use super::record::io_failure;
use super::scrub::scrub;
use crate::checkout::Layers;
use crate::disk::{self, Dir};
use crate::error::Result;
use crate::pool;
use crate::store::{CleanupNote, Store, unique_name};

pub struct ForkDirectory {
    pub(super) path: String,
    most_spares: usize,
    /// Of the forks that this workspace has made, by their folders.
    inventories: Mutex<BTreeMap<String, Inventory>>,
    findings: Findings,
    /// Oldest first, which is the likeliest to be scrubbed already.
    spares: Mutex<VecDeque<Arc<Spare>>>,
}

/// A name in the folder for forks. What has it is removed after a crash, unless that is a fork.
pub(super) struct Site {
    pub directory: String,
    pub note: CleanupNote,
}

pub(super) struct Spare(Mutex<Option<SpareTree>>);

struct SpareTree {
    site: Site,
    inventory: Inventory,
    /// Until it is scrubbed: the folder that takes what has to go.
    bin: Option<String>,
    /// Until then too. While this process holds them, the tree counts as one in which a process works.
    layers: Option<Arc<Layers>>,
}

impl Site {
    /// Only under the store's lock.
    pub fn new(store: &Store, parent: &str) -> Result<Site> {
        let directory = format!("{parent}/{}", unique_name());
        Ok(Site { note: store.clean_up_later(&directory)?, directory })
    }
}

impl ForkDirectory {
    pub fn new(path: String, most_spares: usize) -> ForkDirectory {
        ForkDirectory {
            path,
            most_spares,
            inventories: Mutex::default(),
            findings: Mutex::default(),
            spares: Mutex::default(),
        }
    }

    /// Only under the store's lock.
    pub(super) fn new_site(&self, store: &Store) -> Result<Site> {
        if !Path::new(&self.path).is_dir() {
            disk::create_private_dir(Path::new(&self.path)).map_err(io_failure)?;
        }
        Site::new(store, &disk::real_path(&self.path).map_err(io_failure)?)
    }

    /// None without spares: beside copying every file, listing them costs little.
    pub(super) fn findings(&self) -> Option<&Findings> {
        (self.most_spares > 0).then_some(&self.findings)
    }

    pub(super) fn remember(&self, directory: &str, inventory: impl FnOnce() -> Inventory) {
        if self.most_spares > 0 {
            self.inventories.lock().insert(directory.to_owned(), inventory());
        }
    }

    /// None if the tree cannot be a spare, or there is no room for one.
    pub(super) fn inventory_to_keep(&self, directory: &str) -> Option<Inventory> {
        let mut inventories = self.inventories.lock();
        // Another process may have discarded some.
        inventories.retain(|directory, _| Path::new(directory).exists());
        inventories.remove(directory).filter(|_| self.spares.lock().len() < self.most_spares)
    }

    pub(super) fn keep(&self, site: Site, inventory: Inventory, bin: &Site, layers: Option<Arc<Layers>>) -> Arc<Spare> {
        let spare =
            Arc::new(Spare(Mutex::new(Some(SpareTree { site, inventory, bin: Some(bin.directory.clone()), layers }))));
        self.spares.lock().push_back(spare.clone());
        spare
    }

    pub(super) fn take_spare(&self) -> Option<Arc<Spare>> {
        self.spares.lock().pop_front()
    }

    /// Removes the spares.
    pub fn clear(&self, store: &Store) {
        self.inventories.lock().clear();
        self.findings.lock().clear();
        let spares = std::mem::take(&mut *self.spares.lock());
        spares.iter().filter_map(|spare| spare.0.lock().take()).for_each(|tree| tree.site.note.carry_out(store));
    }
}

impl Spare {
    pub fn scrub(&self) {
        self.0.lock().iter_mut().for_each(SpareTree::scrub);
    }

    /// Waits until it is scrubbed.
    pub fn take(&self) -> Option<(Site, Inventory)> {
        let mut tree = self.0.lock();
        tree.iter_mut().for_each(SpareTree::scrub);
        tree.take().map(|tree| (tree.site, tree.inventory))
    }
}

impl SpareTree {
    /// A tree that cannot be trusted goes to the bin whole, and leaves an empty spare.
    fn scrub(&mut self) {
        let Some(bin) = self.bin.take() else { return };
        self.layers = None;
        let directory = &self.site.directory;
        let inventory = std::mem::take(&mut self.inventory);
        let attempt = || {
            disk::create_private_dir(Path::new(&bin))?;
            #[cfg(target_os = "linux")]
            if disk::is_held_by_a_process(directory) {
                return Err(io::ErrorKind::ResourceBusy.into());
            }
            scrub(&Dir::open_real(directory)?, &Dir::open_real(&bin)?, inventory)
        };
        self.inventory = pool::for_reads(attempt).unwrap_or_else(|_: io::Error| {
            _ = std::fs::rename(directory, format!("{bin}/tree")).or_else(|_| disk::remove_tree(Path::new(directory)));
            Vec::new()
        });
    }
}
