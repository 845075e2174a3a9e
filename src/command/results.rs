//! What a caller is told of a command: its result, a page of its output, and its entry in the list of jobs.

use serde::Serialize;
use ts_rs::TS;

use super::changes::Displaced;
use super::job::{JobState, Outcome};
use super::sandbox::Sandbox;
use super::split::Pipeline;
use crate::checkout::Change;

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct CommandResult {
    pub id: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub stdout: String,
    pub stderr: String,
    /// With `terminal`: the screen as plain text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screen: Option<String>,
    /// Output was cut to its head and tail, and `jobOutput(id)` pages through it. From `jobOutput`: more follows.
    pub truncated: bool,
    /// Output held bytes that are not UTF-8.
    pub lossy: bool,
    /// What it changed, less what history ignores. Where it is not traced: what changed while it ran in the foreground
    /// with no other run's command beside it.
    pub changes: Vec<Change>,
    /// Files outside history that it removed or overwrote: how many are in the trash, and how many are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(inline)]
    pub displaced: Option<Displaced>,
    /// Hosts that the network's rules refused, each as `allowHosts` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_hosts: Option<Vec<String>>,
    #[ts(type = "Sandbox | 'none'")]
    pub sandbox: Sandbox,
    /// Advice, such as that the sandbox may be why it failed, or that drafts were not on disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct OutputPage {
    #[serde(flatten)]
    pub result: CommandResult,
    /// Goes on after this page.
    pub cursor: String,
}

#[derive(Serialize, TS)]
#[ts(export, rename = "Job")]
pub struct JobInfo {
    pub(super) id: String,
    #[ts(type = "string[][]")]
    pub(super) argv: Pipeline,
    #[ts(inline)]
    pub(super) state: JobState,
}
