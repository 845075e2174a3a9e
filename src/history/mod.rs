//! Versions, branches and diffs, the passes that a caller asks for, and the upkeep of the store.

mod blame;
mod branches;
mod diff;
mod purge;
mod revert;
mod scope;
mod sync;
mod toggles;
mod tool_passes;
mod upkeep;
mod versions;

pub use self::blame::*;
pub use self::branches::*;
pub use self::diff::*;
pub use self::purge::*;
pub use self::revert::*;
pub use self::scope::*;
pub use self::sync::*;
pub use self::tool_passes::*;
pub use self::upkeep::*;
pub use self::versions::*;
