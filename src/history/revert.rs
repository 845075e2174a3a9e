//! Taking versions back three ways, so that later changes stay.

use std::collections::{BTreeMap, BTreeSet};

use super::scope::{Only, is_changeable, is_unseen};
use super::versions::short;
use crate::checkout::{Context, How, Merged, Settlement, Step, Txn, View};
use crate::error::{Code, Error, Result};
use crate::options::MergeOptions;
use crate::path::WorkPath;
use crate::store::{Batch, Commit, Fact, Label, Source};
use crate::text::Sides;

/// For each path, the steps that take its changes back, newest first.
#[derive(Default)]
pub struct Reversal(pub BTreeMap<WorkPath, Vec<Step>>);

fn dropped() -> Error {
    Code::UnknownId
        .error("Part of this was dropped to keep the store small, so it cannot be taken back. Nothing was changed.")
}

impl Reversal {
    /// Versions must be added from the newest to the oldest.
    fn add(&mut self, view: &View, version: &Commit, admits: impl Fn(&WorkPath) -> bool) -> Result<()> {
        if version.is_cut {
            return Err(dropped());
        }
        let after = view.store.objects.tree(Some(version.tree));
        let before = view.store.objects.tree_at(version.parent)?;
        for delta in view.deltas(after, before, None)? {
            if !admits(&delta.path) || is_unseen(&delta, after, before)? {
                continue;
            }
            let steps = self.0.entry(delta.path).or_default();
            match steps.last_mut() {
                // With nobody's change between them, two steps are one.
                Some(last) if last.incoming == delta.old => last.incoming = delta.new,
                _ => steps.push(Step { base: delta.old, incoming: delta.new }),
            }
        }
        Ok(())
    }

    pub fn of_run(view: &View, batches: &[Batch], admits: impl Fn(&Batch, &Fact) -> bool) -> Result<Reversal> {
        let mut reversal = Reversal::default();
        for batch in batches.iter().rev() {
            let paths: BTreeSet<WorkPath> =
                batch.facts.iter().filter(|fact| admits(batch, fact)).filter_map(Fact::path).collect();
            if let Some(id) = batch.version.filter(|_| !paths.is_empty()) {
                reversal.add(view, &view.store.objects.find_commit(id)?.ok_or_else(dropped)?, |path| {
                    paths.contains(path)
                })?;
            }
        }
        Ok(reversal)
    }

    /// Keeps what `only` names and history may change.
    pub fn narrow(
        &mut self,
        view: &View,
        only: &Option<Vec<String>>,
        is_known_dir: impl Fn(&WorkPath) -> bool,
    ) -> Result<Only> {
        let only = Only::new(view, only, |dir| self.0.range(dir.beneath()).next().is_some() || is_known_dir(dir))?;
        self.0.retain(|path, _| only.admits(path) && is_changeable(view, path));
        Ok(only)
    }
}

pub fn revert(cx: &Context, version: &str, options: MergeOptions) -> Result<Merged> {
    let settlement = Settlement::new(Sides::Reversal, &options);
    let revert = |txn: &mut Txn| {
        let version = txn.view.version(version)?;
        let mut reversal = Reversal::default();
        reversal.add(&txn.view, &version, |_| true)?;
        reversal.narrow(&txn.view, &options.only, |_| false)?;
        cx.checkout.store_disk_changes(txn)?;
        txn.merge(
            &reversal.0,
            &settlement,
            How::of_history(Label::new(Source::History, format!("revert {}", short(version.id)))),
        )
    };
    settlement.settle(&cx.store().objects, &cx.task, || cx.transact_guarded(&options.preview, revert))
}
