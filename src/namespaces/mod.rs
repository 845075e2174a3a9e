//! Linux's namespaces, held by handles alone: a network that commands share, and a mount table for a fork's overlays.

mod child;
mod mount_table;
mod namespace;

pub use self::child::{Stack, block_signals, run_apart};
pub use self::mount_table::{MountTable, attach, open_place};
pub use self::namespace::Namespace;
