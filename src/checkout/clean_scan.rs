//! What a pass over a whole mount remembers, so that the next can see that nothing changed without reading a tree.

use std::collections::BTreeMap;

use super::disk_copy::OnDisk;
use super::view::View;
use crate::boundary::{Footprint, PassedOver, Probe};
use crate::disk::Kind;
use crate::path::WorkPath;
use crate::store::{Blob, Id, StatCache};

pub struct CleanScanCache {
    pub footprint: Footprint,
    /// The mount's files in the branch, which then agreed with the disk.
    pub subtree: [Option<Id>; 2],
    pub passed_over: PassedOver,
    /// Files in history that no walk meets, such as an ignored one that a tool wrote.
    strays: Vec<(WorkPath, Blob)>,
}

impl CleanScanCache {
    pub fn new(footprint: Footprint) -> CleanScanCache {
        CleanScanCache { footprint, subtree: [None; 2], passed_over: PassedOver::default(), strays: Vec::new() }
    }

    /// With what the pass went on to read. None if stat data cannot vouch for all of that.
    pub(super) fn completed(
        mut self,
        seen: &BTreeMap<WorkPath, OnDisk>,
        strays: Vec<WorkPath>,
        passed_over: &PassedOver,
    ) -> Option<CleanScanCache> {
        for path in strays {
            match seen.get(&path)? {
                OnDisk::Absent { .. } => {}
                OnDisk::Blob(blob) if !blob.link => self.strays.push((path, *blob)),
                _ => return None,
            }
        }
        self.passed_over = passed_over.clone();
        let is_unsure = seen.values().any(|seen| matches!(seen, OnDisk::Unknown(_) | OnDisk::HiddenLink(_)));
        (!is_unsure).then_some(self)
    }

    pub fn still_holds(&self, view: &View, mount: &str, stats: &StatCache) -> bool {
        let root = WorkPath::root(mount);
        view.record().roots.get(mount).is_some_and(|record| record.survey.is_some())
            && view.drafts_within(&root).is_empty()
            && view.tree().and_then(|tree| tree.fingerprint(&root)).is_ok_and(|subtree| subtree == self.subtree)
            && self.strays.iter().all(|(path, blob)| is_still(view, stats, path, *blob))
            && self.footprint.still_holds(&view.gate)
    }
}

/// Whether the file's stat data vouches for `blob`.
fn is_still(view: &View, stats: &StatCache, path: &WorkPath, blob: Blob) -> bool {
    let (Ok(mount), Ok(Probe::At(place))) = (view.gate.mount(path.mount()), view.gate.probe(path)) else {
        return false;
    };
    let meta = place.leaf().filter(|meta| meta.kind == Kind::File);
    let known = meta.and_then(|meta| view.known_by_stat(mount, path, &meta, Some(stats), Some(blob.id)));
    matches!(known, Some(OnDisk::Blob(now)) if now == blob)
}
