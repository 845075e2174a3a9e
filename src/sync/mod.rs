//! Keeps history and the disk in step: the view, the three-way table, and the one transaction.
//!
//! Every change, from a write to a branch switch, builds a list of [`Edit`]s in a [`Txn`] and hands it to
//! [`Txn::apply`]. Guards, previews, attribution and crash recovery are written once, there.

mod apply;
mod carry;
pub mod compare;
mod decide;
mod guard;
mod look;
mod materialize;
mod merge;
mod owners;
mod pass;
mod plan;
mod recall;
mod recover;
mod report;
mod swap;
mod take_in;
mod txn;
mod view;

pub use apply::{Edit, How, New};
pub use carry::{Outcome, Step, carry};
pub use compare::Comparison;
pub use guard::{Guard, Hashes};
pub use look::{Held, changed};
pub use materialize::{Keep, Overrule};
pub use merge::Settlement;
pub use pass::{Memory, Scope, Sighting, Watching};
pub use plan::Folders;
pub use report::{Change, ChangeKind, Conflict, FileDiff, Merged, Pass, Receipt};
pub use txn::{Actor, News, Txn};
pub use view::View;
