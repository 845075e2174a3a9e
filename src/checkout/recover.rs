//! The order of a change's steps, and what is done when it stops between two of them.
//!
//! | The journal's last word | On the disk                     | A failure, or the next holder of the lock |
//! |-------------------------|---------------------------------|-------------------------------------------|
//! | begin                   | staged files, maybe incomplete  | removes them                              |
//! | swap                    | some files new, none unlinked   | puts the old ones back                    |
//! | commit                  | all files new                   | unlinks what was displaced                |

use std::collections::BTreeMap;

use super::materialize::Overrule;
use super::plan::{Fill, Mark, Plan};
use super::swap::{Leftover, Swap};
use super::txn::Txn;
use crate::disk::{self, Dir, Kind};
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Blob, Draft, Id, Intent, Phase, unique_name};

impl Txn<'_> {
    /// `record` is given the modes that the staged files got, and adds to the transaction all that goes with them.
    pub(super) fn carry_out<T>(
        &mut self,
        plan: Plan,
        fills: &BTreeMap<&WorkPath, &Fill>,
        record: impl FnOnce(&mut Self, &BTreeMap<WorkPath, u32>) -> Result<T>,
    ) -> Result<T> {
        if plan.is_empty() {
            let recorded = record(self, &BTreeMap::new())?;
            return self.flush().map(|()| recorded);
        }
        // Bytes are given up only for a copy that can really be read back.
        for op in &plan.ops {
            if let Some(Mark::Kept(blob)) = op.write.old {
                self.objects().blob(blob.id)?;
            }
            if op.write.old.is_some() {
                self.view.refuse_open_database(&op.write.path)?;
            }
        }
        self.note_owners_of_doomed(&plan);
        let roots = self
            .view
            .gate
            .available()
            .map(|mount| Ok((mount.name().to_owned(), self.view.gate.root(mount.name())?.clone())));
        let mut swap = Swap::new(&plan, roots.collect::<Result<_>>()?);
        self.writer.begin(serde_json::to_value(&plan).map_err(|error| Code::Internal.error(error.to_string()))?)?;

        let staged = self.stage(&mut swap, fills).and_then(|modes| {
            let recorded = record(self, &modes)?;
            let updates = self.take_updates()?;
            self.task.check()?;
            Ok((recorded, updates))
        });
        let (recorded, updates) = staged.inspect_err(|_| self.finish(&mut swap, Phase::Staging))?;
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
        Ok(recorded)
    }

    fn stage(&self, swap: &mut Swap, fills: &BTreeMap<&WorkPath, &Fill>) -> Result<BTreeMap<WorkPath, u32>> {
        let plan = swap.plan;
        let mut modes = BTreeMap::new();
        for (index, op) in plan.ops.iter().enumerate() {
            self.task.check()?;
            let fill = fills.get(&op.write.path).copied().unwrap_or(&Fill::Stored);
            let mode = swap.stage(index, fill, self.objects(), self.writer.survives_power_cuts())?;
            modes.extend(mode.map(|mode| (op.write.path.clone(), mode)));
            self.task.progress(index + 1, Some(plan.ops.len()));
        }
        Ok(modes)
    }

    /// Clears the temporary files away. In the swapping phase, the swap has been rolled back.
    fn finish(&mut self, swap: &mut Swap, phase: Phase) {
        let is_sound = phase == Phase::Committed || self.reset().is_ok();
        if phase == Phase::Staging {
            swap.remove_staged();
        } else {
            let leftovers = swap.sweep(phase == Phase::Committed);
            leftovers.iter().for_each(|leftover| self.salvage(leftover, is_sound));
        }
        if phase == Phase::Committed {
            swap.finish_dirs();
        }
        self.writer.end();
    }

    /// A save that was displaced and cannot go back goes into history, or failing that under a name people can see.
    fn salvage(&mut self, leftover: &Leftover, may_store: bool) {
        let Leftover { path, dir, name } = leftover;
        let kept = match may_store.then(|| self.store_leftover(leftover)) {
            Some(Ok(Some(version))) => dir.remove_file(name).map(|()| format!("version {version}")),
            _ => {
                _ = self.reset();
                let stem: String = path.name().chars().take(50).collect();
                let visible = format!("{stem}.recovered-{}", &unique_name()[..8]);
                dir.rename_new(name, dir, &visible).map(|()| format!("a file named {}", quoted(&visible)))
            }
        };
        let kept = kept.unwrap_or_else(|_| format!("a file named {}", quoted(name)));
        self.warn_now(path.error(
            Code::Changed,
            &format!("had content that a change displaced and could not put back. It is kept in {kept}."),
        ));
    }

    fn store_leftover(&mut self, Leftover { path, dir, name }: &Leftover) -> Result<Option<Id>> {
        let Some(mount) = self.view.gate.find(path.mount()).filter(|_| self.view.gate.tracks(path)) else {
            return Ok(None);
        };
        let (file, meta) = dir.open_file(name).map_err(|error| path.io(&error))?;
        let bytes =
            if meta.kind == Kind::File { disk::read_whole(&file, meta.size, mount.max_file_size()) } else { Ok(None) };
        let Some(bytes) = bytes.map_err(|error| path.io(&error))? else { return Ok(None) };
        let blob = Blob::file(self.objects().write_blob(&bytes)?, meta.mode);
        let version = self.keep_aside(&[(path.clone(), Some(blob))])?;
        let updates = self.take_updates()?;
        self.writer.commit(updates.clone())?;
        self.writer.settle(&updates)?;
        Ok(version)
    }

    /// A power cut can lose the record of a change and keep its temporary files. Those from before `opened_at_ms`
    /// are cleared away; a younger one may belong to another store on the same folder. Call it after a flush.
    pub fn clear_stale_temps(&mut self, opened_at_ms: u64) {
        for temp in std::mem::take(&mut self.stale_temps) {
            let (Some(folder), name) = (temp.parent(), temp.name().to_owned()) else { continue };
            let Some(dir) =
                self.view.gate.root(temp.mount()).ok().and_then(|root| root.open_beneath(&folder.rel()).ok())
            else {
                continue;
            };
            let Some(meta) = dir.stat(&name).ok().filter(|meta| meta.ctime_ns / 1_000_000 < opened_at_ms as i64) else {
                continue;
            };
            if meta.size == 0 || meta.kind == Kind::Link {
                _ = dir.remove_file(&name);
            } else if meta.kind == Kind::File {
                self.salvage(&Leftover { path: folder.join("interrupted-change"), dir, name }, true);
                self.writer.end();
            }
        }
    }

    /// Finishes what a process that died left half done. Roots are opened by the paths that the gate granted it.
    pub fn recover(&mut self, intent: &Intent) -> Result<()> {
        self.writer.rewrite_refs()?;
        let Ok(plan) = serde::Deserialize::deserialize(&*intent.plan) else {
            self.writer.end();
            return Ok(());
        };
        let plan: &Plan = &plan;
        let mut roots = BTreeMap::new();
        for (mount, real) in &plan.roots {
            match Dir::open_real(real) {
                Ok(dir) => _ = roots.insert(mount.clone(), dir),
                Err(_) => self.warn_now(
                    Code::MountUnavailable
                        .error(format!(
                            "A change to mount \"{mount}\" was cut short, and its folder is not there to finish in."
                        ))
                        .in_mount(mount),
                ),
            }
        }
        let mut swap = Swap::new(plan, roots);
        let diverged = if intent.phase == Phase::Swapping { swap.roll_back() } else { Vec::new() };
        self.finish(&mut swap, intent.phase);

        // A person went on from a file that is now taken back, so that file is what the two sides last shared.
        let mut scopes = Vec::new();
        for op in diverged.into_iter().filter(|op| self.view.gate.tracks(&op.write.path)).collect::<Vec<_>>() {
            if let Some(Mark::Kept(base)) =
                op.write.new.filter(|new| new.blob().is_some_and(|blob| self.objects().contains(blob.id)))
            {
                self.set_draft(&op.write.path, Draft::between(Some(base), self.tree.get(&op.write.path)?));
                scopes.extend(
                    (!self.view.gate.mount(op.write.path.mount())?.keeps_drafts()).then(|| op.write.path.clone()),
                );
            }
        }
        self.flush()?;
        if let Err(error) = self.materialize(&scopes, Overrule::Nothing, false) {
            self.warn_now(error);
        }
        Ok(())
    }
}
