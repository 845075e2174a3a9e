//! Names that may be gone, or may have changed since they were last checked.

use std::io;

use super::{Dir, Meta, is_link_refusal};

impl Dir {
    /// What is at `name`, with absence as a value.
    pub fn find(&self, name: &str) -> io::Result<Option<Meta>> {
        match self.stat(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// Removes a file or link that may be gone already.
    pub fn clear(&self, name: &str) -> io::Result<()> {
        match self.remove_file(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

/// Whether a failure means that the name holds something else than it did a moment ago.
pub fn is_race(error: &io::Error) -> bool {
    is_link_refusal(error) || matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
