//! A file's kind, times, mode and owner.

use std::fs::File;
use std::io;

use rustix::fs::{self, FileType, Mode, Stat};

use crate::disk::{Kind, Meta};

pub(super) fn kind(file_type: FileType) -> Kind {
    match file_type {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Dir,
        FileType::Symlink => Kind::Link,
        _ => Kind::Special,
    }
}

pub(in crate::disk) fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
pub(super) fn meta(stat: &Stat) -> Meta {
    Meta {
        kind: kind(FileType::from_raw_mode(stat.st_mode)),
        size: stat.st_size as u64,
        mode: stat.st_mode as u32 & 0o777,
        mtime_ns: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        ctime_ns: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        inode: stat.st_ino as u64,
        owner: (stat.st_uid, stat.st_gid),
        names: (stat.st_nlink as u64).try_into().unwrap_or(u16::MAX),
    }
}

pub fn meta_of(file: &File) -> io::Result<Meta> {
    Ok(meta(&fs::fstat(file)?))
}

/// Gives a new file a mode, and the owner of the one it replaces, as far as the disk and this user's rights go.
/// The caller reads back the mode that it got.
pub fn adopt_attributes(file: &File, mode: u32, owner: Option<(u32, u32)>) {
    if let Some((user, group)) = owner
        && std::os::unix::fs::fchown(file, Some(user), Some(group)).is_err()
    {
        _ = std::os::unix::fs::fchown(file, None, Some(group));
    }
    _ = fs::fchmod(file, Mode::from_raw_mode(mode as _));
}

/// Whether this process can make a file another user's.
pub fn may_give_away() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn own_user() -> Option<(u32, u32)> {
    Some((rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()))
}
