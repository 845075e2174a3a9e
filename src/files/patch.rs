//! `applyPatch`.

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::acting::{change, writable};
use super::batch::Batch;
use super::batch::{Edited, check_count, with_patch};
use super::unseen::spare_unseen;
use crate::boundary::{Place, Want};
use crate::checkout::{Context, OpenRun, Txn, View};
use crate::error::{Code, Result};
use crate::options::Preview;
use crate::text::{self, FilePatch};

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct PatchOptions {
    /// The folder that the patch's paths are relative to.
    pub path: Option<String>,
    #[serde(flatten)]
    pub preview: Preview,
}

pub fn apply_patch(cx: &Context, patch: &str, options: PatchOptions) -> Result<Edited> {
    let patches = text::parse_patch(patch)?;
    check_count(patches.iter().map(|patch| patch.hunk_count().max(1)).sum(), "hunks")?;
    let base = options.path.as_deref().filter(|base| !base.is_empty());
    let settled = |view: &View| settle_names(view, &patches, base, cx.is_for_model());
    let check = |view: &View, run: Option<&OpenRun>| {
        let patches = settled(view)?;
        let mut batch = Batch::default();
        for (index, patch) in numbered(&patches) {
            ends(cx, view, run, base, patch).map(drop).or_else(|error| batch.fault(index, error))?;
        }
        if batch.faults.len() == patches.len() { batch.refusal(hunk_name) } else { Ok(()) }
    };
    let edited = change(cx, &options.preview, check, |txn| {
        let patches = settled(&txn.view)?;
        let mut batch = Batch::default();
        let ends: Vec<_> = patches.iter().map(|patch| ends(cx, &txn.view, txn.run, base, patch)).collect();
        let places = ends.iter().flatten().flatten().flatten().filter(|place| !place.is_dir());
        _ = txn.store_disk_copies(&places.map(|place| place.path().clone()).collect::<Vec<_>>());
        if cx.is_for_model() {
            let deleted = ends.iter().flatten().filter_map(|[from, to]| from.as_ref().filter(|_| to.is_none()));
            let mut deleted: Vec<_> = deleted.map(|place| (place.path(), txn.held(place.path()))).collect();
            deleted.retain(|(_, held)| held.exists());
            spare_unseen(cx, txn, &deleted)?;
        }
        txn.check_hashes()?;
        for ((index, patch), ends) in numbered(&patches).zip(ends) {
            ends.and_then(|ends| patch_file(txn, &mut batch, index, patch, ends))
                .or_else(|error| batch.fault(index, error))?;
        }
        cx.task.check()?;
        batch.refusal(hunk_name)?;
        batch.apply(txn, "patch")
    });
    with_patch(edited?)
}

fn hunk_name(index: usize) -> String {
    format!("Hunk {}", index + 1)
}

/// The file that a patch starts from, and the one that it leads to.
fn ends(
    cx: &Context,
    view: &View,
    run: Option<&OpenRun>,
    base: Option<&str>,
    patch: &FilePatch,
) -> Result<[Option<Place>; 2]> {
    let full = |path: &String| beneath(base, path);
    let is_removed = patch.from != patch.to && !patch.copy;
    let from = patch.from.as_ref().map(|from| match patch.copy {
        true => view.locate(&full(from), Want::Content),
        false => writable(cx, view, run, &full(from), if is_removed { Want::Entry } else { Want::Content }),
    });
    let to = patch.to.as_ref().map(|to| writable(cx, view, run, &full(to), Want::Content));
    Ok([from.transpose()?, to.transpose()?])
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
