//! Commits some runs' lines to the project's own repository, and nobody else's. No file on disk changes.

mod forms;
mod lines;
mod repository;
mod uncommit;

pub use self::lines::{CommitOptions, Committed, commit};
pub use self::uncommit::{UncommitOptions, uncommit};
