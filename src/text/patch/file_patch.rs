//! What a patch does to one file.

use super::hunk::Hunk;

/// What a patch does to one file. A patch may name a file more than once, and then means one after the other.
#[derive(Clone, Debug, Default)]
pub struct FilePatch {
    /// Absent for a file that is created.
    pub from: Option<String>,
    /// Absent for a file that is deleted.
    pub to: Option<String>,
    /// Whether `from` stays, where `to` differs from it.
    pub copy: bool,
    /// Git's new mode: 0o100644, 0o100755 or 0o120000.
    pub mode: Option<u32>,
    /// Whether the file is created if it is missing: a plain header, and one hunk that starts from nothing.
    pub may_create: bool,
    pub(super) hunks: Vec<Hunk>,
    /// Two names that `settle_names` has yet to choose between.
    pub(super) pair: Option<Pair>,
    /// What was overlooked or assumed in reading it.
    pub(super) notes: Vec<String>,
}

impl FilePatch {
    pub fn hunk_count(&self) -> usize {
        self.hunks.len()
    }
}

/// The two names of a header, which differ.
#[derive(Clone, Debug)]
pub(super) struct Pair {
    pub old: String,
    pub new: String,
    /// Whether a program wrote the header. It compared two files, where a model may mean a move.
    pub is_comparison: bool,
}
