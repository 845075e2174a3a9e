//! One name in a listing.

use std::ffi::OsString;

use super::Kind;

pub struct DirEntry {
    /// None for a name that is not Unicode.
    pub name: Option<String>,
    /// The raw name, exactly when `name` is None.
    pub odd_name: Option<OsString>,
    pub kind: Kind,
}

impl DirEntry {
    pub(super) fn new(raw_name: OsString, kind: Kind) -> DirEntry {
        match raw_name.into_string() {
            Ok(name) => DirEntry { name: Some(name), odd_name: None, kind },
            Err(raw_name) => DirEntry { name: None, odd_name: Some(raw_name), kind },
        }
    }
}
