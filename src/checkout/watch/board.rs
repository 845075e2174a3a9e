//! What the watcher knows of each mount, shared between notify's thread and the passes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock};
use tokio::sync::Notify;

use super::busy;
use super::catalog::Catalog;
use crate::boundary::{Mount, Watch};
use crate::disk::Identity;
use crate::path::WorkPath;
use crate::store::Id;

/// Steady writing delays a pass by at most this many debounce periods.
const MAX_DEBOUNCES: u32 = 4;

const FIRST_PASS_DELAY: Duration = Duration::from_millis(300);

const ROOT_POLL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Signals {
    pub board: Mutex<Board>,
    /// Tells whoever waits for the next pass to work out its time again.
    pub wake: Notify,
    pub marker_seen: Condvar,
}

#[derive(Default)]
pub(super) struct Board {
    pub mounts: BTreeMap<String, Watched>,
    pub markers_sent: u64,
    pub markers_seen: u64,
    pub store_touched: bool,
    pub is_closed: bool,
}

pub(super) struct Watched {
    pub mount: Arc<Mount>,
    pub root: PathBuf,
    /// None while the root is unavailable.
    pub identity: Option<Identity>,
    pub nominated: BTreeSet<WorkPath>,
    pub busy: busy::BusyFiles,
    /// The nominated paths that the current pass is checking. None during a rescan.
    pub in_progress: Option<BTreeSet<WorkPath>>,
    pub catalog: Arc<RwLock<Catalog>>,
    /// The nested mounts and reserved folders that lay in the mount when the watches were set.
    pub fences: Vec<WorkPath>,
    /// Whether events cannot be trusted to have named all that changed.
    pub needs_rescan: bool,
    /// When the first event since the last pass came, and when the next pass is due.
    pub first_event: Option<Instant>,
    pub due: Option<Instant>,
    /// Each watched folder, and whether its watch is known to be on the folder that is there now.
    pub folders: BTreeMap<WorkPath, bool>,
    /// Paths that every complete pass checks, since no event would name them: tracked files in no watched folder, and
    /// files that could not be read.
    pub strays: BTreeSet<WorkPath>,
    /// Watched folders that have, or once had, a `.git`.
    pub repositories: BTreeSet<WorkPath>,
    /// The branch's tree after the last pass.
    pub tree: Option<Id>,
    /// A watch could not be set.
    pub is_polling: bool,
    /// Some folder is on a disk that other machines can change.
    pub is_remote: bool,
    pub last_pass: Option<Instant>,
}

impl Signals {
    /// The mounts that are due for a pass, which are none when only the journal has grown. None once closed.
    pub async fn next_due(&self) -> Option<Vec<String>> {
        loop {
            let next_time = match self.board.lock().take_due() {
                Due::Now(mounts) => return Some(mounts),
                Due::At(time) => time,
                Due::Never => return None,
            };
            match next_time {
                Some(time) => _ = tokio::time::timeout_at(time.into(), self.wake.notified()).await,
                None => self.wake.notified().await,
            }
        }
    }
}

enum Due {
    Now(Vec<String>),
    At(Option<Instant>),
    Never,
}

impl Board {
    fn take_due(&mut self) -> Due {
        let now = Instant::now();
        let mut mounts = Vec::new();
        for (name, watched) in self.mounts.iter_mut().filter(|(_, watched)| watched.due.is_some_and(|due| due <= now)) {
            let awaits_root = watched.identity.is_none() && watched.mount.watch() == Watch::Always;
            watched.due = awaits_root.then(|| now + ROOT_POLL);
            watched.first_event = None;
            mounts.push(name.clone());
        }
        if self.is_closed {
            Due::Never
        } else if std::mem::take(&mut self.store_touched) || !mounts.is_empty() {
            Due::Now(mounts)
        } else {
            Due::At(self.mounts.values().filter_map(|watched| watched.due).min())
        }
    }
}

impl Watched {
    pub fn new(mount: Arc<Mount>, root: PathBuf, identity: Option<Identity>) -> Watched {
        // The short delay lets a host's own first `sync` be the first pass, and report what it took in.
        let due = (mount.watch() == Watch::Always).then(|| Instant::now() + mount.debounce().min(FIRST_PASS_DELAY));
        let nominated = Default::default();
        let folders = Default::default();
        let strays = Default::default();
        let repositories = Default::default();
        Watched {
            mount,
            root,
            identity,
            nominated,
            busy: Default::default(),
            in_progress: None,
            catalog: Arc::default(),
            fences: Vec::new(),
            needs_rescan: true,
            first_event: None,
            due,
            folders,
            strays,
            repositories,
            tree: None,
            is_polling: false,
            is_remote: false,
            last_pass: None,
        }
    }

    /// Whether `nominated` is sure to have all that changed, once [`super::Watcher::barrier`] has succeeded.
    pub fn is_provable(&self) -> bool {
        self.mount.watch() == Watch::Always && !self.needs_rescan && !self.is_polling && !self.is_remote
    }

    pub fn host_path(&self, path: &WorkPath) -> PathBuf {
        path.rel().segments().fold(self.root.clone(), |host, name| host.join(name))
    }

    /// Returns whether the background task has to learn of an earlier time.
    pub fn debounce(&mut self) -> bool {
        let now = Instant::now();
        let period = self.mount.debounce();
        let before = self.due;
        let due = (now + period).min(*self.first_event.get_or_insert(now) + period * MAX_DEBOUNCES);
        self.due = Some(due);
        before.is_none_or(|before| due < before)
    }
}
