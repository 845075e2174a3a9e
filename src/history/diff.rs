//! The diff between two versions, and what every diff shares.

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::scope::{Only, past_scope};
use crate::checkout::{Comparison, Context, FileDiff, Hunk, MAX_DIFF_BYTES, View};
use crate::error::{Code, Result};
use crate::options::Abortable;
use crate::path::WorkPath;
use crate::store::Delta;
use crate::task::Task;
use crate::text::Detail;

/// The patches of one diff may come to 128 MiB. Past that it is `too_large`.
#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct DiffOptions {
    /// Only this file or folder.
    pub path: Option<String>,
    /// Counts only: each `patch` is empty.
    pub stat: Option<bool>,
    /// Gives each file its `hunks`.
    pub hunks: Option<bool>,
    #[serde(flatten)]
    pub abortable: Abortable,
    /// For a tool's page: the file to start with.
    #[serde(skip)]
    pub first_file: Option<String>,
    /// For a tool's page: the bytes of patches after which to stop.
    #[serde(skip)]
    pub enough_bytes: Option<usize>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct VersionDiffOptions {
    /// A version id or a branch name. Default: the present.
    pub to: Option<String>,
    #[serde(flatten)]
    pub diff: DiffOptions,
}

pub fn diff(cx: &Context, from: Option<&str>, options: VersionDiffOptions) -> Result<Vec<FileDiff>> {
    let view = cx.view()?;
    let tree_of = |name: &str| view.version(name).map(|version| view.store.objects.tree(Some(version.tree)));
    let from = from.ok_or_else(|| Code::InvalidArgument.error("`from` is required. `log` lists the versions."));
    let from = tree_of(from?)?;
    let to = options.to.as_deref().map(tree_of).transpose()?;
    let scope = past_scope(&view, options.diff.path.as_deref(), &[from, to.map_or_else(|| view.tree(), Ok)?])?;
    // Changes on a fork's disk are credited to the fork. Those on the workspace's disk are credited to no run.
    let taker = if cx.checkout.is_fork() { cx.clone() } else { cx.as_host() };
    let present = || taker.transact(|txn| cx.checkout.store_disk_changes(txn).map(|_| txn.tree().root()));
    let to = to.map_or_else(|| present().map(|root| view.store.objects.tree(root)), Ok)?;
    diffs_of_deltas(&view, view.deltas(from, to, scope.as_ref())?, &options.diff, &cx.task)
}

pub fn diffs_of_deltas(view: &View, deltas: Vec<Delta>, options: &DiffOptions, task: &Task) -> Result<Vec<FileDiff>> {
    let files = deltas.iter().map(|delta| (&delta.path, delta));
    options.work_out(files, |_, delta| Comparison::of(&view.store.objects, delta).map(|it| Some((it, None))), task)
}

impl DiffOptions {
    pub fn only(&self, view: &View, is_known_dir: impl Fn(&WorkPath) -> bool) -> Result<Only> {
        Only::new(view, &self.path.clone().map(|path| vec![path]), is_known_dir)
    }

    /// `files` are in order of path. Each is read only when its turn comes. `compare` may know the hunks already.
    pub fn work_out<'a, T>(
        &self,
        files: impl Iterator<Item = (&'a WorkPath, T)>,
        compare: impl Fn(&WorkPath, T) -> Result<Option<(Comparison, Option<Vec<Hunk>>)>>,
        task: &Task,
    ) -> Result<Vec<FileDiff>> {
        let detail = if self.stat == Some(true) { Detail::Counts } else { Detail::Patch };
        let mut diffs = Vec::new();
        let mut bytes = 0;
        for (path, file) in files.skip_while(|(path, _)| Some(path.as_str()) < self.first_file.as_deref()) {
            let Some((comparison, hunks)) = compare(path, file)? else { continue };
            let hunks =
                (self.hunks == Some(true)).then(|| hunks.map_or_else(|| comparison.hunks(task), Ok)).transpose()?;
            let diff = FileDiff { hunks, ..comparison.diff(detail, task)? };
            // Count each line's `String` too, which for a short line is larger than its text.
            let lines = diff.hunks.iter().flatten().flat_map(|hunk| &hunk.text.lines);
            bytes += diff.patch.len() + lines.map(|line| line.len() + size_of::<String>()).sum::<usize>();
            diffs.push(diff);
            if self.enough_bytes.is_some_and(|enough| bytes > enough) {
                break;
            }
            if bytes > MAX_DIFF_BYTES {
                return Err(Code::TooLarge.error(
                    "The diff is over the limit of 128 MiB. Ask for counts with `stat`, or for a part with `path`.",
                ));
            }
        }
        Ok(diffs)
    }
}
