//! `sync` and `materialize` as an agent may ask for them: within its run's access, never forced, and open to preview.

use super::handle::Handle;
use super::passes::{scope, unavailable};
use crate::checkout::{Comparison, FileDiff, Hashes, Overrule, Pass, Preview, Txn, compare};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::Delta;
use crate::task::Task;

/// `diffs` and `before` come only from a dry run.
pub struct GuardedPass {
    pub pass: Pass,
    pub diffs: Option<Vec<FileDiff>>,
    pub before: Option<Hashes>,
    to_preview: Vec<Comparison>,
}

impl GuardedPass {
    fn done(pass: Pass) -> GuardedPass {
        GuardedPass { pass, diffs: None, before: None, to_preview: Vec::new() }
    }

    /// Once the lock is released.
    fn with_diffs(mut self, task: &Task) -> Result<GuardedPass> {
        self.diffs =
            self.before.as_ref().map(|_| compare::preview(std::mem::take(&mut self.to_preview), task)).transpose()?;
        Ok(self)
    }

    /// A pass carries over what the view shows already, so it is each file's new hash that guards it.
    fn previewed(txn: &Txn, pass: Pass, deltas: &[Delta]) -> Result<GuardedPass> {
        let to_preview = compare::gather(deltas.iter().map(|delta| Comparison::of(txn.objects(), delta)))?;
        let before = deltas.iter().map(|delta| (delta.path.to_string(), delta.new.map(|blob| blob.id.to_string())));
        Ok(GuardedPass {
            pass: Pass { version: None, ..pass },
            diffs: None,
            to_preview,
            before: Some(before.collect()),
        })
    }
}

/// The parts of `given`, or of every mount, that have history and lie within the actor's access.
fn permitted(txn: &Txn, given: Option<&str>) -> Result<Vec<WorkPath>> {
    let gate = &txn.view.gate;
    let access = txn.run.map(|actor| actor.access.clone()).unwrap_or_default();
    let mut paths = match scope(&txn.view, given)? {
        None => gate.available().flat_map(|mount| access.narrow(&WorkPath::root(mount.name()))).collect(),
        Some(named) => match access.narrow(&named) {
            paths if paths.is_empty() => txn.view.authorize(&named, txn.run).map(|()| paths)?,
            paths => paths,
        },
    };
    paths.retain(|path| gate.find(path.mount()).is_some_and(|mount| mount.has_history()));
    Ok(paths)
}

fn with_unavailable(txn: &Txn, given: Option<&str>, mut pass: Pass) -> Pass {
    pass.incomplete.extend(unavailable(&txn.view).filter(|_| given.is_none()));
    pass
}

/// A file that fell into conflict keeps its hash, but would no longer be carried over as the preview showed.
fn check_none_in_conflict(guard: &Preview, pass: &Pass) -> Result<()> {
    let is_listed = |path: &WorkPath| guard.if_hashes.as_ref().is_some_and(|hashes| hashes.contains_key(path.as_str()));
    pass.conflicts.iter().find(|conflict| is_listed(&conflict.path)).map_or(Ok(()), |conflict| {
        Err(conflict.path.error(Code::Stale, "is now in conflict with the disk. Nothing was changed. Preview again."))
    })
}

impl Handle {
    pub fn sync_guarded(&self, given: Option<&str>, guard: &Preview, task: &Task) -> Result<GuardedPass> {
        self.transact(task, |txn, _| {
            let earlier = txn.tree();
            let paths = permitted(txn, given)?;
            let pass = self.store_changes_at(txn, paths)?;
            let pass = with_unavailable(txn, given, pass);
            let later = txn.tree();
            check_none_in_conflict(guard, &pass)?;
            txn.check(guard)?;
            txn.check_all_listed(guard, pass.changes.iter().map(|change| &change.path))?;
            if guard.dry_run {
                return GuardedPass::previewed(txn, pass, &txn.view.deltas(earlier, later, None)?);
            }
            txn.flush().map(|()| GuardedPass::done(pass))
        })?
        .with_diffs(task)
    }

    pub fn materialize_guarded(&self, given: Option<&str>, guard: &Preview, task: &Task) -> Result<GuardedPass> {
        self.transact(task, |txn, _| {
            let scopes = permitted(txn, given)?;
            let materialize = |txn: &mut Txn, dry_run| {
                txn.materialize(&scopes, Overrule::Nothing, dry_run).map(|pass| with_unavailable(txn, given, pass))
            };
            if guard.dry_run || guard.if_hashes.is_some() {
                let planned = materialize(txn, true)?;
                let paths = || planned.changes.iter().map(|change| &change.path);
                check_none_in_conflict(guard, &planned)?;
                txn.check(guard)?;
                txn.check_all_listed(guard, paths())?;
                if guard.dry_run {
                    let delta = |path: &WorkPath| {
                        txn.view.draft(path).map(|draft| Delta { path: path.clone(), old: draft.base, new: draft.work })
                    };
                    let deltas: Vec<Delta> = paths().filter_map(delta).collect();
                    return GuardedPass::previewed(txn, planned, &deltas);
                }
            }
            materialize(txn, false).map(GuardedPass::done)
        })?
        .with_diffs(task)
    }

    /// Refuses with `stale` as a change would, for a tool that changes no file.
    pub fn check_hashes(&self, guard: &Preview, task: &Task) -> Result<()> {
        self.transact(task, |txn, _| txn.check(guard))
    }
}
