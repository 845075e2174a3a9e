//! What happened to one file.

use serde::Serialize;

use crate::path::WorkPath;
use crate::store::{Blob, ConflictKind, Delta, Id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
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

#[derive(Clone, Debug, Serialize)]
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

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Conflict {
    pub path: WorkPath,
    pub kind: ConflictKind,
    pub current_hash: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileDiff {
    pub path: WorkPath,
    pub kind: ChangeKind,
    pub added: usize,
    pub removed: usize,
    pub binary: bool,
    pub patch: String,
}
