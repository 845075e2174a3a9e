//! Whether the listener stays awake for the next call. Waking it costs as much as hearing the call does.

use std::time::{Duration, Instant};

const SOON: Duration = Duration::from_micros(100);
const MOST_TRUST: i32 = 16;
/// A wait in vain may have kept the program itself from a core, so it outweighs several that paid.
const COST_OF_A_MISS: i32 = 4;

pub struct Pace {
    answered_at: Instant,
    /// Above zero while calls have been following each other closely.
    trust: i32,
}

impl Pace {
    pub fn new() -> Pace {
        Pace { answered_at: Instant::now(), trust: -MOST_TRUST }
    }

    pub fn expects_call(&self) -> bool {
        self.trust > 0 && self.answered_at.elapsed() < SOON
    }

    pub fn serve(&mut self, serve: impl FnOnce()) {
        self.trust = match self.answered_at.elapsed() < SOON {
            true => (self.trust + 1).min(MOST_TRUST),
            false if self.trust > COST_OF_A_MISS => self.trust - COST_OF_A_MISS,
            false => -MOST_TRUST,
        };
        serve();
        self.answered_at = Instant::now();
    }
}
