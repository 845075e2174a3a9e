//! `exec`, `job_output` and `job_stop`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::budget::{Budget, stack};
use super::paths::Keys;
use super::reach::{Needs, Reach};
use super::tool::{Answer, Tool, ToolResult, ToolUse};
use super::words;
use crate::command::{Command, CommandResult, Displaced, ExecOptions, JobOutputOptions, JobState, check_command, exec};
use crate::error::{Result, printable};
use crate::text::count_units;

/// The room kept for the status, a note and the call that continues.
const FRAME_CHARS: usize = 600;
const MAX_CHANGES_CHARS: usize = 2000;

/// The budget counts UTF-16 units, and a text never has more of those than bytes, so this many bytes fit.
fn output_bytes(call: &ToolUse) -> Option<usize> {
    Some(call.budget.0.saturating_sub(FRAME_CHARS + MAX_CHANGES_CHARS.min(call.budget.0 / 8)))
}

fn tell_of(Displaced { kept, lost }: Displaced) -> String {
    let start =
        format!("It removed or overwrote {} outside history (ignored or oversize)", words::count(kept + lost, "file"));
    match (kept, lost) {
        (_, 0) => format!("{start}. The trash has kept a copy."),
        (0, _) => format!("{start}. No copy could be kept, so that cannot be undone."),
        _ => format!("{start}. The trash has kept {kept}; the other {lost} cannot be brought back."),
    }
}

fn report(call: &ToolUse, result: &CommandResult, cursor: Option<&str>) -> Result<ToolResult> {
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
    let displaced = result.displaced.map(tell_of).unwrap_or_default();
    let body = stack([&status, &section("stdout", stdout), &section("stderr", stderr), lossy, &displaced, note]);

    let mut next = json!({ "id": id });
    cursor.inspect(|cursor| next["cursor"] = json!(cursor));
    let has_more = result.truncated || outcome.state == JobState::Running;
    let ending = if has_more { format!("Continue with: {} {next}", JobOutputTool::NAME) } else { String::new() };

    let room =
        Budget(call.budget.0.saturating_sub(count_units(&body) + count_units(&ending) + 2).min(MAX_CHANGES_CHARS));
    let changes = match result.changes.iter().map(words::change).collect::<Vec<_>>() {
        lines if lines.is_empty() => String::new(),
        lines => room.summary(&format!("It changed {}:", words::count(lines.len(), "file")), &lines),
    };
    let mut answer = ToolResult::new(call.budget.squeeze(stack([body, changes]), &ending), result)?;
    cursor.inspect(|cursor| answer.data["cursor"] = json!(cursor));
    Ok(answer)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExecTool {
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

impl Tool for ExecTool {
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

    fn run(self, call: &ToolUse) -> Result<Answer> {
        let ExecTool { command, cwd, background, timeout_ms } = self;
        // Models also send an argv, and an argv written out as a string.
        let listed = command.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_array);
        let command = Command(listed.unwrap_or(command));
        let options = ExecOptions {
            cwd: cwd.filter(|cwd| !cwd.is_empty()),
            background,
            timeout_ms,
            detach_after_ms: call.reach.commands.as_ref().map(|commands| commands.detach_after_ms),
            max_bytes: output_bytes(call),
            ..Default::default()
        };
        if call.is_dry_run() {
            let pipeline = check_command(call, &call.workspace.commands, &command, &options)?;
            let text = format!("Dry run: nothing was run. It would run: {}", printable(&pipeline.to_string()));
            return ToolResult::new(text, &json!({ "argv": pipeline })).map(Answer::from);
        }
        let call = call.clone();
        Ok(Answer::Later(Box::pin(async move {
            report(&call, &exec(&call, &call.workspace.commands, command, Vec::new(), options).await?, None)
        })))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct JobOutputTool {
    /// The id that `exec` gave.
    id: String,
    /// Where the last call left off. Default: the start.
    cursor: Option<String>,
    /// Wait up to this many milliseconds for the job to end.
    wait_ms: Option<u64>,
}

impl Tool for JobOutputTool {
    const NAME: &'static str = "job_output";
    const NEEDS: Needs = Needs::Jobs;

    fn description(_: &Reach) -> String {
        "Read the output and state of a job, or page through the output of a command that was cut.".into()
    }

    fn run(self, call: &ToolUse) -> Result<Answer> {
        let JobOutputTool { id, cursor, wait_ms } = self;
        let options = JobOutputOptions { cursor, wait_ms, max_bytes: output_bytes(call), ..Default::default() };
        let call = call.clone();
        Ok(Answer::Later(Box::pin(async move {
            let page = call.workspace.commands.jobs.output(&call, &id, options).await?;
            report(&call, &page.result, Some(&page.cursor))
        })))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobStopTool {
    /// The id that `exec` gave.
    id: String,
}

impl Tool for JobStopTool {
    const NAME: &'static str = "job_stop";
    const NEEDS: Needs = Needs::Commands;

    fn description(_: &Reach) -> String {
        "Stop a job and every process that it started.".into()
    }

    fn run(self, call: &ToolUse) -> Result<Answer> {
        if call.is_dry_run() {
            let job = call.workspace.commands.jobs.find(&call.actor, &self.id)?;
            return ToolResult::new(format!("Dry run: job {} was not stopped.", job.id), &()).map(Answer::from);
        }
        let call = call.clone();
        Ok(Answer::Later(Box::pin(async move {
            report(&call, &call.workspace.commands.jobs.stop(&call, &self.id, output_bytes(&call)).await?, None)
        })))
    }
}
