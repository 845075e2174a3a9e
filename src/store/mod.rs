//! The history: a bare git repository, and beside it what is true of this machine only. See `docs/store.md`.
//!
//! Readers take no lock. They catch up with the journal and get an immutable [`State`]. Every change goes through a
//! [`Writer`], which holds the lock and has caught up first.

mod access;
mod errors;
mod gc;
mod git;
mod layout;
mod local;
mod open;
mod packing;
mod runs;
mod shared;
mod torn;
mod writer;

pub use self::access::Access;
pub use self::gc::Collection;
pub use self::git::{BRANCHES, Blob, Commit, DELETED, Delta, Id, Label, Objects, Source, Tree, branch_ref, now_ms};
pub use self::layout::unique_name;
pub use self::local::{
    Author, Bin, CheckoutRecord, Claim, Clash, CleanupNote, ConflictKind, Draft, ForkRecord, ForkUser, Glimpse, Intent,
    Item, Layer, Line, MAIN, Notice, Owner, Phase, Posted, Registry, RootRecord, Settings, Stamp, Standing, StatCache,
    State, ToolCall, Update, Was, Word, cost_of,
};
pub use self::packing::Effort;
pub use self::runs::{Batch, Fact, FactKind, RunRecord, Runs};
pub use self::shared::{Budget, Durability, Store, StoreOptions};
pub use self::writer::Writer;
