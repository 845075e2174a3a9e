//! Opens the files that a walk found.

use std::io;

use super::walked::WalkEntry;
use crate::boundary::gate::Gate;
use crate::disk::{Dir, Kind, Meta, Reader};
use crate::path::WorkPath;

/// Opens what a walk found, from the mount's root and through no link. One for each thread.
pub struct Opener<'a> {
    gate: &'a Gate,
    /// Neighbours in a sorted list mostly share their directory.
    last: Option<(WorkPath, Dir)>,
}

impl<'a> Opener<'a> {
    pub fn new(gate: &'a Gate) -> Opener<'a> {
        Opener { gate, last: None }
    }

    fn parent(&mut self, path: &WorkPath) -> io::Result<&Dir> {
        let is_here = |(dir, _): &(WorkPath, Dir)| path.within(dir) == Some(path.name());
        let last = match self.last.take().filter(is_here) {
            Some(last) => last,
            None => {
                let root = self.gate.root(path.mount()).map_err(io::Error::other)?;
                (path.parent().ok_or(io::ErrorKind::InvalidInput)?, root.open_beneath(&path.rel().split().0)?)
            }
        };
        Ok(&self.last.insert(last).1)
    }

    /// A file that has become anything else since the walk counts as gone.
    pub fn open(&mut self, entry: &WalkEntry) -> io::Result<(Reader, Meta)> {
        let (file, meta) = self.parent(&entry.path)?.open_file(entry.path.name())?;
        if meta.kind == Kind::File { Ok((file, meta)) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    pub fn is_live_database(&mut self, entry: &WalkEntry, file: &Reader) -> bool {
        self.parent(&entry.path).is_ok_and(|dir| dir.is_live_database(entry.path.name(), file))
    }

    pub fn stat(&mut self, entry: &WalkEntry) -> io::Result<Meta> {
        self.parent(&entry.path)?.stat(entry.path.name())
    }

    pub fn link_target(&mut self, entry: &WalkEntry) -> io::Result<Vec<u8>> {
        self.parent(&entry.path)?.read_link(entry.path.name())
    }
}
