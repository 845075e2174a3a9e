//! Probes many paths in few folders, and judges the way to each folder once.

use std::collections::HashMap;

use super::folder::Folder;
use super::gate::Gate;
use super::judge::Probe;
use super::place::{Found, Place};
use crate::disk::{Dir, Identity, Kind};
use crate::error::Result;
use crate::path::{WorkPath, is_reserved};

const MOST_FOLDERS: usize = 10_000;

/// The folders that have been judged, and that tell all names apart. It holds for one table of mounts.
#[derive(Default)]
pub struct Prober(HashMap<WorkPath, Identity>);

impl Prober {
    /// As [`Gate::probe_any`].
    pub fn probe(&mut self, gate: &Gate, path: &WorkPath) -> Result<Probe> {
        let plain = self.in_known_folder(gate, path);
        let is_known = plain.is_some();
        let probe = plain.map_or_else(|| gate.probe_any(path), |place| Ok(Probe::At(place)))?;
        if let Probe::At(place) = &probe
            && !is_known
        {
            self.remember(&place.staging_dir.1, &place.staging_dir.0);
        }
        Ok(probe)
    }

    fn remember(&mut self, path: &WorkPath, dir: &Dir) {
        if self.0.len() >= MOST_FOLDERS {
            self.0.clear();
        }
        self.0.extend(dir.identity().ok().filter(|_| !dir.may_fold()).map(|identity| (path.clone(), identity)));
    }

    /// None unless the case is plain: a name that the mount holds, in a folder that is still the one that was judged.
    fn in_known_folder(&self, gate: &Gate, path: &WorkPath) -> Option<Place> {
        let name = path.name();
        let (folder, identity) = self.0.get_key_value(&path.parent()?)?;
        if is_reserved(name) || !gate.holds(path) {
            return None;
        }
        let dir = gate.root(path.mount()).ok()?.open_beneath(&folder.rel()).ok()?;
        dir.identity().ok().filter(|now| now == identity)?;
        let found = match dir.find(name).ok()? {
            None => Found::Missing,
            Some(meta) if meta.kind != Kind::Dir => Found::Leaf(meta),
            Some(_) => {
                let inner = dir.open_beneath(name).ok().filter(|inner| matches!(gate.fence(path, inner), Ok(None)))?;
                Found::Dir(Some(Folder(inner)))
            }
        };
        Some(Place { path: path.clone(), found, staging_dir: (dir, folder.clone()), is_through_dead_link: false })
    }
}
