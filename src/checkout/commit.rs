//! The order of a change's steps, and what is done when it stops between two of them.
//!
//! | The journal's last word | On the disk                     | A failure, or the next holder of the lock |
//! |-------------------------|---------------------------------|-------------------------------------------|
//! | begin                   | staged files, maybe incomplete  | removes them                              |
//! | swap                    | some files new, none unlinked   | puts the old ones back                    |
//! | commit                  | all files new                   | unlinks what was displaced                |

use std::collections::BTreeMap;

use super::plan::{Fill, Mark, Plan};
use super::swap::Swap;
use super::txn::Txn;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::Phase;

impl Txn<'_> {
    /// Writes the plan's new files under temporary names. Returns the modes that the disk gave them.
    pub(super) fn stage(
        &mut self,
        mut plan: Plan,
        fills: &BTreeMap<&WorkPath, &Fill>,
        is_from_history: bool,
    ) -> Result<BTreeMap<WorkPath, u32>> {
        // The disk's copies are recorded first, so that a rollback never takes a person's bytes out of history.
        self.record_so_far()?;
        let mut modes = BTreeMap::new();
        if plan.is_empty() {
            return Ok(modes);
        }
        for write in plan.ops.iter().map(|op| &op.write).filter(|write| write.old.is_some()) {
            // Before a file is replaced or deleted, check that history's copy of it can really be read.
            if let Some(Mark::Kept(blob)) = write.old {
                self.objects().blob(blob.id)?;
            }
            self.view.refuse_open_database(&write.path)?;
        }
        if is_from_history {
            self.view.restore_owners(&mut plan);
        }
        self.note_owners_of_doomed(&plan);
        self.writer.begin(serde_json::to_value(&plan).map_err(|error| Code::Internal.error(error.to_string()))?)?;

        let objects = self.objects();
        let swap = self.staged.insert(Swap::new(plan, self.view.gate.clone()));
        let plan = swap.plan.clone();
        for (index, op) in plan.ops.iter().enumerate() {
            self.task.check()?;
            let fill = fills.get(&op.write.path).copied().unwrap_or(&Fill::Stored);
            let mode = swap.stage(index, fill, objects, self.writer.survives_power_cuts())?;
            modes.extend(mode.map(|mode| (op.write.path.clone(), mode)));
            self.task.progress(index + 1, Some(plan.ops.len()));
        }
        Ok(modes)
    }

    /// Puts the staged files in place and records the new state, all or nothing. A dry run is dropped instead.
    pub(super) fn commit(mut self) -> Result<()> {
        if self.preview.is_dry_run() {
            return Ok(());
        }
        let updates = self.take_updates()?;
        self.task.check()?;
        let Some(mut swap) = self.staged.take() else {
            return self.writer.record(updates).map(|()| self.release_news());
        };
        let committed = self.writer.start_swapping().and_then(|()| {
            swap.swap()?;
            if self.writer.survives_power_cuts() {
                swap.sync_dirs()?;
            }
            self.writer.commit(updates.clone())
        });
        if let Err(error) = committed {
            swap.roll_back();
            self.finish(&mut swap, Phase::Swapping);
            return Err(error);
        }
        self.release_news();
        self.writer.settle(&updates)?;
        self.finish(&mut swap, Phase::Committed);
        Ok(())
    }

    /// Clears the temporary files away. In the swapping phase, the swap has been rolled back.
    pub(super) fn finish(&mut self, swap: &mut Swap, phase: Phase) {
        let is_sound = phase == Phase::Committed || self.reset().is_ok();
        if phase == Phase::Staging {
            swap.remove_staged();
        } else {
            let leftovers = swap.sweep(phase == Phase::Committed);
            leftovers.iter().for_each(|leftover| self.salvage(leftover, is_sound));
        }
        if phase == Phase::Committed {
            swap.finish_dirs();
            self.view.hand_over(&swap.plan);
        }
        self.writer.end();
    }
}

impl Drop for Txn<'_> {
    fn drop(&mut self) {
        if let Some(mut swap) = self.staged.take() {
            self.finish(&mut swap, Phase::Staging);
        }
    }
}
