//! The commands of this process, running and ended, and the methods that ask after them.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::console::TerminalSize;
use super::output::{Cursor, MAX_EXCERPT_BYTES};
use super::results::{CommandResult, JobInfo, OutputPage};
use super::tracked_job::TrackedJob;
use crate::checkout::{Actor, Context, KeptScratch};
use crate::error::{Code, Result};
use crate::options::{Abortable, bad_cursor};
use crate::path::quoted;
use crate::store::RunRecord;
use crate::text::Needle;

/// Each may hold its output on disk.
const MAX_ENDED: usize = 100;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct JobOutputOptions {
    /// From an earlier result. Default: the start of the output.
    pub cursor: Option<String>,
    /// How long to wait for the job to end. Default 0.
    pub wait_ms: Option<u64>,
    #[serde(flatten)]
    pub abortable: Abortable,
    /// For a tool, whose text has less room for output.
    #[serde(skip)]
    pub max_bytes: Option<usize>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[ts(export, optional_fields)]
pub struct JobInputOptions {
    /// Ends the input after this. On a terminal that is Ctrl-D.
    pub end: Option<bool>,
}

#[derive(Default)]
pub struct Jobs(Mutex<JobList>);

#[derive(Default)]
struct JobList {
    /// Oldest first.
    jobs: Vec<Arc<TrackedJob>>,
    is_closed: bool,
}

impl Jobs {
    pub(super) fn add(&self, job: Arc<TrackedJob>) {
        let mut listed = self.0.lock();
        if listed.is_closed {
            job.stop();
        }
        listed.jobs.push(job);
        let mut surplus = listed.jobs.iter().filter(|job| job.has_ended()).count().saturating_sub(MAX_ENDED);
        // A job's result may be unread, so commands that answered their caller are forgotten first.
        for spares_jobs in [true, false] {
            listed.jobs.retain(|job| {
                let goes = surplus > 0 && job.has_ended() && !(spares_jobs && job.was_detached());
                surplus -= usize::from(goes);
                !goes
            });
        }
    }

    /// Does not wait.
    pub fn close(&self) {
        let mut listed = self.0.lock();
        listed.is_closed = true;
        listed.jobs.iter().for_each(|job| job.stop());
    }

    /// Stops the jobs of the runs and forks that are over. Does not wait.
    pub fn stop_orphans(&self, is_over: impl Fn(&str) -> bool) {
        let jobs = self.0.lock().jobs.clone();
        let orphans =
            jobs.iter().filter(|job| !job.has_ended() && !job.is_kept() && job.owner().id().is_some_and(&is_over));
        orphans.for_each(|job| job.stop());
    }

    /// Covers a text in the commands and in the output that is kept of them.
    pub fn mask(&self, needle: &Needle) {
        let jobs = self.0.lock().jobs.clone();
        jobs.iter().for_each(|job| job.mask(needle));
    }

    /// Lets go of the output.
    pub fn clear(&self) {
        self.0.lock().jobs.clear();
    }

    /// Ends once their changes are in.
    pub async fn stop_all_of(&self, owner: &Actor) {
        let mut jobs = self.owned_by(owner);
        jobs.retain(|job| !job.is_kept());
        jobs.iter().for_each(|job| job.stop());
        for job in jobs {
            job.stop_and_wait().await;
        }
    }

    /// Marks the actor's running jobs to outlive it, but not its commands in the foreground.
    pub fn keep_all_of(&self, owner: &Actor, scratch: impl FnOnce() -> KeptScratch) {
        let scratch = LazyCell::new(|| Arc::new(scratch()));
        let jobs = self.owned_by(owner);
        jobs.iter()
            .filter(|job| job.was_detached() && !job.has_ended() && !job.is_kept())
            .for_each(|job| job.keep(&scratch));
    }

    pub fn has_kept(&self, owner: &Actor) -> bool {
        self.owned_by(owner).iter().any(|job| job.is_kept() && !job.has_ended())
    }

    /// Those that have ended meanwhile go too, so that the run can read why.
    pub fn pass_on(&self, from: &Actor, run: &RunRecord) {
        self.owned_by(from).iter().filter(|job| job.is_kept()).for_each(|job| job.pass_to(run));
    }

    pub fn inherited_by(&self, owner: &Actor) -> Vec<(String, String)> {
        self.owned_by(owner).iter().filter_map(|job| job.as_inherited()).collect()
    }

    pub fn input(&self, cx: &Context, id: &str, data: Vec<u8>, options: JobInputOptions) -> Result<()> {
        self.find(&cx.actor, id)?.console()?.send(data, options.end == Some(true))
    }

    pub fn resize(&self, cx: &Context, id: &str, size: TerminalSize) -> Result<()> {
        let job = self.find(&cx.actor, id)?;
        let console = job.console().ok().filter(|console| console.is_terminal);
        console
            .ok_or_else(|| Code::InvalidArgument.error("This job has no terminal. Start it with `terminal`."))?
            .resize(size)
    }

    /// The actor's jobs, and its commands that are still in the foreground.
    pub fn list(&self, cx: &Context) -> Vec<JobInfo> {
        self.owned_by(&cx.actor).iter().filter_map(|job| job.info()).collect()
    }

    pub async fn output(&self, cx: &Context, id: &str, options: JobOutputOptions) -> Result<OutputPage> {
        cx.task.outlive_closing();
        let job = self.find(&cx.actor, id)?;
        let given = options.cursor.as_deref();
        let refusal = || bad_cursor(given.unwrap_or_default());
        let from = given.map_or(Some(Cursor::default()), Cursor::parse).ok_or_else(refusal)?;
        job.wait(Some(Duration::from_millis(options.wait_ms.unwrap_or(0))), &cx.task).await;
        cx.task.check()?;
        job.page(from, options.max_bytes.unwrap_or(MAX_EXCERPT_BYTES)).ok_or_else(refusal)
    }

    /// `max_bytes` is for a tool, whose text has less room for output.
    pub async fn stop(&self, cx: &Context, id: &str, max_bytes: Option<usize>) -> Result<CommandResult> {
        let job = self.find(&cx.actor, id)?;
        cx.task.give_way();
        job.stop_and_wait().await;
        Ok(job.summary(max_bytes.unwrap_or(MAX_EXCERPT_BYTES)))
    }

    /// A run or a fork reaches only its own. The host, whose listeners hear of every job, reaches all.
    pub fn find(&self, actor: &Actor, id: &str) -> Result<Arc<TrackedJob>> {
        let listed = self.0.lock();
        let found = listed.jobs.iter().find(|job| job.id == id && (*actor == Actor::Host || job.owner() == *actor));
        found.cloned().ok_or_else(|| {
            let kept = format!("The last {MAX_ENDED} that ended are kept until the workspace closes.");
            Code::UnknownId.error(format!("There is no job {} here. {kept}", quoted(id)))
        })
    }

    fn owned_by(&self, owner: &Actor) -> Vec<Arc<TrackedJob>> {
        self.0.lock().jobs.iter().filter(|job| job.owner() == *owner).cloned().collect()
    }
}
