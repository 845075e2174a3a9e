//! An open directory, and opening, making and removing names in it.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rustix::fs::{self, Access, AtFlags, Mode, OFlags};
use rustix::io::Errno;

use super::meta::{meta, meta_of};
use crate::disk::{Meta, finish_file};

/// Needs no read permission on the directory, as a path through it would not.
#[cfg(target_os = "linux")]
pub const SEARCH: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);
const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// An open directory. It stays the same directory whatever happens to its name.
#[derive(Clone, Debug)]
pub struct Dir(Arc<OwnedFd>);

impl Dir {
    pub fn from_fd(fd: OwnedFd) -> Dir {
        Dir(Arc::new(fd))
    }

    /// The start of an absolute path, as [`split_path`](super::split_path) gives it.
    pub fn open_top(top: &str) -> io::Result<Dir> {
        Ok(Dir::from_fd(fs::open(top, SEARCH | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub(in crate::disk) fn open_child(&self, name: impl rustix::path::Arg) -> io::Result<Dir> {
        Ok(Dir::from_fd(fs::openat(self, name, SEARCH | NO_FOLLOW, Mode::empty())?))
    }

    /// Opens the subfolder that a listing gave as an `odd_name`. A link is not followed.
    pub fn open_odd_child(&self, name: &OsStr) -> io::Result<Dir> {
        // Anything but one plain name could lead out of this directory.
        if matches!(name.as_bytes(), b"" | b"." | b"..") || name.as_bytes().contains(&b'/') {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.open_child(name)
    }

    /// A descriptor of its own, to list or sync: the shared one may only be good for searching.
    pub(in crate::disk) fn reopen(&self) -> io::Result<OwnedFd> {
        Ok(fs::openat(self, ".", OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?)
    }

    pub fn meta(&self) -> io::Result<Meta> {
        Ok(meta(&fs::fstat(self)?))
    }

    pub fn stat(&self, name: &str) -> io::Result<Meta> {
        Ok(meta(&fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub(in crate::disk) fn open_for_reading(&self, name: &str) -> io::Result<(File, Meta)> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | NO_FOLLOW;
        let file = File::from(fs::openat(self, name, flags, Mode::empty())?);
        let meta = meta_of(&file)?;
        Ok((file, meta))
    }

    pub fn read_link(&self, name: &str) -> io::Result<Vec<u8>> {
        match fs::readlinkat(self, name, Vec::new()) {
            // No longer a link: the one that was there is gone.
            Err(Errno::INVAL) => Err(io::ErrorKind::NotFound.into()),
            target => Ok(target?.into_bytes()),
        }
    }

    pub fn may_write(&self, name: &str) -> bool {
        fs::accessat(self, name, Access::WRITE_OK, AtFlags::empty()) != Err(Errno::ACCESS)
    }

    /// Fails if the name is taken. A `private` file shows nobody its content before it is given its mode.
    pub fn create_file(&self, name: &str, private: bool) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | NO_FOLLOW;
        Ok(fs::openat(self, name, flags, Mode::from_raw_mode(if private { 0o600 } else { 0o666 }))?.into())
    }

    pub fn create_link(&self, name: &str, target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(OsStr::from_bytes(target), self, name)?)
    }

    pub fn create_dir(&self, name: &str) -> io::Result<()> {
        Ok(fs::mkdirat(self, name, Mode::from_raw_mode(0o777))?)
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        Ok(fs::fchmod(self.reopen()?, Mode::from_raw_mode(mode as _))?)
    }

    #[allow(clippy::unnecessary_cast, reason = "the field's type differs between systems")]
    pub fn mode_of(&self, name: &str) -> io::Result<u32> {
        Ok(fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode as u32 & 0o7777)
    }

    /// Opens a subfolder, and gives its owner all rights to it, whatever it had.
    pub fn open_up(&self, name: &str) -> io::Result<Dir> {
        let open_up = || self.open_child(name).and_then(|dir| dir.set_mode(0o700).map(|()| dir));
        match open_up() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                fs::chmodat(self, name, Mode::RWXU, AtFlags::empty()).map_or(Err(error), |()| open_up())
            }
            opened => opened,
        }
    }

    pub fn set_owner(&self, name: &str, (user, group): (u32, u32)) -> io::Result<()> {
        let user = Some(fs::Uid::from_raw(user));
        let group = Some(fs::Gid::from_raw(group));
        Ok(fs::chownat(self, name, user, group, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub fn set_attributes(&self, mode: u32, mtime_ns: i64) -> io::Result<()> {
        finish_file(&self.reopen()?.into(), mode, mtime_ns).map(drop)
    }

    pub fn set_link_time(&self, name: &str, mtime_ns: i64) -> io::Result<()> {
        let time = fs::Timespec {
            tv_sec: mtime_ns.div_euclid(1_000_000_000),
            tv_nsec: mtime_ns.rem_euclid(1_000_000_000) as _,
        };
        Ok(fs::utimensat(
            self,
            name,
            &fs::Timestamps { last_access: time, last_modification: time },
            AtFlags::SYMLINK_NOFOLLOW,
        )?)
    }

    pub fn hard_link(&self, name: &str, to: &Dir, new_name: &str) -> io::Result<()> {
        Ok(fs::linkat(self, name, to, new_name, AtFlags::empty())?)
    }

    pub fn remove_file(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(self, name, AtFlags::empty())?)
    }

    pub fn remove_dir(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(self, name, AtFlags::REMOVEDIR)?)
    }

    pub fn sync(&self) -> io::Result<()> {
        super::store_files::sync_file(&self.reopen()?.into())
    }
}

impl AsFd for Dir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub fn is_link_refusal(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::LOOP)
}
