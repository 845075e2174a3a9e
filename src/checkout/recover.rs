//! Clears up after a change that was cut short, and loses nothing that a person saved meanwhile.

use serde::Deserialize;

use super::plan::{Mark, Plan, Write};
use super::swap::{Leftover, Swap};
use super::txn::Txn;
use crate::boundary::Gate;
use crate::disk::{self, Kind};
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Blob, Draft, Id, Intent, Phase, unique_name};

impl Txn<'_> {
    /// A save that was displaced and cannot go back goes into history, or failing that under a name people can see.
    pub(super) fn salvage(&mut self, leftover: &Leftover, may_store: bool) {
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
    /// are cleared away; a younger one may belong to another store on the same folder. Call it when nothing is
    /// waiting to be recorded.
    pub(super) fn clear_stale_temps(&mut self, opened_at_ms: u64) {
        for temp in std::mem::take(&mut self.stale_temps) {
            let (Some(folder), name) = (temp.parent(), temp.name().to_owned()) else { continue };
            let Some(dir) = self.view.gate.folder(&folder).ok() else {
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

    /// Finishes what a process that died left half done. Returns the files that a person has changed since, which
    /// are drafts now and have yet to be merged.
    pub(super) fn recover(&mut self, intent: &Intent) -> Result<Vec<WorkPath>> {
        self.writer.rewrite_refs()?;
        let Ok(plan) = Plan::deserialize(&*intent.plan) else {
            self.writer.end();
            return Ok(Vec::new());
        };
        let gate = Gate::on_roots(&plan.roots);
        for mount in plan.roots.keys().filter(|mount| gate.require_available(mount).is_err()) {
            let message =
                format!("A change to mount \"{mount}\" was cut short, and its folder is not there to finish in.");
            self.warn_now(Code::MountUnavailable.error(message).in_mount(mount));
        }
        let mut swap = Swap::new(plan, gate);
        let mut diverged = if intent.phase == Phase::Swapping { swap.roll_back() } else { Vec::new() };
        self.finish(&mut swap, intent.phase);

        // A person edited a file that the change had written, and the change is now rolled back. What it wrote is the
        // base for merging their edit.
        diverged.retain(|write| self.view.gate.tracks(&write.path));
        let mut to_merge = Vec::new();
        for Write { path, new, .. } in diverged {
            if let Some(Mark::Kept(base)) = new
                && self.objects().contains(base.id)
            {
                self.set_draft(&path, Draft::between(Some(base), self.tree.get(&path)?));
                to_merge.extend((!self.view.gate.mount(path.mount())?.keeps_drafts()).then_some(path));
            }
        }
        Ok(to_merge)
    }
}
