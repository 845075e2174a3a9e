//! What a path holds, and whether history could bring it back.

use crate::disk::Meta;
use crate::error::{Code, Error};
use crate::path::WorkPath;
use crate::store::Blob;

/// What the view has at a path, and whether its content is in the store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Held {
    Absent,
    Kept(Blob),
    /// Hashed, but not stored.
    Unkept(Blob),
    /// Not read at all.
    Opaque(Meta),
}

impl Held {
    pub fn exists(&self) -> bool {
        *self != Held::Absent
    }

    pub fn blob(&self) -> Option<Blob> {
        if let Held::Kept(blob) | Held::Unkept(blob) = self { Some(*blob) } else { None }
    }

    pub fn kept(&self) -> Option<Blob> {
        if let Held::Kept(blob) = self { Some(*blob) } else { None }
    }

    pub fn file_mode(&self) -> Option<u32> {
        match self {
            Held::Opaque(meta) => Some(meta.mode),
            _ => self.blob().filter(|blob| !blob.link).map(|blob| blob.mode),
        }
    }
}

impl From<Option<Blob>> for Held {
    fn from(blob: Option<Blob>) -> Held {
        blob.map_or(Held::Absent, Held::Kept)
    }
}

/// The transaction is tried again from the start when it ends with this.
pub fn changed(path: &WorkPath) -> Error {
    path.error(
        Code::Changed,
        "keeps being changed by another program. Nothing was changed. Try again when it is quiet.",
    )
}
