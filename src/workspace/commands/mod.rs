//! Commands in a workspace: the scope that its mounts give them, their jobs, and whose changes theirs are.

mod exec;
mod jobs;
mod left_out;
mod scope;
mod scratch_folders;
mod tracker;

use std::path::PathBuf;
use std::sync::Once;

pub use self::jobs::CommandResult;
use self::jobs::Jobs;
use self::scratch_folders::ScratchFolders;
use super::handle::Handle;
use crate::checkout::View;
use crate::command::{self, Policy, Sandbox, SearchPath};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{State, Store};

pub struct Commands {
    /// None where the host allows no commands.
    policy: Option<Policy>,
    pub(super) jobs: Jobs,
    pub(super) scratch_folders: ScratchFolders,
    warned_of_gaps: Once,
}

impl Commands {
    pub fn new(policy: Option<Policy>, scratch_directory: String) -> Commands {
        let scratch_folders = ScratchFolders::new(scratch_directory);
        Commands { policy, jobs: Jobs::default(), scratch_folders, warned_of_gaps: Once::new() }
    }

    pub fn policy(&self) -> Option<&Policy> {
        self.policy.as_ref()
    }

    /// For `close`, once the jobs have ended.
    pub fn tidy(&self, store: &Store, other_processes: Option<&[String]>) {
        self.jobs.clear();
        if self.policy.is_some() {
            self.scratch_folders.sweep(store, other_processes);
        }
    }
}

impl Handle {
    pub fn command_policy(&self) -> Option<&Policy> {
        self.workspace.commands.policy()
    }

    /// The folders of the mounts that this handle's commands may change.
    pub fn command_folders(&self, view: &View) -> Result<Vec<WorkPath>> {
        let run = self.run.as_ref().map(|_| self.own_run(view)).transpose()?;
        Ok(scope::writable_folders(&view.gate, run.as_ref()))
    }

    fn required_policy(&self) -> Result<&Policy> {
        self.command_policy().ok_or_else(|| {
            Code::CommandNotAllowed.error("No command is allowed: the host has set no `commands`. Use the file tools.")
        })
    }

    /// Leaves out all that any handle's agent can write, not only this one's.
    fn search_path(&self, state: &State) -> Result<SearchPath> {
        let table = self.workspace.mounts.table(state)?;
        let mounts = table.mounts.iter().filter(|(mount, _)| mount.is_writable());
        let mounts = mounts.flat_map(|(_, anchor)| [&anchor.real, &anchor.configured]);
        let granted = self.command_policy().into_iter().flat_map(|policy| policy.writable.clone());
        let untrusted = mounts.chain(&table.reserved).map(PathBuf::from).chain(granted);
        Ok(SearchPath::new(&std::env::var_os("PATH").unwrap_or_default(), untrusted.collect()))
    }

    /// The back ends that work here and that the policy allows, and what they leave open or why others do not work.
    pub(super) fn sandboxes(&self) -> Result<(Vec<Sandbox>, Vec<String>)> {
        let search = self.search_path(&*self.workspace.store.state()?)?;
        let policy = self.command_policy();
        let mut working = Vec::new();
        let mut notes = Vec::new();
        for &sandbox in policy.map_or(command::SANDBOXES, |policy| &policy.sandboxes) {
            match command::gaps(sandbox, &search) {
                Some(Ok(gaps)) => {
                    working.push(sandbox);
                    notes.extend(gaps);
                }
                Some(Err(reason)) => notes.push(reason),
                None => {}
            }
        }
        let last = match policy {
            Some(policy) if !policy.is_confined() => "Commands run unconfined, because `commands.sandbox` is 'none'.",
            _ if working.is_empty() => "No sandbox works here, so commands run only with `sandbox: 'none'`.",
            _ => {
                "A command can create a left-out file or a .git, change a .git inside an ignored folder, and remove a \
                 left-out link."
            }
        };
        notes.push(last.to_owned());
        Ok((working, notes))
    }
}
