//! Linux: `openat2`, `statx`, and what its file systems are known to do.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::inotify::{self, WatchFlags};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RawDir, ResolveFlags, SeekFrom, StatxFlags};
use rustix::io::Errno;
use xattr::FileExt;

use super::unix::{SEARCH, nanoseconds};
use super::{Attributes, Dir, Identity, Meta, Ownership};
use crate::task::Task;

pub const STATE_IN_HOME: &str = ".local/state";
/// inotify has one queue, so an event proves that all earlier ones were delivered.
pub const EVENTS_ARE_ORDERED: bool = true;

const ACL: &str = "system.posix_acl_access";

const EXT4: u32 = 0xEF53;
const TMPFS: u32 = 0x0102_1994;
const F2FS: u32 = 0xF2F5_2010;
const BTRFS: u32 = 0x9123_683E;
const XFS: u32 = 0x5846_5342;
const ZFS: u32 = 0x2FC1_2FC1;
const OVERLAY: u32 = 0x794C_7630;
const CASEFOLD_FLAG: u32 = 0x4000_0000;

/// False before Linux 5.6, and under a seccomp filter that does not know the call.
pub fn kernel_resolves() -> bool {
    fs::openat2(fs::CWD, "/", SEARCH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok()
}

/// Opens the path in one call, through no link. After None, the caller opens it name by name to learn what is wrong.
pub fn open_absolute(path: &str) -> Option<Dir> {
    let open = || fs::openat2(fs::CWD, path, SEARCH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok();
    (path.starts_with('/') && !path.contains("/..")).then(open)?.map(Dir::from_fd)
}

/// None where the path has to be opened one name at a time.
pub fn open_by_kernel(dir: &Dir, path: &str) -> io::Result<Option<Dir>> {
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    match fs::openat2(dir, path, SEARCH | OFlags::CLOEXEC, Mode::empty(), resolve) {
        // A concurrent rename made the kernel give up, or a seccomp filter was installed after the probe.
        Err(Errno::AGAIN | Errno::XDEV | Errno::NOSYS | Errno::PERM) => Ok(None),
        opened => Ok(Some(Dir::from_fd(opened?))),
    }
}

pub fn each_entry(fd: OwnedFd, mut visit: impl FnMut(&[u8], FileType) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = [MaybeUninit::uninit(); 32 * 1024];
    let mut entries = RawDir::new(fd, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        visit(entry.file_name().to_bytes(), entry.file_type())?;
    }
    Ok(())
}

impl Dir {
    /// Has `inotify` report each close after an open for writing, of this file or of any in this folder. Returns its
    /// number in the events.
    pub fn watch_closes(&self, name: &str, inotify: BorrowedFd) -> io::Result<i32> {
        let events = WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW;
        Ok(inotify::add_watch(inotify, self.through_proc(name), events)?)
    }

    pub fn ownership(&self, name: &str) -> io::Result<Ownership> {
        let path = self.through_proc(name);
        let attributes = kept_attributes(xattr::list(&path), |name| xattr::get(&path, name));
        Ok(Ownership { owner: self.stat(name)?.owner, attributes })
    }

    pub fn set_ownership(&self, name: &str, wanted: &Ownership) -> io::Result<()> {
        let path = self.through_proc(name);
        let now = self.ownership(name)?;
        for unwanted in now.attributes.keys().filter(|name| !wanted.attributes.contains_key(*name)) {
            xattr::remove(&path, unwanted)?;
        }
        // The ACL comes last, as it may take away the right to set the others.
        wanted.attributes.iter().rev().try_for_each(|(name, value)| xattr::set(&path, name, value))?;
        if now.owner == wanted.owner { Ok(()) } else { self.set_owner(name, wanted.owner) }
    }

    /// For the calls that take no handle on a folder.
    fn through_proc(&self, name: &str) -> String {
        format!("/proc/self/fd/{}/{name}", self.as_fd().as_raw_fd())
    }

    pub fn identity(&self) -> io::Result<Identity> {
        match fs::statx(self, "", AtFlags::EMPTY_PATH, StatxFlags::INO | StatxFlags::BTIME) {
            Ok(stat) => Ok(Identity {
                device: fs::makedev(stat.stx_dev_major, stat.stx_dev_minor),
                inode: stat.stx_ino,
                born_ns: (stat.stx_mask & StatxFlags::BTIME.bits() != 0)
                    .then(|| nanoseconds(stat.stx_btime.tv_sec, stat.stx_btime.tv_nsec.into())),
            }),
            // An old kernel, or a filter that does not know the call.
            Err(Errno::NOSYS | Errno::PERM) => {
                let stat = fs::fstat(self)?;
                Ok(Identity { device: stat.st_dev, inode: stat.st_ino, born_ns: None })
            }
            Err(errno) => Err(errno.into()),
        }
    }

    /// Follows no link, and needs no right to read. `fchmodat` has a flag for that only from Linux 6.6.
    pub fn set_mode_of(&self, name: &str, mode: u32) -> io::Result<()> {
        let handle = fs::openat(self, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
        Ok(fs::chmod(format!("/proc/self/fd/{}", handle.as_raw_fd()), Mode::from_raw_mode(mode))?)
    }

    /// False only where the disk is known to tell all names apart.
    pub fn may_fold(&self) -> bool {
        match file_system(self) {
            Some(BTRFS) => false,
            // These fold a directory at a time, by a flag that a kernel too old to fold may not report.
            Some(EXT4 | TMPFS | F2FS | OVERLAY) => match self.reopen().map(fs::ioctl_getflags) {
                Ok(Ok(flags)) => flags.bits() & CASEFOLD_FLAG != 0,
                Ok(Err(_)) => false,
                Err(_) => true,
            },
            _ => true,
        }
    }

    /// Whether every change to this disk passes through this kernel, and so is an event.
    pub fn is_local(&self) -> bool {
        matches!(file_system(self), Some(EXT4 | TMPFS | F2FS | BTRFS | XFS | ZFS | OVERLAY))
    }
}

fn file_system(dir: &Dir) -> Option<u32> {
    fs::fstatfs(dir).ok().map(|stat| stat.f_type as u32)
}

/// Sends a file's data to the disk without waiting. ext4 does this itself before a plain rename over a file, so
/// that a power cut cannot leave it empty, but not before an exchange.
pub fn start_writeback(file: &File) {
    // SAFETY: the call takes no pointer, and the descriptor is open for as long as `file` is borrowed.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

/// By reflink where the disk has it, and otherwise inside the kernel. Holes stay holes.
pub fn copy_file(
    may_reflink: &AtomicBool,
    source: &File,
    meta: &Meta,
    to: &Dir,
    name: &str,
    task: &Task,
) -> io::Result<File> {
    const STEP: u64 = 16 << 20;
    let mut file = to.create_file(name, true)?;
    if meta.size == 0 || (may_reflink.load(Relaxed) && fs::ioctl_ficlone(&file, source).is_ok()) {
        return Ok(file);
    }
    may_reflink.store(false, Relaxed);
    let mut offset = 0;
    let may_have_holes = meta.size > STEP / 16;
    while offset < meta.size {
        task.check().map_err(io::Error::other)?;
        let mut end = meta.size;
        if may_have_holes {
            offset = match fs::seek(source, SeekFrom::Data(offset)) {
                Err(Errno::NXIO) => break,
                start => start.unwrap_or(offset),
            };
            end = fs::seek(source, SeekFrom::Hole(offset)).unwrap_or(end);
        }
        let length = end.saturating_sub(offset).min(STEP);
        let copied =
            match fs::copy_file_range(source, Some(&mut { offset }), &file, Some(&mut { offset }), length as usize) {
                Ok(copied) => copied as u64,
                // Between two file systems, or on one that cannot.
                Err(Errno::XDEV | Errno::NOSYS | Errno::INVAL | Errno::OPNOTSUPP | Errno::PERM) => {
                    fs::seek(source, SeekFrom::Start(offset)).and_then(|_| fs::seek(&file, SeekFrom::Start(offset)))?;
                    io::copy(&mut io::Read::take(source, length), &mut file)?
                }
                Err(errno) => return Err(errno.into()),
            };
        if copied == 0 {
            // It has shrunk meanwhile.
            return Ok(file);
        }
        offset += copied;
    }
    if may_have_holes {
        file.set_len(meta.size)?;
    }
    Ok(file)
}

/// Gives `to` the ACL and the extended attributes of `from`, and no ACL if that has none.
pub fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    /// These are valid only for the old content, and the kernel drops them on any write too.
    const TIED_TO_CONTENT: [&str; 3] = ["security.capability", "security.ima", "security.evm"];

    let mut names: Vec<OsString> = match from.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(()),
        names => names?.filter(|name| !TIED_TO_CONTENT.iter().any(|tied| name == tied)).collect(),
    };
    if !names.iter().any(|name| name == ACL) {
        // The new file may have inherited an ACL from its folder.
        _ = to.remove_xattr(ACL);
    }
    // Last, as it may take away the right to set the others.
    names.sort_by_key(|name| name == ACL);
    for name in names {
        let Some(value) = from.get_xattr(&name)? else { continue };
        let is_label = name.as_encoded_bytes().starts_with(b"security.");
        match to.set_xattr(&name, &value) {
            // A move to a disk that has none.
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
            // The system labels a new file by its own policy.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && is_label => {}
            copied => copied?,
        }
    }
    Ok(())
}

pub fn attributes_of(file: &File) -> Attributes {
    kept_attributes(file.list_xattr(), |name| file.get_xattr(name))
}

fn kept_attributes(names: io::Result<xattr::XAttrs>, get: impl Fn(&str) -> io::Result<Option<Vec<u8>>>) -> Attributes {
    let names = names.into_iter().flatten().filter_map(|name| name.into_string().ok());
    let wanted = names.filter(|name| name.starts_with("user.") || name.starts_with("system.posix_acl_"));
    wanted.filter_map(|name| get(&name).ok()?.map(|value| (name, value))).collect()
}

/// As far as the disk allows. The ACL comes last, as it may take away the right to set the others.
pub fn restore_attributes(file: &File, attributes: &Attributes) {
    attributes.iter().rev().for_each(|(name, value)| _ = file.set_xattr(name, value));
}

/// Whether any process has the file open for writing: the kernel then refuses a read lease. Always
/// false for another user's file.
pub(super) fn is_open_for_writing(file: &File) -> bool {
    const F_SETSIG: libc::c_int = 10;
    let fd = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: the descriptor is open, and these commands take plain numbers.
    unsafe {
        // If a writer opens the file during the lease, the kernel sends a signal. The default one would end the host.
        if libc::fcntl(fd, F_SETSIG, libc::SIGURG) != 0 {
            return false;
        }
        if libc::fcntl(fd, libc::F_SETLEASE, libc::F_RDLCK) != 0 {
            return io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN);
        }
        libc::fcntl(fd, libc::F_SETLEASE, libc::F_UNLCK);
    }
    false
}

pub(super) fn admit_by_acl(folder: &Path, user: u32) -> io::Result<()> {
    const VERSION: u32 = 2;
    const NO_ID: u32 = u32::MAX;
    // The kernel's tags for the owner, one user, the group, the mask and all others, each with its rights.
    let entries: [(u16, u16, u32); 5] = [(1, 7, NO_ID), (2, 5, user), (4, 0, NO_ID), (16, 5, NO_ID), (32, 0, NO_ID)];
    let mut acl = VERSION.to_le_bytes().to_vec();
    for (tag, rights, id) in entries {
        acl.extend(tag.to_le_bytes().into_iter().chain(rights.to_le_bytes()).chain(id.to_le_bytes()));
    }
    xattr::set(folder, ACL, &acl)
}
