//! What the last fork found in each mount and in history, so that the next one has only to see what differs.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::boundary::Listing;
use crate::checkout::View;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Blob, Id};

/// By the mount's root.
pub type Findings = Mutex<BTreeMap<WorkPath, Finding>>;

#[derive(Default)]
pub struct Finding {
    /// With the paths that the fork shared, and so did not enter.
    pub on_disk: Option<(Vec<WorkPath>, Listing)>,
    pub in_history: HeldFiles,
}

#[derive(Default)]
pub struct HeldFiles {
    tree: Option<Id>,
    pub files: BTreeMap<WorkPath, Blob>,
}

impl HeldFiles {
    /// Reads only the parts of the view's tree that differ.
    pub fn catch_up(&mut self, view: &View, root: &WorkPath) -> Result<()> {
        let objects = &view.store.objects;
        let tree = view.tree()?;
        // A collection may have dropped the earlier one.
        let earlier = self.tree.filter(|id| objects.contains(*id));
        match earlier.and_then(|id| objects.tree(Some(id)).diff(tree, root).ok()) {
            None => self.files = tree.files(root)?.into_iter().collect(),
            Some(deltas) => deltas.into_iter().for_each(|delta| match delta.new {
                Some(blob) => _ = self.files.insert(delta.path, blob),
                None => _ = self.files.remove(&delta.path),
            }),
        }
        self.tree = tree.root();
        Ok(())
    }
}
