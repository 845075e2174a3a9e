//! Copying files by the cheapest way that the disk has, and removing a tree of copies.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use super::{Dir, Kind, Meta, finish_file, native};
use crate::task::Task;

/// One for a whole tree, so that a disk without reflinks is asked only once.
pub struct Copier {
    may_reflink: AtomicBool,
}

impl Default for Copier {
    fn default() -> Copier {
        Copier { may_reflink: AtomicBool::new(true) }
    }
}

impl Copier {
    /// A new file with `source`'s bytes, mode and time, that shares nothing with it that can change. Returns its
    /// stat data.
    pub fn copy(&self, source: &File, meta: &Meta, to: &Dir, name: &str, task: &Task) -> io::Result<Meta> {
        let file = native::copy_file(&self.may_reflink, source, meta, to, name, task)?;
        finish_file(&file, meta.mode, meta.mtime_ns)
    }
}

/// Follows no link, and is not stopped by read-only folders. A tree that is gone already is no failure.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let remove = || match std::fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    };
    remove().or_else(|_| {
        clear_the_way(&Dir::open_real(&path.to_string_lossy())?);
        remove()
    })
}

/// Opens up the folders, and removes the files: on some of Windows' disks a read-only file is what stands in the way.
fn clear_the_way(dir: &Dir) {
    _ = dir.set_mode(0o700);
    for entry in dir.list().unwrap_or_default() {
        match entry.name {
            Some(name) if entry.kind == Kind::Dir => {
                _ = dir.open_up(&name).or_else(|_| dir.open_beneath(&name)).map(|child| clear_the_way(&child))
            }
            Some(name) => _ = dir.remove_file(&name),
            None => {}
        }
    }
}

impl Dir {
    /// Whether copying or removing all that is in it takes more than a moment. It stops looking as soon as it knows.
    pub fn is_large(&self) -> bool {
        const MOST_ENTRIES: u64 = 256;
        self.spend(MOST_ENTRIES).is_none()
    }

    /// What is left of the budget. A large file counts as several entries.
    fn spend(&self, budget: u64) -> Option<u64> {
        const BYTES_PER_ENTRY: u64 = 128 << 10;
        let names = self.names().unwrap_or_default();
        names.iter().try_fold(budget.checked_sub(names.len() as u64)?, |left, name| match self.stat(name) {
            Ok(meta) if meta.kind == Kind::Dir => self.open_beneath(name).map_or(Some(left), |dir| dir.spend(left)),
            meta => left.checked_sub(meta.map_or(0, |meta| meta.size / BYTES_PER_ENTRY)),
        })
    }

    /// Makes a folder in it, unless that is there, and opens it.
    pub fn ensure_dir(&self, name: &str) -> io::Result<Dir> {
        match self.create_dir(name) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => self.open_beneath(name),
        }
    }
}
