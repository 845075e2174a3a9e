//! What is true of one machine only: the journal, the lock, and the state of each checkout.

mod authors;
mod cleanup;
mod fork;
pub mod journal;
mod ledger;
mod lock;
mod reserve;
mod seen;
mod stat_cache;
mod state;
mod trash;

pub use self::authors::{Author, Authors, Notice, Posted, Standing, Word};
pub use self::cleanup::CleanupNote;
pub use self::fork::{ForkRecord, ForkUser, Layer, Owner};
pub use self::journal::{Intent, Journal, Phase, Record};
pub use self::ledger::Stamp;
pub use self::lock::{LockFile, Presence};
pub use self::seen::{Glimpse, ToolCall};
pub use self::stat_cache::StatCache;
pub use self::state::{
    CheckoutRecord, Clash, ConflictKind, Draft, Erasure, Exchanged, MAIN, Registry, RootRecord, Settings, State, Update,
};
pub use self::trash::{Bin, FolderChange, Item, Line, ModeChange, RunsBin, Trash, Was, cost_of};
