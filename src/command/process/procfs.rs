//! What the supervisor asks of /proc. Like the supervisor, it allocates nothing.

use std::ffi::{CStr, c_int};
use std::io::Write;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{Mode, OFlags, RawDir};

pub fn for_each_number(folder: &CStr, mut visit: impl FnMut(BorrowedFd, &CStr, c_int)) {
    let Ok(folder) = rustix::fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()) else { return };
    let mut buffer = [MaybeUninit::uninit(); 8192];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Some(number) = number(entry.file_name().to_bytes()) {
            visit(folder.as_fd(), entry.file_name(), number);
        }
    }
}

pub fn parent_of(proc: BorrowedFd, pid: &CStr) -> Option<c_int> {
    let folder = rustix::fs::openat(proc, pid, OFlags::PATH, Mode::empty()).ok()?;
    let stat = rustix::fs::openat(folder, c"stat", OFlags::RDONLY, Mode::empty()).ok()?;
    let mut line = [0; 128];
    rustix::io::read(stat, &mut line).ok()?;
    // "pid (name) state parent …", where the name may hold anything.
    number(line.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ').nth(2)?)
}

fn number(digits: &[u8]) -> Option<c_int> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// For a process of one thread, whose children have one each. False also where the kernel does not list children.
pub fn has_no_grandchildren() -> bool {
    let mut listed = [0; 256];
    let is_childless = |digits: &[u8]| {
        let pid = number(digits)?;
        let mut path = [0; 64];
        write!(&mut path[..], "/proc/{pid}/task/{pid}/children").ok()?;
        Some(read(CStr::from_bytes_until_nul(&path).ok()?, &mut [0])? == 0)
    };
    let Some(length) = read(c"/proc/thread-self/children", &mut listed) else { return false };
    let mut children = listed[..length].split(|byte| *byte == b' ').filter(|digits| !digits.is_empty());
    length < listed.len() && children.all(|digits| is_childless(digits) == Some(true))
}

fn read(file: &CStr, buffer: &mut [u8]) -> Option<usize> {
    rustix::io::read(rustix::fs::open(file, OFlags::CLOEXEC, Mode::empty()).ok()?, buffer).ok()
}
