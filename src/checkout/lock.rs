//! Holding the store's lock: what comes before the work, and what comes after it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::actor::Actor;
use super::materialize::Overrule;
use super::txn::{News, Txn};
use super::working_copy::Checkout;
use crate::error::Result;
use crate::options::Preview;
use crate::store::Writer;
use crate::task::Task;

/// With this many hashes unsaved, a crash would cost the next process a long read.
const WORTH_SAVING: usize = 20_000;

/// The store's lock, for one transaction or several.
pub struct Lock<'a> {
    pub writer: Writer<'a>,
    pub(super) news: RefCell<Vec<News>>,
}

impl Checkout {
    /// First finishes what a dead process left half done. Listeners hear of the work once the lock is released.
    pub fn locked<T>(self: &Arc<Checkout>, task: &Task, work: impl FnOnce(&Lock) -> Result<T>) -> Result<T> {
        let shared = &self.shared;
        let lock = Lock { writer: shared.store.lock(task)?, news: RefCell::default() };
        let size_before = shared.store.objects.packed_size();
        let result = self.recover(&lock).and_then(|()| {
            lock.writer.finish_erasing().unwrap_or_else(|error| shared.listeners.warn_once(&error));
            work(&lock)
        });
        shared.has_changed_store.fetch_or(shared.store.objects.packed_size() > size_before, Relaxed);
        if result.is_ok() {
            lock.writer.seal_after_large_change();
            self.announce_versions();
            if self.main().caches.lock().stats.unsaved() > WORTH_SAVING {
                self.main().save_caches(&lock.writer);
            }
        }
        let Lock { writer, news } = lock;
        let news = news.into_inner();
        // Note the run's own changes before unlocking, so that its next change does not take them for somebody else's.
        for item in &news {
            if let News::Own(run, glimpses) = item {
                shared.add_glimpses(*run, None, glimpses);
            }
        }
        drop(writer);
        news.iter().for_each(|item| shared.listeners.spread(item));
        self.announce_versions();
        shared.unlocked.send_replace(());
        result
    }

    fn recover(self: &Arc<Checkout>, lock: &Lock) -> Result<()> {
        let Some(intent) = lock.writer.intent() else { return Ok(()) };
        let checkout = match &lock.writer.state().checkout(intent.checkout()).fork {
            Some(fork) => {
                let checkout = self.of_fork(intent.checkout(), fork);
                checkout.mount_layers(fork).unwrap_or_else(|error| lock.news.borrow_mut().push(News::Warning(error)));
                Arc::new(checkout)
            }
            None => self.main().clone(),
        };
        let to_merge = checkout.transact_unasked(lock, |txn| txn.recover(&intent))?;
        if let Err(error) = checkout.transact_unasked(lock, |txn| txn.materialize(&to_merge, Overrule::Nothing)) {
            lock.news.borrow_mut().push(News::Warning(error));
        }
        Ok(())
    }

    /// Not under the caller's task: an abort must not leave a recovery half done.
    fn transact_unasked<T>(&self, lock: &Lock, work: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
        let task = Task::default();
        let preview = Preview::default();
        let news = &mut lock.news.borrow_mut();
        let mut txn = Txn::new(&lock.writer, self.view(&Actor::Host)?, None, &preview, &task, news)?;
        let result = work(&mut txn)?;
        txn.commit().map(|()| result)
    }
}
