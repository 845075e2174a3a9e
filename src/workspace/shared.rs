//! What all handles on one workspace share, and its life from `open` to `close`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};

use super::commands::Commands;
use super::config::Config;
use super::events::Listeners;
use super::forks::Tables;
use super::handle::Handle;
use super::index::ContentIndex;
use super::instructions::Reading;
use super::mounts::Mounts;
use super::unseen::Copies;
use super::upkeep::Upkeep;
use crate::checkout::{ScanCaches, Watcher};
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Glimpse, MAIN, Runs, Store, ToolCall, Writer, now_ms};
use crate::task::{Closing, Task};

/// How long `close` waits for another process before it leaves the tidying to the next one.
const CLOSE_LOCK_TIMEOUT: Duration = Duration::from_millis(200);

/// The way back to the program that opened the workspace.
pub trait Host: Send + Sync {
    fn emit(&self, event: &str, payload: serde_json::Value);
    /// Calls the function behind a generated file, and waits for its text.
    fn generate(&self, path: &WorkPath) -> Result<String>;
}

pub struct Workspace {
    pub(super) store: Store,
    pub(super) host: Box<dyn Host>,
    pub(super) mounts: Mounts,
    pub(super) fork_tables: Tables,
    pub(super) fork_directory: String,
    pub(super) commands: Commands,
    pub(super) watcher: Watcher,
    pub(super) index: ContentIndex,
    pub(super) opened_at_ms: u64,
    pub(super) listeners: Listeners,
    pub(super) generated: RwLock<BTreeSet<WorkPath>>,
    /// By checkout.
    pub(super) memories: Mutex<BTreeMap<String, ScanCaches>>,
    /// By run, with the workspace's own under no id.
    pub(super) readings: Mutex<BTreeMap<Option<String>, Reading>>,
    pub(super) copies: Mutex<Copies>,
    pub(super) upkeep: Upkeep,
    /// Whether this workspace has added a version or a fact.
    pub(super) has_changed_store: AtomicBool,
    /// Aborted by `close`.
    pub(super) background: Task,
    /// Whether it is closed, and how many calls are under way.
    calls: Mutex<(bool, usize)>,
    calls_ended: Condvar,
    closed_at: Closing,
    closing: Mutex<()>,
}

/// A call under way, which `close` waits for.
pub struct Permit(Arc<Workspace>);

impl Workspace {
    pub fn open(config_json: &str, host: Box<dyn Host>) -> Result<Arc<Workspace>> {
        let config = Config::parse(config_json)?;
        let (store, warnings) = Store::open(&config.store, config.options)?;
        let configured = match &config.mounts {
            Some(mounts) => mounts.clone(),
            None => Mounts::remembered(&*store.state()?)?,
        };
        let workspace = Arc::new(Workspace {
            watcher: Watcher::new(store.private_path("markers").unwrap_or_default()),
            fork_tables: Tables::default(),
            fork_directory: config.fork_directory,
            commands: Commands::new(config.commands, config.scratch_directory),
            mounts: Mounts::new(configured, config.reserved),
            store,
            host,
            index: ContentIndex::default(),
            opened_at_ms: now_ms(),
            listeners: Listeners::default(),
            generated: RwLock::default(),
            memories: Mutex::default(),
            readings: Mutex::default(),
            copies: Mutex::default(),
            upkeep: Upkeep::default(),
            has_changed_store: AtomicBool::new(false),
            background: Task::default(),
            calls: Mutex::default(),
            calls_ended: Condvar::new(),
            closed_at: Closing::default(),
            closing: Mutex::default(),
        });
        warnings.iter().for_each(|warning| workspace.warn(warning));
        Handle::new(workspace.clone(), None)
            .register_configured(config.mounts.is_some().then_some(&config.settings))?;
        Ok(workspace)
    }

    /// Starts the thread that runs the passes nobody asked for. It sleeps until one is due.
    pub fn start(self: &Arc<Workspace>) {
        let (workspace, wait): (Weak<Workspace>, _) = (Arc::downgrade(self), self.watcher.waiter());
        let run = move || {
            while let Some(due) = wait() {
                let Some(permit) = workspace.upgrade().and_then(|workspace| workspace.admit().ok()) else { return };
                permit.0.without_panic(|| permit.0.attend_to(&due));
            }
        };
        if let Err(error) = std::thread::Builder::new().name("mountkeep-watch".into()).spawn(run) {
            self.warn(
                &Code::Io.error(format!("The watcher could not start ({error}). Call `sync` to take in changes.")),
            );
        }
    }

    fn attend_to(self: &Arc<Workspace>, due: &[String]) {
        let run = |id: &str| Runs::at(&self.store.objects, &*self.store.state()?)?.find(id);
        self.commands.jobs.stop_orphans(|id| matches!(run(id), Ok(Some(run)) if run.ended_at.is_some()));
        match Handle::new(self.clone(), None).background_pass(due) {
            Err(error) if error.code != Code::Aborted => self.warn_once(&error),
            _ => self.announce_versions(),
        }
    }

    pub fn store_path(&self) -> String {
        self.store.path().to_string_lossy().into_owned()
    }

    pub fn admit(self: &Arc<Workspace>) -> Result<Permit> {
        let (is_closed, count) = &mut *self.calls.lock();
        if *is_closed {
            return Err(Error::closed());
        }
        *count += 1;
        Ok(Permit(self.clone()))
    }

    /// From now on calls are refused. Those already made go on for a moment, but their commands are stopped.
    pub fn stop_admitting(&self) {
        self.calls.lock().0 = true;
        self.closed_at.get_or_init(std::time::Instant::now);
        self.background.abort();
        self.commands.jobs.close();
    }

    /// Waits for the calls under way, then leaves the store synced and lets go of it.
    pub fn close(self: &Arc<Workspace>) {
        self.stop_admitting();
        self.calls_ended.wait_while(&mut self.calls.lock(), |(_, count)| *count > 0);
        // A second `close` waits here for the first, and then finds the store released.
        let _closing = self.closing.lock();
        self.watcher.close();
        let mut other_processes = None;
        if self.store.private_path("").is_some() {
            self.collect_before_closing();
            if let Ok(writer) = self.store.lock_within(CLOSE_LOCK_TIMEOUT, &Task::default()) {
                for (checkout, mut memory) in std::mem::take(&mut *self.memories.lock()) {
                    memory.stats.save(&writer, &checkout);
                }
                if !writer.is_sealed() {
                    self.pack_before_closing(&writer);
                }
                other_processes = writer.others().ok();
            }
        }
        self.commands.tidy(&self.store, other_processes.as_deref());
        self.index.clear();
        self.store.release();
        disk::close_unlocked_files();
    }

    /// Runs `work` on a thread of its own, which `close` waits for. False if it could not be started.
    pub(super) fn in_background(
        self: &Arc<Workspace>,
        name: &str,
        work: impl FnOnce(&Arc<Workspace>) + Send + 'static,
    ) -> bool {
        let Ok(permit) = self.admit() else { return false };
        let run = move || permit.0.without_panic(|| work(&permit.0));
        std::thread::Builder::new().name(name.to_owned()).spawn(run).is_ok()
    }

    fn without_panic(&self, work: impl FnOnce()) {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
            self.warn(
                &Code::Internal.error("Work in the background failed on a fault in mountkeep. Please report it."),
            );
        }
    }

    /// While the lock is still held, so that a crash does not cost the next process a read of every file.
    pub(super) fn save_stat_cache(&self, writer: &Writer) {
        const WORTH_SAVING: usize = 20_000;
        if let Some(memory) = self.memories.lock().get_mut(MAIN).filter(|memory| memory.stats.unsaved() > WORTH_SAVING)
        {
            memory.stats.save(writer, MAIN);
        }
    }

    /// A read or a change stands even if this cannot be noted, as on a full disk.
    pub(super) fn add_glimpses(&self, run: u64, shown_by: Option<&ToolCall>, glimpses: &[Glimpse]) {
        self.store.add_glimpses(run, shown_by, glimpses).unwrap_or_else(|error| self.warn_once(&error));
    }
}

impl Permit {
    pub fn closing(&self) -> Closing {
        self.0.closed_at.clone()
    }

    pub fn handle(&self, run: Option<String>) -> Handle {
        Handle::new(self.0.clone(), run)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.calls.lock().1 -= 1;
        self.0.calls_ended.notify_all();
    }
}
