//! The names in a directory, and the one that another spelling stands for.

use std::ffi::OsString;
use std::io;
use std::mem::offset_of;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::AsRawHandle;
use std::ptr::{from_ref, null, null_mut};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_FULL_DIR_INFORMATION as Record, FileFullDirectoryInformation, NtQueryDirectoryFile,
};
use windows_sys::Win32::Foundation::{STATUS_NO_MORE_FILES, STATUS_NO_SUCH_FILE};
use windows_sys::Win32::Storage::FileSystem::FILE_LIST_DIRECTORY;
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

use super::nt::{self, Name};
use super::reparse::{u32_at, units_at};
use super::{Dir, meta};
use crate::disk::DirEntry;

#[repr(align(8))]
struct Batch([u8; 16 << 10]);

impl Dir {
    pub fn list(&self) -> io::Result<Vec<DirEntry>> {
        self.list_matching(None)
    }

    fn list_matching(&self, name: Option<&Name>) -> io::Result<Vec<DirEntry>> {
        let dir = nt::reopen(&self.0, FILE_LIST_DIRECTORY)?;
        let pattern = name.map(Name::counted);
        let mut listed = Vec::new();
        let mut batch = Batch([0; _]);
        loop {
            // SAFETY: the handle is synchronous, so the batch and the pattern outlive the call's use of them.
            let status = unsafe {
                NtQueryDirectoryFile(
                    dir.as_raw_handle(),
                    null_mut(),
                    None,
                    null(),
                    &mut IO_STATUS_BLOCK::default(),
                    batch.0.as_mut_ptr().cast(),
                    size_of::<Batch>() as u32,
                    FileFullDirectoryInformation,
                    false,
                    pattern.as_ref().map_or(null(), from_ref),
                    false,
                )
            };
            if matches!(status, STATUS_NO_MORE_FILES | STATUS_NO_SUCH_FILE) {
                return Ok(listed);
            }
            nt::check(status)?;
            read_records(&batch.0, &mut listed).ok_or(io::ErrorKind::InvalidData)?;
        }
    }
}

fn read_records(mut bytes: &[u8], listed: &mut Vec<DirEntry>) -> Option<()> {
    loop {
        let length = u32_at(bytes, offset_of!(Record, FileNameLength))?;
        let name = OsString::from_wide(&units_at(bytes, offset_of!(Record, FileName), length as usize)?);
        // A reparse point has no extended attributes, and its tag stands in the place of their size.
        let tag = u32_at(bytes, offset_of!(Record, EaSize))?;
        if name != "." && name != ".." {
            listed.push(DirEntry::new(name, meta::kind(u32_at(bytes, offset_of!(Record, FileAttributes))?, tag)));
        }
        match u32_at(bytes, offset_of!(Record, NextEntryOffset))? {
            0 => return Some(()),
            next => bytes = bytes.get(next as usize..)?,
        }
    }
}

/// The long name of the entry that `name` reaches, in its own case. A search for one name matches short names too.
pub fn listed_name(dir: &Dir, name: &str) -> Option<String> {
    let [only] = <[DirEntry; 1]>::try_from(dir.list_matching(Some(&Name::new(name).ok()?)).ok()?).ok()?;
    only.name
}
