//! What is true of one machine only: the journal, the lock, and the state of each checkout.

mod authors;
mod cleanup;
pub mod journal;
mod lock;
mod reserve;
mod seen;
mod stat_cache;
mod state;

pub use self::authors::{Author, Notice};
pub use self::journal::{Intent, Journal, Phase, Record};
pub use self::lock::{LockFile, Presence};
pub use self::seen::{Glimpse, ToolCall};
pub use self::stat_cache::StatCache;
pub use self::state::{
    CheckoutRecord, Clash, ConflictKind, Draft, ForkRecord, MAIN, Owner, Registry, RootRecord, Settings, State, Update,
};
