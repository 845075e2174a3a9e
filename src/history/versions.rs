//! Versions: making, listing and restoring them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::scope::{is_changeable, is_unseen, past_scope};
use super::toggles::Untoggling;
use crate::checkout::{Context, FileChange, How, Receipt, Thoroughness, Txn, Version, from_disk};
use crate::error::{Code, Result};
use crate::options::{Abortable, At, MAX_TEXT_BYTES, Paged, Preview, bad_cursor, check_length};
use crate::store::{BRANCHES, Commit, Delta, Id, Label, Source};

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct LogOptions {
    /// Only the versions that changed this file or folder.
    pub path: Option<String>,
    /// Only the versions of the run with this id.
    pub run: Option<String>,
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub page: Paged,
    #[serde(flatten)]
    pub abortable: Abortable,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct RestoreOptions {
    /// Only this file or folder.
    pub path: Option<String>,
    #[serde(flatten)]
    pub preview: Preview,
}

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Log {
    pub versions: Vec<Version>,
    /// The id of the next version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Id>,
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

pub fn checkpoint(cx: &Context, message: Option<String>) -> Result<Version> {
    let message = message.filter(|message| !message.is_empty());
    if message.as_ref().is_some_and(|message| message.contains('\0')) {
        return Err(
            Code::InvalidArgument.error("`message` holds a NUL character, which git does not allow. Remove it.")
        );
    }
    check_length("message", message.as_deref(), MAX_TEXT_BYTES)?;
    let label = message.as_ref().map_or_else(from_disk, |message| Label::new(Source::Disk, message));
    cx.transact(|txn| {
        let pass = cx.checkout.store_changes_in_mounts(txn, &|_| true, Thoroughness::Complete, &label)?;
        let head = txn.view.head().map(|id| txn.objects().commit(id)).transpose()?;
        let is_named = |head: &Commit| {
            message.as_ref().is_none_or(|message| pass.version.is_some() && head.label.message == *message)
        };
        let commit = match head.filter(is_named) {
            Some(head) => head,
            None => {
                let id =
                    txn.version(txn.tree(), &Label::new(Source::History, message.as_deref().unwrap_or("checkpoint")))?;
                txn.objects().commit(id)?
            }
        };
        Ok(Version { incomplete: pass.incomplete, ..Version::of(&commit, &txn.view.gate) })
    })
}

pub fn log(cx: &Context, options: LogOptions) -> Result<Log> {
    let view = cx.view()?;
    let limit = options.page.limit()?;
    let objects = &view.store.objects;
    let start = match (&options.page.cursor, &options.past.at) {
        (Some(cursor), _) => {
            Some(Id::parse(cursor).ok_or_else(|| bad_cursor(cursor)).and_then(|_| view.version(cursor))?.id)
        }
        (None, Some(at)) if view.record().head != format!("{BRANCHES}{at}") => Some(view.version(at)?.id),
        _ => view.head(),
    };
    let scope = past_scope(&view, options.path.as_deref(), &[view.tree()?, objects.tree_at(start)?])?;
    let run = options.run.as_deref().map(|id| view.run(id)).transpose()?;
    let runs = view.runs()?;
    let mut log = Log { versions: Vec::new(), cursor: None };
    let mut visit = |commit: Commit| {
        cx.task.check()?;
        let touches = |scope| {
            view.deltas(objects.tree_at(commit.parent)?, objects.tree(Some(commit.tree)), Some(scope))
                .map(|deltas| !deltas.is_empty())
        };
        let version = Version::claimed(&commit, &view.gate, &runs, scope.as_ref())?;
        if run.as_ref().is_some_and(|run| version.run.as_ref() != Some(&run.id))
            || !scope.as_ref().map_or(Ok(true), touches)?
        {
            return Ok(true);
        }
        if log.versions.len() == limit {
            log.cursor = Some(commit.id);
        } else {
            log.versions.push(version);
        }
        Ok(log.cursor.is_none())
    };
    match &scope {
        Some(path) => objects.visit_changes_of(start, path, &cx.task, visit)?,
        None => {
            _ = objects
                .ancestry(start)
                .map(|commit| visit(commit?))
                .find(|more| !matches!(more, Ok(true)))
                .transpose()?
        }
    }
    Ok(log)
}

pub fn restore(cx: &Context, version: &str, options: RestoreOptions) -> Result<Receipt> {
    let view = cx.view()?;
    let version = view.version(version)?;
    let scope =
        past_scope(&view, options.path.as_deref(), &[view.tree()?, view.store.objects.tree(Some(version.tree))])?;
    scope
        .iter()
        .try_for_each(|scope| view.authorize(scope, None).and_then(|()| view.gate.require_available(scope.mount())))?;
    let mut receipt = cx.transact_guarded(&options.preview, |txn| {
        let version = txn.view.version(&version.id.to_string())?;
        let target = txn.objects().tree(Some(version.tree));
        cx.checkout.store_disk_changes(txn)?;
        txn.check_hashes()?;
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
        let untoggling = Untoggling::since(txn, &version)?;
        let then = |txn: &mut Txn, version| untoggling.record(txn, version);
        txn.apply(edits, How { then: Some(&then), ..How::of_history(untoggling.label(label)) })
    })?;
    receipt.work_out_diffs(&cx.task).map(|()| receipt)
}
