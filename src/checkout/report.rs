//! What a change or a pass tells its caller.

use serde::Serialize;
use ts_rs::TS;

use super::change::{Change, Conflict, FileDiff};
use super::compare::{self, Comparison};
use crate::boundary::{Incomplete, PassedOver};
use crate::error::Result;
use crate::options::Hashes;
use crate::path::WorkPath;
use crate::store::Id;
use crate::task::Task;

/// What a change did or, in a dry run, would do.
#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Receipt {
    pub changes: Vec<Change>,
    /// The new version. Absent where history did not move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Id>,
    /// False while the change is a draft.
    pub on_disk: bool,
    #[ts(type = "PassedOver[]")]
    pub passed_over: PassedOver,
    /// From a restore, undo or merge: what could not be looked at, such as a database in use, or could not be put back
    /// from the trash or into a read-only mount. It was left as it is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<Incomplete>>")]
    pub incomplete: Vec<Incomplete>,
    /// From a dry run: what to show a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diffs: Option<Vec<FileDiff>>,
    /// From a dry run: what to pass back as `ifHashes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Hashes>,
    /// What `diffs` is yet to be made from.
    #[serde(skip)]
    pub to_preview: Vec<Comparison>,
}

/// With any conflict, nothing changed.
#[derive(Debug, Default, Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Merged {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub conflicts: Vec<Conflict>,
    /// Files that merged although the two sides' changes touch, which git would have left to a person.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<WorkPath>>")]
    pub adjacent: Vec<WorkPath>,
    /// From `undo`: what changed while the run's commands ran but could be credited to nobody. It was left alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<Change>>")]
    pub uncredited: Vec<Change>,
}

/// The outcome of one comparison of disk and history.
#[derive(Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Pass {
    pub changes: Vec<Change>,
    pub conflicts: Vec<Conflict>,
    /// As in `Merged`: drafts that merged with a change on disk that touches them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<WorkPath>>")]
    pub adjacent: Vec<WorkPath>,
    #[ts(type = "PassedOver[]")]
    pub passed_over: PassedOver,
    pub incomplete: Vec<Incomplete>,
    /// The new version. Absent where history did not move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Id>,
}

impl Pass {
    /// Adds a later pass over other files.
    pub(super) fn absorb(&mut self, mut later: Pass) {
        self.changes.append(&mut later.changes);
        self.changes.sort_by(|a, b| a.path.cmp(&b.path));
        self.conflicts.append(&mut later.conflicts);
        self.adjacent.append(&mut later.adjacent);
        self.incomplete.append(&mut later.incomplete);
        self.passed_over.absorb(later.passed_over);
        self.version = later.version.or(self.version);
    }
}

impl Receipt {
    /// Gives a dry run its diffs. Not under the lock.
    pub fn work_out_diffs(&mut self, task: &Task) -> Result<()> {
        if self.diffs.is_some() {
            self.diffs = Some(compare::preview(std::mem::take(&mut self.to_preview), task)?);
        }
        Ok(())
    }
}

impl AsMut<Receipt> for Receipt {
    fn as_mut(&mut self) -> &mut Receipt {
        self
    }
}
