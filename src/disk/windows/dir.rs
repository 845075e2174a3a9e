//! An open directory, and opening and making names in it.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::sync::Arc;

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_CREATE, FILE_DIRECTORY_FILE, FILE_NON_DIRECTORY_FILE, FILE_OPEN, FILE_OPEN_REPARSE_POINT,
    FileFsDeviceInformation, NtQueryVolumeInformationFile,
};
use windows_sys::Wdk::System::SystemServices::{FILE_FS_DEVICE_INFORMATION, FILE_REMOTE_DEVICE};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ADD_FILE, FILE_FLAG_BACKUP_SEMANTICS, FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_READ_ATTRIBUTES,
    FILE_TRAVERSE, FILE_WRITE_ATTRIBUTES, FILE_WRITE_DATA,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

use super::meta::{self, meta_of};
use super::nt::{self, Name};
use super::paths;
use crate::disk::{Identity, Kind, Meta};

/// An open directory. It stays the same directory whatever happens to its name.
#[derive(Clone, Debug)]
pub struct Dir(pub(super) Arc<File>);

impl Dir {
    /// The start of an absolute path, as [`split_path`](super::split_path) gives it.
    pub fn open_top(top: &str) -> io::Result<Dir> {
        let top = paths::openable_top(top).ok_or(io::ErrorKind::NotFound)?;
        Ok(Dir(Arc::new(open_by_path(top.as_ref())?)))
    }

    pub(in crate::disk) fn open_child(&self, name: &str) -> io::Result<Dir> {
        // A path leads through a directory without the right to traverse it, so that right is not insisted on.
        let child = nt::open(&self.0, name, FILE_TRAVERSE).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Err(error),
            _ => nt::open(&self.0, name, 0),
        })?;
        match meta::kind_of(&child)? {
            Kind::Dir => Ok(Dir(Arc::new(child))),
            Kind::Link => Err(nt::link_refusal()),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    /// Only a sandbox needs to look into a folder whose name is not Unicode, and Windows has none.
    pub fn open_odd_child(&self, _name: &OsStr) -> io::Result<Dir> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn identity(&self) -> io::Result<Identity> {
        meta::identity(&self.0)
    }

    pub fn meta(&self) -> io::Result<Meta> {
        meta_of(&self.0)
    }

    /// From the file itself: the copy of its size and times in the directory may lag behind.
    pub fn stat(&self, name: &str) -> io::Result<Meta> {
        meta_of(&nt::open(&self.0, name, 0)?)
    }

    /// Opens for reading. The caller checks the kind in the [`Meta`], which is the open file's own.
    pub(in crate::disk) fn open_for_reading(&self, name: &str) -> io::Result<(File, Meta)> {
        let file = nt::patiently(|| nt::open(&self.0, name, FILE_GENERIC_READ))?;
        let meta = meta_of(&file)?;
        if meta.kind == Kind::Link {
            return Err(nt::link_refusal());
        }
        if meta.kind != Kind::File || !meta::is_reparse_point(&file)? {
            return Ok((file, meta));
        }
        // A file in the cloud, or a deduplicated one. Its content comes from a filter, which the first open bypassed.
        let filtered = nt::create(&self.0, &Name::new(name)?, FILE_GENERIC_READ, FILE_OPEN, FILE_NON_DIRECTORY_FILE)?;
        if meta::identity(&filtered)? != meta::identity(&file)? {
            return Err(io::ErrorKind::NotFound.into());
        }
        meta_of(&filtered).map(|meta| (filtered, meta))
    }

    pub fn may_write(&self, name: &str) -> bool {
        let is_read_only = self.stat(name).is_ok_and(|meta| meta.mode & 0o200 == 0);
        let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
        !is_read_only && !nt::open(&self.0, name, FILE_WRITE_DATA).is_err_and(is_denied)
    }

    /// Fails if the name is taken. Who may read the file is inherited from the directory.
    pub fn create_file(&self, name: &str, _private: bool) -> io::Result<File> {
        self.create(name, FILE_GENERIC_WRITE, FILE_NON_DIRECTORY_FILE)
    }

    pub fn create_dir(&self, name: &str) -> io::Result<()> {
        self.create(name, 0, FILE_DIRECTORY_FILE).map(drop)
    }

    pub(super) fn create(&self, name: &str, access: u32, kind: u32) -> io::Result<File> {
        match nt::create(&self.0, &Name::new(name)?, access, FILE_CREATE, kind | FILE_OPEN_REPARSE_POINT) {
            // A name that the other kind of thing has taken gives other errors.
            Err(_) if self.stat(name).is_ok() => Err(io::ErrorKind::AlreadyExists.into()),
            created => created,
        }
    }

    pub fn set_owner(&self, _name: &str, _owner: (u32, u32)) -> io::Result<()> {
        Ok(())
    }

    /// A directory has no mode here.
    pub fn set_mode(&self, _mode: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn mode_of(&self, name: &str) -> io::Result<u32> {
        self.stat(name).map(|meta| meta.mode)
    }

    pub fn set_mode_of(&self, _name: &str, _mode: u32) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn open_up(&self, name: &str) -> io::Result<Dir> {
        self.open_beneath(name)
    }

    pub fn set_attributes(&self, _mode: u32, mtime_ns: i64) -> io::Result<()> {
        meta::set_time(&nt::reopen(&self.0, FILE_WRITE_ATTRIBUTES)?, mtime_ns)
    }

    pub fn sync(&self) -> io::Result<()> {
        flush_directory(&self.0)
    }

    /// Even a directory that tells case apart may have short names.
    pub(in crate::disk) fn may_fold(&self) -> bool {
        true
    }

    /// Whether every change to this disk passes through this kernel, and so is an event.
    pub fn is_local(&self) -> bool {
        let mut device = FILE_FS_DEVICE_INFORMATION::default();
        // SAFETY: the pointer and the length are those of the structure that this class fills.
        let status = unsafe {
            NtQueryVolumeInformationFile(
                self.0.as_raw_handle(),
                &mut IO_STATUS_BLOCK::default(),
                (&raw mut device).cast(),
                size_of::<FILE_FS_DEVICE_INFORMATION>() as u32,
                FileFsDeviceInformation,
            )
        };
        nt::check(status).is_ok() && device.Characteristics & FILE_REMOTE_DEVICE == 0
    }
}

/// A file or a directory, through any links, with no right to its content.
pub fn open_by_path(path: &std::path::Path) -> io::Result<File> {
    File::options().access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

/// Only a handle that may write can flush, and not every file system flushes directories.
pub fn flush_directory(dir: &File) -> io::Result<()> {
    match nt::patiently(|| nt::reopen(dir, FILE_ADD_FILE)).and_then(|dir| dir.sync_all()) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied || nt::is_unsupported(&error) => Ok(()),
        flushed => flushed,
    }
}
