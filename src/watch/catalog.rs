//! A mount's files as the passes last saw them. With the marker barrier, it answers for the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::RwLock;

use super::Watcher;
use crate::disk::Kind;
use crate::mount::{Gate, RepositoriesMet};
use crate::path::WorkPath;
use crate::store::Id;
use crate::sync::Sighting;

/// Holds only what a bare walk shows: nothing ignored, and nothing left out.
#[derive(Default)]
pub struct Catalog {
    /// With the hash of each file that was read.
    pub files: BTreeMap<WorkPath, (Kind, Option<Id>)>,
    /// What events say too little of: places that could not be listed, and links that were passed over.
    pub unsure: BTreeSet<WorkPath>,
    repositories: RepositoriesMet,
}

/// A catalog, with all that may have changed since.
pub struct Proven {
    pub catalog: Arc<RwLock<Catalog>>,
    pub changed: BTreeSet<WorkPath>,
}

impl Catalog {
    pub(super) fn replace(&mut self, Sighting { scope, files, unsure, repositories }: Sighting) {
        if scope.is_root() {
            self.files = files.into_iter().collect();
        } else {
            self.files.remove(&scope);
            self.files.extract_if(scope.beneath(), |_, _| true).for_each(drop);
            self.files.extend(files);
        }
        self.unsure.retain(|path| !path.is_within(&scope));
        self.unsure.extend(unsure);
        self.repositories.forget_within(&scope);
        self.repositories.absorb(repositories);
    }
}

impl Watcher {
    /// Asks for a rescan if git's index, or its rules outside the mount, have changed. No watch covers those.
    pub fn check_repositories(&self, gate: &Gate, mount: &str) {
        let catalog = self.shared.board.lock().mounts.get(mount).map(|watched| watched.catalog.clone());
        let Some(repositories) = catalog.map(|catalog| catalog.read().repositories.clone()) else { return };
        if !repositories.still_hold(gate)
            && let Some(watched) = self.shared.board.lock().mounts.get_mut(mount).filter(|it| it.is_provable())
        {
            watched.needs_rescan = true;
            watched.debounce();
            self.shared.wake.notify_all();
        }
    }

    /// Only meaningful after a barrier that succeeded. None where events cannot vouch for the mount.
    pub fn proven(&self, mount: &str) -> Option<Proven> {
        let board = self.shared.board.lock();
        let watched = board.mounts.get(mount).filter(|watched| watched.is_provable())?;
        // What a pass has claimed is not in the catalog until that pass ends.
        let changed = watched.nominated.iter().chain(watched.claimed.as_ref()?).cloned().collect();
        Some(Proven { catalog: watched.catalog.clone(), changed })
    }

    /// After a pass that took no claim, and may have found what no event told of.
    pub fn doubt(&self, path: &WorkPath) {
        let mut board = self.shared.board.lock();
        if let Some(watched) = board.mounts.get_mut(path.mount()).filter(|watched| watched.is_provable()) {
            watched.nominated.insert(path.clone());
            watched.debounce();
            self.shared.wake.notify_all();
        }
    }
}
