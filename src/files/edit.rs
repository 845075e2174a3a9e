//! `edit` and `editMany`: changes worked out from a file's text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::acting::{change, writable};
use super::batch::Batch;
use super::batch::{Edited, check_count, with_patch};
use crate::boundary::{Place, Want};
use crate::checkout::{Context, OpenRun, Receipt, Txn, View};
use crate::error::{Error, Result};
use crate::options::{Encoded, Guard, Preview};
use crate::path::WorkPath;
use crate::store::Id;
use crate::text::{self, Count, TextEdit};

#[derive(Serialize, TS)]
#[ts(export)]
pub struct EditedFile {
    #[serde(flatten)]
    pub edited: Edited,
    pub path: WorkPath,
    pub size: usize,
    pub hash: Id,
}

fn max_size(txn: &Txn, path: &WorkPath) -> u64 {
    txn.view.gate.find(path.mount()).map_or(0, |mount| mount.max_file_size())
}

fn edit_name(index: usize) -> String {
    format!("edits[{index}]")
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct EditOptions {
    /// Replaces every match, and not only the one.
    pub replace_all: Option<bool>,
    #[serde(flatten)]
    pub guard: Guard,
    #[serde(flatten)]
    pub encoded: Encoded,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(export, optional_fields)]
pub struct Edit {
    pub path: String,
    pub old_string: String,
    pub new_string: String,
    /// How often `oldString` must match. Default 1.
    pub occurrences: Option<usize>,
}

impl AsMut<Receipt> for EditedFile {
    fn as_mut(&mut self) -> &mut Receipt {
        &mut self.edited.receipt
    }
}

pub fn edit(cx: &Context, path: &str, old_string: &str, new_string: &str, options: EditOptions) -> Result<EditedFile> {
    let encoding = options.encoded.charset()?;
    let Guard { if_hash, force, preview } = &options.guard;
    let check =
        |view: &View, run: Option<&OpenRun>| writable(cx, view, run, path, Want::Content)?.expect_file_or_nothing();
    let file = change(cx, preview, check, |txn| {
        let place = writable(cx, &txn.view, txn.run, path, Want::Content)?;
        let mut batch = Batch::default();
        if *force == Some(true) {
            batch.open_by_force(txn, &place)?;
        }
        let path = place.path();
        let old = batch.open(txn, &place)?.new.take();
        txn.check_hashes()?;
        if_hash.as_ref().map_or(Ok(()), |hash| txn.check_hash(path, hash.as_deref()))?;
        let old = old.ok_or_else(|| txn.view.gate.not_found(&place, &txn.view))?;

        let count = if options.replace_all == Some(true) { Count::All } else { Count::Exactly(1) };
        let edit = TextEdit { index: 0, old: old_string, new: new_string, count };
        let outcome = text::apply_edits(&old, &[edit], encoding, max_size(txn, path), &cx.task);
        let Some(bytes) = batch.note(path, 0, outcome) else { return Err(batch.faults.swap_remove(0).1) };
        let size = bytes.len();
        let hash = Id::of_blob(&bytes)?;
        batch.open(txn, &place)?.new = Some(bytes);
        Ok(EditedFile { edited: batch.apply(txn, "edit")?, path: path.clone(), size, hash })
    })?;
    Ok(EditedFile { edited: with_patch(file.edited)?, ..file })
}

pub fn edit_many(cx: &Context, edits: &[Edit], preview: Preview) -> Result<Edited> {
    check_count(edits.len(), "edits")?;
    let sort = |view: &View, run: Option<&OpenRun>, batch: &mut Batch| {
        let mut places = BTreeMap::new();
        let mut by_file = BTreeMap::<WorkPath, (Place, Vec<TextEdit>)>::new();
        for (index, edit) in edits.iter().enumerate() {
            match places.entry(&edit.path).or_insert_with(|| writable(cx, view, run, &edit.path, Want::Content)) {
                Ok(place) => {
                    let count = Count::Exactly(edit.occurrences.unwrap_or(1));
                    let (_, edits) = by_file.entry(place.path().clone()).or_insert_with(|| (place.clone(), Vec::new()));
                    edits.push(TextEdit { index, old: &edit.old_string, new: &edit.new_string, count });
                }
                Err(error) => batch.fault(index, error.clone())?,
            }
        }
        Ok::<_, Error>(by_file)
    };
    let check = |view: &View, run: Option<&OpenRun>| {
        let mut batch = Batch::default();
        if sort(view, run, &mut batch)?.is_empty() { batch.refusal(edit_name) } else { Ok(()) }
    };
    let edited = change(cx, &preview, check, |txn| {
        txn.check_hashes()?;
        let mut batch = Batch::default();
        let by_file = sort(&txn.view, txn.run, &mut batch)?;
        // Take in all the files' disk copies as one version. A file that cannot be read is reported below.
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
                        batch.note(&path, 0, text::apply_edits(&old, &edits, None, max_size(txn, &path), &cx.task))
                }
                Err(error) => edits.iter().try_for_each(|edit| batch.fault(edit.index, error.clone()))?,
            }
        }
        cx.task.check()?;
        batch.refusal(edit_name)?;
        batch.apply(txn, "edit")
    });
    with_patch(edited?)
}
