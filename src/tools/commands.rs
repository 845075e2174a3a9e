//! `exec`, `job_output` and `job_stop`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::budget::{Budget, stack};
use super::paths::Keys;
use super::reach::{Needs, Reach};
use super::tool::{Call, Tool, ToolResult};
use super::words;
use crate::command::JobState;
use crate::error::{Result, printable};
use crate::text::count_units;
use crate::workspace::{CommandResult, request};

/// For the status, a note and the call that continues.
const FRAME_CHARS: usize = 600;
const MAX_CHANGES_CHARS: usize = 2000;

/// A text has no more UTF-16 units than UTF-8 bytes.
fn output_bytes(call: &Call) -> Option<usize> {
    Some(call.budget.0.saturating_sub(FRAME_CHARS + MAX_CHANGES_CHARS.min(call.budget.0 / 8)))
}

fn report(call: &Call, result: &CommandResult) -> Result<ToolResult> {
    let CommandResult { id, outcome, stdout, stderr, .. } = result;
    let status = match (outcome.state, outcome.exit_code, &outcome.signal) {
        (JobState::Running, ..) => format!("Still running, as job {id}."),
        (JobState::Stopped, ..) => "Stopped.".to_owned(),
        (JobState::TimedOut, ..) => "Timed out, and was stopped.".to_owned(),
        (_, Some(code), _) => format!("Exit code {code}."),
        (_, None, signal) => format!("Killed by {}.", signal.as_deref().unwrap_or("a signal")),
    };
    let section = |name: &str, text: &str| match text.is_empty() {
        true => String::new(),
        false => format!("{name}:\n{}", text.strip_suffix('\n').unwrap_or(text)),
    };
    let lossy = if result.lossy { "Bytes that are not UTF-8 were replaced." } else { "" };
    let note = result.note.as_deref().unwrap_or_default();
    let body = stack([&status, &section("stdout", stdout), &section("stderr", stderr), lossy, note]);

    let mut next = json!({ "id": id });
    result.cursor.iter().for_each(|cursor| next["cursor"] = json!(cursor));
    let has_more = result.truncated || outcome.state == JobState::Running;
    let ending = if has_more { format!("Continue with: {} {next}", JobOutput::NAME) } else { String::new() };

    let room =
        Budget(call.budget.0.saturating_sub(count_units(&body) + count_units(&ending) + 2).min(MAX_CHANGES_CHARS));
    let changes = match result.changes.iter().map(words::change).collect::<Vec<_>>() {
        lines if lines.is_empty() => String::new(),
        lines => room.summary(&format!("It changed {}:", words::count(lines.len(), "file")), &lines),
    };
    ToolResult::new(call.budget.squeeze(stack([body, changes]), &ending), result)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Exec {
    /// The program and its arguments, quoted as in a POSIX shell.
    #[schemars(with = "String")]
    command: Value,
    /// The folder to run in, as <mount>/<path>. Default: the first mount.
    cwd: Option<String>,
    /// Return at once and leave it running as a job.
    background: Option<bool>,
    /// Stop it after this many milliseconds.
    timeout_ms: Option<u64>,
}

impl Tool for Exec {
    const NAME: &'static str = "exec";
    const NEEDS: Needs = Needs::Commands;
    const PLACES: Keys = Keys::paths(&["cwd"]);

    fn description(reach: &Reach) -> String {
        let Some(commands) = &reach.commands else { return String::new() };
        format!(
            "Run a program. There is no shell: quotes and | work, but not redirection, &&, variables or wildcards. \
             Paths in arguments are relative to `cwd`, with no mount name. {} After {} ms it goes on as a job: see \
             `job_output`.",
            commands.rules, commands.detach_after_ms
        )
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let Exec { command, cwd, background, timeout_ms } = self;
        // Models also send an argv, and an argv written out as a string.
        let listed = command.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_array);
        let request = request::Exec {
            command: listed.unwrap_or(command),
            cwd: cwd.filter(|cwd| !cwd.is_empty()),
            background,
            timeout_ms,
            detach_after_ms: call.reach.commands.as_ref().map(|commands| commands.detach_after_ms),
            max_bytes: output_bytes(call),
            env: None,
        };
        if call.is_dry_run() {
            let pipeline = call.handle.check_command(&request)?;
            let text = format!("Dry run: nothing was run. It would run: {}", printable(&pipeline.to_string()));
            return ToolResult::new(text, &json!({ "argv": pipeline }));
        }
        report(call, &call.handle.exec(request, Vec::new(), call.task)?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct JobOutput {
    /// The id that `exec` gave.
    id: String,
    /// Where the last call left off. Default: the start.
    cursor: Option<String>,
    /// Wait up to this many milliseconds for the job to end.
    wait_ms: Option<u64>,
}

impl Tool for JobOutput {
    const NAME: &'static str = "job_output";
    const NEEDS: Needs = Needs::Jobs;

    fn description(_: &Reach) -> String {
        "Read the output and state of a job, or page through the output of a command that was cut.".into()
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let JobOutput { id, cursor, wait_ms } = self;
        let request = request::JobOutput { id, cursor, wait_ms, max_bytes: output_bytes(call) };
        report(call, &call.handle.job_output(request, call.task)?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobStop {
    /// The id that `exec` gave.
    id: String,
}

impl Tool for JobStop {
    const NAME: &'static str = "job_stop";
    const NEEDS: Needs = Needs::Commands;

    fn description(_: &Reach) -> String {
        "Stop a job and every process that it started.".into()
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        if call.is_dry_run() {
            let request = request::JobOutput { id: self.id, ..Default::default() };
            let id = call.handle.job_output(request, call.task)?.id;
            return ToolResult::new(format!("Dry run: job {id} was not stopped."), &());
        }
        report(call, &call.handle.job_stop(request::JobStop { id: self.id, max_bytes: output_bytes(call) }, call.task)?)
    }
}
