//! Keeps the store within its budget by dropping its oldest versions. Those that stay keep their ids.

use std::collections::BTreeSet;
use std::fs;

use gix::objs::tree::EntryKind;

use super::errors::{corrupt, store_io};
use super::git::{DELETED, Id, Label, Marks, Node, Source, Sources, now_ms, refs};
use super::local::{State, Update};
use super::packing::in_batches;
use super::runs::{RUNS_REF, Runs};
use super::shared::Budget;
use super::writer::Writer;
use crate::error::{Code, Result};
use crate::path::quoted;
use crate::task::Task;

/// Holds the bases and the conflicts' sides whose own versions may be dropped.
pub const PINNED_REF: &str = "refs/mountkeep/pinned";

#[derive(Default)]
pub struct Collection {
    pub versions_dropped: usize,
    /// Each reason for keeping objects despite the budget, in words, with the bytes that it adds to those before it.
    pub holders: Vec<(String, u64)>,
}

impl Writer<'_> {
    /// `opened_at_ms` is when this process opened the store.
    pub fn collect(&self, budget: Budget, opened_at_ms: u64, task: &Task) -> Result<Collection> {
        let objects = &self.store.objects;
        self.pin()?;
        self.rewrite_refs()?;
        let state = self.state();
        let loose = objects.loose_ids();
        let mut marks = Marks::new(objects, &loose, task);
        let holders = self.mark_what_must_stay(&state, budget, opened_at_ms, &mut marks)?;
        let all_fits = marks.fill(state.refs.values().copied(), budget.max_bytes)?;

        let gone = state.refs.iter().filter(|(_, tip)| !marks.is_kept(**tip));
        self.record(gone.map(|(name, _)| Update::Ref { name: name.clone(), id: None }).collect())?;
        // Git must know of the boundary before anything beyond it goes.
        self.write_boundary(marks.boundary().collect())?;
        let versions_dropped = marks.versions.keys().filter(|id| !marks.is_kept(**id)).count();
        // Objects that only a damaged pack refers to look unused, but are needed if that pack is
        // restored from a backup.
        let may_remove = !all_fits || !(marks.met_damage || objects.damage().is_some());
        if may_remove {
            self.sweep(loose, &|id| marks.is_kept(id), versions_dropped > 0 || state.erasing.is_some(), task)?;
        } else if state.erasing.is_some() {
            return Err(corrupt("a part of it cannot be read, so the old versions' bytes could not be removed"));
        }
        self.seal()?;
        Ok(Collection { versions_dropped, holders })
    }

    fn mark_what_must_stay(
        &self,
        state: &State,
        Budget { keep_days, .. }: Budget,
        opened_at_ms: u64,
        marks: &mut Marks,
    ) -> Result<Vec<(String, u64)>> {
        let mut holders = Vec::new();
        let mut counted = 0;
        let mut credit = |holder: String, marks: &Marks| {
            holders.push((holder, marks.bytes - std::mem::replace(&mut counted, marks.bytes)));
        };

        state.refs.values().try_for_each(|tip| marks.trace(*tip))?;
        for (name, tip) in state.refs.iter().filter(|(name, _)| !name.starts_with(DELETED)) {
            marks.keep_if_within(*tip, u64::MAX)?;
            if !marks.is_kept(*tip) {
                return Err(corrupt(format_args!("the latest version of {} cannot be read", quoted(name))));
            }
        }
        credit("the latest files of the branches and forks, drafts, and the runs' facts".to_owned(), marks);

        let young_since = now_ms().saturating_sub((keep_days * 86_400_000.0) as u64);
        let young = marks.versions.iter().filter(|(_, version)| keep_days > 0.0 && version.time >= young_since);
        marks.keep_up_from(young.map(|(id, _)| *id).collect())?;
        credit(format!("versions younger than `keepDays` ({keep_days})"), marks);

        // With `keepDays: 0` no run would count as active, so count those that have written since the store was opened.
        let active_since = if keep_days > 0.0 { young_since } else { opened_at_ms };
        for (run, mut needed) in Runs::at(&self.store.objects, state)?.versions_of_open_runs(active_since)? {
            // Undoing a version takes its parent too.
            let known = needed.iter().filter_map(|id| marks.versions.get(id));
            let parents: Vec<Id> = known.filter_map(|version| version.parents.first().copied()).collect();
            needed.extend(parents);
            marks.keep_up_from(needed)?;
            credit(format!("the open {} {}", if run.is_fork { "fork" } else { "run" }, quoted(&run.id)), marks);
        }

        for (name, id) in refs::read_every(&self.store.layout)? {
            if let Some(id) = id.filter(|id| state.refs.get(&name) != Some(id)) {
                marks.keep_all_from(id)?;
                credit(format!("git's ref {}", quoted(&name)), marks);
            }
        }
        Ok(holders)
    }

    /// Makes all that must outlive its version reachable from a ref with no ancestry.
    fn pin(&self) -> Result<()> {
        let state = self.state();
        let objects = &self.store.objects;
        let drafts = state.checkouts.values().flat_map(|checkout| checkout.drafts.values());
        let blobs = drafts.flat_map(|draft| [draft.base, draft.conflict.and_then(|clash| clash.disk)]).flatten();
        let edits: Vec<_> = blobs
            .map(|blob| (format!(".mountkeep/pinned/{}", blob.id), Some(Node::new(EntryKind::Blob, blob.id))))
            .collect();
        let trees = [
            (PINNED_REF, objects.edit(None, &edits)?),
            (RUNS_REF, objects.tree_at(state.refs.get(RUNS_REF).copied())?.root()),
        ];
        let mut updates = Vec::new();
        for (name, tree) in trees {
            let now = state.refs.get(name).map(|id| objects.commit(*id)).transpose()?;
            if now.as_ref().map(|commit| commit.tree) != tree || now.is_some_and(|commit| commit.parent.is_some()) {
                let id = tree
                    .map(|_| objects.write_commit(tree, None, &Label::new(Source::History, "gc"), now_ms()))
                    .transpose()?;
                updates.push(Update::Ref { name: name.to_owned(), id });
            }
        }
        self.record(updates)
    }

    fn write_boundary(&self, shallow: BTreeSet<Id>) -> Result<()> {
        let layout = &self.store.layout;
        if shallow == self.store.objects.on_disk().shallow {
            return Ok(());
        }
        let text: String = shallow.iter().map(|id| format!("{id}\n")).collect();
        let path = layout.at("shallow");
        // So that other processes learn of it.
        self.mark_dirty()?;
        if text.is_empty() { fs::remove_file(path) } else { layout.replace(&path, text.as_bytes()) }
            .map_err(store_io)?;
        _ = fs::remove_file(layout.at("objects/info/commit-graph"));
        self.store.objects.refresh().map(drop)
    }

    /// Goes from what needs no room to what needs most, so that on a full disk each step makes room for the next.
    fn sweep(&self, loose: Vec<Id>, is_kept: &dyn Fn(Id) -> bool, drops_versions: bool, task: &Task) -> Result<()> {
        let mut emptied = Vec::new();
        let mut thinned = Vec::new();
        for pack in self.store.objects.on_disk().packs.iter().filter(|pack| !pack.is_damaged()) {
            let (kept, dropped): (Vec<_>, Vec<_>) = pack.ranges().into_iter().partition(|(id, ..)| is_kept(*id));
            let kept_bytes: u64 = kept.iter().map(|(_, range, _)| range.end.saturating_sub(range.start)).sum();
            if kept.is_empty() {
                emptied.push(pack.clone());
            } else if !dropped.is_empty() || pack.size() < 1 << 20 {
                thinned.push((kept_bytes, pack.clone()));
            }
        }
        if !emptied.is_empty() {
            self.seal_with(&emptied, &[])?;
        }
        // A removed pack gives its room back only once it is no longer mapped.
        drop(emptied);
        thinned.sort_by_key(|(kept_bytes, _)| *kept_bytes);
        let mut batches = in_batches(thinned.into_iter().map(|(_, pack)| pack).collect());
        batches.extend((!loose.is_empty()).then(|| Sources { loose, packs: Vec::new() }));
        batches.reverse();
        while let Some(batch) = batches.pop() {
            let rewritten = self.store.repack(batch.clone(), is_kept, task).and_then(|repacked| {
                if drops_versions || repacked.is_smaller() { self.publish(repacked) } else { Ok(()) }
            });
            match rewritten {
                Err(error) if matches!(error.code, Code::NoSpace | Code::StoreCorrupt) && batch.packs.len() > 1 => {
                    let singly =
                        batch.packs.into_iter().rev().map(|pack| Sources { packs: vec![pack], loose: Vec::new() });
                    batches.extend(singly);
                }
                Err(_) if batch.packs.iter().any(|pack| pack.is_damaged()) => {}
                rewritten => rewritten?,
            }
        }
        Ok(())
    }
}
