//! What one actor may do at this moment. It decides which tools are offered.

use std::sync::Arc;

use super::paths::has_namesake;
use crate::api::Call;
use crate::boundary::{Mount, RootState};
use crate::command::writable_folders;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::runs::RunSummary;

/// What an actor must have to be offered a tool.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    History,
    Writing,
    Drafts,
    Run,
    Commands,
    /// To read what commands printed.
    Jobs,
    /// A pager or a REPL can start any program, so only a policy that allows any offers a terminal.
    Terminal,
}

impl Needs {
    pub fn is_to_change(self) -> bool {
        matches!(self, Needs::Writing | Needs::Drafts | Needs::Run | Needs::Commands | Needs::Terminal)
    }
}

pub struct Reach {
    pub mounts: Vec<Granted>,
    pub run: Option<RunSummary>,
    /// Also for a run that has yet to start.
    pub is_run: bool,
    /// None unless some command is allowed.
    pub commands: Option<CommandTerms>,
}

pub struct CommandTerms {
    /// Sentences on what may be run, and what it may reach.
    pub rules: String,
    pub detach_after_ms: u64,
    pub has_shell: bool,
    pub offers_terminal: bool,
}

pub struct Granted {
    pub mount: Arc<Mount>,
    pub state: RootState,
    /// The folders that the actor may change: the root, some beneath it, or none.
    pub writable: Vec<WorkPath>,
    /// Whether it holds a folder of its own name.
    pub has_namesake: bool,
}

impl Reach {
    pub fn of(call: &Call) -> Result<Reach> {
        let view = call.view()?;
        let record = call.run(&view)?;
        let access = record.as_ref().map(|run| run.access.clone()).unwrap_or_default();
        let run = record.clone().map(RunSummary::from);
        let has_ended = has_ended(run.as_ref());
        let grant = |mount: &Arc<Mount>| {
            let is_open = mount.is_writable() && !has_ended;
            let writable = if is_open { access.narrow(&WorkPath::root(mount.name())) } else { Vec::new() };
            Granted {
                mount: mount.clone(),
                state: view.gate.state(mount.name()),
                writable,
                has_namesake: has_namesake(&view, mount.name()),
            }
        };
        let policy = call.workspace.commands.policy.as_ref().filter(|policy| policy.allows_some());
        let commands = policy.map(|policy| CommandTerms::new(policy, &writable_folders(&view.gate, record.as_ref())));
        Ok(Reach { mounts: view.gate.mounts().map(grant).collect(), is_run: run.is_some(), run, commands })
    }

    /// If the need is not met, the code and the reason to refuse with.
    pub fn check(&self, needs: Needs) -> Result<(), (Code, &'static str)> {
        match needs {
            _ if needs.is_to_change() && has_ended(self.run.as_ref()) => Err((Code::Closed, "this run has ended")),
            Needs::History if !self.mounts.iter().any(|granted| granted.mount.has_history()) => {
                Err((Code::InvalidArgument, "no mount keeps history"))
            }
            Needs::Writing | Needs::Drafts if self.writable().next().is_none() => {
                Err((Code::ReadOnly, "everything is read-only"))
            }
            Needs::Drafts if self.drafting().is_empty() => {
                Err((Code::InvalidArgument, "your changes reach the disk at once"))
            }
            Needs::Run if !self.is_run => Err((Code::InvalidArgument, "only a run keeps a record")),
            Needs::Commands | Needs::Jobs | Needs::Terminal if self.commands.is_none() => {
                Err((Code::CommandNotAllowed, "the host allows no commands"))
            }
            Needs::Terminal if self.commands.as_ref().is_some_and(|terms| !terms.offers_terminal) => {
                Err((Code::CommandNotAllowed, "the host allows only some commands, and so no terminal"))
            }
            _ => Ok(()),
        }
    }

    pub fn writable(&self) -> impl Iterator<Item = &Granted> {
        self.mounts.iter().filter(|granted| !granted.writable.is_empty())
    }

    /// The names of the mounts where this actor's changes are drafts.
    pub fn drafting(&self) -> Vec<&str> {
        self.writable().filter(|granted| granted.mount.keeps_drafts()).map(|granted| granted.mount.name()).collect()
    }

    pub fn find(&self, name: &str) -> Option<&Granted> {
        self.mounts.iter().find(|granted| granted.mount.name() == name)
    }
}

fn has_ended(run: Option<&RunSummary>) -> bool {
    run.is_some_and(|run| run.ended_at.is_some())
}
