//! `exec`: from a request to a running job, and the wait for its end. No lock is held while it runs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::jobs::{CommandResult, TrackedJob};
use super::scope::writable_folders;
use super::tracker::ChangeTracker;
use crate::boundary::Found;
use crate::checkout::{Txn, View};
use crate::command::{self, Job, Launch, MAX_EXCERPT_BYTES, Pipeline, Sandbox, Stage, Supervision};
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Author, Fact, FactKind, Source, unique_name};
use crate::task::Task;
use crate::workspace::handle::Handle;
use crate::workspace::request;

const MAX_FACT_BYTES: usize = 4096;
const DRAFTS_NOTE: &str =
    "There are drafts, and a command sees only the disk. Materialize them first if it needs them.";
const OVERLAP_NOTE: &str =
    "Another command was running, so what either changed meanwhile is not counted as theirs, and undo leaves it.";

/// A command that is confined and recorded, and only has to be started.
struct Prepared {
    launch: Launch,
    sandbox: Sandbox,
    tracker: Option<ChangeTracker>,
    notes: Vec<&'static str>,
}

impl Handle {
    pub fn exec(&self, request: request::Exec, stdin: Vec<u8>, task: &Task) -> Result<CommandResult> {
        let entry = self.start_job(&request, stdin, task)?;
        task.give_way();
        task.outlive_closing();
        let patience = request.detach_after_ms.map(Duration::from_millis);
        let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
        if request.background != Some(true) && !entry.wait(deadline, task) && !task.is_aborted() {
            entry.detach();
        }
        if self.run.is_some() && !entry.has_ended() {
            // Another process may end the run, which only the journal tells of.
            self.workspace.watcher.watch_journal(&self.workspace.store.journal_path());
        }
        if task.is_aborted() {
            entry.stop_and_wait();
            return Err(Code::Aborted.error("The command was aborted. What it had changed is in history."));
        }
        Ok(entry.summary(request.max_bytes.unwrap_or(MAX_EXCERPT_BYTES)))
    }

    /// Refuses what `exec` would refuse before it looks at the sandbox, and runs nothing.
    pub fn check_command(&self, request: &request::Exec) -> Result<Pipeline> {
        let policy = self.required_policy()?;
        let pipeline = Pipeline::parse(&request.command)?;
        policy.admit(&pipeline)?;
        request::at_least_one("timeoutMs", request.timeout_ms.map(|ms| usize::from(ms > 0)))?;
        let view = self.view()?;
        self.actor(&view)?;
        self.working_folder(&view, request.cwd.as_deref()).map(|_| pipeline)
    }

    fn start_job(&self, request: &request::Exec, stdin: Vec<u8>, task: &Task) -> Result<Arc<TrackedJob>> {
        let workspace = self.workspace.clone();
        let pipeline = self.check_command(request)?;
        // Held until the job's changes are in, so that `close` waits for that.
        let permit = workspace.admit()?;
        let Prepared { mut launch, sandbox, tracker, notes } =
            self.transact(task, |txn, _| self.prepare(txn, request, &pipeline))?;
        launch.stdin = stdin;

        let id = format!("{:.10}", unique_name());
        let supervision = Supervision {
            timeout: request.timeout_ms.map(Duration::from_millis),
            listener: task.on_output.clone(),
            spill_at: workspace.commands.scratch_folders.spill_path(&id),
        };
        let (job, follow) = Job::start(launch, supervision)?;
        let entry = Arc::new(TrackedJob::new(id, self.run.clone(), pipeline, sandbox, job, tracker));
        entry.begin(request.background == Some(true), &notes);
        let followed = entry.clone();
        let see_through = move || {
            followed.see_through(follow, &workspace);
            workspace.watcher.agent_acted();
            drop(permit);
        };
        let thread = std::thread::Builder::new().name("mountkeep-job".into());
        thread.spawn(see_through).map_err(|error| Error::io(&error, "a thread for the command"))?;
        self.workspace.commands.jobs.add(entry.clone());
        Ok(entry)
    }

    fn prepare(&self, txn: &mut Txn, request: &request::Exec, pipeline: &Pipeline) -> Result<Prepared> {
        let policy = self.required_policy()?;
        let commands = &self.workspace.commands;
        let run = txn.run.map(|_| self.own_run(&txn.view)).transpose()?;
        let cwd = self.working_folder(&txn.view, request.cwd.as_deref())?;
        let search = self.search_path(&txn.view.state)?;
        let stage = |argv: &Vec<String>| Ok(Stage::new(search.resolve(&argv[0], &cwd)?, &argv[1..]));
        let stages = pipeline.stages().iter().map(stage).collect::<Result<_>>()?;
        let scratch = commands.scratch_folders.create(run.as_ref())?;
        let given = request.env.clone().unwrap_or_default();
        let env = command::environment(std::env::vars_os(), &policy.pass_env, &given, (&scratch, &cwd))?;
        let mut launch = Launch { stages, env, cwd, stdin: Vec::new() };

        // Nothing holds an unconfined command to its run's access.
        let folders = writable_folders(&txn.view.gate, run.as_ref().filter(|_| policy.is_confined()));
        if !folders.is_empty() {
            self.store_disk_changes(txn)?;
        }
        let mut sandbox = Sandbox::None;
        if policy.is_confined() {
            let scope = self.command_scope(&txn.view, run.as_ref(), &scratch, txn.task)?;
            sandbox = command::confine(&mut launch, &scope, &policy.sandboxes, &search)?;
        }
        if let Some(Ok(gaps)) = (sandbox == Sandbox::Landlock).then(|| command::gaps(sandbox, &search)).flatten() {
            commands.warned_of_gaps.call_once(|| self.workspace.warn(&Code::SandboxUnavailable.error(gaps.join(" "))));
        }

        let author = Author { run: run.as_ref().map(|run| (run.id.clone(), run.number)), folders };
        let begin = || ChangeTracker::begin(self, txn, &author, request.background != Some(true));
        let tracker = (!author.folders.is_empty()).then(begin).transpose()?;
        if let Some(run) = &run {
            let mut text = pipeline.to_string();
            text.truncate(text.floor_char_boundary(MAX_FACT_BYTES));
            let fact = Fact { kind: FactKind::Command, text, undone: false };
            txn.runs()?.add_facts(run.number, Source::Command, None, vec![fact])?;
        }
        txn.flush()?;
        let has_drafts =
            txn.view.gate.available().any(|mount| !txn.view.drafts_within(&WorkPath::root(mount.name())).is_empty());
        let is_counted = tracker.is_none()
            || request.background == Some(true)
            || txn.view.checkout().fork.is_some()
            || txn.writer.sole_author()?.is_some();
        let notes = [has_drafts.then_some(DRAFTS_NOTE), (!is_counted).then_some(OVERLAP_NOTE)];
        Ok(Prepared { launch, sandbox, tracker, notes: notes.into_iter().flatten().collect() })
    }

    fn working_folder(&self, view: &View, given: Option<&str>) -> Result<PathBuf> {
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
}
