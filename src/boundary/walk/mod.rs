//! The parallel walk: what a mount holds beneath a directory, by the gate's rules and on its handles.

mod census;
mod footprint;
mod guarded;
mod ignoring;
mod listing;
mod opener;
mod settings;
mod surroundings;
mod survey;
mod walked;
mod walker;

pub use self::census::{Census, Gone, GoneFile, GoneFolder, Occasion, Origin};
pub use self::footprint::Footprint;
pub use self::guarded::{Guard, Guarded, GuardedCache};
pub use self::ignoring::IgnoreCache;
pub use self::listing::Listing;
pub use self::opener::Opener;
pub use self::settings::{Ignoring, Walk};
pub use self::survey::{Hindsight, Survey};
pub use self::walked::{Incomplete, PassedOver, Reason, WalkEntry, Walked};
