//! Making a fork. The store's lock is held to list the view and to record the fork, and not while it is copied.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::copy::{Copied, Copying, Inventory};
use super::life::{Removal, remove};
use super::links::{add_repository, link_to_original};
use super::manifest::{Manifest, Need, Planned};
use super::merge::move_base;
use super::options::ForkOptions;
use super::record::{GIT_STOP, io_failure, refs_of};
use super::relocate::relocate_environments;
use super::spares::ForkDirectory;
use crate::boundary::{Anchor, Want};
use crate::checkout::{Actor, Context, Layers, LooseLayers, Txn, View};
use crate::disk::{self, Dir, Kind};
use crate::error::{Error, Result};
use crate::history::present;
use crate::options::Preview;
use crate::path::WorkPath;
use crate::pool;
use crate::runs::{add_run, new_run};
use crate::store::{ForkRecord, ForkUser, Layer, RootRecord, RunRecord, Update, now_ms};

/// FAT's times move in steps of two seconds.
const LONGEST_TICK: Duration = Duration::from_millis(2100);
/// With more files than this to look at, one pass over the whole fork is quicker.
const MOST_NAMED_FILES: usize = 100;

/// A fork that is being made.
struct Making<'a> {
    cx: &'a Context,
    options: &'a ForkOptions,
    /// The workspace as it was when the fork was asked for.
    view: &'a View<'a>,
    manifest: Manifest<'a>,
    carried: &'a [WorkPath],
    fork: ForkRecord,
    is_shown: bool,
}

/// Returns the context in which the fork acts. `can_be_shown` is whether its commands would be shown overlays, and the
/// fork at the original's path.
pub fn create(
    cx: &Context,
    home: &ForkDirectory,
    options: &ForkOptions,
    can_be_shown: impl FnOnce() -> bool,
) -> Result<Context> {
    let owner = options.owner(&home.path)?;
    let before = cx.view()?;
    let access = new_run(&before, &options.run)?.access;
    let carried = options.carried(&before, &cx.task)?;
    let shared = options.shared(&before, &cx.task)?;
    let is_complete = options.complete == Some(true);
    let is_shown = is_complete && can_be_shown();

    let listed_view = std::sync::OnceLock::new();
    let (manifest, new_site) = cx.locked(|lock| {
        cx.transact_in(lock, &Preview::default(), |txn| cx.task.quietly(|| present(cx, txn)))?;
        let view = cx.view().map(|view| listed_view.get_or_init(|| view))?;
        let stats = &cx.checkout.caches.lock().stats;
        let manifest = pool::for_passes(|| Manifest::of_view(view, &shared, (stats, home.findings()), &cx.task))?;
        Ok((manifest, home.new_site(cx.store())?))
    })?;
    cx.task.give_way();
    let view = manifest.view;
    let spare = owner.is_none().then(|| home.take_spare()?.take()).flatten();
    let (site, inventory) = match spare {
        Some(spare) => {
            new_site.note.carry_out(cx.store());
            spare
        }
        None => (new_site, Vec::new()),
    };
    let fork = ForkRecord {
        directory: site.directory,
        mounts: view.gate.available().map(|mount| mount.name().to_owned()).collect(),
        shared: shared.clone(),
        is_complete,
        user: owner.map(|owner| ForkUser { owner, access }),
        ..ForkRecord::default()
    };
    let made = Making { cx, options, view, manifest, carried: &carried, fork, is_shown }.make(home, inventory);
    site.note.carry_out(cx.store());
    made
}

impl Making<'_> {
    fn make(mut self, home: &ForkDirectory, spare: Inventory) -> Result<Context> {
        let cx = self.cx;
        let directory = self.fork.directory.clone();
        disk::create_private_dir(Path::new(&directory)).map_err(io_failure)?;
        let top = Dir::open_real(&directory).map_err(io_failure)?;
        let loose = (self.is_shown && self.fork.user.is_none()).then(|| self.mount_layers()).flatten();
        let copies = pool::for_passes(|| self.list_the_rest().and_then(|()| self.copy(&top, spare)))?;
        let layers = loose.map(|loose| loose.place(&self.fork)).transpose().map_err(io_failure)?;
        self.fork.made_at_ns = wait_for_next_tick(&top).map_err(io_failure)?;
        if let Some(user) = &self.fork.user {
            let admit =
                || disk::let_pass(Path::new(&home.path)).and(disk::admit_user(Path::new(&directory), user.owner));
            std::fs::create_dir(self.fork.scratch_folder()).and_then(|()| admit()).map_err(io_failure)?;
        }

        let (in_fork, settled) = self.record(&copies, layers)?;
        if let Err(error) = settled.and_then(|()| cx.task.check()) {
            _ = remove(&in_fork.unabortable(), home, Removal::Abandon);
            return Err(error);
        }
        for place in self.fork.incomplete.iter().take(3) {
            let rest = "lies too deep or cannot be read, so the fork was made without it. See its `incomplete`.";
            cx.listeners().warn(&place.path.error(place.code, rest));
        }
        if self.fork.user.is_none() {
            let paths = self.manifest.entries.into_iter().map(|planned| planned.entry.into_path());
            home.remember(&directory, || {
                paths.zip(copies).filter_map(|(path, copied)| Some((path, copied?))).collect()
            });
        }
        Ok(in_fork)
    }

    /// Where overlays do not work, the folders stay to be copied.
    fn mount_layers(&mut self) -> Option<LooseLayers> {
        let mut loose = None;
        let real_path = |layer: &Layer| self.view.gate.real_path(&layer.path).ok();
        let mount = |layers: &[Layer]| {
            let originals: Option<Vec<String>> = layers.iter().map(real_path).collect();
            loose = originals.and_then(|originals| LooseLayers::mount(&self.fork, &originals).ok());
            loose.is_some()
        };
        self.fork.layers = self.manifest.leave_to_layers(self.carried, mount);
        loose
    }

    fn list_the_rest(&mut self) -> Result<()> {
        let Making { manifest, fork, view, .. } = self;
        manifest.add_carried(self.carried)?;
        if fork.is_complete {
            manifest.add_ignored()?;
        }
        manifest.add_folders(fork.shared.iter().flat_map(WorkPath::ancestors).collect());
        // Make the missing folders of `access` now, since the fork's user has no right to make them.
        let granted = fork.user.iter().flat_map(|user| user.access.0.iter().flatten());
        let missing = granted
            .filter(|folder| view.gate.folder(folder).is_err() && fork.mounts.iter().any(|it| it == folder.mount()));
        manifest.add_folders(missing.flat_map(|folder| folder.ancestors().chain([folder.clone()])).collect());
        manifest.finish();
        fork.repositories = manifest.repositories.iter().cloned().collect();
        fork.incomplete = std::mem::take(&mut manifest.incomplete);
        Ok(())
    }

    fn copy(&mut self, top: &Dir, spare: Inventory) -> Result<Vec<Option<Copied>>> {
        let Making { cx, view, manifest, fork, is_shown, .. } = self;
        let gate = &view.gate;
        let with_dot_git = manifest.with_dot_git.iter().filter(|_| fork.is_complete);
        let with_dot_git = with_dot_git.filter(|folder| !fork.layers.iter().any(|layer| folder.is_within(&layer.path)));
        let repositories: Vec<_> = with_dot_git.filter_map(|folder| Some((folder, gate.git_dir(folder)?))).collect();
        fork.with_git = repositories.iter().map(|(folder, _)| (*folder).clone()).collect();
        let extended: Vec<&str> =
            fork.with_git.iter().map(WorkPath::as_str).chain(fork.shared.iter().map(WorkPath::folder)).collect();
        let add_extras = || {
            for (folder, git_dir) in &repositories {
                add_repository((gate, git_dir), folder, fork, &cx.task)?;
            }
            if fork.is_complete && !*is_shown {
                relocate_environments(gate, fork, top, &manifest.entries).map_err(io_failure)?;
            }
            link_to_original(gate, fork)
        };
        let copying = Copying {
            view,
            manifest,
            top,
            user: fork.user.as_ref(),
            task: &cx.task,
            listeners: cx.listeners(),
            copier: Default::default(),
            unreadable: Default::default(),
        };
        let copies = copying.fill(spare, &extended, add_extras)?;
        let mut unreadable = copying.unreadable.into_inner();
        fork.incomplete.append(&mut unreadable);
        fork.incomplete.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(copies)
    }

    /// The inner error comes from after the fork was recorded.
    fn record(&self, copies: &[Option<Copied>], layers: Option<Layers>) -> Result<(Context, Result<()>)> {
        let cx = self.cx;
        let unguarded = &Preview::default();
        let unsure = self.unsure(copies);
        cx.locked(|lock| {
            let run = cx.transact_in(lock, unguarded, |txn| self.add_to_store(txn))?;
            let mut checkout = cx.checkout.of_fork(&run.id, &self.fork);
            checkout.set_layers(layers);
            let vouched = self.manifest.entries.iter().zip(copies).filter_map(|(Planned { entry, .. }, copied)| {
                let Copied { kind: Kind::File, copy: Some(copy), id: Some(id), .. } = copied.as_ref()? else {
                    return None;
                };
                Some((entry.path().clone(), copy, *id))
            });
            checkout.caches.get_mut().stats.put_all(self.manifest.entries.len(), vouched);
            let in_fork = Context::new(Arc::new(checkout), Actor::Fork(run.id.clone()), Arc::default());
            let settle = |txn: &mut Txn| {
                self.settle(&in_fork, txn, &unsure).and_then(|()| move_base(txn, run.number, txn.tree()))
            };
            let settled = in_fork.unrecorded().transact_in(lock, unguarded, settle);
            Ok((in_fork, settled))
        })
    }

    fn add_to_store(&self, txn: &mut Txn) -> Result<RunRecord> {
        let fork = &self.fork;
        // Again, since the id may have been taken meanwhile.
        let mut run = RunRecord { is_fork: true, ..new_run(&txn.view, &self.options.run)? };
        add_run(self.cx, txn, &mut run, self.options.run.continues.as_deref())?;
        let [head, _] = refs_of(run.number);
        let checkout = || run.id.clone();
        // A collection may have dropped the version meanwhile. `settle` then takes in the whole copy.
        let version = self.view.head().filter(|id| txn.objects().contains(*id)).or(txn.view.head());
        txn.update(Update::Ref { name: head.clone(), id: version });
        txn.update(Update::Head { checkout: checkout(), name: Some(head) });
        txn.update(Update::Fork { checkout: checkout(), record: fork.clone() });
        move_base(txn, run.number, txn.objects().tree_at(version)?)?;
        for (mount, survey) in &self.manifest.surveys {
            let anchor = Anchor::at(&fork.folder(mount)).map_err(io_failure)?;
            let record = Some(RootRecord { anchor, survey: Some(survey.clone()), inherited: None });
            txn.update(Update::Root { checkout: checkout(), mount: mount.clone(), record });
        }
        Ok(run)
    }

    /// The files whose copies are not known to be what history has.
    fn unsure(&self, copies: &[Option<Copied>]) -> Vec<WorkPath> {
        let is_unsure = |(planned, copied): &(&Planned, &Option<Copied>)| match (planned.held, copied) {
            (Some(blob), Some(Copied { id, copy: Some(copy), .. })) => {
                *id != Some(blob.id) || blob.link != (copy.kind == Kind::Link) || (!blob.link && blob.mode != copy.mode)
            }
            (held, _) => held.is_some() || (planned.need == Need::Versioned && planned.entry.kind != Kind::Dir),
        };
        let listed =
            self.manifest.entries.iter().zip(copies).filter(is_unsure).map(|(planned, _)| planned.entry.path());
        let mut unsure: Vec<WorkPath> = listed.chain(&self.manifest.unlisted).cloned().collect();
        unsure.sort();
        unsure.dedup();
        unsure
    }

    /// What the fork really got is what both sides start from.
    fn settle(&self, in_fork: &Context, txn: &mut Txn, unsure: &[WorkPath]) -> Result<()> {
        for path in unsure.iter().filter(|path| self.fork.layers.iter().any(|layer| path.is_within(&layer.path))) {
            // Setting its time makes the overlay copy it, so a later change in the original is not taken for the fork's.
            let place = txn.view.locate(path.as_str(), Want::Entry).ok();
            if let Some((meta, folder)) = place.and_then(|place| place.leaf().zip(place.folder().ok())) {
                folder.set_link_time(path.name(), meta.mtime_ns).map_err(|error| Error::io(&error, "the forks"))?;
            }
        }
        if unsure.len() > MOST_NAMED_FILES || txn.view.head() != self.view.head() {
            in_fork.checkout.store_disk_changes(txn)?;
        } else if !unsure.is_empty() {
            in_fork.checkout.store_touched(txn, &unsure.iter().cloned().collect())?;
        }
        // A file that was carried by name gets a base in the fork's history, and stays out of the workspace's.
        let is_file = |path: &&WorkPath| txn.view.locate(path.as_str(), Want::Entry).is_ok_and(|place| !place.is_dir());
        txn.store_disk_copies(&self.carried.iter().filter(is_file).cloned().collect::<Vec<_>>())
    }
}

/// Waits until this disk stamps files with a later time than any copy has, so that a write from now on shows in the
/// stat data, and returns that time. It reads the disk's clock by writing the [`GIT_STOP`] file.
fn wait_for_next_tick(top: &Dir) -> io::Result<i64> {
    let mut file = top.create_file(".git", false)?;
    file.write_all(GIT_STOP)?;
    let first = disk::meta_of(&file)?;
    let started = Instant::now();
    loop {
        let now = disk::finish_file(&file, first.mode, now_ms() as i64 * 1_000_000)?.ctime_ns;
        if now > first.ctime_ns || started.elapsed() > LONGEST_TICK {
            return Ok(now);
        }
        std::thread::sleep(Duration::from_micros(500));
    }
}
