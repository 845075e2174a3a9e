//! The watcher. Events decide nothing: they only nominate paths for a pass, which looks for itself.
//!
//! A pass first [claims](Watcher::claim) what has been nominated, and sets a watch on each folder before it lists
//! it. So whatever changes at any moment is either seen by that pass or nominated for the next.

mod board;
mod busy;
mod catalog;
mod dirty_paths;
mod events;
mod watcher;

pub use self::catalog::Proven;
pub use self::dirty_paths::Thoroughness;
pub use self::watcher::Watcher;
