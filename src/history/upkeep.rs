//! Packing the store and keeping it within its budget: in the background, at `close`, and in `gc`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use ts_rs::TS;

use crate::checkout::{Actor, Checkout, Context};
use crate::error::{Code, Result};
use crate::options::{Abortable, Progress, days};
use crate::store::{Budget, Collection, Effort, Writer};
use crate::task::Task;

const EXPIRE_EVERY: Duration = Duration::from_secs(3600);
const HOLDERS_NAMED: usize = 4;

/// After a failure, as on a full disk, this many changes go by before the next try.
const CHANGES_BEFORE_RETRY: usize = 16;

#[derive(Default)]
pub struct Upkeep {
    /// Held by whoever merges packs, since two would do the same work.
    turn: Mutex<()>,
    /// The size below which another collection would be in vain.
    collect_above: AtomicU64,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct GcOptions {
    /// Default: the workspace's `maxStoreBytes`.
    pub max_bytes: Option<u64>,
    /// Default: the workspace's `keepDays`.
    pub keep_days: Option<f64>,
    #[serde(flatten)]
    pub abortable: Abortable,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct Collected {
    bytes_before: u64,
    bytes_after: u64,
    versions_dropped: usize,
}

impl Upkeep {
    /// Packs after each change that calls for it, until the workspace is closed or nobody holds it.
    pub async fn keep_up(self: Arc<Upkeep>, checkout: Weak<Checkout>, mut changes: watch::Receiver<()>) {
        let mut changes_to_skip = 0;
        let mut expired_at: Option<Instant> = None;
        while changes.changed().await.is_ok() {
            let Some(checkout) = checkout.upgrade() else { return };
            let cx = Context::new(checkout, Actor::Host, Arc::default());
            if expired_at.is_none_or(|time| time.elapsed() > EXPIRE_EVERY) {
                expired_at = Some(Instant::now());
                cx.in_background(expire_trash);
            }
            if changes_to_skip > 0 {
                changes_to_skip -= 1;
            } else if should_pack(&cx) || self.is_over_budget(&cx) {
                let upkeep = self.clone();
                let Some(packing) = cx.in_background(move |cx| upkeep.pack_or_warn(cx)) else { return };
                changes_to_skip = if matches!(packing.await, Ok(Some(true))) { 0 } else { CHANGES_BEFORE_RETRY };
            }
        }
    }

    /// Returns whether it went well.
    fn pack_or_warn(&self, cx: &Context) -> bool {
        let outcome = self.pack_and_collect(cx);
        if let Some(error) = outcome.as_ref().err().filter(|error| error.code != Code::Aborted) {
            cx.listeners().warn_once(cx.store().objects.damage().as_ref().unwrap_or(error));
        }
        outcome.is_ok()
    }

    fn is_over_budget(&self, cx: &Context) -> bool {
        cx.store().objects.packed_size() > cx.store().options.budget.max_bytes.max(self.collect_above.load(SeqCst))
    }

    fn pack_and_collect(&self, cx: &Context) -> Result<()> {
        let _turn = self.packing_turn(&cx.task)?;
        if self.is_over_budget(cx) {
            return self.collect_unasked(cx);
        }
        cx.store().keep_reserve();
        merge_packs(cx, Effort::Background)?;
        // The journal can grow long with no pack to merge.
        if cx.store().needs_packing() { cx.locked(|lock| lock.writer.seal()) } else { Ok(()) }
    }

    /// For a host whose workspaces never stay open for long enough to do this in the background.
    pub fn collect_before_closing(&self, cx: &Context) {
        if cx.checkout.shared.has_changed_store.load(SeqCst) && self.is_over_budget(cx) {
            _ = self.collect_unasked(cx);
        }
    }

    pub(super) fn packing_turn(&self, task: &Task) -> Result<MutexGuard<'_, ()>> {
        loop {
            task.check()?;
            if let Some(turn) = self.turn.try_lock_for(Duration::from_millis(20)) {
                return Ok(turn);
            }
        }
    }

    fn collect_unasked(&self, cx: &Context) -> Result<()> {
        let budget = cx.store().options.budget;
        // Well under the budget, so that the next change does not have to collect again.
        let collected = collect(cx, Budget { max_bytes: budget.max_bytes / 4 * 3, ..budget }, budget.max_bytes);
        let size = cx.store().objects.packed_size();
        let is_in_vain = size > budget.max_bytes / 10 * 9 && !cx.task.is_aborted();
        self.collect_above.store(if is_in_vain { size + size / 4 } else { 0 }, SeqCst);
        collected.map(drop)
    }
}

pub fn gc(cx: &Context, upkeep: &Upkeep, options: GcOptions) -> Result<Collected> {
    let configured = cx.store().options.budget;
    let max_bytes = options.max_bytes.unwrap_or(configured.max_bytes);
    let keep_days = days(options.keep_days.unwrap_or(configured.keep_days), Code::InvalidArgument)?;
    // Most of its work takes no lock, so later changes need not wait.
    cx.task.give_way();
    let _turn = upkeep.packing_turn(&cx.task)?;
    // Taking the lock finishes what a dead process left, and learns of other processes' packs.
    cx.locked(|_| Ok(()))?;
    cx.store().trash.expire(keep_days, max_bytes, None);
    collect(cx, Budget { max_bytes, keep_days }, max_bytes)
}

/// A workspace that has only read leaves the packs to whoever writes next.
fn should_pack(cx: &Context) -> bool {
    let has_changed_store = cx.checkout.shared.has_changed_store.load(SeqCst);
    if has_changed_store { cx.store().needs_packing() } else { cx.store().has_long_journal() }
}

fn expire_trash(cx: &Context) {
    let Budget { max_bytes, keep_days } = cx.store().options.budget;
    // With a `keepDays` of 0, a run at work still has its undo.
    cx.store().trash.expire(keep_days.max(EXPIRE_EVERY.as_secs_f64() / 86_400.0), max_bytes, None);
}

fn warn_of_holders(cx: &Context, bytes: u64, budget: u64, mut holders: Vec<(String, u64)>) {
    holders.retain(|(_, bytes)| *bytes > 0);
    holders.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    let named: Vec<String> =
        holders.iter().take(HOLDERS_NAMED).map(|(holder, bytes)| format!("{bytes} bytes for {holder}")).collect();
    cx.listeners().warn(&Code::TooLarge.error(format!(
        "The store takes {bytes} bytes, over its budget of {budget}, with only what it must keep: {}. Raise \
         `maxStoreBytes`, lower `keepDays`, or end runs.",
        named.join("; ")
    )));
}

fn merge_packs(cx: &Context, effort: Effort) -> Result<()> {
    let batches = cx.store().batches_to_merge(effort);
    let is_in_parts = batches.len() > 1;
    for sources in batches {
        let repacked = cx.store().repack(sources, &|_| true, &cx.task)?;
        if effort != Effort::Thorough || repacked.is_smaller() {
            cx.store().sync_ahead(&repacked);
            cx.locked(|lock| lock.writer.publish(repacked))?;
        }
    }
    // One file's versions may have fallen into several batches.
    if is_in_parts && effort == Effort::Thorough { merge_packs(cx, Effort::Background) } else { Ok(()) }
}

/// Packs first, so that no version goes that would have fitted.
fn collect(cx: &Context, budget: Budget, warn_above: u64) -> Result<Collected> {
    let objects = &cx.store().objects;
    let bytes_before = objects.size();
    match merge_packs(cx, Effort::Thorough) {
        // The collection makes room, and works round what is damaged.
        Err(error) if matches!(error.code, Code::NoSpace | Code::StoreCorrupt) => {}
        merged => merged?,
    }
    let collection = cx.locked(|lock| {
        cx.store().spend_reserve();
        let collection =
            cx.task.quietly(|| lock.writer.collect(budget, cx.checkout.shared.lifetime.opened_at_ms, &cx.task));
        cx.store().keep_reserve();
        collection
    });
    objects.damage().inspect(|damage| cx.listeners().warn(damage));
    let Collection { versions_dropped, holders } = collection?;
    let bytes_after = objects.size();
    if bytes_after > warn_above {
        warn_of_holders(cx, bytes_after, warn_above, holders);
    }
    Ok(Collected { bytes_before, bytes_after, versions_dropped })
}

/// Failures are ignored: a store that was not sealed is checked at the next open.
pub fn pack_before_closing(writer: &Writer) {
    for sources in writer.store.batches_to_merge(Effort::Quick) {
        _ = writer.store.repack(sources, &|_| true, &Task::default()).and_then(|repacked| writer.publish(repacked));
    }
    _ = (!writer.is_sealed()).then(|| writer.seal());
}
