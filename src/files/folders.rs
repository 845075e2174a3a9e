//! `mkdir` and `delete`.

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::acting::{acting, change, label, writable};
use super::contents::{Contents, check_keepable, contents, refuse_root, store_disk_entry};
use super::unseen::spare_unseen;
use crate::boundary::{Found, Ignoring, Place, Probe, Reason, Walk, Want};
use crate::checkout::{Context, FileChange, Held, How, New, OpenRun, Receipt, Txn, View};
use crate::error::{Code, Result};
use crate::options::Guard;
use crate::path::MAX_DEPTH;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct DeleteOptions {
    /// Needed for a folder that is not empty.
    pub recursive: Option<bool>,
    #[serde(flatten)]
    pub guard: Guard,
}

pub fn mkdir(cx: &Context, path: &str) -> Result<()> {
    // None if it is there already.
    let missing = |view: &View, run: Option<&OpenRun>| {
        let place = writable(cx, view, run, path, Want::Directory)?;
        let is_free_on_disk = || matches!(view.gate.probe_any(place.path()), Ok(Probe::At(it) | Probe::Alias(it)) if matches!(it.found(), Found::Missing));
        match place.found() {
            Found::Dir(Some(_)) => Ok(None),
            _ if place.path().depth() > MAX_DEPTH => {
                Err(place.error(Code::TooLarge, "is deeper than the limit of 256 folders. Use a shallower path."))
            }
            Found::Dir(None) | Found::Missing if is_free_on_disk() => Ok(Some(place.path().clone())),
            Found::Dir(None) | Found::Missing | Found::Blocked(_) => Err(place.blocked()),
            _ => Err(place.error(Code::Exists, "is a file already. Choose another name, or delete it first.")),
        }
    };
    acting(cx, || {
        let view = cx.view()?;
        if missing(&view, cx.open_run(&view)?.as_ref())?.is_none() {
            return Ok(());
        }
        cx.transact(|txn| txn.make_folders(missing(&txn.view, txn.run)?.into_iter().collect()))
    })
}

pub fn delete(cx: &Context, path: &str, options: DeleteOptions) -> Result<Receipt> {
    let force = options.guard.force == Some(true);
    let check = |view: &View, run: Option<&OpenRun>| refuse_root(&writable(cx, view, run, path, Want::Entry)?);
    change(cx, &options.guard.preview, check, |txn| {
        let place = writable(cx, &txn.view, txn.run, path, Want::Entry)?;
        let path = place.path();
        let mut how = How::new(label("delete", &[place.path()]));
        let held = if place.is_dir() { Held::Absent } else { store_disk_entry(txn, &place)? };
        if options.guard.if_hash.is_none() && held.exists() {
            spare_unseen(cx, txn, &[(path, held)])?;
        }
        txn.check_hashes()?;
        if place.is_dir() && options.guard.if_hash.is_some() {
            return Err(
                place.error(Code::Stale, "is a folder, and `ifHash` expects a file or nothing. Nothing was changed.")
            );
        }
        options.guard.if_hash.as_ref().map_or(Ok(()), |hash| txn.check_hash(path, hash.as_deref()))?;
        if !place.is_dir() {
            if !held.exists() {
                return Err(txn.view.gate.not_found(&place, &txn.view));
            }
            check_keepable(txn, &place, &held, force)?;
            return txn.apply(vec![FileChange { path: path.clone(), before: held, after: New::Absent }], how);
        }
        if options.recursive != Some(true) && !is_empty(txn, &place)? {
            return Err(place
                .error(Code::NotEmpty, "is a directory that is not empty. Pass `recursive` to delete what it holds."));
        }
        let mount = txn.view.gate.mount(path.mount())?.clone();
        // A draft can only delete what history holds.
        let force = force && !mount.keeps_drafts();
        let Contents { files, dirs, mut passed_over, .. } =
            contents(txn, &place, if force { Ignoring::Mark } else { Ignoring::BeneathStart })?;
        let mut edits = Vec::new();
        for (path, before, _) in files {
            match before {
                Held::Opaque(_) if !force && mount.has_history() => passed_over.add(mount.name(), Reason::TooLarge),
                Held::Unkept(blob) if blob.link && txn.view.gate.link_is_hidden(&path, &txn.view) => {}
                _ => edits.push(FileChange { path, before, after: New::Absent }),
            }
        }
        let doomed: Vec<_> = edits.iter().map(|edit| (&edit.path, edit.before)).collect();
        spare_unseen(cx, txn, &doomed)?;
        let emptied = edits.iter().flat_map(|edit| edit.path.ancestors().skip(path.depth()));
        how.folders.prune = dirs.into_iter().map(|(dir, _)| dir).chain(emptied).collect();
        Ok(Receipt { passed_over, ..txn.apply(edits, how)? })
    })
}

fn is_empty(txn: &Txn, dir: &Place) -> Result<bool> {
    let walked = Walk { ignoring: Ignoring::Mark, recursive: false, ..Walk::new(&txn.view.gate, &txn.view, txn.task) }
        .run(dir)?;
    Ok(walked.entries.is_empty() && !walked.met_fence() && walked.passed_over.iter().next().is_none())
}
