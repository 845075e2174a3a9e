//! The files of one call that edits or patches them, and all that is wrong with it.

use std::collections::BTreeMap;

use serde::Serialize;
use ts_rs::TS;

use super::acting::label;
use super::contents::{check_keepable, store_disk_file};
use super::read::{Content, MAX_WHOLE_READ};
use crate::boundary::Place;
use crate::checkout::{Comparison, FileChange, Held, How, MAX_DIFF_BYTES, New, Receipt, Txn};
use crate::error::{Code, Error, Problem, Result};
use crate::path::WorkPath;
use crate::store::{Blob, Id};
use crate::task::Task;
use crate::text::{self, Detail};

const MAX_EDITS: usize = 10_000;

const PROBLEMS_IN_MESSAGE: usize = 10;

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Edited {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub replacements: usize,
    /// The change as a unified diff.
    pub patch: String,
    /// Says so when a match was not exact, as in its quotes or trailing blanks, or when a patch had to be interpreted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What `patch` is yet to be made from, unless this is a dry run.
    #[serde(skip)]
    comparisons: Vec<Comparison>,
}

impl AsMut<Receipt> for Edited {
    fn as_mut(&mut self) -> &mut Receipt {
        &mut self.receipt
    }
}

/// One file, before and after. None is absence.
pub(super) struct Revision {
    held: Held,
    old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
    pub mode: Option<u32>,
}

/// The files of one call, and all that is wrong with its edits.
#[derive(Default)]
pub(super) struct Batch {
    pub files: BTreeMap<WorkPath, Revision>,
    pub faults: Vec<(usize, Error)>,
    replacements: usize,
    note: Option<String>,
    pub moved_from: BTreeMap<WorkPath, WorkPath>,
}

impl Batch {
    pub fn open(&mut self, txn: &mut Txn, place: &Place) -> Result<&mut Revision> {
        let path = place.path();
        let revision = match self.files.remove(path) {
            Some(revision) => revision,
            None => {
                let held = if place.is_link() { txn.store_disk_copy(path)? } else { store_disk_file(txn, place)? };
                check_keepable(txn, place, &held, !place.is_link())?;
                let old = held.exists().then(|| txn.view.bytes(path, &held)).transpose()?;
                Revision { held, new: old.clone(), old, mode: held.file_mode() }
            }
        };
        Ok(self.files.entry(path.clone()).or_insert(revision))
    }

    /// Lets an edit cut down a file that is too large for history.
    pub fn open_by_force(&mut self, txn: &mut Txn, place: &Place) -> Result<()> {
        if let held @ Held::Opaque(_) = store_disk_file(txn, place)? {
            let old = Some(
                place.open().and_then(|(file, meta)| Content::File(file, meta).whole(place.path(), MAX_WHOLE_READ))?,
            );
            self.files.insert(place.path().clone(), Revision { held, new: old.clone(), old, mode: held.file_mode() });
        }
        Ok(())
    }

    pub fn note(
        &mut self,
        path: &WorkPath,
        first_index: usize,
        outcome: Result<text::EditedText, Vec<Problem>>,
    ) -> Option<Vec<u8>> {
        match outcome {
            Ok(edited) => {
                self.replacements += edited.replacements;
                self.note = joined(self.note.take(), edited.note);
                Some(edited.bytes)
            }
            Err(problems) => {
                let fault = |problem: Problem| {
                    (
                        first_index + problem.index,
                        problem.code.error(problem.message).about(path).in_mount(path.mount()),
                    )
                };
                self.faults.extend(problems.into_iter().map(fault));
                None
            }
        }
    }

    /// Collects an error that the caller can fix, to report it with the others. Any other error ends the call.
    pub fn fault(&mut self, index: usize, error: Error) -> Result<()> {
        if matches!(error.code, Code::Changed | Code::Aborted | Code::Closed | Code::NoSpace | Code::StoreCorrupt) {
            return Err(error);
        }
        self.faults.push((index, error));
        Ok(())
    }

    pub fn refusal(&mut self, name: fn(usize) -> String) -> Result<()> {
        self.faults.sort_by_key(|(index, _)| *index);
        let Some((_, first)) = self.faults.first() else { return Ok(()) };
        let shown =
            self.faults.iter().take(PROBLEMS_IN_MESSAGE).map(|(index, fault)| format!("\n{}: {fault}", name(*index)));
        let more =
            self.faults.len().checked_sub(PROBLEMS_IN_MESSAGE + 1).map(|more| format!("\nAnd {} more.", more + 1));
        let message = format!("Nothing was changed.{}", shown.chain(more).collect::<String>());
        let problems = self.faults.iter().map(|(index, fault)| Problem {
            index: *index,
            code: fault.code,
            message: fault.message.clone(),
        });
        Err(first.clone().with_problems(message, problems.collect()))
    }

    pub fn apply(self, txn: &mut Txn, verb: &str) -> Result<Edited> {
        let label = match self.files.keys().collect::<Vec<_>>()[..] {
            [path] => label(verb, &[path]),
            ref paths => label(&format!("{verb} {} files", paths.len()), &[]),
        };
        let mut edits = Vec::new();
        let mut comparisons = Vec::new();
        for (path, Revision { held, old, new, mode }) in self.files {
            let blob = |bytes: &Option<Vec<u8>>| {
                bytes
                    .as_ref()
                    .map(|bytes| Id::of_blob(bytes).map(|id| Blob::file(id, mode.unwrap_or(0o644))))
                    .transpose()
            };
            let was = held.blob().map_or_else(|| blob(&old), |blob| Ok(Some(blob)))?;
            let is = blob(&new)?;
            comparisons.push(Comparison::Content { path: path.clone(), old: was.zip(old), new: is.zip(new.clone()) });
            edits.push(FileChange {
                path,
                before: held,
                after: new.map_or(New::Absent, |bytes| New::Bytes { bytes, mode, link: false }),
            });
        }
        let receipt = txn.apply(edits, How { moved_from: self.moved_from, ..How::new(label) })?;
        Ok(Edited { receipt, replacements: self.replacements, patch: String::new(), note: self.note, comparisons })
    }
}

/// Adds a file's note to the others, unless it repeats one or they are already long.
fn joined(notes: Option<String>, next: Option<String>) -> Option<String> {
    match (notes, next) {
        (Some(notes), Some(next)) if notes.len() < 1000 && !notes.contains(&next) => Some(format!("{notes} {next}")),
        (notes, next) => notes.or(next),
    }
}

pub(super) fn check_count(count: usize, what: &str) -> Result<()> {
    match count {
        0 => Err(Code::InvalidArgument.error(format!("There are no {what}. Give at least one."))),
        1..=MAX_EDITS => Ok(()),
        _ => {
            Err(Code::TooLarge
                .error(format!("{count} {what} are over the limit of 10,000 in one call. Split them up.")))
        }
    }
}

/// The change may have been made by now, so this is not aborted, and refuses nothing.
pub(super) fn with_patch(mut edited: Edited) -> Result<Edited> {
    let previewed = edited.receipt.diffs.iter().flatten().filter(|diff| !diff.patch.is_empty());
    let previewed: BTreeMap<&WorkPath, &String> = previewed.map(|diff| (&diff.path, &diff.patch)).collect();
    for comparison in std::mem::take(&mut edited.comparisons) {
        if edited.patch.len() > MAX_DIFF_BYTES {
            edited.note = joined(edited.note, Some("`patch` is cut off at the limit of 128 MiB.".to_owned()));
            break;
        }
        match previewed.get(comparison.path()) {
            Some(patch) => edited.patch += patch,
            None => edited.patch += &comparison.diff(Detail::Patch, &Task::default())?.patch,
        }
    }
    Ok(edited)
}
