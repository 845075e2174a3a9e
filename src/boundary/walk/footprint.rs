//! The stat data of all that a walk of a whole mount met. While none of it changes, another walk would find the same.

use std::sync::Arc;

use rayon::prelude::*;

use super::walked::Walked;
use crate::boundary::gate::Gate;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::NoDrafts;
use crate::boundary::repositories::RepositoriesMet;
use crate::disk::{Kind, Meta};
use crate::path::WorkPath;
use crate::pool;

pub struct Footprint {
    mount: Arc<Mount>,
    fences: Vec<WorkPath>,
    repositories: RepositoriesMet,
    folders: Vec<FolderStats>,
}

struct FolderStats {
    path: WorkPath,
    meta: Meta,
    files: Vec<(Box<str>, Meta)>,
}

impl Footprint {
    /// `entered` has each folder's stat data from before it was listed, and `began_at_ms` is from before them all.
    /// None where stat data would not prove enough.
    pub fn new(
        gate: &Gate,
        mount: &Arc<Mount>,
        walked: &Walked,
        entered: Vec<(WorkPath, Option<Meta>)>,
        began_at_ms: u64,
    ) -> Option<Footprint> {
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
        is_all_known.then(|| Footprint {
            mount: mount.clone(),
            fences: gate.fenced_in(mount.name()).cloned().collect(),
            repositories: walked.repositories.clone(),
            folders,
        })
    }

    pub fn file_count(&self) -> usize {
        self.folders.iter().map(|folder| folder.files.len()).sum()
    }

    /// It lists no folder, but looks at every file.
    pub fn still_holds(&self, gate: &Gate) -> bool {
        let name = self.mount.name();
        let Ok(dir) = gate.root(name) else { return false };
        let is_same_setting = gate.find(name).is_some_and(|mount| Arc::ptr_eq(mount, &self.mount))
            && gate.fenced_in(name).eq(&self.fences)
            && self.repositories.still_hold(gate);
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
