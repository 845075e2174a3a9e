//! `sync` and `materialize` as an agent may ask for them: within its run's access, never forced, and open to preview.

use super::sync::{scope, unavailable};
use crate::checkout::{Change, Comparison, Context, FileDiff, Overrule, Pass, Txn, compare};
use crate::error::Result;
use crate::options::{Hashes, Preview};
use crate::path::WorkPath;
use crate::store::Delta;

/// `diffs` and `before` come only from a dry run.
pub struct ToolPass {
    pub pass: Pass,
    pub diffs: Option<Vec<FileDiff>>,
    pub before: Option<Hashes>,
}

pub fn sync_for_tool(cx: &Context, given: Option<&str>, preview: &Preview) -> Result<ToolPass> {
    previewed(cx, preview, |txn| {
        let earlier = txn.tree();
        let paths = permitted(txn, given)?;
        let pass = cx.checkout.store_changes_at(txn, paths)?;
        txn.guard(&pass.changes, &pass.conflicts)?;
        Ok((with_unavailable(txn, given, pass), txn.view.deltas(earlier, txn.tree(), None)?))
    })
}

pub fn materialize_for_tool(cx: &Context, given: Option<&str>, preview: &Preview) -> Result<ToolPass> {
    previewed(cx, preview, |txn| {
        let pass = txn.materialize(&permitted(txn, given)?, Overrule::Nothing)?;
        let delta = |Change { path, .. }: &Change| {
            txn.view.draft(path).map(|draft| Delta { path: path.clone(), old: draft.base, new: draft.work })
        };
        let deltas = pass.changes.iter().filter_map(delta).collect();
        Ok((with_unavailable(txn, given, pass), deltas))
    })
}

/// Refuses with `stale` as a change would, for a tool that changes no file.
pub fn check_hashes(cx: &Context, preview: &Preview) -> Result<()> {
    cx.transact_guarded(&Preview { dry_run: Some(true), ..preview.clone() }, |txn| txn.check_hashes())
}

/// `work` also gives what a dry run is to show.
fn previewed(
    cx: &Context,
    preview: &Preview,
    work: impl Fn(&mut Txn) -> Result<(Pass, Vec<Delta>)>,
) -> Result<ToolPass> {
    if !preview.is_dry_run() {
        return cx.transact_guarded(preview, work).map(|(pass, _)| ToolPass { pass, diffs: None, before: None });
    }
    let (pass, deltas, comparisons) = cx.transact_guarded(preview, |txn| {
        let (pass, deltas) = work(txn)?;
        let comparisons = compare::gather(deltas.iter().map(|delta| Comparison::of(txn.objects(), delta)))?;
        Ok((pass, deltas, comparisons))
    })?;
    // The view already shows each file as it will be after the pass, so the guard is the file's new hash.
    let before = deltas.iter().map(|delta| (delta.path.to_string(), delta.new.map(|blob| blob.id.to_string())));
    Ok(ToolPass {
        pass: Pass { version: None, ..pass },
        diffs: Some(compare::preview(comparisons, &cx.task)?),
        before: Some(Hashes(before.collect())),
    })
}

/// The parts of `given`, or of every mount, that have history and lie within the actor's access.
fn permitted(txn: &Txn, given: Option<&str>) -> Result<Vec<WorkPath>> {
    let gate = &txn.view.gate;
    let access = txn.run.map(|actor| actor.access.clone()).unwrap_or_default();
    let mut paths = match scope(&txn.view, given)? {
        None => gate.available().flat_map(|mount| access.narrow(&WorkPath::root(mount.name()))).collect(),
        Some(named) => match access.narrow(&named) {
            paths if paths.is_empty() => txn.view.authorize(&named, txn.run).map(|()| paths)?,
            paths => paths,
        },
    };
    paths.retain(|path| gate.find(path.mount()).is_some_and(|mount| mount.has_history()));
    Ok(paths)
}

fn with_unavailable(txn: &Txn, given: Option<&str>, mut pass: Pass) -> Pass {
    pass.incomplete.extend(unavailable(&txn.view).filter(|_| given.is_none()));
    pass
}
