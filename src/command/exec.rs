//! `exec`: from a request to a running job, and the wait for its end. No lock is held while it runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::changes::ChangeTracker;
use super::commands::Commands;
use super::environment::environment;
use super::job::{Job, Supervision};
use super::output::MAX_EXCERPT_BYTES;
use super::process::{Launch, Stage};
use super::reach::{command_scope, missing_folders, writable_folders};
use super::sandbox::{Sandbox, can_trace, confine, gaps};
use super::split::Pipeline;
use super::tracked_job::{CommandResult, TrackedJob};
use crate::boundary::Found;
use crate::checkout::{Actor, Context, Patience, Txn, View};
use crate::error::{Code, Result};
use crate::options::{InJavaScript, Streaming, at_least_one};
use crate::path::WorkPath;
use crate::store::{Author, Fact, FactKind, Source, now_ms, unique_name};

const MAX_FACT_BYTES: usize = 4096;
const DRAFTS_NOTE: &str =
    "There are drafts, and a command sees only the disk. Materialize them first if it needs them.";
const OVERLAP_NOTE: &str =
    "Another run's command was running, so what either changed meanwhile is not counted as theirs, and undo leaves it.";

/// One argv, several as a pipeline, or a string to be split by POSIX quoting rules.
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

/// A command that is confined and recorded, and only has to be started.
struct Prepared {
    launch: Launch,
    sandbox: Sandbox,
    tracker: Option<ChangeTracker>,
    notes: Vec<&'static str>,
}

pub async fn exec(
    cx: &Context,
    commands: &Arc<Commands>,
    command: Command,
    stdin: Vec<u8>,
    options: ExecOptions,
) -> Result<CommandResult> {
    let ExecOptions { background, detach_after_ms, max_bytes, .. } = options;
    let commands = commands.clone();
    let job = cx.blocking(move |cx| start_job(cx, &commands, &command, stdin, &options)).await?;
    cx.task.give_way();
    cx.task.outlive_closing();
    if background != Some(true) {
        job.wait(detach_after_ms.map(Duration::from_millis), &cx.task).await;
    }
    if !job.has_ended() && !cx.task.is_aborted() {
        let job = job.clone();
        let detach = move |cx: &Context| {
            if background != Some(true) {
                job.detach();
            }
            if cx.actor != Actor::Host {
                // Another process may end the run, which only the journal tells of.
                cx.checkout.main_watcher().watch_journal(&cx.store().journal_path());
            }
            Ok(())
        };
        cx.blocking(detach).await?;
    }
    if cx.task.is_aborted() {
        job.stop_and_wait().await;
        return Err(Code::Aborted.error("The command was aborted. What it had changed is in history."));
    }
    Ok(job.summary(max_bytes.unwrap_or(MAX_EXCERPT_BYTES)))
}

/// Refuses what `exec` would refuse before it looks at the sandbox, and runs nothing.
pub fn check_command(cx: &Context, commands: &Commands, command: &Command, options: &ExecOptions) -> Result<Pipeline> {
    let policy = commands.required_policy()?;
    let pipeline = Pipeline::parse(&command.0)?;
    policy.admit(&pipeline)?;
    at_least_one("timeoutMs", options.timeout_ms.map(|ms| usize::from(ms > 0)))?;
    let view = cx.view()?;
    cx.open_run(&view)?;
    working_folder(&view, options.cwd.as_deref()).map(|_| pipeline)
}

fn start_job(
    cx: &Context,
    commands: &Commands,
    command: &Command,
    stdin: Vec<u8>,
    options: &ExecOptions,
) -> Result<Arc<TrackedJob>> {
    let pipeline = check_command(cx, commands, command, options)?;
    let lifetime = &cx.checkout.shared.lifetime;
    // Held until the job's changes are in, so that `close` waits for that.
    let permit = lifetime.admit()?;
    if commands.required_policy()?.is_confined() {
        let view = cx.view()?;
        let missing = missing_folders(&view.gate, cx.run(&view)?.as_ref());
        if !missing.is_empty() {
            cx.transact(|txn| txn.make_folders(missing.clone()))?;
        }
    }
    let Prepared { mut launch, sandbox, tracker, notes } =
        cx.transact(|txn| prepare(cx, commands, txn, options, &pipeline))?;
    launch.stdin = stdin;

    let id = format!("{:.10}", unique_name());
    let supervision = Supervision {
        timeout: options.timeout_ms.map(Duration::from_millis),
        listener: cx.task.on_output.clone(),
        spill_at: cx.checkout.scratch.spill_path(&id),
    };
    let (job, follow) = Job::start(launch, supervision)?;
    let job = Arc::new(TrackedJob::new(id, cx.actor.clone(), pipeline, sandbox, job, tracker));
    job.begin(options.background == Some(true), &notes);
    lifetime.runtime.spawn(job.clone().see_through(follow, cx.checkout.main().clone(), permit));
    commands.jobs.add(job.clone());
    Ok(job)
}

fn prepare(
    cx: &Context,
    commands: &Commands,
    txn: &mut Txn,
    options: &ExecOptions,
    pipeline: &Pipeline,
) -> Result<Prepared> {
    let policy = commands.required_policy()?;
    let run = cx.run(&txn.view)?;
    let cwd = working_folder(&txn.view, options.cwd.as_deref())?;
    let search = commands.search_path(cx, &txn.view.state)?;
    let stage = |argv: &Vec<String>| Ok(Stage::new(search.resolve(&argv[0], &cwd)?, &argv[1..]));
    let stages = pipeline.stages().iter().map(stage).collect::<Result<_>>()?;
    let scratch = cx.checkout.scratch.create(run.as_ref())?;
    let given = options.env.clone().unwrap_or_default();
    let env = environment(std::env::vars_os(), &policy.pass_env, &given, (&scratch, &cwd))?;
    let mut launch = Launch { stages, env, cwd, ..Launch::default() };

    // Nothing holds an unconfined command to its run's access.
    let folders = writable_folders(&txn.view.gate, run.as_ref().filter(|_| policy.is_confined()));
    let started_at = now_ms();
    if !folders.is_empty() {
        txn.patience = Patience::AroundCommandOf(run.as_ref().map(|run| run.number));
        cx.checkout.store_disk_changes(txn)?;
    }
    let mut sandbox = Sandbox::None;
    if policy.is_confined() {
        let scope = command_scope(cx, policy, &txn.view, run.as_ref(), &scratch)?;
        sandbox = confine(&mut launch, &scope, &policy.sandboxes, &search)?;
    }
    if let Some(Ok(gaps)) = (sandbox == Sandbox::Landlock).then(|| gaps(sandbox, &search)).flatten() {
        commands.warned_of_gaps.call_once(|| cx.listeners().warn(&Code::SandboxUnavailable.error(gaps.join(" "))));
    }

    let is_traced = policy.may_trace
        && sandbox != Sandbox::None
        && !cx.checkout.is_fork()
        && !folders.is_empty()
        && can_trace(sandbox, &search);
    let author = Author { run: run.as_ref().map(|run| (run.id.clone(), run.number)), folders, is_traced, started_at };
    let can_write = !author.folders.is_empty();
    let mut tracker =
        can_write.then(|| ChangeTracker::begin(cx, txn, author, run.as_ref(), &mut launch)).transpose()?;
    let is_clouded = match &mut tracker {
        Some(tracker) if options.background == Some(true) => {
            tracker.begin_as_job();
            false
        }
        Some(tracker) => tracker.is_clouded()?,
        None => false,
    };
    if let Some(run) = &run {
        let mut text = pipeline.to_string();
        text.truncate(text.floor_char_boundary(MAX_FACT_BYTES));
        let fact = Fact { kind: FactKind::Command, text, undone: false };
        txn.runs()?.add_facts(run.number, Source::Command, None, vec![fact])?;
    }
    let has_drafts =
        txn.view.gate.available().any(|mount| !txn.view.drafts_within(&WorkPath::root(mount.name())).is_empty());
    let notes = [has_drafts.then_some(DRAFTS_NOTE), is_clouded.then_some(OVERLAP_NOTE)];
    Ok(Prepared { launch, sandbox, tracker, notes: notes.into_iter().flatten().collect() })
}

fn working_folder(view: &View, given: Option<&str>) -> Result<PathBuf> {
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
