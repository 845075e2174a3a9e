//! Tells a run what somebody has made of the lines that its conversation wrote before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::conversation::lineage;
use super::file_work::{Bench, FileWork};
use super::outline::Link;
use super::work::Work;
use crate::checkout::{Comparison, Cut, Made, View};
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Blob, RunRecord};
use crate::task::Task;
use crate::text::Detail;

pub(super) const ATTACHMENT: &str = "told";

/// What a conversation has been told of. A run inherits it from the one that it continues.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Told {
    /// The run that has been told all.
    pub finished_for: Option<u64>,
    /// Each file as it then was, with the number of changes that the conversation had made to it.
    pub files: BTreeMap<WorkPath, (usize, Option<Blob>)>,
}

pub(super) struct Rejection {
    pub path: WorkPath,
    pub told: (usize, Option<Blob>),
    /// None if others have changed only their own lines.
    pub patch: Option<String>,
}

/// As of the run's start.
pub(super) fn rejections(view: &View, run: &RunRecord, told: &Told, task: &Task) -> Result<Vec<Rejection>> {
    let objects = &view.store.objects;
    let start = run.started_after.filter(|id| objects.contains(*id));
    if run.continues.is_none() || told.finished_for == Some(run.number) || start.is_none() || run.is_fork {
        return Ok(Vec::new());
    }
    let made = Made::default();
    let bench = Bench { blobs: made.beside(objects), task };
    let mut earlier = lineage(view, &run.id)?;
    earlier.pop();
    let tree = objects.tree_at(start)?;
    let mut rejections = Vec::new();
    for (path, file) in Work::load(view, earlier, bench)?.files {
        let Some([_, last]) = file.changes.last().filter(|it| it.is_on_branch).and_then(|it| it.blobs) else {
            continue;
        };
        let count = file.changes.len();
        let known = told.files.get(&path).filter(|(then, _)| *then == count).map_or(last, |(_, blob)| *blob);
        let now = tree.get(&path)?;
        if known.map(|blob| blob.id) != now.map(|blob| blob.id) && known.is_none_or(|blob| objects.contains(blob.id)) {
            rejections.push(Rejection { patch: patch(&file, [known, now], bench)?, path, told: (count, now) });
        }
    }
    Ok(rejections)
}

/// Of the pieces that alter the conversation's own.
fn patch(file: &FileWork, [known, now]: [Option<Blob>; 2], bench: Bench) -> Result<Option<String>> {
    let old = bench.blobs.with_content(known)?;
    let mut new = bench.blobs.with_content(now)?;
    let changes = file.changes.iter().filter(|change| change.is_on_branch).filter_map(|change| change.blobs);
    let links: Vec<Link> = changes.chain([[known, known]]).map(|blobs| Link { blobs, change: None }).collect();
    let cut = Cut::new(&file.path, &old, &new, bench.task);
    if let Some((pieces, (weave, _))) = cut.divisible().zip(file.weave(&links, bench)?) {
        let contested = weave.contested(pieces);
        if !contested.contains(&true) {
            return Ok(None);
        }
        new = now.map(|blob| (blob, pieces.with(|piece| contested[piece])));
    }
    Ok(Some(Comparison::Content { path: file.path.clone(), old, new }.diff(Detail::Patch, bench.task)?.patch))
}
