//! The watcher. Events decide nothing: they only nominate paths for a pass, which looks for itself.
//!
//! A pass first [claims](Watcher::claim) what has been nominated, and sets a watch on each folder before it lists
//! it. So whatever changes at any moment is either seen by that pass or nominated for the next.

mod busy;
mod catalog;
mod claim;
mod events;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex, RwLock};

pub use catalog::{Catalog, Proven};
pub use claim::{Claim, Thoroughness};

use crate::disk::{self, Identity};
use crate::mount::{Gate, Mount, RootState, Watch};
use crate::path::WorkPath;
use crate::store::Id;

/// Steady writing delays a pass by at most this many debounce periods.
const MAX_DEBOUNCES: u32 = 4;
const FIRST_PASS_DELAY: Duration = Duration::from_millis(300);
const ROOT_POLL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(2);
const BARRIER_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Watcher {
    shared: Arc<Shared>,
    /// Made when first needed: the kernel allows a user few of them.
    source: Mutex<Option<RecommendedWatcher>>,
    /// A folder of our own, outside the mounts, for the barrier's markers.
    markers: PathBuf,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    /// For the background thread.
    wake: Condvar,
    marker_seen: Condvar,
}

#[derive(Default)]
struct Board {
    mounts: BTreeMap<String, Watched>,
    markers_sent: u64,
    markers_seen: u64,
    store_touched: bool,
    is_closed: bool,
}

struct Watched {
    mount: Arc<Mount>,
    root: PathBuf,
    /// None while the root is unavailable.
    identity: Option<Identity>,
    nominated: BTreeSet<WorkPath>,
    busy: busy::BusyFiles,
    /// The nominations that a pass is at work on. None while it is a rescan.
    claimed: Option<BTreeSet<WorkPath>>,
    catalog: Arc<RwLock<Catalog>>,
    /// What lay in the mount and was not the mount's, when the watches were set.
    fences: Vec<WorkPath>,
    /// Whether events cannot be trusted to have named all that changed.
    needs_rescan: bool,
    /// When the first event since the last pass came, and when the next pass is due.
    first_event: Option<Instant>,
    due: Option<Instant>,
    /// Each watched folder, and whether its watch is known to be on the folder that is there now.
    folders: BTreeMap<WorkPath, bool>,
    /// What every complete pass looks at: tracked files in no watched folder, and files that could not be read.
    strays: BTreeSet<WorkPath>,
    /// Watched folders that have, or once had, a `.git`.
    repositories: BTreeSet<WorkPath>,
    /// The branch's tree after the last pass.
    tree: Option<Id>,
    /// A watch could not be set.
    is_polling: bool,
    /// Some folder is on a disk that other machines can change.
    is_remote: bool,
    last_pass: Option<Instant>,
}

impl Watcher {
    pub fn new(markers: PathBuf) -> Watcher {
        Watcher { shared: Arc::default(), source: Mutex::new(None), markers }
    }

    /// Keeps up with the mount table, and with roots that went, came back or were replaced.
    pub fn follow(&self, gate: &Gate) {
        let mut board = self.shared.board.lock();
        let mut stale = Vec::new();
        board.mounts.retain(|name, watched| {
            let is_same = gate.find(name).is_some_and(|mount| Arc::ptr_eq(mount, &watched.mount))
                && identity(gate, name) == watched.identity
                && gate.fenced_in(name).eq(&watched.fences);
            if !is_same {
                stale.extend(watched.folders.keys().map(|folder| watched.host_path(folder)));
            }
            is_same
        });
        for mount in gate.mounts().filter(|mount| mount.watch() != Watch::Never) {
            if let (false, Ok(anchor)) = (board.mounts.contains_key(mount.name()), gate.anchor(mount.name())) {
                let watched = Watched::new(
                    mount.clone(),
                    disk::host_form(&anchor.real).as_ref().into(),
                    identity(gate, mount.name()),
                );
                let fences = gate.fenced_in(mount.name()).cloned().collect();
                board.mounts.insert(mount.name().to_owned(), Watched { fences, ..watched });
                self.shared.wake.notify_all();
            }
        }
        drop(board);
        stale.iter().for_each(|path| self.unwatch(path));
    }

    pub fn is_watching(&self, mount: &str) -> bool {
        let board = self.shared.board.lock();
        board
            .mounts
            .get(mount)
            .is_some_and(|watched| watched.mount.watch() == Watch::Always && watched.identity.is_some())
    }

    /// Every folder that may hold a `.git`, or None if only a walk can tell. To be asked just after a complete pass.
    pub fn repositories(&self, mount: &str) -> Option<Vec<WorkPath>> {
        let board = self.shared.board.lock();
        let watched = board.mounts.get(mount).filter(|watched| disk::EVENTS_ARE_ORDERED && watched.is_provable())?;
        Some(watched.repositories.iter().cloned().collect())
    }

    /// Asks for a pass over the mounts that are watched `on-agent-action`.
    pub fn agent_acted(&self) {
        let mut board = self.shared.board.lock();
        for watched in board.mounts.values_mut().filter(|watched| watched.mount.watch() == Watch::OnAgentAction) {
            let earliest = watched.last_pass.map_or_else(Instant::now, |last| last + watched.mount.debounce());
            watched.due.get_or_insert(earliest);
            self.shared.wake.notify_all();
        }
    }

    /// After a background pass that failed.
    pub fn try_again(&self, mounts: &[&str]) {
        let mut board = self.shared.board.lock();
        for watched in board.mounts.values_mut().filter(|watched| mounts.contains(&watched.mount.name())) {
            watched.due.get_or_insert(Instant::now() + RETRY);
        }
    }

    /// Wakes the background thread whenever any process adds to the journal. False if that cannot be arranged.
    pub fn watch_journal(&self, journal: &Path) -> bool {
        journal.parent().is_some_and(|folder| self.watch(folder, RecursiveMode::NonRecursive).is_ok())
    }

    fn watch(&self, path: &Path, mode: RecursiveMode) -> notify::Result<()> {
        let mut source = self.source.lock();
        if self.shared.board.lock().is_closed {
            return Ok(());
        }
        let source = match &mut *source {
            Some(source) => source,
            none => none.insert(self.start_source()?),
        };
        source.watch_with(path, notify::WatchPathConfig::new(mode).with_dereference_symlinks(false))
    }

    fn unwatch(&self, path: &Path) {
        _ = self.source.lock().as_mut().map(|source| source.unwatch(path));
    }

    fn start_source(&self) -> notify::Result<RecommendedWatcher> {
        // Not opens and reads, or our own searches would flood the queue.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let (shared, markers) = (self.shared.clone(), self.markers.clone());
        let mut source =
            RecommendedWatcher::new(move |event| shared.receive(event, &markers), config.with_follow_symlinks(false))?;
        if disk::EVENTS_ARE_ORDERED && std::fs::create_dir_all(&self.markers).is_ok() {
            // Without this watch no marker arrives, and passes look at every file.
            if source.watch(&self.markers, RecursiveMode::NonRecursive).is_err() {
                _ = std::fs::remove_dir(&self.markers);
            }
        }
        Ok(source)
    }

    /// The marker barrier: true once every event from before the call has been received.
    pub fn barrier(&self) -> bool {
        let mut board = self.shared.board.lock();
        let is_of_use = board.mounts.values().any(Watched::is_provable);
        board.markers_sent += 1;
        let number = board.markers_sent;
        // Made under the lock, so that markers enter the queue in the order of their numbers.
        let marker = self.markers.join(number.to_string());
        if !disk::EVENTS_ARE_ORDERED || !is_of_use || std::fs::File::create(&marker).is_err() {
            return false;
        }
        let waited =
            self.shared.marker_seen.wait_while_for(&mut board, |board| board.markers_seen < number, BARRIER_TIMEOUT);
        drop(board);
        _ = std::fs::remove_file(marker);
        !waited.timed_out()
    }

    /// For the background thread, which must not keep the workspace alive while it waits. It gives the mounts that
    /// are due for a pass, which are none when only the journal has grown.
    pub fn waiter(&self) -> impl Fn() -> Option<Vec<String>> + Send + use<> {
        let shared = self.shared.clone();
        move || shared.wait()
    }

    pub fn close(&self) {
        let mut board = self.shared.board.lock();
        (board.is_closed, board.mounts) = (true, BTreeMap::new());
        drop(board);
        self.shared.wake.notify_all();
        self.source.lock().take();
        _ = std::fs::remove_dir_all(&self.markers);
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.close();
    }
}

fn identity(gate: &Gate, mount: &str) -> Option<Identity> {
    gate.anchor(mount).ok().filter(|_| gate.state(mount) == RootState::Available).map(|anchor| anchor.identity)
}

impl Shared {
    /// None once closed.
    fn wait(&self) -> Option<Vec<String>> {
        let mut board = self.board.lock();
        while !board.is_closed {
            let (now, mut mounts) = (Instant::now(), Vec::new());
            for (name, watched) in
                board.mounts.iter_mut().filter(|(_, watched)| watched.due.is_some_and(|due| due <= now))
            {
                watched.due = watched
                    .identity
                    .is_none()
                    .then(|| now + ROOT_POLL)
                    .filter(|_| watched.mount.watch() == Watch::Always);
                watched.first_event = None;
                mounts.push(name.clone());
            }
            if std::mem::take(&mut board.store_touched) || !mounts.is_empty() {
                return Some(mounts);
            }
            match board.mounts.values().filter_map(|watched| watched.due).min() {
                Some(due) => _ = self.wake.wait_until(&mut board, due),
                None => self.wake.wait(&mut board),
            }
        }
        None
    }
}

impl Watched {
    fn new(mount: Arc<Mount>, root: PathBuf, identity: Option<Identity>) -> Watched {
        // The short delay lets a host's own first `sync` be the first pass, and report what it took in.
        let due = (mount.watch() == Watch::Always).then(|| Instant::now() + mount.debounce().min(FIRST_PASS_DELAY));
        let (nominated, folders, strays, repositories) = Default::default();
        Watched {
            mount,
            root,
            identity,
            nominated,
            busy: Default::default(),
            claimed: None,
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

    /// Whether a barrier would prove that `nominated` has all that changed.
    fn is_provable(&self) -> bool {
        self.mount.watch() == Watch::Always && !self.needs_rescan && !self.is_polling && !self.is_remote
    }

    fn host_path(&self, path: &WorkPath) -> PathBuf {
        path.rel().segments().fold(self.root.clone(), |host, name| host.join(name))
    }

    /// Returns whether the background thread has to learn of an earlier time.
    fn debounce(&mut self) -> bool {
        let (now, period, before) = (Instant::now(), self.mount.debounce(), self.due);
        let due = (now + period).min(*self.first_event.get_or_insert(now) + period * MAX_DEBOUNCES);
        self.due = Some(due);
        before.is_none_or(|before| due < before)
    }
}
