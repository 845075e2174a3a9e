//! Taking runs' changes back, and bringing them back again.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::file_work::{Bench, Change as RunChange, Choice, FileWork, combined, is_empty};
use super::trash_turn::{InHistory, TrashTurn};
use super::work::{Work, find_runs, unmask};
use crate::boundary::Incomplete;
use crate::checkout::{Change, Context, How, Merged, Settlement, Step, Txn};
use crate::error::{Code, Result, printable};
use crate::history::{Only, is_changeable, is_read_only};
use crate::options::MergeOptions;
use crate::path::WorkPath;
use crate::store::{Id, Label, Selection, Source, Toggle};
use crate::text::Sides;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct UndoOptions {
    /// False leaves what the run's commands changed. Where they are not traced, that may include a person's save made
    /// meanwhile. Default true.
    pub commands: Option<bool>,
    #[serde(flatten)]
    pub merge: MergeOptions,
}

/// One call of `undo` or `redo`.
struct Turning<'a> {
    cx: &'a Context,
    ids: &'a [String],
    is_undo: bool,
    takes_commands: bool,
    options: &'a MergeOptions,
    settlement: Settlement,
}

pub fn undo(cx: &Context, ids: &[String], options: UndoOptions) -> Result<Merged> {
    turn(cx, ids, true, &options)
}

pub fn redo(cx: &Context, ids: &[String], options: MergeOptions) -> Result<Merged> {
    turn(cx, ids, false, &UndoOptions { commands: None, merge: options })
}

fn turn(cx: &Context, ids: &[String], is_undo: bool, UndoOptions { commands, merge }: &UndoOptions) -> Result<Merged> {
    let cx = &cx.as_host();
    let settlement = Settlement::new(Sides::Reversal, merge);
    let turning = Turning { cx, ids, is_undo, takes_commands: *commands != Some(false), options: merge, settlement };
    let trash = RefCell::new(TrashTurn::default());
    let attempt = || {
        cx.locked(|lock| {
            let mut merged = cx.transact_in(lock, &merge.preview, |txn| {
                trash.take().abandon();
                turning.in_transaction(txn, &trash)
            });
            match merged.as_mut().ok().filter(|it| it.conflicts.is_empty() && !merge.preview.is_dry_run()) {
                Some(made) => made.receipt.incomplete.extend(trash.take().finish()),
                None => trash.take().abandon(),
            }
            merged
        })
    };
    turning.settlement.settle(&cx.store().objects, &cx.task, attempt)
}

impl Turning<'_> {
    fn in_transaction(&self, txn: &mut Txn, trash: &RefCell<TrashTurn>) -> Result<Merged> {
        let Turning { cx, options, .. } = *self;
        // First, since it may find more of what the runs' commands did.
        if find_runs(&txn.view, self.ids)?.iter().any(|run| run.batches > 0) {
            txn.find_second_writers()?;
            cx.checkout.store_disk_changes(txn)?;
        }
        let bench = Bench { blobs: self.settlement.made.beside(txn.objects()), task: &cx.task };
        let work = Work::load(&txn.view, find_runs(&txn.view, self.ids)?, bench)?;
        self.refuse_other_branch(&work)?;
        let takes_trash = self.takes_commands && options.hunks.is_none();
        let mut trash = trash.borrow_mut();
        *trash = TrashTurn::open(cx.store(), if takes_trash { &work.runs } else { &[] }, self.is_undo);
        let only =
            Only::new(&txn.view, &options.only, |dir| work.has_files_beneath(dir) || trash.has_files_beneath(dir))?;

        let mut chosen = work.choose(&only, options.hunks.as_deref(), bench)?;
        chosen.iter_mut().for_each(|(file, choice)| *choice = combined(choice, &self.open(file), Selection::and));
        chosen.retain(|(_, choice)| !is_empty(choice));
        let paths = chosen.iter().map(|(file, _)| &file.path).chain(trash.paths().filter(|path| only.admits(path)));
        let read_only: BTreeSet<_> = paths.filter(|path| is_read_only(&txn.view, path)).cloned().collect();
        txn.incomplete.extend(read_only.into_iter().map(|path| Incomplete { path, code: Code::ReadOnly }));
        chosen.retain(|(file, _)| is_changeable(&txn.view, &file.path));
        let mut steps = BTreeMap::new();
        for (file, choice) in &chosen {
            let own = match self.is_undo {
                true => file.steps_to_undo(&file.applied(), choice, bench)?,
                false => file.steps_to_redo(file.turns.len(), choice, txn.tree().get(&file.path)?, bench)?,
            };
            steps.insert(file.path.clone(), own);
        }
        let cancelled = cancelling_out(&steps, bench)?;
        unmask(&txn.view, &mut steps, bench)?;
        let (beside, folders) = trash.plan(txn, &only, (&mut steps, &in_history(&chosen)))?;

        let before = txn.tree().root();
        let trash = RefCell::new(&mut *trash);
        let then = |txn: &mut Txn, version: Option<Id>| {
            trash.borrow_mut().keep_displaced(cx.store())?;
            let before = txn.objects().tree(before);
            let mut turned = cancelled.clone();
            turned.extend(before.diff_all(txn.tree())?.into_iter().map(|delta| delta.path));
            self.record(txn, (&work, &chosen), (version, &turned), &trash.borrow().runs_changed())
        };
        let how = How { beside, folders, then: Some(&then), ..How::new(self.label(&work, &chosen)) };
        let mut merged = txn.merge(&steps, &self.settlement, how)?;
        if self.is_undo && options.hunks.is_none() {
            let uncredited = work.uncredited.iter().filter(|(path, _)| only.admits(path) && txn.view.gate.holds(path));
            merged.uncredited = uncredited.map(|(path, kind)| Change { path: path.clone(), kind: *kind }).collect();
        }
        Ok(merged)
    }

    /// The pieces that this call could turn.
    fn open(&self, file: &FileWork) -> Choice {
        let is_wanted =
            |change: &RunChange| change.is_on_branch && (self.takes_commands || change.source != Source::Command);
        let wanted: Choice = file.changes.iter().map(|change| Selection::uniform(is_wanted(change))).collect();
        combined(&wanted, &if self.is_undo { file.applied() } else { file.undone() }, Selection::and)
    }

    /// An undo there would do nothing, and seem to have worked.
    fn refuse_other_branch(&self, work: &Work) -> Result<()> {
        let changes = || work.files.values().flat_map(|file| &file.changes);
        let here: BTreeSet<u64> = changes().filter(|it| it.is_on_branch).map(|it| it.run).collect();
        let elsewhere = changes().find(|it| !it.was_undone && !here.contains(&it.run));
        let Some(run) = elsewhere.and_then(|change| work.runs.iter().find(|run| run.number == change.run)) else {
            return Ok(());
        };
        let id = printable(&run.id);
        let verb = self.verb();
        Err(Code::InvalidArgument
            .error(format!("Run \"{id}\" made its changes on another branch. Switch to that one to {verb} it.")))
    }

    fn verb(&self) -> &'static str {
        if self.is_undo { "undo" } else { "redo" }
    }

    fn label(&self, work: &Work, chosen: &[(&FileWork, Choice)]) -> Label {
        let what = match &work.runs[..] {
            [first, .., last] => {
                format!("{} runs, {} to {}", work.runs.len(), printable(&first.id), printable(&last.id))
            }
            runs => format!("run {}", runs.first().map(|run| printable(&run.id)).unwrap_or_default()),
        };
        let changes = chosen.iter().flat_map(|(file, choice)| file.changes.iter().zip(choice));
        let runs: BTreeSet<u64> =
            changes.filter(|(_, pieces)| !pieces.is_empty()).map(|(change, _)| change.run).collect();
        Label { toggles: runs.into_iter().collect(), ..Label::new(Source::History, format!("{} {what}", self.verb())) }
    }

    /// A file that this call found nothing to do in is left unmarked, so it can be turned once there is something.
    fn record(
        &self,
        txn: &mut Txn,
        (work, chosen): (&Work, &[(&FileWork, Choice)]),
        (version, turned): (Option<Id>, &BTreeSet<WorkPath>),
        with_trash: &BTreeSet<u64>,
    ) -> Result<()> {
        let mut toggles: BTreeMap<u64, Vec<Toggle>> = with_trash.iter().map(|run| (*run, Vec::new())).collect();
        for (file, choice) in chosen {
            let path = &file.path;
            let Some(version) = version.filter(|_| turned.contains(path)) else { continue };
            for (change, pieces) in file.changes.iter().zip(choice).filter(|(_, pieces)| !pieces.is_empty()) {
                let toggle = Toggle {
                    version,
                    path: path.clone(),
                    change: change.version,
                    pieces: pieces.clone(),
                    is_undone: self.is_undo,
                };
                toggles.entry(change.run).or_default().push(toggle);
            }
        }
        let unfinished = unfinished_runs(txn, work, chosen, self.takes_commands);
        for (number, toggles) in toggles {
            let mut run = txn.runs()?.numbered(number)?;
            let is_whole =
                self.is_undo && !unfinished.contains(&number) && (!toggles.is_empty() || self.options.only.is_none());
            run.undone_by = version.or(txn.view.head()).filter(|_| is_whole);
            txn.runs()?.save(&run)?;
            txn.runs()?.add_toggles(&run, toggles)?;
        }
        Ok(())
    }
}

fn in_history<'a>(chosen: &'a [(&FileWork, Choice)]) -> Vec<InHistory<'a>> {
    let of_file = |(file, choice): &'a (&FileWork, Choice)| {
        let changes = file.changes.iter().zip(choice).filter(|(_, pieces)| !pieces.is_empty());
        changes.map(|(change, _)| (&file.path, change.run, change.source))
    };
    chosen.iter().flat_map(of_file).collect()
}

/// The files that the steps leave as they found them, as when one run makes a file and the next removes it.
fn cancelling_out(steps: &BTreeMap<WorkPath, Vec<Step>>, bench: Bench) -> Result<BTreeSet<WorkPath>> {
    let mut paths = BTreeSet::new();
    for (path, steps) in steps {
        let start = steps.first().map(|step| step.base);
        if start.is_some() && bench.carried(start.flatten(), steps)? == start {
            paths.insert(path.clone());
        }
    }
    Ok(paths)
}

/// Those with changes that an undo of `chosen` leaves, although a later one could take them.
fn unfinished_runs(txn: &Txn, work: &Work, chosen: &[(&FileWork, Choice)], takes_commands: bool) -> BTreeSet<u64> {
    let chosen: BTreeMap<_, _> = chosen.iter().map(|(file, choice)| (&file.path, choice)).collect();
    let mut runs = BTreeSet::new();
    let counts = |path: &WorkPath| is_changeable(&txn.view, path) || is_read_only(&txn.view, path);
    for file in work.files.values().filter(|file| counts(&file.path)) {
        let applied = file.applied();
        let left =
            chosen.get(&file.path).map_or(applied.clone(), |choice| combined(&applied, choice, Selection::without));
        let left = file.changes.iter().zip(left).filter(|(_, pieces)| !pieces.is_empty());
        runs.extend(left.filter(|(it, _)| takes_commands || it.source != Source::Command).map(|(it, _)| it.run));
    }
    runs
}
