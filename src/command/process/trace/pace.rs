//! How the listener waits for the next call.
//!
//! While calls follow each other closely it stays awake on a core of its own, since waking it costs as much as hearing
//! the call does. Otherwise it sleeps, and is woken on the stopped program's core, which is free just then.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::{Duration, Instant};

/// From Linux 6.6.
const SET_FLAGS: u32 = 0x4008_2104;
const SOON: Duration = Duration::from_micros(100);
const MOST_TRUST: i32 = 16;
/// A wait in vain may have kept the program itself from a core, so it outweighs several that paid.
const COST_OF_A_MISS: i32 = 4;

pub struct Pace<'a> {
    listener: BorrowedFd<'a>,
    answered_at: Instant,
    /// Above zero while calls have been following each other closely.
    trust: i32,
}

impl<'a> Pace<'a> {
    pub fn new(listener: BorrowedFd<'a>) -> Pace<'a> {
        let pace = Pace { listener, answered_at: Instant::now(), trust: -MOST_TRUST };
        pace.choose_core();
        pace
    }

    fn choose_core(&self) {
        let shares_core = u64::from(self.trust <= 0);
        // SAFETY: this request takes a number, and no memory.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), SET_FLAGS as _, shares_core) };
    }

    pub fn expects_call(&self) -> bool {
        self.trust > 0 && self.answered_at.elapsed() < SOON
    }

    pub fn serve(&mut self, serve: impl FnOnce()) {
        let was_close = self.trust > 0;
        self.trust = match self.answered_at.elapsed() < SOON {
            true => (self.trust + 1).min(MOST_TRUST),
            false if self.trust > COST_OF_A_MISS => self.trust - COST_OF_A_MISS,
            false => -MOST_TRUST,
        };
        if was_close != (self.trust > 0) {
            self.choose_core();
        }
        serve();
        self.answered_at = Instant::now();
    }
}
