//! The stat data of all that a walk of a whole mount met. While none of it changes, another walk would find the same.

use std::sync::Arc;

use rayon::prelude::*;

use super::ignoring::has_gitignore;
use super::surroundings::Surroundings;
use super::walked::Walked;
use crate::boundary::gate::Gate;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::NoDrafts;
use crate::boundary::rules::GITIGNORE;
use crate::disk::{Dir, Kind, Meta};
use crate::path::WorkPath;
use crate::pool;

pub struct Footprint {
    surroundings: Surroundings,
    folders: Vec<FolderStats>,
}

struct FolderStats {
    path: WorkPath,
    meta: Meta,
    files: Vec<(Box<str>, Meta)>,
    /// The text of a `.gitignore` that is not among `files`, because it is itself ignored or left out.
    unlisted_gitignore: Option<Vec<u8>>,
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
            .map(|(path, meta)| {
                Some(FolderStats { path, meta: settled(meta)?, files: Vec::new(), unlisted_gitignore: None })
            })
            .collect::<Option<Vec<_>>>()?;
        folders.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let mut at = 0;
        for entry in walked.entries.iter().filter(|entry| entry.kind != Kind::Dir) {
            let (parent, name) = entry.path().as_str().rsplit_once('/')?;
            if folders.get(at)?.path.as_str() != parent {
                at = folders.binary_search_by(|folder| folder.path.as_str().cmp(parent)).ok()?;
            }
            folders[at].files.push((name.into(), settled(entry.meta)?));
        }
        for (path, text) in &walked.gitignores {
            let at = folders.binary_search_by(|folder| folder.path.cmp(path)).ok()?;
            if !folders[at].files.iter().any(|(name, _)| &**name == GITIGNORE) {
                folders[at].unlisted_gitignore = Some(text.clone());
            }
        }
        walked.incomplete.is_empty().then(|| Footprint { surroundings: Surroundings::of(gate, mount, walked), folders })
    }

    pub fn file_count(&self) -> usize {
        self.folders.iter().map(|folder| folder.files.len()).sum()
    }

    /// It lists no folder, but looks at every file.
    pub fn still_holds(&self, gate: &Gate) -> bool {
        let Ok(root) = gate.root(self.surroundings.mount.name()) else { return false };
        self.surroundings.still_hold(gate)
            && pool::for_passes(|| self.folders.par_iter().all(|folder| folder.still_holds(gate, root)))
    }
}

impl FolderStats {
    fn still_holds(&self, gate: &Gate, root: &Dir) -> bool {
        let Ok(dir) = root.open_beneath(&self.path.rel()) else { return false };
        let is_same_file = |(name, known): &(Box<str>, Meta)| {
            dir.stat(name).is_ok_and(|meta| meta == *known)
                && (known.kind != Kind::Link || !gate.link_is_hidden(&self.path.join(name), &NoDrafts))
        };
        dir.meta().is_ok_and(|meta| meta == self.meta)
            && self.files.iter().all(is_same_file)
            && self.unlisted_gitignore.as_ref().is_none_or(|text| has_gitignore(&dir, text))
    }
}
