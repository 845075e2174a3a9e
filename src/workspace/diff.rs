//! The diff between two versions, and those of a run and of a fork.

use super::handle::Handle;
use super::history::past_scope;
use super::request;
use super::undo::Only;
use crate::checkout::{Comparison, FileDiff, MAX_DIFF_BYTES, View};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::Delta;
use crate::task::Task;
use crate::text::Detail;

impl Handle {
    pub fn diff(&self, request: request::Diff, task: &Task) -> Result<Vec<FileDiff>> {
        let view = self.view()?;
        let tree_of = |name: &str| self.version(&view, name).map(|version| view.store.objects.tree(Some(version.tree)));
        let from = request
            .from
            .as_deref()
            .ok_or_else(|| Code::InvalidArgument.error("`from` is required. `log` lists the versions."));
        let from = tree_of(from?)?;
        let to = request.to.as_deref().map(tree_of).transpose()?;
        let scope = past_scope(&view, request.path.as_deref(), &[from, to.map_or_else(|| view.tree(), Ok)?])?;
        let taker = if view.checkout().fork.is_some() { self.clone() } else { self.as_host() };
        let present = || taker.transact(task, |txn, _| self.store_disk_changes(txn).map(|_| txn.tree().root()));
        let to = to.map_or_else(|| present().map(|root| view.store.objects.tree(root)), Ok)?;
        diffs_of_deltas(&view, view.deltas(from, to, scope.as_ref())?, &request, task)
    }

    /// A run's changes, or those of a fork that are not merged yet.
    pub fn run_diff(&self, request: request::Diff, task: &Task) -> Result<Vec<FileDiff>> {
        if request.from.is_some() || request.to.is_some() {
            return Err(Code::InvalidArgument.error("This diff takes no versions. The workspace's `diff` does."));
        }
        let view = self.view()?;
        if view.checkout().fork.is_none() {
            return self.diff_of_run(&view, &request, task);
        }
        let mut deltas = self.unmerged_deltas(task)?;
        let only =
            request.only(&view, |dir| deltas.iter().any(|delta| delta.path != *dir && delta.path.is_within(dir)))?;
        deltas.retain(|delta| only.admits(&delta.path));
        diffs_of_deltas(&view, deltas, &request, task)
    }
}

fn diffs_of_deltas(view: &View, deltas: Vec<Delta>, request: &request::Diff, task: &Task) -> Result<Vec<FileDiff>> {
    let files = deltas.iter().map(|delta| (&delta.path, delta));
    request.work_out(files, |_, delta| Comparison::of(&view.store.objects, delta).map(Some), task)
}

impl request::Diff {
    pub(super) fn only(&self, view: &View, is_known_dir: impl Fn(&WorkPath) -> bool) -> Result<Only> {
        Only::new(view, &self.path.clone().map(|path| vec![path]), is_known_dir)
    }

    /// `files` are in order of path. Each is read only when its turn comes.
    pub(super) fn work_out<'a, T>(
        &self,
        files: impl Iterator<Item = (&'a WorkPath, T)>,
        compare: impl Fn(&WorkPath, T) -> Result<Option<Comparison>>,
        task: &Task,
    ) -> Result<Vec<FileDiff>> {
        let detail = if self.stat == Some(true) { Detail::Counts } else { Detail::Patch };
        let mut diffs = Vec::new();
        let mut bytes = 0;
        for (path, file) in files.skip_while(|(path, _)| Some(path.as_str()) < self.first_file.as_deref()) {
            let Some(comparison) = compare(path, file)? else { continue };
            let diff = comparison.diff(detail, task)?;
            bytes += diff.patch.len();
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
