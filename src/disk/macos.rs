//! macOS: no `openat2`, and disks that fold names unless shown otherwise.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::{self, FileType};
use rustix::io::Errno;

use super::unix::nanoseconds;
use super::{Dir, Identity, Meta};
use crate::task::Task;

pub const STATE_IN_HOME: &str = "Library/Application Support";
/// FSEvents merges and reorders events.
pub const EVENTS_ARE_ORDERED: bool = false;

pub fn kernel_resolves() -> bool {
    false
}

pub fn open_by_kernel(_: &Dir, _path: &str) -> io::Result<Option<Dir>> {
    Ok(None)
}

pub fn each_entry(fd: OwnedFd, mut visit: impl FnMut(&[u8], FileType) -> io::Result<()>) -> io::Result<()> {
    for entry in fs::Dir::new(fd)? {
        let entry = entry?;
        visit(entry.file_name().to_bytes(), entry.file_type())?;
    }
    Ok(())
}

impl Dir {
    pub fn identity(&self) -> io::Result<Identity> {
        let stat = fs::fstat(self)?;
        // A disk that keeps no time of birth gives 0 or -1.
        let born_ns = (stat.st_birthtime > 0).then(|| nanoseconds(stat.st_birthtime, stat.st_birthtime_nsec));
        Ok(Identity { device: stat.st_dev as u64, inode: stat.st_ino, born_ns })
    }

    pub fn set_mode_of(&self, name: &str, mode: u32) -> io::Result<()> {
        Ok(fs::chmodat(self, name, fs::Mode::from_raw_mode(mode as _), fs::AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// False only where the disk is known to tell all names apart.
    pub(super) fn may_fold(&self) -> bool {
        true
    }

    /// Whether every change to this disk passes through this kernel, and so is an event.
    pub fn is_local(&self) -> bool {
        fs::fstatfs(self).is_ok_and(|stat| stat.f_flags & libc::MNT_LOCAL as u32 != 0)
    }
}

/// A plain `fsync` hands the data to the drive without waiting for it to be stored.
pub fn start_writeback(file: &File) {
    _ = fs::fsync(file);
}

/// The one disk that is trusted to swap names. A driver that ignored the flag would replace the file instead.
pub fn is_apfs(dir: &Dir) -> bool {
    fs::fstatfs(dir).is_ok_and(|stat| stat.f_fstypename.map(|letter| letter as u8).starts_with(b"apfs\0"))
}

/// By `clonefile` where the disk has it.
pub fn copy_file(
    may_reflink: &AtomicBool,
    source: &File,
    _: &Meta,
    to: &Dir,
    name: &str,
    task: &Task,
) -> io::Result<File> {
    // A clone has its source's flags, and a locked one could be neither finished nor removed.
    const LOCKED: u32 = libc::UF_IMMUTABLE | libc::UF_APPEND | libc::SF_IMMUTABLE | libc::SF_APPEND;
    if may_reflink.load(Relaxed) && fs::fstat(source)?.st_flags & LOCKED == 0 {
        match fs::fclonefileat(source, to, name, fs::CloneFlags::NOFOLLOW | fs::CloneFlags::NOOWNERCOPY) {
            Ok(()) => return Ok(to.open_for_reading(name)?.0),
            Err(Errno::NOTSUP | Errno::XDEV) => may_reflink.store(false, Relaxed),
            // The failure concerns only this file. If it matters, the plain copy will report it.
            Err(_) => {}
        }
    }
    super::plain_copy::copy_in_steps(source, to, name, task)
}

/// Gives `to` the ACL and the extended attributes of `from`.
pub fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let wanted = libc::COPYFILE_ACL | libc::COPYFILE_XATTR;
    // SAFETY: both descriptors are open for as long as they are borrowed, and a null state is allowed.
    let failed = unsafe { libc::fcopyfile(from.as_raw_fd(), to.as_raw_fd(), std::ptr::null_mut(), wanted) } != 0;
    match failed.then(io::Error::last_os_error) {
        Some(error) if error.raw_os_error() != Some(libc::ENOTSUP) => Err(error),
        _ => Ok(()),
    }
}
