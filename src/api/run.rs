//! Starting, opening and ending a run.

use super::call::{Call, Caller};
use crate::checkout::Actor;
use crate::error::Result;
use crate::runs::{self, RunOptions, RunSummary};

fn caller(call: &Call, run: RunSummary) -> Caller {
    Caller { actor: Actor::Run(run.id), ..Caller::host(call.workspace.clone()) }
}

pub fn start_run(call: &Call, options: RunOptions) -> Result<Caller> {
    runs::start_run(call, options).map(|run| caller(call, run))
}

pub fn open_run(call: &Call, id: &str) -> Result<Caller> {
    runs::open_run(call, id).map(|run| caller(call, run))
}

pub async fn end_run(call: &Call) -> Result<RunSummary> {
    call.workspace.commands.jobs.stop_all_of(&call.actor).await;
    call.blocking(runs::end).await
}
