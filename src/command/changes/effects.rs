//! What a command's caller is told of its changes.

use std::collections::BTreeSet;

use serde::Serialize;
use ts_rs::TS;

use crate::checkout::Change;
use crate::path::WorkPath;

#[derive(Clone, Copy, Default, PartialEq, Serialize, TS)]
pub struct Displaced {
    pub kept: usize,
    pub lost: usize,
}

#[derive(Default)]
pub struct Effects {
    pub changes: Vec<Change>,
    pub displaced: Displaced,
    pub notes: Vec<String>,
}

/// What a trace has shown, beside the changes that history takes.
#[derive(Default)]
pub struct Traced {
    /// Its `changes` are the files that it made oversize.
    pub effects: Effects,
    /// The protected files that it made, and that are still there.
    pub planted: BTreeSet<WorkPath>,
    /// Folders that hold all that it has put into the trash.
    pub trash: Vec<WorkPath>,
    pub has_gap: bool,
}
