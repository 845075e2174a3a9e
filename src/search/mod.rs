//! Finding files by name or by content.

mod candidates;
mod grep;
mod index;
mod list;
pub mod matching;
mod query;

pub use self::grep::*;
pub use self::index::*;
pub use self::list::*;
pub use self::matching::Glob;
