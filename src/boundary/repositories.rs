//! Which git repository's ignore rules apply in a mount's folder.

use std::collections::BTreeMap;
use std::path::Path;

use super::gate::Gate;
use super::repository::{Fingerprint, GitDir, Repository};
use crate::disk;
use crate::path::WorkPath;

/// What was found in each folder where a repository could start. No event tells when that changes, so whatever keeps
/// the result of a walk keeps this too, and asks again.
#[derive(Clone, Default)]
pub struct RepositoriesMet(BTreeMap<WorkPath, Option<Repository>>);

impl Gate {
    /// The repository that starts in `folder` or, for a mount's root, that it lies in.
    pub fn repository(&self, folder: &WorkPath) -> Option<Repository> {
        let mount = self.find(folder.mount())?;
        let under = |root: &str| match folder.is_root() {
            true => mount.repositories.around(root),
            false => mount.repositories.at(&format!("{}/{}", root.trim_end_matches('/'), folder.rel().as_str())),
        };
        let of_original = mount.original_of(folder).and_then(|original| under(&original.root.real));
        of_original.or_else(|| under(&self.anchor(mount.name()).ok()?.real))
    }

    /// The git folder of the working tree that starts in `folder`.
    pub fn git_dir(&self, folder: &WorkPath) -> Option<GitDir> {
        let is_writable = |real: &Path| {
            let in_mount = real.to_str().and_then(|real| self.path_of(&disk::slashed(real)));
            in_mount.is_some_and(|path| !path.rel().segments().any(|name| name == ".git"))
        };
        GitDir::confirmed(&disk::slashed(&self.real_path(folder).ok()?), &is_writable)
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
