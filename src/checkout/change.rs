//! What happened to one file.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::path::WorkPath;
use crate::store::{Blob, ConflictKind, Delta, Id};
use crate::text::HunkText;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(export)]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

impl ChangeKind {
    pub fn between(existed: bool, exists: bool) -> ChangeKind {
        match (existed, exists) {
            (false, _) => ChangeKind::Created,
            (true, true) => ChangeKind::Modified,
            (true, false) => ChangeKind::Deleted,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Change {
    pub path: WorkPath,
    pub kind: ChangeKind,
}

impl Change {
    pub fn between(path: &WorkPath, old: Option<Blob>, new: Option<Blob>) -> Change {
        Change { path: path.clone(), kind: ChangeKind::between(old.is_some(), new.is_some()) }
    }
}

impl From<&Delta> for Change {
    fn from(delta: &Delta) -> Change {
        Change::between(&delta.path, delta.old, delta.new)
    }
}

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Conflict {
    pub path: WorkPath,
    #[ts(inline)]
    pub kind: ConflictKind,
    /// The hash of what is there now; null if nothing is.
    #[ts(optional = false)]
    pub current_hash: Option<Id>,
    /// For text: both sides between git's conflict markers. It is never written to disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked: Option<String>,
}

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export, optional_fields)]
pub struct FileDiff {
    pub path: WorkPath,
    pub kind: ChangeKind,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    pub binary: bool,
    /// A unified diff. For UTF-8 text, `git apply` accepts it.
    pub patch: String,
    /// When asked for. A created, deleted or binary file is one hunk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<Hunk>>,
}

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Hunk {
    /// For the `hunks` of an `undo`, a `redo`, a `commit` or a `merge`.
    pub id: String,
    #[serde(flatten)]
    pub text: HunkText,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(type = "true", optional)]
    pub undone: Option<bool>,
}
