//! Forks: a run with a disk of its own.
//!
//! A fork is a second checkout in the same store: its own folders, its own ref, and a base that records what it and
//! the workspace last had in common.

mod copy;
mod create;
mod life;
mod merge;
mod record;

pub use self::copy::*;
pub use self::create::*;
pub use self::life::*;
pub use self::merge::*;
