//! Packing the store and keeping it within its budget: in the background, at `close`, and in `gc`.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;

use super::config::days;
use super::handle::Handle;
use super::request;
use super::shared::Workspace;
use crate::error::{Code, Result};
use crate::store::{Budget, Collection, Effort, Writer};
use crate::task::Task;

const HOLDERS_NAMED: usize = 4;

#[derive(Default)]
pub struct Upkeep {
    is_in_background: AtomicBool,
    /// Held by whoever merges packs, since two would do the same work.
    turn: Mutex<()>,
    /// The size below which another collection would be in vain.
    collect_above: AtomicU64,
    /// After a failure, as on a full disk: how many more changes go by before the next try.
    changes_to_skip: AtomicU64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Collected {
    bytes_before: u64,
    bytes_after: u64,
    versions_dropped: usize,
}

impl Workspace {
    fn is_over_budget(&self) -> bool {
        self.store.objects.packed_size()
            > self.store.options.budget.max_bytes.max(self.upkeep.collect_above.load(SeqCst))
    }

    /// After each change. It starts a thread if there is work, and waits for nothing.
    pub(super) fn keep_up(self: &Arc<Workspace>) {
        let upkeep = &self.upkeep;
        let is_resting = upkeep.changes_to_skip.try_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok();
        if is_resting || !(self.store.needs_packing() || self.is_over_budget()) {
            return;
        }
        if upkeep.is_in_background.swap(true, SeqCst) {
            return;
        }
        let has_started = self.in_background("mountkeep-pack", |workspace| {
            match workspace.pack_and_collect(&workspace.background) {
                Err(error) if error.code != Code::Aborted => {
                    workspace.upkeep.changes_to_skip.store(16, SeqCst);
                    workspace.warn_once(&workspace.store.objects.damage().unwrap_or(error));
                }
                _ => {}
            }
            workspace.upkeep.is_in_background.store(false, SeqCst);
            // For the changes that came meanwhile.
            workspace.keep_up();
        });
        if !has_started {
            upkeep.is_in_background.store(false, SeqCst);
        }
    }

    fn pack_and_collect(self: &Arc<Workspace>, task: &Task) -> Result<()> {
        let _turn = self.packing_turn(task)?;
        if self.is_over_budget() {
            return self.collect_unasked(task);
        }
        self.store.keep_reserve();
        self.merge_packs(Effort::Background, task)?;
        // The journal can grow long with no pack to merge.
        if self.store.needs_packing() { self.locked(task, |lock| lock.writer.seal()) } else { Ok(()) }
    }

    /// For a host whose workspaces never stay open for long enough to do this in the background.
    pub(super) fn collect_before_closing(self: &Arc<Workspace>) {
        if self.has_changed_store.load(SeqCst) && self.is_over_budget() {
            _ = self.collect_unasked(&Task::default());
        }
    }

    /// Nothing depends on it: an unsealed store is checked at the next open.
    pub(super) fn pack_before_closing(&self, writer: &Writer) {
        for sources in self.store.batches_to_merge(Effort::Quick) {
            _ = self.store.repack(sources, &|_| true, &Task::default()).and_then(|repacked| writer.publish(repacked));
        }
        _ = (!writer.is_sealed()).then(|| writer.seal());
    }

    fn packing_turn(&self, task: &Task) -> Result<MutexGuard<'_, ()>> {
        loop {
            task.check()?;
            if let Some(turn) = self.upkeep.turn.try_lock_for(Duration::from_millis(20)) {
                return Ok(turn);
            }
        }
    }

    fn merge_packs(self: &Arc<Workspace>, effort: Effort, task: &Task) -> Result<()> {
        let batches = self.store.batches_to_merge(effort);
        let is_in_parts = batches.len() > 1;
        for sources in batches {
            let repacked = self.store.repack(sources, &|_| true, task)?;
            if effort != Effort::Thorough || repacked.is_smaller() {
                self.store.sync_ahead(&repacked);
                self.locked(task, |lock| lock.writer.publish(repacked))?;
            }
        }
        // One file's versions may have fallen into several batches.
        if is_in_parts && effort == Effort::Thorough { self.merge_packs(Effort::Background, task) } else { Ok(()) }
    }

    fn collect_unasked(self: &Arc<Workspace>, task: &Task) -> Result<()> {
        let budget = self.store.options.budget;
        // Well under the budget, so that the next change does not have to collect again.
        let collected = self.collect(Budget { max_bytes: budget.max_bytes / 4 * 3, ..budget }, budget.max_bytes, task);
        let size = self.store.objects.packed_size();
        let is_in_vain = size > budget.max_bytes / 10 * 9 && !task.is_aborted();
        self.upkeep.collect_above.store(if is_in_vain { size + size / 4 } else { 0 }, SeqCst);
        collected.map(drop)
    }

    /// Packs first, so that no version goes that would have fitted.
    fn collect(self: &Arc<Workspace>, budget: Budget, warn_above: u64, task: &Task) -> Result<Collected> {
        let objects = &self.store.objects;
        let bytes_before = objects.size();
        match self.merge_packs(Effort::Thorough, task) {
            // The collection makes room, and works round what is damaged.
            Err(error) if matches!(error.code, Code::NoSpace | Code::StoreCorrupt) => {}
            merged => merged?,
        }
        let collection = self.locked(task, |lock| {
            self.store.spend_reserve();
            let collection = task.quietly(|| lock.writer.collect(budget, self.opened_at_ms, task));
            self.store.keep_reserve();
            collection
        });
        objects.damage().inspect(|damage| self.warn(damage));
        let Collection { versions_dropped, holders } = collection?;
        let bytes_after = objects.size();
        if bytes_after > warn_above {
            self.warn_of_holders(bytes_after, warn_above, holders);
        }
        Ok(Collected { bytes_before, bytes_after, versions_dropped })
    }

    fn warn_of_holders(&self, bytes: u64, budget: u64, mut holders: Vec<(String, u64)>) {
        holders.retain(|(_, bytes)| *bytes > 0);
        holders.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
        let named: Vec<String> =
            holders.iter().take(HOLDERS_NAMED).map(|(holder, bytes)| format!("{bytes} bytes for {holder}")).collect();
        self.warn(&Code::TooLarge.error(format!(
            "The store takes {bytes} bytes, over its budget of {budget}, with only what it must keep: {}. Raise \
             `maxStoreBytes`, lower `keepDays`, or end runs.",
            named.join("; ")
        )));
    }
}

impl Handle {
    pub fn gc(&self, request: request::Gc, task: &Task) -> Result<Collected> {
        let workspace = &self.workspace;
        let configured = workspace.store.options.budget;
        let max_bytes = request.max_bytes.unwrap_or(configured.max_bytes);
        let keep_days = days(request.keep_days.unwrap_or(configured.keep_days), Code::InvalidArgument)?;
        // Most of its work takes no lock, so later changes need not wait.
        task.give_way();
        let _turn = workspace.packing_turn(task)?;
        workspace.locked(task, |_| Ok(()))?;
        workspace.collect(Budget { max_bytes, keep_days }, max_bytes, task)
    }
}
