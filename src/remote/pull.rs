//! Taking a remote's state in place of this store's, and bringing the disks up to date three ways.
//!
//! One record moves the refs and makes every file that differs a draft. Writing the drafts out is then the usual work,
//! and what a crash or a conflict leaves undone stays in sight as one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::parcel::{
    OUR_REFS, Parcel, Refs, digest, extended, git_for, no_workspace, refs_at, standing, take_in, travels,
};
use crate::checkout::{Context, Lock, Overrule, Pass, Thoroughness, Txn, View, from_disk};
use crate::error::{Code, Result};
use crate::forks::{Arrivals, ForkDirectory};
use crate::history::{is_unseen, unavailable};
use crate::options::Preview;
use crate::path::{WorkPath, quoted};
use crate::store::{
    ALIASES_REF, Blob, DELETED, Delta, Draft, Exchanged, Fetched, Id, MAIN, Objects, Source, State, Tree, Update,
};
use crate::task::Task;

/// `checkouts` gives the workspace and all the forks that it has at that time.
pub fn pull(
    cx: &Context,
    checkouts: &dyn Fn() -> Result<Vec<Context>>,
    home: &ForkDirectory,
    (program, remote): (&Path, &str),
) -> Result<Pass> {
    let git = git_for(cx, program, remote)?;
    let is_known =
        |refs: &Refs| Ok(cx.store().state()?.exchanged.clone().unwrap_or_default().lineage.contains(&digest(refs)?));
    cx.task.give_way();
    match refs_at(&git, remote)? {
        theirs if theirs.is_empty() => return Err(no_workspace()),
        theirs if is_known(&theirs)? => return nothing_new(cx),
        _ => {}
    }
    let fetched = Fetched::beside(cx.store())?;
    let wanted = OUR_REFS.map(|refs| format!("+{refs}:{refs}"));
    let args = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, &wanted[0], &wanted[1]];
    git.with("GIT_DIR", fetched.path()).run(&args, Vec::new())?;
    let theirs = fetched.refs()?;

    let ours = checkouts()?;
    let pulled = cx.locked(|lock| {
        take_in(&ours, lock)?;
        if is_known(&theirs)? {
            return Ok(None);
        }
        let mut arrivals = Arrivals::default();
        let adopted = adopt(cx, lock, (&fetched, &theirs), home, &mut arrivals);
        arrivals.clear_away(cx.store());
        adopted.map(|()| Some(lock.writer.state().erasing.is_some()))
    })?;
    let Some(was_purged) = pulled else { return nothing_new(cx) };
    let mut pass = Pass::default();
    for checkout in checkouts()?.iter().rev() {
        pass = write_out(&checkout.unabortable().unrecorded())?;
    }
    if was_purged {
        // Until now the drafts' bases had to stay, and they are from before the purge.
        cx.unabortable().locked(|lock| {
            lock.writer.record(vec![Update::Erasing(Some(Vec::new()))])?;
            lock.writer.finish_erasing()
        })?;
    }
    Ok(pass)
}

/// What an earlier pull could not write is tried again, and is still reported.
fn nothing_new(cx: &Context) -> Result<Pass> {
    write_out(&cx.unrecorded()).map(|pass| Pass { version: None, ..pass })
}

/// Mounts are matched by name. A side may do without some of them, but not without all.
fn check_mounts(cx: &Context, view: &View, tip: Option<Id>) -> Result<()> {
    let theirs = view.store.objects.tree_at(tip)?.mounts()?;
    let lacking = theirs.iter().filter(|root| view.gate.find(root.mount()).is_none());
    let lacking: Vec<String> = lacking.map(|root| quoted(root.mount())).collect();
    let said = format!("The remote has files for {}, and this workspace has no mount so named.", lacking.join(", "));
    match lacking.len() {
        0 => {}
        all if all == theirs.len() => return Err(Code::UnknownMount.error(said + " Nothing was pulled. Add one.")),
        _ => cx.listeners().warn(&Code::UnknownMount.error(said + " They are kept in history alone.")),
    }
    Ok(())
}

fn adopt(
    cx: &Context,
    lock: &Lock,
    (fetched, theirs): (&Fetched, &Refs),
    home: &ForkDirectory,
    arrivals: &mut Arrivals,
) -> Result<()> {
    let objects = &cx.store().objects;
    let view = cx.view()?;
    let before = &view.state;
    fetched.import(&lock.writer, &cx.task)?;
    let parcel = Parcel::read(objects, theirs)?;
    let known = last_shared(objects, before, &parcel);
    theirs.values().try_for_each(|tip| objects.tree(None).diff_all(objects.tree_at(Some(*tip))?).map(drop))?;
    if has_moved_on(objects, before, &known)? || known.latest.is_some_and(|latest| !parcel.lineage.contains(&latest)) {
        return Err(Code::Conflict.error(
            "This store and the remote have each moved on, so nothing was pulled. Pull into a new store and empty \
             folders, or push this one to an empty repository.",
        ));
    }

    check_mounts(cx, &view, theirs.get(&parcel.head).copied())?;

    let gone = before.refs.keys().filter(|name| travels(name) && !theirs.contains_key(*name));
    let mut updates: Vec<Update> = gone.map(|name| Update::Ref { name: name.clone(), id: None }).collect();
    updates.extend(
        theirs
            .iter()
            .filter(|(name, _)| travels(name))
            .map(|(name, id)| Update::Ref { name: name.clone(), id: Some(*id) }),
    );
    updates.push(Update::Head { checkout: MAIN.to_owned(), name: Some(parcel.head.clone()) });
    let mut after = State::clone(before);
    updates.iter().for_each(|update| after.apply(update.clone()));
    let fork_updates = arrivals.arrange(&view, &after, home, &parcel.forks)?;
    fork_updates.iter().for_each(|update| after.apply(update.clone()));
    updates.extend(fork_updates);
    for checkout in after.checkouts.keys() {
        updates.append(&mut drafts(&view, checkout, &after, &known, &parcel, &cx.task)?);
    }
    if theirs.get(ALIASES_REF) == before.refs.get(ALIASES_REF) {
        // The versions that passes have made since may hold the only copy of something.
        let left = before.head(MAIN).filter(|tip| known.refs.get(&before.checkout(MAIN).head) != Some(tip));
        updates.extend(left.map(|tip| Update::Ref { name: format!("{DELETED}{tip}"), id: Some(tip) }));
    } else {
        // History has been purged there, so the old one must not stay here.
        let old = before.refs.keys().filter(|name| !travels(name));
        updates.extend(old.map(|name| Update::Ref { name: name.clone(), id: None }));
        updates.push(Update::Erasing(Some(Vec::new())));
    }
    let latest = digest(theirs)?;
    let lineage = extended(&known.lineage, parcel.lineage.into_iter().chain([latest]));
    updates.push(Update::Exchanged(Arc::new(Exchanged {
        lineage,
        latest: Some(latest),
        refs: standing(objects, theirs)?,
    })));
    cx.task.check()?;
    lock.writer.record(updates)
}

/// A push may have arrived although it was aborted, or its answer was lost. The remote's lineage tells.
fn last_shared(objects: &Objects, state: &State, theirs: &Parcel) -> Exchanged {
    let known = Exchanged::clone(&state.exchanged.clone().unwrap_or_default());
    let arrived = known.lineage.last().copied().filter(|sent| theirs.lineage.contains(sent));
    match arrived.zip(Parcel::last(objects, state)) {
        Some((sent, ours)) => Exchanged { latest: Some(sent), refs: ours.standing, ..known },
        None => known,
    }
}

/// What a pass has taken in is still on the disk, and is merged from there. So it does not count.
fn has_moved_on(objects: &Objects, state: &State, known: &Exchanged) -> Result<bool> {
    let branch = &state.checkout(MAIN).head;
    let others = |refs: &Refs| {
        refs.iter().filter(|(name, _)| *name != branch).map(|(name, id)| (name.clone(), *id)).collect::<Refs>()
    };
    if others(&standing(objects, &state.refs)?) != others(&known.refs) {
        return Ok(true);
    }
    let last = known.refs.get(branch).copied();
    for version in objects.ancestry(state.head(MAIN)) {
        let version = version?;
        if Some(version.id) == last {
            return Ok(false);
        }
        let is_empty = || Ok(objects.tree_at(version.parent)?.diff_all(objects.tree(Some(version.tree)))?.is_empty());
        if version.label.source != Source::Disk && !is_empty()? {
            return Ok(true);
        }
    }
    Ok(last.is_some())
}

/// Each one's base is what both sides last had, so that a change on this disk since is merged with the remote's.
fn drafts(
    view: &View,
    checkout: &str,
    after: &State,
    known: &Exchanged,
    parcel: &Parcel,
    task: &Task,
) -> Result<Vec<Update>> {
    let objects = &view.store.objects;
    let record = view.state.checkout(checkout);
    let common = match known.refs.get(&record.head) {
        None if checkout == MAIN => outdated_files(objects, view.head(), after.head(MAIN), task)?,
        shared => objects.tree_at(shared.copied())?,
    };
    let theirs = objects.tree_at(after.head(checkout))?;
    let mut updates = Vec::new();
    for delta in common.diff_all(theirs)? {
        // That the other machine's copy of a read-only folder differs is no change to ours.
        let is_their_copy = delta.old.is_some() && parcel.read_only.iter().any(|mount| mount == delta.path.mount());
        if is_their_copy || view.gate.find(delta.path.mount()).is_some_and(|mount| !mount.may_differ()) {
            continue;
        }
        // A file that the other branch never saw is not one that it has deleted.
        let is_unknown_there = is_unseen(&delta, common, theirs)? && record.head != after.checkout(checkout).head;
        let base = record.drafts.get(&delta.path).map_or(delta.old, |draft| draft.base);
        let draft = Draft::between(base, delta.new).filter(|_| !is_unknown_there);
        updates.push(Update::Draft { checkout: checkout.to_owned(), path: delta.path, draft });
    }
    Ok(updates)
}

/// For a first pull into folders that have files, such as a clone of the project: those that are just as the remote once
/// had them. They count as common to both sides, so the remote's later changes and deletions apply to them.
fn outdated_files<'a>(objects: &'a Objects, ours: Option<Id>, theirs: Option<Id>, task: &Task) -> Result<Tree<'a>> {
    let differences = objects.tree_at(ours)?.diff_all(objects.tree_at(theirs)?)?;
    let mut unmatched: BTreeMap<WorkPath, Blob> =
        differences.into_iter().filter_map(|delta| Some((delta.path, delta.old?))).collect();
    let mut outdated = Vec::new();
    for version in objects.ancestry(theirs.filter(|_| !unmatched.is_empty())) {
        task.check()?;
        let version = version?;
        for Delta { path, old, .. } in objects.tree_at(version.parent)?.diff_all(objects.tree(Some(version.tree)))? {
            if old.zip(unmatched.get(&path)).is_some_and(|(old, ours)| old.same_content(ours)) {
                outdated.extend(unmatched.remove_entry(&path));
            }
        }
    }
    objects.tree(None).with(outdated.iter().map(|(path, blob)| (path, Some(*blob))))
}

/// Returns what was written, and the conflicts.
fn write_out(cx: &Context) -> Result<Pass> {
    let roots = |txn: &Txn| {
        txn.view
            .gate
            .available()
            .filter(|mount| mount.may_differ() && !mount.keeps_drafts())
            .map(|mount| WorkPath::root(mount.name()))
            .collect::<Vec<_>>()
    };
    cx.locked(|lock| {
        let unguarded = &Preview::default();
        let written = cx.transact_in(lock, unguarded, |txn| txn.materialize(&roots(txn), Overrule::Nothing))?;
        cx.transact_in(lock, unguarded, |txn| {
            let mut taken =
                cx.checkout.store_changes_in_mounts(txn, &|_| true, Thoroughness::EveryFile, &from_disk())?;
            taken
                .incomplete
                .extend(written.incomplete.iter().chain(&unavailable(&txn.view).collect::<Vec<_>>()).cloned());
            taken.incomplete.sort_by(|a, b| a.path.cmp(&b.path));
            taken.incomplete.dedup();
            Ok(Pass {
                changes: written.changes.clone(),
                adjacent: written.adjacent.clone(),
                version: txn.view.head(),
                ..taken
            })
        })
    })
}
