//! Takes a branch's latest commit back. Its lines stay on disk, uncommitted again.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::repository::{Files, Listing, Repository, top_of};
use crate::checkout::{Context, Made, Step};
use crate::error::{Code, Result};
use crate::git_program::Git;
use crate::options::Abortable;
use crate::path::quoted;
use crate::runs::Bench;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[ts(export, optional_fields)]
pub struct UncommitOptions {
    /// One of the commit's `changes`, by which its repository is found.
    pub path: String,
    /// As it was given to `commit`.
    pub branch: Option<String>,
    #[serde(flatten)]
    pub abortable: Abortable,
}

pub fn uncommit(cx: &Context, id: &str, (git, trusts_settings): (&Path, bool), options: UncommitOptions) -> Result<()> {
    let view = &cx.view()?;
    let path = view.gate.judge_by_name(&options.path, |_| false)?;
    let top = top_of(view, &path)?.ok_or_else(|| path.error(Code::InvalidArgument, "lies in no git repository."))?;
    let repository = Repository::of(view, Git::new(git, top, &cx.task), options.branch.as_deref(), trusts_settings)?;
    if repository.old.as_deref() != Some(id) {
        let why = "is not the branch's latest commit, so nothing was changed. Use `git revert`.";
        return Err(Code::Stale.error(format!("{} {why}", quoted(id))));
    }
    let parent = repository.git.ask(&["rev-parse", "--quiet", "--verify", &format!("{id}^")])?;
    let stored = repository.git.line(&["cat-file", "commit", id], Vec::new())?;
    let mut headers = stored.lines().take_while(|line| !line.is_empty());
    if parent.is_none() && headers.any(|header| header.starts_with("parent ")) {
        let why =
            "has a parent that this shallow clone lacks, so nothing was changed. Run `git fetch --deepen=1` first.";
        return Err(Code::NotFound.error(format!("{} {why}", quoted(id))));
    }
    let made = Made::default();
    let bench = Bench { blobs: made.beside(&view.store.objects), task: &cx.task };
    let sides = [repository.committed()?, repository.listing_of(parent.as_deref())?];
    let staged = repository.staged()?.map(|index| unstaged(&repository, &sides, &index, bench)).transpose()?;
    repository.move_to(parent.as_deref(), (&repository.git, "uncommit"), &staged.unwrap_or_default(), bench.blobs)?;
    repository.replace_index()
}

/// The index's files without the commit's lines, and with what a person has staged.
fn unstaged(repository: &Repository, [after, before]: &[Listing; 2], index: &Listing, bench: Bench) -> Result<Files> {
    let names: BTreeSet<&String> =
        after.keys().chain(before.keys()).filter(|it| after.get(*it) != before.get(*it)).collect();
    let read = |listing| repository.read(listing, names.iter().copied(), bench.blobs);
    let files = [read(after)?, read(before)?, read(index)?];
    let without = |name: &&String| {
        let [base, incoming, now] = files.each_ref().map(|files| files.get(*name).copied().flatten());
        let why = "has staged changes on the commit's lines, so nothing was changed. Unstage them first.";
        let blob = bench.carried(now, &[Step { base, incoming }])?;
        Ok(((*name).clone(), blob.ok_or_else(|| Code::Conflict.error(format!("{} {why}", quoted(name))))?))
    };
    names.iter().map(without).collect()
}
