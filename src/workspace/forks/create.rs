//! Making a fork. The store's lock is held throughout, so the copy never has half of another change.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::copy::{Copying, Manifest, Vouched};
use super::merge::move_base;
use super::{ForkInfo, refs_of};
use crate::boundary::{Anchor, Walk, Want};
use crate::checkout::{ScanCaches, Txn, View};
use crate::disk::{self, Dir};
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{ForkRecord, MAIN, RootRecord, RunRecord, StatCache, Update, now_ms, unique_name};
use crate::task::Task;
use crate::workspace::handle::Handle;
use crate::workspace::read::may_be_torn;
use crate::workspace::request;
use crate::workspace::runs::runs_of;

/// Git stops its search for a repository at this file, and finds none.
const GIT_STOP: &[u8] = b"gitdir: this-folder-is-a-fork-and-no-repository\n";
/// FAT's times move in steps of two seconds.
const LONGEST_TICK: Duration = Duration::from_millis(2100);

fn io_failure(error: io::Error) -> Error {
    Error::io(&error, "the folder for forks")
}

/// `carry` or `share`, judged.
fn named(view: &View, given: &Option<Vec<String>>, must_be_dir: bool) -> Result<Vec<WorkPath>> {
    let mut paths = Vec::new();
    for given in given.iter().flatten() {
        let place = view.locate_scope(given, false)?;
        if !place.exists() {
            return Err(view.gate.not_found(&place, view));
        }
        if must_be_dir && !place.is_dir() {
            return Err(
                place.error(Code::NotADirectory, "is a file, and `share` takes folders or mounts. Name it in `carry`.")
            );
        }
        paths.push(place.path().clone());
    }
    Ok(paths)
}

fn shared(view: &View, given: &Option<Vec<String>>, task: &Task) -> Result<Vec<WorkPath>> {
    let mut shared = named(view, given, true)?;
    for path in shared.iter().filter(|path| !path.is_root()) {
        if !Walk::new(&view.gate, view, task).is_ignored_dir(&view.locate_scope(path.as_str(), false)?)? {
            return Err(path.error(
                Code::InvalidArgument,
                "is not ignored, so a fork has its own copy. `share` takes ignored folders and whole mounts.",
            ));
        }
    }
    shared.extend(view.gate.available().filter(|mount| !mount.has_history()).map(|mount| WorkPath::root(mount.name())));
    shared.sort();
    shared.dedup();
    Ok(shared.iter().filter(|path| !path.ancestors().any(|above| shared.contains(&above))).cloned().collect())
}

impl Handle {
    pub fn fork(&self, request: request::Fork, task: &Task) -> Result<ForkInfo> {
        let request::Fork { id, goal, agent, continues, access, command_access, carry, share } = request;
        let options = request::StartRun { id, goal, agent, continues, access, command_access };
        let workspace = &self.workspace;
        let name = unique_name();
        let (info, settled) = workspace.locked(task, |lock| {
            let (mut run, mut fork, carried) = self.transact_in(lock, task, |txn, _| {
                let run = RunRecord { is_fork: true, ..self.new_run(&txn.view, &options)? };
                let carried = named(&txn.view, &carry, false)?;
                let shared = shared(&txn.view, &share, task)?;
                task.quietly(|| self.present(txn)).and_then(|_| txn.flush())?;
                let mounts = txn.view.gate.available().map(|mount| mount.name().to_owned()).collect();
                Ok((
                    run,
                    ForkRecord { directory: String::new(), mounts, shared, repositories: Vec::new(), made_at_ns: 0 },
                    carried,
                ))
            })?;
            std::fs::create_dir_all(&workspace.fork_directory).map_err(io_failure)?;
            fork.directory = format!("{}/{name}", disk::real_path(&workspace.fork_directory).map_err(io_failure)?);
            let _removed_unless_recorded = workspace.store.clean_up_later(&fork.directory)?;
            let view = self.view()?;
            let vouched = self.with_memory(MAIN, |ScanCaches { stats, .. }| {
                pool::for_passes(|| {
                    copy_mounts(&view, &mut fork, &carried, stats, &|path| workspace.warn(&may_be_torn(path)), task)
                })
            })?;

            let handle = Handle::new(workspace.clone(), Some(run.id.clone()));
            run.number = runs_of(&view)?.count()?;
            self.transact_in(lock, task, |txn, _| {
                self.record_fork(txn, run.clone(), &fork, options.continues.as_deref())
            })?;
            handle.with_memory(&run.id, |ScanCaches { stats, .. }| {
                vouched.into_iter().for_each(|(path, meta, id)| stats.put(path, &meta, id))
            });
            // The disk may have changed during the copy. What the fork really got is what both sides start from.
            let settled = handle.unrecorded().transact_in(lock, &Task::default(), |txn, _| {
                handle.store_disk_changes(txn)?;
                // A file that was carried by name gets a base in the fork's history, and stays out of the workspace's.
                let is_file =
                    |path: &&WorkPath| txn.view.locate(path.as_str(), Want::Entry).is_ok_and(|place| !place.is_dir());
                txn.store_disk_copies(&carried.iter().filter(is_file).cloned().collect::<Vec<_>>())?;
                move_base(txn, run.number, txn.tree())?;
                txn.flush()
            });
            Ok((ForkInfo::new(&run.id, &fork), settled))
        })?;
        if let Err(error) = settled.and_then(|()| task.check()) {
            _ = Handle::new(workspace.clone(), Some(info.id)).abandon(request::Nothing {}, &Task::default());
            return Err(error);
        }
        Ok(info)
    }

    fn record_fork(&self, txn: &mut Txn, mut run: RunRecord, fork: &ForkRecord, continues: Option<&str>) -> Result<()> {
        self.add_run(txn, &mut run, continues)?;
        let [head, _] = refs_of(run.number);
        let checkout = || run.id.clone();
        txn.update(Update::Ref { name: head.clone(), id: txn.view.head() });
        txn.update(Update::Head { checkout: checkout(), name: Some(head) });
        txn.update(Update::Fork { checkout: checkout(), record: fork.clone() });
        move_base(txn, run.number, txn.tree())?;
        for mount in fork.mounts.iter().filter(|mount| !fork.shared.contains(&WorkPath::root(mount))) {
            let anchor = Anchor::at(&fork.folder(mount)).map_err(io_failure)?;
            let record = Some(RootRecord { anchor, survey: None, inherited: None });
            txn.update(Update::Root { checkout: checkout(), mount: mount.clone(), record });
        }
        txn.flush()
    }
}

fn copy_mounts(
    view: &View,
    fork: &mut ForkRecord,
    carried: &[WorkPath],
    stats: &StatCache,
    on_live_database: &(dyn Fn(&WorkPath) + Sync),
    task: &Task,
) -> Result<Vec<Vouched>> {
    disk::create_private_dir(Path::new(&fork.directory)).map_err(io_failure)?;
    let top = Dir::open_real(&fork.directory).map_err(io_failure)?;
    let mut manifests = Vec::new();
    for root in fork.mounts.iter().map(|mount| WorkPath::root(mount)) {
        match fork.shared.contains(&root) {
            true => top.create_link(root.as_str(), view.gate.real_path(&root)?.as_bytes()).map_err(io_failure)?,
            false => manifests.push((Manifest::list(view, &root, carried, &fork.shared, task)?, root)),
        }
    }
    fork.repositories = manifests.iter().flat_map(|(manifest, _)| manifest.repositories.iter().cloned()).collect();
    let total = manifests.iter().map(|(manifest, _)| manifest.file_count()).sum();
    let copying =
        Copying { view, task, stats, copier: Default::default(), done: Default::default(), total, on_live_database };
    let mut vouched = Vec::new();
    for (manifest, root) in &manifests {
        let target =
            top.create_dir(root.as_str()).and_then(|()| top.open_beneath(root.as_str())).map_err(io_failure)?;
        let links =
            fork.shared.iter().filter(|path| path.is_within(root)).map(|path| Ok((path, view.gate.real_path(path)?)));
        vouched.append(&mut copying.copy(manifest, &target, &links.collect::<Result<Vec<_>>>()?)?);
    }
    fork.made_at_ns = wait_for_next_tick(&top).map_err(io_failure)?;
    Ok(vouched)
}

/// Waits until this disk stamps files with a later time than any copy has, so that a write from now on shows in the
/// stat data, and returns that time. The file that it tries this on is the one that stops git.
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
