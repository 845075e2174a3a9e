//! Sets and removes watches, and proves with a marker that no event is still on its way.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use super::board::{Signals, Watched};
use super::catalog::Proven;
use crate::boundary::{Gate, RootState, Watch};
use crate::disk::{self, Identity};
use crate::path::WorkPath;

pub(super) const RETRY: Duration = Duration::from_secs(2);

const BARRIER_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Watcher {
    pub(super) signals: Arc<Signals>,
    /// Made when first needed: the kernel allows a user few of them.
    source: Mutex<Option<RecommendedWatcher>>,
    /// A folder of our own, outside the mounts, for the barrier's markers.
    markers: PathBuf,
}

impl Watcher {
    pub fn new(markers: PathBuf) -> Watcher {
        Watcher { signals: Arc::default(), source: Mutex::new(None), markers }
    }

    /// Keeps up with the mount table, and with roots that went, came back or were replaced.
    pub fn follow(&self, gate: &Gate) {
        let mut board = self.signals.board.lock();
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
                self.signals.wake.notify_one();
            }
        }
        drop(board);
        stale.iter().for_each(|path| self.unwatch(path));
    }

    pub fn is_watching(&self, mount: &str) -> bool {
        let board = self.signals.board.lock();
        board
            .mounts
            .get(mount)
            .is_some_and(|watched| watched.mount.watch() == Watch::Always && watched.identity.is_some())
    }

    /// Every folder that may hold a `.git`, or None if only a walk can tell. To be asked just after a complete pass.
    pub fn repositories(&self, mount: &str) -> Option<Vec<WorkPath>> {
        let board = self.signals.board.lock();
        let watched = board.mounts.get(mount).filter(|watched| disk::EVENTS_ARE_ORDERED && watched.is_provable())?;
        Some(watched.repositories.iter().cloned().collect())
    }

    /// Asks for a pass over the mounts that are watched `on-agent-action`.
    pub fn agent_acted(&self) {
        let mut board = self.signals.board.lock();
        for watched in board.mounts.values_mut().filter(|watched| watched.mount.watch() == Watch::OnAgentAction) {
            let earliest = watched.last_pass.map_or_else(Instant::now, |last| last + watched.mount.debounce());
            watched.due.get_or_insert(earliest);
            self.signals.wake.notify_one();
        }
    }

    /// After a background pass that failed.
    pub fn try_again(&self, mounts: &[&str]) {
        let mut board = self.signals.board.lock();
        for watched in board.mounts.values_mut().filter(|watched| mounts.contains(&watched.mount.name())) {
            watched.due.get_or_insert(Instant::now() + RETRY);
        }
    }

    /// Wakes the background task whenever any process adds to the journal. False if that cannot be arranged.
    pub fn watch_journal(&self, journal: &Path) -> bool {
        journal.parent().is_some_and(|folder| self.watch(folder, RecursiveMode::NonRecursive).is_ok())
    }

    pub(super) fn watch(&self, path: &Path, mode: RecursiveMode) -> notify::Result<()> {
        let mut source = self.source.lock();
        if self.signals.board.lock().is_closed {
            return Ok(());
        }
        let source = match &mut *source {
            Some(source) => source,
            none => none.insert(self.start_source()?),
        };
        source.watch_with(path, notify::WatchPathConfig::new(mode).with_dereference_symlinks(false))
    }

    pub(super) fn unwatch(&self, path: &Path) {
        _ = self.source.lock().as_mut().map(|source| source.unwatch(path));
    }

    fn start_source(&self) -> notify::Result<RecommendedWatcher> {
        // Not opens and reads, or our own searches would flood the queue.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let signals = self.signals.clone();
        let markers = self.markers.clone();
        let mut source =
            RecommendedWatcher::new(move |event| signals.receive(event, &markers), config.with_follow_symlinks(false))?;
        if disk::EVENTS_ARE_ORDERED && std::fs::create_dir_all(&self.markers).is_ok() {
            // Without this watch no marker arrives, and passes look at every file.
            if source.watch(&self.markers, RecursiveMode::NonRecursive).is_err() {
                _ = std::fs::remove_dir(&self.markers);
            }
        }
        Ok(source)
    }

    /// Makes a marker file and waits for its event. Events arrive in order, so true means that every event from before
    /// the call has been received.
    pub fn barrier(&self) -> bool {
        let mut board = self.signals.board.lock();
        let is_of_use = board.mounts.values().any(Watched::is_provable);
        board.markers_sent += 1;
        let number = board.markers_sent;
        // Made under the lock, so that markers enter the queue in the order of their numbers.
        let marker = self.markers.join(number.to_string());
        if !disk::EVENTS_ARE_ORDERED || !is_of_use || std::fs::File::create(&marker).is_err() {
            return false;
        }
        let waited =
            self.signals.marker_seen.wait_while_for(&mut board, |board| board.markers_seen < number, BARRIER_TIMEOUT);
        drop(board);
        _ = std::fs::remove_file(marker);
        !waited.timed_out()
    }

    /// See [`Signals::next_due`]. It does not keep the watcher alive while it waits.
    pub fn next_due(&self) -> impl Future<Output = Option<Vec<String>>> + use<> {
        let signals = self.signals.clone();
        async move { signals.next_due().await }
    }

    pub fn close(&self) {
        let mut board = self.signals.board.lock();
        board.is_closed = true;
        board.mounts = BTreeMap::new();
        drop(board);
        self.signals.wake.notify_one();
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

impl Watcher {
    /// Asks for a rescan if git's index, or its rules outside the mount, have changed. No watch covers those.
    pub fn check_repositories(&self, gate: &Gate, mount: &str) {
        let catalog = self.signals.board.lock().mounts.get(mount).map(|watched| watched.catalog.clone());
        let Some(repositories) = catalog.map(|catalog| catalog.read().repositories.clone()) else { return };
        if !repositories.still_hold(gate)
            && let Some(watched) = self.signals.board.lock().mounts.get_mut(mount).filter(|it| it.is_provable())
        {
            watched.needs_rescan = true;
            watched.debounce();
            self.signals.wake.notify_one();
        }
    }

    /// Only meaningful after a barrier that succeeded. None where events cannot vouch for the mount.
    pub fn proven(&self, mount: &str) -> Option<Proven> {
        let board = self.signals.board.lock();
        let watched = board.mounts.get(mount).filter(|watched| watched.is_provable())?;
        // The paths that a pass is still checking are not in the catalog until that pass ends.
        let changed = watched.nominated.iter().chain(watched.in_progress.as_ref()?).cloned().collect();
        Some(Proven { catalog: watched.catalog.clone(), changed })
    }

    /// Nominates a path that a pass is about to check without [`Watcher::dirty_paths`]. That pass may find
    /// a change that no event reported, and that the catalog lacks.
    pub fn doubt(&self, path: &WorkPath) {
        let mut board = self.signals.board.lock();
        if let Some(watched) = board.mounts.get_mut(path.mount()).filter(|watched| watched.is_provable()) {
            watched.nominated.insert(path.clone());
            watched.debounce();
            self.signals.wake.notify_one();
        }
    }
}
