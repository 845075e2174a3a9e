//! An open workspace: what it owns, and its life from `open` to `close`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::config::Config;
use crate::checkout::{Actor, Checkout, Context, Host, Mounts, ScanCaches, ScratchFolders, Shared, background_pass};
use crate::command::Commands;
use crate::error::{Code, Result};
use crate::forks::{ForkDirectory, follow_moves};
use crate::history::{Upkeep, pack_before_closing};
use crate::mounts::{Giver, register_configured};
use crate::search::ContentIndex;
use crate::store::{Runs, Store};
use crate::task::Task;
use crate::{disk, pool};

/// How long `close` waits for another process before it leaves the tidying to the next one.
const CLOSE_LOCK_TIMEOUT: Duration = Duration::from_millis(200);

pub struct Workspace {
    pub checkout: Arc<Checkout>,
    /// The open forks, by id. Removing one frees its memory once no caller holds it.
    pub(super) forks: Mutex<BTreeMap<String, Arc<Checkout>>>,
    pub(super) fork_directory: ForkDirectory,
    pub commands: Arc<Commands>,
    pub index: Arc<ContentIndex>,
    pub upkeep: Arc<Upkeep>,
    /// Changes take turns, in the order in which they were asked for.
    pub(super) turn: Arc<tokio::sync::Mutex<()>>,
    closing: Mutex<()>,
}

impl Workspace {
    /// Blocks, so it must run on one of tokio's blocking threads.
    pub fn open(config_json: &str, is_guest: bool, host: Box<dyn Host>) -> Result<Arc<Workspace>> {
        let config = Config::parse(config_json, is_guest)?;
        let (store, warnings) = Store::open(&config.store, config.options)?;
        let configured = match &config.mounts {
            Some(mounts) => mounts.clone(),
            None => Mounts::remembered(&*store.state()?)?,
        };
        let shared = Shared::new(store, host, tokio::runtime::Handle::current());
        let scratch = ScratchFolders::new(&config.scratch_directory, config.commands.is_some());
        let workspace = Arc::new(Workspace {
            checkout: Arc::new(Checkout::new(shared, Mounts::new(configured, config.reserved), scratch)),
            forks: Mutex::default(),
            fork_directory: ForkDirectory::new(config.fork_directory, config.spare_forks),
            commands: Arc::new(Commands::new(config.commands)),
            index: Arc::default(),
            upkeep: Arc::default(),
            turn: Arc::default(),
            closing: Mutex::default(),
        });
        let Shared { listeners, lifetime, unlocked, .. } = &*workspace.checkout.shared;
        warnings.iter().for_each(|warning| listeners.warn(warning));
        let changes = unlocked.subscribe();
        let giver = match config.mounts {
            Some(_) if is_guest => Giver::Guest,
            Some(_) => Giver::Host(&config.settings),
            None => Giver::Store,
        };
        register_configured(&workspace.as_host(), giver)?;
        follow_moves(&workspace.as_host(), &workspace.fork_directory)?;
        lifetime.runtime.spawn(workspace.upkeep.clone().keep_up(Arc::downgrade(&workspace.checkout), changes));
        Ok(workspace)
    }

    /// A context for the workspace's own work, which belongs to no call.
    pub fn as_host(&self) -> Context {
        Context::new(self.checkout.clone(), Actor::Host, Arc::default())
    }

    /// Starts the watcher's background passes. Waiting for one does not keep the workspace alive.
    pub fn start_watching(self: &Arc<Workspace>) {
        let weak = Arc::downgrade(self);
        self.checkout
            .shared
            .lifetime
            .runtime
            .spawn(async move { while Workspace::next_pass(&weak).await.is_some() {} });
    }

    /// Waits until a background pass is due, and runs it. None once the workspace is closed or dropped.
    async fn next_pass(weak: &Weak<Workspace>) -> Option<()> {
        let due = weak.upgrade()?.checkout.main_watcher().next_due();
        let due = due.await?;
        let workspace = weak.upgrade()?;
        let commands = workspace.commands.clone();
        let pass = workspace.as_host().in_background(move |cx| {
            let run = |id: &str| Runs::at(&cx.store().objects, &*cx.store().state()?)?.find(id);
            commands.jobs.stop_orphans(|id| matches!(run(id), Ok(Some(run)) if run.ended_at.is_some()));
            match background_pass(cx, &due) {
                Err(error) if error.code != Code::Aborted => cx.listeners().warn_once(&error),
                _ => cx.checkout.announce_versions(),
            }
        })?;
        pass.await.ok().map(drop)
    }

    /// Names the events that have listeners.
    pub fn listen(&self, events: BTreeSet<String>) {
        let cx = self.as_host();
        if cx.listeners().listen(events, cx.store()) {
            // Not on the event loop: a pass may be setting thousands of watches.
            cx.in_background(|cx| {
                if !cx.checkout.main_watcher().watch_journal(&cx.store().journal_path()) {
                    cx.listeners().warn(&Code::Io.error(
                        "The store cannot be watched, so other processes' versions are announced at the next change.",
                    ));
                }
                cx.checkout.announce_versions();
            });
        }
    }

    /// From now on calls are refused. Those already made go on for a moment, but their commands are stopped.
    pub fn stop_admitting(&self) {
        self.checkout.shared.lifetime.stop_admitting();
        self.commands.jobs.close();
    }

    /// Refuses calls at once. The future waits for those under way, then leaves the store synced and lets go of it.
    pub fn close(self: Arc<Workspace>) -> impl Future<Output = Result<()>> {
        self.stop_admitting();
        async move {
            self.checkout.shared.lifetime.calls_ended().await;
            pool::blocking(move || {
                self.release();
                Ok(())
            })
            .await
        }
    }

    fn release(&self) {
        // A second `close` waits here for the first, and then finds the store released.
        let _closing = self.closing.lock();
        let store = &self.checkout.shared.store;
        let forks = std::mem::take(&mut *self.forks.lock());
        self.checkout.main_watcher().close();
        let mut other_processes = None;
        if store.private_path("").is_some() {
            self.upkeep.collect_before_closing(&self.as_host());
            if let Ok(writer) = store.lock_within(CLOSE_LOCK_TIMEOUT, &Task::default()) {
                forks.values().chain([&self.checkout]).for_each(|checkout| checkout.save_caches(&writer));
                if !writer.is_sealed() {
                    pack_before_closing(&writer);
                }
                other_processes = writer.others().ok();
            }
        }
        *self.checkout.caches.lock() = ScanCaches::default();
        forks.values().for_each(|checkout| _ = checkout.release());
        self.fork_directory.clear(store);
        self.commands.clear();
        if self.commands.policy.is_some() {
            self.checkout.scratch.sweep(store, other_processes.as_deref());
        }
        self.index.clear();
        store.release();
        disk::close_unlocked_files();
    }
}
