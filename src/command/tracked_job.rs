//! One command of an actor: its process tree and its changes, from its start until it is forgotten.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::advice::Advisor;
use super::changes::{ChangeTracker, Displaced, Effects};
use super::console::Console;
use super::job::{Job, JobState, Outcome};
use super::network::{Link, Refusals};
use super::output::{Cursor, MAX_EXCERPT_BYTES, OutputExcerpt};
use super::results::{CommandResult, JobInfo, OutputPage};
use super::sandbox::Sandbox;
use super::split::Pipeline;
use crate::checkout::{Actor, Change, Checkout, KeptScratch, Listeners, Permit};
use crate::error::{Code, Error, Result};
use crate::pool::{self, awaited_catching_panics, catching_panics};
use crate::store::RunRecord;
use crate::task::Task;
use crate::text::Needle;

const QUIET: Duration = Duration::from_millis(300);
const QUIET_POLL: Duration = Duration::from_millis(20);

pub struct TrackedJob {
    pub id: String,
    pipeline: Mutex<Pipeline>,
    sandbox: Sandbox,
    job: Arc<Job>,
    refusals: Refusals,
    /// Locked while the disk is taken in, so that a detachment and the end come one after the other.
    company: Mutex<Option<Company>>,
    record: Mutex<Record>,
    ended: Notify,
}

/// What a command has only for as long as it runs.
pub struct Company {
    pub tracker: Option<ChangeTracker>,
    pub advisor: Option<Advisor>,
    pub link: Link,
    /// Of the run that started it, once that has ended.
    pub scratch: Option<Arc<KeptScratch>>,
}

struct Record {
    owner: Actor,
    /// Its run has ended and left it running.
    is_kept: bool,
    is_inherited: bool,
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
        company: Company,
    ) -> TrackedJob {
        let record = Mutex::new(Record {
            owner,
            is_kept: false,
            is_inherited: false,
            outcome: None,
            is_detached: false,
            changes: Vec::new(),
            displaced: Displaced::default(),
            notes: Vec::new(),
        });
        let refusals = company.link.refusals();
        TrackedJob {
            id,
            pipeline: Mutex::new(pipeline),
            sandbox,
            job,
            refusals,
            company: Mutex::new(Some(company)),
            record,
            ended: Notify::new(),
        }
    }

    pub fn owner(&self) -> Actor {
        self.record.lock().owner.clone()
    }

    pub fn is_kept(&self) -> bool {
        self.record.lock().is_kept
    }

    /// Lets it outlive its run. It goes on in the first scratch folder that it had.
    pub fn keep(&self, scratch: &Arc<KeptScratch>) {
        self.record.lock().is_kept = true;
        self.company.lock().iter_mut().for_each(|company| _ = company.scratch.get_or_insert_with(|| scratch.clone()));
    }

    /// From now on it is this run's, with all that it changes.
    pub fn pass_to(&self, run: &RunRecord) {
        let mut company = self.company.lock();
        company.iter_mut().flat_map(|company| &mut company.tracker).for_each(|tracker| tracker.pass_to(run));
        let mut record = self.record.lock();
        record.owner = Actor::Run(run.id.clone());
        record.is_kept = false;
        record.is_inherited = true;
    }

    /// Its id and command, if an earlier run left it and it still runs.
    pub fn as_inherited(&self) -> Option<(String, String)> {
        let record = self.record.lock();
        (record.is_inherited && record.outcome.is_none()).then(|| (self.id.clone(), self.pipeline.lock().to_string()))
    }

    pub fn console(&self) -> Result<&Console> {
        self.job.console.as_deref().ok_or_else(|| {
            Code::InvalidArgument
                .error("This job's input is not open. Start it with `terminal`. A host can also ask for `interactive`.")
        })
    }

    pub fn mask(&self, needle: &Needle) {
        self.pipeline.lock().mask(needle);
        self.job.mask(needle);
    }

    pub fn end_of_output(&self) -> Cursor {
        self.job.end_of_output()
    }

    /// Until it has printed something after `from` and then paused, as at a prompt. Otherwise as [`TrackedJob::wait`].
    pub async fn wait_for_pause(&self, from: Cursor, patience: Duration, task: &Task) {
        let pause = async {
            let mut seen = (from, Instant::now());
            while seen.0 == from || seen.1.elapsed() < QUIET {
                tokio::time::sleep(QUIET_POLL).await;
                if self.end_of_output() != seen.0 {
                    seen = (self.end_of_output(), Instant::now());
                }
            }
        };
        tokio::select! {
            () = pause => {}
            () = self.wait(Some(patience), task) => {}
        }
    }

    pub fn begin(&self, is_background: bool, notes: Vec<String>) {
        let mut record = self.record.lock();
        record.is_detached = is_background;
        record.notes.extend(notes);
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
        let mut company = self.company.lock();
        let (tracker, advisor) = company.take().map_or((None, None), |company| (company.tracker, company.advisor));
        if let Some(tracker) = tracker {
            let failed = |error: Error| Effects { notes: vec![error.to_string()], ..Effects::default() };
            self.note(catching_panics(|| Ok(tracker.end())).unwrap_or_else(failed));
        }
        let advice = advisor.and_then(|advisor| catching_panics(|| Ok(self.advice(&advisor, &outcome))).ok()?);
        let mut record = self.record.lock();
        record.notes.extend(self.refusals.explanations().into_iter().chain(advice));
        record.outcome = Some(outcome);
        let is_detached = record.is_detached;
        drop((record, company));
        if is_detached {
            listeners.emit("job", || self.summary(MAX_EXCERPT_BYTES));
        }
    }

    /// A timeout counts as a failure too: a program that the sandbox refuses may retry until its time is up.
    fn advice(&self, advisor: &Advisor, outcome: &Outcome) -> Option<String> {
        let has_failed = outcome.state != JobState::Stopped && outcome.exit_code != Some(0);
        let OutputExcerpt { stdout, stderr, .. } = self.job.summary(MAX_EXCERPT_BYTES);
        advisor.advise(&strip_str(&format!("{stderr}\n{stdout}")).to_string(), has_failed)
    }

    /// Makes it a job, unless it has just ended.
    pub fn detach(&self) {
        if let Some(company) = self.company.lock().as_mut() {
            company.tracker.iter_mut().for_each(|tracker| self.note(tracker.detach()));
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
        is_listed.then(|| JobInfo { id: self.id.clone(), argv: self.pipeline.lock().clone(), state })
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
            screen: self.job.console.as_ref().and_then(|console| console.screen()),
            truncated,
            lossy,
            blocked_hosts: Some(self.refusals.hosts()).filter(|hosts| !hosts.is_empty()),
            changes: record.changes.clone(),
            displaced: Some(record.displaced).filter(|displaced| *displaced != Displaced::default()),
            sandbox: self.sandbox,
            note: (!record.notes.is_empty()).then(|| record.notes.join(" ")),
        }
    }
}
