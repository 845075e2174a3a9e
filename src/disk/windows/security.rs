//! A file's access control list.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, SetKernelObjectSecurity};
use windows_sys::Win32::Storage::FileSystem::{READ_CONTROL, WRITE_DAC};

use super::nt;

/// Gives `to` the ACL of `from`. Mostly both have their folder's, and nothing needs doing.
pub fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let Some(mut wanted) = acl_of(from).filter(|wanted| acl_of(to).as_ref() != Some(wanted)) else { return Ok(()) };
    let to = nt::reopen(to, READ_CONTROL | WRITE_DAC)?;
    // SAFETY: the handle is open, and the buffer holds a descriptor that the system wrote.
    let is_set =
        unsafe { SetKernelObjectSecurity(to.as_raw_handle(), DACL_SECURITY_INFORMATION, wanted.as_mut_ptr().cast()) };
    if is_set == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// In words, for their alignment. None on a disk that has no ACLs.
fn acl_of(file: &File) -> Option<Vec<u32>> {
    let mut needed = 0;
    let mut ask = |buffer: &mut [u32]| {
        let room = size_of_val(buffer) as u32;
        // SAFETY: the handle is open, and no more than `room` bytes are written.
        let is_given = unsafe {
            GetKernelObjectSecurity(
                file.as_raw_handle(),
                DACL_SECURITY_INFORMATION,
                buffer.as_mut_ptr().cast(),
                room,
                &mut needed,
            )
        };
        (is_given != 0, needed as usize)
    };
    let mut descriptor = vec![0; ask(&mut []).1.div_ceil(size_of::<u32>())];
    ask(&mut descriptor).0.then_some(descriptor)
}
