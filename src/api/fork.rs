//! Making, opening and removing a fork. All callers that have one fork open share its checkout.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::call::{Call, Caller};
use crate::checkout::{Actor, Context};
use crate::command::Neighbourhood;
use crate::error::Result;
use crate::forks::{self, ForkOptions, Removal};

pub struct OpenFork {
    pub caller: Caller,
    /// Each mount's folder in the copy.
    pub directories: BTreeMap<String, String>,
}

pub fn fork(call: &Call, options: ForkOptions) -> Result<OpenFork> {
    let Context { checkout, actor, .. } = forks::create(call, &call.workspace.fork_directory, options)?;
    let id = actor.id().unwrap_or_default();
    call.workspace.forks.lock().insert(id.to_owned(), checkout);
    open_fork(call, id)
}

pub fn open_fork(call: &Call, id: &str) -> Result<OpenFork> {
    let directories = forks::directories(call, id)?;
    let state = call.store().state()?;
    let mut open = call.workspace.forks.lock();
    // Another process may have removed some.
    open.retain(|other, _| state.checkout(other).fork.is_some());
    let checkout = open.entry(id.to_owned()).or_insert_with(|| Arc::new(call.checkout.of_fork(id))).clone();
    let caller = Caller { workspace: call.workspace.clone(), checkout, actor: Actor::Fork(id.to_owned()) };
    Ok(OpenFork { caller, directories })
}

pub async fn remove_fork(call: &Call, removal: Removal) -> Result<()> {
    call.workspace.commands.jobs.stop_all_of(&call.actor).await;
    if call.blocking(move |cx| forks::remove(cx, removal)).await? {
        call.workspace.commands.forwards.close_all_of(&Neighbourhood::of(&call.actor, None));
        call.workspace.forks.lock().remove(call.actor.id().unwrap_or_default());
    }
    Ok(())
}
