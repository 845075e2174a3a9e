//! `exec`, `job_output` and `job_stop`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::budget::{Budget, stack};
use super::paths::Keys;
use super::reach::{Needs, Reach};
use super::tool::{Answer, Tool, ToolResult, ToolUse};
use super::words;
use crate::command::{
    Command, CommandResult, Cursor, Displaced, ExecOptions, JobOutputOptions, JobState, check_command, exec,
};
use crate::error::{Result, printable};
use crate::text::count_units;

/// The room kept for the status, a note and the call that continues.
const FRAME_CHARS: usize = 600;
const MAX_CHANGES_CHARS: usize = 2000;
/// How long a command on a terminal may take to show something and pause.
const FIRST_SCREEN: Duration = Duration::from_secs(10);

/// The budget counts UTF-16 units, and a text never has more of those than bytes, so this many bytes fit.
pub(super) fn output_bytes(call: &ToolUse) -> Option<usize> {
    Some(call.budget.0.saturating_sub(FRAME_CHARS + MAX_CHANGES_CHARS.min(call.budget.0 / 8)))
}

/// For a command on a terminal. One that has ended shows all its output, since the screen has only the last lines.
#[derive(Clone, Copy)]
pub(super) enum Shows {
    Screen,
    Output,
}

impl Shows {
    fn by_state_of(result: &CommandResult) -> Shows {
        if result.outcome.state == JobState::Running { Shows::Screen } else { Shows::Output }
    }
}

/// Colours and cursor movements mean nothing to a model.
fn without_escapes(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string()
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

pub(super) fn report(call: &ToolUse, result: &CommandResult, cursor: Option<&str>, shows: Shows) -> Result<ToolResult> {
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
    let blocked = result.blocked_hosts.as_ref().map(|hosts| {
        format!("The sandbox blocked connections to: {}. Only the host can allow them.", hosts.join(", "))
    });
    let output = match (&result.screen, shows) {
        (Some(screen), Shows::Screen) => section("screen", screen),
        _ => stack([section("stdout", &without_escapes(stdout)), section("stderr", &without_escapes(stderr))]),
    };
    let body = stack([&status, &output, lossy, &displaced, &blocked.unwrap_or_default(), note]);

    let mut next = json!({ "id": id });
    cursor.inspect(|cursor| next["cursor"] = json!(cursor));
    let has_more = result.truncated || outcome.state == JobState::Running;
    let ending = match shows {
        Shows::Screen if result.screen.is_some() && outcome.state == JobState::Running => {
            format!("Type, or look again, with: job_input {}", json!({ "id": id }))
        }
        _ if has_more => format!("Continue with: {} {next}", JobOutputTool::NAME),
        _ => String::new(),
    };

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
    /// The command, quoted as in a POSIX shell.
    #[schemars(with = "String")]
    command: Value,
    /// The folder to run in, as <mount>/<path>. Default: the first mount.
    cwd: Option<String>,
    /// Return at once and leave it running as a job.
    background: Option<bool>,
    /// Run it on a terminal, to answer prompts or use a REPL. It becomes a job as soon as it pauses.
    terminal: Option<bool>,
    /// Stop it after this many milliseconds.
    timeout_ms: Option<u64>,
}

impl Tool for ExecTool {
    const NAME: &'static str = "exec";
    const NEEDS: Needs = Needs::Commands;
    const PLACES: Keys = Keys::paths(&["cwd"]);

    fn description(reach: &Reach) -> String {
        let Some(commands) = &reach.commands else { return String::new() };
        let syntax = match commands.has_shell {
            true => {
                "Run a command in a new shell: bash, or sh where there is none. `cd` and variables do not last, and \
                 what it starts with & ends with it: use `background` for a server. Temporary files last for this \
                 turn, and the file tools do not reach /tmp."
            }
            false => {
                "Run a program. There is no shell: quotes and | work, but not redirection, &&, variables or wildcards."
            }
        };
        format!(
            "{syntax} Paths in arguments are relative to `cwd`, with no mount name. {} After {} ms it goes on as a \
             job: see `job_output`.",
            commands.rules, commands.detach_after_ms
        )
    }

    fn run(self, call: &ToolUse) -> Result<Answer> {
        let ExecTool { command, cwd, background, terminal, timeout_ms } = self;
        let has_terminal = terminal == Some(true);
        if let Some((code, why)) = call.reach.check(Needs::Terminal).err().filter(|_| has_terminal) {
            return Err(code.error(format!("Leave `terminal` out: {why}.")));
        }
        // Models also send an argv, and an argv written out as a string.
        let listed = command.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_array);
        let command = Command(listed.unwrap_or(command));
        let options = ExecOptions {
            cwd: cwd.filter(|cwd| !cwd.is_empty()),
            background: background.filter(|_| !has_terminal).or(has_terminal.then_some(true)),
            terminal: has_terminal.then(|| json!({ "columns": 120, "rows": 40 })),
            timeout_ms,
            detach_after_ms: call.reach.commands.as_ref().map(|commands| commands.detach_after_ms),
            max_bytes: output_bytes(call),
            ..Default::default()
        };
        if call.is_dry_run() {
            let pipeline = check_command(call, &call.workspace.commands, &command, &options)?.pipeline;
            let text = format!("Dry run: nothing was run. It would run: {}", printable(&pipeline.to_string()));
            return ToolResult::new(text, &json!({ "argv": pipeline })).map(Answer::from);
        }
        let call = call.clone();
        Ok(Answer::Later(Box::pin(async move {
            let commands = &call.workspace.commands;
            let mut result = exec(&call, commands, command, Vec::new(), options).await?;
            if has_terminal && background != Some(true) {
                let job = commands.jobs.find(&call.actor, &result.id)?;
                job.wait_for_pause(Cursor::default(), FIRST_SCREEN, &call.task).await;
                result = job.summary(output_bytes(&call).unwrap_or_default());
            }
            report(&call, &result, None, Shows::by_state_of(&result))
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
            report(&call, &page.result, Some(&page.cursor), Shows::Output)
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
            report(
                &call,
                &call.workspace.commands.jobs.stop(&call, &self.id, output_bytes(&call)).await?,
                None,
                Shows::Screen,
            )
        })))
    }
}
