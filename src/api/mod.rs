//! The workspace as its callers hold it. It owns what the features need, admits calls, and joins features together.

mod call;
mod config;
mod discover;
mod fork;
mod run;
mod status;
mod whole_store;
mod workspace;

pub use self::call::*;
pub use self::config::*;
pub use self::discover::*;
pub use self::fork::*;
pub use self::run::*;
pub use self::status::*;
pub use self::whole_store::*;
pub use self::workspace::*;
