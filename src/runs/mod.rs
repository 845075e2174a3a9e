//! Runs: stretches of an agent's work, whose changes, decisions and notes are facts under an id.

mod attribute_turn;
mod claims;
mod conversation;
mod diff;
mod facts;
mod file_work;
mod folder_turn;
mod instructions;
mod life;
mod mode_turn;
mod outline;
mod put_back;
mod rejections;
mod summary;
mod trash_turn;
mod undo;
mod work;

pub use self::claims::*;
pub use self::conversation::*;
pub use self::diff::*;
pub use self::facts::*;
pub use self::file_work::Bench;
pub use self::instructions::*;
pub use self::life::*;
pub use self::summary::*;
pub use self::undo::*;
pub use self::work::*;
