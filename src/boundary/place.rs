//! A path that the gate has judged, with the open folder in which it was judged.

use std::io;

use super::folder::Folder;
use crate::disk::{self, Dir, Identity, Kind, Meta, Ownership, Reader};
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;

/// What a path led to.
#[derive(Clone, Debug)]
pub enum Found {
    Missing,
    /// Missing, because this path on the way to it is no directory.
    Blocked(WorkPath),
    /// A file, a link or a special file.
    Leaf(Meta),
    /// None for a directory that is not on disk, and exists only because there are drafts beneath it.
    Dir(Option<Folder>),
    DraftFile,
    DraftLink,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub(super) path: WorkPath,
    pub(super) found: Found,
    /// The deepest directory on the way that the disk has, and its path.
    pub(super) staging_dir: (Dir, WorkPath),
    /// A link on the way leads to where nothing is.
    pub(super) is_through_dead_link: bool,
}

impl Place {
    /// Where the path landed, as the disk spells it.
    pub fn path(&self) -> &WorkPath {
        &self.path
    }

    pub fn found(&self) -> &Found {
        &self.found
    }

    pub fn is_dir(&self) -> bool {
        matches!(self.found, Found::Dir(_))
    }

    pub fn is_link(&self) -> bool {
        matches!(self.found, Found::DraftLink | Found::Leaf(Meta { kind: Kind::Link, .. }))
    }

    pub fn exists(&self) -> bool {
        !matches!(self.found, Found::Missing | Found::Blocked(_))
    }

    /// The deepest directory above it that the disk has.
    pub fn staging_dir(&self) -> &WorkPath {
        &self.staging_dir.1
    }

    pub fn disk_folds(&self) -> bool {
        self.staging_dir.0.folds()
    }

    fn parent(&self) -> io::Result<&Dir> {
        if self.staging_dir.1.depth() + 1 == self.path.depth() {
            Ok(&self.staging_dir.0)
        } else {
            Err(io::ErrorKind::NotFound.into())
        }
    }

    /// The disk's file, which may have changed since it was found but cannot have become a link.
    pub fn open(&self) -> Result<(Reader, Meta)> {
        let (file, meta) = self.parent().and_then(|dir| dir.open_file(self.path.name())).map_err(|e| self.io(&e))?;
        match meta.kind {
            Kind::File => Ok((file, meta)),
            kind => Err(self.not_a_file(kind)),
        }
    }

    pub fn is_live_database(&self, file: &Reader) -> bool {
        self.parent().is_ok_and(|dir| dir.is_live_database(self.path.name(), file))
    }

    /// The folder that holds it, as it was judged.
    pub fn folder(&self) -> io::Result<Folder> {
        self.parent().cloned().map(Folder)
    }

    /// What the disk had there, unless that is a folder or nothing.
    pub fn leaf(&self) -> Option<Meta> {
        if let Found::Leaf(meta) = self.found { Some(meta) } else { None }
    }

    /// None unless the disk has a folder there.
    pub fn identity(&self) -> Option<Identity> {
        if let Found::Dir(Some(folder)) = &self.found { folder.identity().ok() } else { None }
    }

    pub fn link_target(&self) -> Result<Vec<u8>> {
        self.parent().and_then(|dir| dir.read_link(self.path.name())).map_err(|error| self.io(&error))
    }

    /// Its folder and its name there.
    fn entry(&self) -> io::Result<(&Dir, &str)> {
        if self.path.is_root() { Ok((&self.staging_dir.0, ".")) } else { Ok((self.parent()?, self.path.name())) }
    }

    /// With the setuid, setgid and sticky bits, which stat data leaves out.
    pub fn mode(&self) -> io::Result<u32> {
        self.entry().and_then(|(dir, name)| dir.mode_of(name))
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        self.entry().and_then(|(dir, name)| dir.set_mode_of(name, mode))
    }

    pub fn ownership(&self) -> io::Result<Ownership> {
        self.entry().and_then(|(dir, name)| dir.ownership(name))
    }

    pub fn set_ownership(&self, wanted: &Ownership) -> io::Result<()> {
        self.entry().and_then(|(dir, name)| dir.set_ownership(name, wanted))
    }

    pub fn may_write(&self) -> bool {
        self.parent().is_ok_and(|dir| dir.may_write(self.path.name()))
    }

    /// Refuses all but a regular file, or a free name with no file on the way to it.
    pub fn expect_file_or_nothing(&self) -> Result<()> {
        match &self.found {
            Found::Missing | Found::DraftFile | Found::Leaf(Meta { kind: Kind::File, .. }) => Ok(()),
            Found::Leaf(meta) => Err(self.not_a_file(meta.kind)),
            Found::DraftLink => Err(self.not_a_file(Kind::Link)),
            Found::Dir(_) => Err(self.not_a_file(Kind::Dir)),
            Found::Blocked(_) => Err(self.blocked()),
        }
    }

    pub fn blocked(&self) -> Error {
        self.error(Code::NotADirectory, "lies beneath something that is not a directory. Choose another path.")
    }

    pub fn not_a_file(&self, kind: Kind) -> Error {
        match kind {
            Kind::Dir => self.error(Code::Directory, "is a directory. Name a file in it, or list it with ls."),
            Kind::Link => self.error(Code::Symlink, "is a symbolic link, which is not followed here."),
            _ => self.error(Code::SpecialFile, "is a FIFO, a socket or a device, which no tool opens or changes."),
        }
    }

    /// An error whose message is the path followed by `rest`.
    pub fn error(&self, code: Code, rest: &str) -> Error {
        self.path.error(code, rest)
    }

    pub fn io(&self, error: &io::Error) -> Error {
        if disk::is_link_refusal(error) { self.not_a_file(Kind::Link) } else { self.path.io(error) }
    }
}
