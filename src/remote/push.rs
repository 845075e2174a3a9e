//! Sending the store's state to a remote that has nothing else.

use std::path::Path;
use std::sync::Arc;

use super::parcel::{Parcel, Refs, digest, extended, git_for, refs_at, standing, take_in, travelling};
use crate::checkout::{Context, Lock};
use crate::error::{Code, Error, Result};
use crate::git_program::{Git, Ran};
use crate::history::present;
use crate::options::Preview;
use crate::store::{Commit, Exchanged, Id, MAIN, PARCEL_REF, Rewriter, State, Unwanted, Update};

fn moved_on() -> Error {
    Code::Conflict.error(
        "The remote has something that this store has not pulled, so nothing was pushed. `pull` first, or push to an \
         empty repository.",
    )
}

/// `checkouts` are the workspace and all its forks.
pub fn push(cx: &Context, checkouts: &[Context], program: &Path, remote: &str) -> Result<()> {
    let git = git_for(cx, program, remote)?;
    // No change waits for the network.
    cx.task.give_way();
    let theirs = refs_at(&git, remote)?;
    let packed = cx.locked(|lock| {
        let lineage = lock.writer.state().exchanged.clone().unwrap_or_default().lineage.clone();
        if !theirs.is_empty() && !lineage.contains(&digest(&theirs)?) {
            return Err(moved_on());
        }
        take_in(checkouts, lock)?;
        // With nothing new, the remote is to stay as it is. Or this would count as moving on.
        if !has_news(cx, &lock.writer.state(), &theirs)? {
            return Ok(None);
        }
        if has_gap(cx, &git, &travelling(&lock.writer.state()), &theirs)? {
            let mut rewriter = Rewriter::new(&cx.store().objects, &Unwanted::Nothing, &cx.task);
            lock.writer.record(rewriter.rewrite(&lock.writer.state(), Vec::new())?)?;
        }
        pack(cx, lock).map(Some)
    })?;
    let Some(refs) = packed else { return Ok(()) };
    let ran = send(&git, remote, &refs, &theirs)?;
    if !ran.is_success() {
        return Err(if refs_at(&git, remote).is_ok_and(|now| now != theirs) {
            moved_on()
        } else {
            ran.failure("push")
        });
    }
    cx.unabortable().locked(|lock| {
        let known = lock.writer.state().exchanged.clone().unwrap_or_default();
        let exchanged = Exchanged {
            lineage: known.lineage.clone(),
            latest: Some(digest(&refs)?),
            refs: standing(&cx.store().objects, &refs)?,
        };
        lock.writer.record(vec![Update::Exchanged(Arc::new(exchanged))])
    })
}

fn has_news(cx: &Context, state: &State, theirs: &Refs) -> Result<bool> {
    let objects = &cx.store().objects;
    let is_there = state.refs.get(PARCEL_REF) == theirs.get(PARCEL_REF);
    let Some(last) = Parcel::last(objects, state).filter(|_| is_there) else { return Ok(true) };
    Ok(last.head != state.checkout(MAIN).head || last.standing != standing(objects, &state.refs)?)
}

/// Whether a version that is to be sent has lost its parent to `gc`. A remote would refuse that version's branch and,
/// even in an atomic push, take the other refs.
fn has_gap(cx: &Context, git: &Git, ours: &Refs, theirs: &Refs) -> Result<bool> {
    let range = ours.values().map(|id| format!("{id}\n")).chain(theirs.values().map(|id| format!("^{id}\n")));
    let args = ["rev-list", "--ignore-missing", "--max-parents=0", "--stdin"];
    let firsts = git.line(&args, range.collect::<String>().into())?;
    let firsts = firsts.lines().filter_map(Id::parse).map(|id| cx.store().objects.commit(id));
    Ok(firsts.collect::<Result<Vec<_>>>()?.iter().any(Commit::names_dropped_parent))
}

/// Its digest is recorded before it is sent, so that a crash just after cannot make our own push look like another's.
fn pack(cx: &Context, lock: &Lock) -> Result<Refs> {
    cx.transact_in(lock, &Preview::default(), |txn| {
        cx.task.quietly(|| present(cx, txn))?;
        let state = txn.view.state.clone();
        let known = state.exchanged.clone().unwrap_or_default();
        let mut refs = travelling(&state);
        let forks = state.checkouts.iter().filter_map(|(id, it)| {
            Some((id.clone(), it.roots.keys().cloned().collect())).filter(|_| it.fork.is_some())
        });
        let parcel = Parcel {
            head: state.checkout(MAIN).head.clone(),
            forks: forks.collect(),
            read_only: txn.view.gate.available().filter(|it| !it.may_differ()).map(|it| it.name().to_owned()).collect(),
            lineage: known.lineage.clone(),
            standing: standing(txn.objects(), &refs)?,
        };
        // A second remote gets the very state that the first has, so that either can be pulled from.
        let mut same = refs.clone();
        same.extend(state.refs.get(PARCEL_REF).map(|id| (PARCEL_REF.to_owned(), *id)));
        let has_same_head = Parcel::last(txn.objects(), &state).is_some_and(|last| last.head == parcel.head);
        let id = match has_same_head && known.lineage.last() == Some(&digest(&same)?) {
            true => same[PARCEL_REF],
            false => parcel.write(txn.objects())?,
        };
        refs.insert(PARCEL_REF.to_owned(), id);
        txn.update(Update::Ref { name: PARCEL_REF.to_owned(), id: Some(id) });
        let lineage = extended(&known.lineage, [digest(&refs)?]);
        txn.update(Update::Exchanged(Arc::new(Exchanged { lineage, ..Exchanged::clone(&known) })));
        Ok(refs)
    })
}

/// All or nothing, and only while each ref there is what it was.
fn send(git: &Git, remote: &str, ours: &Refs, theirs: &Refs) -> Result<Ran> {
    let hex = |refs: &Refs, name: &String| refs.get(name).map(ToString::to_string).unwrap_or_default();
    let mut names: Vec<&String> = ours.keys().chain(theirs.keys().filter(|name| !ours.contains_key(*name))).collect();
    names.retain(|name| ours.get(*name) != theirs.get(*name) || *name == PARCEL_REF);
    let leases = names.iter().map(|name| format!("--force-with-lease={name}:{}", hex(theirs, name)));
    let moves = names.iter().map(|name| format!("{}:{name}", hex(ours, name)));
    let fixed = ["push", "--atomic", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        .map(String::from);
    let args: Vec<String> =
        fixed.into_iter().chain(leases).chain(["--".to_owned(), remote.to_owned()]).chain(moves).collect();
    git.try_to(&args.iter().map(String::as_str).collect::<Vec<_>>(), Vec::new())
}
