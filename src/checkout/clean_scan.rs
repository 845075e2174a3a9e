//! What a pass over a whole mount remembers, so that the next can see that nothing changed without reading a tree.

use super::view::View;
use crate::boundary::{Footprint, PassedOver};
use crate::path::WorkPath;
use crate::store::Id;

pub struct CleanScanCache {
    pub footprint: Footprint,
    /// The mount's files in the branch, which then agreed with the disk.
    pub subtree: [Option<Id>; 2],
    pub passed_over: PassedOver,
}

impl CleanScanCache {
    pub fn new(footprint: Footprint) -> CleanScanCache {
        CleanScanCache { footprint, subtree: [None; 2], passed_over: PassedOver::default() }
    }

    pub fn still_holds(&self, view: &View, mount: &str) -> bool {
        let root = WorkPath::root(mount);
        view.record().roots.get(mount).is_some_and(|record| record.survey.is_some())
            && view.drafts_within(&root).is_empty()
            && view.tree().and_then(|tree| tree.fingerprint(&root)).is_ok_and(|subtree| subtree == self.subtree)
            && self.footprint.still_holds(&view.gate)
    }
}
