//! The mount table, and the gate: the only way from a caller's string to a mount's disk.
//!
//! [`Gate::locate`] follows a path one name at a time ([`trace`]), then judges it both as it was named and where it
//! landed ([`judge`]). The result is a [`Place`], which holds the open directory that was judged, so nothing that
//! happens to the names afterwards can redirect its use.

mod advice;
mod folder;
mod gate;
mod interpret;
mod judge;
mod mount;
mod overlay;
mod place;
#[cfg(target_os = "linux")]
mod prober;
mod repositories;
mod repository;
mod root;
pub mod rules;
mod trace;
mod walk;

#[cfg(target_os = "linux")]
pub use self::folder::CACHE_TAG;
pub use self::folder::Folder;
pub use self::gate::{Fence, Gate, Table};
pub use self::judge::{Probe, Want};
pub use self::mount::{Mode, Mount, MountConfig, Original, Overlays, SCRATCH, Watch, absolute};
pub use self::overlay::{Drafted, NoDrafts, Overlay};
pub use self::place::{Found, Place};
#[cfg(target_os = "linux")]
pub use self::prober::{Prober, Way};
pub use self::repositories::RepositoriesMet;
pub use self::repository::{GitDir, outer_git_folder, work_tree};
pub use self::root::{Anchor, RootState};
pub use self::rules::{IncludeEntry, LeftOut, Patterns, SyntaxError};
pub use self::walk::{
    Census, Footprint, Gone, GoneFile, GoneFolder, Guard, Guarded, GuardedCache, Hindsight, IgnoreCache, Ignoring,
    Incomplete, Listing, Occasion, Opener, Origin, PassedOver, Reason, Survey, Walk, WalkEntry, Walked,
};
