//! What all handles on one workspace share, and its life from `open` to `close`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};

use super::Handle;
use super::commands::Commands;
use super::config::Config;
use super::events::Listeners;
use super::forks::Tables;
use super::index::Index;
use super::instructions::Reading;
use super::mounts::Mounts;
use super::unseen::Copies;
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Glimpse, MAIN, Runs, Store, Writer};
use crate::sync::{Memory, News};
use crate::task::Task;
use crate::watch::Watcher;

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
    pub(super) index: Index,
    pub(super) opened_at_ms: u64,
    pub(super) listeners: Listeners,
    pub(super) generated: RwLock<BTreeSet<WorkPath>>,
    /// By checkout.
    pub(super) memories: Mutex<BTreeMap<String, Memory>>,
    /// By run, with the workspace's own under no id.
    pub(super) readings: Mutex<BTreeMap<Option<String>, Reading>>,
    pub(super) copies: Mutex<Copies>,
    /// The size below which another collection would be in vain.
    collect_above: AtomicU64,
    /// Aborted by `close`.
    pub(super) background: Task,
    /// Whether it is closed, and how many calls are under way.
    calls: Mutex<(bool, usize)>,
    calls_ended: Condvar,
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
            commands: Commands::new(config.commands, config.lab_directory),
            mounts: Mounts::new(configured, config.reserved),
            store,
            host,
            index: Index::default(),
            opened_at_ms: crate::store::now_ms(),
            listeners: Listeners::default(),
            generated: RwLock::default(),
            memories: Mutex::default(),
            readings: Mutex::default(),
            copies: Mutex::default(),
            collect_above: AtomicU64::new(0),
            background: Task::default(),
            calls: Mutex::default(),
            calls_ended: Condvar::new(),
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
                let work = std::panic::AssertUnwindSafe(|| permit.0.attend_to(&due));
                if std::panic::catch_unwind(work).is_err() {
                    permit.0.warn(
                        &Code::Internal
                            .error("A background pass failed on a fault in mountkeep. It will be tried again."),
                    );
                }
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

    /// From now on calls are refused. Those already made go on, but their commands are stopped.
    pub fn stop_admitting(&self) {
        self.calls.lock().0 = true;
        self.background.abort();
        self.commands.jobs.close();
    }

    /// Waits for the calls under way, then leaves the store synced and lets go of it.
    pub fn close(&self) {
        self.stop_admitting();
        self.calls_ended.wait_while(&mut self.calls.lock(), |(_, count)| *count > 0);
        self.watcher.close();
        let (mut memories, mut other_processes) = (self.memories.lock(), None);
        if self.store.private_path("").is_some()
            && let Ok(writer) = self.store.lock_within(CLOSE_LOCK_TIMEOUT, &Task::default())
        {
            std::mem::take(&mut *memories)
                .iter_mut()
                .for_each(|(checkout, memory)| memory.stats.save(&writer, checkout));
            // Nothing depends on it: an unsealed store is checked at the next open.
            _ = (!writer.is_sealed()).then(|| writer.pack());
            other_processes = writer.others().ok();
        }
        self.commands.tidy(&self.store, other_processes.as_deref());
        self.index.clear();
        self.store.release();
    }

    /// After a change, while the lock is still held. A failure here takes nothing from that change.
    pub(super) fn maintain(&self, writer: &Writer, news: &mut Vec<News>) {
        if writer.needs_packing()
            && let Err(error) = writer.pack()
        {
            self.warn_once(&error);
        }
        if let Some(cache) =
            self.memories.lock().get_mut(MAIN).map(|memory| &mut memory.stats).filter(|cache| cache.unsaved() > 20_000)
        {
            cache.save(writer, MAIN);
        }
        let (options, size) = (self.store.options, self.store.objects.packed_size());
        if size <= options.max_bytes.max(self.collect_above.load(Ordering::Relaxed)) {
            return;
        }
        // Well under the budget, so that the next change does not have to collect again.
        let after = match writer.collect(options.max_bytes / 4 * 3, options.keep_days, &self.background) {
            Ok(collected) => collected.bytes_after,
            Err(error) => {
                news.extend((error.code != Code::Aborted).then_some(News::Warning(error)));
                size
            }
        };
        self.collect_above
            .store(if after > options.max_bytes / 10 * 9 { after + after / 4 } else { 0 }, Ordering::Relaxed);
        self.warn_if_over_budget(after, options.max_bytes);
    }

    /// A read or a change stands even if this cannot be noted, as on a full disk.
    pub(super) fn add_glimpses(&self, run: u64, glimpses: &[Glimpse]) {
        self.store.add_glimpses(run, glimpses).unwrap_or_else(|error| self.warn_once(&error));
    }

    pub(super) fn warn_if_over_budget(&self, bytes: u64, budget: u64) {
        if bytes > budget {
            self.warn(&Code::TooLarge.error(format!(
                "The store takes {bytes} bytes, over its budget of {budget}, with only what it must keep: young versions, \
                 branch tips, drafts and open runs. Raise `maxStoreBytes`, lower `keepDays`, or end runs."
            )));
        }
    }
}

impl Permit {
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
