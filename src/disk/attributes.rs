//! The ACL and extended attributes that are kept with a file.

#[cfg(not(target_os = "linux"))]
use std::fs::File;

/// A file's POSIX ACL and its user's extended attributes, by name.
pub type Attributes = std::collections::BTreeMap<String, Vec<u8>>;

/// What a file or folder has beside its content and mode.
#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Ownership {
    pub owner: (u32, u32),
    /// With a folder's default ACL.
    pub attributes: Attributes,
}

/// Only Linux keeps an ACL in the same form as other attributes.
#[cfg(not(target_os = "linux"))]
pub fn attributes_of(_: &File) -> Attributes {
    Attributes::new()
}

#[cfg(not(target_os = "linux"))]
pub fn restore_attributes(_: &File, _: &Attributes) {}

/// Only a trace notes these, and only Linux has one.
#[cfg(not(target_os = "linux"))]
impl super::Dir {
    pub fn ownership(&self, _: &str) -> std::io::Result<Ownership> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn set_ownership(&self, _: &str, _: &Ownership) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
