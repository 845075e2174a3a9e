//! Reading and making symbolic links and junctions, beneath a handle.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Wdk::Storage::FileSystem::{FILE_DIRECTORY_FILE, FILE_NON_DIRECTORY_FILE};
use windows_sys::Win32::Foundation::ERROR_PRIVILEGE_NOT_HELD;
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, ImpersonateSelf, LookupPrivilegeValueW, RevertToSelf, SE_CREATE_SYMBOLIC_LINK_NAME,
    SE_PRIVILEGE_ENABLED, SecurityImpersonation, TOKEN_ADJUST_PRIVILEGES, TOKEN_PRIVILEGES,
};
use windows_sys::Win32::Storage::FileSystem::{DELETE, FILE_GENERIC_WRITE, FILE_WRITE_ATTRIBUTES};
use windows_sys::Win32::System::IO::DeviceIoControl;
use windows_sys::Win32::System::Ioctl::{FSCTL_GET_REPARSE_POINT, FSCTL_SET_REPARSE_POINT};
use windows_sys::Win32::System::Threading::{GetCurrentThread, OpenThreadToken};

use super::paths::{is_drive, split_path};
use super::{Dir, meta, nt, rename, reparse};
use crate::disk::Kind;

impl Dir {
    pub fn read_link(&self, name: &str) -> io::Result<Vec<u8>> {
        let link = nt::open(&self.0, name, 0)?;
        if meta::kind_of(&link)? != Kind::Link {
            // No longer a link: the one that was there is gone.
            return Err(io::ErrorKind::NotFound.into());
        }
        let mut point = vec![0; reparse::MAX_BYTES];
        let length = control(&link, FSCTL_GET_REPARSE_POINT, &[], &mut point)?;
        let unknown = || io::Error::new(io::ErrorKind::InvalidData, "it is a kind of link that cannot be read");
        reparse::target(&point[..length]).map(String::into_bytes).ok_or_else(unknown)
    }

    /// A junction where one will do, since anybody may make those.
    pub fn create_link(&self, name: &str, target: &[u8]) -> io::Result<()> {
        let target = str::from_utf8(target).map_err(|_| io::ErrorKind::InvalidFilename)?;
        let is_dir = self.leads_to_directory(target);
        let is_junction = is_dir && split_path(target).0.is_some();
        let point = if is_junction { reparse::junction(target) } else { reparse::symlink(target) };
        let point = point.ok_or(io::ErrorKind::InvalidFilename)?;
        let kind = if is_dir { FILE_DIRECTORY_FILE } else { FILE_NON_DIRECTORY_FILE };
        let link = self.create(name, FILE_GENERIC_WRITE | DELETE, kind)?;
        let set = || control(&link, FSCTL_SET_REPARSE_POINT, &point, &mut []).map(drop);
        let lacks_privilege = |error: &io::Error| error.raw_os_error() == Some(ERROR_PRIVILEGE_NOT_HELD as i32);
        set()
            .or_else(|error| if lacks_privilege(&error) { with_link_privilege(set) } else { Err(error) })
            .inspect_err(|_| _ = rename::unlink(&link))
    }

    pub fn set_link_time(&self, name: &str, mtime_ns: i64) -> io::Result<()> {
        meta::set_time(&nt::open(&self.0, name, FILE_WRITE_ATTRIBUTES)?, mtime_ns)
    }

    /// A link must say whether it is to a directory. This only looks names up, and contacts no server to do so.
    fn leads_to_directory(&self, target: &str) -> bool {
        let path = match split_path(target).0 {
            Some(top) if is_drive(top) => Some(target.to_owned()),
            Some(_) => None,
            None => super::paths::path_of(&self.0).ok().map(|here| format!("{here}/{target}")),
        };
        let absolute = path.and_then(|path| std::path::absolute(path).ok());
        let Some((parent, name)) = absolute.as_ref().and_then(|path| path.parent().zip(path.file_name())) else {
            return absolute.is_some();
        };
        let entry =
            Dir::open_real(&parent.to_string_lossy()).and_then(|dir| nt::open(&dir.0, &name.to_string_lossy(), 0));
        entry.and_then(|entry| meta::has_directory_attribute(&entry)).unwrap_or(false)
    }
}

/// Returns how much of `output` was filled.
fn control(file: &File, code: u32, input: &[u8], output: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    let from = if input.is_empty() { null() } else { input.as_ptr().cast() };
    let to = if output.is_empty() { null_mut() } else { output.as_mut_ptr().cast() };
    let from_bytes = input.len() as u32;
    let to_bytes = output.len() as u32;
    // SAFETY: each buffer goes with its own length, and the handle is synchronous.
    nt::check_win32(unsafe {
        DeviceIoControl(file.as_raw_handle(), code, from, from_bytes, to, to_bytes, &mut filled, null_mut())
    })?;
    Ok(filled as usize)
}

/// An administrator has the privilege, but switched off. It is switched on for this thread and this moment only.
fn with_link_privilege(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let enable = || {
        let mut wanted = TOKEN_PRIVILEGES { PrivilegeCount: 1, ..Default::default() };
        let [privilege] = &mut wanted.Privileges;
        let mut token = null_mut();
        privilege.Attributes = SE_PRIVILEGE_ENABLED;
        // SAFETY: the pointers are to locals and a constant, and the token is owned only once it has been opened.
        unsafe {
            nt::check_win32(LookupPrivilegeValueW(null(), SE_CREATE_SYMBOLIC_LINK_NAME, &mut privilege.Luid))?;
            nt::check_win32(OpenThreadToken(GetCurrentThread(), TOKEN_ADJUST_PRIVILEGES, 0, &mut token))?;
            let token = OwnedHandle::from_raw_handle(token);
            nt::check_win32(AdjustTokenPrivileges(token.as_raw_handle(), 0, &wanted, 0, null_mut(), null_mut()))
        }
    };
    // SAFETY: the call takes no pointer. It gives this thread its own copy of the process's token.
    nt::check_win32(unsafe { ImpersonateSelf(SecurityImpersonation) })?;
    let outcome = enable().and_then(|()| work());
    // SAFETY: the call takes no pointer.
    unsafe { RevertToSelf() };
    outcome
}
