//! Three-way merges of whole sets of changes: what a revert, an undo and a fork's merge share.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::apply::How;
use super::blobs::Made;
use super::carry::{Carried, Step, carry};
use super::change::Conflict;
use super::decide::pick;
use super::file_change::{FileChange, New};
use super::held::Held;
use super::report::{Merged, Receipt};
use super::txn::Txn;
use crate::boundary::Want;
use crate::error::{Code, Result};
use crate::options::MergeOptions;
use crate::path::WorkPath;
use crate::store::{Blob, Objects};
use crate::task::Task;
use crate::text::{self, MergeRules, Prefer, Sides};

/// Merging the lines of more than this would keep others waiting for the lock.
const MOST_BYTES_UNDER_LOCK: usize = 256 << 10;

/// One call's merges: how the caller wants conflicts settled, and what has been worked out ahead of the lock.
pub struct Settlement {
    pub rules: MergeRules,
    pub made: Made,
    resolutions: Option<BTreeMap<String, Option<String>>>,
    ahead: Mutex<BTreeMap<WorkPath, Ahead>>,
}

struct Ahead {
    start: Option<Blob>,
    steps: Vec<Step>,
    outcome: Option<Carried>,
}

impl Settlement {
    pub fn new(sides: Sides, options: &MergeOptions) -> Settlement {
        let rules = MergeRules { sides, prefer: options.prefer };
        Settlement { rules, made: Made::default(), resolutions: options.resolutions.clone(), ahead: Mutex::default() }
    }

    /// `attempt` takes the lock and calls [`Txn::merge`]. If that finds much to merge, it gives the lock back, the
    /// files are merged here, and a second attempt has only to see that they are still the same.
    pub fn settle(&self, objects: &Objects, task: &Task, attempt: impl Fn() -> Result<Merged>) -> Result<Merged> {
        let mut merged = attempt();
        if !self.ahead.lock().is_empty() {
            for Ahead { start, steps, outcome } in self.ahead.lock().values_mut() {
                *outcome = Some(carry(self.made.beside(objects), *start, steps, self.rules, task)?);
            }
            merged = attempt();
        }
        let mut merged = merged?;
        merged.receipt.work_out_diffs(task).map(|()| merged)
    }
}

impl Txn<'_> {
    /// Carries each path's steps over to what is there now, all or nothing. With any conflict nothing changes.
    pub fn merge(
        &mut self,
        steps: &BTreeMap<WorkPath, Vec<Step>>,
        settlement: &Settlement,
        mut how: How,
    ) -> Result<Merged> {
        self.needs_all_listed = settlement.resolutions.is_none();
        self.check_hashes()?;
        // A conflict with the disk is no obstacle at a path that this leaves as it is.
        let mut steps: BTreeMap<&WorkPath, &Vec<Step>> = steps.iter().collect();
        how.beside.iter().for_each(|edit| _ = steps.remove(&edit.path));
        steps.retain(|path, steps| {
            let Some(draft) = self.view.draft(path).filter(|draft| draft.conflict.is_some()) else { return true };
            let outcome = carry(settlement.made.beside(self.objects()), draft.work, steps, settlement.rules, self.task);
            !matches!(outcome, Ok(Carried::Clean(merged)) if merged.blob == draft.work)
        });
        self.store_disk_copies(&steps.keys().map(|path| (*path).clone()).collect::<Vec<_>>())?;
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

        self.put_off_if_large(&steps, settlement)?;
        let mut edits = std::mem::take(&mut how.beside);
        let mut conflicts = Vec::new();
        let mut adjacent = Vec::new();
        for (path, steps) in steps {
            let before = self.restorable(path)?;
            let after = match resolutions.get(path) {
                Some(Some(content)) => {
                    self.resolved_text(path, before, steps.first().and_then(|step| step.incoming), content)?
                }
                Some(None) => New::Absent,
                None => match self.carry_over(path, before, steps, settlement)? {
                    Carried::Clean(merged) => {
                        adjacent.extend(merged.is_adjacent.then(|| path.clone()));
                        merged.stored(self.objects())?.into()
                    }
                    Carried::Conflict { kind, marked } => {
                        conflicts.push(Conflict {
                            path: path.clone(),
                            kind,
                            current_hash: before.map(|blob| blob.id),
                            marked,
                        });
                        continue;
                    }
                },
            };
            edits.push(FileChange { path: path.clone(), before: self.held(path), after });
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
            return Ok(Merged { receipt: self.apply(edits, how)?, conflicts, adjacent, uncredited: Vec::new() });
        }
        conflicts.sort_by(|a, b| a.path.cmp(&b.path));
        let diffs = self.preview.is_dry_run().then(Vec::new);
        let before = self.preview.is_dry_run().then(Default::default);
        Ok(Merged { receipt: Receipt { diffs, before, ..Receipt::default() }, conflicts, ..Merged::default() })
    }

    /// The file at a path that is about to be overwritten. Refuses one that history could not give back afterwards.
    pub fn restorable(&self, path: &WorkPath) -> Result<Option<Blob>> {
        match self.held(path) {
            Held::Opaque(_) | Held::Unkept(_) if self.given_up.contains(path) => self.tree.get(path),
            Held::Opaque(_) => Err(self.view.too_large(path, "Move it away first, or leave it out of this call.")),
            Held::Unkept(_) => {
                Err(path.error(Code::Symlink, "is now a link that history cannot keep. Remove it first."))
            }
            held => Ok(held.kept()),
        }
    }

    /// Ends the first attempt of [`Settlement::settle`].
    fn put_off_if_large(&mut self, steps: &BTreeMap<&WorkPath, &Vec<Step>>, settlement: &Settlement) -> Result<()> {
        let mut ahead = settlement.ahead.lock();
        if !ahead.is_empty() {
            return Ok(());
        }
        let mut bytes = 0;
        let mut to_merge = BTreeMap::new();
        for (&path, &steps) in steps {
            let start = self.held(path).kept();
            let takes_a_side = steps.iter().try_fold(start, |now, step| pick(step.base, now, step.incoming)).is_some();
            if let Some(blob) = start.filter(|_| !takes_a_side) {
                bytes += if bytes <= MOST_BYTES_UNDER_LOCK { self.objects().blob(blob.id)?.len() } else { 0 };
                to_merge.insert(path.clone(), Ahead { start, steps: steps.clone(), outcome: None });
            }
        }
        if bytes <= MOST_BYTES_UNDER_LOCK {
            return Ok(());
        }
        // What was just taken in has to be readable without the lock.
        self.record_so_far()?;
        *ahead = to_merge;
        Err(Code::Internal.error("The merge was put off until the lock is released."))
    }

    fn carry_over(
        &self,
        path: &WorkPath,
        now: Option<Blob>,
        steps: &[Step],
        settlement: &Settlement,
    ) -> Result<Carried> {
        let still_holds = |ahead: &&mut Ahead| ahead.start == now && ahead.steps == steps;
        let known = settlement.ahead.lock().get_mut(path).filter(still_holds).and_then(|ahead| ahead.outcome.take());
        known.map_or_else(|| carry(settlement.made.beside(self.objects()), now, steps, settlement.rules, self.task), Ok)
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
