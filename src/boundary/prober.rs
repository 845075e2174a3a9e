//! Probes many paths in few folders, and judges the way to each folder once.

use super::folder::Folder;
use super::gate::Gate;
use super::place::{Found, Place};
use crate::disk::{Dir, Identity, Kind};
use crate::path::{WorkPath, is_spellable};

const MOST_FOLDERS: usize = 10_000;

/// The folders that have been judged, and that tell all names apart. It holds for one table of mounts.
#[derive(Default)]
pub struct Prober(foldhash::HashMap<WorkPath, Identity>);

/// The way into a folder, where that is plain: no link, no fence, nothing left out, and no folder that folds names.
pub struct Way {
    folder: WorkPath,
    /// The deepest folder on it that the disk has.
    reached: (Dir, WorkPath),
}

impl Prober {
    /// After None, ask [`Gate::probe_any`].
    pub fn way_into(&mut self, gate: &Gate, folder: WorkPath) -> Option<Way> {
        let root = gate.root(folder.mount()).ok()?;
        if let Some(identity) = self.0.get(&folder)
            && let Ok(dir) = root.open_beneath(&folder.rel())
            && dir.identity().is_ok_and(|now| now == *identity)
        {
            return Some(Way { reached: (dir, folder.clone()), folder });
        }
        let dir = match folder.parent() {
            None => root.clone(),
            Some(above) => {
                let above = self.way_into(gate, above)?;
                let is_held = gate.find(folder.mount())?.rules.dir_excluded(&folder.rel()).is_none();
                match (is_held && is_spellable(folder.name())).then(|| above.find(gate, &folder))?? {
                    Found::Dir(dir) => dir?.0,
                    Found::Missing => return Some(Way { folder, ..above }),
                    _ => return None,
                }
            }
        };
        if self.0.len() >= MOST_FOLDERS {
            self.0.clear();
        }
        self.0.insert(folder.clone(), dir.identity().ok().filter(|_| !dir.may_fold())?);
        Some(Way { reached: (dir, folder.clone()), folder })
    }
}

impl Way {
    pub fn folder(&self) -> &WorkPath {
        &self.folder
    }

    pub fn is_on_disk(&self) -> bool {
        self.reached.1 == self.folder
    }

    /// The entry of that name, in the folder that the way led to when it was judged. None unless the mount holds it.
    pub fn place(&self, gate: &Gate, name: &str) -> Option<Place> {
        let path = self.folder.join(name);
        let is_held = !gate.find(path.mount())?.rules.child_left_out(&path.rel());
        let found = (is_held && is_spellable(name)).then(|| self.find(gate, &path))??;
        Some(Place { path, found, staging_dir: self.reached.clone(), is_through_dead_link: false })
    }

    fn find(&self, gate: &Gate, path: &WorkPath) -> Option<Found> {
        let (dir, name) = (&self.reached.0, path.name());
        if gate.fence_by_place(path, || false).is_some() {
            return None;
        }
        Some(match self.is_on_disk().then(|| dir.find(name)).transpose().ok()?.flatten() {
            None => Found::Missing,
            Some(meta) if meta.kind != Kind::Dir => Found::Leaf(meta),
            Some(_) => {
                let inner = dir.open_beneath(name).ok().filter(|inner| matches!(gate.fence(path, inner), Ok(None)))?;
                Found::Dir(Some(Folder(inner)))
            }
        })
    }
}
