//! The ACL and extended attributes that are kept with a file.

#[cfg(not(target_os = "linux"))]
use std::fs::File;

/// A file's POSIX ACL and its user's extended attributes, by name.
pub type Attributes = std::collections::BTreeMap<String, Vec<u8>>;

/// Only Linux keeps an ACL in the same form as other attributes.
#[cfg(not(target_os = "linux"))]
pub fn attributes_of(_: &File) -> Attributes {
    Attributes::new()
}

#[cfg(not(target_os = "linux"))]
pub fn restore_attributes(_: &File, _: &Attributes) {}
