//! The watcher. An event only nominates a path, which means that the next pass will check it on the disk.
//!
//! A pass first takes the nominated paths ([`Watcher::dirty_paths`]), and sets a watch on each folder before it lists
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
