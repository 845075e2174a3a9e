//! Keeps a model from overwriting or deleting a change that it has not seen.

use crate::checkout::{Comparison, Context, Held, Txn};
use crate::error::{Code, Error, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Blob, Glimpse, Id};
use crate::text::Detail;

/// A model that is shown less than all of a change is told to read the file.
const MAX_SHOWN_BYTES: usize = 8000;
/// Bounds the diff, because the store's lock is held while it is worked out.
const MAX_COMPARED_BYTES: usize = 4 << 20;

/// Remembers what this run's model is being shown.
pub fn note_shown(cx: &Context, glimpse: Glimpse) -> Result<()> {
    let run = cx.run(&cx.view()?)?;
    if let Some(run) = run.filter(|run| run.ended_at.is_none()) {
        cx.checkout.shared.add_glimpses(run.number, cx.tool_call.as_deref(), &[glimpse]);
    }
    Ok(())
}

/// Refuses, with the change, if one of the files is no longer what this run's model saw. It has then seen the
/// change, so its next try goes through. The answer to a dry run may never reach it, and does not count.
pub(super) fn spare_unseen(cx: &Context, txn: &mut Txn, files: &[(&WorkPath, Held)]) -> Result<()> {
    if !cx.is_for_model() || txn.run.is_none() || files.is_empty() {
        return Ok(());
    }
    let run = cx.own_run(&txn.view)?;
    let seen = cx.store().seen_by(&run, txn.runs()?, cx.tool_call.as_deref())?;
    let mut changed = Vec::new();
    for &(path, held) in files {
        let Some(&then) = seen.get(path) else { continue };
        let now = txn.hash(path, &held)?;
        changed.extend((now != then).then_some(Changed { path, then, now, held }));
    }
    if changed.is_empty() {
        return Ok(());
    }
    let refusal = refusal(cx, txn, &changed);
    if !txn.preview.is_dry_run() {
        let shown: Vec<Glimpse> = changed.iter().map(|file| Glimpse::Whole(file.path.clone(), file.now)).collect();
        cx.checkout.shared.add_glimpses(run.number, cx.tool_call.as_deref(), &shown);
    }
    Err(refusal)
}

fn refusal(cx: &Context, txn: &Txn, changed: &[Changed]) -> Error {
    let mut room = MAX_SHOWN_BYTES;
    let mut shown = String::new();
    for file in changed {
        let patch = patch_of(cx, txn, file).filter(|patch| patch.len() <= room);
        room -= patch.as_ref().map_or(0, String::len);
        shown += &patch.unwrap_or_else(|| format!("Read {} to see its change.\n", quoted(file.path.as_str())));
    }
    let rest = format!(
        "{}has changed since you last read or wrote it, so nothing was done. Take the change into \
         account, and call again.\n{}",
        if changed.len() > 1 { "(among others) " } else { "" },
        shown.trim_end_matches('\n')
    );
    changed[0].path.error(Code::Stale, &rest)
}

/// None where a side is not at hand, or is no text.
fn patch_of(cx: &Context, txn: &Txn, Changed { path, then, now, held }: &Changed) -> Option<String> {
    let copy_of = |hash| cx.checkout.shared.copies.lock().get(hash).cloned();
    let old = match *then {
        Some(hash) => copy_of(hash).or_else(|| txn.objects().blob(hash).ok())?,
        None => Vec::new(),
    };
    let new = txn.view.bytes(path, held).ok().filter(|_| held.file_mode().is_some() || !held.exists())?;
    let blob = |hash: &Option<Id>| hash.map(|hash| Blob::file(hash, 0o644));
    // The refusal drops the transaction, so history will not have these bytes. Keep them for the next refusal's diff.
    now.inspect(|hash| cx.checkout.shared.copies.lock().keep(*hash, new.clone()));
    let comparison =
        Comparison::Content { path: (*path).clone(), old: blob(then).zip(Some(old)), new: blob(now).zip(Some(new)) };
    let diff = (comparison.size() <= MAX_COMPARED_BYTES).then(|| comparison.diff(Detail::Patch, txn.task))?.ok()?;
    (!diff.binary).then_some(diff.patch)
}

struct Changed<'a> {
    path: &'a WorkPath,
    then: Option<Id>,
    now: Option<Id>,
    held: Held,
}
