//! `exec`: from a request to a running job, and the wait for its end. No lock is held while it runs.

use std::sync::Arc;
use std::time::Duration;

use super::commands::Commands;
use super::job::{Job, Supervision};
use super::network::Neighbourhood;
use super::output::MAX_EXCERPT_BYTES;
use super::prepare::{Prepared, Setting};
use super::reach::missing_folders;
use super::request::{Command, ExecOptions, check_command};
use super::results::CommandResult;
use super::tracked_job::{Company, TrackedJob};
use crate::checkout::{Actor, Context};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::unique_name;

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

fn start_job(
    cx: &Context,
    commands: &Commands,
    command: &Command,
    stdin: Vec<u8>,
    options: &ExecOptions,
) -> Result<Arc<TrackedJob>> {
    let request = check_command(cx, commands, command, options)?;
    let policy = commands.required_policy()?;
    let lifetime = &cx.checkout.shared.lifetime;
    // Held until the job's changes are in, so that `close` waits for that.
    let permit = lifetime.admit()?;
    let view = cx.view()?;
    let run = cx.run(&view)?;
    let neighbourhood = Neighbourhood::of(&cx.actor, run.as_ref());
    let search = commands.search_path(cx, &view.state)?;
    let granted = request.granted_hosts.clone();
    let link = commands.loopbacks.link((&policy.network, &policy.sandboxes), &neighbourhood, granted, &search)?;

    let mut missing = if policy.is_confined() { missing_folders(&view.gate, run.as_ref()) } else { Vec::new() };
    let above_output = request.output_file.as_ref().and_then(WorkPath::parent);
    missing.extend(above_output.filter(|folder| view.gate.folder(folder).is_err()));
    if !missing.is_empty() {
        cx.transact(|txn| txn.make_folders(missing.clone()))?;
    }
    let setting = Setting { cx, commands, policy, options, request: &request, link: &link, stdin: &stdin };
    let Prepared { launch, console, sandbox, advisor, tracker, notes } = cx.transact(|txn| setting.prepare(txn))?;

    let id = format!("{:.10}", unique_name());
    let supervision = Supervision {
        timeout: options.timeout_ms.map(Duration::from_millis),
        listener: cx.task.on_output.clone(),
        console,
        spill_at: cx.checkout.main().scratch.spill_path(&id),
    };
    let (job, follow) = Job::start(launch, supervision)?;
    let company = Company { tracker, advisor, link, scratch: None };
    let job = Arc::new(TrackedJob::new(id, cx.actor.clone(), request.pipeline, sandbox, job, company));
    job.begin(options.background == Some(true), notes);
    lifetime.runtime.spawn(job.clone().see_through(follow, cx.checkout.main().clone(), permit));
    commands.jobs.add(job.clone());
    Ok(job)
}
