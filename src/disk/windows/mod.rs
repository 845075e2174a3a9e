//! Windows: the native calls, since only they open a name beneath a handle.

mod dir;
mod links;
mod listing;
mod meta;
mod nt;
mod paths;
mod rename;
mod reparse;
mod security;
mod store_files;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicBool;

pub use dir::Dir;
pub use listing::listed_name;
pub use meta::{adopt_attributes, meta_of, own_user};
pub use nt::is_link_refusal;
pub use paths::{canonicalize, host_form, slashed, split_path, state_directory};
pub use security::copy_attributes;
pub use store_files::{
    create_private_dir, default_file_mode, meta_at, read_at, remove_mapped, replace_file, sync_content, sync_directory,
    sync_file, write_at,
};

use super::Meta;
use super::lock_types::{FileId, Lock};
use crate::task::Task;

/// A write is reported only when it leaves the cache, so no later event proves that it has been.
pub const EVENTS_ARE_ORDERED: bool = false;

pub fn kernel_resolves() -> bool {
    false
}

pub fn open_by_kernel(_: &Dir, _path: &str) -> io::Result<Option<Dir>> {
    Ok(None)
}

/// Locks belong to a handle here, so closing ours harms nobody's.
pub(super) fn lock_on(_: &File) -> Option<Lock> {
    None
}

pub(super) fn file_id(_: &File) -> Option<FileId> {
    None
}

pub(super) fn file_id_at(_: &Dir, _name: &str) -> Option<FileId> {
    None
}

/// A file has no owner that we keep.
pub fn may_give_away() -> bool {
    false
}

/// Windows has no flush that does not wait.
pub fn start_writeback(_: &File) {}

pub fn copy_file(
    _may_reflink: &AtomicBool,
    source: &File,
    _: &Meta,
    to: &Dir,
    name: &str,
    task: &Task,
) -> io::Result<File> {
    super::plain_copy::copy_in_steps(source, to, name, task)
}
