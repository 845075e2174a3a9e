//! Where work runs: blocking work on tokio's blocking threads, and passes and searches on rayon's.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::task::Poll;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Code, Error, Result};

static READS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| build("mountkeep-read"));
static PASSES: LazyLock<Option<ThreadPool>> = LazyLock::new(|| build("mountkeep-pass"));

/// For work on the disk or the processor, which must not hold up other calls' timers and pipes.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(|| catching_panics(work)).await.unwrap_or_else(|_| Err(Error::closed()))
}

/// No panic reaches the host.
pub fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let why = why.unwrap_or("unknown");
        Err(Code::Internal.error(format!("A fault in mountkeep stopped this call: {why}. Please report it.")))
    })
}

/// The same for a future.
pub async fn awaited_catching_panics<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = std::pin::pin!(work);
    std::future::poll_fn(|waker| {
        catching_panics(|| Ok(work.as_mut().poll(waker))).unwrap_or_else(|error| Poll::Ready(Err(error)))
    })
    .await
}

pub fn for_reads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    run(&READS, work)
}

/// A pool of its own, so that a search never queues behind a pass.
pub fn for_passes<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    run(&PASSES, work)
}

fn run<T: Send>(pool: &Option<ThreadPool>, work: impl FnOnce() -> T + Send) -> T {
    match pool {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

fn build(name: &'static str) -> Option<ThreadPool> {
    // The stack is large because a walk recurses for each directory, and a waiting thread runs other branches on top.
    ThreadPoolBuilder::new().thread_name(move |_| name.to_owned()).stack_size(32 << 20).build().ok()
}
