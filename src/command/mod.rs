//! Commands: what is allowed, what the kernel lets them reach, their life as jobs, and whose changes theirs are.

mod capabilities;
mod changes;
mod commands;
mod environment;
mod exec;
mod job;
mod jobs;
mod output;
mod policy;
#[allow(unsafe_code, reason = "it runs code between fork and exec")]
mod process;
mod program;
mod reach;
#[allow(unsafe_code, reason = "it runs code between fork and exec")]
mod sandbox;
mod scope;
mod split;
#[cfg(all(test, unix))]
mod tests;
mod tracked_job;

pub use self::commands::Commands;
pub use self::environment::environment;
pub use self::exec::{Command, ExecOptions, check_command, exec};
pub use self::job::{Job, JobState, Supervision};
pub use self::jobs::JobOutputOptions;
pub use self::output::{Cursor, MAX_EXCERPT_BYTES, Output};
pub use self::policy::{CommandPolicy, Policy};
pub use self::process::{Launch, Stage};
pub use self::program::SearchPath;
pub use self::reach::writable_folders;
pub use self::sandbox::{SANDBOXES, Sandbox, confine, gaps};
pub use self::scope::{Rule, Scope};
pub use self::split::Pipeline;
pub use self::tracked_job::CommandResult;

pub use self::capabilities::{Capabilities, capabilities};
pub use self::changes::Displaced;
pub use self::tracked_job::{JobInfo, OutputPage};
