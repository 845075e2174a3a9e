//! What the store holds of a fork.

use crate::checkout::View;
use crate::error::{Code, Error, Result};
use crate::store::ForkRecord;

/// Git stops its search for a repository at this file, and finds none.
pub(super) const GIT_STOP: &[u8] = b"gitdir: this-folder-is-a-fork-and-no-repository\n";

/// The fork's versions, and the tree that it shares with the workspace.
pub(super) fn refs_of(number: u64) -> [String; 2] {
    ["head", "base"].map(|role| format!("refs/mountkeep/forks/{number}/{role}"))
}

pub(super) fn fork_record<'a>(view: &'a View) -> Result<&'a ForkRecord> {
    view.record().fork.as_ref().ok_or_else(|| Code::InvalidArgument.error("Only a fork can do this."))
}

pub(super) fn io_failure(error: std::io::Error) -> Error {
    Error::io(&error, "the folder for forks")
}
