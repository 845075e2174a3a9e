//! Tells a run what somebody has made of the lines that its conversation wrote before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::conversation::lineage;
use super::file_work::{Bench, FileWork};
use super::outline::Link;
use super::work::Work;
use crate::checkout::{Comparison, Cut, Made, View};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Blob, RunRecord};
use crate::task::Task;
use crate::text::Detail;

pub(super) const ATTACHMENT: &str = "told";

/// What a conversation has been told of. A run inherits it from the one that it continues.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Told {
    /// The run that has been told all, and how many toggles it had then.
    pub finished_for: Option<(u64, usize)>,
    /// Each file as it then was, with the number of changes that the conversation had made to it.
    pub files: BTreeMap<WorkPath, (usize, Option<Blob>)>,
}

pub(super) struct Rejection {
    pub path: WorkPath,
    pub told: (usize, Option<Blob>),
    /// None if others have changed only their own lines.
    pub patch: Option<String>,
}

/// What `finished_for` is once the run has been told all.
pub(super) fn standing(view: &View, run: &RunRecord) -> Result<(u64, usize)> {
    Ok((run.number, view.runs()?.toggles(run)?.len()))
}

/// As of the run's start. Or as of now, if some of its own lines have been undone while it goes on.
pub(super) fn rejections(view: &View, run: &RunRecord, told: &Told, task: &Task) -> Result<Vec<Rejection>> {
    let objects = &view.store.objects;
    let standing = standing(view, run)?;
    let has_own = standing.1 > 0;
    let start = if has_own { view.head() } else { run.started_after.filter(|id| objects.contains(*id)) };
    if told.finished_for == Some(standing) || start.is_none() || run.is_fork {
        return Ok(Vec::new());
    }
    let made = Made::default();
    let bench = Bench { blobs: made.beside(objects), task };
    let mut earlier = lineage(view, &run.id)?;
    earlier.retain(|it| has_own || it.number != run.number);
    let tree = objects.tree_at(start)?;
    let mut rejections = Vec::new();
    for (path, file) in Work::load(view, earlier, bench)?.files {
        let own: Vec<[Option<Blob>; 2]> =
            file.changes.iter().filter(|it| it.is_on_branch).filter_map(|it| it.blobs).collect();
        let now = tree.get(&path)?;
        let since = told.files.get(&path).filter(|(count, _)| *count <= own.len());
        // Others have had the file after each of the conversation's changes, up to the next one.
        let mut patches = Vec::new();
        for count in since.map_or(1, |(count, _)| *count).max(1)..=own.len() {
            let known = since.filter(|(then, _)| *then == count).map_or(own[count - 1][1], |(_, blob)| *blob);
            let next = own.get(count).map_or(now, |[before, _]| *before);
            let [known_id, next_id] = [known, next].map(|blob| blob.map(|blob| blob.id));
            if known_id != next_id && known_id.is_none_or(|id| objects.contains(id)) {
                patches.push(patch(&file, &own[..count], [known, next], bench)?);
            }
        }
        if !patches.is_empty() {
            let patch = patches.into_iter().flatten().reduce(|all, next| all + &next);
            rejections.push(Rejection { path, told: (own.len(), now), patch });
        }
    }
    Ok(rejections)
}

/// Of the pieces that alter the conversation's own.
fn patch(
    file: &FileWork,
    own: &[[Option<Blob>; 2]],
    [known, now]: [Option<Blob>; 2],
    bench: Bench,
) -> Result<Option<String>> {
    let old = bench.blobs.with_content(known)?;
    let mut new = bench.blobs.with_content(now)?;
    let links: Vec<Link> =
        own.iter().copied().chain([[known, known]]).map(|blobs| Link { blobs, change: None }).collect();
    let cut = Cut::new(&file.path, &old, &new, bench.task);
    // Of a file that is too long to weave, the model is told the whole change.
    let woven =
        file.weave(&links, bench).or_else(|error| if error.code == Code::TooLarge { Ok(None) } else { Err(error) })?;
    if let Some((pieces, (weave, _))) = cut.divisible().zip(woven) {
        let contested = weave.contested(pieces);
        if !contested.contains(&true) {
            return Ok(None);
        }
        new = now.map(|blob| (blob, pieces.with(|piece| contested[piece])));
    }
    Ok(Some(Comparison::Content { path: file.path.clone(), old, new }.diff(Detail::Patch, bench.task)?.patch))
}
