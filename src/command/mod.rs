//! Running programs: what is allowed, what the kernel lets them reach, and their life as jobs.
//!
//! Nothing here knows of mounts or history. The workspace says what may be reached as a [`Scope`].

mod environment;
mod job;
mod output;
mod policy;
mod process;
mod program;
mod sandbox;
mod scope;
mod split;
#[cfg(all(test, unix))]
mod tests;

pub use self::environment::environment;
pub use self::job::{Job, JobState, Outcome, Supervision};
pub use self::output::{Cursor, MAX_EXCERPT_BYTES, OutputExcerpt};
pub use self::policy::{Policy, PolicyConfig};
pub use self::process::{Launch, Stage};
pub use self::program::SearchPath;
pub use self::sandbox::{SANDBOXES, Sandbox, confine, gaps};
pub use self::scope::{Rule, Scope};
pub use self::split::Pipeline;
