//! Forks: a run with a disk of its own.
//!
//! A fork is a second checkout in the same store: its own folders, its own ref, and a base that records what it and
//! the workspace last had in common. Its handle is the ordinary one over another mount table.

mod copy;
mod create;
mod merge;
mod table;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::table::Tables;
use super::handle::Handle;
use super::request;
use super::runs::{RunSummary, find};
use crate::checkout::{Txn, View};
use crate::error::{Code, Error, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{ForkRecord, MAIN, StatCache, Update, now_ms};
use crate::task::Task;

#[derive(Serialize)]
pub struct ForkInfo {
    id: String,
    directories: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Removal {
    Discard,
    /// Its id may be used again.
    Abandon,
    IfMerged,
}

/// The fork's versions, and the tree that it shares with the workspace.
fn refs_of(number: u64) -> [String; 2] {
    ["head", "base"].map(|role| format!("refs/mountkeep/forks/{number}/{role}"))
}

pub(super) fn discarded(id: &str) -> Error {
    Code::Closed.error(format!("Fork {} has been discarded. Make another with `fork`.", quoted(id)))
}

fn unknown(id: &str) -> Error {
    Code::UnknownId.error(format!("There is no fork {}. `forks` lists them.", quoted(id)))
}

fn record<'a>(view: &'a View) -> Result<&'a ForkRecord> {
    view.checkout().fork.as_ref().ok_or_else(|| Code::InvalidArgument.error("Only a fork can do this."))
}

impl ForkInfo {
    fn new(id: &str, fork: &ForkRecord) -> ForkInfo {
        let folder = |mount: &String| fork.folder(mount);
        ForkInfo {
            id: id.to_owned(),
            directories: fork.mounts.iter().map(|mount| (mount.clone(), folder(mount))).collect(),
        }
    }
}

impl Handle {
    pub fn open_fork(&self, request: request::ById, _: &Task) -> Result<ForkInfo> {
        let state = self.workspace.store.state()?;
        let fork = state.checkout(&request.id).fork.as_ref().ok_or_else(|| unknown(&request.id))?;
        Ok(ForkInfo::new(&request.id, fork))
    }

    /// Newest first.
    pub fn forks(&self, _: request::Nothing, _: &Task) -> Result<Vec<RunSummary>> {
        let view = self.view()?;
        let ids = view.state.checkouts.keys().filter(|id| *id != MAIN);
        let mut runs = ids.map(|id| find(&view, id)).collect::<Result<Vec<_>>>()?;
        runs.sort_by_key(|run| std::cmp::Reverse(run.number));
        Ok(runs.into_iter().map(RunSummary::from).collect())
    }

    /// A second call does nothing.
    pub fn discard(&self, _: request::Nothing, task: &Task) -> Result<()> {
        self.remove_fork(Removal::Discard, task)
    }

    /// For a fork whose making failed or was aborted at the last moment, and which no caller has seen.
    pub fn abandon(&self, _: request::Nothing, task: &Task) -> Result<()> {
        self.remove_fork(Removal::Abandon, task)
    }

    fn remove_fork(&self, removal: Removal, task: &Task) -> Result<()> {
        self.stop_jobs();
        let store = &self.workspace.store;
        let remove = |txn: &mut Txn, _| {
            let mut run = self.own_run(&txn.view)?;
            let Some(fork) = txn.view.state.checkout(&run.id).fork.clone() else { return Ok(None) };
            let cleanup = store.clean_up_later(&fork.directory)?;
            refs_of(run.number).into_iter().for_each(|name| txn.update(Update::Ref { name, id: None }));
            txn.update(Update::Head { checkout: run.id.clone(), name: None });
            run.ended_at = Some(now_ms());
            txn.runs()?.save(&run)?;
            if removal == Removal::Abandon {
                txn.runs()?.free_id(&run)?;
            }
            store.hand_on_seen(&run, &run, txn.runs()?)?;
            txn.flush()?;
            store.forget_glimpses(run.number);
            self.workspace.memories.lock().remove(&run.id);
            self.workspace.fork_tables.forget(&run.id);
            StatCache::remove(txn.writer, &run.id);
            Ok(Some((cleanup, run)))
        };
        // Under one lock, so that no write through another handle falls between the decision and the removal.
        let discarded = self.workspace.locked(task, |lock| {
            let stays = removal == Removal::IfMerged && self.has_unmerged_work(lock, task)?;
            if stays { Ok(None) } else { self.as_host().transact_in(lock, task, remove) }
        })?;
        // Removes the folders, now that nobody has to wait for it.
        if let Some((cleanup, run)) = discarded {
            drop(cleanup);
            self.workspace.readings.lock().remove(&self.run);
            self.workspace.commands.scratch_folders.remove(&run);
        }
        Ok(())
    }

    /// What disposing a fork does.
    pub fn discard_if_merged(&self, _: request::Nothing, task: &Task) -> Result<()> {
        self.remove_fork(Removal::IfMerged, task)
    }

    /// The handle that reads `given`: the workspace's own, for a folder that a fork only links to.
    pub(super) fn reader(&self, given: Option<&str>) -> Handle {
        let is_shared = || {
            let state = self.workspace.store.state().ok()?;
            let fork = state.checkout(self.run.as_deref()?).fork.as_ref()?;
            let path = WorkPath::parse(given?, |_| true).ok()?;
            Some(fork.shared.iter().any(|shared| !shared.is_root() && path.is_within(shared)))
        };
        if self.run.is_some() && is_shared() == Some(true) { self.as_host() } else { self.clone() }
    }
}
