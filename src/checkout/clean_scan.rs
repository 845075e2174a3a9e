//! The stat data of all that a whole pass met. If none of it has changed, another pass would find the same, and so
//! need not list a folder or read a tree. Every file is still looked at.

use std::sync::Arc;

use rayon::prelude::*;

use super::view::View;
use crate::boundary::{Mount, NoDrafts, PassedOver, RepositoriesMet, Walked};
use crate::disk::{Kind, Meta};
use crate::path::WorkPath;
use crate::pool;
use crate::store::Id;

pub struct CleanScanCache {
    mount: Arc<Mount>,
    fences: Vec<WorkPath>,
    repositories: RepositoriesMet,
    /// The mount's files in the branch, which then agreed with the disk.
    pub(super) subtree: [Option<Id>; 2],
    folders: Vec<FolderStats>,
    pub passed_over: PassedOver,
}

struct FolderStats {
    path: WorkPath,
    meta: Meta,
    files: Vec<(Box<str>, Meta)>,
}

impl CleanScanCache {
    /// `entered` has each folder's stat data from before it was listed, and `began_at_ms` is from before them all.
    /// None where stat data would not prove enough.
    pub(super) fn new(
        view: &View,
        mount: &Arc<Mount>,
        walked: &Walked,
        entered: Vec<(WorkPath, Option<Meta>)>,
        began_at_ms: u64,
    ) -> Option<CleanScanCache> {
        let settled = |meta: Option<Meta>| meta.filter(|meta| meta.was_settled_at(began_at_ms));
        let mut folders = entered
            .into_iter()
            .map(|(path, meta)| Some(FolderStats { path, meta: settled(meta)?, files: Vec::new() }))
            .collect::<Option<Vec<_>>>()?;
        folders.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let mut at = 0;
        let mut gitignores = 0;
        for entry in walked.entries.iter().filter(|entry| entry.kind != Kind::Dir) {
            let (parent, name) = entry.path().as_str().rsplit_once('/')?;
            if folders.get(at)?.path.as_str() != parent {
                at = folders.binary_search_by(|folder| folder.path.as_str().cmp(parent)).ok()?;
            }
            folders[at].files.push((name.into(), settled(entry.meta)?));
            gitignores += usize::from(name == ".gitignore" && entry.kind == Kind::File && mount.uses_gitignore());
        }
        let is_all_known =
            walked.incomplete.is_empty() && !walked.met_hidden_link && gitignores == walked.gitignores.len();
        is_all_known.then(|| CleanScanCache {
            mount: mount.clone(),
            fences: view.gate.fenced_in(mount.name()).cloned().collect(),
            repositories: walked.repositories.clone(),
            subtree: [None; 2],
            folders,
            passed_over: PassedOver::default(),
        })
    }

    pub fn file_count(&self) -> usize {
        self.folders.iter().map(|folder| folder.files.len()).sum()
    }

    pub fn still_holds(&self, view: &View) -> bool {
        let name = self.mount.name();
        let gate = &view.gate;
        let (root, Ok(dir)) = (WorkPath::root(name), gate.root(name)) else { return false };
        let is_same_setting = gate.find(name).is_some_and(|mount| Arc::ptr_eq(mount, &self.mount))
            && gate.fenced_in(name).eq(&self.fences)
            && self.repositories.still_hold(gate)
            && view.checkout().roots.get(name).is_some_and(|record| record.survey.is_some())
            && view.drafts_within(&root).is_empty()
            && view.tree().and_then(|tree| tree.fingerprint(&root)).is_ok_and(|subtree| subtree == self.subtree);
        let is_same = |folder: &FolderStats| {
            let Ok(dir) = dir.open_beneath(&folder.path.rel()) else { return false };
            dir.meta().is_ok_and(|meta| meta == folder.meta)
                && folder.files.iter().all(|(name, known)| {
                    dir.stat(name).is_ok_and(|meta| meta == *known)
                        && (known.kind != Kind::Link || !gate.link_is_hidden(&folder.path.join(name), &NoDrafts))
                })
        };
        is_same_setting && pool::for_passes(|| self.folders.par_iter().all(is_same))
    }
}
