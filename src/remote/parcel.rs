//! What goes to a remote beside the refs, and how a store knows a state that it has had.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::checkout::{Context, Lock};
use crate::error::{Code, Error, Result};
use crate::git_program::Git;
use crate::options::{Abortable, MAX_NAME_BYTES, Preview, Progress, check_length};
use crate::store::{
    BRANCHES, DELETED, FORMAT, Id, Label, Objects, PARCEL_REF, PINNED_REF, RUNS_REF, Source, State, now_ms,
};

pub(super) const OUR_REFS: [&str; 2] = ["refs/heads/*", "refs/mountkeep/*"];
const LONGEST_LINEAGE: usize = 1000;

pub(super) type Refs = BTreeMap<String, Id>;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[ts(export, optional_fields)]
pub struct ExchangeOptions {
    #[serde(flatten)]
    pub abortable: Abortable,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Parcel {
    /// The current branch's ref.
    pub head: String,
    /// Each fork's mounts, by its id.
    pub forks: BTreeMap<String, Vec<String>>,
    /// The mounts in which history has followed the sender's disk, whatever was pulled there.
    pub read_only: Vec<String>,
    /// The digests of the states that this one has all of.
    pub lineage: Vec<Id>,
    /// See [`standing`].
    pub standing: Refs,
}

impl Parcel {
    pub fn write(&self, objects: &Objects) -> Result<Id> {
        let json = serde_json::to_string(self).map_err(|error| Code::Internal.error(error.to_string()))?;
        objects.write_commit(None, None, &Label::new(Source::History, json), now_ms())
    }

    /// The one that this store last pulled, pushed or tried to push.
    pub fn last(objects: &Objects, state: &State) -> Option<Parcel> {
        serde_json::from_str(&objects.commit(*state.refs.get(PARCEL_REF)?).ok()?.label.message).ok()
    }

    pub fn read(objects: &Objects, refs: &Refs) -> Result<Parcel> {
        let commit = objects.commit(*refs.get(PARCEL_REF).ok_or_else(no_workspace)?)?;
        let parcel =
            serde_json::from_str::<Parcel>(&commit.label.message).ok().filter(|_| commit.format <= Some(FORMAT));
        let parcel = parcel.ok_or_else(|| {
            Code::StoreTooNew.error("A later release pushed there. Nothing was changed. Upgrade mountkeep.")
        })?;
        if parcel.head.starts_with(BRANCHES) && refs.contains_key(&parcel.head) {
            Ok(parcel)
        } else {
            Err(no_workspace())
        }
    }
}

pub(super) fn no_workspace() -> Error {
    Code::NotFound.error("The remote holds no workspace. `push` one there first.")
}

pub(super) fn digest(refs: &Refs) -> Result<Id> {
    Id::of_blob(format!("{refs:?}").as_bytes())
}

pub(super) fn extended(lineage: &[Id], more: impl IntoIterator<Item = Id>) -> Vec<Id> {
    let mut lineage = lineage.to_vec();
    for digest in more {
        lineage.retain(|known| *known != digest);
        lineage.push(digest);
    }
    lineage.split_off(lineage.len().saturating_sub(LONGEST_LINEAGE))
}

/// Whether a ref is pushed and pulled. Pinned versions and deleted branches matter only on one machine.
pub(super) fn travels(name: &str) -> bool {
    name != PINNED_REF && !name.starts_with(DELETED)
}

/// The refs by which to tell whether a store has moved on.
pub(super) fn standing(objects: &Objects, refs: &Refs) -> Result<Refs> {
    let own = refs.iter().filter(|(name, _)| travels(name) && *name != PARCEL_REF);
    own.map(|(name, id)| Ok((name.clone(), if name == RUNS_REF { objects.commit(*id)?.tree } else { *id }))).collect()
}

pub(super) fn travelling(state: &State) -> Refs {
    state
        .refs
        .iter()
        .filter(|(name, _)| travels(name) && *name != PARCEL_REF)
        .map(|(name, id)| (name.clone(), *id))
        .collect()
}

/// It works from the host's own folder, so that a relative path means what it does there.
pub(super) fn git_for<'a>(cx: &'a Context, program: &'a Path, remote: &str) -> Result<Git<'a>> {
    check_length("remote", Some(remote), MAX_NAME_BYTES)?;
    if remote.is_empty() || remote.starts_with('-') || remote.contains(char::is_control) {
        return Err(Code::InvalidArgument
            .error("`remote` is a repository's URL or path, on one line and with no - at its start."));
    }
    Ok(Git::new(program, ".", &cx.task).with("GIT_DIR", cx.store().path()))
}

pub(super) fn refs_at(git: &Git, remote: &str) -> Result<Refs> {
    let listed = git.line(&[&["ls-remote", "--", remote][..], &OUR_REFS].concat(), Vec::new())?;
    let parse = |line: &str| line.split_once('\t').and_then(|(id, name)| Some((name.to_owned(), Id::parse(id)?)));
    let is_ours = |(name, _): &(String, Id)| OUR_REFS.iter().any(|ours| name.starts_with(ours.trim_end_matches('*')));
    Ok(listed.lines().filter_map(parse).filter(is_ours).collect())
}

pub(super) fn take_in(checkouts: &[Context], lock: &Lock) -> Result<()> {
    let take_in = |cx: &Context| cx.transact_in(lock, &Preview::default(), |txn| cx.checkout.store_disk_changes(txn));
    checkouts.iter().try_for_each(|cx| cx.task.quietly(|| take_in(cx)).map(drop))
}
