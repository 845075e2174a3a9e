//! The files that a running command is done with, and when to take them in.
//!
//! Soon is best, since a person's save on top could not be told apart. But each time is a version, so it waits for a
//! pause in the command's work, and for longer with a file that has cost much already.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::path::WorkPath;
use crate::store::{Stamp, cost_of};

const PAUSE: Duration = Duration::from_millis(30);
const LONGEST_WITHOUT_PAUSE: Duration = Duration::from_secs(1);
/// A new file may yet be ignored, so it waits for the command's end. A job's waits this long.
const NEW_FILE_OF_JOB: Duration = Duration::from_secs(10);
const LONGEST_REST: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
struct Seal {
    stamp: Option<Stamp>,
    size: u64,
    is_new: bool,
    is_gone: bool,
    at: Instant,
}

#[derive(Default)]
pub struct Sealed {
    files: HashMap<WorkPath, Seal>,
    stored_bytes: HashMap<WorkPath, u64>,
    /// No file is ripe before this.
    earliest: Option<Instant>,
    last_sealed: Option<Instant>,
    is_job: bool,
}

impl Sealed {
    pub fn add(&mut self, path: WorkPath, stamp: Option<Stamp>, size: u64, is_new: bool) {
        self.insert(path, Seal { stamp, size, is_new, is_gone: stamp.is_none(), at: Instant::now() });
    }

    /// For a file that somebody else has changed too.
    pub fn add_unknown(&mut self, path: WorkPath) {
        self.insert(path, Seal { stamp: None, size: 0, is_new: false, is_gone: false, at: Instant::now() });
    }

    fn insert(&mut self, path: WorkPath, seal: Seal) {
        self.earliest = self.earliest.into_iter().chain(self.ripe_at(&path, &seal)).min();
        self.last_sealed = Some(seal.at);
        self.files.insert(path, seal);
    }

    /// Returns the state in which the command left it.
    pub fn remove(&mut self, path: &WorkPath) -> Option<Option<Stamp>> {
        self.files.remove(path).map(|seal| seal.stamp)
    }

    pub fn become_job(&mut self) {
        self.is_job = true;
        self.find_earliest();
    }

    fn ripe_at(&self, path: &WorkPath, seal: &Seal) -> Option<Instant> {
        let mebibytes = self.stored_bytes.get(path).map_or(0, |bytes| (bytes >> 20).min(1000)) as u32;
        let rest = (PAUSE * (1 + mebibytes * mebibytes)).min(LONGEST_REST);
        if seal.is_new { self.is_job.then(|| seal.at + NEW_FILE_OF_JOB) } else { Some(seal.at + rest) }
    }

    fn find_earliest(&mut self) {
        self.earliest = self.files.iter().filter_map(|(path, seal)| self.ripe_at(path, seal)).min();
    }

    pub fn due(&self) -> Option<Instant> {
        let earliest = self.earliest?;
        Some((self.last_sealed? + PAUSE).clamp(earliest, earliest + LONGEST_WITHOUT_PAUSE))
    }

    /// Says of each whether it is gone.
    pub fn ripe(&self, now: Instant) -> BTreeMap<WorkPath, bool> {
        let is_ripe = |(path, seal): &(&WorkPath, &Seal)| self.ripe_at(path, seal).is_some_and(|time| time <= now);
        self.files.iter().filter(is_ripe).map(|(path, seal)| (path.clone(), seal.is_gone)).collect()
    }

    /// History has these files as they were at `time`. Returns those that the command has left alone since.
    pub fn stored(&mut self, mut paths: BTreeSet<WorkPath>, time: Instant) -> BTreeSet<WorkPath> {
        paths.retain(|path| self.files.get(path).is_some_and(|seal| seal.at <= time));
        for path in &paths {
            let size = self.files.remove(path).map_or(0, |seal| seal.size);
            *self.stored_bytes.entry(path.clone()).or_default() += cost_of(size);
        }
        self.find_earliest();
        paths
    }
}
