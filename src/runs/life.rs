//! Starting, finding and ending runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::instructions::inherit;
use super::summary::RunSummary;
use crate::boundary::Want;
use crate::checkout::{Context, Patience, Txn, View};
use crate::error::{Code, Result};
use crate::options::{Abortable, MAX_NAME_BYTES, MAX_TEXT_BYTES, Paged, Progress, bad_cursor, check_length};
use crate::path::quoted;
use crate::store::{Access, RunRecord, Runs, now_ms, unique_name};

const MAX_ID_BYTES: usize = 1024;

/// Nothing is writable, or only these directories are.
#[derive(Clone, Deserialize, JsonSchema, TS)]
#[ts(export, rename = "Access", type = "'read-only' | { write: string[] }")]
pub struct GivenAccess(Value);

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct RunOptions {
    /// The host's own id, such as a message's. One in use is `exists`. Default: a new one.
    pub id: Option<String>,
    /// What the run is for, shown wherever it is reported.
    pub goal: Option<String>,
    /// Who does the work.
    pub agent: Option<String>,
    /// Narrows what the run may change. It stays with the run when that is reopened.
    pub access: Option<GivenAccess>,
    /// Narrows what its commands may change further still.
    pub command_access: Option<GivenAccess>,
    /// An earlier run of this conversation: what was delivered to it, and what its tools read, carries over.
    /// So do its shared loopback and the jobs that it kept.
    pub continues: Option<String>,
    #[serde(flatten)]
    pub abortable: Abortable,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct RunList {
    runs: Vec<RunSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

/// The runs numbered below `end`. Forks have a list of their own.
fn newest_first<'a>(runs: &'a Runs, end: u64) -> impl Iterator<Item = Result<RunRecord>> + 'a {
    (0..end).rev().map(|number| runs.numbered(number)).filter(|run| !run.as_ref().is_ok_and(|run| run.is_fork))
}

fn access(view: &View, key: &str, given: Option<&GivenAccess>) -> Result<Access> {
    let Some(GivenAccess(given)) = given else { return Ok(Access(None)) };
    check_length(key, Some(&given.to_string()), MAX_TEXT_BYTES)?;
    let listed = given.as_object().filter(|given| given.len() == 1).and_then(|given| given.get("write")?.as_array());
    let dirs = match given.as_str() {
        Some("read-only") => Some(Vec::new()),
        _ => listed.and_then(|dirs| dirs.iter().map(Value::as_str).collect::<Option<Vec<_>>>()),
    };
    let dirs =
        dirs.ok_or_else(|| Code::InvalidArgument.error(format!("`{key}` is 'read-only' or {{ write: [folders] }}.")))?;
    Ok(Access(Some(
        dirs.into_iter().map(|dir| Ok(view.locate(dir, Want::Directory)?.path().clone())).collect::<Result<_>>()?,
    )))
}

/// Checks the options, and returns the run that they describe.
pub fn new_run(view: &View, options: &RunOptions) -> Result<RunRecord> {
    let id = options.id.clone().unwrap_or_else(unique_name);
    if !(1..=MAX_ID_BYTES).contains(&id.len()) {
        return Err(Code::InvalidArgument.error("`id` takes from 1 to 1,024 bytes. Leave it out to be given one."));
    }
    check_length("goal", options.goal.as_deref(), MAX_TEXT_BYTES)?;
    check_length("agent", options.agent.as_deref(), MAX_NAME_BYTES)?;
    if let Some(taken) = view.runs()?.find(&id)? {
        let way_on = match (taken.is_fork, taken.ended_at) {
            (false, _) => "a run's already. Resume it with `openRun`, or choose another",
            (true, None) => "a fork's already. Resume it with `openFork`, or choose another",
            (true, Some(_)) => "that of a discarded fork, whose versions still bear it. Choose another",
        };
        return Err(Code::Exists.error(format!("The id {} is {way_on}.", quoted(&id))));
    }
    options.continues.as_deref().map(|earlier| view.run(earlier)).transpose()?;
    Ok(RunRecord {
        id,
        goal: options.goal.clone(),
        agent: options.agent.clone(),
        access: access(view, "access", options.access.as_ref())?,
        command_access: access(view, "commandAccess", options.command_access.as_ref())?,
        started_at: now_ms(),
        ..RunRecord::default()
    })
}

pub fn add_run(cx: &Context, txn: &mut Txn, run: &mut RunRecord, continues: Option<&str>) -> Result<()> {
    let earlier = continues.map(|earlier| txn.view.run(earlier)).transpose()?;
    run.continues = earlier.as_ref().map(|earlier| (earlier.id.clone(), earlier.conversation()));
    run.started_after = txn.view.head();
    txn.runs()?.add(run)?;
    // After a power cut, a number can be given out again.
    cx.store().forget_glimpses(run.number);
    let Some(earlier) = earlier else { return Ok(()) };
    cx.store().hand_on_seen(&earlier, run, txn.runs()?)?;
    inherit(txn, &earlier, run)
}

pub fn start_run(cx: &Context, options: RunOptions) -> Result<RunSummary> {
    cx.transact(|txn| {
        let mut run = new_run(&txn.view, &options)?;
        txn.patience = Patience::Full;
        cx.checkout.store_disk_changes(txn)?;
        add_run(cx, txn, &mut run, options.continues.as_deref())?;
        Ok(run.into())
    })
}

pub fn open_run(cx: &Context, id: &str) -> Result<RunSummary> {
    match cx.view()?.run(id)? {
        run if run.is_fork => {
            Err(Code::UnknownId.error(format!("{} is a fork. Open it with `openFork`.", quoted(&run.id))))
        }
        run => Ok(run.into()),
    }
}

/// Newest first.
pub fn list_runs(cx: &Context, page: Paged) -> Result<RunList> {
    let view = cx.view()?;
    let limit = page.limit()?;
    let stored = view.runs()?;
    let before = page.cursor.as_deref().map(|cursor| {
        cursor.strip_prefix("before:").and_then(|number| number.parse().ok()).ok_or_else(|| bad_cursor(cursor))
    });
    let end = stored.count()?.min(before.transpose()?.unwrap_or(u64::MAX));
    let mut listed = newest_first(&stored, end).map(|run| cx.task.check().and(run));
    let runs = listed.by_ref().take(limit).map(|run| run.map(RunSummary::from)).collect::<Result<_>>()?;
    Ok(RunList { runs, cursor: listed.next().transpose()?.map(|next| format!("before:{}", next.number + 1)) })
}

pub fn last_run(view: &View) -> Result<Option<RunSummary>> {
    let runs = view.runs()?;
    Ok(newest_first(&runs, runs.count()?).next().transpose()?.map(RunSummary::from))
}

pub fn summary(cx: &Context) -> Result<RunSummary> {
    cx.own_run(&cx.as_host().view()?).map(RunSummary::from)
}

/// Its jobs must have ended, unless they are kept.
pub fn end(cx: &Context, has_kept_jobs: bool) -> Result<RunSummary> {
    let run = cx.as_host().transact(|txn| {
        if has_kept_jobs {
            cx.checkout.store_disk_changes(txn)?;
        }
        let mut run = cx.own_run(&txn.view)?;
        run.ended_at.get_or_insert_with(now_ms);
        txn.runs()?.save(&run)?;
        cx.store().hand_on_seen(&run, &run, txn.runs()?)?;
        Ok(run)
    })?;
    cx.store().forget_glimpses(run.number);
    cx.checkout.readings.lock().remove(&cx.actor);
    if !has_kept_jobs {
        cx.checkout.scratch.remove(&run);
        cx.store().trash.remove_if_empty(&run.bin_name());
    }
    Ok(run.into())
}
