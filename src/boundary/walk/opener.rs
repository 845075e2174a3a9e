//! Opens the files that a walk found.

use std::io;

use super::walked::WalkEntry;
use crate::boundary::gate::Gate;
use crate::disk::{Dir, Kind, Meta, Reader};
use crate::path::{WorkPath, within};

const MOST_OPEN: usize = 4;

/// Opens what a walk found, from the mount's root and through no link. One for each thread.
pub struct Opener<'a> {
    gate: &'a Gate,
    /// The last entry's folder, and some of those above it. Neighbours in a sorted list mostly share them.
    open: Vec<(WorkPath, Dir)>,
}

impl<'a> Opener<'a> {
    pub fn new(gate: &'a Gate) -> Opener<'a> {
        Opener { gate, open: Vec::new() }
    }

    fn parent(&mut self, path: &WorkPath) -> io::Result<&Dir> {
        let wanted = path.folder();
        let is_above = |folder: &WorkPath| within(wanted, folder.as_str()).is_some();
        while self.open.pop_if(|(folder, _)| !is_above(folder)).is_some() {}
        if self.open.last().is_none_or(|(folder, _)| folder.as_str().len() != wanted.len()) {
            let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
            let dir = self.gate.root(path.mount()).map_err(io::Error::other)?.open_beneath(&folder.rel())?;
            self.open.drain(..self.open.len().saturating_sub(MOST_OPEN));
            self.open.push((folder, dir));
        }
        Ok(&self.open[self.open.len() - 1].1)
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
