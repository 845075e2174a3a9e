//! Asking which file a descriptor or a name stands for, and whether it is locked.

use std::fs::File;
use std::os::fd::AsRawFd;

use rustix::fs::{self, AtFlags, Stat};

use super::Dir;
use crate::disk::lock_types::{FileId, Lock};

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn id_in(stat: Stat) -> FileId {
    (stat.st_dev as u64, stat.st_ino as u64)
}

pub(in crate::disk) fn file_id(file: &File) -> Option<FileId> {
    fs::fstat(file).ok().map(id_in)
}

pub(in crate::disk) fn file_id_at(dir: &Dir, name: &str) -> Option<FileId> {
    fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).ok().map(id_in)
}

/// A POSIX lock on any part of the file. Unlike `F_GETLK`, this call tells of the process's own too.
pub(in crate::disk) fn lock_on(file: &File) -> Option<Lock> {
    // SAFETY: the struct is all integers. With zeros it asks about the whole file.
    let mut query: libc::flock = unsafe { std::mem::zeroed() };
    query.l_type = libc::F_WRLCK as _;
    // SAFETY: the descriptor is open, and the call writes only within `query`.
    let is_answered = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &mut query) } == 0;
    let is_exclusive = query.l_type == libc::F_WRLCK as libc::c_short;
    let is_locked = is_answered && query.l_type != libc::F_UNLCK as libc::c_short;
    is_locked.then_some(if is_exclusive { Lock::Exclusive } else { Lock::Shared })
}
