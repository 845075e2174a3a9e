//! Carries changes over to another version of one file, three ways. It only reads the store, and so needs no lock.

use super::blobs::Blobs;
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
    /// Its bytes, if the store may not have them.
    made: Option<Vec<u8>>,
    /// The changes touch, and git would have left them to a person.
    pub is_adjacent: bool,
}

impl Step {
    pub fn reversed(self) -> Step {
        Step { base: self.incoming, incoming: self.base }
    }
}

impl Combined {
    /// Only under the lock.
    pub(super) fn stored(self, objects: &Objects) -> Result<Option<Blob>> {
        self.made.map(|bytes| objects.write_blob(&bytes)).transpose().map(|_| self.blob)
    }

    /// So that more can be carried onto it.
    pub fn kept_in(self, blobs: Blobs) -> Result<Option<Blob>> {
        self.made.zip(self.blob).map(|(bytes, blob)| blobs.add(bytes, blob)).transpose().map(|_| self.blob)
    }

    /// Replaces the result by `blob`, whose content must be the same as this one's, or already in the store.
    fn replaced_by(self, blob: Option<Blob>) -> Carried {
        let has_same_content = blob.map(|blob| blob.id) == self.blob.map(|blob| blob.id);
        Carried::Clean(Combined { blob, made: self.made.filter(|_| has_same_content), ..self })
    }
}

pub fn carry<'a>(
    blobs: impl Into<Blobs<'a>>,
    start: Option<Blob>,
    steps: &[Step],
    rules: MergeRules,
    task: &Task,
) -> Result<Carried> {
    let blobs = blobs.into();
    let mut current = Combined { blob: start, made: None, is_adjacent: false };
    for step in steps {
        match carry_one(blobs, current, *step, rules, task)? {
            Carried::Clean(next) => current = next,
            conflict => return Ok(conflict),
        }
    }
    let made = current.made.or_else(|| blobs.made_bytes(current.blob?.id));
    Ok(Carried::Clean(Combined { made, ..current }))
}

fn carry_one(blobs: Blobs, current: Combined, step: Step, rules: MergeRules, task: &Task) -> Result<Carried> {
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
    let our_bytes = current.made.clone().map_or_else(|| blobs.read(ours.id), Ok)?;
    let merge =
        text::merge(&blobs.content(base)?, &our_bytes, &blobs.read(theirs.id)?, rules, ["current", "incoming"], task);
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
    let [base, work, disk] = [draft.base, draft.work, disk].map(|blob| Blobs::from(objects).content(blob));
    let rules = MergeRules { sides: Sides::Independent, prefer: None };
    let merge = text::merge(&base?, &work?, &disk?, rules, ["workspace", "disk"], task);
    task.check().map(|()| if let Merge::Conflict { marked } = merge { marked } else { None })
}

/// With nobody's change between them, two steps are one.
pub fn joined(steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
    let mut joined: Vec<Step> = Vec::new();
    for step in steps {
        match joined.last_mut() {
            Some(last) if last.incoming == step.base => last.incoming = step.incoming,
            _ => joined.push(step),
        }
    }
    joined
}
