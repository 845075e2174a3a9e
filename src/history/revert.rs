//! Taking a version back three ways, so that later changes stay.

use std::collections::BTreeMap;

use super::scope::{Only, is_changeable, is_unseen};
use super::toggles::Untoggling;
use super::versions::short;
use crate::checkout::{Context, How, Merged, Named, Settlement, Step, Txn, View};
use crate::error::{Code, Error, Result};
use crate::options::MergeOptions;
use crate::store::{Commit, Delta, Label, Source};
use crate::text::Sides;

pub fn dropped() -> Error {
    Code::UnknownId
        .error("Part of this was dropped to keep the store small, so it cannot be taken back. Nothing was changed.")
}

/// What a version changed, less the files that only came to light in it.
pub fn work_of(view: &View, version: &Commit) -> Result<Vec<Delta>> {
    if version.is_cut {
        return Err(dropped());
    }
    let after = view.store.objects.tree(Some(version.tree));
    let before = view.store.objects.tree_at(version.parent)?;
    let mut work = Vec::new();
    for back in view.deltas(after, before, None)? {
        if !is_unseen(&back, after, before)? {
            work.push(Delta { path: back.path, old: back.new, new: back.old });
        }
    }
    Ok(work)
}

pub fn revert(cx: &Context, version: &str, options: MergeOptions) -> Result<Merged> {
    let settlement = Settlement::new(Sides::Reversal, &options);
    let revert = |txn: &mut Txn| {
        let version = txn.view.version(version)?;
        let work = work_of(&txn.view, &version)?;
        let mut steps: BTreeMap<_, _> = work
            .iter()
            .map(|delta| (delta.path.clone(), vec![Step { base: delta.new, incoming: delta.old }]))
            .collect();
        if let Some(ids) = &options.hunks {
            let kept = Named::new(ids).narrow(work, true, settlement.made.beside(txn.objects()), &cx.task)?;
            let back_to =
                |delta: Delta| (delta.path.clone(), vec![Step { incoming: delta.new, ..steps[&delta.path][0] }]);
            steps = kept.into_iter().map(back_to).collect();
        }
        let only = Only::new(&txn.view, &options.only, |dir| steps.range(dir.beneath()).next().is_some())?;
        steps.retain(|path, _| only.admits(path) && is_changeable(&txn.view, path));
        cx.checkout.store_disk_changes(txn)?;
        let label = Label::new(Source::History, format!("revert {}", short(version.id)));
        // Reverting only some hunks of an undo leaves the run's record alone: they cannot be matched to its work.
        let untoggling = Untoggling::of(txn, options.hunks.is_none().then_some(version).as_slice())?;
        let then = |txn: &mut Txn, version| untoggling.record(txn, version);
        txn.merge(&steps, &settlement, How { then: Some(&then), ..How::of_history(untoggling.label(label)) })
    };
    settlement.settle(&cx.store().objects, &cx.task, || cx.transact_guarded(&options.preview, revert))
}
