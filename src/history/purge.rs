//! Removing a path or a text from all that the store holds.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::upkeep::Upkeep;
use crate::checkout::{Context, Lock, View};
use crate::error::{Code, Result};
use crate::options::{Abortable, MAX_TEXT_BYTES, Preview, Progress, check_length};
use crate::path::WorkPath;
use crate::store::{Masked, Rewriter, Unwanted, Update};
use crate::text::Needle;

/// A shorter text would be found all over the store's own records.
const FEWEST_BYTES: usize = 4;

#[derive(Deserialize, TS)]
#[ts(export, type = "({ path: string } | { text: string })")]
pub struct PurgeTarget(Value);

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct PurgeOptions {
    /// Counts, and changes nothing.
    pub dry_run: Option<bool>,
    #[serde(flatten)]
    pub abortable: Abortable,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct Purged {
    /// How many versions held it.
    versions: usize,
    facts: usize,
    /// Files that a pass would take in again, until they are changed or excluded. A fork's count too.
    still_on_disk: Vec<WorkPath>,
}

impl PurgeTarget {
    /// No refusal repeats the text.
    pub fn parse(&self, view: &View) -> Result<Unwanted> {
        let only = |key| self.0.as_object().filter(|it| it.len() == 1)?.get(key)?.as_str();
        match (only("path"), only("text")) {
            (Some(given), _) => {
                // By its spelling alone: the file may be left out by now, or its mount gone.
                let path = WorkPath::parse(given, |name| {
                    view.gate.find(name).is_some() || view.record().roots.contains_key(name)
                })?;
                let path = view.gate.judge_by_name(given, |_| true).unwrap_or(path);
                Ok(Unwanted::Path(path.clone(), Needle::new(path.as_str(), true)))
            }
            (_, Some(text)) if text.trim().len() < FEWEST_BYTES => {
                Err(Code::InvalidArgument
                    .error(format!("`text` needs at least {FEWEST_BYTES} bytes. Give more of it.")))
            }
            (_, Some(text)) => {
                check_length("text", Some(text), MAX_TEXT_BYTES).map(|()| Unwanted::Text(Needle::new(text, false)))
            }
            _ => Err(Code::InvalidArgument.error("`purge` takes { path } or { text }.")),
        }
    }
}

/// `checkouts` are the workspace and all its forks.
pub fn purge(
    cx: &Context,
    upkeep: &Upkeep,
    checkouts: &[Context],
    unwanted: &Unwanted,
    is_dry_run: bool,
) -> Result<Purged> {
    let _turn = upkeep.packing_turn(&cx.task)?;
    cx.locked(|lock| {
        refuse_names(&cx.view()?, unwanted)?;
        lock.writer.check_can_erase(unwanted)?;
        // So that history knows which files have it now.
        let take_in =
            |cx: &Context| cx.transact_in(lock, &Preview::default(), |txn| cx.checkout.store_disk_changes(txn));
        cx.task.quietly(|| checkouts.iter().try_for_each(|cx| take_in(cx).map(drop)))?;

        let mut rewriter = Rewriter::new(&cx.store().objects, unwanted, &cx.task);
        let (still_on_disk, masked) = on_disk(checkouts, unwanted, &mut rewriter)?;
        let updates = rewriter.rewrite(&lock.writer.state(), masked)?;
        if !is_dry_run {
            record(cx, lock, updates, unwanted)?;
        }
        Ok(Purged { versions: rewriter.changed_versions, facts: rewriter.changed_facts, still_on_disk })
    })
}

fn record(cx: &Context, lock: &Lock, mut updates: Vec<Update>, unwanted: &Unwanted) -> Result<()> {
    updates.push(Update::Erasing(Some(lock.writer.plan_erasures(unwanted, &cx.task)?)));
    cx.task.check()?;
    lock.writer.record(updates)?;
    *cx.checkout.shared.copies.lock() = Default::default();
    lock.writer.finish_erasing()
}

fn on_disk(
    checkouts: &[Context],
    unwanted: &Unwanted,
    rewriter: &mut Rewriter,
) -> Result<(Vec<WorkPath>, Vec<Masked>)> {
    let mut paths = BTreeSet::new();
    let mut masked = Vec::new();
    for cx in checkouts {
        let view = cx.view()?;
        let drafts = view
            .record()
            .drafts
            .iter()
            .map(|(path, draft)| (path.clone(), draft.conflict.map_or(draft.base, |it| it.disk)));
        let files =
            view.store.objects.tree(None).diff_all(view.tree()?)?.into_iter().map(|delta| (delta.path, delta.new));
        let files = files.filter(|(path, _)| !view.record().drafts.contains_key(path)).chain(drafts);
        for (path, blob) in files.filter(|(path, _)| view.gate.tracks(path)) {
            let Some(real) = blob.map(|blob| blob.id) else { continue };
            if unwanted.has_path(path.as_str()) {
                paths.insert(path);
            } else if rewriter.blob(real)? != real {
                paths.insert(path.clone());
                masked.push(Masked { path, masked: rewriter.blob(real)?, real });
            }
        }
    }
    Ok((paths.into_iter().collect(), masked))
}

/// Hosts find things by these, so they cannot change.
fn refuse_names(view: &View, unwanted: &Unwanted) -> Result<()> {
    let Unwanted::Text(needle) = unwanted else { return Ok(()) };
    let runs = view.runs()?;
    let mut names: Vec<String> =
        (0..runs.count()?).map(|number| Ok(runs.numbered(number)?.id)).collect::<Result<_>>()?;
    names.extend(view.state.refs.keys().chain(view.record().roots.keys()).cloned());
    names.extend(view.state.exchanged.iter().flat_map(|exchanged| exchanged.refs.keys().cloned()));
    names.extend(serde_json::to_string(&view.state.registry));
    if names.iter().any(|name| needle.is_in(name.as_bytes())) {
        let why = "The text is in a run's id, a branch's name or a mount's settings, which a purge cannot change. Nothing was changed.";
        return Err(Code::InvalidArgument.error(why));
    }
    Ok(())
}
