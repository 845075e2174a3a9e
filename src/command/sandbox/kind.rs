//! The back ends, by name.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(export)]
pub enum Sandbox {
    Bubblewrap,
    Seatbelt,
    Landlock,
    /// Never part of a list, so that it is never a fallback.
    #[serde(skip_deserializing)]
    #[ts(skip)]
    None,
}

/// Best first.
pub const SANDBOXES: &[Sandbox] = &[Sandbox::Bubblewrap, Sandbox::Seatbelt, Sandbox::Landlock];
