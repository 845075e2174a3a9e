//! Runs that continue one another.

use super::summary::RunSummary;
use crate::checkout::{Context, View};
use crate::error::Result;
use crate::store::RunRecord;

/// The run and all that it continues, oldest first.
pub fn lineage(view: &View, id: &str) -> Result<Vec<RunRecord>> {
    let mut runs = vec![view.run(id)?];
    while let Some((earlier, _)) = runs.last().and_then(|run| run.continues.as_ref()) {
        runs.push(view.run(earlier)?);
    }
    // A fork's changes reach the workspace by its merge, and are no turn to undo.
    Ok(runs.into_iter().rev().filter(|run| !run.is_fork || run.id == id).collect())
}

pub fn conversation(cx: &Context, id: &str) -> Result<Vec<RunSummary>> {
    Ok(lineage(&cx.view()?, id)?.into_iter().map(RunSummary::from).collect())
}
