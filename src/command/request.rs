//! A command and its options as a caller gives them, and all that can be checked before a sandbox is asked.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::commands::Commands;
use super::console::TerminalSize;
use super::network::HostRule;
use super::reach::writable_folders;
use super::split::Pipeline;
use crate::boundary::{Found, Want};
use crate::checkout::{Context, View};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::options::{InJavaScript, Streaming, at_least_one};
use crate::path::WorkPath;

/// One argv, several as a pipeline, or a string: a script if the policy has a `shell`, and else split by POSIX quoting.
#[derive(Deserialize, TS)]
#[ts(export, type = "string | string[] | string[][]")]
pub struct Command(pub Value);

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct ExecOptions {
    /// Ends the command's process tree, and the call with `aborted`. It has no effect once the call has resolved.
    #[ts(type = "AbortSignal", optional)]
    pub signal: Option<InJavaScript>,
    /// A workspace path. Default: the first mount.
    pub cwd: Option<String>,
    /// Added to the clean environment.
    #[ts(type = "Record<string, string>", optional)]
    pub env: Option<BTreeMap<String, String>>,
    /// Default: empty.
    #[ts(type = "string | Uint8Array", optional)]
    pub stdin: Option<InJavaScript>,
    /// Keeps standard input open for `jobInput`.
    pub interactive: Option<bool>,
    /// Runs it on a pseudo-terminal, with its input open. True is 80 columns and 24 rows. Not on Windows.
    #[ts(type = "boolean | TerminalSize", optional)]
    pub terminal: Option<Value>,
    /// A workspace path that gets the standard output, in place of the result. Its folders are made.
    pub stdout_to: Option<String>,
    /// Hosts that this command may reach beside the policy's, as after a person's approval.
    pub allow_hosts: Option<Vec<String>>,
    /// Resolves at once, and leaves the command running as a job.
    pub background: Option<bool>,
    /// Resolves after this long if the command still runs, and leaves it running as a job.
    pub detach_after_ms: Option<u64>,
    /// Ends the command's process tree after this long, as a job too.
    pub timeout_ms: Option<u64>,
    #[serde(flatten)]
    pub streaming: Streaming,
    /// For a tool, whose text has less room for output.
    #[serde(skip)]
    pub max_bytes: Option<usize>,
}

pub struct Request {
    pub pipeline: Pipeline,
    pub terminal: Option<TerminalSize>,
    pub output_file: Option<WorkPath>,
    pub granted_hosts: Vec<HostRule>,
}

/// Refuses what `exec` would refuse before it looks at the sandbox, and runs nothing.
pub fn check_command(cx: &Context, commands: &Commands, command: &Command, options: &ExecOptions) -> Result<Request> {
    let policy = commands.required_policy()?;
    let view = cx.view()?;
    let has_bash = || commands.search_path(cx, &view.state).is_ok_and(|search| search.find("bash").is_some());
    let pipeline = policy.parse(&command.0, || if has_bash() { "bash" } else { "sh" })?;
    at_least_one("timeoutMs", options.timeout_ms.map(|ms| usize::from(ms > 0)))?;
    let terminal = terminal_size(options.terminal.as_ref(), &pipeline)?;
    let granted_hosts = HostRule::parse_all(options.allow_hosts.as_deref().unwrap_or_default())
        .map_err(|rest| Code::InvalidArgument.error(format!("`allowHosts` {rest}")))?;
    cx.open_run(&view)?;
    working_folder(&view, options.cwd.as_deref())?;
    let output_file = options.stdout_to.as_deref().map(|given| output_file(cx, &view, given)).transpose()?;
    Ok(Request { pipeline, terminal, output_file, granted_hosts })
}

fn terminal_size(given: Option<&Value>, pipeline: &Pipeline) -> Result<Option<TerminalSize>> {
    let refuse = |rest| Code::InvalidArgument.error(format!("`terminal` {rest}"));
    let size = match given {
        None | Some(Value::Bool(false)) => return Ok(None),
        Some(Value::Bool(true)) => TerminalSize::USUAL,
        Some(given) => TerminalSize::deserialize(given).map_err(|_| refuse("is a boolean or { columns, rows }."))?,
    };
    if cfg!(windows) {
        return Err(refuse("is not available on Windows. Use `interactive`, which keeps a pipe open."));
    }
    if pipeline.stages().len() > 1 {
        return Err(refuse("takes one program. Give a pipeline to a shell, as in `sh -c 'a | b'`."));
    }
    size.checked().map(|_| Some(size))
}

fn output_file(cx: &Context, view: &View, given: &str) -> Result<WorkPath> {
    let place = view.locate(given, Want::Content)?;
    let path = place.path();
    place.refuse_dead_link(given)?;
    place.expect_file_or_nothing()?;
    view.authorize(path, cx.open_run(view)?.as_ref())?;
    view.refuse_protected(path, Kind::File)?;
    let is_granted = view.gate.mount(path.mount())?.is_scratch()
        || writable_folders(&view.gate, cx.run(view)?.as_ref()).iter().any(|folder| path.is_within(folder));
    if !is_granted {
        return Err(path.error(Code::ReadOnly, "lies outside the run's `commandAccess`. Choose a path inside it."));
    }
    Ok(path.clone())
}

pub(super) fn working_folder(view: &View, given: Option<&str>) -> Result<PathBuf> {
    let first = || view.gate.mounts().next().map(|mount| mount.name());
    let given = given.filter(|given| !given.is_empty()).or_else(first);
    let given = given.ok_or_else(|| Code::UnknownMount.error("There is no mount to run a command in. Add one."))?;
    let place = view.locate_scope(given, true)?;
    match place.found() {
        Found::Dir(Some(_)) => Ok(view.gate.real_path(place.path())?.into()),
        Found::Dir(None) => {
            Err(place.error(Code::NotFound, "holds only drafts, so it is not on disk. Materialize it."))
        }
        _ if place.exists() => Err(place.error(Code::NotADirectory, "is a file, and `cwd` takes a folder.")),
        _ => Err(view.gate.not_found(&place, view)),
    }
}
