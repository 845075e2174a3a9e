//! Runs: stretches of an agent's work, whose changes, decisions and notes are facts under an id.

mod facts;
mod instructions;
mod life;
mod put_back;
mod summary;
mod undo;

pub use self::facts::*;
pub use self::instructions::*;
pub use self::life::*;
pub use self::summary::*;
pub use self::undo::*;
