//! Taking changes back three ways: one version with `revert`, or all of a run's with `undo`.

use std::collections::{BTreeMap, BTreeSet};

use super::handle::Handle;
use super::history::{is_changeable, is_unseen, past_scope, short};
use super::request;
use super::runs::runs_of;
use crate::checkout::{Carried, Comparison, FileDiff, How, Merged, Step, Txn, View, carry};
use crate::error::{Code, Error, Result, printable};
use crate::path::WorkPath;
use crate::store::{Batch, Commit, Delta, Fact, Id, Label, Source};
use crate::task::Task;
use crate::text::{MergeRules, Sides};

/// For each path, the steps that take its changes back, newest first.
#[derive(Default)]
struct Reversal(BTreeMap<WorkPath, Vec<Step>>);

/// The `only` option. None is everything.
pub(super) struct Only(Option<Vec<WorkPath>>);

impl Only {
    pub fn new(view: &View, only: &Option<Vec<String>>, is_known_dir: impl Fn(&WorkPath) -> bool) -> Result<Only> {
        let scope = |given: &String| match view.gate.parse(given) {
            Ok(path) if is_known_dir(&path) => Ok(Some(path)),
            _ => past_scope(view, Some(given), &[view.tree()?]),
        };
        let scopes = only.as_ref().map(|only| only.iter().map(scope).collect::<Result<Vec<_>>>()).transpose()?;
        Ok(Only(scopes.and_then(|scopes| scopes.into_iter().collect())))
    }

    pub fn admits(&self, path: &WorkPath) -> bool {
        self.0.as_ref().is_none_or(|scopes| scopes.iter().any(|scope| path.is_within(scope)))
    }
}

fn dropped() -> Error {
    Code::UnknownId
        .error("Part of this was dropped to keep the store small, so it cannot be taken back. Nothing was changed.")
}

impl Reversal {
    /// Versions must be added from the newest to the oldest.
    fn add(&mut self, view: &View, version: &Commit, admits: impl Fn(&WorkPath) -> bool) -> Result<()> {
        if version.is_cut {
            return Err(dropped());
        }
        let after = view.store.objects.tree(Some(version.tree));
        let before = view.store.objects.tree_at(version.parent)?;
        for delta in view.deltas(after, before, None)? {
            if !admits(&delta.path) || is_unseen(&delta, after, before)? {
                continue;
            }
            let steps = self.0.entry(delta.path).or_default();
            match steps.last_mut() {
                // With nobody's change between them, two steps are one.
                Some(last) if last.incoming == delta.old => last.incoming = delta.new,
                _ => steps.push(Step { base: delta.old, incoming: delta.new }),
            }
        }
        Ok(())
    }

    fn of_run(view: &View, batches: &[Batch], admits: impl Fn(&Batch, &Fact) -> bool) -> Result<Reversal> {
        let mut reversal = Reversal::default();
        for batch in batches.iter().rev() {
            let paths: BTreeSet<WorkPath> =
                batch.facts.iter().filter(|fact| admits(batch, fact)).filter_map(Fact::path).collect();
            if let Some(id) = batch.version.filter(|_| !paths.is_empty()) {
                reversal.add(view, &view.store.objects.find_commit(id)?.ok_or_else(dropped)?, |path| {
                    paths.contains(path)
                })?;
            }
        }
        Ok(reversal)
    }

    /// Keeps what `only` names and history may change.
    fn narrow(&mut self, view: &View, only: &Option<Vec<String>>) -> Result<Only> {
        let only = Only::new(view, only, |dir| self.0.range(dir.beneath()).next().is_some())?;
        self.0.retain(|path, _| only.admits(path) && is_changeable(view, path));
        Ok(only)
    }
}

/// The run's versions that are kept but that the current branch never had. Taking those back here would do nothing,
/// and yet count as done.
fn on_other_branches(view: &View, batches: &[Batch]) -> Result<BTreeSet<Id>> {
    let objects = &view.store.objects;
    let mut sought = batches.iter().filter_map(|batch| batch.version).collect::<BTreeSet<Id>>();
    for version in objects.ancestry(view.head()) {
        if sought.is_empty() {
            break;
        }
        sought.remove(&version?.id);
    }
    sought.retain(|id| objects.contains(*id));
    Ok(sought)
}

impl Handle {
    pub fn revert(&self, request: request::Revert, task: &Task) -> Result<Merged> {
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let settlement = request::settlement(Sides::Reversal, request.prefer, &request.resolutions);
        let revert = |txn: &mut Txn, _| {
            let version = self.version(&txn.view, &request.version)?;
            let mut reversal = Reversal::default();
            reversal.add(&txn.view, &version, |_| true)?;
            reversal.narrow(&txn.view, &request.only)?;
            self.store_disk_changes(txn)?;
            txn.merge(
                &reversal.0,
                &settlement,
                How::of_history(Label::new(Source::History, format!("revert {}", short(version.id))), &guard),
            )
        };
        settlement.settle(&self.workspace.store.objects, task, || self.transact(task, revert))
    }

    pub fn undo(&self, request: request::Undo, task: &Task) -> Result<Merged> {
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let settlement = request::settlement(Sides::Reversal, request.prefer, &request.resolutions);
        let is_open = |batch: &Batch, fact: &Fact| {
            !fact.undone
                && batch.version.is_some()
                && (batch.source != Source::Command || request.commands != Some(false))
        };
        let undo = |txn: &mut Txn, _| {
            let run = self.own_run(&txn.view)?;
            let batches = txn.runs()?.batches(&run)?;
            let elsewhere = on_other_branches(&txn.view, &batches)?;
            let is_here = |batch: &Batch| batch.version.is_some_and(|id| !elsewhere.contains(&id));
            let is_wanted = |batch: &Batch, fact: &Fact| is_open(batch, fact) && is_here(batch);
            let has_more =
                batches.iter().any(|batch| !is_here(batch) && batch.facts.iter().any(|fact| is_open(batch, fact)));
            if has_more && !batches.iter().any(is_here) {
                let message = format!(
                    "Run \"{}\" made its changes on another branch. Switch to that one to undo it.",
                    printable(&run.id)
                );
                return Err(Code::InvalidArgument.error(message));
            }
            let mut reversal = Reversal::of_run(&txn.view, &batches, is_wanted)?;
            let only = reversal.narrow(&txn.view, &request.only)?;
            // A command may have changed what history could not look at, which the result then has to say.
            if !reversal.0.is_empty() || batches.iter().any(|batch| batch.source == Source::Command) {
                self.store_disk_changes(txn)?;
            }
            let mark_undone = |txn: &mut Txn, version: Option<Id>| {
                let mut run = run.clone();
                let mut is_all = !has_more;
                let mut is_any = false;
                for (index, before) in (0..).zip(&batches) {
                    let mut batch = before.clone();
                    for fact in batch.facts.iter_mut().filter(|fact| is_wanted(before, fact)) {
                        let Some(path) =
                            fact.path().filter(|path| txn.view.gate.tracks(path) && is_changeable(&txn.view, path))
                        else {
                            continue;
                        };
                        fact.undone = only.admits(&path);
                        is_all = is_all && fact.undone;
                        is_any = is_any || fact.undone;
                    }
                    txn.runs()?.save_batch(&run, index, &batch)?;
                }
                if is_all && is_any {
                    run.undone_by = version.or(txn.view.head());
                }
                txn.runs()?.save(&run)
            };
            let label = Label::new(Source::History, format!("undo run {}", printable(&run.id)));
            txn.merge(&reversal.0, &settlement, How { then: Some(&mark_undone), ..How::of_history(label, &guard) })
        };
        settlement.settle(&self.workspace.store.objects, task, || self.as_host().transact(task, undo))
    }

    /// From each file as it would be without the run, to what the run last made it.
    pub(super) fn diff_of_run(&self, view: &View, request: &request::Diff, task: &Task) -> Result<Vec<FileDiff>> {
        let objects = &view.store.objects;
        let batches = runs_of(view)?.batches(&self.own_run(view)?)?;
        let Reversal(files) = Reversal::of_run(view, &batches, |_, _| true)?;
        let only = request.only(view, |dir| files.range(dir.beneath()).next().is_some())?;
        let compare = |path: &WorkPath, steps: &Vec<Step>| {
            let (Some(latest), Some(earliest)) = (steps.first(), steps.last()) else { return Ok(None) };
            let new = latest.base;
            match carry(objects, new, steps, MergeRules { sides: Sides::Attribution, prefer: None }, task)? {
                Carried::Clean(old) if old.blob == new => Ok(None),
                Carried::Clean(old) => {
                    let new = new.map(|blob| Ok::<_, Error>((blob, objects.blob(blob.id)?))).transpose()?;
                    Ok(Some(Comparison::Content { path: path.clone(), old: old.bytes(objects)?, new }))
                }
                Carried::Conflict { .. } => {
                    let delta = Delta { path: path.clone(), old: earliest.incoming, new };
                    (delta.old != new).then(|| Comparison::of(objects, &delta)).transpose()
                }
            }
        };
        request.work_out(files.iter().filter(|(path, _)| only.admits(path)), compare, task)
    }
}
