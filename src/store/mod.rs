//! The history: a bare git repository, and beside it what is true of this machine only. See `docs/store.md`.
//!
//! Readers take no lock. They catch up with the journal and get an immutable [`State`]. Every change goes through a
//! [`Writer`], which holds the lock and has caught up first.

mod access;
mod aliases;
mod erase;
mod errors;
mod fetched;
mod gc;
mod git;
mod layout;
mod local;
mod open;
mod packing;
mod rewrite;
mod runs;
mod selection;
mod shared;
mod torn;
mod unwanted;
mod writer;

pub use self::access::Access;
pub use self::aliases::{ALIASES_REF, Aliases, Masked};
pub use self::fetched::Fetched;
pub use self::gc::{Collection, PINNED_REF};
pub use self::git::{BRANCHES, Blob, Commit, DELETED, Delta, Id, Label, Objects, Source, Tree, branch_ref, now_ms};
pub use self::layout::{FORMAT, unique_name};
pub use self::local::{
    Author, Bin, CheckoutRecord, Clash, CleanupNote, ConflictKind, Draft, Exchanged, FolderChange, ForkRecord,
    ForkUser, Glimpse, Intent, Item, Layer, Line, MAIN, ModeChange, Notice, Owner, Phase, Posted, Registry, RootRecord,
    RunsBin, Settings, Stamp, Standing, StatCache, State, ToolCall, Trash, Update, Was, Word, cost_of,
};
pub use self::packing::Effort;
pub use self::rewrite::{PARCEL_REF, Rewriter};
pub use self::runs::{Batch, Claimed, Fact, FactKind, RUNS_REF, RunRecord, Runs, Toggle};
pub use self::selection::Selection;
pub use self::shared::{Budget, Durability, Store, StoreOptions};
pub use self::unwanted::Unwanted;
pub use self::writer::Writer;
