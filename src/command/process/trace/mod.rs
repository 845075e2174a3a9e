//! Hears of each call by which a command's tree changes a file, before it happens, through a seccomp listener.
//!
//! The path is read from the program's memory, where it can still change. So this is a witness and never a guard.

mod call;
mod filter;
mod listener;
mod pace;
mod processes;
mod watchdog;

pub use self::call::{Call, Effect, Target};
pub(super) use self::filter::{install, program};
pub use self::listener::{Answer, Witness};
pub(super) use self::listener::{listen, receive_listener};
pub use self::processes::{Descriptor, Processes, Thread};
pub(super) use self::watchdog::{BEAT, Pulse, Watchdog};
