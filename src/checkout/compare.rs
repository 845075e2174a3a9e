//! Diffs of files. What they need is gathered first, so that they can be worked out after the lock is released.

use super::blobs::InMemory;
use super::change::{ChangeKind, FileDiff, Hunk};
use super::hunks::Cut;
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Blob, Delta, Objects};
use crate::task::Task;
use crate::text::{self, Detail};

/// Of the patches in one result. JavaScript's strings end at four times that, and each copy takes memory.
pub const MAX_DIFF_BYTES: usize = 128 << 20;

/// One file before and after. None is absence.
#[derive(Debug)]
pub enum Comparison {
    Content {
        path: WorkPath,
        old: Option<InMemory>,
        new: Option<InMemory>,
    },
    /// Of a file whose content is not read.
    Opaque {
        path: WorkPath,
        kind: ChangeKind,
    },
}

impl Comparison {
    pub fn of(objects: &Objects, delta: &Delta) -> Result<Comparison> {
        let read = |blob: Option<Blob>| blob.map(|blob| Ok((blob, objects.blob(blob.id)?))).transpose();
        Ok(Comparison::Content { path: delta.path.clone(), old: read(delta.old)?, new: read(delta.new)? })
    }

    pub fn path(&self) -> &WorkPath {
        let (Comparison::Content { path, .. } | Comparison::Opaque { path, .. }) = self;
        path
    }

    pub fn size(&self) -> usize {
        match self {
            Comparison::Content { old, new, .. } => old.iter().chain(new).map(|(_, bytes)| bytes.len()).sum(),
            Comparison::Opaque { .. } => 0,
        }
    }

    pub fn diff(&self, detail: Detail, task: &Task) -> Result<FileDiff> {
        let (path, kind, diff) = match self {
            Comparison::Opaque { path, kind } => (path, *kind, text::Diff { binary: true, ..text::Diff::default() }),
            Comparison::Content { path, old, new } => {
                let [was, is] = [old, new]
                    .map(|side| side.as_ref().map(|(blob, bytes)| text::Side { bytes, git_mode: blob.git_mode() }));
                (
                    path,
                    ChangeKind::between(old.is_some(), new.is_some()),
                    text::diff(path.as_str(), was, is, detail, task),
                )
            }
        };
        let text::Diff { added, removed, binary, patch } = diff;
        task.check().map(|()| FileDiff { path: path.clone(), kind, added, removed, binary, patch, hunks: None })
    }

    pub fn hunks(&self, task: &Task) -> Result<Vec<Hunk>> {
        match self {
            Comparison::Content { path, old, new } => Cut::new(path, old, new, task).shown(),
            Comparison::Opaque { .. } => Ok(Vec::new()),
        }
    }
}

/// Gathers what a dry run is to show.
pub fn gather(comparisons: impl Iterator<Item = Result<Comparison>>) -> Result<Vec<Comparison>> {
    let mut bytes = 0;
    let within_limit = |comparison: Result<Comparison>| {
        bytes += comparison.as_ref().map_or(0, Comparison::size);
        if bytes > 2 * MAX_DIFF_BYTES { Err(too_much_to_preview()) } else { comparison }
    };
    comparisons.map(within_limit).collect()
}

pub fn preview(comparisons: Vec<Comparison>, task: &Task) -> Result<Vec<FileDiff>> {
    let mut bytes = 0;
    let within_limit = |comparison: Comparison| {
        let diff = comparison.diff(Detail::Patch, task)?;
        bytes += diff.patch.len();
        if bytes > MAX_DIFF_BYTES { Err(too_much_to_preview()) } else { Ok(diff) }
    };
    comparisons.into_iter().map(within_limit).collect()
}

fn too_much_to_preview() -> Error {
    Code::TooLarge.error("The change is over the limit of 128 MiB for a dry run. Preview and make it in parts.")
}
