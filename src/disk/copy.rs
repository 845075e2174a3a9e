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
            Some(name) if entry.kind == Kind::Dir => _ = dir.open_beneath(&name).map(|child| clear_the_way(&child)),
            Some(name) => _ = dir.remove_file(&name),
            None => {}
        }
    }
}
