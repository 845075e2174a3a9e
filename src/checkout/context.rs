//! What every feature is given: a checkout, who is acting on it, and the call's task. It has the two ways in, a view
//! to read and a transaction to change.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

use super::access::OpenRun;
use super::actor::Actor;
use super::events::Listeners;
use super::lock::Lock;
use super::txn::Txn;
use super::view::View;
use super::working_copy::Checkout;
use crate::error::{Code, Result};
use crate::options::Preview;
use crate::path::quoted;
use crate::pool::{self, catching_panics};
use crate::store::{RunRecord, Store, ToolCall};
use crate::task::Task;

/// How many times a change is tried, if another program keeps changing its file.
pub const ATTEMPTS: u32 = 10;

#[derive(Clone)]
pub struct Context {
    pub checkout: Arc<Checkout>,
    pub actor: Actor,
    pub task: Arc<Task>,
    /// The model's call that is being served, if this is one.
    pub tool_call: Option<Arc<ToolCall>>,
}

impl Context {
    pub fn new(checkout: Arc<Checkout>, actor: Actor, task: Arc<Task>) -> Context {
        Context { checkout, actor, task, tool_call: None }
    }

    /// The same call, by the host and on the workspace's own files.
    pub fn as_host(&self) -> Context {
        Context::new(self.checkout.main().clone(), Actor::Host, self.task.clone())
    }

    /// The same files, with nothing recorded as the actor's.
    pub fn unrecorded(&self) -> Context {
        Context { actor: Actor::Host, ..self.clone() }
    }

    /// For work that has to be finished whatever becomes of the call.
    pub fn unabortable(&self) -> Context {
        Context { task: Arc::default(), ..self.clone() }
    }

    pub fn is_for_model(&self) -> bool {
        self.tool_call.is_some()
    }

    pub fn store(&self) -> &Store {
        &self.checkout.shared.store
    }

    pub fn listeners(&self) -> &Listeners {
        &self.checkout.shared.listeners
    }

    pub fn view(&self) -> Result<View<'_>> {
        self.checkout.view(&self.actor)
    }

    /// The record of the run or fork that is acting. None for the host.
    pub fn run(&self, view: &View) -> Result<Option<RunRecord>> {
        self.actor.id().map(|id| view.run(id)).transpose()
    }

    pub fn own_run(&self, view: &View) -> Result<RunRecord> {
        self.run(view)?.ok_or_else(|| Code::InvalidArgument.error("Only a run can do this. Start one with `startRun`."))
    }

    /// Refuses a run that has ended, in whichever process.
    pub fn open_run(&self, view: &View) -> Result<Option<OpenRun>> {
        let Some(run) = self.run(view)? else { return Ok(None) };
        if run.ended_at.is_some() {
            let message = format!("Run {} has ended, so it changes nothing more. Start another.", quoted(&run.id));
            return Err(Code::Closed.error(message));
        }
        Ok(Some(OpenRun { id: run.id, number: run.number, access: run.access }))
    }

    /// Runs `work` under the store's lock, and commits it if it succeeds.
    pub fn transact<T>(&self, work: impl Fn(&mut Txn) -> Result<T>) -> Result<T> {
        self.transact_guarded(&Preview::default(), work)
    }

    /// The same for a call that may be a dry run, or be guarded by the hashes that a dry run returned.
    pub fn transact_guarded<T>(&self, preview: &Preview, work: impl Fn(&mut Txn) -> Result<T>) -> Result<T> {
        self.locked(|lock| self.transact_in(lock, preview, work))
    }

    pub fn locked<T>(&self, work: impl FnOnce(&Lock) -> Result<T>) -> Result<T> {
        self.checkout.locked(&self.task, work)
    }

    /// `work` is run again, on a fresh transaction, if the disk changed under it.
    pub fn transact_in<T>(&self, lock: &Lock, preview: &Preview, work: impl Fn(&mut Txn) -> Result<T>) -> Result<T> {
        let once = |attempt| {
            let view = self.view()?;
            let run = self.open_run(&view)?;
            let news = &mut lock.news.borrow_mut();
            let mut txn = Txn::new(&lock.writer, view, run.as_ref(), preview, &self.task, news)?;
            txn.attempt = attempt;
            let result = work(&mut txn)?;
            txn.commit().map(|()| result)
        };
        let mut attempt = 1;
        loop {
            let result = once(attempt);
            lock.writer.discard_staged();
            match result {
                Err(error) if error.code == Code::Changed && attempt < ATTEMPTS && lock.writer.intent().is_none() => {}
                result => return result,
            }
            std::thread::sleep(Duration::from_micros(50 << attempt));
            attempt += 1;
        }
    }

    /// Runs `work` on a thread that may block.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let cx = self.clone();
        pool::blocking(move || work(&cx)).await
    }

    /// Starts work that no caller waits for, and that `close` aborts and waits for. None once it is closing.
    /// A panic is a warning, and gives no result.
    pub fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Context) -> T + Send + 'static,
    ) -> Option<JoinHandle<Option<T>>> {
        let lifetime = &self.checkout.shared.lifetime;
        let permit = lifetime.admit().ok()?;
        let cx = Context { task: lifetime.background.clone(), ..self.clone() };
        Some(lifetime.runtime.spawn_blocking(move || {
            let _permit = permit;
            catching_panics(|| Ok(work(&cx))).inspect_err(|fault| cx.listeners().warn(fault)).ok()
        }))
    }
}
