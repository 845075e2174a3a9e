//! Some runs' changes, and nobody else's.

use super::file_work::{Bench, FileWork};
use super::work::{Work, find_runs};
use crate::checkout::{Comparison, Context, FileDiff, Made};
use crate::error::Result;
use crate::history::DiffOptions;
use crate::path::WorkPath;

/// From each file as it would be without them, to what they last made it.
pub fn diff_of_runs(cx: &Context, ids: &[String], options: DiffOptions) -> Result<Vec<FileDiff>> {
    let cx = &cx.as_host();
    let runs = find_runs(&cx.view()?, ids)?;
    // A job's latest changes, or those of a command that ended beside a busy lock, are not in history yet.
    let is_behind = cx.store().authors.read()?.iter().any(|posted| {
        (posted.is_job || posted.is_late) && runs.iter().any(|run| posted.author.run_number() == Some(run.number))
    });
    if is_behind {
        cx.transact(|txn| cx.checkout.store_disk_changes(txn))?;
    }
    let view = &cx.view()?;
    let objects = &view.store.objects;
    let work = Work::load(view, find_runs(view, ids)?, Bench { blobs: objects.into(), task: &cx.task })?;
    let only = options.only(view, |dir| work.has_files_beneath(dir))?;
    let wants_hunks = options.hunks == Some(true);
    let compare = |path: &WorkPath, file: &FileWork| {
        let made = Made::default();
        let bench = Bench { blobs: made.beside(objects), task: &cx.task };
        let outline = file.outline(wants_hunks, bench)?;
        if outline.old == outline.new {
            return Ok(None);
        }
        let hunks = wants_hunks.then(|| file.hunks(&outline, bench)).transpose()?;
        let old = bench.blobs.with_content(outline.old)?;
        let new = bench.blobs.with_content(outline.new)?;
        Ok(Some((Comparison::Content { path: path.clone(), old, new }, hunks.map(|hunks| hunks.shown))))
    };
    options.work_out(work.files.iter().filter(|(path, _)| only.admits(path)), compare, &cx.task)
}
