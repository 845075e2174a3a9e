//! The names in a directory.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{self, AtFlags, FileType};
use rustix::io::Errno;

use super::Dir;
use super::meta::kind;
use crate::disk::{DirEntry, native};

impl Dir {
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
}
