//! Renames that replace nothing.

use std::io;

use rustix::fs::{self, AtFlags, RenameFlags};
use rustix::io::Errno;

use super::Dir;

impl Dir {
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
        // The disk can do neither, so check that the name is free and then rename. That is not atomic.
        match to.find(new_name)? {
            Some(_) => Err(Errno::EXIST.into()),
            None => Ok(fs::renameat(self, name, to, new_name)?),
        }
    }

    /// Swaps two names in one step. False where the disk cannot.
    pub fn exchange(&self, name: &str, other: &Dir, other_name: &str) -> io::Result<bool> {
        #[cfg(not(target_os = "linux"))]
        if !crate::disk::native::is_apfs(self) {
            return Ok(false);
        }
        match fs::renameat_with(self, name, other, other_name, RenameFlags::EXCHANGE) {
            Err(errno) if is_unsupported(errno) => Ok(false),
            swapped => Ok(swapped.map(|()| true)?),
        }
    }
}

fn is_unsupported(errno: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&errno)
}
