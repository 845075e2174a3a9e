//! Commits some runs' lines to the project's own repository, and nobody else's. No file on disk changes.

mod forms;
mod lines;
mod options;
mod repository;
mod uncommit;

pub use self::lines::{Committed, commit};
pub use self::options::CommitOptions;
pub use self::uncommit::{UncommitOptions, uncommit};
