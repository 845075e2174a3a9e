//! From history to the disk: writes drafts out, and settles their conflicts.

use std::collections::BTreeMap;

use super::apply::How;
use super::change::{Change, ChangeKind};
use super::disk_copy::OnDisk;
use super::file_change::FileChange;
use super::held::Held;
use super::plan::{Folders, Mark, Write};
use super::report::{Pass, Receipt};
use super::txn::Txn;
use crate::boundary::{Found, Incomplete, Probe, WalkEntry};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Blob, Clash, ConflictKind, Draft, Label, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overrule {
    Nothing,
    /// The disk's side of a conflict is stored and then overwritten. An oversize file is overwritten with no copy kept.
    Disk,
}

/// The side that ends a conflict.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    Disk,
    Workspace,
    Content(&'a str),
}

impl Txn<'_> {
    pub fn materialize(&mut self, scopes: &[WorkPath], overrule: Overrule) -> Result<Pass> {
        let mut paths: Vec<WorkPath> =
            scopes.iter().flat_map(|scope| self.view.drafts_within(scope)).map(|(path, _)| path).collect();
        let seen = self.view.read_all_from_disk(paths.clone())?;
        let mut pass = self.store_found(seen.clone(), &Label::new(Source::Disk, "take in the disk's copy"), true)?;
        if overrule == Overrule::Disk {
            for path in paths.clone() {
                paths.extend(self.overrule_disk(&path)?);
            }
        }

        let mut writes = BTreeMap::new();
        for path in paths {
            let Some(draft) = self.view.draft(&path).filter(|draft| draft.conflict.is_none()) else { continue };
            let on_disk = match seen.get(&path) {
                Some(OnDisk::Oversize(meta)) if overrule == Overrule::Disk => Held::Opaque(*meta),
                Some(OnDisk::Unknown(_)) => continue,
                Some(blocked @ (OnDisk::Oversize(_) | OnDisk::HiddenLink(_))) => {
                    let code = if matches!(blocked, OnDisk::Oversize(_)) { Code::TooLarge } else { Code::Symlink };
                    pass.incomplete.push(Incomplete { path, code });
                    continue;
                }
                _ => draft.base.into(),
            };
            writes.insert(path.clone(), Write { path, old: Mark::of(&on_disk), new: draft.work.map(Mark::Kept) });
        }
        let folders = Folders { prune_parents: true, ..Folders::default() };
        let mut obstructed = Vec::new();
        let plan = self.view.plan(writes.into_values().collect(), &folders, self.task, &mut obstructed)?;
        for (path, kind) in obstructed {
            let draft =
                self.view.draft(&path).map(|draft| Draft { conflict: Some(Clash { kind, disk: None }), ..draft });
            self.set_draft(&path, draft);
        }
        let drafts = scopes.iter().flat_map(|scope| self.view.drafts_within(scope));
        pass.conflicts = drafts
            .filter_map(|(path, draft)| self.view.conflict(&path, &draft, self.task).transpose())
            .collect::<Result<_>>()?;
        let change = |write: &Write| Change {
            path: write.path.clone(),
            kind: ChangeKind::between(write.old.is_some(), write.new.is_some()),
        };
        pass.changes = plan.ops.iter().map(|op| change(&op.write)).collect();
        pass.changes.sort_by(|a, b| a.path.cmp(&b.path));
        let written = pass.changes.iter().map(|change| &change.path);
        pass.adjacent.extend(written.filter(|path| self.view.draft(path).is_some_and(|it| it.is_adjacent)).cloned());
        pass.adjacent.sort();
        pass.adjacent.dedup();
        self.guard(&pass.changes, &pass.conflicts)?;
        if self.preview.is_dry_run() {
            return Ok(Pass { version: None, ..pass });
        }

        let modes = self.stage(plan, &BTreeMap::new(), true)?;
        let mut with_other_modes = Vec::new();
        for Change { path, .. } in &pass.changes {
            if let Some((blob, &mode)) = self.view.draft(path).and_then(|draft| draft.work).zip(modes.get(path))
                && blob.mode != mode
            {
                with_other_modes.push((path, Some(Blob { mode, ..blob })));
            }
            self.set_draft(path, None);
        }
        let label = Label::new(Source::Disk, "take the modes that the disk gives");
        let amended = (!with_other_modes.is_empty())
            .then(|| self.version(self.tree.with(with_other_modes)?, &label))
            .transpose()?;
        Ok(Pass { version: amended.or(pass.version), ..pass })
    }

    /// Makes the disk's copy the draft's base, so that the draft will overwrite it. Returns the files that stand in the
    /// draft's way, which it stores and then drafts as deleted.
    fn overrule_disk(&mut self, path: &WorkPath) -> Result<Vec<WorkPath>> {
        let Some(draft) = self.view.draft(path) else { return Ok(Vec::new()) };
        let base = draft.conflict.map_or(draft.base, |clash| clash.disk);
        self.set_draft(path, Draft::between(base, draft.work));
        let obstacles = if base.is_none() && draft.work.is_some() { self.obstacles(path)? } else { Vec::new() };
        let mut unstored = Vec::new();
        for (path, seen) in self.view.read_all_from_disk(obstacles)? {
            let OnDisk::Blob(blob) = seen else { return Ok(Vec::new()) };
            unstored.push((path, Some(blob)));
        }
        let paths = unstored.iter().map(|(path, _)| path.clone()).collect();
        unstored.retain(|(path, blob)| self.view.draft(path) != Draft::between(*blob, None));
        self.keep_aside(&unstored)?;
        unstored.iter().for_each(|(path, blob)| self.set_draft(path, Draft::between(*blob, None)));
        Ok(paths)
    }

    /// The disk's files that stand where `path` would go. None if some of them are not the mount's to remove.
    fn obstacles(&self, path: &WorkPath) -> Result<Vec<WorkPath>> {
        Ok(match self.view.gate.probe(path) {
            Ok(Probe::BeneathLink(link)) => vec![link],
            Ok(Probe::At(place)) => match place.found() {
                Found::Blocked(file) => vec![file.clone()],
                Found::Dir(_) => {
                    let entries = self.view.all_beneath(&place, self.task)?.unwrap_or_default();
                    entries.into_iter().filter(|entry| entry.kind != Kind::Dir).map(WalkEntry::into_path).collect()
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        })
    }

    pub fn resolve(&mut self, path: &WorkPath, keep: Keep) -> Result<Receipt> {
        self.view.authorize(path, self.run)?;
        if self.view.draft(path).is_none() {
            return Err(path.error(
                Code::InvalidArgument,
                "has no conflict and no draft, so there is nothing to resolve. `status` lists those that do.",
            ));
        }
        let seen = self.view.read_all_from_disk([path.clone()])?;
        let disk = match seen.get(path) {
            Some(OnDisk::Blob(blob)) => Some(*blob),
            Some(OnDisk::Absent { .. }) => None,
            Some(OnDisk::Unknown(error)) => return Err(error.clone()),
            _ if matches!(keep, Keep::Disk) => self.view.draft(path).and_then(|draft| draft.base),
            _ => return Err(self.view.too_large(path, "Keep the disk's copy, or materialize with `force`.")),
        };
        self.store_found(seen, &Label::new(Source::Disk, "take in the disk's copy"), false)?;
        let work = self.tree.get(path)?;
        let after = match keep {
            Keep::Disk => disk.into(),
            Keep::Workspace => work.into(),
            Keep::Content(content) => self.resolved_text(path, work, disk, content)?,
        };
        let mut edits = vec![FileChange { path: path.clone(), before: work.into(), after }];
        match keep {
            Keep::Disk => self.set_draft(path, Draft::between(disk, work)),
            _ if self
                .view
                .draft(path)
                .and_then(|draft| draft.conflict)
                .is_some_and(|clash| clash.kind == ConflictKind::NameCollision) =>
            {
                return Err(path.error(
                    Code::Conflict,
                    "cannot be told apart from another name on this disk. Keep the disk's, or remove that file first.",
                ));
            }
            _ => edits.extend(self.overrule_disk(path)?.into_iter().map(|path| FileChange {
                path,
                before: Held::Absent,
                after: None.into(),
            })),
        }
        let label = Label { about: vec![path.clone()], ..Label::new(Source::History, "resolve") };
        let mut receipt = self.apply(edits, How::new(label))?;
        receipt.on_disk = self.view.draft(path).is_none();
        if receipt.changes.is_empty() && disk != work {
            receipt.changes.push(Change::between(path, disk, work));
        }
        Ok(receipt)
    }
}
