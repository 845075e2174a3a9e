//! Versions: making, listing, comparing and restoring them.

use serde::Serialize;

use super::handle::Handle;
use super::passes::from_disk;
use super::request;
use super::runs::find;
use crate::boundary::{Gate, Incomplete, Probe};
use crate::checkout::{FileChange, How, Receipt, Thoroughness, Txn, View};
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{BRANCHES, Commit, Delta, Id, Label, Source, Tree};
use crate::task::Task;

#[derive(Clone, Debug, Serialize)]
pub struct Version {
    pub id: Id,
    pub time: u64,
    pub source: Source,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<Incomplete>,
}

#[derive(Serialize)]
pub struct Log {
    pub versions: Vec<Version>,
    /// The id of the next version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Id>,
}

impl Version {
    pub(super) fn of(commit: &Commit, gate: &Gate) -> Version {
        let Label { source, message, about, run } = commit.label.clone();
        let message = if about.iter().all(|path| gate.holds(path)) { commit.label.full_message() } else { message };
        Version { id: commit.id, time: commit.time, source, message, run, incomplete: Vec::new() }
    }
}

/// A file or folder of history, by name.
pub(super) fn past_scope(view: &View, given: Option<&str>, trees: &[Tree]) -> Result<Option<WorkPath>> {
    let is_dir = |path: &WorkPath| {
        trees.iter().any(|tree| view.tracks_any_beneath(*tree, path))
            || matches!(view.gate.probe_any(path), Ok(Probe::At(place)) if place.is_dir())
    };
    given.filter(|given| !given.is_empty()).map(|given| view.gate.judge_by_name(given, is_dir)).transpose()
}

/// Whether history may change this path. A read-only mount always follows its disk.
pub(super) fn is_changeable(view: &View, path: &WorkPath) -> bool {
    view.gate.find(path.mount()).is_some_and(|mount| mount.may_differ())
}

/// Whether going from `holder` to `target` would unlink a file that `target` had merely not seen.
pub(super) fn is_unseen(delta: &Delta, holder: Tree, target: Tree) -> Result<bool> {
    Ok(delta.new.is_none() && !target.is_known_to_lack(&delta.path, holder)?)
}

/// Takes in the paths, and says how to give each its new value.
pub(super) fn edits_for(txn: &mut Txn, deltas: Vec<Delta>) -> Result<Vec<FileChange>> {
    txn.store_disk_copies(&deltas.iter().map(|delta| delta.path.clone()).collect::<Vec<_>>())?;
    deltas
        .into_iter()
        .map(|Delta { path, new, .. }| {
            Ok(FileChange { before: txn.restorable(&path)?.into(), after: new.into(), path })
        })
        .collect()
}

pub(super) fn short(id: Id) -> String {
    id.to_string()[..12].to_owned()
}

impl Handle {
    /// A version by its id, the start of its id, or a branch's name.
    pub(super) fn version(&self, view: &View, name: &str) -> Result<Commit> {
        let commit = match view.state.refs.get(&format!("{BRANCHES}{name}")) {
            Some(id) => Some(view.store.objects.commit(*id)?),
            None => view.store.objects.find_commit_by_prefix(name)?,
        };
        commit.ok_or_else(|| {
            Code::UnknownId.error(format!(
                "{} is no version or branch here, or was dropped to keep the store small. `log` lists the versions.",
                quoted(name)
            ))
        })
    }

    pub fn checkpoint(&self, request: request::Checkpoint, task: &Task) -> Result<Version> {
        let message = request.message.filter(|message| !message.is_empty());
        if message.as_ref().is_some_and(|message| message.contains('\0')) {
            return Err(
                Code::InvalidArgument.error("`message` holds a NUL character, which git does not allow. Remove it.")
            );
        }
        request::check_length("message", message.as_deref(), request::MAX_TEXT_BYTES)?;
        let label = message.as_ref().map_or_else(from_disk, |message| Label::new(Source::Disk, message));
        self.transact(task, |txn, _| {
            let pass = self.store_changes_in_mounts(txn, &|_| true, Thoroughness::Complete, &label)?;
            let head = txn.view.head().map(|id| txn.objects().commit(id)).transpose()?;
            let is_named = |head: &Commit| {
                message.as_ref().is_none_or(|message| pass.version.is_some() && head.label.message == *message)
            };
            let commit = match head.filter(is_named) {
                Some(head) => head,
                None => {
                    let id = txn.version(
                        txn.tree(),
                        &Label::new(Source::History, message.as_deref().unwrap_or("checkpoint")),
                    )?;
                    txn.flush().and_then(|()| txn.objects().commit(id))?
                }
            };
            Ok(Version { incomplete: pass.incomplete, ..Version::of(&commit, &txn.view.gate) })
        })
    }

    pub fn log(&self, request: request::Log, task: &Task) -> Result<Log> {
        let view = self.view()?;
        let limit = request::limit(request.limit)?;
        let objects = &view.store.objects;
        let start = match (&request.cursor, &request.at) {
            (Some(cursor), _) => Some(
                Id::parse(cursor)
                    .ok_or_else(|| request::bad_cursor(cursor))
                    .and_then(|_| self.version(&view, cursor))?
                    .id,
            ),
            (None, Some(at)) if view.checkout().head != format!("{BRANCHES}{at}") => Some(self.version(&view, at)?.id),
            _ => view.head(),
        };
        let scope = past_scope(&view, request.path.as_deref(), &[view.tree()?, objects.tree_at(start)?])?;
        let run = request.run.as_deref().map(|id| find(&view, id)).transpose()?;
        let mut versions = Vec::new();
        for commit in objects.ancestry(start) {
            task.check()?;
            let commit = commit?;
            let touches = |scope| {
                view.deltas(objects.tree_at(commit.parent)?, objects.tree(Some(commit.tree)), Some(scope))
                    .map(|deltas| !deltas.is_empty())
            };
            if run.as_ref().is_some_and(|run| commit.label.run.as_ref() != Some(&run.id))
                || !scope.as_ref().map_or(Ok(true), touches)?
            {
                continue;
            }
            if versions.len() == limit {
                return Ok(Log { versions, cursor: Some(commit.id) });
            }
            versions.push(Version::of(&commit, &view.gate));
        }
        Ok(Log { versions, cursor: None })
    }

    pub fn restore(&self, request: request::Restore, task: &Task) -> Result<Receipt> {
        let view = self.view()?;
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let version = self.version(&view, &request.version)?;
        let scope =
            past_scope(&view, request.path.as_deref(), &[view.tree()?, view.store.objects.tree(Some(version.tree))])?;
        scope
            .iter()
            .try_for_each(|scope| view.authorize(scope, None).and_then(|()| view.gate.root(scope.mount()).map(drop)))?;
        let mut receipt = self.transact(task, |txn, _| {
            let target = txn.objects().tree(Some(self.version(&txn.view, &version.id.to_string())?.tree));
            self.store_disk_changes(txn)?;
            txn.check(&guard)?;
            let mut deltas = Vec::new();
            for delta in txn.view.deltas(txn.tree(), target, scope.as_ref())? {
                if is_changeable(&txn.view, &delta.path) && !is_unseen(&delta, txn.tree(), target)? {
                    deltas.push(delta);
                }
            }
            let label = Label {
                about: scope.iter().filter(|scope| !scope.is_root()).cloned().collect(),
                ..Label::new(Source::History, format!("restore {}", short(version.id)))
            };
            let edits = edits_for(txn, deltas)?;
            txn.apply(edits, How::of_history(label, &guard))
        })?;
        receipt.work_out_diffs(task).map(|()| receipt)
    }
}
