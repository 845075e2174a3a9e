//! What a change or a pass tells its caller.

use serde::Serialize;

use super::change::{Change, Conflict, FileDiff};
use super::compare::{self, Comparison};
use super::preview::Hashes;
use crate::boundary::{Incomplete, PassedOver};
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::Id;
use crate::task::Task;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Id>,
    pub on_disk: bool,
    pub passed_over: PassedOver,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<Incomplete>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diffs: Option<Vec<FileDiff>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Hashes>,
    /// What `diffs` is yet to be made from.
    #[serde(skip)]
    pub to_preview: Vec<Comparison>,
}

#[derive(Debug, Default, Serialize)]
pub struct Merged {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub conflicts: Vec<Conflict>,
    /// Files where the two sides' changes touch, which git would have left to a person.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub adjacent: Vec<WorkPath>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pass {
    pub changes: Vec<Change>,
    pub conflicts: Vec<Conflict>,
    /// Files where the two sides' changes touch, which git would have left to a person.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub adjacent: Vec<WorkPath>,
    pub passed_over: PassedOver,
    pub incomplete: Vec<Incomplete>,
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
