//! Adding, changing and removing mounts, which the store remembers.

mod lookup;
mod registry;

pub use self::lookup::*;
pub use self::registry::*;
