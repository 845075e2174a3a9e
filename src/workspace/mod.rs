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

pub use self::commands::CommandResult;
pub use self::discover::stores_holding;
pub use self::edit::Edited;
pub use self::grep::{Match, Matches};
pub use self::guarded::GuardedPass;
pub use self::handle::Handle;
pub use self::history::Version;
pub use self::list::{Listing, Paths};
pub use self::read::Text;
pub use self::runs::RunSummary;
pub use self::shared::{Host, Workspace};
pub use self::stat::{Entry, EntryState, EntryType, Stat};
