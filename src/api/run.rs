//! Starting, opening and ending a run.

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::call::{Call, Caller};
use crate::checkout::{Actor, Context};
use crate::error::Result;
use crate::runs::{self, RunOptions, RunSummary};

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct EndOptions {
    /// Its jobs go on, and pass to the next run of this workspace that `continues` it.
    pub keep_jobs: Option<bool>,
}

fn caller(call: &Call, run: RunSummary) -> Caller {
    Caller { actor: Actor::Run(run.id), ..Caller::host(call.workspace.clone()) }
}

pub fn start_run(call: &Call, options: RunOptions) -> Result<Caller> {
    let earlier = options.continues.clone();
    let run = runs::start_run(call, options)?;
    if let Some(earlier) = earlier {
        call.workspace.commands.jobs.pass_on(&Actor::Run(earlier), &call.view()?.run(&run.id)?);
    }
    Ok(caller(call, run))
}

pub fn open_run(call: &Call, id: &str) -> Result<Caller> {
    runs::open_run(call, id).map(|run| caller(call, run))
}

pub async fn end_run(call: &Call, options: EndOptions) -> Result<RunSummary> {
    let commands = call.workspace.commands.clone();
    let keep = move |cx: &Context| {
        let run = cx.own_run(&cx.as_host().view()?)?;
        commands.jobs.keep_all_of(&cx.actor, || cx.checkout.scratch.keep(&run));
        Ok(())
    };
    if options.keep_jobs == Some(true) {
        call.blocking(keep).await?;
    }
    let jobs = &call.workspace.commands.jobs;
    jobs.stop_all_of(&call.actor).await;
    let has_kept_jobs = jobs.has_kept(&call.actor);
    call.blocking(move |cx| runs::end(cx, has_kept_jobs)).await
}
