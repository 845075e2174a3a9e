//! The mount table, and the gate: the only way from a caller's string to a mount's disk.
//!
//! [`Gate::locate`] follows a path one name at a time ([`trace`]), then judges it both as it was named and where it
//! landed ([`judge`]). The result is a [`Place`], which holds the open directory that was judged, so nothing that
//! happens to the names afterwards can redirect its use.

mod advice;
mod config;
mod gate;
mod interpret;
mod judge;
mod overlay;
mod place;
mod repositories;
mod root;
mod trace;

pub use config::{Mode, Mount, MountConfig, SCRATCH, Watch, absolute};
pub use gate::{Fence, Gate, Table};
pub use judge::{Probe, Want};
pub use overlay::{Drafted, NoDrafts, Overlay};
pub use place::{Found, Place};
pub use repositories::{Original, RepositoriesMet};
pub use root::{Anchor, RootState};
