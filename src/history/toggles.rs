//! A revert or a restore that takes back an undo or a redo has to say so in the runs that those were about.

use std::collections::{BTreeMap, BTreeSet};

use crate::checkout::Txn;
use crate::error::Result;
use crate::store::{Commit, Id, Label, Toggle};

/// The toggles to take back, newest first, by the number of their run.
pub(super) struct Untoggling {
    toggles: BTreeMap<u64, Vec<Toggle>>,
    /// The tree from before the change.
    before: Option<Id>,
}

impl Untoggling {
    pub fn of(txn: &mut Txn, versions: &[Commit]) -> Result<Untoggling> {
        let ids: BTreeSet<Id> = versions.iter().map(|version| version.id).collect();
        let numbers: BTreeSet<u64> = versions.iter().flat_map(|version| &version.label.toggles).copied().collect();
        let mut toggles = BTreeMap::new();
        for number in numbers {
            let runs = txn.runs()?;
            let all = runs.toggles(&runs.numbered(number)?)?;
            toggles.insert(number, all.into_iter().rev().filter(|toggle| ids.contains(&toggle.version)).collect());
        }
        Ok(Untoggling { toggles, before: txn.tree().root() })
    }

    /// For going back to `target`.
    pub fn since(txn: &mut Txn, target: &Commit) -> Result<Untoggling> {
        let is_later =
            |version: &Result<Commit>| !version.as_ref().is_ok_and(|it| it.id == target.id || it.time < target.time);
        let later = txn.objects().ancestry(txn.view.head()).take_while(is_later);
        let toggling = later.filter(|version| !version.as_ref().is_ok_and(|it| it.label.toggles.is_empty()));
        Untoggling::of(txn, &toggling.collect::<Result<Vec<_>>>()?)
    }

    pub fn label(&self, label: Label) -> Label {
        Label { toggles: self.toggles.keys().copied().collect(), ..label }
    }

    /// Only for the files that `version` has changed.
    pub fn record(&self, txn: &mut Txn, version: Option<Id>) -> Result<()> {
        let Some(version) = version else { return Ok(()) };
        let before = txn.objects().tree(self.before);
        for (number, toggles) in &self.toggles {
            let mut inverse = Vec::new();
            for toggle in toggles {
                if before.get(&toggle.path)? != txn.tree().get(&toggle.path)? {
                    inverse.push(Toggle { version, is_undone: !toggle.is_undone, ..toggle.clone() });
                }
            }
            let Some(last) = inverse.last() else { continue };
            let mut run = txn.runs()?.numbered(*number)?;
            let is_whole =
                last.is_undone && inverse.len() == toggles.len() && inverse.iter().all(|it| it.pieces.is_all());
            run.undone_by = is_whole.then_some(version);
            txn.runs()?.save(&run)?;
            txn.runs()?.add_toggles(&run, inverse)?;
        }
        Ok(())
    }
}
