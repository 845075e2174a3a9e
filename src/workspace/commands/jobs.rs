//! The commands of this process, running and ended, and the methods that ask after them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use super::tracker::ChangeTracker;
use crate::checkout::Change;
use crate::command::{Cursor, Job, JobState, MAX_EXCERPT_BYTES, Outcome, OutputExcerpt, Pipeline, Sandbox};
use crate::error::{Code, Result};
use crate::path::quoted;
use crate::task::Task;
use crate::workspace::handle::Handle;
use crate::workspace::request;
use crate::workspace::shared::Workspace;

/// Each may hold its output on disk.
const MAX_ENDED: usize = 100;
const ABORT_POLL: Duration = Duration::from_millis(10);
/// What programs say when the kernel turns them away.
#[rustfmt::skip]
const SIGNS_OF_REFUSAL: &[&str] = &[
    "permission denied", "not permitted", "read-only file system", "resource busy", "cross-device", "unreachable",
    "connection refused", "resolve host", "name resolution", "eacces", "eperm", "erofs", "eai_again", "econnrefused",
    "bwrap:", "sandbox-exec:",
];

#[derive(Serialize)]
pub struct CommandResult {
    pub id: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
    pub lossy: bool,
    pub changes: Vec<Change>,
    pub sandbox: Sandbox,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Only from `jobOutput`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

#[derive(Serialize)]
pub struct JobInfo {
    id: String,
    argv: Pipeline,
    state: JobState,
}

#[derive(Default)]
pub struct Jobs(Mutex<JobList>);

#[derive(Default)]
struct JobList {
    /// Oldest first.
    entries: Vec<Arc<TrackedJob>>,
    is_closed: bool,
}

pub struct TrackedJob {
    id: String,
    /// A run's id, or a fork's.
    owner: Option<String>,
    pipeline: Pipeline,
    sandbox: Sandbox,
    job: Arc<Job>,
    /// Locked while the disk is taken in, so that a detachment and the end come one after the other.
    tracker: Mutex<Option<ChangeTracker>>,
    record: Mutex<Record>,
    ended: Condvar,
}

#[derive(Default)]
struct Record {
    /// Set once the processes are gone and their changes are in.
    outcome: Option<Outcome>,
    is_detached: bool,
    changes: Vec<Change>,
    notes: Vec<String>,
}

impl Jobs {
    pub(super) fn add(&self, entry: Arc<TrackedJob>) {
        let mut listed = self.0.lock();
        if listed.is_closed {
            entry.job.stop();
        }
        listed.entries.push(entry);
        let mut surplus = listed.entries.iter().filter(|entry| entry.has_ended()).count().saturating_sub(MAX_ENDED);
        // A job's result may be unread, so commands that answered their caller are forgotten first.
        for spares_jobs in [true, false] {
            listed.entries.retain(|entry| {
                let goes = surplus > 0 && entry.has_ended() && !(spares_jobs && entry.record.lock().is_detached);
                surplus -= usize::from(goes);
                !goes
            });
        }
    }

    /// Does not wait.
    pub fn close(&self) {
        let mut listed = self.0.lock();
        listed.is_closed = true;
        listed.entries.iter().for_each(|entry| entry.job.stop());
    }

    /// Stops the jobs of the runs and forks that are over. Does not wait.
    pub fn stop_orphans(&self, is_over: impl Fn(&str) -> bool) {
        let entries = self.0.lock().entries.clone();
        let orphans = entries.iter().filter(|entry| !entry.has_ended() && entry.owner.as_deref().is_some_and(&is_over));
        orphans.for_each(|entry| entry.job.stop());
    }

    /// Lets go of the output.
    pub fn clear(&self) {
        self.0.lock().entries.clear();
    }

    fn owned_by(&self, owner: &Option<String>) -> Vec<Arc<TrackedJob>> {
        self.0.lock().entries.iter().filter(|entry| entry.owner == *owner).cloned().collect()
    }
}

impl TrackedJob {
    pub fn new(
        id: String,
        owner: Option<String>,
        pipeline: Pipeline,
        sandbox: Sandbox,
        job: Arc<Job>,
        tracker: Option<ChangeTracker>,
    ) -> TrackedJob {
        let tracker = Mutex::new(tracker);
        let record = Mutex::default();
        let ended = Condvar::new();
        TrackedJob { id, owner, pipeline, sandbox, job, tracker, record, ended }
    }

    pub fn begin(&self, is_background: bool, notes: &[&str]) {
        let mut record = self.record.lock();
        record.is_detached = is_background;
        record.notes.extend(notes.iter().map(|note| (*note).to_owned()));
    }

    /// Follows the job to its end and takes its changes in. Whatever fails, those who wait for it are answered.
    pub fn see_through(&self, follow: impl FnOnce() -> Outcome, workspace: &Workspace) {
        let outcome =
            catch_unwind(AssertUnwindSafe(follow)).unwrap_or(Outcome { state: JobState::Stopped, ..Outcome::RUNNING });
        let mut tracker = self.tracker.lock();
        if let Some(tracker) = tracker.take() {
            let changes = catch_unwind(AssertUnwindSafe(|| tracker.end()));
            self.note_changes(changes.unwrap_or_else(|_| Err(Code::Internal.error("A fault in mountkeep."))));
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
            workspace.emit("job", || serde_json::json!(self.summary(MAX_EXCERPT_BYTES)));
        }
        self.ended.notify_all();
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
        let tracker = self.tracker.lock();
        if !self.has_ended() {
            tracker.iter().for_each(|tracker| self.note_changes(tracker.detach()));
            self.record.lock().is_detached = true;
        }
    }

    fn note_changes(&self, changes: Result<Vec<Change>>) {
        let mut record = self.record.lock();
        match changes {
            Ok(changes) => record.changes = changes,
            Err(error) => record.notes.push(format!("Its changes could not be taken into history. {error}")),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.record.lock().outcome.is_some()
    }

    /// Returns whether it ended before the deadline or an abort.
    pub fn wait(&self, deadline: Option<Instant>, task: &Task) -> bool {
        let mut record = self.record.lock();
        while record.outcome.is_none() && !task.is_aborted() && deadline.is_none_or(|at| Instant::now() < at) {
            let poll = Instant::now() + ABORT_POLL;
            self.ended.wait_until(&mut record, deadline.map_or(poll, |at| at.min(poll)));
        }
        record.outcome.is_some()
    }

    pub fn stop_and_wait(&self) {
        self.job.stop();
        self.ended.wait_while(&mut self.record.lock(), |record| record.outcome.is_none());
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
            sandbox: self.sandbox,
            note: (!record.notes.is_empty()).then(|| record.notes.join(" ")),
            cursor: None,
        }
    }
}

impl Handle {
    /// This handle's jobs, and its commands that are still in the foreground.
    pub fn jobs(&self, _: request::Nothing, _: &Task) -> Result<Vec<JobInfo>> {
        let describe = |entry: Arc<TrackedJob>| {
            let record = entry.record.lock();
            let state = record.outcome.as_ref().map_or(JobState::Running, |outcome| outcome.state);
            (record.is_detached || state == JobState::Running).then(|| JobInfo {
                id: entry.id.clone(),
                argv: entry.pipeline.clone(),
                state,
            })
        };
        Ok(self.workspace.commands.jobs.owned_by(&self.run).into_iter().filter_map(describe).collect())
    }

    pub fn job_output(&self, request: request::JobOutput, task: &Task) -> Result<CommandResult> {
        task.outlive_closing();
        let entry = self.job(&request.id)?;
        let given = request.cursor.as_deref();
        let bad_cursor = || request::bad_cursor(given.unwrap_or_default());
        let from = given.map_or(Some(Cursor::default()), Cursor::parse).ok_or_else(bad_cursor)?;
        entry.wait(Instant::now().checked_add(Duration::from_millis(request.wait_ms.unwrap_or(0))), task);
        task.check()?;
        let record = entry.record.lock();
        let page = entry.job.page(from, request.max_bytes.unwrap_or(MAX_EXCERPT_BYTES)).ok_or_else(bad_cursor)?;
        Ok(CommandResult { cursor: Some(page.cursor.to_string()), ..entry.result(&record, page) })
    }

    pub fn job_stop(&self, request: request::JobStop, task: &Task) -> Result<CommandResult> {
        let entry = self.job(&request.id)?;
        task.give_way();
        entry.stop_and_wait();
        Ok(entry.summary(request.max_bytes.unwrap_or(MAX_EXCERPT_BYTES)))
    }

    /// Returns once their changes are in. Never under the store's lock, which that needs.
    pub(in crate::workspace) fn stop_jobs(&self) {
        let entries = self.workspace.commands.jobs.owned_by(&self.run);
        entries.iter().for_each(|entry| entry.job.stop());
        entries.iter().for_each(|entry| entry.stop_and_wait());
    }

    /// A run reaches only its own. The workspace, whose listeners hear of every job, reaches all.
    fn job(&self, id: &str) -> Result<Arc<TrackedJob>> {
        let listed = self.workspace.commands.jobs.0.lock();
        let found =
            listed.entries.iter().find(|entry| entry.id == id && (self.run.is_none() || entry.owner == self.run));
        found.cloned().ok_or_else(|| {
            let kept = format!("The last {MAX_ENDED} that ended are kept until the workspace closes.");
            Code::UnknownId.error(format!("There is no job {} here. {kept}", quoted(id)))
        })
    }
}
