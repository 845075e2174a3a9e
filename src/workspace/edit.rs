//! `edit`, `editMany` and `applyPatch`: changes worked out from a file's text.

use std::collections::BTreeMap;

use serde::Serialize;

use super::change::{check_keepable, label, store_disk_file};
use super::handle::Handle;
use super::read::{Content, MAX_WHOLE_READ};
use super::request;
use crate::boundary::{Place, Want};
use crate::checkout::{Comparison, FileChange, Held, How, MAX_DIFF_BYTES, New, OpenRun, Preview, Receipt, Txn, View};
use crate::error::{Code, Error, Problem, Result};
use crate::path::WorkPath;
use crate::store::{Blob, Id};
use crate::task::Task;
use crate::text::{self, Count, Detail, FilePatch};

const MAX_EDITS: usize = 10_000;
const PROBLEMS_IN_MESSAGE: usize = 10;

#[derive(Serialize)]
pub struct Edited {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub replacements: usize,
    pub patch: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Only from `edit`.
    #[serde(flatten)]
    pub file: Option<EditedFile>,
    /// What `patch` is yet to be made from, unless this is a dry run.
    #[serde(skip)]
    comparisons: Vec<Comparison>,
}

impl AsMut<Receipt> for Edited {
    fn as_mut(&mut self) -> &mut Receipt {
        &mut self.receipt
    }
}

#[derive(Serialize)]
pub struct EditedFile {
    pub path: WorkPath,
    pub size: usize,
    pub hash: Id,
}

/// One file, before and after. None is absence.
struct Revision {
    held: Held,
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
    mode: Option<u32>,
}

/// The files of one call, and all that is wrong with its edits.
#[derive(Default)]
struct Batch {
    files: BTreeMap<WorkPath, Revision>,
    faults: Vec<(usize, Error)>,
    replacements: usize,
    note: Option<String>,
    moved_from: BTreeMap<WorkPath, WorkPath>,
}

impl Batch {
    fn open(&mut self, txn: &mut Txn, place: &Place) -> Result<&mut Revision> {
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
    fn open_by_force(&mut self, txn: &mut Txn, place: &Place) -> Result<()> {
        if let held @ Held::Opaque(_) = store_disk_file(txn, place)? {
            let old = Some(
                place.open().and_then(|(file, meta)| Content::File(file, meta).whole(place.path(), MAX_WHOLE_READ))?,
            );
            self.files.insert(place.path().clone(), Revision { held, new: old.clone(), old, mode: held.file_mode() });
        }
        Ok(())
    }

    fn note(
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

    /// A fault of the caller's joins the others. Anything else ends the call.
    fn fault(&mut self, index: usize, error: Error) -> Result<()> {
        if matches!(error.code, Code::Changed | Code::Aborted | Code::Closed | Code::NoSpace | Code::StoreCorrupt) {
            return Err(error);
        }
        self.faults.push((index, error));
        Ok(())
    }

    fn refusal(&mut self, name: fn(usize) -> String) -> Result<()> {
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

    fn apply(self, txn: &mut Txn, verb: &str, guard: &Preview) -> Result<Edited> {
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
        let receipt = txn.apply(edits, How { moved_from: self.moved_from, ..How::new(label, guard) })?;
        Ok(Edited {
            receipt,
            replacements: self.replacements,
            patch: String::new(),
            note: self.note,
            file: None,
            comparisons,
        })
    }
}

/// Each file's note once, for as long as that is short enough to read.
fn joined(notes: Option<String>, next: Option<String>) -> Option<String> {
    match (notes, next) {
        (Some(notes), Some(next)) if notes.len() < 1000 && !notes.contains(&next) => Some(format!("{notes} {next}")),
        (notes, next) => notes.or(next),
    }
}

fn max_size(txn: &Txn, path: &WorkPath) -> u64 {
    txn.view.gate.find(path.mount()).map_or(0, |mount| mount.max_file_size())
}

fn edit_name(index: usize) -> String {
    format!("edits[{index}]")
}

fn hunk_name(index: usize) -> String {
    format!("Hunk {}", index + 1)
}

fn check_count(count: usize, what: &str) -> Result<()> {
    match count {
        0 => Err(Code::InvalidArgument.error(format!("There are no {what}. Give at least one."))),
        1..=MAX_EDITS => Ok(()),
        _ => {
            Err(Code::TooLarge
                .error(format!("{count} {what} are over the limit of 10,000 in one call. Split them up.")))
        }
    }
}

impl Handle {
    /// The change may have been made by now, so this is not aborted, and refuses nothing.
    fn with_patch(&self, mut edited: Edited) -> Result<Edited> {
        self.touch_changed(&edited.receipt);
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

    pub fn edit(&self, request: request::Edit, task: &Task) -> Result<Edited> {
        let encoding = request::charset(&request.encoding)?;
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let check = |view: &View, actor: Option<&OpenRun>| {
            self.writable(view, actor, &request.path, Want::Content)?.expect_file_or_nothing()
        };
        let edited = self.change(task, check, |txn, _| {
            let place = self.writable(&txn.view, txn.run, &request.path, Want::Content)?;
            let mut batch = Batch::default();
            if request.force == Some(true) {
                batch.open_by_force(txn, &place)?;
            }
            let path = place.path();
            let old = batch.open(txn, &place)?.new.take();
            txn.check(&guard)?;
            request.if_hash.as_ref().map_or(Ok(()), |hash| txn.check_hash(path, hash.as_deref()))?;
            let count = if request.replace_all == Some(true) { Count::All } else { Count::Exactly(1) };
            let edit = text::TextEdit { index: 0, old: &request.old_string, new: &request.new_string, count };
            let outcome = text::apply_edits(
                &old.ok_or_else(|| txn.view.gate.not_found(&place, &txn.view))?,
                &[edit],
                encoding,
                max_size(txn, path),
                task,
            );
            let Some(bytes) = batch.note(path, 0, outcome) else { return Err(batch.faults.swap_remove(0).1) };
            let file = EditedFile { path: path.clone(), size: bytes.len(), hash: Id::of_blob(&bytes)? };
            batch.open(txn, &place)?.new = Some(bytes);
            Ok(Edited { file: Some(file), ..batch.apply(txn, "edit", &guard)? })
        });
        self.with_patch(edited?)
    }

    pub fn edit_many(&self, request: request::EditMany, task: &Task) -> Result<Edited> {
        check_count(request.edits.len(), "edits")?;
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let sort = |view: &View, actor: Option<&OpenRun>, batch: &mut Batch| {
            let mut places = BTreeMap::new();
            let mut by_file = BTreeMap::<WorkPath, (Place, Vec<text::TextEdit>)>::new();
            for (index, edit) in request.edits.iter().enumerate() {
                match places.entry(&edit.path).or_insert_with(|| self.writable(view, actor, &edit.path, Want::Content))
                {
                    Ok(place) => {
                        let count = Count::Exactly(edit.occurrences.unwrap_or(1));
                        let (_, edits) =
                            by_file.entry(place.path().clone()).or_insert_with(|| (place.clone(), Vec::new()));
                        edits.push(text::TextEdit { index, old: &edit.old_string, new: &edit.new_string, count });
                    }
                    Err(error) => batch.fault(index, error.clone())?,
                }
            }
            Ok::<_, Error>(by_file)
        };
        let check = |view: &View, actor: Option<&OpenRun>| {
            let mut batch = Batch::default();
            if sort(view, actor, &mut batch)?.is_empty() { batch.refusal(edit_name) } else { Ok(()) }
        };
        let edited = self.change(task, check, |txn, _| {
            txn.check(&guard)?;
            let mut batch = Batch::default();
            let by_file = sort(&txn.view, txn.run, &mut batch)?;
            // One version for all that the disk has ahead. A file that cannot be looked at is reported below.
            _ = txn.store_disk_copies(
                &by_file
                    .values()
                    .filter(|(place, _)| !place.is_dir())
                    .map(|(place, _)| place.path().clone())
                    .collect::<Vec<_>>(),
            );
            for (path, (place, edits)) in by_file {
                let old = batch.open(txn, &place).map(|revision| revision.new.take());
                match old.and_then(|old| old.ok_or_else(|| txn.view.gate.not_found(&place, &txn.view))) {
                    Ok(old) => {
                        batch.open(txn, &place)?.new =
                            batch.note(&path, 0, text::apply_edits(&old, &edits, None, max_size(txn, &path), task))
                    }
                    Err(error) => edits.iter().try_for_each(|edit| batch.fault(edit.index, error.clone()))?,
                }
            }
            task.check()?;
            batch.refusal(edit_name)?;
            batch.apply(txn, "edit", &guard)
        });
        self.with_patch(edited?)
    }

    pub fn apply_patch(&self, request: request::ApplyPatch, task: &Task) -> Result<Edited> {
        let patches = text::parse_patch(&request.patch)?;
        check_count(patches.iter().map(|patch| patch.hunk_count().max(1)).sum(), "hunks")?;
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let base = request.path.as_deref().filter(|base| !base.is_empty());
        let settled = |view: &View| settle_names(view, &patches, base, request.is_from_model);
        let check = |view: &View, actor: Option<&OpenRun>| {
            let patches = settled(view)?;
            let mut batch = Batch::default();
            for (index, patch) in numbered(&patches) {
                self.ends(view, actor, base, patch).map(drop).or_else(|error| batch.fault(index, error))?;
            }
            if batch.faults.len() == patches.len() { batch.refusal(hunk_name) } else { Ok(()) }
        };
        let edited = self.change(task, check, |txn, _| {
            let patches = settled(&txn.view)?;
            let mut batch = Batch::default();
            let ends: Vec<_> = patches.iter().map(|patch| self.ends(&txn.view, txn.run, base, patch)).collect();
            let places = ends.iter().flatten().flatten().flatten().filter(|place| !place.is_dir());
            _ = txn.store_disk_copies(&places.map(|place| place.path().clone()).collect::<Vec<_>>());
            if request.is_from_model {
                let deleted = ends.iter().flatten().filter_map(|[from, to]| from.as_ref().filter(|_| to.is_none()));
                let mut deleted: Vec<_> = deleted.map(|place| (place.path(), txn.held(place.path()))).collect();
                deleted.retain(|(_, held)| held.exists());
                self.spare_unseen(txn, &deleted, &guard)?;
            }
            txn.check(&guard)?;
            for ((index, patch), ends) in numbered(&patches).zip(ends) {
                ends.and_then(|ends| patch_file(txn, &mut batch, index, patch, ends))
                    .or_else(|error| batch.fault(index, error))?;
            }
            task.check()?;
            batch.refusal(hunk_name)?;
            batch.apply(txn, "patch", &guard)
        });
        self.with_patch(edited?)
    }

    /// The file that a patch starts from, and the one that it leads to.
    fn ends(
        &self,
        view: &View,
        actor: Option<&OpenRun>,
        base: Option<&str>,
        patch: &FilePatch,
    ) -> Result<[Option<Place>; 2]> {
        let full = |path: &String| beneath(base, path);
        let is_removed = patch.from != patch.to && !patch.copy;
        let from = patch.from.as_ref().map(|from| match patch.copy {
            true => view.locate(&full(from), Want::Content),
            false => self.writable(view, actor, &full(from), if is_removed { Want::Entry } else { Want::Content }),
        });
        let to = patch.to.as_ref().map(|to| self.writable(view, actor, &full(to), Want::Content));
        Ok([from.transpose()?, to.transpose()?])
    }
}

/// The patches, each with the names of the files that it means.
fn settle_names(view: &View, patches: &[FilePatch], base: Option<&str>, is_from_model: bool) -> Result<Vec<FilePatch>> {
    let respell = |given: &[&str]| match is_from_model && base.is_none() {
        true => view.gate.interpret(given, view),
        false => given.iter().map(|path| path.to_string()).collect(),
    };
    let is_there = |path: &String| view.locate(&beneath(base, path), Want::Entry).is_ok_and(|place| place.exists());
    let mut patches = FilePatch::settle_names(patches, |path| respell(&[path]).iter().all(is_there))?.into_owned();
    let names: Vec<&mut String> =
        patches.iter_mut().flat_map(|patch| [&mut patch.from, &mut patch.to]).flatten().collect();
    let meant = respell(&names.iter().map(|name| name.as_str()).collect::<Vec<_>>());
    names.into_iter().zip(meant).for_each(|(name, meant)| *name = meant);
    Ok(patches)
}

fn beneath(base: Option<&str>, path: &str) -> String {
    base.map_or(path.to_owned(), |base| format!("{}/{path}", base.trim_end_matches('/')))
}

/// Each file's patch, with the index of its first hunk among all of them.
fn numbered(patches: &[FilePatch]) -> impl Iterator<Item = (usize, &FilePatch)> {
    patches.iter().scan(0, |next, patch| Some((std::mem::replace(next, *next + patch.hunk_count().max(1)), patch)))
}

fn patch_file(
    txn: &mut Txn,
    batch: &mut Batch,
    index: usize,
    patch: &FilePatch,
    [from, to]: [Option<Place>; 2],
) -> Result<()> {
    let Some(named) = from.as_ref().or(to.as_ref()) else { return Ok(()) };
    if to.is_some() && (patch.mode == Some(0o120000) || named.is_link()) {
        return Err(named.error(Code::Symlink, "is a symbolic link in this patch, and a patch can only delete one."));
    }
    let (old, mut mode) = match &from {
        Some(place) if patch.copy && !batch.files.contains_key(place.path()) => {
            place.expect_file_or_nothing()?;
            let held = txn.store_disk_copy(place.path())?;
            (held.exists().then(|| txn.view.bytes(place.path(), &held)).transpose()?, held.file_mode())
        }
        Some(place) => batch.open(txn, place).map(|revision| (revision.new.clone(), revision.mode))?,
        None => (Some(Vec::new()), None),
    };
    let old = old.or_else(|| patch.may_create.then(Vec::new));
    let old = old.ok_or_else(|| txn.view.gate.not_found(named, &txn.view))?;
    let new = batch.note(named.path(), index, patch.apply(&old, txn.task)).unwrap_or(old);
    if let Some(from) = from.as_ref().filter(|_| !patch.copy) {
        batch.open(txn, from)?.new = None;
    }
    let Some(to) = to else { return Ok(()) };
    if let Some(from) = from.filter(|from| !patch.copy && from.path() != to.path()) {
        batch.moved_from.insert(to.path().clone(), from.path().clone());
    }
    if let Some(git_mode) = patch.mode.filter(|git_mode| mode.map_or(0, |mode| mode & 0o100) != git_mode & 0o100) {
        let plain = mode.unwrap_or(txn.view.store.new_file_mode) & 0o666;
        mode = Some(if git_mode & 0o100 == 0 { plain } else { plain | (plain & 0o444) >> 2 });
    }
    let revision = batch.open(txn, &to)?;
    if revision.new.is_some() {
        return Err(to.error(Code::Exists, "exists already, so a patch cannot create it. Update it instead."));
    }
    revision.new = Some(new);
    revision.mode = mode;
    Ok(())
}
