//! Making a fork. The store's lock is held throughout, so the copy never has half of another change.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::copy::{Copying, Manifest, Vouched};
use super::life::{Removal, remove};
use super::merge::move_base;
use super::record::refs_of;
use crate::boundary::{Anchor, Walk, Want};
use crate::checkout::{Actor, Context, Txn, View};
use crate::disk::{self, Dir};
use crate::error::{Code, Error, Result};
use crate::files::may_be_torn;
use crate::history::present;
use crate::options::Preview;
use crate::path::WorkPath;
use crate::pool;
use crate::runs::{RunOptions, add_run, new_run};
use crate::store::{ForkRecord, RootRecord, RunRecord, StatCache, Update, now_ms, unique_name};
use crate::task::Task;

/// Git stops its search for a repository at this file, and finds none.
const GIT_STOP: &[u8] = b"gitdir: this-folder-is-a-fork-and-no-repository\n";
/// FAT's times move in steps of two seconds.
const LONGEST_TICK: Duration = Duration::from_millis(2100);

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct ForkOptions {
    /// Ignored files or folders to copy as well.
    pub carry: Option<Vec<String>>,
    /// Ignored folders, or whole mounts, to link to instead of copying. The fork can only read them.
    pub share: Option<Vec<String>>,
    #[serde(flatten)]
    pub run: RunOptions,
}

fn io_failure(error: io::Error) -> Error {
    Error::io(&error, "the folder for forks")
}

/// The paths of the `carry` or `share` option, once the gate has allowed them.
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

/// Makes the copy beneath `directory`. Returns the context in which the fork acts.
pub fn create(cx: &Context, directory: &str, options: ForkOptions) -> Result<Context> {
    let unguarded = &Preview::default();
    let (in_fork, settled) = cx.locked(|lock| {
        let (mut run, mut fork, carried) = cx.transact_in(lock, unguarded, |txn| {
            let run = RunRecord { is_fork: true, ..new_run(&txn.view, &options.run)? };
            let carried = named(&txn.view, &options.carry, false)?;
            let shared = shared(&txn.view, &options.share, &cx.task)?;
            cx.task.quietly(|| present(cx, txn))?;
            let mounts = txn.view.gate.available().map(|mount| mount.name().to_owned()).collect();
            let fork = ForkRecord { directory: String::new(), mounts, shared, repositories: Vec::new(), made_at_ns: 0 };
            Ok((run, fork, carried))
        })?;
        std::fs::create_dir_all(directory).map_err(io_failure)?;
        fork.directory = format!("{}/{}", disk::real_path(directory).map_err(io_failure)?, unique_name());
        let _removed_unless_recorded = cx.store().clean_up_later(&fork.directory)?;
        let view = cx.view()?;
        let vouched = {
            let stats = &cx.checkout.caches.lock().stats;
            let warn = |path: &WorkPath| cx.listeners().warn(&may_be_torn(path));
            pool::for_passes(|| copy_mounts(&view, &mut fork, &carried, stats, &warn, &cx.task))?
        };

        run.number = view.runs()?.count()?;
        let continues = options.run.continues.as_deref();
        cx.transact_in(lock, unguarded, |txn| record_fork(cx, txn, run.clone(), &fork, continues))?;
        let mut checkout = cx.checkout.of_fork(&run.id);
        vouched.into_iter().for_each(|(path, meta, id)| checkout.caches.get_mut().stats.put(path, &meta, id));
        let in_fork = Context::new(Arc::new(checkout), Actor::Fork(run.id.clone()), Arc::default());
        // The disk may have changed during the copy. What the fork really got is what both sides start from.
        let settled = in_fork.unrecorded().transact_in(lock, unguarded, |txn| {
            in_fork.checkout.store_disk_changes(txn)?;
            // A file that was carried by name gets a base in the fork's history, and stays out of the workspace's.
            let is_file =
                |path: &&WorkPath| txn.view.locate(path.as_str(), Want::Entry).is_ok_and(|place| !place.is_dir());
            txn.store_disk_copies(&carried.iter().filter(is_file).cloned().collect::<Vec<_>>())?;
            move_base(txn, run.number, txn.tree())
        });
        Ok((in_fork, settled))
    })?;
    if let Err(error) = settled.and_then(|()| cx.task.check()) {
        _ = remove(&in_fork.unabortable(), Removal::Abandon);
        return Err(error);
    }
    Ok(in_fork)
}

fn record_fork(
    cx: &Context,
    txn: &mut Txn,
    mut run: RunRecord,
    fork: &ForkRecord,
    continues: Option<&str>,
) -> Result<()> {
    add_run(cx, txn, &mut run, continues)?;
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
    Ok(())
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
