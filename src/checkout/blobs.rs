//! The store's files, and beside them those that a call has only worked out, such as a file with some of its hunks.

use parking_lot::Mutex;

use crate::error::Result;
use crate::store::{Blob, Id, Objects};

/// A file with its bytes, which the store may not have.
pub type InMemory = (Blob, Vec<u8>);

#[derive(Default)]
pub struct Made(Mutex<foldhash::HashMap<Id, Vec<u8>>>);

#[derive(Clone, Copy)]
pub struct Blobs<'a> {
    pub objects: &'a Objects,
    made: Option<&'a Made>,
}

impl<'a> From<&'a Objects> for Blobs<'a> {
    fn from(objects: &'a Objects) -> Blobs<'a> {
        Blobs { objects, made: None }
    }
}

impl Made {
    pub fn beside<'a>(&'a self, objects: &'a Objects) -> Blobs<'a> {
        Blobs { objects, made: Some(self) }
    }
}

impl Blobs<'_> {
    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
        self.made_bytes(id).map_or_else(|| self.objects.blob(id), Ok)
    }

    /// Empty for a file that is absent.
    pub fn content(&self, blob: Option<Blob>) -> Result<Vec<u8>> {
        blob.map_or(Ok(Vec::new()), |blob| self.read(blob.id))
    }

    pub fn with_content(&self, blob: Option<Blob>) -> Result<Option<(Blob, Vec<u8>)>> {
        blob.map(|blob| Ok((blob, self.read(blob.id)?))).transpose()
    }

    /// A file like `like`, with this content.
    pub fn add(&self, bytes: Vec<u8>, like: Blob) -> Result<Blob> {
        let id = Id::of_blob(&bytes)?;
        self.made.inspect(|made| _ = made.0.lock().insert(id, bytes));
        Ok(Blob { id, ..like })
    }

    pub(super) fn made_bytes(&self, id: Id) -> Option<Vec<u8>> {
        self.made?.0.lock().get(&id).cloned()
    }
}
