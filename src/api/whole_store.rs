//! The methods that concern the workspace and all its forks at once, or that need the user's git.

use super::call::Call;
use super::fork::open_fork;
use crate::checkout::{Context, Pass};
use crate::commit::{self, CommitOptions, Committed, UncommitOptions};
use crate::error::Result;
use crate::history::{self, PurgeOptions, PurgeTarget, Purged};
use crate::remote;
use crate::store::{MAIN, Unwanted};

/// The workspace comes first.
fn checkouts(call: &Call) -> Result<Vec<Context>> {
    let state = call.store().state()?;
    let forks = state.checkouts.keys().filter(|id| *id != MAIN).map(|id| {
        let caller = open_fork(call, id)?.caller;
        Ok(Context::new(caller.checkout, caller.actor, call.task.clone()))
    });
    [Ok(call.as_host())].into_iter().chain(forks).collect()
}

pub fn commit(call: &Call, ids: &[String], options: CommitOptions) -> Result<Committed> {
    let commands = &call.workspace.commands;
    commit::commit(call, ids, (&commands.git(call)?, !commands.may_write_git()), options)
}

pub fn uncommit(call: &Call, id: &str, options: UncommitOptions) -> Result<()> {
    let commands = &call.workspace.commands;
    commit::uncommit(call, id, (&commands.git(call)?, !commands.may_write_git()), options)
}

pub fn purge(call: &Call, target: PurgeTarget, options: PurgeOptions) -> Result<Purged> {
    let unwanted = target.parse(&call.view()?)?;
    let is_dry_run = options.dry_run == Some(true);
    let checkouts = checkouts(call)?;
    let purged = history::purge(call, &call.workspace.upkeep, &checkouts, &unwanted, is_dry_run)?;
    if !is_dry_run {
        // The caches hold files' names and are saved in the store, so they could bring back what was purged.
        checkouts.iter().for_each(|cx| *cx.checkout.caches.lock() = Default::default());
        if let Unwanted::Text(needle) = &unwanted {
            call.workspace.commands.jobs.mask(needle);
        }
    }
    Ok(purged)
}

pub fn push(call: &Call, remote: &str) -> Result<()> {
    remote::push(call, &checkouts(call)?, &call.workspace.commands.git(call)?, remote)
}

pub fn pull(call: &Call, remote: &str) -> Result<Pass> {
    let git = call.workspace.commands.git(call)?;
    remote::pull(call, &|| checkouts(call), &call.workspace.fork_directory, (&git, remote))
}
