//! The host's methods that bring the disk and history into step.

use super::handle::Handle;
use super::request;
use crate::boundary::{Incomplete, NoDrafts, PassedOver, Probe, Reason, RootState, Walk, Want};
use crate::checkout::{Keep, News, Overrule, Pass, PassScope, Receipt, Thoroughness, Txn, View, Watching};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{Label, Source};
use crate::task::Task;

pub(super) fn from_disk() -> Label {
    Label::new(Source::Disk, "take in the disk")
}

/// The scope of a pass: on the disk alone, and a link is itself.
pub(super) fn scope(view: &View, given: Option<&str>) -> Result<Option<WorkPath>> {
    let want = Want::Scope { follow: false, known: &|path| view.has_history_beneath(path) };
    let locate =
        |given| view.gate.locate(given, want, &NoDrafts).or_else(|error| view.locate(given, want).map_err(|_| error));
    given.filter(|given| !given.is_empty()).map(|given| Ok(locate(given)?.path().clone())).transpose()
}

pub(super) fn unavailable(view: &View) -> impl Iterator<Item = Incomplete> {
    let mounts = view.gate.mounts().filter(|mount| view.gate.state(mount.name()) != RootState::Available);
    mounts.map(|mount| Incomplete { path: WorkPath::root(mount.name()), code: Code::MountUnavailable })
}

impl Handle {
    /// Takes in whole mounts: all that have history, or those that `only` accepts.
    pub(super) fn store_changes_in_mounts(
        &self,
        txn: &mut Txn,
        only: &dyn Fn(&str) -> bool,
        thoroughness: Thoroughness,
        label: &Label,
    ) -> Result<Pass> {
        let mounts = txn.view.gate.available().filter(|mount| mount.has_history() && only(mount.name()));
        let view = &txn.view;
        let watcher = &self.workspace.watcher;
        let mut passed_over = PassedOver::default();
        let is_fork = view.checkout().fork.is_some();
        let mounts = mounts.map(|mount| mount.name()).filter(|mount| {
            let clean_scan = || self.with_memory(view.checkout_name, |memory| memory.unchanged(view, mount, txn.task));
            let unchanged = (is_fork || watcher.may_skip(mount, thoroughness)).then(clean_scan).flatten();
            unchanged.map(|counts| passed_over.absorb(counts)).is_none()
        });
        let mounts: Vec<&str> = mounts.collect();
        let dirty_paths = (!is_fork).then(|| watcher.dirty_paths(view, &mounts, thoroughness)).transpose()?;
        let roots: Vec<PassScope> =
            mounts.iter().map(|mount| PassScope { path: WorkPath::root(mount), is_named: false }).collect();
        let scopes = dirty_paths.as_ref().map_or(&roots, |dirty_paths| &dirty_paths.scopes);
        let watching = dirty_paths.as_ref().map(|dirty_paths| dirty_paths as &dyn Watching);
        let mut pass = self.with_memory(txn.view.checkout_name, |memory| txn.sync(scopes, label, memory, watching))?;
        pass.passed_over.absorb(passed_over);
        txn.flush()?;
        txn.clear_stale_temps(self.workspace.opened_at_ms);
        let warnings = dirty_paths.map(|dirty_paths| dirty_paths.finish(txn.tree()));
        warnings.into_iter().flatten().for_each(|warning| txn.tell(News::Warning(warning)));
        txn.flush().map(|()| pass)
    }

    /// Takes in places that a caller named, which reaches them even if they are ignored.
    pub(super) fn store_changes_at(&self, txn: &mut Txn, paths: Vec<WorkPath>) -> Result<Pass> {
        paths.iter().for_each(|path| self.workspace.watcher.doubt(path));
        let scopes: Vec<PassScope> = paths.into_iter().map(|path| PassScope { path, is_named: true }).collect();
        self.with_memory(txn.view.checkout_name, |memory| txn.sync(&scopes, &from_disk(), memory, None))
    }

    /// What each method on history does first.
    pub(super) fn store_disk_changes(&self, txn: &mut Txn) -> Result<Pass> {
        self.store_changes_in_mounts(txn, &|_| true, Thoroughness::Complete, &from_disk())
    }

    pub(super) fn background_pass(&self, mounts: &[String]) -> Result<()> {
        let view = self.view()?;
        let workspace = &self.workspace;
        let mounts: Vec<&str> =
            mounts.iter().map(String::as_str).filter(|mount| workspace.watcher.has_work(&view, mount)).collect();
        if mounts.is_empty() {
            return Ok(());
        }
        let pass = |txn: &mut Txn, _| {
            self.store_changes_in_mounts(txn, &|mount| mounts.contains(&mount), Thoroughness::Nominated, &from_disk())
        };
        self.transact(&workspace.background, pass).map(drop).inspect_err(|_| workspace.watcher.try_again(&mounts))
    }

    pub fn sync(&self, request: request::Sync, task: &Task) -> Result<Pass> {
        let given = request.path.as_deref().filter(|given| !given.is_empty());
        if request.accept_root == Some(true) {
            let named = given.map(|given| self.view()?.gate.parse(given)).transpose()?;
            self.accept_roots(named.as_ref().map(WorkPath::mount), task)?;
        }
        scope(&self.view()?, given)?;
        self.transact(task, |txn, _| {
            let scope = scope(&txn.view, given)?;
            let is_in_scope = |mount: &str| scope.as_ref().is_none_or(|scope| scope.mount() == mount);
            let mut pass = match &scope {
                Some(path) if !path.is_root() && txn.view.gate.mount(path.mount())?.has_history() => {
                    let pass = self.store_changes_at(txn, vec![path.clone()])?;
                    txn.flush().map(|()| pass)?
                }
                _ => self.store_changes_in_mounts(txn, &is_in_scope, Thoroughness::EveryFile, &from_disk())?,
            };
            let unstored = txn.view.gate.available().filter(|mount| !mount.has_history() && is_in_scope(mount.name()));
            unstored.for_each(|mount| pass.passed_over.add(mount.name(), Reason::NoHistory));
            pass.incomplete.extend(unavailable(&txn.view).filter(|place| is_in_scope(place.path.mount())));
            Ok(pass)
        })
    }

    pub fn materialize(&self, request: request::Materialize, task: &Task) -> Result<Pass> {
        let overrule = if request.force == Some(true) { Overrule::Disk } else { Overrule::Nothing };
        scope(&self.view()?, request.path.as_deref())?;
        self.transact(task, |txn, _| {
            let scope = scope(&txn.view, request.path.as_deref())?;
            let scopes: Vec<WorkPath> = scope.clone().map_or_else(
                || txn.view.gate.available().map(|mount| WorkPath::root(mount.name())).collect(),
                |scope| vec![scope],
            );
            let mut pass = txn.materialize(&scopes, overrule, request.dry_run == Some(true))?;
            match scope.map(|scope| txn.view.gate.probe_any(&scope)) {
                None => pass.incomplete.extend(unavailable(&txn.view)),
                Some(Ok(Probe::At(place))) if place.is_dir() && !place.path().is_root() => {
                    let walk = Walk::new(&txn.view.gate, &NoDrafts, task);
                    pass.passed_over =
                        pool::for_passes(|| walk.run(&place)).map(|walked| walked.passed_over).unwrap_or_default();
                    pass.passed_over.retain(|reason| reason == Reason::OutsideInclude);
                }
                Some(_) => {}
            }
            Ok(pass)
        })
    }

    pub fn materialize_mount(&self, request: request::Named, task: &Task) -> Result<Pass> {
        self.view()?.gate.mount(&request.name)?;
        self.materialize(request::Materialize { path: Some(request.name), force: Some(true), dry_run: None }, task)
    }

    pub fn resolve(&self, request: request::Resolve, task: &Task) -> Result<Receipt> {
        let content =
            request.keep.as_object().filter(|keep| keep.len() == 1).and_then(|keep| keep.get("content")?.as_str());
        let keep = match (request.keep.as_str(), content) {
            (Some("disk"), _) => Keep::Disk,
            (Some("workspace"), _) => Keep::Workspace,
            (_, Some(content)) => Keep::Content(content),
            _ => return Err(Code::InvalidArgument.error("`keep` is 'disk', 'workspace' or { content }.")),
        };
        let locate = |view: &View| Ok(view.locate(&request.path, Want::Entry)?.path().clone());
        locate(&self.view()?)?;
        self.transact(task, |txn, _| txn.resolve(&locate(&txn.view)?, keep))
    }
}
