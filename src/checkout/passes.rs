//! The passes that features ask for, with the checkout's caches and its watcher to shorten them.

use std::collections::BTreeSet;

use super::context::Context;
use super::credit::Patience;
use super::pass::{PassScope, Watching};
use super::report::Pass;
use super::txn::{News, Txn};
use super::watch::Thoroughness;
use super::working_copy::Checkout;
use crate::boundary::PassedOver;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Label, Source};

pub fn from_disk() -> Label {
    Label::new(Source::Disk, "take in the disk")
}

impl Checkout {
    /// What each method on history does first.
    pub fn store_disk_changes(&self, txn: &mut Txn) -> Result<Pass> {
        self.store_changes_in_mounts(txn, &|_| true, Thoroughness::Complete, &from_disk())
    }

    /// Goes over whole mounts: those with history that `only` accepts. What it finds is recorded at once.
    pub fn store_changes_in_mounts(
        &self,
        txn: &mut Txn,
        only: &dyn Fn(&str) -> bool,
        thoroughness: Thoroughness,
        label: &Label,
    ) -> Result<Pass> {
        let view = &txn.view;
        let is_covered = |folder: &WorkPath| only(folder.mount()) && view.gate.find(folder.mount()).is_some();
        let mut served = Vec::new();
        let mut has_traces = false;
        if thoroughness != Thoroughness::Nominated && !self.is_fork() {
            let notices = view.store.authors.read()?;
            has_traces = notices.iter().any(|posted| posted.author.is_traced);
            let ended = notices
                .iter()
                .filter(|posted| posted.ended_at.is_some() && posted.author.folders.iter().all(is_covered));
            served.extend(ended.map(|posted| posted.name.clone()));
        }
        let mut mounts = Vec::new();
        let mut passed_over = PassedOver::default();
        for mount in view.gate.available().filter(|mount| mount.has_history() && only(mount.name())) {
            let root = view.record().roots.get(mount.name());
            if let Some(watcher) = self.watcher().filter(|_| root.is_some_and(|root| root.survey.is_none())) {
                // Only a pass over all of it makes a new survey.
                watcher.doubt(&WorkPath::root(mount.name()));
            }
            let may_skip = self.watcher().is_none_or(|watcher| watcher.may_skip(mount.name(), thoroughness));
            match may_skip.then(|| self.caches.lock().unchanged(view, mount.name(), txn.task)).flatten() {
                Some(counts) => passed_over.absorb(counts),
                None => mounts.push(mount.name()),
            }
        }
        let dirty = self.watcher().map(|watcher| watcher.dirty_paths(view, &mounts, thoroughness)).transpose()?;
        let roots: Vec<PassScope> =
            mounts.iter().map(|mount| PassScope { path: WorkPath::root(mount), is_named: false }).collect();
        let scopes = dirty.as_ref().map_or(&roots, |dirty| &dirty.scopes);
        let watching = dirty.as_ref().map(|dirty| dirty as &dyn Watching);
        let mut pass = txn.sync(scopes, label, &mut self.caches.lock(), watching)?;
        pass.passed_over.absorb(passed_over);
        if has_traces {
            txn.note_shared()?;
        }
        txn.record_so_far()?;
        served.iter().for_each(|name| txn.view.store.authors.withdraw(name));
        txn.clear_stale_temps(self.shared.lifetime.opened_at_ms);
        let warnings = dirty.map(|dirty| dirty.finish(txn.tree()));
        warnings.into_iter().flatten().for_each(|warning| txn.tell(News::Warning(warning)));
        txn.record_so_far().map(|()| pass)
    }

    /// Goes over places that a caller named, which reaches them even if they are ignored.
    pub fn store_changes_at(&self, txn: &mut Txn, paths: Vec<WorkPath>) -> Result<Pass> {
        self.store_changes_within(txn, paths, true)
    }

    /// The same for places that a command has touched, where what is ignored stays so.
    pub fn store_touched(&self, txn: &mut Txn, paths: &BTreeSet<WorkPath>) -> Result<Pass> {
        let outermost = paths.iter().filter(|path| !path.ancestors().any(|above| paths.contains(&above)));
        self.store_changes_within(txn, outermost.cloned().collect(), false)
    }

    fn store_changes_within(&self, txn: &mut Txn, paths: Vec<WorkPath>, is_named: bool) -> Result<Pass> {
        self.watcher().inspect(|watcher| paths.iter().for_each(|path| watcher.doubt(path)));
        let scopes: Vec<PassScope> = paths.into_iter().map(|path| PassScope { path, is_named }).collect();
        txn.sync(&scopes, &from_disk(), &mut self.caches.lock(), None)
    }
}

/// The pass that the watcher has asked for.
pub fn background_pass(cx: &Context, due: &[String]) -> Result<()> {
    let view = cx.view()?;
    let watcher = cx.checkout.main_watcher();
    let mounts: Vec<&str> = due.iter().map(String::as_str).filter(|mount| watcher.has_work(&view, mount)).collect();
    if mounts.is_empty() {
        return Ok(());
    }
    let is_due = |mount: &str| mounts.contains(&mount);
    cx.transact(|txn| {
        txn.patience = Patience::Full;
        cx.checkout.store_changes_in_mounts(txn, &is_due, Thoroughness::Nominated, &from_disk())
    })
    .map(drop)
    .inspect_err(|_| watcher.try_again(&mounts))
}
