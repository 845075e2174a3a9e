//! Lets a file that keeps changing rest for longer and longer between the watcher's passes, as a log or a download
//! would otherwise fill the store. Only background passes skip a resting file. Any other takes it in.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::path::WorkPath;

const FIRST_REST: Duration = Duration::from_millis(100);
/// A file's longest rest is its size divided by this rate, kept within `LONGEST_REST`.
const BYTES_PER_SECOND: u64 = 20_000;
const LONGEST_REST: std::ops::RangeInclusive<Duration> = Duration::from_secs(30)..=Duration::from_secs(600);
/// A small file that has stopped changing is taken in after this long, whatever is left of its rest.
const QUIET_ENOUGH: Duration = Duration::from_secs(2);
/// A file that stays unchanged for this much more than twice its rest is no longer busy.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct BusyFiles(BTreeMap<WorkPath, Pace>);

struct Pace {
    taken_at: Instant,
    rest: Duration,
}

impl Pace {
    fn is_current(&self, now: Instant) -> bool {
        now < self.taken_at + self.rest * 2 + FORGOTTEN_AFTER
    }
}

impl BusyFiles {
    /// When a changed file's rest ends. `quiet_for` is the time since it last changed. None means that it is to be
    /// taken in now, and that counts towards its next rest.
    pub fn rests_until(&mut self, path: &WorkPath, size: u64, quiet_for: Duration, now: Instant) -> Option<Instant> {
        let at_the_rate = Duration::from_secs(size / BYTES_PER_SECOND);
        let mut rest = FIRST_REST;
        if let Some(pace) = self.0.get(path).filter(|pace| pace.is_current(now)) {
            let quiet_enough = (pace.rest / 4).min(QUIET_ENOUGH.max(at_the_rate / 5));
            let until = (pace.taken_at + pace.rest).min(now + quiet_enough.saturating_sub(quiet_for));
            if until > now {
                return Some(until);
            }
            rest = (pace.rest * 2).min(at_the_rate.clamp(*LONGEST_REST.start(), *LONGEST_REST.end()));
        }
        self.0.insert(path.clone(), Pace { taken_at: now, rest });
        None
    }

    pub fn forget_calm_ones(&mut self, now: Instant) {
        self.0.retain(|_, pace| pace.is_current(now));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which a file is taken in, of those at which it changes or the watcher comes back to it.
    fn takes(size: u64, changes_until: u64, seconds: u64) -> Vec<u64> {
        let mut busy = BusyFiles::default();
        let start = Instant::now();
        let mut taken = Vec::new();
        for second in 0..seconds {
            let last_change = second.min(changes_until);
            let quiet_for = Duration::from_secs(second - last_change) + Duration::from_millis(300);
            let has_changed = taken.last().is_none_or(|last| *last < last_change);
            let now = start + Duration::from_secs(second);
            if has_changed && busy.rests_until(&WorkPath::root("a/b"), size, quiet_for, now).is_none() {
                taken.push(second);
            }
        }
        taken
    }

    #[test]
    fn a_large_file_that_changes_every_second_is_taken_in_eight_times_an_hour() {
        let taken = takes(9_000_000, u64::MAX, 7200);
        assert!(taken.array_windows().all(|[one, next, last]| next - one <= last - next));
        assert_eq!(taken.iter().filter(|second| **second >= 3600).count(), 8);
    }

    #[test]
    fn a_small_file_is_taken_in_soon_after_its_last_change() {
        assert_eq!(takes(1000, 100, 200).last(), Some(&102));
    }
}
