//! The native calls that the rest is built on, and what their failures mean.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Wdk::Foundation::OBJECT_ATTRIBUTES;
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_INFORMATION_CLASS, FILE_OPEN, FILE_OPEN_REPARSE_POINT, FILE_SYNCHRONOUS_IO_NONALERT, NtCreateFile,
    NtSetInformationFile,
};
use windows_sys::Win32::Foundation::{
    ERROR_CALL_NOT_IMPLEMENTED, ERROR_INVALID_FUNCTION, ERROR_INVALID_PARAMETER, ERROR_NOT_SUPPORTED,
    ERROR_REPARSE_POINT_ENCOUNTERED, ERROR_SHARING_VIOLATION, NTSTATUS, OBJ_CASE_INSENSITIVE, OBJ_DONT_REPARSE,
    RtlNtStatusToDosError, STATUS_DELETE_PENDING, STATUS_FILE_DELETED, UNICODE_STRING,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_NORMAL, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, SYNCHRONIZE,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

/// Opens what is at `name` itself, even if that is a reparse point.
pub fn open(dir: &File, name: &str, access: u32) -> io::Result<File> {
    create(dir, &Name::new(name)?, access, FILE_OPEN, FILE_OPEN_REPARSE_POINT)
}

/// Another handle on an open file or directory, with other rights and a position of its own.
pub fn reopen(file: &File, access: u32) -> io::Result<File> {
    create(file, &Name(Vec::new()), access, FILE_OPEN, 0)
}

/// Is never redirected by a reparse point, and keeps no other program from doing anything.
pub fn create(dir: &File, name: &Name, access: u32, disposition: u32, options: u32) -> io::Result<File> {
    let name = name.counted();
    let object = OBJECT_ATTRIBUTES {
        Length: size_of::<OBJECT_ATTRIBUTES>() as u32,
        RootDirectory: dir.as_raw_handle(),
        ObjectName: &name,
        Attributes: OBJ_CASE_INSENSITIVE | OBJ_DONT_REPARSE,
        ..Default::default()
    };
    let mut handle = null_mut();
    // SAFETY: all that the pointers lead to outlives the call, which is synchronous.
    check(unsafe {
        NtCreateFile(
            &mut handle,
            access | FILE_READ_ATTRIBUTES | SYNCHRONIZE,
            &object,
            &mut IO_STATUS_BLOCK::default(),
            null(),
            FILE_ATTRIBUTE_NORMAL,
            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
            disposition,
            options | FILE_SYNCHRONOUS_IO_NONALERT,
            null(),
            0,
        )
    })?;
    // SAFETY: the call succeeded, so the handle is open and nobody else's.
    Ok(unsafe { File::from_raw_handle(handle) })
}

/// `info` is the structure that `class` calls for.
pub fn set<T>(file: &File, class: FILE_INFORMATION_CLASS, info: &T) -> io::Result<()> {
    let handle = file.as_raw_handle();
    let info = std::ptr::from_ref(info).cast();
    let length = size_of::<T>() as u32;
    // SAFETY: the kernel only reads, no more than `length` bytes, and checks them against the class.
    check(unsafe { NtSetInformationFile(handle, &mut IO_STATUS_BLOCK::default(), info, length, class) })
}

/// One name in one directory.
pub struct Name(Vec<u16>);

impl Name {
    pub const MAX_UNITS: usize = 255;

    /// A link's target can hold anything. A separator would pass through a directory unjudged, a colon would name a
    /// stream, and a wildcard would match other names in a listing.
    pub fn new(name: &str) -> io::Result<Name> {
        let units: Vec<u16> = name.encode_utf16().collect();
        let is_plain = !matches!(name, "" | "." | "..") && !name.contains(['/', '\\', ':', '*', '?', '<', '>', '"']);
        if is_plain && units.len() <= Name::MAX_UNITS {
            Ok(Name(units))
        } else {
            Err(io::ErrorKind::InvalidFilename.into())
        }
    }

    pub fn units(&self) -> &[u16] {
        &self.0
    }

    /// Points into `self`.
    pub fn counted(&self) -> UNICODE_STRING {
        let bytes = size_of_val(self.units()) as u16;
        UNICODE_STRING { Length: bytes, MaximumLength: bytes, Buffer: self.0.as_ptr().cast_mut() }
    }
}

pub fn check(status: NTSTATUS) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        // Deleted, and only waiting for its last handle to close. Win32 would call that "access denied".
        STATUS_DELETE_PENDING | STATUS_FILE_DELETED => Err(io::ErrorKind::NotFound.into()),
        // SAFETY: the call takes no pointer.
        _ => Err(io::Error::from_raw_os_error(unsafe { RtlNtStatusToDosError(status) } as i32)),
    }
}

pub fn check_win32(succeeded: i32) -> io::Result<()> {
    if succeeded != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn is_any(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&(code as u32)))
}

pub fn is_unsupported(error: &io::Error) -> bool {
    is_any(error, &[ERROR_INVALID_PARAMETER, ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, ERROR_CALL_NOT_IMPLEMENTED])
}

pub fn link_refusal() -> io::Error {
    io::Error::from_raw_os_error(ERROR_REPARSE_POINT_ENCOUNTERED as i32)
}

pub fn is_link_refusal(error: &io::Error) -> bool {
    is_any(error, &[ERROR_REPARSE_POINT_ENCOUNTERED])
}

/// Virus scanners and indexers hold a file for a moment after each change to it, without sharing it.
pub fn patiently<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry_while(|error| is_any(error, &[ERROR_SHARING_VIOLATION]), attempt)
}

/// For about half a second.
pub fn retry_while<T>(may_pass: fn(&io::Error) -> bool, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for doublings in 0..9 {
        match attempt() {
            Err(error) if may_pass(&error) => std::thread::sleep(Duration::from_millis(1 << doublings)),
            outcome => return outcome,
        }
    }
    attempt()
}
