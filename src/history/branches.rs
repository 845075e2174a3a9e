//! Branches. The base belongs to the disk, so a switch only changes what the disk is compared with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::scope::{is_changeable, is_unseen};
use super::versions::edits_for;
use crate::boundary::{Incomplete, RootState};
use crate::checkout::{Context, How, Pass, Txn, View};
use crate::error::{Code, Result};
use crate::options::{Abortable, At};
use crate::path::{self, WorkPath, folded, quoted};
use crate::store::{BRANCHES, DELETED, Delta, Draft, Id, Label, Source, Update, branch_ref};

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct BranchOptions {
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub abortable: Abortable,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Branch {
    name: String,
    version: Id,
    current: bool,
}

fn existing(view: &View, name: &str) -> Result<(String, Id)> {
    let full = format!("{BRANCHES}{name}");
    let id = view.state.refs.get(&full).copied();
    id.map(|id| (full, id))
        .ok_or_else(|| Code::UnknownId.error(format!("There is no branch {}. `branches` lists them.", quoted(name))))
}

/// Takes in the disk's changes and returns the latest version. A store with no version yet is given one.
pub fn present(cx: &Context, txn: &mut Txn) -> Result<Id> {
    cx.checkout.store_disk_changes(txn)?;
    txn.view.head().map_or_else(|| txn.version(txn.tree(), &Label::new(Source::History, "checkpoint")), Ok)
}

pub fn branches(cx: &Context) -> Result<Vec<Branch>> {
    if cx.view()?.head().is_none() {
        cx.transact(|txn| present(cx, txn))?;
    }
    let view = cx.view()?;
    let branch = |(full, id): (&String, &Id)| {
        Some(Branch {
            name: full.strip_prefix(BRANCHES)?.to_owned(),
            version: *id,
            current: *full == view.record().head,
        })
    };
    Ok(view.state.refs.iter().filter_map(branch).collect())
}

pub fn create_branch(cx: &Context, given: &str, options: BranchOptions) -> Result<()> {
    let name = branch_ref(given)?;
    cx.transact(|txn| {
        // A ref is a file. So its name must not differ from another's only in case, or be another's folder.
        let key = folded(&name);
        let clashes = |other: &&String| {
            path::within(&key, &folded(other)).or(path::within(&folded(other), &key).map(|_| "")).is_some()
        };
        if let Some(other) = txn.view.state.refs.keys().chain([&txn.view.record().head]).find(clashes) {
            let other = quoted(other.trim_start_matches(BRANCHES));
            return Err(Code::Exists
                .error(format!("Branch {other} exists already, which rules this name out. Choose another.")));
        }
        let id = match &options.past.at {
            Some(at) => txn.view.version(at)?.id,
            None => present(cx, txn)?,
        };
        txn.update(Update::Ref { name: name.clone(), id: Some(id) });
        Ok(())
    })
}

pub fn delete_branch(cx: &Context, given: &str) -> Result<()> {
    cx.transact(|txn| {
        if txn.view.record().head == format!("{BRANCHES}{given}") {
            return Err(Code::InvalidArgument
                .error(format!("{} is the current branch. Switch to another first.", quoted(given))));
        }
        let (name, tip) = existing(&txn.view, given)?;
        txn.update(Update::Ref { name, id: None });
        // Its versions may hold the only copy of what a switch took off the disk, so they age like any others.
        txn.update(Update::Ref { name: format!("{DELETED}{tip}"), id: Some(tip) });
        Ok(())
    })
}

pub fn switch_branch(cx: &Context, given: &str) -> Result<Pass> {
    cx.transact(|txn| {
        let is_current = txn.view.record().head == format!("{BRANCHES}{given}");
        let other = (!is_current).then(|| existing(&txn.view, given)).transpose()?;
        let taken = cx.checkout.store_disk_changes(txn)?;
        let Some((name, tip)) = other else { return Ok(Pass { changes: Vec::new(), ..taken }) };
        let left = txn.tree();
        let target = txn.objects().tree_at(Some(tip))?;
        let mut written = Vec::new();
        let mut carried = Vec::new();
        let mut waiting = Vec::new();
        for delta in left.diff_all(target)? {
            let gate = &txn.view.gate;
            let path = &delta.path;
            if is_unseen(&delta, left, target)? || (gate.tracks(path) && !is_changeable(&txn.view, path)) {
                carried.push(delta);
            } else if gate.tracks(path) && gate.state(path.mount()) == RootState::Available {
                written.push(delta);
            } else {
                waiting.push(delta);
            }
        }
        // A file that the branch never saw stays on disk. That is impossible if the branch has a folder at its path, or
        // a file at one of its parents.
        let created: std::collections::BTreeSet<&WorkPath> =
            written.iter().filter(|delta| delta.new.is_some()).map(|delta| &delta.path).collect();
        let is_in_the_way = |path: &WorkPath| {
            path.ancestors().any(|above| created.contains(&above))
                || created.range::<WorkPath, _>(path.beneath()).next().is_some()
        };
        if let Some(delta) = carried.iter().find(|delta| delta.old.is_some() && is_in_the_way(&delta.path)) {
            return Err(delta.path.error(
                Code::Conflict,
                "was never seen by that branch, and is in the way of its files. Move it first.",
            ));
        }
        let edits = edits_for(txn, written)?;
        let onto = |txn: &mut Txn| arrive(txn, &name, &carried, &waiting);
        let receipt = txn.apply(
            edits,
            How {
                onto: Some(&onto),
                ..How::of_history(Label::new(Source::Disk, "take the modes that the disk gives"))
            },
        )?;

        let held_up: std::collections::BTreeSet<&str> =
            waiting.iter().filter(|delta| txn.view.gate.tracks(&delta.path)).map(|delta| delta.path.mount()).collect();
        let held_up =
            held_up.into_iter().map(|mount| Incomplete { path: WorkPath::root(mount), code: Code::MountUnavailable });
        let incomplete = taken.incomplete.into_iter().chain(held_up).collect();
        Ok(Pass { changes: receipt.changes, version: txn.view.head(), incomplete, ..taken })
    })
}

/// Moves the checkout to the branch. `carried` files stay as the disk has them. `waiting` files cannot be reached now,
/// so they become drafts to be written later.
fn arrive(txn: &mut Txn, name: &str, carried: &[Delta], waiting: &[Delta]) -> Result<()> {
    let left = txn.tree();
    txn.move_to(name)?;
    for Delta { path, old, new } in waiting {
        let base = txn.view.record().drafts.get(path).map_or(*old, |draft| draft.base);
        txn.set_draft(path, Draft::between(base, *new));
    }
    if carried.is_empty() {
        return Ok(());
    }
    let tree = txn.tree().with(carried.iter().map(|delta| (&delta.path, delta.old)))?;
    let tree = tree.with_adoptions_of(
        left,
        &carried.iter().filter(|delta| delta.new.is_none()).map(|delta| &delta.path).collect::<Vec<_>>(),
    )?;
    txn.version(tree, &Label::new(Source::Disk, "take in the files that stay on the disk")).map(drop)
}
