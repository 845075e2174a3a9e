//! When to look for the files that a traced command is done with, and what the last look found.

use std::time::{Duration, Instant};

use crate::boundary::Way;
use crate::path::WorkPath;

const SHORTEST_PAUSE: Duration = Duration::from_millis(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Looking for open files may take one part in this many of the command's time.
const SHARE_OF_TIME: u32 = 30;

pub struct Looks {
    next: Option<Instant>,
    pause: Duration,
    shortest_pause: Duration,
    /// Yet to be sealed, from the last to the first. Each has the number of the call that last touched it.
    pub finished: Vec<(WorkPath, u64)>,
    /// To the one that was sealed last. The next is mostly beside it.
    pub way: Option<Way>,
}

impl Default for Looks {
    fn default() -> Looks {
        Looks { next: None, pause: SHORTEST_PAUSE, shortest_pause: SHORTEST_PAUSE, finished: Vec::new(), way: None }
    }
}

impl Looks {
    pub fn due(&self) -> Option<Instant> {
        if self.finished.is_empty() { self.next } else { Some(Instant::now()) }
    }

    pub fn is_due(&self) -> bool {
        self.next.is_some_and(|due| due <= Instant::now())
    }

    /// `cost` is None if the look had no need to ask which files are open.
    pub fn schedule_next(&mut self, cost: Option<Duration>, is_any_left: bool) {
        if let Some(cost) = cost {
            self.shortest_pause = (cost * SHARE_OF_TIME).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        self.pause = (self.pause * 2).clamp(self.shortest_pause, LONGEST_PAUSE);
        self.next = is_any_left.then(|| Instant::now() + self.pause);
    }

    pub fn forget_way(&mut self) {
        self.way = None;
    }

    /// After a call. While there is none, the pauses grow.
    pub fn hurry(&mut self) {
        self.pause = self.shortest_pause;
        self.next = self.next.into_iter().chain([Instant::now() + self.pause]).min();
    }
}
