//! The public methods. A [`Handle`] is the workspace as the host or one of its runs sees it.
//!
//! Each method takes one request, as the binding parsed it, and runs to its end on the calling thread.

mod branches;
mod candidates;
mod change;
mod commands;
mod config;
mod contents;
mod diff;
mod discover;
mod edit;
mod events;
mod folders;
mod forks;
mod grep;
mod guarded;
mod handle;
mod history;
mod host;
mod index;
mod instructions;
mod list;
mod mounts;
mod passes;
mod read;
pub mod request;
mod runs;
mod shared;
mod stat;
mod status;
mod transfer;
mod undo;
mod unseen;
mod upkeep;

pub use branches::Branch;
pub use change::Written;
pub use commands::{CommandResult, JobInfo};
pub use discover::stores_holding;
pub use edit::Edited;
pub use grep::{Match, Matches};
pub use guarded::GuardedPass;
pub use handle::Handle;
pub use history::{Log, Version};
pub use list::{Listing, Paths};
pub use mounts::MountInfo;
pub use read::{Image, Text};
pub use runs::{RunSummary, Tally};
pub use shared::{Host, Permit, Workspace};
pub use stat::{EntryState, EntryType, Listed, Stat};
pub use status::{MountStatus, Status};
