//! Which git repository has a say in a mount's folder.

use std::collections::BTreeMap;

use super::{Gate, Mount};
use crate::path::WorkPath;
use crate::repository::{Fingerprint, Repository};

/// What a fork's mount is a copy of. A copy has no `.git`, and passes over what its original does.
pub struct Original {
    /// The real path of its root.
    pub root: String,
    /// The folders that had a repository of their own.
    pub repositories: Vec<WorkPath>,
}

/// What was found in each folder where a repository could start. No event tells when that changes, so whatever keeps
/// the result of a walk keeps this too, and asks again.
#[derive(Clone, Default)]
pub struct RepositoriesMet(BTreeMap<WorkPath, Option<Repository>>);

impl Mount {
    /// `has_dot_git` is asked only where it matters.
    pub fn may_start_repository(&self, folder: &WorkPath, has_dot_git: impl FnOnce() -> bool) -> bool {
        self.uses_gitignore() && (folder.is_root() || self.original_of(folder).is_some() || has_dot_git())
    }

    fn original_of(&self, folder: &WorkPath) -> Option<&Original> {
        self.original.as_ref().filter(|original| folder.is_root() || original.repositories.contains(folder))
    }
}

impl Gate {
    /// The repository that starts in `folder` or, for a mount's root, that it lies in.
    pub fn repository(&self, folder: &WorkPath) -> Option<Repository> {
        let mount = self.find(folder.mount())?;
        let under = |root: &str| match folder.is_root() {
            true => mount.repositories.around(root),
            false => mount.repositories.at(&format!("{}/{}", root.trim_end_matches('/'), folder.rel().as_str())),
        };
        let of_original = mount.original_of(folder).and_then(|original| under(&original.root));
        of_original.or_else(|| under(&self.anchor(mount.name()).ok()?.real))
    }
}

impl RepositoriesMet {
    pub fn note(&mut self, folder: WorkPath, found: Option<Repository>) {
        self.0.entry(folder).or_insert(found);
    }

    /// Keeps the earlier of two findings for one folder, so that a change between them is still noticed.
    pub fn absorb(&mut self, later: RepositoriesMet) {
        later.0.into_iter().for_each(|(folder, found)| self.note(folder, found));
    }

    pub fn forget_within(&mut self, scope: &WorkPath) {
        self.0.retain(|folder, _| !folder.is_within(scope));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&WorkPath, &Repository)> {
        self.0.iter().filter_map(|(folder, found)| Some((folder, found.as_ref()?)))
    }

    pub fn still_hold(&self, gate: &Gate) -> bool {
        let fingerprint = |found: &Option<Repository>| -> Option<Fingerprint> { Some(found.as_ref()?.fingerprint) };
        self.0.iter().all(|(folder, found)| fingerprint(found) == fingerprint(&gate.repository(folder)))
    }
}
