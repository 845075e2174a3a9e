//! The back ends, by name.

use serde::{Deserialize, Serialize};
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    Bubblewrap,
    Seatbelt,
    Landlock,
    /// Never part of a list, so that it is never a fallback.
    #[serde(skip_deserializing)]
    None,
}

/// Best first.
pub const SANDBOXES: &[Sandbox] = &[Sandbox::Bubblewrap, Sandbox::Seatbelt, Sandbox::Landlock];
