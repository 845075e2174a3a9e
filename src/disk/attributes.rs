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

#[cfg(not(target_os = "linux"))]
impl super::Dir {
    /// Only a trace asks, and only Linux has one.
    pub fn digest_of_attributes(&self, _: &str) -> std::io::Result<u32> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
