//! What a host can ask of a new fork, and the checks on that.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use crate::boundary::{Ignoring, Walk};
use crate::checkout::View;
use crate::disk::{self, Kind};
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::pool;
use crate::runs::RunOptions;
use crate::search::Glob;
use crate::store::Owner;
use crate::task::Task;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct ForkOptions {
    /// Its commands get the whole project: ignored files, private and writable, and a repository that git can read.
    pub complete: Option<bool>,
    /// Ignored files or folders to copy as well, by path or glob.
    pub carry: Option<Vec<String>>,
    /// Ignored folders, or whole mounts, to link to instead of copying, by path or glob. The fork can only read them.
    pub share: Option<Vec<String>>,
    /// The user that its commands run as, and that can reach its folders. The host must be root.
    #[ts(inline)]
    pub user: Option<User>,
    #[serde(flatten)]
    pub run: RunOptions,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct User {
    uid: u32,
    gid: u32,
}

impl ForkOptions {
    pub(super) fn owner(&self, fork_directory: &str) -> Result<Option<Owner>> {
        let Some(User { uid, gid }) = self.user else { return Ok(None) };
        if uid == u32::MAX || gid == u32::MAX {
            return Err(Code::InvalidArgument.error("`user` takes ids from 0 to 4,294,967,294."));
        }
        if !disk::may_give_away() {
            let why = "Only root can make a fork for another user. Run the host as root, or leave out `user`.";
            return Err(Code::PermissionDenied.error(why));
        }
        match disk::barrier_above(Path::new(fork_directory), (uid, gid), false) {
            None => Ok(Some((uid, gid))),
            Some(barrier) => Err(Code::PermissionDenied.error(format!(
                "User {uid} cannot pass through {}, and so could not reach the fork. Choose another `forkDirectory`.",
                quoted(&barrier.to_string_lossy())
            ))),
        }
    }

    pub(super) fn carried(&self, view: &View, task: &Task) -> Result<Vec<WorkPath>> {
        let mut carried = Vec::new();
        for given in self.carry.iter().flatten() {
            carried.append(&mut places(view, given, "carry", &|_, _| true, task)?);
        }
        Ok(outermost(carried))
    }

    /// With the mounts that have no history.
    pub(super) fn shared(&self, view: &View, task: &Task) -> Result<Vec<WorkPath>> {
        let is_ignored = |path: &WorkPath| {
            let place = view.locate_scope(path.as_str(), false);
            place.and_then(|place| Walk::new(&view.gate, view, task).is_ignored_dir(&place)).unwrap_or(false)
        };
        let mut shared = Vec::new();
        for given in self.share.iter().flatten() {
            shared.append(&mut places(
                view,
                given,
                "share",
                &|path, kind| kind == Kind::Dir && is_ignored(path),
                task,
            )?);
        }
        if let Some(path) = shared.iter().find(|path| !path.is_root() && !is_ignored(path)) {
            let takes = "`share` takes ignored folders and whole mounts.";
            return Err(match view.locate_scope(path.as_str(), false)?.is_dir() {
                true => {
                    path.error(Code::InvalidArgument, &format!("is not ignored, so a fork has its own copy. {takes}"))
                }
                false => path.error(Code::NotADirectory, &format!("is a file. {takes} Name it in `carry`.")),
            });
        }
        let without_history = view.gate.available().filter(|mount| !mount.has_history());
        shared.extend(without_history.map(|mount| WorkPath::root(mount.name())));
        Ok(outermost(shared))
    }
}

fn outermost(mut paths: Vec<WorkPath>) -> Vec<WorkPath> {
    paths.sort();
    paths.dedup();
    let is_outermost = |path: &&WorkPath| path.ancestors().all(|above| paths.binary_search(&above).is_err());
    paths.iter().filter(is_outermost).cloned().collect()
}

/// The place of that name if there is one, and otherwise those that it matches as a glob and that `fits` accepts.
fn places(
    view: &View,
    given: &str,
    option: &str,
    fits: &(dyn Fn(&WorkPath, Kind) -> bool + Sync),
    task: &Task,
) -> Result<Vec<WorkPath>> {
    match view.locate_scope(given, false) {
        Ok(place) if place.exists() => return Ok(vec![place.path().clone()]),
        _ if given.contains(['*', '?', '[', '{']) => {}
        missing => return Err(view.gate.not_found(&missing?, view)),
    }
    let glob = Glob::new(given)?;
    let is_match = |path: &WorkPath, kind| glob.is_match(path.as_str()) && fits(path, kind);
    let wanted = |dir: &WorkPath| glob.may_match_beneath(dir.as_str()) && !is_match(dir, Kind::Dir);
    let starts: Vec<&str> = match glob.plain_start() {
        "" => view.gate.available().map(|mount| mount.name()).collect(),
        start => vec![start],
    };
    let mut matches = Vec::new();
    for start in starts {
        let start = view.locate_scope(start, false)?;
        let walk = Walk { ignoring: Ignoring::Mark, wanted: &wanted, ..Walk::new(&view.gate, view, task) };
        let entries = pool::for_reads(|| walk.run(&start))?.entries.into_iter();
        matches.extend(entries.filter(|entry| is_match(entry.path(), entry.kind)).map(|entry| entry.into_path()));
    }
    if matches.is_empty() {
        let way_on = "Start it with a mount's name, and leave it out while there is nothing for it to match.";
        let why = format!("{} matches nothing that `{option}` takes. {way_on}", quoted(given));
        return Err(Code::NotFound.error(why).at(given));
    }
    Ok(matches)
}
