//! From the gate and a run's access to the kernel's scope, so that commands and file tools have one boundary.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::in_fork::fork_scope;
use super::network::Network;
use super::policy::Policy;
use super::scope::{Rule, Scope};
use crate::boundary::{
    Folder, Found, Gate, Guard, Guarded, Mount, NoDrafts, Probe, RootState, Walk, Walked, outer_git_folder, work_tree,
};
use crate::checkout::{Actor, Context, View};
use crate::disk::{self, Dir, Kind};
use crate::error::{Error, Result};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{ForkRecord, RunRecord};
use crate::task::Task;

/// The folders of the mounts that a command may change.
pub fn writable_folders(gate: &Gate, run: Option<&RunRecord>) -> Vec<WorkPath> {
    let mounts = gate.available().filter(|mount| mount.is_writable() && !mount.is_scratch());
    let roots = mounts.map(|mount| WorkPath::root(mount.name()));
    let Some(run) = run else { return roots.collect() };
    roots.flat_map(|root| run.access.narrow(&root)).flat_map(|folder| run.command_access.narrow(&folder)).collect()
}

/// The kernel grants only folders that exist, so those of a run's access are made first, as its file tools would.
pub(super) fn missing_folders(gate: &Gate, run: Option<&RunRecord>) -> Vec<WorkPath> {
    let mut folders = writable_folders(gate, run);
    folders.retain(|folder| {
        gate.find(folder.mount())
            .is_some_and(|mount| mount.rules.could_hold(&folder.rel()) && !mount.protects(folder, Kind::Dir))
            && matches!(gate.probe_any(folder), Ok(Probe::At(place)) if matches!(place.found(), Found::Missing))
    });
    folders
}

/// What a mount leaves out, for the kernel to hide, and what it protects.
#[derive(Default)]
struct Hidden {
    places: Vec<(PathBuf, Rule)>,
    /// Links that an `exclude` names. No back end can mask a link, only what it leads to.
    links: Vec<PathBuf>,
    protected: Vec<PathBuf>,
}

struct Builder<'a> {
    scope: Scope,
    policy: &'a Policy,
    cx: &'a Context,
    excluded_links: Vec<PathBuf>,
}

/// Only just after the disk was taken in, when the watcher knows every folder.
pub(super) fn command_scope(
    cx: &Context,
    policy: &Policy,
    view: &View,
    run: Option<&RunRecord>,
    scratch: &Path,
) -> Result<Scope> {
    let gate = &view.gate;
    let fork = view.record().fork.as_ref();
    let scope = Scope::new(policy.readable.is_none(), matches!(policy.network.reach, Network::Open));
    let mut builder = Builder { scope, policy, cx, excluded_links: Vec::new() };

    let table = cx.checkout.main_mounts().table(&view.state)?;
    for folder in &table.reserved {
        // Made now, since only what exists can be hidden, and a fork may be made while the command runs.
        if !Path::new(folder).is_dir() {
            disk::create_private_dir(Path::new(folder)).map_err(|error| Error::io(&error, "the folder for forks"))?;
        }
        builder.hide_folder(&disk::real_path_so_far(folder));
    }
    let forks = view.state.checkouts.values().filter_map(|checkout| checkout.fork.as_ref());
    forks.for_each(|fork| builder.hide_folder(&fork.directory));

    let roots: Vec<&Path> = table.mounts.iter().map(|(_, anchor)| Path::new(&anchor.real)).collect();
    let is_read_only = run.is_some_and(RunRecord::has_read_only_commands);
    builder.add_policy(&roots, is_read_only);
    if let Some(fork) = fork {
        builder.add_fork(view, fork)?;
    }

    let writable = writable_folders(gate, run);
    // A mount that a fork shares whole is the original's.
    let is_own = |mount: &&Arc<Mount>| {
        !mount.is_scratch() && fork.is_none_or(|fork| !fork.shared.contains(&WorkPath::root(mount.name())))
    };
    for mount in gate.mounts().filter(is_own) {
        let folders: Vec<&WorkPath> = writable.iter().filter(|folder| folder.mount() == mount.name()).collect();
        builder.add_mount(gate, mount, &folders)?;
    }
    for mount in gate.available().filter(is_own) {
        if gate.available().count() < gate.mounts().count() {
            builder.hide_moved_roots(gate, mount)?;
        }
        if !policy.writable_git && writable.iter().any(|folder| folder.mount() == mount.name()) {
            let known = cx.checkout.watcher().and_then(|watcher| watcher.repositories(mount.name()));
            let folders = known.map_or_else(|| find_repositories(gate, mount, &cx.task), Ok)?;
            folders.iter().try_for_each(|folder| builder.protect_git(gate, folder))?;
        }
    }
    if policy.writable_git && fork.is_none() {
        for root in writable.iter().filter(|folder| folder.is_root()) {
            builder.grant_outer_git(Path::new(&gate.real_path(root)?), &roots);
        }
    }
    fork.map(|fork| builder.add_layers(fork)).transpose()?;
    builder.hide_link_targets(&roots);
    builder.hide_secrets();
    builder.scope.set(scratch, Rule::Write);
    Ok(builder.scope)
}

impl Builder<'_> {
    fn is_visible(&self, path: &Path) -> bool {
        self.scope.rule_at(path).map_or(self.scope.reads_all, |rule| !rule.hides())
    }

    fn hide_folder(&mut self, real: &str) {
        if self.scope.rule_at(Path::new(real)) != Some(Rule::HiddenFolder) && Dir::open_real(real).is_ok() {
            self.scope.set(real, Rule::HiddenFolder);
        }
    }

    /// Inside a mount, the mount's rules decide.
    fn add_policy(&mut self, roots: &[&Path], is_read_only: bool) {
        let written = if is_read_only { Rule::Read } else { Rule::Write };
        let readable = self.policy.readable.iter().flatten().map(|path| (path, Rule::Read));
        for (path, rule) in self.policy.writable.iter().map(|path| (path, written)).chain(readable) {
            let is_there = || disk::real_path(&path.to_string_lossy()).is_ok_and(|real| Path::new(&real) == path);
            if self.scope.rule_at(path).is_none() && !roots.iter().any(|root| path.starts_with(root)) && is_there() {
                self.scope.set(path, rule);
            }
        }
    }

    /// Of the original, a fork's command can read only what the fork shares, and the objects of its repositories.
    fn add_fork(&mut self, view: &View, fork: &ForkRecord) -> Result<()> {
        let original = self.cx.checkout.main().view(&Actor::Host)?.gate;
        for mount in original.mounts() {
            let real = &original.anchor(mount.name())?.real;
            if Dir::open_real(real).is_ok() {
                self.scope.set(real, Rule::HiddenFolder);
            }
        }
        for mount in original.available() {
            let is_there = |shared: &&WorkPath| mount.rules.could_hold(&shared.rel()) && is_folder(&original, shared);
            let shared: Vec<_> = fork.shared.iter().filter(|it| it.mount() == mount.name()).filter(is_there).collect();
            for folder in &shared {
                self.scope.set(original.real_path(folder)?, Rule::Read);
            }
            if !shared.is_empty() {
                self.add_masks(Hidden::among(self.cx.checkout.main().guarded(&original, mount, &self.cx.task)?));
            }
        }
        let git_dirs = fork.with_git.iter().filter_map(|folder| original.git_dir(folder));
        git_dirs.for_each(|git_dir| self.scope.set(git_dir.objects(), Rule::Read));
        self.scope.set(&fork.directory, Rule::Read);
        self.hide_folder(&fork.layers_folder());
        self.scope.user = fork.user.as_ref().map(|user| user.owner);
        self.scope.fork = Some(fork_scope(self.cx, view, fork, &original)?);
        Ok(())
    }

    /// Each overlay is a place of its own. What the original leaves out there is hidden too, since an overlay's
    /// listing may lag behind the original's.
    fn add_layers(&mut self, fork: &ForkRecord) -> Result<()> {
        for layer in self.scope.fork.iter().flat_map(|fork| fork.layered.clone()).collect::<Vec<_>>() {
            if let Some(rule) = self.scope.rule_at(&layer).filter(|rule| !rule.hides()) {
                self.scope.set(layer, rule);
            }
        }
        let main = self.cx.checkout.main();
        let original = main.view(&Actor::Host)?.gate;
        for mount in original.available().filter(|it| fork.layers.iter().any(|layer| layer.path.mount() == it.name())) {
            let mut guarded = main.guarded(&original, mount, &self.cx.task)?;
            guarded.retain(|it| {
                it.guard == Guard::LeftOut && fork.layers.iter().any(|layer| it.path.is_within(&layer.path))
            });
            guarded.iter_mut().for_each(|it| it.host_path = fork.folder(it.path.as_str()).into());
            self.add_masks(Hidden::among(guarded));
        }
        Ok(())
    }

    fn add_mount(&mut self, gate: &Gate, mount: &Arc<Mount>, writable: &[&WorkPath]) -> Result<()> {
        let real = &gate.anchor(mount.name())?.real;
        if gate.state(mount.name()) != RootState::Available {
            self.hide_folder(real);
            return Ok(());
        }
        self.scope.set(real, Rule::Read);
        for folder in writable.iter().filter(|folder| folder.is_root() || mount.rules.could_hold(&folder.rel())) {
            if is_folder(gate, folder) {
                self.scope.set(gate.real_path(folder)?, Rule::Write);
            }
        }
        self.add_masks(Hidden::among(self.cx.checkout.guarded(gate, mount, &self.cx.task)?));
        Ok(())
    }

    fn add_masks(&mut self, mut hidden: Hidden) {
        for path in hidden.protected {
            // A run's `access` may name a folder in it.
            let granted = self.scope.beneath(&path).filter(|(_, rule)| *rule == Rule::Write);
            let granted: Vec<PathBuf> = granted.map(|(folder, _)| folder.to_owned()).collect();
            granted.into_iter().for_each(|folder| self.scope.set(folder, Rule::Read));
            if self.scope.rule_at(&path) == Some(Rule::Write) {
                self.scope.set(path, Rule::Read);
            }
        }
        hidden.places.retain(|(path, _)| self.is_visible(path));
        hidden.places.into_iter().for_each(|(path, rule)| self.scope.set(path, rule));
        self.excluded_links.append(&mut hidden.links);
    }

    /// In another mount, that mount's rules decide.
    fn grant_outer_git(&mut self, root: &Path, roots: &[&Path]) {
        let git = outer_git_folder(root, &|path| self.scope.rule_at(path) == Some(Rule::Write));
        let Some(git) = git.filter(|git| !roots.iter().any(|root| git.starts_with(root))) else { return };
        // Git would take the files that it cannot see for deleted, and could commit that.
        if let Some(top) = work_tree(root).filter(|top| *top != root) {
            if !self.is_visible(top) {
                return;
            }
            if self.scope.rule_at(top).is_none() {
                self.scope.set(top, Rule::Read);
            }
        }
        self.scope.set(git, Rule::Write);
    }

    /// One that is a mount, or that the policy grants by its own name, stays so.
    fn hide_secrets(&mut self) {
        for secret in self.policy.hidden.iter().filter(|secret| secret.exists()) {
            let Ok(real) = disk::real_path(&secret.to_string_lossy()).map(PathBuf::from) else { continue };
            let rule = if real.is_dir() { Rule::HiddenFolder } else { Rule::HiddenFile };
            let is_named = self.scope.around(&real).is_some_and(|(place, _)| place == real);
            // `HISTFILE=/dev/null` is common.
            if !is_named && self.is_visible(&real) && (real.is_dir() || real.is_file()) {
                self.scope.set(real, rule);
            }
        }
    }

    /// If a `.git` is a link, this protects what it leads to.
    fn protect_git(&mut self, gate: &Gate, folder: &WorkPath) -> Result<()> {
        if let Ok(git) = disk::real_path(&gate.real_path(&folder.join(".git"))?).map(PathBuf::from)
            && self.scope.around(&git).is_some_and(|(place, rule)| rule == Rule::Write && place != git)
        {
            self.scope.set(git, Rule::Git);
        }
        Ok(())
    }

    /// An unavailable mount's root may have been moved into this one, where only its identity tells it apart.
    fn hide_moved_roots(&mut self, gate: &Gate, mount: &Mount) -> Result<()> {
        for fenced in walk(gate, mount, &self.cx.task, &|_, _| {})?.hidden {
            let real = gate.real_path(&fenced)?;
            if self.scope.around(Path::new(&real)).is_some_and(|(place, _)| place != Path::new(&real)) {
                self.hide_folder(&real);
            }
        }
        Ok(())
    }

    /// An excluded `.env` is often a link to a file kept elsewhere. One that lands in a mount is judged there.
    fn hide_link_targets(&mut self, roots: &[&Path]) {
        for link in std::mem::take(&mut self.excluded_links) {
            let Ok(target) = disk::real_path(&link.to_string_lossy()).map(PathBuf::from) else { continue };
            let is_outside =
                self.scope.rule_at(&target) != Some(Rule::Write) && !roots.iter().any(|root| target.starts_with(root));
            if is_outside && target.is_file() && self.is_visible(&target) {
                self.scope.set(target, Rule::HiddenFile);
            }
        }
    }
}

fn find_repositories(gate: &Gate, mount: &Mount, task: &Task) -> Result<Vec<WorkPath>> {
    let folders = Mutex::new(Vec::new());
    walk(gate, mount, task, &|path, dir| {
        if dir.stat(".git").is_ok() {
            folders.lock().push(path.clone());
        }
    })?;
    Ok(folders.into_inner())
}

fn walk(gate: &Gate, mount: &Mount, task: &Task, entering: &(dyn Fn(&WorkPath, &Folder) + Sync)) -> Result<Walked> {
    let Probe::At(root) = gate.probe_any(&WorkPath::root(mount.name()))? else { return Ok(Walked::default()) };
    pool::for_reads(|| Walk { entering, ..Walk::new(gate, &NoDrafts, task) }.run(&root))
}

/// On disk, and reached through no link.
fn is_folder(gate: &Gate, path: &WorkPath) -> bool {
    matches!(gate.probe_any(path), Ok(Probe::At(place)) if place.is_dir())
}

impl Hidden {
    fn among(guarded: Vec<Guarded>) -> Hidden {
        let mut hidden = Hidden::default();
        for Guarded { host_path, kind, guard, .. } in guarded {
            match (guard, kind) {
                (Guard::Protected, _) => hidden.protected.push(host_path),
                (Guard::LeftOut, Kind::Link) => hidden.links.push(host_path),
                (Guard::LeftOut, Kind::Dir) => hidden.places.push((host_path, Rule::HiddenFolder)),
                (Guard::LeftOut, Kind::File | Kind::Special) => hidden.places.push((host_path, Rule::HiddenFile)),
            }
        }
        hidden
    }
}
