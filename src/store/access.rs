//! Where a run may write.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::boundary::SCRATCH;
use crate::path::WorkPath;

/// The directories that may be written. None is all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Access(pub Option<Vec<WorkPath>>);

impl Access {
    pub fn is_read_only(&self) -> bool {
        self.0.as_ref().is_some_and(Vec::is_empty)
    }

    /// A run may always write in its own scratch folder.
    pub fn allows(&self, path: &WorkPath) -> bool {
        path.mount() == SCRATCH || self.0.as_ref().is_none_or(|dirs| dirs.iter().any(|dir| path.is_within(dir)))
    }

    /// The parts of `scope` that may be written, none of them within another.
    pub fn narrow(&self, scope: &WorkPath) -> Vec<WorkPath> {
        if self.allows(scope) {
            return vec![scope.clone()];
        }
        let inside: BTreeSet<&WorkPath> = self.0.iter().flatten().filter(|dir| dir.is_within(scope)).collect();
        let is_outermost = |dir: &&WorkPath| !dir.ancestors().any(|above| inside.contains(&above));
        inside.iter().copied().filter(is_outermost).cloned().collect()
    }
}
