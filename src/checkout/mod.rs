//! One set of folders on disk, kept in step with history: its view, its watcher, and the one transaction.
//!
//! A feature gets a [`Context`]. To read it asks for a [`View`], and to change anything it works in a [`Txn`]. Guards,
//! dry runs, attribution and crash recovery are written once, there.

mod access;
mod actor;
mod apply;
mod blobs;
mod carry;
mod change;
mod clean_scan;
mod commit;
pub mod compare;
mod context;
mod credit;
mod decide;
mod disk_copy;
mod events;
mod file_change;
mod fork_mounts;
mod fork_user;
mod guard;
mod held;
mod hunks;
#[cfg_attr(not(target_os = "linux"), path = "no_layers.rs")]
mod layers;
mod lifetime;
mod lock;
mod makers;
mod materialize;
mod merge;
mod mounts;
mod owners;
mod pass;
mod passes;
mod plan;
mod reading;
mod recover;
mod report;
mod scratch;
mod second_writers;
mod shared;
mod store_found;
mod swap;
#[cfg(all(test, unix))]
mod tests;
mod txn;
mod version;
mod view;
mod watch;
mod working_copy;

pub use self::access::OpenRun;
pub use self::actor::Actor;
pub use self::apply::How;
pub use self::blobs::{Blobs, Made};
pub use self::carry::{Carried, Step, carry, joined};
pub use self::change::{Change, ChangeKind, Conflict, FileDiff, Hunk};
pub use self::compare::{Comparison, MAX_DIFF_BYTES};
pub use self::context::{ATTEMPTS, Context};
pub use self::credit::{Aftermath, Patience};
pub use self::events::{Host, Listeners};
pub use self::file_change::{FileChange, New};
pub use self::held::{Held, changed};
pub use self::hunks::{Cut, Named};
pub use self::layers::{Layers, LooseLayers};
pub use self::lifetime::Permit;
pub use self::lock::Lock;
pub use self::materialize::{Keep, Overrule};
pub use self::merge::Settlement;
pub use self::mounts::{MountInfo, MountRules, Mounts};
pub use self::pass::ScanCaches;
pub use self::passes::{background_pass, from_disk};
pub use self::plan::Folders;
pub use self::reading::Delivered;
pub use self::report::{Merged, Pass, Receipt};
pub use self::scratch::{KeptScratch, ScratchFolders};
pub use self::shared::Shared;
pub use self::txn::{News, Txn};
pub use self::version::Version;
pub use self::view::View;
pub use self::watch::{Proven, Thoroughness};
pub use self::working_copy::Checkout;
