//! The one place where a set of changes becomes a version and reaches the disk, all or nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::change::Change;
use super::compare::{self, Comparison};
use super::file_change::{FileChange, Resolved};
use super::held::Held;
use super::plan::{Fill, Folders, Mark, Plan, Write};
use super::report::Receipt;
use super::txn::{News, Txn};
use crate::boundary::Place;
use crate::error::{Code, Error, Result};
use crate::options::Hashes;
use crate::path::WorkPath;
use crate::store::{Blob, ConflictKind, Draft, Glimpse, Id, Label, Source};

type Onto<'h> = &'h dyn Fn(&mut Txn) -> Result<()>;
type Then<'h> = &'h dyn Fn(&mut Txn, Option<Id>) -> Result<()>;

pub struct How<'h> {
    pub label: Label,
    pub folders: Folders,
    /// Replace a file even if another program has just saved it. That save is still kept in history.
    pub insist: bool,
    /// The caller gave each file's whole content, and so knows it whatever was there before.
    pub is_rewrite: bool,
    /// For a file that is given as new bytes but is another one, changed and moved: that other.
    pub moved_from: BTreeMap<WorkPath, WorkPath>,
    /// Edits that a merge makes beside its own, each in place of any that it has for the same path.
    pub beside: Vec<FileChange>,
    /// Moves to another ref, which already holds what the edits lead to.
    pub onto: Option<Onto<'h>>,
    /// More to record together with the version.
    pub then: Option<Then<'h>>,
}

impl<'h> How<'h> {
    pub fn new(label: Label) -> How<'h> {
        How {
            label,
            folders: Folders::default(),
            insist: false,
            is_rewrite: false,
            moved_from: BTreeMap::new(),
            beside: Vec::new(),
            onto: None,
            then: None,
        }
    }

    /// For a change that brings back a version, and with it the absence of folders.
    pub fn of_history(label: Label) -> How<'h> {
        How { folders: Folders { prune_parents: true, ..Folders::default() }, ..How::new(label) }
    }
}

impl Txn<'_> {
    /// Works the changes out and stages them. It is the last thing that a transaction does before its `commit`.
    pub fn apply(&mut self, edits: Vec<FileChange>, how: How) -> Result<Receipt> {
        let mut resolved = edits.into_iter().map(|edit| self.resolve_edit(edit)).collect::<Result<Vec<_>>>()?;
        let has_draft = |edit: &Resolved| self.view.draft(&edit.path).is_some();
        let on_disk = resolved.iter().all(|edit| edit.goes_to_disk || !(edit.is_change() || has_draft(edit)));
        resolved.retain(|edit| edit.is_change() || (edit.goes_to_disk && has_draft(edit)));
        if how.label.source == Source::Tool {
            resolved.iter().try_for_each(|edit| self.view.refuse_protected(&edit.path, edit.kind()))?;
        }
        resolved.sort_by(|a, b| a.path.cmp(&b.path));
        let changes: Vec<Change> = resolved.iter().filter(|edit| edit.is_change()).map(Resolved::change).collect();
        self.guard(&changes, &[])?;

        let (plan, obstructed) = self.lay_out(&resolved, &how.folders)?;
        if let Some((path, kind)) = obstructed.first() {
            return Err(obstruction(path, *kind));
        }
        let mut receipt = Receipt { changes, on_disk, incomplete: self.incomplete.clone(), ..Receipt::default() };
        if self.preview.is_dry_run() {
            self.show(&resolved, &mut receipt)?;
            return Ok(receipt);
        }
        let fills: BTreeMap<&WorkPath, &Fill> = resolved.iter().map(|edit| (&edit.path, &edit.fill)).collect();
        let plan = Plan { insists: how.insist, moved_from: how.moved_from.clone(), ..plan };
        let modes = self.stage(plan, &fills, how.label.source == Source::History)?;
        receipt.version = self.record(&resolved, &modes, &how)?;
        if let Some(run) = self.run.filter(|_| !resolved.is_empty()) {
            let with_blobs = |edit: &Resolved| {
                let is_kept = self.view.gate.tracks(&edit.path) && matches!(edit.before, Held::Kept(_) | Held::Absent);
                let after = is_kept.then(|| self.tree.get(&edit.path)).transpose()?;
                Ok((edit.change(), after.map(|after| [edit.before.kept(), after])))
            };
            let changes = resolved.iter().filter(|edit| edit.is_change()).map(with_blobs).collect::<Result<_>>()?;
            self.attribute(run.number, (how.label.source, receipt.version), changes)?;
            self.tell(News::Own(run.number, glimpses(&resolved, &how)));
        }
        how.then.map_or(Ok(()), |then| then(self, receipt.version))?;
        Ok(receipt)
    }

    /// Lets a file that history passes over be replaced or removed, and says what is there. It is not taken in: the
    /// caller has to put it into the trash before the commit.
    pub fn give_up(&mut self, path: &WorkPath, place: Option<&Place>) -> Result<Held> {
        self.given_up.insert(path.clone());
        if self.tree.get(path)?.is_some() {
            return self.store_disk_copy(path);
        }
        let held = match place {
            Some(place) if place.is_link() => Held::Unkept(Blob::link(Id::of_blob(&place.link_target()?)?)),
            place => place.and_then(Place::leaf).map_or(Held::Absent, Held::Opaque),
        };
        self.stored_copies.insert(path.clone(), held);
        Ok(held)
    }

    /// Makes folders with their missing parents. History does not keep a folder, so this is no version.
    pub fn make_folders(&mut self, paths: Vec<WorkPath>) -> Result<()> {
        let folders = Folders { make: paths.into_iter().map(|path| (path, None)).collect(), ..Folders::default() };
        self.apply(Vec::new(), How { folders, ..How::new(Label::new(Source::Tool, "make folders")) }).map(drop)
    }

    /// The edits that could not be made, because a file and a folder would need one name.
    pub(super) fn obstructions(&self, edits: &[FileChange]) -> Result<Vec<(WorkPath, ConflictKind)>> {
        let mut resolved = edits.iter().map(|edit| self.resolve_edit(edit.clone())).collect::<Result<Vec<_>>>()?;
        resolved.retain(Resolved::is_change);
        Ok(self.lay_out(&resolved, &Folders::default())?.1)
    }

    fn lay_out(&self, edits: &[Resolved], folders: &Folders) -> Result<(Plan, Vec<(WorkPath, ConflictKind)>)> {
        let (added, removed): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.after.exists());
        let [added, removed] =
            [added, removed].map(|edits| edits.iter().map(|edit| &edit.path).collect::<BTreeSet<_>>());
        let mut writes = Vec::new();
        let mut obstructed = Vec::new();
        for edit in edits {
            if !edit.before.exists() && edit.after.exists() {
                let in_history =
                    if self.view.gate.tracks(&edit.path) { self.relatives(&edit.path)? } else { Vec::new() };
                if in_history.iter().any(|path| !removed.contains(path))
                    || edit.path.ancestors().any(|above| added.contains(&above))
                {
                    obstructed.push((edit.path.clone(), ConflictKind::FileAndDirectory));
                    continue;
                }
            }
            if edit.goes_to_disk {
                let on_disk = match (self.view.draft(&edit.path), edit.before) {
                    (Some(draft), Held::Kept(_) | Held::Absent) => draft.base.into(),
                    _ => edit.before,
                };
                let old = Mark::of(&on_disk);
                let new = Mark::of(&edit.after);
                writes.extend((on_disk != edit.after).then(|| Write { path: edit.path.clone(), old, new }));
            }
        }
        let plan = self.view.plan(writes, folders, self.task, &mut obstructed)?;
        Ok((plan, obstructed))
    }

    /// `modes` has the modes that the disk really gave, which history then holds too.
    fn record(&mut self, edits: &[Resolved], modes: &BTreeMap<WorkPath, u32>, how: &How) -> Result<Option<Id>> {
        let left = self.tree;
        let mut entries = Vec::new();
        how.onto.map_or(Ok(()), |onto| onto(self))?;
        for edit in edits.iter().filter(|edit| self.view.gate.tracks(&edit.path)).collect::<Vec<_>>() {
            let work = edit
                .after
                .kept()
                .map(|blob| Blob { mode: modes.get(&edit.path).copied().unwrap_or(blob.mode), ..blob });
            let draft = match !edit.goes_to_disk {
                true => Draft::between(
                    self.view.draft(&edit.path).map_or_else(|| left.get(&edit.path), |draft| Ok(draft.base))?,
                    work,
                ),
                false => None,
            };
            self.set_draft(&edit.path, draft);
            entries.push((&edit.path, work));
        }
        let unkept: Vec<&WorkPath> = edits
            .iter()
            .filter(|edit| edit.after.exists() && edit.after.kept().is_none() && !self.given_up.contains(&edit.path))
            .map(|edit| &edit.path)
            .collect();
        for files in unkept.chunk_by(|a, b| a.mount() == b.mount()) {
            self.update_root(files[0].mount(), |record| {
                record.survey.iter_mut().for_each(|survey| Arc::make_mut(survey).overlook(files))
            });
        }
        let tree = self.tree.with(entries)?;
        let label =
            Label { run: self.run.map(|actor| actor.id.clone()).or(how.label.run.clone()), ..how.label.clone() };
        (tree.root() != self.tree.root()).then(|| self.version(tree, &label)).transpose()
    }

    /// What a dry run tells.
    fn show(&self, edits: &[Resolved], receipt: &mut Receipt) -> Result<()> {
        receipt.diffs = Some(Vec::new());
        let changes = edits.iter().filter(|edit| edit.is_change());
        receipt.to_preview =
            compare::gather(changes.map(|edit| self.task.check().and_then(|()| self.comparison(edit))))?;
        let before = &mut receipt.before.insert(Hashes::default()).0;
        for edit in edits {
            self.task.check()?;
            for (path, held) in
                [(&edit.path, &edit.before)].into_iter().chain(edit.source.as_ref().map(|(path, held)| (path, held)))
            {
                before.insert(path.to_string(), self.hash(path, held)?.map(|id| id.to_string()));
            }
        }
        Ok(())
    }

    fn comparison(&self, edit: &Resolved) -> Result<Comparison> {
        let path = edit.path.clone();
        // An unkept link may be one whose text names a left-out file.
        let is_unread = |held: &Held| matches!(held, Held::Opaque(_) | Held::Unkept(Blob { link: true, .. }));
        if is_unread(&edit.before) || is_unread(&edit.after) {
            return Ok(Comparison::Opaque { path, kind: edit.change().kind });
        }
        let old = self.view.bytes(&edit.path, &edit.before)?;
        let new = match (&edit.fill, &edit.source) {
            (Fill::Bytes { bytes, .. }, _) => bytes.clone(),
            (_, Some((from, held))) => self.view.bytes(from, held)?,
            _ => self.view.bytes(&edit.path, &edit.after)?,
        };
        Ok(Comparison::Content { path, old: edit.before.blob().zip(Some(old)), new: edit.after.blob().zip(Some(new)) })
    }
}

/// What a run's model knows of the files by having made these edits.
fn glimpses(edits: &[Resolved], how: &How) -> Vec<Glimpse> {
    let copies = edits.iter().filter_map(|edit| {
        let from = edit.source.as_ref().map(|(from, _)| from).or(how.moved_from.get(&edit.path))?;
        Some(Glimpse::Copied(from.clone(), edit.path.clone()))
    });
    let step = |edit: &Resolved| {
        let hash = |held: Held| held.blob().map(|blob| blob.id);
        let origin =
            how.moved_from.get(&edit.path).and_then(|from| edits.binary_search_by(|it| it.path.cmp(from)).ok());
        let from = hash(origin.map_or(edit.before, |at| edits[at].before));
        match how.is_rewrite {
            true => Glimpse::Whole(edit.path.clone(), hash(edit.after)),
            false => Glimpse::Step { path: edit.path.clone(), from, to: hash(edit.after), is_by_command: false },
        }
    };
    // A file that is too large to hash is no part of what a model has seen.
    copies.chain(edits.iter().filter(|edit| !matches!(edit.after, Held::Opaque(_))).map(step)).collect()
}

fn obstruction(path: &WorkPath, kind: ConflictKind) -> Error {
    match kind {
        ConflictKind::NameCollision => {
            path.error(Code::Conflict, "cannot be told apart from another name on this disk. Rename one of them.")
        }
        _ => path.error(
            Code::Conflict,
            "cannot be a file while a folder has its name, or a file is on its way. Move that first.",
        ),
    }
}
