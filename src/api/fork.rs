//! Making, opening and removing a fork. All callers that have one fork open share its checkout.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::call::{Call, Caller};
use crate::boundary::Incomplete;
use crate::checkout::{Actor, Context};
use crate::command::Neighbourhood;
use crate::error::Result;
use crate::forks::{self, ForkOptions, Removal};

pub struct OpenFork {
    pub caller: Caller,
    /// Each mount's folder in the copy.
    pub directories: BTreeMap<String, String>,
    pub incomplete: Vec<Incomplete>,
}

pub fn fork(call: &Call, options: ForkOptions) -> Result<OpenFork> {
    let can_be_shown = || call.workspace.commands.can_show_layers(call);
    let Context { checkout, actor, .. } = forks::create(call, &call.workspace.fork_directory, &options, can_be_shown)?;
    let id = actor.id().unwrap_or_default();
    call.workspace.forks.lock().insert(id.to_owned(), checkout);
    open_fork(call, id)
}

pub fn open_fork(call: &Call, id: &str) -> Result<OpenFork> {
    let fork = forks::find_fork(call, id)?;
    let state = call.store().state()?;
    let mut open = call.workspace.forks.lock();
    // Another process may have removed some.
    open.retain(|other, _| state.checkout(other).fork.is_some());
    let checkout = open.entry(id.to_owned()).or_insert_with(|| Arc::new(call.checkout.of_fork(id, &fork))).clone();
    drop(open);
    // Only a warning: a fork whose overlays cannot be mounted must still open, so that it can be discarded.
    checkout.mount_layers(&fork).unwrap_or_else(|error| call.listeners().warn(&error));
    let directories = fork.mounts.iter().map(|mount| (mount.clone(), fork.folder(mount))).collect();
    let caller = Caller { workspace: call.workspace.clone(), checkout, actor: Actor::Fork(id.to_owned()) };
    Ok(OpenFork { caller, directories, incomplete: fork.incomplete })
}

pub async fn remove_fork(call: &Call, removal: Removal) -> Result<()> {
    call.workspace.commands.jobs.stop_all_of(&call.actor).await;
    let workspace = call.workspace.clone();
    if call.blocking(move |cx| forks::remove(cx, &workspace.fork_directory, removal)).await? {
        call.workspace.commands.forwards.close_all_of(&Neighbourhood::of(&call.actor, None));
        call.workspace.forks.lock().remove(call.actor.id().unwrap_or_default());
    }
    Ok(())
}
