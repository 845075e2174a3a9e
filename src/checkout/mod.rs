//! Keeps history and the disk in step: the view, the three-way table, and the one transaction.
//!
//! Every change, from a write to a branch switch, builds a list of [`FileChange`]s in a [`Txn`] and hands it to
//! [`Txn::apply`]. Guards, previews, attribution and crash recovery are written once, there.

mod apply;
mod carry;
mod change;
mod clean_scan;
pub mod compare;
mod decide;
mod guard;
mod held;
mod look;
mod materialize;
mod merge;
mod owners;
mod pass;
mod plan;
mod preview;
mod recover;
mod report;
mod swap;
mod take_in;
mod txn;
mod view;
mod watch;

pub use self::apply::{FileChange, How, New};
pub use self::carry::{Carried, Step, carry};
pub use self::change::{Change, ChangeKind, Conflict, FileDiff};
pub use self::compare::{Comparison, MAX_DIFF_BYTES};
pub use self::held::{Held, changed};
pub use self::materialize::{Keep, Overrule};
pub use self::merge::Settlement;
pub use self::pass::{PassScope, ScanCaches, Watching};
pub use self::plan::Folders;
pub use self::preview::{Hashes, Preview};
pub use self::report::{Merged, Pass, Receipt};
pub use self::txn::{News, OpenRun, Txn};
pub use self::view::View;
pub use self::watch::{Proven, Thoroughness, Watcher};
