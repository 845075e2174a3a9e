//! A mount's files as the passes last saw them. After the watcher's barrier, a search can use it instead of a walk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::boundary::RepositoriesMet;
use crate::checkout::pass::Sighting;
use crate::disk::Kind;
use crate::path::WorkPath;
use crate::store::Id;

/// Holds only what a bare walk shows: nothing ignored, and nothing left out.
#[derive(Default)]
pub struct Catalog {
    /// With the hash of each file that was read.
    pub files: BTreeMap<WorkPath, (Kind, Option<Id>)>,
    /// Paths for which events are not enough: places that could not be listed, and links that were passed over.
    pub unsure: BTreeSet<WorkPath>,
    pub(super) repositories: RepositoriesMet,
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
