//! A run's own changes: showing them, and taking them back.

use std::cell::RefCell;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::put_back::PutBack;
use crate::boundary::Incomplete;
use crate::checkout::{
    Aftermath, Carried, Change, Comparison, Context, FileDiff, Folders, How, Merged, Settlement, Step, Txn, View, carry,
};
use crate::error::{Code, Error, Result, printable};
use crate::history::{DiffOptions, Reversal, is_changeable};
use crate::options::MergeOptions;
use crate::path::WorkPath;
use crate::store::{Batch, Bin, Delta, Fact, Id, Label, Source};
use crate::text::{MergeRules, Sides};

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct UndoOptions {
    /// False leaves what the run's commands changed. Where they are not traced, that may include a person's save made
    /// meanwhile. Default true.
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
    let put_back = RefCell::new(None);
    let attempt = || {
        cx.as_host().transact_guarded(&options.merge.preview, |txn| {
            let (merged, from_trash) = take_back(cx, txn, &options, &settlement)?;
            put_back.replace(from_trash);
            Ok(merged)
        })
    };
    let merged = settlement.settle(&cx.store().objects, &cx.task, attempt)?;
    if let Some((mut bin, paths)) =
        put_back.into_inner().filter(|_| merged.conflicts.is_empty() && !options.merge.preview.is_dry_run())
    {
        // If this fails, a second undo finds those places changed, and leaves them.
        _ = bin.release(paths);
        bin.save_size();
    }
    Ok(merged)
}

/// Also returns the run's bin, with the places in it that the commit will settle.
type TakenBack = (Merged, Option<(Bin, Vec<WorkPath>)>);

fn take_back(cx: &Context, txn: &mut Txn, options: &UndoOptions, settlement: &Settlement) -> Result<TakenBack> {
    let takes_commands = options.commands != Some(false);
    let is_open = |batch: &Batch, fact: &Fact| {
        !fact.undone && batch.version.is_some() && (batch.source != Source::Command || takes_commands)
    };
    // First, since it may find more of what the run's commands did.
    if cx.own_run(&txn.view)?.batches > 0 {
        cx.checkout.store_disk_changes(txn)?;
    }
    let run = cx.own_run(&txn.view)?;
    let batches = txn.runs()?.batches(&run)?;
    let elsewhere = on_other_branches(&txn.view, &batches)?;
    let is_here = |batch: &Batch| batch.version.is_some_and(|id| !elsewhere.contains(&id));
    let is_wanted = |batch: &Batch, fact: &Fact| is_open(batch, fact) && is_here(batch);
    let has_more = batches.iter().any(|batch| !is_here(batch) && batch.facts.iter().any(|fact| is_open(batch, fact)));
    if has_more && !batches.iter().any(is_here) {
        let message = format!(
            "Run \"{}\" made its changes on another branch. Switch to that one to undo it.",
            printable(&run.id)
        );
        return Err(Code::InvalidArgument.error(message));
    }
    let mut reversal = Reversal::of_run(&txn.view, &batches, is_wanted)?;
    let mut bin = takes_commands.then(|| cx.store().trash.open(&run.bin_name(), false).ok()).flatten();
    let is_trash_folder = |dir: &WorkPath| {
        bin.iter().flat_map(Bin::items).any(|(path, _)| path.within(dir).is_some_and(|rest| !rest.is_empty()))
    };
    let only = reversal.narrow(&txn.view, &options.merge.only, is_trash_folder)?;
    let aftermath = Aftermath::of(txn.runs()?, &run)?;
    let mut put_back = PutBack::default();
    if let Some(bin) = &bin {
        put_back = PutBack::plan(txn, &run, bin, &only, &mut reversal.0)?;
    } else if takes_commands && run.undone_by.is_none() {
        put_back.left.extend(aftermath.trash.into_iter().map(|path| Incomplete { path, code: Code::NotFound }));
    }
    txn.incomplete.append(&mut put_back.left);
    let beside = std::mem::take(&mut put_back.edits);

    let shared_bin = RefCell::new(bin.as_mut());
    let mark_undone = |txn: &mut Txn, version: Option<Id>| {
        shared_bin.borrow_mut().as_mut().map_or(Ok(()), |bin| put_back.set_aside_displaced(bin))?;
        let mut run = run.clone();
        let mut is_all = !has_more;
        let mut is_any = put_back.changes_anything && options.merge.only.is_none();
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
    let mut how = How::new(Label::new(Source::History, format!("undo run {}", printable(&run.id))));
    how.folders = Folders { prune_parents: true, ..put_back.folders.clone() };
    let mut merged = txn.merge(&reversal.0, settlement, How { beside, then: Some(&mark_undone), ..how })?;
    let uncredited =
        aftermath.uncredited.into_iter().filter(|(path, _)| only.admits(path) && txn.view.gate.holds(path));
    merged.uncredited = uncredited.map(|(path, kind)| Change { path, kind }).collect();
    Ok((merged, bin.map(|bin| (bin, put_back.done))))
}

/// From each file as it would be without the run, to what the run last made it.
pub fn diff_of_run(cx: &Context, options: DiffOptions) -> Result<Vec<FileDiff>> {
    let number = cx.own_run(&cx.view()?)?.number;
    // A job's latest changes, or those of a command that ended beside a busy lock, are not in history yet.
    if cx
        .store()
        .authors
        .read()?
        .iter()
        .any(|posted| posted.author.run_number() == Some(number) && (posted.is_job || posted.is_late))
    {
        cx.as_host().transact(|txn| cx.checkout.store_disk_changes(txn))?;
    }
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
