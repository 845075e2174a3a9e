//! What a purge removes.

use crate::path::{WorkPath, within};
use crate::text::Needle;

pub enum Unwanted {
    Nothing,
    /// A file or a folder. The needle finds its name in messages.
    Path(WorkPath, Needle),
    /// A file whose name has it goes whole.
    Text(Needle),
}

impl Unwanted {
    pub fn needle(&self) -> Option<&Needle> {
        match self {
            Unwanted::Nothing => None,
            Unwanted::Path(_, needle) | Unwanted::Text(needle) => Some(needle),
        }
    }

    pub fn has_path(&self, path: &str) -> bool {
        match self {
            Unwanted::Nothing => false,
            Unwanted::Path(unwanted, _) => within(path, unwanted.as_str()).is_some(),
            Unwanted::Text(needle) => needle.is_in(path.as_bytes()),
        }
    }

    pub(super) fn has_entry(&self, folder: &str, name: &str) -> bool {
        self.has_path(&if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") })
    }

    pub(super) fn may_be_beneath(&self, folder: &str) -> bool {
        match self {
            Unwanted::Nothing => false,
            Unwanted::Path(unwanted, _) => folder.is_empty() || within(unwanted.as_str(), folder).is_some(),
            Unwanted::Text(_) => true,
        }
    }

    pub(super) fn masked(&self, text: &str) -> String {
        self.needle().map_or(text.into(), |needle| needle.masked(text)).into_owned()
    }
}
