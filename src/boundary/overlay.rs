//! What the gate and the walks need to know of drafts, which lie over the disk.

use crate::error::{Code, Result};
use crate::path::WorkPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drafted {
    File,
    Link,
    Deleted,
}

pub trait Overlay: Sync {
    fn get(&self, path: &WorkPath) -> Option<Drafted>;
    /// The drafts at any depth beneath `dir`, whether or not the mount's rules still cover them.
    fn beneath<'a>(&'a self, dir: &WorkPath) -> Box<dyn Iterator<Item = (&'a WorkPath, Drafted)> + 'a>;
    /// A drafted file's bytes, or a drafted link's target.
    fn content(&self, path: &WorkPath) -> Result<Vec<u8>>;
}

/// The disk alone.
pub struct NoDrafts;

impl Overlay for NoDrafts {
    fn get(&self, _: &WorkPath) -> Option<Drafted> {
        None
    }

    fn beneath<'a>(&'a self, _: &WorkPath) -> Box<dyn Iterator<Item = (&'a WorkPath, Drafted)> + 'a> {
        Box::new(std::iter::empty())
    }

    fn content(&self, path: &WorkPath) -> Result<Vec<u8>> {
        Err(Code::Internal.error(format!("{path} has no draft.")))
    }
}
