//! Forks: a run with a disk of its own.
//!
//! A fork is a second checkout in the same store: its own folders, its own ref, and a base that records what it and
//! the workspace last had in common.

mod arrivals;
mod copy;
mod create;
mod dependencies;
mod findings;
mod life;
mod links;
mod manifest;
mod merge;
mod options;
mod record;
mod relocate;
mod scrub;
mod spares;

pub use self::arrivals::Arrivals;
pub use self::create::*;
pub use self::dependencies::outdated_layers;
pub use self::life::*;
pub use self::links::follow_moves;
pub use self::merge::*;
pub use self::options::ForkOptions;
pub use self::spares::ForkDirectory;
