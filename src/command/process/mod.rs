//! Starting a pipeline, and ending all that descends from it. Each operating system has a file that offers:
//!
//! - `spawn(Launch) -> io::Result<(Tree, Stopper)>`, which returns once every stage runs;
//! - `Tree::follow(self, sink)`, a future of the [`Exit`] that passes on output until the stages have ended and their descendants
//!   have been killed. Dropping a tree ends it, and so does the host's death;
//! - `Stopper::stop(&self)`, which any thread may call at any time;
//! - `may_execute(&Path)`, `feed` for an open input, `open_terminal` and `resize_terminal`.

mod launch;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
pub(super) mod macos;
#[cfg(target_os = "linux")]
pub mod masks;
#[cfg(target_os = "linux")]
mod procfs;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(unix)]
mod terminal;
#[cfg(target_os = "linux")]
pub mod trace;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::{Stopper, Tree, memory_file, spawn};
#[cfg(all(unix, not(target_os = "linux")))]
pub use macos::{Stopper, Tree, spawn};
#[cfg(unix)]
pub use terminal::resize as resize_terminal;
#[cfg(unix)]
pub use unix::{feed, may_execute, open_terminal};
#[cfg(windows)]
pub use windows::{Stopper, Tree, feed, may_execute, open_terminal, resize_terminal, spawn};

#[cfg(target_os = "linux")]
pub use launch::Restraint;
pub use launch::{Exit, Launch, Sink, Stage, Unconfined};
