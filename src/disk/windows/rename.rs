//! Giving a file another name, and taking a name away.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_DISPOSITION_DELETE, FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE, FILE_DISPOSITION_POSIX_SEMANTICS,
    FILE_INFORMATION_CLASS, FileDispositionInformation, FileDispositionInformationEx, FileLinkInformation,
    FileRenameInformation,
};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Storage::FileSystem::{DELETE, FILE_WRITE_ATTRIBUTES};

use super::nt::{self, Name};
use super::{Dir, meta};
use crate::disk::Kind;

/// `FILE_RENAME_INFORMATION` and `FILE_LINK_INFORMATION`, with room for the name.
#[repr(C)]
struct NewName {
    replace_if_exists: u32,
    directory: HANDLE,
    name_bytes: u32,
    name: [u16; Name::MAX_UNITS + 1],
}

impl Dir {
    /// Renames, and fails with `AlreadyExists` rather than replace anything.
    pub fn rename_new(&self, name: &str, to: &Dir, new_name: &str) -> io::Result<()> {
        nt::patiently(|| give_name(&nt::open(&self.0, name, DELETE)?, FileRenameInformation, to, new_name))
    }

    pub fn hard_link(&self, name: &str, to: &Dir, new_name: &str) -> io::Result<()> {
        give_name(&nt::open(&self.0, name, FILE_WRITE_ATTRIBUTES)?, FileLinkInformation, to, new_name)
    }

    /// Windows cannot swap two names in one step.
    pub fn exchange(&self, _name: &str, _other: &Dir, _other_name: &str) -> io::Result<bool> {
        Ok(false)
    }

    /// Also a link to a directory, which to Windows is a directory.
    pub fn remove_file(&self, name: &str) -> io::Result<()> {
        let file = nt::patiently(|| nt::open(&self.0, name, DELETE))?;
        if meta::kind_of(&file)? == Kind::Dir { Err(io::ErrorKind::IsADirectory.into()) } else { unlink(&file) }
    }

    pub fn remove_dir(&self, name: &str) -> io::Result<()> {
        let dir = nt::patiently(|| nt::open(&self.0, name, DELETE))?;
        if meta::kind_of(&dir)? == Kind::Dir { unlink(&dir) } else { Err(io::ErrorKind::NotADirectory.into()) }
    }
}

fn give_name(file: &File, class: FILE_INFORMATION_CLASS, dir: &Dir, name: &str) -> io::Result<()> {
    let name = Name::new(name)?;
    let directory = dir.0.as_raw_handle();
    let name_bytes = size_of_val(name.units()) as u32;
    let mut info = NewName { replace_if_exists: 0, directory, name_bytes, name: [0; _] };
    info.name[..name.units().len()].copy_from_slice(name.units());
    nt::set(file, class, &info)
}

/// The name goes when this handle closes, even if other programs have the file open.
pub fn unlink(file: &File) -> io::Result<()> {
    let flags = FILE_DISPOSITION_DELETE | FILE_DISPOSITION_POSIX_SEMANTICS | FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE;
    match nt::set(file, FileDispositionInformationEx, &flags) {
        Err(error) if nt::is_unsupported(&error) => {}
        unlinked => return unlinked,
    }
    // On FAT and on network shares the name stays until the last handle closes, and a read-only file refuses.
    if meta::meta_of(file)?.mode & 0o200 != 0 {
        return nt::set(file, FileDispositionInformation, &true);
    }
    let attributes = nt::reopen(file, FILE_WRITE_ATTRIBUTES)?;
    meta::set_read_only(&attributes, false)?;
    let unlinked = nt::set(file, FileDispositionInformation, &true);
    // The attribute is the file's, which may have another name.
    _ = meta::set_read_only(&attributes, true);
    unlinked
}
