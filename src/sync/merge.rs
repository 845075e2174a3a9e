//! Three-way merges of files, and of whole sets of changes: what a revert, an undo and a fork's merge share.

use std::collections::BTreeMap;

use super::decide::pick;
use super::{Conflict, Edit, Guard, Held, How, Merged, New, Receipt, Txn};
use crate::error::{Code, Result};
use crate::mount::Want;
use crate::path::WorkPath;
use crate::store::{Blob, ConflictKind, Id, Objects};
use crate::text::{self, Merge, MergeRules, Prefer, Sides};

pub(super) enum Outcome {
    Clean(Combined),
    Conflict(ConflictKind),
}

/// A file with both sides' changes.
pub(super) struct Combined {
    pub blob: Option<Blob>,
    /// The changes touch, and git would have left them to a person.
    pub is_adjacent: bool,
}

impl Outcome {
    fn whole(blob: Option<Blob>) -> Outcome {
        Outcome::Clean(Combined { blob, is_adjacent: false })
    }
}

/// A file with its bytes, which the store may not have.
type InMemory = (Blob, Vec<u8>);

/// A change to carry over: from `base` to `incoming`.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub base: Option<Blob>,
    pub incoming: Option<Blob>,
}

/// How the caller wants conflicts settled.
pub struct Settlement {
    pub rules: MergeRules,
    pub resolutions: Option<BTreeMap<String, Option<String>>>,
}

pub(super) fn merge_blobs(
    objects: &Objects,
    base: Option<Blob>,
    current: Option<Blob>,
    incoming: Option<Blob>,
    rules: MergeRules,
) -> Result<Outcome> {
    merge_with(&mut |id| objects.blob(id), &mut |bytes| objects.write_blob(&bytes), [base, current, incoming], rules)
}

fn merge_with(
    read: &mut dyn FnMut(Id) -> Result<Vec<u8>>,
    write: &mut dyn FnMut(Vec<u8>) -> Result<Id>,
    [base, current, incoming]: [Option<Blob>; 3],
    rules: MergeRules,
) -> Result<Outcome> {
    if let Some(blob) = pick(base, current, incoming) {
        return Ok(Outcome::whole(blob));
    }
    let whole = |kind| match rules.prefer {
        Some(Prefer::Current) => Outcome::whole(current),
        Some(Prefer::Incoming) => Outcome::whole(incoming),
        None => Outcome::Conflict(kind),
    };
    let (Some(ours), Some(theirs)) = (current, incoming) else { return Ok(whole(ConflictKind::ChangedAndDeleted)) };
    if ours.link || theirs.link {
        return Ok(whole(ConflictKind::BothChanged));
    }
    let base = base.filter(|base| !base.link);
    // Two different new modes keep only the rights that both grant.
    let mode = pick(base.map(|base| base.mode), Some(ours.mode), Some(theirs.mode))
        .flatten()
        .unwrap_or(ours.mode & theirs.mode);
    let (id, is_adjacent) = match pick(base.map(|base| base.id), Some(ours.id), Some(theirs.id)).flatten() {
        Some(id) => (id, false),
        None => {
            let base = base.map(|base| read(base.id)).transpose()?.unwrap_or_default();
            match text::merge(&base, &read(ours.id)?, &read(theirs.id)?, rules, ["", ""]) {
                Merge::Clean { bytes, is_adjacent } => (write(bytes)?, is_adjacent),
                Merge::Conflict { .. } => return Ok(whole(ConflictKind::BothChanged)),
            }
        }
    };
    Ok(Outcome::Clean(Combined { blob: Some(Blob::file(id, mode)), is_adjacent }))
}

/// Both sides between git's markers, where both are text.
pub(super) fn marked(
    objects: &Objects,
    base: Option<Blob>,
    current: Option<Blob>,
    incoming: Option<Blob>,
    sides: Sides,
    labels: [&str; 2],
) -> Result<Option<String>> {
    if [current, incoming].iter().any(|side| side.is_none_or(|blob| blob.link)) {
        return Ok(None);
    }
    let read = |blob: Option<Blob>| blob.map_or(Ok(Vec::new()), |blob| objects.blob(blob.id));
    Ok(match text::merge(&read(base)?, &read(current)?, &read(incoming)?, MergeRules { sides, prefer: None }, labels) {
        Merge::Conflict { marked } => marked,
        Merge::Clean { .. } => None,
    })
}

impl Step {
    /// Applies the steps in memory, for a reader, which may not write to the store. None where they conflict.
    pub fn replay(objects: &Objects, start: Option<Blob>, steps: &[Step]) -> Result<Option<Option<InMemory>>> {
        let (made, mut blob) = (std::cell::RefCell::new(BTreeMap::<Id, Vec<u8>>::new()), start);
        let mut read = |id: Id| made.borrow().get(&id).cloned().map_or_else(|| objects.blob(id), Ok);
        let mut write =
            |bytes: Vec<u8>| Id::of_blob(&bytes).inspect(|id| _ = made.borrow_mut().insert(*id, bytes.clone()));
        let rules = MergeRules { sides: Sides::Attribution, prefer: None };
        for step in steps {
            match merge_with(&mut read, &mut write, [step.base, blob, step.incoming], rules)? {
                Outcome::Clean(merged) => blob = merged.blob,
                Outcome::Conflict(_) => return Ok(None),
            }
        }
        blob.map(|blob| Ok((blob, read(blob.id)?))).transpose().map(Some)
    }
}

impl Txn<'_> {
    /// Carries each path's steps over to what is there now, all or nothing. With any conflict nothing changes.
    pub fn merge(
        &mut self,
        steps: &BTreeMap<WorkPath, Vec<Step>>,
        settlement: &Settlement,
        how: How,
    ) -> Result<Merged> {
        let guard = Guard { lists_all: how.guard.lists_all && settlement.resolutions.is_none(), ..how.guard.clone() };
        self.check(&guard)?;
        // A conflict with the disk is no obstacle at a path that this leaves as it is.
        let mut steps: BTreeMap<&WorkPath, &Vec<Step>> = steps.iter().collect();
        steps.retain(|path, steps| {
            let Some(draft) = self.view.draft(path).filter(|draft| draft.conflict.is_some()) else { return true };
            !matches!(self.carry_over(path, draft.work, steps, settlement.rules), Ok(Ok(merged)) if merged.blob == draft.work)
        });
        self.look_at_all(&steps.keys().map(|path| (*path).clone()).collect::<Vec<_>>())?;
        let mut resolutions = BTreeMap::new();
        for (given, content) in settlement.resolutions.iter().flatten() {
            let path = self.view.locate(given, Want::Entry)?.path().clone();
            if !steps.contains_key(&path) {
                return Err(path.error(
                    Code::InvalidArgument,
                    "is in `resolutions`, but this call does not change it. Name only its conflicts.",
                ));
            }
            resolutions.insert(path, content);
        }

        let mut edits = Vec::new();
        let mut conflicts = Vec::new();
        let mut adjacent = Vec::new();
        for (path, steps) in steps {
            let before = self.restorable(path)?;
            let after = match resolutions.get(path) {
                Some(Some(content)) => self.resolved_text(path, before, steps[0].incoming, content)?,
                Some(None) => New::Absent,
                None => match self.carry_over(path, before, steps, settlement.rules)? {
                    Ok(merged) => {
                        adjacent.extend(merged.is_adjacent.then(|| path.clone()));
                        merged.blob.into()
                    }
                    Err(conflict) => {
                        conflicts.push(conflict);
                        continue;
                    }
                },
            };
            edits.push(Edit { path: path.clone(), before: before.into(), after });
        }
        for (path, kind) in self.obstructions(&edits)? {
            edits.retain(|edit| edit.path != path);
            if !matches!(settlement.rules.prefer, Some(Prefer::Current)) {
                conflicts.push(Conflict {
                    current_hash: self.held(&path).blob().map(|blob| blob.id),
                    path,
                    kind,
                    marked: None,
                });
            }
        }
        if conflicts.is_empty() {
            return Ok(Merged { receipt: self.apply(edits, How { guard: &guard, ..how })?, conflicts, adjacent });
        }
        conflicts.sort_by(|a, b| a.path.cmp(&b.path));
        let (diffs, before) = (guard.dry_run.then(Vec::new), guard.dry_run.then(Default::default));
        if !guard.dry_run {
            self.flush()?;
        }
        Ok(Merged { receipt: Receipt { diffs, before, ..Receipt::default() }, conflicts, adjacent: Vec::new() })
    }

    /// What a look found at a path that history is about to overwrite, which history must be able to give back.
    pub fn restorable(&self, path: &WorkPath) -> Result<Option<Blob>> {
        match self.held(path) {
            Held::Opaque(_) => Err(self.view.too_large(path, "Move it away first, or leave it out of this call.")),
            Held::Unkept(_) => {
                Err(path.error(Code::Symlink, "is now a link that history cannot keep. Remove it first."))
            }
            held => Ok(held.kept()),
        }
    }

    fn carry_over(
        &self,
        path: &WorkPath,
        now: Option<Blob>,
        steps: &[Step],
        rules: MergeRules,
    ) -> Result<Result<Combined, Conflict>> {
        let mut blob = now;
        let mut is_adjacent = false;
        for step in steps {
            match merge_blobs(self.objects(), step.base, blob, step.incoming, rules)? {
                Outcome::Clean(merged) => {
                    blob = merged.blob;
                    is_adjacent |= merged.is_adjacent;
                }
                Outcome::Conflict(kind) => {
                    let marked =
                        marked(self.objects(), step.base, blob, step.incoming, rules.sides, ["current", "incoming"])?;
                    return Ok(Err(Conflict {
                        path: path.clone(),
                        kind,
                        current_hash: now.map(|blob| blob.id),
                        marked,
                    }));
                }
            }
        }
        Ok(Ok(Combined { blob, is_adjacent }))
    }

    /// Text that settles a conflict, in the encoding and with the mode of the side that has the file.
    pub(super) fn resolved_text(
        &self,
        path: &WorkPath,
        one: Option<Blob>,
        other: Option<Blob>,
        content: &str,
    ) -> Result<New> {
        let like = [one, other].into_iter().flatten().find(|blob| !blob.link);
        let existing = like.map(|blob| self.objects().blob(blob.id)).transpose()?;
        let bytes = text::bytes_for_write(existing.as_deref(), content, text::Writing::default())
            .map_err(|error| error.about(path))?;
        Ok(New::Bytes { bytes, mode: like.map(|blob| blob.mode), link: false })
    }
}
