//! Who last wrote each line of a file.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::boundary::Want;
use crate::checkout::{Blobs, Context, Version, View};
use crate::error::{Code, Result};
use crate::options::{Abortable, At};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{Blob, Commit, Delta, Id, Source};
use crate::task::Task;
use crate::text::{self, LineEdit, Origins};

/// How many of the files that a version deleted are compared with one that it made.
const MOST_RENAME_CANDIDATES: usize = 100;
/// Of the versions that one thread holds at once.
const MOST_BYTES_PER_TURN: usize = 4 << 20;
const MOST_VERSIONS_PER_TURN: usize = 32;
/// Of all threads together, since a line takes some 60 bytes however short it is.
const MOST_LINES_AT_ONCE: usize = 4_000_000;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[ts(export, optional_fields)]
pub struct BlameOptions {
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub abortable: Abortable,
}

/// Lines from 1, both included, and the version that wrote them.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Blamed {
    from_line: usize,
    to_line: usize,
    #[serde(flatten)]
    version: Version,
}

/// A version that changed the file, with the file's name and content there.
struct Stage {
    commit: Commit,
    path: WorkPath,
    blob: Option<Blob>,
}

impl Stage {
    fn content(&self) -> Option<Id> {
        self.blob.map(|blob| blob.id)
    }
}

pub fn blame(cx: &Context, given: &str, options: BlameOptions) -> Result<Vec<Blamed>> {
    let path = match &options.past.at {
        Some(_) => cx.view()?.gate.judge_by_name(given, |_| false)?,
        None => take_in(cx, given)?,
    };
    let view = cx.view()?;
    let blobs = Blobs::from(&view.store.objects);
    let start = options.past.at.as_deref().map_or(Ok(view.head()), |at| view.version(at).map(|it| Some(it.id)))?;
    let Some(blob) = blobs.objects.tree_at(start)?.get(&path)? else {
        return Err(path.error(Code::NotFound, "is no file of that version. History does not have ignored files."));
    };
    let bytes = blobs.read(blob.id)?;
    text::detect(&bytes, true).map_err(|error| error.about(&path))?;

    let mut stages = stages(&view, start, path, &cx.task)?;
    stages.reverse();
    let contents: Vec<Option<Blob>> = [None].into_iter().chain(stages.iter().map(|stage| stage.blob)).collect();
    let per_turn = (MOST_BYTES_PER_TURN / bytes.len().max(1)).clamp(1, MOST_VERSIONS_PER_TURN);
    let edits_from = |first: &usize| {
        let turn = &contents[*first..contents.len().min(first + per_turn + 1)];
        Ok(LineEdit::along(&turn.iter().map(|blob| blobs.content(*blob)).collect::<Result<Vec<_>>>()?, &cx.task))
    };
    let mut origins = Origins::default();
    // A file that is brought back just as it was has the origins that it had then.
    let mut restored: foldhash::HashMap<Option<Id>, Option<Vec<u32>>> =
        stages.iter().filter(|stage| brings_back(&stage.commit)).map(|stage| (stage.content(), None)).collect();
    let turns: Vec<usize> = (0..stages.len()).step_by(per_turn).collect();
    let lines_per_turn = (text::count_newlines(&bytes) + 1) * per_turn;
    let turns_at_once = (MOST_LINES_AT_ONCE / lines_per_turn).clamp(1, 2 * rayon::current_num_threads());
    for round in turns.chunks(turns_at_once) {
        let edits: Vec<Vec<LineEdit>> = pool::for_reads(|| round.par_iter().map(edits_from).collect::<Result<_>>())?;
        cx.task.check()?;
        for (at, edit) in (round[0]..).zip(edits.iter().flatten()) {
            let brings_back = brings_back(&stages[at].commit);
            origins.apply(edit, at as u32, brings_back);
            match restored.get_mut(&stages[at].content()) {
                Some(Some(lines)) if brings_back => origins.lines.clone_from(lines),
                Some(lines) => *lines = Some(origins.lines.clone()),
                None => {}
            }
        }
    }

    let runs = view.runs()?;
    let mut to_line = 0;
    let blamed = |lines: &[u32]| {
        let Stage { commit, path, .. } = &stages[lines[0] as usize];
        to_line += lines.len();
        Ok(Blamed {
            from_line: to_line - lines.len() + 1,
            to_line,
            version: Version::claimed(commit, &view.gate, &runs, Some(path))?,
        })
    };
    origins.lines.chunk_by(|a, b| a == b).map(blamed).collect()
}

/// Refuses a file whose disk's copy history cannot have, since its lines would be other ones.
fn take_in(cx: &Context, given: &str) -> Result<WorkPath> {
    let view = cx.view()?;
    let place = view.locate(given, Want::Content)?;
    place.expect_file_or_nothing()?;
    if !place.exists() {
        return Err(view.gate.not_found(&place, &view));
    }
    cx.transact(|txn| {
        cx.checkout.store_disk_changes(txn)?;
        if txn.tree().get(place.path())?.is_some() && txn.view.draft(place.path()).is_none() {
            txn.store_disk_copy(place.path())?;
            txn.restorable(place.path())?;
        }
        Ok(place.path().clone())
    })
}

/// An undo, a redo, a revert or a restore. A fork's merge has a run.
fn brings_back(commit: &Commit) -> bool {
    commit.label.source == Source::History && commit.label.run.is_none()
}

/// Newest first, and through renames.
fn stages(view: &View, start: Option<Id>, path: WorkPath, task: &Task) -> Result<Vec<Stage>> {
    let objects = &view.store.objects;
    let mut stages = Vec::new();
    let mut next = Some((start, path));
    while let Some((start, path)) = next.take() {
        objects.visit_changes_of(start, &path, task, |commit| {
            let blob = objects.tree(Some(commit.tree)).get(&path)?;
            let created = if objects.tree_at(commit.parent)?.get(&path)?.is_none() { blob } else { None };
            let is_back = created.is_some() && brings_back(&commit) && last_had(view, &commit, &path, task)? == blob;
            next = created
                .filter(|_| !is_back)
                .map(|blob| renamed_from(view, &commit, blob, task))
                .transpose()?
                .flatten()
                .map(|old| (commit.parent, old));
            let goes_on = created.is_none() || (next.is_none() && brings_back(&commit));
            stages.push(Stage { commit, path: path.clone(), blob });
            Ok(goes_on)
        })?;
    }
    Ok(stages)
}

/// The file as it was when it was last deleted before `commit`.
fn last_had(view: &View, commit: &Commit, path: &WorkPath, task: &Task) -> Result<Option<Blob>> {
    let objects = &view.store.objects;
    let mut last = None;
    objects.visit_changes_of(commit.parent, path, task, |deletion| {
        last = objects.tree_at(deletion.parent)?.get(path)?;
        Ok(false)
    })?;
    Ok(last)
}

fn renamed_from(view: &View, commit: &Commit, blob: Blob, task: &Task) -> Result<Option<WorkPath>> {
    let objects = &view.store.objects;
    let Some(parent) = commit.parent else { return Ok(None) };
    let deltas = view.deltas(objects.tree_at(Some(parent))?, objects.tree(Some(commit.tree)), None)?;
    let gone = |Delta { path, old, new }| Some((path, old.filter(|_| new.is_none())?));
    let mut deleted: Vec<(WorkPath, Blob)> = deltas.into_iter().filter_map(gone).collect();
    deleted.sort_by_key(|(_, old)| old.id != blob.id);
    let bytes = objects.blob(blob.id)?;
    for (path, old) in deleted.into_iter().take(MOST_RENAME_CANDIDATES) {
        if text::is_similar(&objects.blob(old.id)?, &bytes, task) {
            return Ok(Some(path));
        }
    }
    Ok(None)
}
