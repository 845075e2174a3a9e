//! Commands: what is allowed, what the kernel lets them reach, their life as jobs, and whose changes theirs are.

mod advice;
mod capabilities;
mod changes;
mod commands;
mod console;
mod environment;
mod exec;
mod in_fork;
mod installers;
mod job;
mod jobs;
mod network;
mod output;
mod policy;
mod prepare;
#[allow(unsafe_code, reason = "it runs code between fork and exec")]
mod process;
mod program;
mod reach;
mod request;
mod results;
#[allow(unsafe_code, reason = "it runs code between fork and exec")]
mod sandbox;
mod scope;
mod secrets;
mod split;
#[cfg(all(test, unix))]
mod tests;
mod tracked_job;

pub use self::capabilities::{Capabilities, capabilities};
pub use self::changes::Displaced;
pub use self::commands::Commands;
pub use self::console::TerminalSize;
pub use self::environment::environment;
pub use self::exec::exec;
pub use self::job::JobState;
pub use self::jobs::{JobInputOptions, JobOutputOptions};
pub use self::network::{ForwardOptions, Forwarded, Neighbourhood, Network};
pub use self::output::{Cursor, MAX_EXCERPT_BYTES};
pub use self::policy::{CommandPolicy, Policy};
pub use self::process::{Launch, Stage};
pub use self::program::SearchPath;
pub use self::reach::writable_folders;
pub use self::request::{Command, ExecOptions, check_command};
pub use self::results::{CommandResult, JobInfo, OutputPage};
pub use self::sandbox::Sandbox;
pub use self::scope::{Rule, Scope};
pub use self::split::Pipeline;
