//! What the caller of a long operation holds: a way to stop it, and a way to hear how far it is.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::error::{Code, Result};

const REPORT_EVERY: Duration = Duration::from_millis(50);

/// How long a call may go on once its workspace is closing. An ordinary change never needs that long.
const GRACE: Duration = Duration::from_millis(500);

/// When a workspace began to close, if it has.
pub type Closing = Arc<OnceLock<Instant>>;

type Listener = Box<dyn Fn(usize, Option<usize>) + Send + Sync>;

/// Hears a command's output, and must not block.
pub type OutputListener = Arc<dyn Fn(Chunk) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub struct Chunk {
    pub text: String,
    pub stream: Stream,
    /// Dropped once the text has been heard, which lets more come.
    pub receipt: Box<dyn Send>,
}

pub struct Task {
    /// When the call was made, which may be long before its turn comes.
    pub asked_at: Instant,
    pub on_output: Option<OutputListener>,
    /// The workspace's turn, while this call holds it.
    turn: Mutex<Option<Box<dyn Send>>>,
    aborted: AtomicBool,
    deadline: Option<Instant>,
    on_abort: Notify,
    /// When the workspace began to close, and when this call began its work.
    closing: OnceLock<(Closing, Instant)>,
    outlives_closing: AtomicBool,
    listener: Option<Listener>,
    is_quiet: AtomicBool,
    /// When progress was last reported, and how much.
    reported: Mutex<Option<(Instant, usize)>>,
}

impl Default for Task {
    fn default() -> Task {
        Task {
            asked_at: Instant::now(),
            on_output: None,
            turn: Mutex::new(None),
            aborted: AtomicBool::new(false),
            deadline: None,
            on_abort: Notify::new(),
            closing: OnceLock::new(),
            outlives_closing: AtomicBool::new(false),
            listener: None,
            is_quiet: AtomicBool::new(false),
            reported: Mutex::new(None),
        }
    }
}

impl Task {
    pub fn with_progress(listener: impl Fn(usize, Option<usize>) + Send + Sync + 'static) -> Task {
        Task { listener: Some(Box::new(listener)), ..Task::default() }
    }

    /// One that aborts by itself after this long.
    pub fn within(patience: Duration) -> Task {
        Task { deadline: Some(Instant::now() + patience), ..Task::default() }
    }

    fn is_given_up(&self) -> bool {
        self.aborted.load(Ordering::Relaxed) || self.deadline.is_some_and(|deadline| deadline < Instant::now())
    }

    /// Keeps `turn` until the call gives way.
    pub fn hold(&self, turn: impl Send + 'static) {
        *self.turn.lock() = Some(Box::new(turn));
    }

    /// Lets the calls that are queued behind this one go ahead.
    pub fn give_way(&self) {
        let turn = self.turn.lock().take();
        drop(turn);
    }

    pub fn abort(&self) {
        self.aborted.store(true, Ordering::SeqCst);
        self.on_abort.notify_waiters();
    }

    /// Ends once the caller has aborted the call.
    pub async fn aborted(&self) {
        let notified = self.on_abort.notified();
        if !self.aborted.load(Ordering::SeqCst) {
            notified.await;
        }
    }

    /// To be called as the work begins, so that a call is not ended for the time that it waited in line.
    pub fn end_with(&self, closing: Closing) {
        _ = self.closing.set((closing, Instant::now()));
    }

    /// For a call that waits for a command, which `close` stops in a way of its own.
    pub fn outlive_closing(&self) {
        self.outlives_closing.store(true, Ordering::Relaxed);
    }

    fn is_overdue(&self) -> bool {
        let since = self.closing.get().and_then(|(closing, began)| Some(*closing.get()?.max(began)));
        since.is_some_and(|since| since.elapsed() > GRACE && !self.outlives_closing.load(Ordering::Relaxed))
    }

    pub fn is_aborted(&self) -> bool {
        self.is_given_up() || self.is_overdue()
    }

    pub fn check(&self) -> Result<()> {
        if self.is_given_up() {
            Err(Code::Aborted.error("The call was aborted, and changed nothing."))
        } else if self.is_overdue() {
            Err(Code::Closed.error("The workspace was closed during the call, which changed nothing."))
        } else {
            Ok(())
        }
    }

    /// Runs a preparation whose progress would be mistaken for the call's own.
    pub fn quietly<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_quiet.store(true, Ordering::Relaxed);
        let result = work();
        self.is_quiet.store(false, Ordering::Relaxed);
        result
    }

    /// Reports the first step, the last, and one every 50 ms between. The count never goes back.
    pub fn progress(&self, done: usize, total: Option<usize>) {
        let Some(listener) = self.listener.as_ref().filter(|_| !self.is_quiet.load(Ordering::Relaxed)) else { return };
        let mut reported = self.reported.lock();
        let due = reported
            .is_none_or(|(time, before)| done > before && (Some(done) == total || time.elapsed() >= REPORT_EVERY));
        if due {
            *reported = Some((Instant::now(), done));
            listener(done, total);
        }
    }
}
