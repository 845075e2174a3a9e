//! The options by which what a person approved is exactly what runs.

use std::collections::BTreeMap;

/// Content hashes by path, with None for an absent file.
pub type Hashes = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub dry_run: bool,
    pub if_hashes: Option<Hashes>,
    /// Whether a change to a path that `if_hashes` does not list is stale too.
    pub lists_all: bool,
}
