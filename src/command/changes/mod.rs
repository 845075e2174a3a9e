//! What a command changes: telling it from everybody else's changes, and keeping what history would not.

#[cfg(target_os = "linux")]
mod claiming;
#[cfg(target_os = "linux")]
mod closes;
mod effects;
#[cfg(target_os = "linux")]
mod looks;
mod losses;
#[cfg(target_os = "linux")]
mod opens;
#[cfg(target_os = "linux")]
mod other_names;
mod planted;
#[cfg(target_os = "linux")]
mod recorder;
#[cfg(target_os = "linux")]
mod recording;
#[cfg(target_os = "linux")]
mod resolve;
#[cfg(target_os = "linux")]
mod sealed;
#[cfg(target_os = "linux")]
mod sealing;
#[cfg(target_os = "linux")]
mod sight;
#[cfg(target_os = "linux")]
mod touches;
mod tracker;
#[cfg(target_os = "linux")]
mod trashing;
#[cfg(not(target_os = "linux"))]
mod untraced;

pub use self::effects::{Displaced, Effects};
#[cfg(target_os = "linux")]
use self::recorder::Recorder;
pub use self::tracker::ChangeTracker;
#[cfg(not(target_os = "linux"))]
use self::untraced::Recorder;
