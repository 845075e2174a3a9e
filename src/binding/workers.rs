//! The threads that calls run on. A call may block for long, so each gets one, up to a limit.
//!
//! Waking a sleeping thread takes longer than a small read does. Hosts make their calls in runs, so a thread that has
//! just finished one stays awake for a moment, which no general pool does.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

const STAY_AWAKE: Duration = Duration::from_micros(100);
const RETIRE_AFTER: Duration = Duration::from_secs(10);
const MAX_THREADS: usize = 512;

pub type Job = Box<dyn FnOnce() + Send>;

struct Crew {
    jobs: VecDeque<Job>,
    threads: usize,
    /// Threads that will look at `jobs` without being woken.
    looking: usize,
    /// Threads that only wait for a command, and so are outside the limit.
    waiting: usize,
}

static CREW: Mutex<Crew> = Mutex::new(Crew { jobs: VecDeque::new(), threads: 0, looking: 0, waiting: 0 });
static WAKE: Condvar = Condvar::new();
/// Lets the thread that stays awake look without the lock.
static HAS_JOBS: AtomicBool = AtomicBool::new(false);

pub fn run(job: Job) {
    let mut crew = CREW.lock();
    crew.jobs.push_back(job);
    HAS_JOBS.store(true, Relaxed);
    find_thread(crew);
}

/// For work that lasts as long as a command does. However many wait so, the call that would stop it gets a thread.
pub fn outside_limit<T>(work: impl FnOnce() -> T) -> T {
    struct Waiting;
    impl Drop for Waiting {
        fn drop(&mut self) {
            CREW.lock().waiting -= 1;
        }
    }
    let mut crew = CREW.lock();
    let _waiting = Waiting;
    crew.waiting += 1;
    find_thread(crew);
    work()
}

/// One at a time: each thread that takes a job finds the next, so a burst of quick calls needs few of them.
fn find_thread(mut crew: MutexGuard<Crew>) {
    if crew.jobs.is_empty() || crew.looking > 0 {
        return;
    }
    if WAKE.notify_one() {
        crew.looking += 1;
    } else if crew.threads < MAX_THREADS + crew.waiting {
        crew.threads += 1;
        crew.looking += 1;
        drop(crew);
        if std::thread::Builder::new().name("mountkeep-call".into()).spawn(work).is_err() {
            let mut crew = CREW.lock();
            crew.threads -= 1;
            crew.looking -= 1;
            // With no thread to be had, a slow answer is better than none.
            let orphans = if crew.threads == 0 { std::mem::take(&mut crew.jobs) } else { VecDeque::new() };
            drop(crew);
            orphans.into_iter().for_each(|job| job());
        }
    }
}

fn work() {
    let mut crew = CREW.lock();
    loop {
        crew.looking -= 1;
        if let Some(job) = crew.jobs.pop_front() {
            HAS_JOBS.store(!crew.jobs.is_empty(), Relaxed);
            find_thread(crew);
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job));
            crew = CREW.lock();
            crew.looking += 1;
            if crew.looking == 1 {
                MutexGuard::unlocked(&mut crew, stay_awake);
            }
        } else if WAKE.wait_for(&mut crew, RETIRE_AFTER).timed_out() {
            crew.threads -= 1;
            return find_thread(crew);
        }
    }
}

fn stay_awake() {
    let since = Instant::now();
    while !HAS_JOBS.load(Relaxed) && since.elapsed() < STAY_AWAKE {
        // The event loop may be waiting for this very core.
        std::thread::yield_now();
    }
}
