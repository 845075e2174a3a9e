//! Finding, listing and removing forks.

use std::collections::BTreeMap;

use super::merge::has_unmerged_work;
use super::record::refs_of;
use crate::checkout::{Context, Txn};
use crate::error::{Code, Error, Result};
use crate::options::Preview;
use crate::path::quoted;
use crate::runs::RunSummary;
use crate::store::{MAIN, StatCache, Update, now_ms};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    Discard,
    /// For a fork that no caller has seen. Its id may be used again.
    Abandon,
    /// What disposing a fork does.
    IfMerged,
}

fn unknown(id: &str) -> Error {
    Code::UnknownId.error(format!("There is no fork {}. `forks` lists them.", quoted(id)))
}

/// Newest first.
pub fn list_forks(cx: &Context) -> Result<Vec<RunSummary>> {
    let view = cx.view()?;
    let ids = view.state.checkouts.keys().filter(|id| *id != MAIN);
    let mut runs = ids.map(|id| view.run(id)).collect::<Result<Vec<_>>>()?;
    runs.sort_by_key(|run| std::cmp::Reverse(run.number));
    Ok(runs.into_iter().map(RunSummary::from).collect())
}

/// Each mount's folder in a fork.
pub fn directories(cx: &Context, id: &str) -> Result<BTreeMap<String, String>> {
    let state = cx.store().state()?;
    let fork = state.checkout(id).fork.as_ref().ok_or_else(|| unknown(id))?;
    Ok(fork.mounts.iter().map(|mount| (mount.clone(), fork.folder(mount))).collect())
}

/// Its jobs must have ended. False if the fork stays. Removing one that is gone does nothing.
pub fn remove(cx: &Context, removal: Removal) -> Result<bool> {
    let store = cx.store();
    let remove = |txn: &mut Txn| {
        let mut run = cx.own_run(&txn.view)?;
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
        Ok(Some((cleanup, run)))
    };
    // Decide and remove under one lock, so that no other caller can write to the fork in between.
    let mut removed = None;
    let stays = cx.locked(|lock| {
        if removal == Removal::IfMerged && has_unmerged_work(cx, lock)? {
            return Ok(true);
        }
        removed = cx.as_host().transact_in(lock, &Preview::default(), remove)?;
        removed.iter().for_each(|(_, run)| StatCache::remove(&lock.writer, &run.id));
        Ok(false)
    })?;
    // Remove the folders after the lock is released, so that nobody has to wait for it.
    if let Some((cleanup, run)) = removed {
        drop(cleanup);
        store.forget_glimpses(run.number);
        cx.checkout.scratch.remove(&run);
    }
    Ok(!stays)
}
