//! From a checked request to a command that is confined and recorded, and only has to be started.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::advice::{Advisor, tell_of_tracked, tracked_but_excluded};
use super::changes::ChangeTracker;
use super::commands::Commands;
use super::console::{Console, Feed};
use super::environment::{environment, for_other_user};
use super::in_fork::{LAYERS_NEED_BUBBLEWRAP, UNCONFINED_NOTE, note_of_outdated_layers, program_as_seen};
use super::installers::Installers;
use super::network::Link;
use super::policy::Policy;
use super::process::{Launch, Stage};
use super::program::SearchPath;
use super::reach::{command_scope, writable_folders};
use super::request::{ExecOptions, Request, working_folder};
use super::sandbox::{Sandbox, can_trace, confine, gaps};
use super::scope::Temporary;
use crate::checkout::{Context, Patience, ScratchFolders, Txn, View};
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Author, Fact, FactKind, RunRecord, Source, now_ms};

const MAX_FACT_BYTES: usize = 4096;
const DRAFTS_NOTE: &str =
    "There are drafts, and a command sees only the disk. Materialize them first if it needs them.";
const OVERLAP_NOTE: &str =
    "Another run's command was running, so what either changed meanwhile is not counted as theirs, and undo leaves it.";

pub struct Setting<'a> {
    pub cx: &'a Context,
    pub commands: &'a Commands,
    pub policy: &'a Policy,
    pub options: &'a ExecOptions,
    pub request: &'a Request,
    pub link: &'a Link,
    pub stdin: &'a [u8],
}

pub struct Prepared {
    pub launch: Launch,
    pub console: Option<(Arc<Console>, Feed)>,
    pub sandbox: Sandbox,
    pub advisor: Option<Advisor>,
    pub tracker: Option<ChangeTracker>,
    pub notes: Vec<String>,
}

/// A command's scratch folder, and the name by which it knows that.
struct Scratch {
    real: PathBuf,
    short: PathBuf,
}

impl Setting<'_> {
    pub fn prepare(&self, txn: &mut Txn) -> Result<Prepared> {
        let Setting { cx, policy, options, request, .. } = *self;
        let run = cx.run(&txn.view)?;
        let fork = txn.view.record().fork.clone();
        if !policy.is_confined() && cx.checkout.layers().is_some() {
            return Err(Code::SandboxUnavailable.error(LAYERS_NEED_BUBBLEWRAP));
        }
        let search = self.commands.search_path(cx, &txn.view.state)?;
        let real = cx.checkout.scratch.create(run.as_ref())?;
        let scratch = Scratch { short: cx.checkout.scratch.short_name(&real), real };
        let mut launch = self.launch(&txn.view, &search, &scratch)?;
        let has_open_input = options.interactive == Some(true) || request.terminal.is_some();
        let console = has_open_input.then(|| Console::attach(&mut launch, request.terminal)).transpose()?;
        let installers = self.installers(&txn.view, run.as_ref(), &scratch, &launch.cwd)?;
        for (name, value) in &installers.variables {
            launch.env.entry(name.clone()).or_insert_with(|| value.clone());
        }

        // Nothing holds an unconfined command to its run's access.
        let folders = writable_folders(&txn.view.gate, run.as_ref().filter(|_| policy.is_confined()));
        let started_at = now_ms();
        if !folders.is_empty() {
            txn.patience = Patience::AroundCommandOf(run.as_ref().map(|run| run.number));
            cx.checkout.store_disk_changes(txn)?;
        }
        let confined = || self.confine(&mut launch, &txn.view, run.as_ref(), (&scratch, installers), &search);
        let (sandbox, advisor) = policy.is_confined().then(confined).transpose()?.unzip();
        let sandbox = sandbox.unwrap_or(Sandbox::None);

        let is_traced = policy.may_trace
            && sandbox != Sandbox::None
            && !cx.checkout.is_fork()
            && !folders.is_empty()
            && can_trace(sandbox, &search);
        let author =
            Author { run: run.as_ref().map(|run| (run.id.clone(), run.number)), folders, is_traced, started_at };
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
            let mut text = request.pipeline.to_string();
            text.truncate(text.floor_char_boundary(MAX_FACT_BYTES));
            let fact = Fact::new(FactKind::Command, text);
            txn.runs()?.add_facts(run.number, Source::Command, None, vec![fact])?;
        }
        let has_drafts =
            txn.view.gate.available().any(|mount| !txn.view.drafts_within(&WorkPath::root(mount.name())).is_empty());
        let is_loose_fork = fork.is_some() && sandbox == Sandbox::None;
        let notes = [(has_drafts, DRAFTS_NOTE), (is_clouded, OVERLAP_NOTE), (is_loose_fork, UNCONFINED_NOTE)];
        let mut notes: Vec<String> =
            notes.iter().filter(|(applies, _)| *applies).map(|(_, it)| it.to_string()).collect();
        if let Some(fork) = fork.filter(|fork| !fork.layers.is_empty()) {
            notes.extend(note_of_outdated_layers(&cx.as_host().view()?.gate, &fork));
        }
        Ok(Prepared { launch, console, sandbox, advisor, tracker, notes })
    }

    fn launch(&self, view: &View, search: &SearchPath, scratch: &Scratch) -> Result<Launch> {
        let Setting { cx, policy, options, request, .. } = *self;
        let fork = view.record().fork.as_ref();
        let cwd = working_folder(view, options.cwd.as_deref())?;
        let stage = |argv: &Vec<String>| {
            let program = search.resolve(&argv[0], &cwd, &|program| program_as_seen(cx, view, program))?;
            // The command may start at the original's path, and a program must know itself by the same one.
            let stays_relative = cfg!(target_os = "linux") && fork.is_some_and(|fork| fork.is_complete);
            let relative = program.strip_prefix(&cwd).ok().filter(|_| stays_relative).map(|it| Path::new(".").join(it));
            Ok(Stage::new(relative.unwrap_or(program), &argv[1..]))
        };
        let stages = request.pipeline.stages().iter().map(stage).collect::<Result<_>>()?;
        let terminal = request.terminal.map(|_| ("TERM".to_owned(), "xterm-256color".to_owned()));
        let user = view.fork_user().map(|user| user.owner);
        let for_user = user.iter().flat_map(|(id, _)| for_other_user(*id, &scratch.short));
        let given = self
            .link
            .variables()
            .into_iter()
            .chain(terminal)
            .chain(for_user)
            .chain(options.env.clone().unwrap_or_default());
        let mut env = environment(std::env::vars_os(), &policy.pass_env, &given.collect(), (&scratch.short, &cwd))?;
        if cfg!(target_os = "macos") {
            // zsh writes its here-documents there.
            env.entry("TMPPREFIX".into()).or_insert_with(|| OsString::from(scratch.short.join("zsh")));
        }
        let mut launch = Launch { stages, env, cwd, stdin: self.stdin.to_vec(), ..Launch::default() };
        #[cfg(unix)]
        launch.user.clone_from(&user);
        if let Some(file) = &request.output_file {
            launch.send_output_to(view.gate.real_path(file)?.into());
        }
        Ok(launch)
    }

    fn installers(&self, view: &View, run: Option<&RunRecord>, scratch: &Scratch, cwd: &Path) -> Result<Installers> {
        match self.policy {
            Policy { has_preset: false, .. } => Ok(Installers::default()),
            policy if !policy.is_confined() => Ok(Installers::unconfined()),
            _ => {
                // What a read-only run downloads must not reach the runs that can write.
                let folder = match run.is_some_and(RunRecord::has_read_only_commands) {
                    true => ScratchFolders::annex_of(&scratch.real),
                    false => self.cx.checkout.scratch.caches(),
                };
                let may_run_pnpm = self.request.pipeline.mentions("pnpm")
                    || cwd.ancestors().any(|folder| folder.join("pnpm-lock.yaml").exists());
                let hand_over = |installers: Installers| match view.fork_user() {
                    Some(user) => installers.given_to(user.owner, &folder),
                    None => Ok(installers),
                };
                Installers::in_folder(&folder, may_run_pnpm)
                    .and_then(hand_over)
                    .map_err(|error| Error::io(&error, "the package caches"))
            }
        }
    }

    fn confine(
        &self,
        launch: &mut Launch,
        view: &View,
        run: Option<&RunRecord>,
        (scratch, installers): (&Scratch, Installers),
        search: &SearchPath,
    ) -> Result<(Sandbox, Advisor)> {
        let Setting { cx, commands, policy, link, .. } = *self;
        let mut scope = command_scope(cx, policy, view, run, &scratch.real)?;
        let alias = (scratch.short != scratch.real).then(|| (scratch.short.clone(), scratch.real.clone()));
        scope.temporary = Some(Temporary { home: ScratchFolders::annex_of(&scratch.real), alias });
        installers.grant(&mut scope);
        link.grant(launch, &mut scope);
        let cwd = launch.cwd.clone();
        let sandbox = confine(launch, &scope, &link.sandboxes, search)?;

        if let Some(Ok(gaps)) = (sandbox == Sandbox::Landlock).then(|| gaps(sandbox, search)).flatten() {
            commands.warned_of_gaps.call_once(|| cx.listeners().warn(&Code::SandboxUnavailable.error(gaps.join(" "))));
        }
        commands.warned_of_tracked_files.call_once(|| {
            for path in tracked_but_excluded(&view.gate, &scope).iter().take(3) {
                cx.listeners().warn(&Code::OutsideInclude.error(tell_of_tracked(path)).in_mount(path.mount()));
            }
        });
        let advisor = Advisor {
            scope,
            gate: view.gate.clone(),
            cwd,
            has_preset: policy.has_preset,
            has_proxy: link.has_proxy(),
            shares_loopback: link.is_shared,
            has_pipe: self.request.pipeline.stages().len() > 1 || self.request.pipeline.mentions("| "),
            sandbox,
            runs_git: self.request.pipeline.mentions("git"),
        };
        Ok((sandbox, advisor))
    }
}
