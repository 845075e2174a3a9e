//! The host's methods that bring the disk and history into step.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use crate::boundary::{Incomplete, NoDrafts, Probe, Reason, RootState, Walk, Want};
use crate::checkout::{Context, Keep, Overrule, Pass, Receipt, Thoroughness, View, from_disk};
use crate::error::{Code, Result};
use crate::mounts::accept_roots;
use crate::options::{Abortable, Preview, Progress};
use crate::path::WorkPath;
use crate::pool;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct SyncOptions {
    /// Only this file or folder.
    pub path: Option<String>,
    /// Accepts a root as it now is, although it was redirected or emptied.
    pub accept_root: Option<bool>,
    #[serde(flatten)]
    pub abortable: Abortable,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct MaterializeOptions {
    /// Only this file or folder.
    pub path: Option<String>,
    /// Settles conflicts for the workspace. Disk's copy is stored first, unless it is oversize.
    pub force: Option<bool>,
    /// Reports what would be written, and writes nothing.
    pub dry_run: Option<bool>,
    #[serde(flatten)]
    pub abortable: Abortable,
    #[serde(flatten)]
    pub progress: Progress,
}

/// The side that ends a conflict.
#[derive(Deserialize, TS)]
#[ts(export, type = "'disk' | 'workspace' | { content: string }")]
pub struct Resolution(Value);

/// The path that a pass is to cover. It is looked up on disk first, then among drafts. A last link is not followed.
pub(super) fn scope(view: &View, given: Option<&str>) -> Result<Option<WorkPath>> {
    let want = Want::Scope { follow: false, known: &|path| view.has_history_beneath(path) };
    let locate =
        |given| view.gate.locate(given, want, &NoDrafts).or_else(|error| view.locate(given, want).map_err(|_| error));
    given.filter(|given| !given.is_empty()).map(|given| Ok(locate(given)?.path().clone())).transpose()
}

pub fn unavailable(view: &View) -> impl Iterator<Item = Incomplete> {
    let mounts = view.gate.mounts().filter(|mount| view.gate.state(mount.name()) != RootState::Available);
    mounts.map(|mount| Incomplete { path: WorkPath::root(mount.name()), code: Code::MountUnavailable })
}

pub fn sync(cx: &Context, options: SyncOptions) -> Result<Pass> {
    let given = options.path.as_deref().filter(|given| !given.is_empty());
    if options.accept_root == Some(true) {
        let named = given.map(|given| cx.view()?.gate.parse(given)).transpose()?;
        accept_roots(cx, named.as_ref().map(WorkPath::mount))?;
    }
    scope(&cx.view()?, given)?;
    cx.transact(|txn| {
        let scope = scope(&txn.view, given)?;
        let is_in_scope = |mount: &str| scope.as_ref().is_none_or(|scope| scope.mount() == mount);
        let mut pass = match &scope {
            Some(path) if !path.is_root() && txn.view.gate.mount(path.mount())?.has_history() => {
                cx.checkout.store_changes_at(txn, vec![path.clone()])?
            }
            _ => cx.checkout.store_changes_in_mounts(txn, &is_in_scope, Thoroughness::EveryFile, &from_disk())?,
        };
        let unstored = txn.view.gate.available().filter(|mount| !mount.has_history() && is_in_scope(mount.name()));
        unstored.for_each(|mount| pass.passed_over.add(mount.name(), Reason::NoHistory));
        pass.incomplete.extend(unavailable(&txn.view).filter(|place| is_in_scope(place.path.mount())));
        Ok(pass)
    })
}

pub fn materialize(cx: &Context, options: MaterializeOptions) -> Result<Pass> {
    let overrule = if options.force == Some(true) { Overrule::Disk } else { Overrule::Nothing };
    scope(&cx.view()?, options.path.as_deref())?;
    cx.transact_guarded(&Preview { dry_run: options.dry_run, ..Preview::default() }, |txn| {
        let scope = scope(&txn.view, options.path.as_deref())?;
        let scopes: Vec<WorkPath> = scope.clone().map_or_else(
            || txn.view.gate.available().map(|mount| WorkPath::root(mount.name())).collect(),
            |scope| vec![scope],
        );
        let mut pass = txn.materialize(&scopes, overrule)?;
        match scope.map(|scope| txn.view.gate.probe_any(&scope)) {
            None => pass.incomplete.extend(unavailable(&txn.view)),
            Some(Ok(Probe::At(place))) if place.is_dir() && !place.path().is_root() => {
                let walk = Walk::new(&txn.view.gate, &NoDrafts, &cx.task);
                pass.passed_over =
                    pool::for_passes(|| walk.run(&place)).map(|walked| walked.passed_over).unwrap_or_default();
                pass.passed_over.retain(|reason| reason == Reason::OutsideInclude);
            }
            Some(_) => {}
        }
        Ok(pass)
    })
}

pub fn materialize_mount(cx: &Context, name: &str) -> Result<Pass> {
    cx.view()?.gate.mount(name)?;
    materialize(cx, MaterializeOptions { path: Some(name.to_owned()), force: Some(true), ..Default::default() })
}

pub fn resolve(cx: &Context, path: &str, Resolution(keep): Resolution) -> Result<Receipt> {
    let content = keep.as_object().filter(|keep| keep.len() == 1).and_then(|keep| keep.get("content")?.as_str());
    let keep = match (keep.as_str(), content) {
        (Some("disk"), _) => Keep::Disk,
        (Some("workspace"), _) => Keep::Workspace,
        (_, Some(content)) => Keep::Content(content),
        _ => return Err(Code::InvalidArgument.error("`keep` is 'disk', 'workspace' or { content }.")),
    };
    let locate = |view: &View| Ok(view.locate(path, Want::Entry)?.path().clone());
    locate(&cx.view()?)?;
    cx.transact(|txn| txn.resolve(&locate(&txn.view)?, keep))
}
