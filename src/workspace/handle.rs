//! The two ways into a workspace: a view to read, and a transaction to change.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::forks::discarded;
use super::shared::Workspace;
use crate::boundary::{Place, Want};
use crate::checkout::{News, OpenRun, Receipt, ScanCaches, Txn, View};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{MAIN, Runs, ToolCall, Writer};
use crate::task::Task;

/// How often a change starts again because another program changed its file under it.
pub(super) const ATTEMPTS: u32 = 10;

#[derive(Clone)]
pub struct Handle {
    pub(super) workspace: Arc<Workspace>,
    /// A run's id, or a fork's.
    pub(super) run: Option<String>,
    /// Whether what it changes is counted as that run's.
    pub(super) records: bool,
    /// The model's call that it is serving.
    pub(super) turn: Option<Arc<ToolCall>>,
}

/// The store's lock, for one transaction or several.
pub(super) struct Lock<'a> {
    pub writer: Writer<'a>,
    news: RefCell<Vec<News>>,
}

impl Workspace {
    /// First finishes what a dead process left half done. Listeners hear of the work once the lock is released.
    pub(super) fn locked<T>(self: &Arc<Workspace>, task: &Task, work: impl FnOnce(&Lock) -> Result<T>) -> Result<T> {
        let lock = Lock { writer: self.store.lock(task)?, news: RefCell::default() };
        let size_before = self.store.objects.packed_size();
        let result = self.recover(&lock).and_then(|()| work(&lock));
        self.has_changed_store.fetch_or(self.store.objects.packed_size() > size_before, Relaxed);
        if result.is_ok() {
            self.announce_versions();
            self.save_stat_cache(&lock.writer);
        }
        // Under the lock, so that the run's next change does not take these for somebody else's.
        for news in &*lock.news.borrow() {
            if let News::Own(run, glimpses) = news {
                self.add_glimpses(*run, None, glimpses);
            }
        }
        drop(lock.writer);
        self.spread(lock.news.into_inner());
        self.keep_up();
        result
    }

    fn recover(self: &Arc<Workspace>, lock: &Lock) -> Result<()> {
        let Some(intent) = lock.writer.intent() else { return Ok(()) };
        let is_fork = lock.writer.state().checkout(intent.checkout()).fork.is_some();
        let handle = Handle::new(self.clone(), is_fork.then(|| intent.checkout().to_owned()));
        // Not the caller's task: an abort must not leave this half done.
        Txn::new(&lock.writer, handle.view()?, None, &Task::default(), &mut lock.news.borrow_mut())?.recover(&intent)
    }
}

impl Handle {
    pub(super) fn new(workspace: Arc<Workspace>, run: Option<String>) -> Handle {
        Handle { workspace, records: run.is_some(), run, turn: None }
    }

    pub fn run_id(&self) -> Option<&str> {
        self.run.as_deref()
    }

    pub(super) fn records(&self) -> bool {
        self.records
    }

    /// The workspace's own handle.
    pub(super) fn as_host(&self) -> Handle {
        Handle::new(self.workspace.clone(), None)
    }

    /// The same files, with nothing counted as the run's.
    pub(super) fn unrecorded(&self) -> Handle {
        Handle { records: false, ..self.clone() }
    }

    pub fn view(&self) -> Result<View<'_>> {
        let workspace = &*self.workspace;
        let state = workspace.store.state()?;
        let mut table = workspace.mounts.table(&state)?;
        if let Some(id) = &self.run {
            let find_run = || Runs::at(&workspace.store.objects, &state)?.find(id);
            let scratch_folders = workspace.commands.policy().map(|_| &workspace.commands.scratch_folders);
            let checkout = state.checkout(id);
            if let Some(fork) = &checkout.fork {
                table = workspace.fork_tables.get(id, checkout, fork, table)?;
                if let Some(scratch_folders) = scratch_folders
                    && let Some(run) = find_run()?
                {
                    table = scratch_folders.mount(&run, table);
                }
                return Ok(View::new(&workspace.store, state, id, table));
            }
            // A discarded fork's handle must never come to mean the workspace's own files.
            let run = find_run()?.filter(|run| !run.is_fork).ok_or_else(|| discarded(id))?;
            if let Some(scratch_folders) = scratch_folders {
                table = scratch_folders.mount(&run, table);
            }
        }
        let view = View::new(&workspace.store, state, MAIN, table);
        workspace.notice_mounts(&view.gate);
        Ok(view)
    }

    /// Runs `work` under the store's lock.
    pub(super) fn transact<T>(&self, task: &Task, work: impl Fn(&mut Txn, u32) -> Result<T>) -> Result<T> {
        self.workspace.locked(task, |lock| self.transact_in(lock, task, work))
    }

    /// `work` is run again, on a fresh transaction, if the disk changed under it. It is told which attempt this is.
    pub(super) fn transact_in<T>(
        &self,
        lock: &Lock,
        task: &Task,
        work: impl Fn(&mut Txn, u32) -> Result<T>,
    ) -> Result<T> {
        let mut attempt = 1;
        loop {
            let view = self.view()?;
            let news = &mut lock.news.borrow_mut();
            let actor = self.actor(&view)?;
            let result =
                Txn::new(&lock.writer, view, actor.as_ref(), task, news).and_then(|mut txn| work(&mut txn, attempt));
            lock.writer.discard_staged();
            match result {
                Err(error) if error.code == Code::Changed && attempt < ATTEMPTS && lock.writer.intent().is_none() => {}
                result => return result,
            }
            std::thread::sleep(Duration::from_micros(50 << attempt));
            attempt += 1;
        }
    }

    /// A change by a file tool. `check` runs first and without the lock, so a refused path waits for nobody.
    pub(super) fn change<T: AsMut<Receipt>>(
        &self,
        task: &Task,
        check: impl FnOnce(&View, Option<&OpenRun>) -> Result<()>,
        work: impl Fn(&mut Txn, u32) -> Result<T>,
    ) -> Result<T> {
        self.acting(|| {
            let view = self.view()?;
            check(&view, self.actor(&view)?.as_ref())?;
            drop(view);
            let mut outcome = self.transact(task, work)?;
            outcome.as_mut().work_out_diffs(task).map(|()| outcome)
        })
    }

    /// A tool call, after which the mounts that are watched `on-agent-action` get their pass.
    pub(super) fn acting<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = work();
        self.workspace.watcher.agent_acted();
        result
    }

    pub(super) fn with_memory<T>(&self, checkout: &str, work: impl FnOnce(&mut ScanCaches) -> T) -> T {
        work(self.workspace.memories.lock().entry(checkout.to_owned()).or_default())
    }

    /// The generated file that a path names, if any.
    pub(super) fn generated(&self, view: &View, given: &str) -> Option<WorkPath> {
        let generated = self.workspace.generated.read();
        (!generated.is_empty()).then(|| view.gate.parse(given).ok().filter(|path| generated.contains(path)))?
    }

    /// A place that this handle may change.
    pub(super) fn writable(&self, view: &View, actor: Option<&OpenRun>, given: &str, want: Want) -> Result<Place> {
        let refuse_generated = |given: &str| match self.generated(view, given) {
            Some(path) => Err(path.error(Code::ReadOnly, "is generated by the host, and can only be read.")),
            None => Ok(()),
        };
        refuse_generated(given)?;
        if view.checkout().fork.is_some() {
            // Before the link to a shared folder is met, which would be refused for another reason.
            view.authorize(&view.gate.parse(given)?, None)?;
        }
        let place = view.locate(given, want)?;
        refuse_generated(place.path().as_str())?;
        view.authorize(place.path(), actor)?;
        place.refuse_dead_link(given)?;
        Ok(place)
    }

    pub fn register_generated(&self, given: &str) -> Result<WorkPath> {
        let view = self.view()?;
        let path = view.gate.parse(given)?;
        match view.gate.judge_by_name(given, |_| false) {
            _ if path.is_root() => return Err(path.error(Code::Directory, "is a mount's root. Name a file in it.")),
            Err(error) if error.code != Code::OutsideInclude => return Err(error),
            _ => self.workspace.generated.write().insert(path.clone()),
        };
        Ok(path)
    }
}

impl Workspace {
    pub fn unregister_generated(&self, path: &str) {
        self.generated.write().remove(path);
    }
}
