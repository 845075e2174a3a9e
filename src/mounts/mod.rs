//! Adding, changing and removing mounts, which the store remembers.

mod guest;
mod lookup;
mod registry;

pub use self::guest::beside_host;
pub use self::lookup::*;
pub use self::registry::*;
