//! Runs: a handle whose changes, decisions and notes are facts under its id.

use serde::Serialize;
use serde_json::Value;

use super::handle::Handle;
use super::instructions::inherit;
use super::request;
use crate::boundary::Want;
use crate::checkout::{OpenRun, Txn, View};
use crate::error::{Code, Result};
use crate::path::quoted;
use crate::store::{Access, Fact, FactKind, Id, RunRecord, Runs, Source, now_ms, unique_name};
use crate::task::Task;

const MAX_ID_BYTES: usize = 1024;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub started_at: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_fact_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<Id>,
    pub wrote: Vec<Tally>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tally {
    pub kind: FactKind,
    pub count: usize,
}

#[derive(Serialize)]
pub struct RunList {
    runs: Vec<RunSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Facts {
    facts: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

impl From<RunRecord> for RunSummary {
    fn from(run: RunRecord) -> RunSummary {
        let mut wrote: Vec<Tally> = run.wrote.into_iter().map(|(kind, count)| Tally { kind, count }).collect();
        wrote.sort_by_key(|tally| (std::cmp::Reverse(tally.count), tally.kind));
        let RunRecord { id, goal, agent, started_at, ended_at, last_fact_at, undone_by, .. } = run;
        RunSummary { id, goal, agent, started_at, ended_at, last_fact_at, undone_by, wrote }
    }
}

pub(super) fn runs_of<'a>(view: &View<'a>) -> Result<Runs<'a>> {
    Runs::at(&view.store.objects, &view.state)
}

pub(super) fn find(view: &View, id: &str) -> Result<RunRecord> {
    runs_of(view)?
        .find(id)?
        .ok_or_else(|| Code::UnknownId.error(format!("There is no run {}. `runs` lists them.", quoted(id))))
}

/// The runs numbered below `end`. Forks have a list of their own.
fn newest_first<'a>(runs: &'a Runs, end: u64) -> impl Iterator<Item = Result<RunRecord>> + 'a {
    (0..end).rev().map(|number| runs.numbered(number)).filter(|run| !run.as_ref().is_ok_and(|run| run.is_fork))
}

fn access(view: &View, key: &str, given: Option<&Value>) -> Result<Access> {
    let Some(given) = given else { return Ok(Access(None)) };
    request::check_length(key, Some(&given.to_string()), request::MAX_TEXT_BYTES)?;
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

impl Handle {
    pub(super) fn own_run(&self, view: &View) -> Result<RunRecord> {
        find(
            view,
            self.run
                .as_deref()
                .ok_or_else(|| Code::InvalidArgument.error("Only a run can do this. Start one with `startRun`."))?,
        )
    }

    /// Where this handle may write. None for the workspace itself.
    pub fn access(&self, view: &View) -> Result<Option<Access>> {
        self.run.as_ref().map(|_| self.own_run(view).map(|run| run.access)).transpose()
    }

    /// Refuses a run that has ended, in whichever process.
    pub(super) fn actor(&self, view: &View) -> Result<Option<OpenRun>> {
        let Some(run) = self.records().then(|| self.own_run(view)).transpose()? else { return Ok(None) };
        if run.ended_at.is_some() {
            return Err(Code::Closed
                .error(format!("Run {} has ended, so it changes nothing more. Start another.", quoted(&run.id))));
        }
        Ok(Some(OpenRun { id: run.id, number: run.number, access: run.access }))
    }

    /// Checks the options, and returns the run that they describe.
    pub(super) fn new_run(&self, view: &View, request: &request::StartRun) -> Result<RunRecord> {
        let id = request.id.clone().unwrap_or_else(unique_name);
        if !(1..=MAX_ID_BYTES).contains(&id.len()) {
            return Err(Code::InvalidArgument.error("`id` takes from 1 to 1,024 bytes. Leave it out to be given one."));
        }
        request::check_length("goal", request.goal.as_deref(), request::MAX_TEXT_BYTES)?;
        request::check_length("agent", request.agent.as_deref(), request::MAX_NAME_BYTES)?;
        if let Some(taken) = runs_of(view)?.find(&id)? {
            let way_on = match (taken.is_fork, taken.ended_at) {
                (false, _) => "a run's already. Resume it with `openRun`, or choose another",
                (true, None) => "a fork's already. Resume it with `openFork`, or choose another",
                (true, Some(_)) => "that of a discarded fork, whose versions still bear it. Choose another",
            };
            return Err(Code::Exists.error(format!("The id {} is {way_on}.", quoted(&id))));
        }
        request.continues.as_deref().map(|earlier| find(view, earlier)).transpose()?;
        Ok(RunRecord {
            id,
            goal: request.goal.clone(),
            agent: request.agent.clone(),
            access: access(view, "access", request.access.as_ref())?,
            command_access: access(view, "commandAccess", request.command_access.as_ref())?,
            started_at: now_ms(),
            ..RunRecord::default()
        })
    }

    pub(super) fn add_run(&self, txn: &mut Txn, run: &mut RunRecord, continues: Option<&str>) -> Result<()> {
        let earlier = continues.map(|earlier| find(&txn.view, earlier)).transpose()?;
        txn.runs()?.add(run)?;
        // After a power cut, a number can be given out again.
        self.workspace.store.forget_glimpses(run.number);
        let Some(earlier) = earlier else { return Ok(()) };
        self.workspace.store.hand_on_seen(&earlier, run, txn.runs()?)?;
        inherit(txn, &earlier, run)
    }

    pub fn start_run(&self, request: request::StartRun, task: &Task) -> Result<RunSummary> {
        self.transact(task, |txn, _| {
            let mut run = self.new_run(&txn.view, &request)?;
            self.store_disk_changes(txn)?;
            self.add_run(txn, &mut run, request.continues.as_deref())?;
            txn.flush().map(|()| run.into())
        })
    }

    pub fn open_run(&self, request: request::ById, _: &Task) -> Result<RunSummary> {
        match find(&self.view()?, &request.id)? {
            run if run.is_fork => {
                Err(Code::UnknownId.error(format!("{} is a fork. Open it with `openFork`.", quoted(&run.id))))
            }
            run => Ok(run.into()),
        }
    }

    /// Newest first.
    pub fn runs(&self, request: request::Page, task: &Task) -> Result<RunList> {
        let view = self.view()?;
        let limit = request::limit(request.limit)?;
        let stored = runs_of(&view)?;
        let before = request.cursor.as_deref().map(|cursor| {
            cursor
                .strip_prefix("before:")
                .and_then(|number| number.parse().ok())
                .ok_or_else(|| request::bad_cursor(cursor))
        });
        let end = stored.count()?.min(before.transpose()?.unwrap_or(u64::MAX));
        let mut listed = newest_first(&stored, end).map(|run| task.check().and(run));
        let runs = listed.by_ref().take(limit).map(|run| run.map(RunSummary::from)).collect::<Result<_>>()?;
        Ok(RunList { runs, cursor: listed.next().transpose()?.map(|next| format!("before:{}", next.number + 1)) })
    }

    pub(super) fn last_run(&self, view: &View) -> Result<Option<RunSummary>> {
        let runs = runs_of(view)?;
        Ok(newest_first(&runs, runs.count()?).next().transpose()?.map(RunSummary::from))
    }

    pub fn summary(&self, _: request::Nothing, _: &Task) -> Result<RunSummary> {
        self.own_run(&self.as_host().view()?).map(RunSummary::from)
    }

    pub fn record(&self, request: request::Record, task: &Task) -> Result<()> {
        let kind = match request.kind.as_str() {
            "decision" => FactKind::Decision,
            "note" => FactKind::Note,
            other => {
                return Err(
                    Code::InvalidArgument.error(format!("`kind` is 'decision' or 'note', not {}.", quoted(other)))
                );
            }
        };
        if request.text.len() > request::MAX_TEXT_BYTES {
            return Err(Code::TooLarge.error("`text` is over the limit of 1 MiB. Write it to a file instead."));
        }
        self.transact(task, |txn, _| {
            let number = self.own_run(&txn.view)?.number;
            txn.runs()?.add_facts(
                number,
                Source::Tool,
                None,
                vec![Fact { kind, text: request.text.clone(), undone: false }],
            )?;
            txn.flush()
        })
    }

    /// Oldest first. A change to a file that is now left out is not named.
    pub fn facts(&self, request: request::Page, _: &Task) -> Result<Facts> {
        let host = self.as_host();
        let view = host.view()?;
        let limit = request::limit(request.limit)?;
        let stored = runs_of(&view)?;
        let run = self.own_run(&view)?;
        let parse = |cursor: &str| {
            let numbers = cursor.strip_prefix("fact:").and_then(|rest| rest.split_once('.'));
            numbers
                .and_then(|(batch, fact)| Some((batch.parse().ok()?, fact.parse().ok()?)))
                .ok_or_else(|| request::bad_cursor(cursor))
        };
        let (start, mut facts): ((u64, usize), _) = (request.cursor.as_deref().map_or(Ok((0, 0)), parse)?, Vec::new());
        for index in start.0..run.batches {
            let batch = stored.batch(&run, index)?;
            let listed =
                batch.facts.iter().enumerate().filter(|(at, fact)| {
                    (index, *at) >= start && fact.path().is_none_or(|path| view.gate.holds(&path))
                });
            for (at, fact) in listed {
                if facts.len() == limit {
                    return Ok(Facts { facts, cursor: Some(format!("fact:{index}.{at}")) });
                }
                facts.push(serde_json::json!({ "kind": fact.kind, "time": batch.time, "text": fact.text }));
            }
        }
        Ok(Facts { facts, cursor: None })
    }

    pub fn end(&self, _: request::Nothing, task: &Task) -> Result<RunSummary> {
        self.stop_jobs();
        let ended = self.as_host().transact(task, |txn, _| {
            let mut run = self.own_run(&txn.view)?;
            run.ended_at.get_or_insert_with(now_ms);
            txn.runs()?.save(&run)?;
            self.workspace.store.hand_on_seen(&run, &run, txn.runs()?)?;
            txn.flush()?;
            self.workspace.store.forget_glimpses(run.number);
            Ok(run)
        });
        self.workspace.readings.lock().remove(&self.run);
        ended.inspect(|run| self.workspace.commands.scratch_folders.remove(run)).map(RunSummary::from)
    }
}
