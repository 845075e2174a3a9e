//! Carrying changes between a fork and the workspace, three ways from their common base.

use std::collections::BTreeMap;

use super::record::{fork_record, refs_of};
use crate::boundary::{Incomplete, NoDrafts, PassedOver, Reason, Walk, Want};
use crate::checkout::{Context, FileDiff, How, Lock, Merged, Named, Settlement, Step, Txn, View};
use crate::disk::{Dir, Kind};
use crate::error::{Result, printable};
use crate::history::{DiffOptions, Only, diffs_of_deltas, is_changeable, is_unseen};
use crate::options::{MergeOptions, Preview};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{Blob, Delta, ForkRecord, Id, Label, RunRecord, Source, Tree, Update, now_ms};
use crate::text::Sides;

/// The fork, once all that is on its disk has been taken in.
struct Tip {
    run: RunRecord,
    head: Option<Id>,
    /// From the base to the head.
    deltas: Vec<Delta>,
    /// What was passed over, and whether anything is out of reach under the mounts as they are now.
    passed_over: PassedOver,
    is_incomplete: bool,
    incomplete: Vec<Incomplete>,
}

fn base_of<'a>(view: &View<'a>, number: u64) -> Result<Tree<'a>> {
    let [_, base] = refs_of(number);
    view.store.objects.tree_at(view.state.refs.get(&base).copied())
}

pub(super) fn move_base(txn: &mut Txn, number: u64, tree: Tree) -> Result<()> {
    let [_, name] = refs_of(number);
    if !txn.view.state.refs.contains_key(&name) || base_of(&txn.view, number)?.root() != tree.root() {
        let id =
            txn.objects().write_commit(tree.root(), None, &Label::new(Source::History, "a fork's base"), now_ms())?;
        txn.update(Update::Ref { name, id: Some(id) });
    }
    Ok(())
}

fn tip(cx: &Context, lock: &Lock) -> Result<Tip> {
    cx.transact_in(lock, &Preview::default(), |txn| {
        fork_record(&txn.view)?;
        let pass = cx.checkout.store_disk_changes(txn)?;
        let run = cx.own_run(&txn.view)?;
        let view = &txn.view;
        let mut all = base_of(&txn.view, run.number)?.diff_all(txn.tree())?;
        all.retain(|delta| !view.is_only_for_reading(delta));
        let (deltas, inert): (Vec<_>, Vec<_>) = all.into_iter().partition(|delta| view.gate.tracks(&delta.path));
        let is_incomplete = !pass.incomplete.is_empty()
            || !inert.is_empty()
            || view.gate.available().count() < fork_record(view)?.mounts.len();
        Ok(Tip {
            run,
            head: txn.view.head(),
            deltas,
            passed_over: pass.passed_over,
            is_incomplete,
            incomplete: pass.incomplete,
        })
    })
}

/// The changes that are not merged yet.
pub fn diff_of_fork(cx: &Context, options: DiffOptions) -> Result<Vec<FileDiff>> {
    let mut deltas = cx.locked(|lock| tip(cx, lock))?.deltas;
    let view = cx.view()?;
    let only = options.only(&view, |dir| deltas.iter().any(|delta| delta.path != *dir && delta.path.is_within(dir)))?;
    deltas.retain(|delta| only.admits(&delta.path));
    diffs_of_deltas(&view, deltas, &options, &cx.task)
}

/// What a merge would pass over is somebody's work too, unless it is ignored. A fork starts with no file that is
/// left out, so any that it has is new.
pub(super) fn has_unmerged_work(cx: &Context, lock: &Lock) -> Result<bool> {
    let tip = tip(cx, lock)?;
    if !tip.deltas.is_empty() || tip.is_incomplete {
        return Ok(true);
    }
    let view = cx.view()?;
    let fork = fork_record(&view)?;
    let walk = Walk { stat: true, ..Walk::new(&view.gate, &NoDrafts, &cx.task) };
    for mount in view.gate.available().filter(|mount| mount.has_history()) {
        let root = view.locate_scope(mount.name(), false)?;
        let walked = pool::for_reads(|| walk.run(&root))?;
        let mut files = walked.entries.iter().filter_map(|entry| entry.meta);
        let has_new_large_file =
            files.any(|meta| meta.size > mount.max_file_size() && meta.ctime_ns >= fork.made_at_ns);
        let has_new_fence = !walked.fences.iter().all(|place| is_ours(fork, place));
        if has_new_large_file || has_new_fence || !walked.hidden_links.is_empty() || walked.met_unignored_outsider {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether it is a repository that the fork was given and has added nothing to, or an empty place for another mount.
fn is_ours(fork: &ForkRecord, fence: &WorkPath) -> bool {
    let names_in = |path: &WorkPath| Dir::open_real(&fork.folder(path.as_str())).and_then(|dir| dir.names());
    match fence.parent().filter(|_| fence.name() == ".git") {
        Some(folder) => {
            fork.with_git.contains(&folder) && names_in(&fence.join("objects")).is_ok_and(|names| names == ["info"])
        }
        None => names_in(fence).is_ok_and(|names| names.is_empty()),
    }
}

/// Runs `attempt` under the lock, perhaps twice: see [`Settlement::settle`].
fn merging(
    cx: &Context,
    options: &MergeOptions,
    attempt: impl Fn(&Lock, &Settlement) -> Result<Merged>,
) -> Result<Merged> {
    let settlement = Settlement::new(Sides::Independent, options);
    let locked = || cx.locked(|lock| attempt(lock, &settlement));
    settlement.settle(&cx.store().objects, &cx.task, locked)
}

pub fn merge(cx: &Context, options: MergeOptions) -> Result<Merged> {
    merging(cx, &options, |lock, settlement| {
        let tip = tip(cx, lock)?;
        let host = cx.as_host();
        host.transact_in(lock, &options.preview, |txn| {
            host.checkout.store_disk_changes(txn)?;
            let mut passed_over = tip.passed_over.clone();
            let (mut deltas, barred): (Vec<_>, Vec<_>) =
                tip.deltas.iter().cloned().partition(|Delta { path, old, new }| {
                    let kind = if new.or(*old).is_some_and(|blob| blob.link) { Kind::Link } else { Kind::File };
                    txn.view.gate.tracks(path)
                        && txn.view.refuse_protected(path, kind).is_ok()
                        && is_changeable(&txn.view, path)
                        && tip.run.access.allows(path)
                });
            barred.iter().for_each(|delta| passed_over.add(delta.path.mount(), Reason::OutsideInclude));
            find_bases_of_carried(txn, &tip, &mut deltas)?;
            let label = Label {
                run: Some(tip.run.id.clone()),
                ..Label::new(Source::History, format!("merge fork {}", printable(&tip.run.id)))
            };
            let mut merged = carry_across(txn, tip.run.number, deltas, &options, settlement, label)?;
            merged.receipt.passed_over = passed_over;
            merged.receipt.incomplete = tip.incomplete.clone();
            Ok(merged)
        })
    })
}

pub fn update(cx: &Context, options: MergeOptions) -> Result<Merged> {
    merging(cx, &options, |lock, settlement| {
        let tip = tip(cx, lock)?;
        let host = cx.as_host();
        let (theirs, incomplete) = host.transact_in(lock, &Preview::default(), |txn| {
            host.checkout.store_disk_changes(txn)?;
            let base = base_of(&txn.view, tip.run.number)?;
            let mut deltas = txn.view.deltas(base, txn.tree(), None)?;
            let is_there =
                |path: &WorkPath| txn.view.locate(path.as_str(), Want::Entry).is_ok_and(|place| place.exists());
            // A carried file is not deleted just because the workspace's history has never had it.
            deltas.retain(|delta| !is_unseen(delta, base, txn.tree()).unwrap_or(true) || !is_there(&delta.path));
            Ok((deltas, txn.incomplete.clone()))
        })?;
        cx.unrecorded().transact_in(lock, &options.preview, |txn| {
            let fork = fork_record(&txn.view)?;
            let is_own = |delta: &&Delta| {
                txn.view.gate.tracks(&delta.path) && !fork.shares(&delta.path) && !txn.view.is_only_for_reading(delta)
            };
            let deltas = theirs.iter().filter(is_own).cloned().collect();
            // A fork's copy of a read-only mount follows the original, though no tool may change it.
            txn.ignores_modes = true;
            txn.incomplete.clone_from(&incomplete);
            carry_across(
                txn,
                tip.run.number,
                deltas,
                &options,
                settlement,
                Label::new(Source::History, "update from the workspace"),
            )
        })
    })
}

/// Merges the deltas into the transaction's checkout, and moves the base on to them in the same record.
fn carry_across(
    txn: &mut Txn,
    number: u64,
    mut deltas: Vec<Delta>,
    options: &MergeOptions,
    settlement: &Settlement,
    label: Label,
) -> Result<Merged> {
    if let Some(ids) = &options.hunks {
        let blobs = settlement.made.beside(txn.objects());
        deltas = Named::new(ids).narrow(deltas, false, blobs, txn.task)?;
        // The base moves on to these.
        deltas
            .iter()
            .filter_map(|delta| delta.new)
            .try_for_each(|blob| txn.objects().write_blob(&blobs.read(blob.id)?).map(drop))?;
    }
    let only = Only::new(&txn.view, &options.only, |dir| deltas.iter().any(|delta| delta.path.is_within(dir)))?;
    deltas.retain(|delta| only.admits(&delta.path));
    let steps: BTreeMap<_, _> =
        deltas.iter().map(|delta| (delta.path.clone(), vec![Step { base: delta.old, incoming: delta.new }])).collect();
    let then = |txn: &mut Txn, _| {
        let base = base_of(&txn.view, number)?.with(deltas.iter().map(|delta| (&delta.path, delta.new)))?;
        move_base(txn, number, base)
    };
    txn.merge(&steps, settlement, How { then: Some(&then), ..How::of_history(label) })
}

/// A file in a carried folder is in no version until a tool names it. If the workspace still has the bytes that the
/// fork first met, those are the base, and the fork's edit is no conflict.
fn find_bases_of_carried(txn: &mut Txn, tip: &Tip, deltas: &mut [Delta]) -> Result<()> {
    let objects = txn.objects();
    let base = base_of(&txn.view, tip.run.number)?;
    for delta in deltas.iter_mut().filter(|delta| delta.old.is_none()) {
        if base.is_known_to_lack(&delta.path, objects.tree_at(tip.head)?)? {
            continue;
        }
        let mut first: Option<Blob> = None;
        for version in objects.ancestry(tip.head) {
            let Some(blob) = objects.tree(Some(version?.tree)).get(&delta.path)? else { break };
            first = Some(blob);
        }
        if txn.store_disk_copy(&delta.path).is_ok_and(|held| held.kept() == first) {
            delta.old = first;
        }
    }
    Ok(())
}
