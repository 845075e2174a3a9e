//! What Linux and macOS share: the `*at` calls, never following a link.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{DirBuilder, File};
pub use std::fs::{canonicalize, rename as replace_file};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags, RenameFlags, Stat};
use rustix::io::Errno;

use super::locks::{FileId, Lock};
use super::{DirEntry, Identity, Kind, Meta, native};

const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// An open directory. It stays the same directory whatever happens to its name.
#[derive(Clone, Debug)]
pub struct Dir(Arc<OwnedFd>);

impl Dir {
    pub(super) fn from_fd(fd: OwnedFd) -> Dir {
        Dir(Arc::new(fd))
    }

    /// The start of an absolute path, as [`split_path`] gives it.
    pub fn open_top(top: &str) -> io::Result<Dir> {
        Ok(Dir::from_fd(fs::open(top, native::SEARCH | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub(super) fn open_child(&self, name: impl rustix::path::Arg) -> io::Result<Dir> {
        Ok(Dir::from_fd(fs::openat(self, name, native::SEARCH | NO_FOLLOW, Mode::empty())?))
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
    pub(super) fn reopen(&self) -> io::Result<OwnedFd> {
        Ok(fs::openat(self, ".", OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?)
    }

    pub fn identity(&self) -> io::Result<Identity> {
        native::identity(self)
    }

    pub fn meta(&self) -> io::Result<Meta> {
        Ok(meta(&fs::fstat(self)?))
    }

    pub fn stat(&self, name: &str) -> io::Result<Meta> {
        Ok(meta(&fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn list(&self) -> io::Result<Vec<DirEntry>> {
        let mut listed = Vec::new();
        native::each_entry(self.reopen()?, |name, file_type| {
            if matches!(name, b"." | b"..") {
                return Ok(());
            }
            let file_type = match file_type {
                FileType::Unknown => match fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW) {
                    Err(Errno::NOENT) => return Ok(()),
                    stat => FileType::from_raw_mode(stat?.st_mode),
                },
                known => known,
            };
            listed.push(DirEntry::new(OsStr::from_bytes(name).to_owned(), kind(file_type)));
            Ok(())
        })?;
        Ok(listed)
    }

    pub(super) fn open_for_reading(&self, name: &str) -> io::Result<(File, Meta)> {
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

    pub fn set_owner(&self, name: &str, (user, group): (u32, u32)) -> io::Result<()> {
        let user = Some(fs::Uid::from_raw(user));
        let group = Some(fs::Gid::from_raw(group));
        Ok(fs::chownat(self, name, user, group, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub fn set_attributes(&self, mode: u32, mtime_ns: i64) -> io::Result<()> {
        super::finish_file(&self.reopen()?.into(), mode, mtime_ns).map(drop)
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

    /// Renames, and fails with `AlreadyExists` rather than replace anything.
    pub fn rename_new(&self, name: &str, to: &Dir, new_name: &str) -> io::Result<()> {
        match fs::renameat_with(self, name, to, new_name, RenameFlags::NOREPLACE) {
            Err(errno) if is_unsupported(errno) => {}
            renamed => return Ok(renamed?),
        }
        // Linking refuses a taken name too.
        match fs::linkat(self, name, to, new_name, AtFlags::empty()) {
            Ok(()) => return self.remove_file(name),
            Err(Errno::EXIST) => return Err(Errno::EXIST.into()),
            Err(_) => {}
        }
        // A disk with neither leaves only a look before the rename.
        match to.find(new_name)? {
            Some(_) => Err(Errno::EXIST.into()),
            None => Ok(fs::renameat(self, name, to, new_name)?),
        }
    }

    /// Swaps two names in one step. False where the disk cannot.
    pub fn exchange(&self, name: &str, other: &Dir, other_name: &str) -> io::Result<bool> {
        #[cfg(not(target_os = "linux"))]
        if !native::is_apfs(self) {
            return Ok(false);
        }
        match fs::renameat_with(self, name, other, other_name, RenameFlags::EXCHANGE) {
            Err(errno) if is_unsupported(errno) => Ok(false),
            swapped => Ok(swapped.map(|()| true)?),
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        File::from(self.reopen()?).sync_all()
    }

    /// False only where the disk is known to tell all names apart.
    pub(super) fn may_fold(&self) -> bool {
        native::may_fold(self)
    }

    /// Whether every change to this disk passes through this kernel, and so is an event.
    pub fn is_local(&self) -> bool {
        native::is_local(self)
    }
}

impl AsFd for Dir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn is_unsupported(errno: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&errno)
}

pub fn is_link_refusal(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::LOOP)
}

fn kind(file_type: FileType) -> Kind {
    match file_type {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Dir,
        FileType::Symlink => Kind::Link,
        _ => Kind::Special,
    }
}

pub(super) fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn meta(stat: &Stat) -> Meta {
    Meta {
        kind: kind(FileType::from_raw_mode(stat.st_mode)),
        size: stat.st_size as u64,
        mode: stat.st_mode as u32 & 0o777,
        mtime_ns: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        ctime_ns: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        inode: stat.st_ino as u64,
        owner: (stat.st_uid, stat.st_gid),
    }
}

pub fn meta_of(file: &File) -> io::Result<Meta> {
    Ok(meta(&fs::fstat(file)?))
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn id_in(stat: Stat) -> FileId {
    (stat.st_dev as u64, stat.st_ino as u64)
}

pub(super) fn file_id(file: &File) -> Option<FileId> {
    fs::fstat(file).ok().map(id_in)
}

pub(super) fn file_id_at(dir: &Dir, name: &str) -> Option<FileId> {
    fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).ok().map(id_in)
}

/// A POSIX lock on any part of the file. Unlike `F_GETLK`, this call tells of the process's own too.
pub(super) fn lock_on(file: &File) -> Option<Lock> {
    // SAFETY: the struct is all integers. With zeros it asks about the whole file.
    let mut query: libc::flock = unsafe { std::mem::zeroed() };
    query.l_type = libc::F_WRLCK as _;
    // SAFETY: the descriptor is open, and the call writes only within `query`.
    let is_answered = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &mut query) } == 0;
    let is_exclusive = query.l_type == libc::F_WRLCK as libc::c_short;
    let is_locked = is_answered && query.l_type != libc::F_UNLCK as libc::c_short;
    is_locked.then_some(if is_exclusive { Lock::Exclusive } else { Lock::Shared })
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

/// The form in which absolute paths are compared, with `/` between names.
pub fn slashed(path: &str) -> Cow<'_, str> {
    path.into()
}

/// The form in which the host and other programs are given a path.
pub fn host_form(path: &str) -> Cow<'_, str> {
    path.into()
}

/// The top that an absolute path starts from, and the names that follow. `..` stays a name.
pub fn split_path(path: &str) -> (Option<&str>, Vec<&str>) {
    (path.starts_with('/').then_some("/"), path.split('/').filter(|name| !matches!(*name, "" | ".")).collect())
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    if std::fs::metadata(path)?.mode() & 0o077 != 0 {
        // A disk with no modes refuses, and can still hold a store.
        _ = fs::chmod(path, Mode::RWXU);
    }
    Ok(())
}

/// The mode that this process's umask gives a new file. Reading the umask would mean setting it, under other threads.
pub fn default_file_mode(scratch_file: &Path) -> io::Result<u32> {
    let file = File::options().write(true).create_new(true).mode(0o666).open(scratch_file)?;
    std::fs::remove_file(scratch_file)?;
    Ok(file.metadata()?.mode() & 0o666)
}

pub fn state_directory() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(std::env::home_dir()?.join(native::STATE_IN_HOME)))
}

pub fn sync_directory(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Of a file that should be there.
pub fn meta_at(path: &Path) -> io::Result<Meta> {
    Ok(meta(&fs::stat(path)?))
}

/// Removes files that some process may have mapped, as far as it can. Only Windows needs the `bin`.
pub fn remove_mapped(files: &[PathBuf], _bin: &Path) {
    files.iter().for_each(|file| _ = std::fs::remove_file(file));
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}
