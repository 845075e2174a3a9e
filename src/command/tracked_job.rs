//! One command of an actor: its process tree, its changes, and what its caller is told.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;
use ts_rs::TS;

use super::changes::{ChangeTracker, Displaced, Effects};
use super::job::{Job, JobState, Outcome};
use super::output::{Cursor, MAX_EXCERPT_BYTES, OutputExcerpt};
use super::sandbox::Sandbox;
use super::split::Pipeline;
use crate::checkout::{Actor, Change, Checkout, Listeners, Permit};
use crate::error::Error;
use crate::pool::{self, awaited_catching_panics, catching_panics};
use crate::task::Task;

/// What programs say when the kernel turns them away.
#[rustfmt::skip]
const SIGNS_OF_REFUSAL: &[&str] = &[
    "permission denied", "not permitted", "read-only file system", "resource busy", "cross-device", "unreachable",
    "connection refused", "resolve host", "name resolution", "eacces", "eperm", "erofs", "eai_again", "econnrefused",
    "bwrap:", "sandbox-exec:",
];

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct CommandResult {
    pub id: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub stdout: String,
    pub stderr: String,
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
    id: String,
    #[ts(type = "string[][]")]
    argv: Pipeline,
    #[ts(inline)]
    state: JobState,
}

pub struct TrackedJob {
    pub id: String,
    pub owner: Actor,
    pipeline: Pipeline,
    sandbox: Sandbox,
    job: Arc<Job>,
    /// Locked while the disk is taken in, so that a detachment and the end come one after the other.
    tracker: Mutex<Option<ChangeTracker>>,
    record: Mutex<Record>,
    ended: Notify,
}

#[derive(Default)]
struct Record {
    /// Set once the processes are gone and their changes are in.
    outcome: Option<Outcome>,
    is_detached: bool,
    changes: Vec<Change>,
    displaced: Displaced,
    notes: Vec<String>,
}

impl TrackedJob {
    pub fn new(
        id: String,
        owner: Actor,
        pipeline: Pipeline,
        sandbox: Sandbox,
        job: Arc<Job>,
        tracker: Option<ChangeTracker>,
    ) -> TrackedJob {
        let tracker = Mutex::new(tracker);
        let record = Mutex::default();
        let ended = Notify::new();
        TrackedJob { id, owner, pipeline, sandbox, job, tracker, record, ended }
    }

    pub fn begin(&self, is_background: bool, notes: &[&str]) {
        let mut record = self.record.lock();
        record.is_detached = is_background;
        record.notes.extend(notes.iter().map(|note| (*note).to_owned()));
    }

    /// Follows the job to its end and takes its changes in. Whatever fails, those who wait for it are answered.
    pub async fn see_through(
        self: Arc<Self>,
        follow: impl Future<Output = Outcome>,
        main: Arc<Checkout>,
        _permit: Permit,
    ) {
        let outcome = awaited_catching_panics(async { Ok(follow.await) }).await;
        let outcome = outcome.unwrap_or(Outcome { state: JobState::Stopped, ..Outcome::RUNNING });
        let job = self.clone();
        let finish = move || {
            job.finish(outcome, &main.shared.listeners);
            main.main_watcher().agent_acted();
            Ok(())
        };
        _ = pool::blocking(finish).await;
        self.ended.notify_waiters();
    }

    fn finish(&self, outcome: Outcome, listeners: &Listeners) {
        let mut tracker = self.tracker.lock();
        if let Some(tracker) = tracker.take() {
            let failed = |error: Error| Effects { notes: vec![error.to_string()], ..Effects::default() };
            self.note(catching_panics(|| Ok(tracker.end())).unwrap_or_else(failed));
        }
        let advice = self.may_be_refused(&outcome).then_some(
            "The sandbox may be the cause: a command writes only where it was granted and in $TMPDIR, cannot change \
             .git or read left-out files, and has a network only if the host allows it.",
        );
        let mut record = self.record.lock();
        record.notes.extend(advice.map(str::to_owned));
        record.outcome = Some(outcome);
        let is_detached = record.is_detached;
        drop((record, tracker));
        if is_detached {
            listeners.emit("job", || self.summary(MAX_EXCERPT_BYTES));
        }
    }

    fn may_be_refused(&self, outcome: &Outcome) -> bool {
        self.sandbox != Sandbox::None && outcome.state == JobState::Exited && outcome.exit_code != Some(0) && {
            let OutputExcerpt { stdout, stderr, .. } = self.job.summary(MAX_EXCERPT_BYTES);
            let text = (stdout + &stderr).to_ascii_lowercase();
            SIGNS_OF_REFUSAL.iter().any(|sign| text.contains(sign))
        }
    }

    /// Makes it a job, unless it has just ended.
    pub fn detach(&self) {
        let mut tracker = self.tracker.lock();
        if !self.has_ended() {
            tracker.iter_mut().for_each(|tracker| self.note(tracker.detach()));
            self.record.lock().is_detached = true;
        }
    }

    fn note(&self, mut effects: Effects) {
        let mut record = self.record.lock();
        record.changes = effects.changes;
        record.displaced = effects.displaced;
        record.notes.append(&mut effects.notes);
    }

    pub fn has_ended(&self) -> bool {
        self.record.lock().outcome.is_some()
    }

    async fn end(&self) {
        let ended = self.ended.notified();
        if !self.has_ended() {
            ended.await;
        }
    }

    /// Until it ends, the call is aborted, or the patience runs out.
    pub async fn wait(&self, patience: Option<Duration>, task: &Task) {
        if patience == Some(Duration::ZERO) {
            return;
        }
        tokio::select! {
            () = self.end() => {}
            () = task.aborted() => {}
            () = tokio::time::sleep(patience.unwrap_or_default()), if patience.is_some() => {}
        }
    }

    pub fn stop(&self) {
        self.job.stop();
    }

    pub async fn stop_and_wait(&self) {
        self.stop();
        self.end().await;
    }

    pub fn was_detached(&self) -> bool {
        self.record.lock().is_detached
    }

    /// None for a command that has answered its caller.
    pub fn info(&self) -> Option<JobInfo> {
        let record = self.record.lock();
        let state = record.outcome.as_ref().map_or(JobState::Running, |outcome| outcome.state);
        let is_listed = record.is_detached || state == JobState::Running;
        is_listed.then(|| JobInfo { id: self.id.clone(), argv: self.pipeline.clone(), state })
    }

    /// None for a cursor that is not of this output.
    pub fn page(&self, from: Cursor, budget: usize) -> Option<OutputPage> {
        let record = self.record.lock();
        let page = self.job.page(from, budget)?;
        Some(OutputPage { cursor: page.cursor.to_string(), result: self.result(&record, page) })
    }

    pub fn summary(&self, budget: usize) -> CommandResult {
        let record = self.record.lock();
        self.result(&record, self.job.summary(budget))
    }

    /// Read the output while holding the record, so that a job which has ended never has more to come.
    fn result(
        &self,
        record: &Record,
        OutputExcerpt { stdout, stderr, truncated, lossy, .. }: OutputExcerpt,
    ) -> CommandResult {
        CommandResult {
            id: self.id.clone(),
            outcome: record.outcome.clone().unwrap_or(Outcome::RUNNING),
            stdout,
            stderr,
            truncated,
            lossy,
            changes: record.changes.clone(),
            displaced: Some(record.displaced).filter(|displaced| *displaced != Displaced::default()),
            sandbox: self.sandbox,
            note: (!record.notes.is_empty()).then(|| record.notes.join(" ")),
        }
    }
}
