//! A run's own changes: showing them, and taking them back.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use crate::checkout::{Carried, Comparison, Context, FileDiff, How, Merged, Settlement, Step, Txn, View, carry};
use crate::error::{Code, Error, Result, printable};
use crate::history::Reversal;
use crate::history::{DiffOptions, is_changeable};
use crate::options::MergeOptions;
use crate::path::WorkPath;
use crate::store::{Batch, Delta, Fact, Id, Label, Source};
use crate::text::{MergeRules, Sides};

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct UndoOptions {
    /// False leaves what the run's commands changed, which may include a person's save made meanwhile. Default true.
    pub commands: Option<bool>,
    #[serde(flatten)]
    pub merge: MergeOptions,
}

/// The run's versions that are kept but that the current branch never had. Taking those back here would do nothing,
/// and yet count as done.
fn on_other_branches(view: &View, batches: &[Batch]) -> Result<BTreeSet<Id>> {
    let objects = &view.store.objects;
    let mut sought = batches.iter().filter_map(|batch| batch.version).collect::<BTreeSet<Id>>();
    for version in objects.ancestry(view.head()) {
        if sought.is_empty() {
            break;
        }
        sought.remove(&version?.id);
    }
    sought.retain(|id| objects.contains(*id));
    Ok(sought)
}

pub fn undo(cx: &Context, options: UndoOptions) -> Result<Merged> {
    let settlement = Settlement::new(Sides::Reversal, &options.merge);
    let is_open = |batch: &Batch, fact: &Fact| {
        !fact.undone && batch.version.is_some() && (batch.source != Source::Command || options.commands != Some(false))
    };
    let undo = |txn: &mut Txn| {
        let run = cx.own_run(&txn.view)?;
        let batches = txn.runs()?.batches(&run)?;
        let elsewhere = on_other_branches(&txn.view, &batches)?;
        let is_here = |batch: &Batch| batch.version.is_some_and(|id| !elsewhere.contains(&id));
        let is_wanted = |batch: &Batch, fact: &Fact| is_open(batch, fact) && is_here(batch);
        let has_more =
            batches.iter().any(|batch| !is_here(batch) && batch.facts.iter().any(|fact| is_open(batch, fact)));
        if has_more && !batches.iter().any(is_here) {
            let message = format!(
                "Run \"{}\" made its changes on another branch. Switch to that one to undo it.",
                printable(&run.id)
            );
            return Err(Code::InvalidArgument.error(message));
        }
        let mut reversal = Reversal::of_run(&txn.view, &batches, is_wanted)?;
        let only = reversal.narrow(&txn.view, &options.merge.only)?;
        // A command may have changed what history could not look at, which the result then has to say.
        if !reversal.0.is_empty() || batches.iter().any(|batch| batch.source == Source::Command) {
            cx.checkout.store_disk_changes(txn)?;
        }
        let mark_undone = |txn: &mut Txn, version: Option<Id>| {
            let mut run = run.clone();
            let mut is_all = !has_more;
            let mut is_any = false;
            for (index, before) in (0..).zip(&batches) {
                let mut batch = before.clone();
                for fact in batch.facts.iter_mut().filter(|fact| is_wanted(before, fact)) {
                    let Some(path) =
                        fact.path().filter(|path| txn.view.gate.tracks(path) && is_changeable(&txn.view, path))
                    else {
                        continue;
                    };
                    fact.undone = only.admits(&path);
                    is_all = is_all && fact.undone;
                    is_any = is_any || fact.undone;
                }
                txn.runs()?.save_batch(&run, index, &batch)?;
            }
            if is_all && is_any {
                run.undone_by = version.or(txn.view.head());
            }
            txn.runs()?.save(&run)
        };
        let label = Label::new(Source::History, format!("undo run {}", printable(&run.id)));
        txn.merge(&reversal.0, &settlement, How { then: Some(&mark_undone), ..How::of_history(label) })
    };
    settlement.settle(&cx.store().objects, &cx.task, || cx.as_host().transact_guarded(&options.merge.preview, undo))
}

/// From each file as it would be without the run, to what the run last made it.
pub fn diff_of_run(cx: &Context, options: DiffOptions) -> Result<Vec<FileDiff>> {
    let view = &cx.view()?;
    let objects = &view.store.objects;
    let batches = view.runs()?.batches(&cx.own_run(view)?)?;
    let Reversal(files) = Reversal::of_run(view, &batches, |_, _| true)?;
    let only = options.only(view, |dir| files.range(dir.beneath()).next().is_some())?;
    let compare = |path: &WorkPath, steps: &Vec<Step>| {
        let (Some(latest), Some(earliest)) = (steps.first(), steps.last()) else { return Ok(None) };
        let new = latest.base;
        match carry(objects, new, steps, MergeRules { sides: Sides::Attribution, prefer: None }, &cx.task)? {
            Carried::Clean(old) if old.blob == new => Ok(None),
            Carried::Clean(old) => {
                let new = new.map(|blob| Ok::<_, Error>((blob, objects.blob(blob.id)?))).transpose()?;
                Ok(Some(Comparison::Content { path: path.clone(), old: old.bytes(objects)?, new }))
            }
            Carried::Conflict { .. } => {
                let delta = Delta { path: path.clone(), old: earliest.incoming, new };
                (delta.old != new).then(|| Comparison::of(objects, &delta)).transpose()
            }
        }
    };
    options.work_out(files.iter().filter(|(path, _)| only.admits(path)), compare, &cx.task)
}
