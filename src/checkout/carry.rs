//! Carries changes over to another version of one file, three ways. It only reads the store, and so needs no lock.

use super::decide::pick;
use crate::error::Result;
use crate::store::{Blob, ConflictKind, Draft, Id, Objects};
use crate::task::Task;
use crate::text::{self, Merge, MergeRules, Prefer, Sides};

/// A change to carry over: from `base` to `incoming`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub base: Option<Blob>,
    pub incoming: Option<Blob>,
}

pub enum Carried {
    Clean(Combined),
    /// `marked` has both sides between git's markers, where both are text.
    Conflict {
        kind: ConflictKind,
        marked: Option<String>,
    },
}

/// A file with both sides' changes.
pub struct Combined {
    pub blob: Option<Blob>,
    /// Its bytes, if a merge of lines made them.
    made: Option<Vec<u8>>,
    /// The changes touch, and git would have left them to a person.
    pub is_adjacent: bool,
}

impl Combined {
    /// Only under the lock.
    pub(super) fn stored(self, objects: &Objects) -> Result<Option<Blob>> {
        self.made.map(|bytes| objects.write_blob(&bytes)).transpose().map(|_| self.blob)
    }

    pub fn bytes(self, objects: &Objects) -> Result<Option<(Blob, Vec<u8>)>> {
        let Some(blob) = self.blob else { return Ok(None) };
        Ok(Some((blob, self.made.map_or_else(|| objects.blob(blob.id), Ok)?)))
    }

    /// Replaces the result by `blob`, whose content must be the same as this one's, or already in the store.
    fn replaced_by(self, blob: Option<Blob>) -> Carried {
        let has_same_content = blob.map(|blob| blob.id) == self.blob.map(|blob| blob.id);
        Carried::Clean(Combined { blob, made: self.made.filter(|_| has_same_content), ..self })
    }
}

pub fn carry(
    objects: &Objects,
    start: Option<Blob>,
    steps: &[Step],
    rules: MergeRules,
    task: &Task,
) -> Result<Carried> {
    let mut current = Combined { blob: start, made: None, is_adjacent: false };
    for step in steps {
        match carry_one(objects, current, *step, rules, task)? {
            Carried::Clean(next) => current = next,
            conflict => return Ok(conflict),
        }
    }
    Ok(Carried::Clean(current))
}

fn carry_one(objects: &Objects, current: Combined, step: Step, rules: MergeRules, task: &Task) -> Result<Carried> {
    let Step { base, incoming } = step;
    let now = current.blob;
    if let Some(blob) = pick(base, now, incoming) {
        return Ok(current.replaced_by(blob));
    }
    let settle_whole = |current: Combined, kind, marked| match rules.prefer {
        Some(Prefer::Current) => Carried::Clean(current),
        Some(Prefer::Incoming) => current.replaced_by(incoming),
        None => Carried::Conflict { kind, marked },
    };
    let (Some(ours), Some(theirs)) = (now, incoming) else {
        return Ok(settle_whole(current, ConflictKind::ChangedAndDeleted, None));
    };
    if ours.link || theirs.link {
        return Ok(settle_whole(current, ConflictKind::BothChanged, None));
    }
    let base = base.filter(|base| !base.link);
    // Two different new modes keep only the rights that both grant.
    let mode = pick(base.map(|base| base.mode), Some(ours.mode), Some(theirs.mode)).flatten();
    let mode = mode.unwrap_or(ours.mode & theirs.mode);
    if let Some(id) = pick(base.map(|base| base.id), Some(ours.id), Some(theirs.id)).flatten() {
        return Ok(current.replaced_by(Some(Blob::file(id, mode))));
    }
    let our_bytes = current.made.clone().map_or_else(|| objects.blob(ours.id), Ok)?;
    let merge =
        text::merge(&read(objects, base)?, &our_bytes, &objects.blob(theirs.id)?, rules, ["current", "incoming"], task);
    task.check()?;
    Ok(match merge {
        Merge::Clean { bytes, is_adjacent } => Carried::Clean(Combined {
            blob: Some(Blob::file(Id::of_blob(&bytes)?, mode)),
            made: Some(bytes),
            is_adjacent: is_adjacent || current.is_adjacent,
        }),
        Merge::Conflict { marked } => settle_whole(current, ConflictKind::BothChanged, marked),
    })
}

/// A draft and the disk's copy between git's markers, where both are text.
pub(super) fn marked_against_disk(
    objects: &Objects,
    draft: &Draft,
    disk: Option<Blob>,
    task: &Task,
) -> Result<Option<String>> {
    if [draft.work, disk].iter().any(|side| side.is_none_or(|blob| blob.link)) {
        return Ok(None);
    }
    let [base, work, disk] = [draft.base, draft.work, disk].map(|blob| read(objects, blob));
    let rules = MergeRules { sides: Sides::Independent, prefer: None };
    let merge = text::merge(&base?, &work?, &disk?, rules, ["workspace", "disk"], task);
    task.check().map(|()| if let Merge::Conflict { marked } = merge { marked } else { None })
}

fn read(objects: &Objects, blob: Option<Blob>) -> Result<Vec<u8>> {
    blob.map_or(Ok(Vec::new()), |blob| objects.blob(blob.id))
}
