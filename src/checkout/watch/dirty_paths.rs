//! What the watcher gives one pass: the paths that it must check, and a way to set watches as it walks.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use notify::RecursiveMode;
use parking_lot::{Mutex, RwLock};

use super::board::Watched;
use super::catalog::Catalog;
use super::watcher::{RETRY, Watcher};
use crate::boundary::{Folder, Gate, Probe, Watch};
use crate::checkout::pass::{PassScope, Sighting, Watching};
use crate::checkout::view::View;
use crate::disk::{self, Meta};
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Id, Posted, Tree};

/// Past this many, looking at the whole mount is quicker.
const MAX_SCOPES: usize = 200;
const FILLING_LASTS: Duration = Duration::from_millis(300);
const MIN_POLL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// Only what events have named so far.
    Nominated,
    /// All that changed before the call: what events name where a barrier proves them complete, otherwise every file.
    Complete,
    EveryFile,
}

/// Dropping it unfinished, as a failed pass does, asks for a rescan.
pub struct DirtyPaths<'a> {
    watcher: &'a Watcher,
    pub scopes: Vec<PassScope>,
    mounts: Vec<String>,
    started: Instant,
    thoroughness: Thoroughness,
    /// The busy files and folders that it left alone, and until when.
    resting: Mutex<Vec<(WorkPath, Instant)>>,
    entered: Mutex<BTreeSet<WorkPath>>,
    strays: Mutex<BTreeSet<WorkPath>>,
    unread: Mutex<BTreeSet<WorkPath>>,
    failures: Mutex<BTreeMap<String, String>>,
    sightings: Mutex<Vec<Sighting>>,
    /// Each mount's catalog at the start of the pass. If a mount has another catalog by the end, it was set up anew
    /// meanwhile, and what this pass found does not apply to it.
    catalogs: BTreeMap<String, Arc<RwLock<Catalog>>>,
}

impl Watcher {
    /// Whether a background pass has anything to check. Does not take the store's lock. A nominated file that the mount
    /// leaves out does not count.
    pub fn has_work(&self, view: &View, mount: &str) -> bool {
        let nominated = match self.signals.board.lock().mounts.get(mount) {
            Some(watched) if watched.identity.is_none() => return false,
            Some(watched) if watched.needs_rescan || watched.is_polling || watched.mount.watch() != Watch::Always => {
                return true;
            }
            Some(watched) => watched.nominated.clone(),
            None => return false,
        };
        let matters =
            |path: &WorkPath| view.gate.holds(path) || is_dir(&view.gate, path) || view.has_history_beneath(path);
        nominated.iter().any(matters)
    }

    /// Whether a pass may leave the mount out if its stat data shows no change: it has no watches to set, and no
    /// events that would answer sooner.
    pub fn may_skip(&self, mount: &str, thoroughness: Thoroughness) -> bool {
        let looks_at_all = thoroughness == Thoroughness::EveryFile
            || (thoroughness == Thoroughness::Complete && !disk::EVENTS_ARE_ORDERED);
        let board = self.signals.board.lock();
        board
            .mounts
            .get(mount)
            .is_none_or(|watched| watched.mount.watch() != Watch::Always || (looks_at_all && watched.is_provable()))
    }

    /// Hands the nominated paths to a pass. Call it only under the store's lock, so that one pass has them at a time.
    pub fn dirty_paths(&self, view: &View, mounts: &[&str], thoroughness: Thoroughness) -> Result<DirtyPaths<'_>> {
        let is_proven = thoroughness == Thoroughness::Complete && self.barrier();
        let entered = Default::default();
        let strays = Default::default();
        let failures = Default::default();
        let sightings = Default::default();
        let catalog =
            |name: &&str| Some(((*name).to_owned(), self.signals.board.lock().mounts.get(*name)?.catalog.clone()));
        let catalogs = mounts.iter().filter_map(catalog).collect();
        let names = mounts.iter().map(|name| (*name).to_owned()).collect();
        let mut dirty_paths = DirtyPaths {
            watcher: self,
            scopes: Vec::new(),
            mounts: names,
            started: Instant::now(),
            thoroughness,
            resting: Mutex::default(),
            unread: Mutex::default(),
            entered,
            strays,
            failures,
            sightings,
            catalogs,
        };
        for name in mounts {
            let root = WorkPath::root(name);
            self.check_repositories(&view.gate, name);
            let taken = self
                .signals
                .board
                .lock()
                .mounts
                .get_mut(*name)
                .and_then(|watched| watched.take(thoroughness, is_proven));
            let Some((mut paths, last_tree)) = taken else {
                dirty_paths.scopes.push(PassScope { path: root, is_named: false });
                continue;
            };
            // A file that a tool or another process began to track may lie in a folder with no watch.
            let tracked_since = view.store.objects.tree(last_tree).diff(view.tree()?, &root);
            let is_known = tracked_since.is_ok();
            paths.extend(
                tracked_since.into_iter().flatten().filter(|delta| delta.old.is_none()).map(|delta| delta.path),
            );
            let outermost = paths.iter().filter(|path| !path.ancestors().any(|above| paths.contains(&above)));
            let scopes: Vec<WorkPath> =
                if is_known && paths.len() <= MAX_SCOPES { outermost.cloned().collect() } else { vec![root] };
            for path in scopes {
                if thoroughness == Thoroughness::Nominated && is_being_filled(view, &path)? {
                    dirty_paths.resting.get_mut().push((path, Instant::now() + FILLING_LASTS));
                } else {
                    dirty_paths.scopes.push(PassScope { path, is_named: false });
                }
            }
        }
        Ok(dirty_paths)
    }
}

/// Whether it is a new folder in which a traced command is busy. A pass would have to leave the command's files anyway.
fn is_being_filled(view: &View, folder: &WorkPath) -> Result<bool> {
    let since = (UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(FILLING_LASTS)).as_micros() as u64;
    let is_busy = |posted: &Posted| {
        let mut claims = posted.claims.range(folder.beneath());
        posted.ended_at.is_none() && !posted.is_job && claims.any(|(_, claim)| claim.made_at > since)
    };
    let is_new = !folder.is_root() && is_dir(&view.gate, folder) && !view.tree()?.is_dir(folder)?;
    Ok(is_new && view.store.authors.read()?.iter().any(is_busy))
}

fn is_dir(gate: &Gate, path: &WorkPath) -> bool {
    matches!(gate.probe_any(path), Ok(Probe::At(place)) if place.is_dir())
}

impl Watched {
    /// None where the whole mount must be looked at.
    fn take(&mut self, thoroughness: Thoroughness, is_proven: bool) -> Option<(BTreeSet<WorkPath>, Option<Id>)> {
        let is_enough = match thoroughness {
            Thoroughness::Nominated => self.mount.watch() == Watch::Always && !self.needs_rescan && !self.is_polling,
            Thoroughness::Complete => is_proven && self.is_provable(),
            Thoroughness::EveryFile => false,
        };
        let was_provable = self.is_provable();
        let mut paths = take(&mut self.nominated);
        self.in_progress = was_provable.then(|| paths.clone());
        self.needs_rescan = false;
        self.first_event = None;
        self.due = None;
        if thoroughness == Thoroughness::Complete {
            paths.extend(self.strays.iter().cloned());
        }
        is_enough.then_some((paths, self.tree))
    }
}

impl DirtyPaths<'_> {
    /// Returns a warning for each mount that has just had to turn to polling.
    pub fn finish(mut self, tree: Tree) -> Vec<Error> {
        let entered = take(self.entered.get_mut());
        let mut strays = take(self.strays.get_mut());
        let mut failures = take(self.failures.get_mut());
        let mut unwanted = Vec::new();
        let mut warnings = Vec::new();
        strays.retain(|path| tree.get(path).is_ok_and(|blob| blob.is_some()));
        strays.append(self.unread.get_mut());
        for sighting in take(&mut *self.sightings.lock()) {
            self.catalogs.get(sighting.scope.mount()).inspect(|catalog| catalog.write().replace(sighting));
        }
        let mut board = self.watcher.signals.board.lock();
        for name in take(&mut self.mounts) {
            let is_same = |watched: &&mut Watched| {
                self.catalogs.get(&name).is_some_and(|catalog| Arc::ptr_eq(catalog, &watched.catalog))
            };
            let Some(watched) = board.mounts.get_mut(&name).filter(is_same) else { continue };
            watched.in_progress = Some(BTreeSet::new());
            let scopes: Vec<&WorkPath> =
                self.scopes.iter().map(|scope| &scope.path).filter(|path| path.mount() == name).collect();
            for scope in &scopes {
                let within =
                    watched.folders.get_key_value(*scope).into_iter().chain(watched.folders.range(scope.beneath()));
                for folder in within
                    .map(|(folder, _)| folder)
                    .filter(|folder| !entered.contains(*folder))
                    .cloned()
                    .collect::<Vec<_>>()
                {
                    unwanted.push(watched.host_path(&folder));
                    watched.folders.remove(&folder);
                    watched.repositories.remove(&folder);
                }
                watched.strays.retain(|path| !path.is_within(scope));
            }
            watched.strays.extend(strays.iter().filter(|path| path.mount() == name).cloned());
            watched.tree = tree.root();
            watched.last_pass = Some(Instant::now());
            watched.busy.forget_calm_ones(Instant::now());
            for (path, until) in self.resting.lock().iter().filter(|(path, _)| path.mount() == name) {
                watched.nominated.insert(path.clone());
                watched.due = Some(watched.due.map_or(*until, |due| due.min(*until)));
                self.watcher.signals.wake.notify_one();
            }
            let failure = failures.remove(&name);
            if let Some(why) = failure.as_ref().filter(|_| !watched.is_polling) {
                let message = format!(
                    "Mount \"{name}\" cannot be watched ({why}), so it is polled. Ignore large folders, or raise the system's limit."
                );
                warnings.push(Code::Io.error(message).in_mount(&name));
            }
            watched.is_polling =
                failure.is_some() || (watched.is_polling && !scopes.iter().any(|scope| scope.is_root()));
            if watched.is_polling {
                watched.due = Some(Instant::now() + MIN_POLL.max(self.started.elapsed() * 10));
                self.watcher.signals.wake.notify_one();
            }
        }
        drop(board);
        unwanted.iter().for_each(|path| self.watcher.unwatch(path));
        warnings
    }
}

impl Drop for DirtyPaths<'_> {
    fn drop(&mut self) {
        let mut board = self.watcher.signals.board.lock();
        for (_, watched) in board.mounts.iter_mut().filter(|(name, _)| self.mounts.contains(name)) {
            watched.needs_rescan = true;
            if watched.mount.watch() == Watch::Always {
                watched.due.get_or_insert(Instant::now() + RETRY);
                self.watcher.signals.wake.notify_one();
            }
        }
    }
}

impl Watching for DirtyPaths<'_> {
    fn entering(&self, path: &WorkPath, dir: &Folder) {
        // With inotify each folder needs a watch. On other systems, one at the root covers the tree.
        let mode = match (disk::EVENTS_ARE_ORDERED, path.is_root()) {
            (true, _) => RecursiveMode::NonRecursive,
            (false, true) => RecursiveMode::Recursive,
            (false, false) => return,
        };
        let mut board = self.watcher.signals.board.lock();
        let Some(watched) = board.mounts.get_mut(path.mount()).filter(|watched| watched.mount.watch() == Watch::Always)
        else {
            return;
        };
        self.entered.lock().insert(path.clone());
        let known = watched.folders.insert(path.clone(), true);
        if known == Some(true) {
            return;
        }
        watched.is_remote |= !dir.is_local();
        let host = watched.host_path(path);
        drop(board);
        if known.is_some() {
            self.watcher.unwatch(&host);
        }
        let outcome = self.watcher.watch(&host, mode);
        // Check after the watch is set, so that a `.git` made in between still causes an event.
        if dir.stat(".git").is_ok()
            && let Some(watched) = self.watcher.signals.board.lock().mounts.get_mut(path.mount())
        {
            watched.repositories.insert(path.clone());
        }
        let Err(error) = outcome else { return };
        self.entered.lock().remove(path);
        // A folder that is gone or unreadable needs no watch: its parent's reports when that changes.
        let is_harmless = match &error.kind {
            notify::ErrorKind::PathNotFound => true,
            notify::ErrorKind::Io(error) => {
                disk::is_race(error) || error.kind() == std::io::ErrorKind::PermissionDenied
            }
            _ => false,
        };
        if !is_harmless || path.is_root() {
            self.failures.lock().insert(path.mount().to_owned(), notify::Error::new(error.kind).to_string());
        }
    }

    fn lets_rest(&self, path: &WorkPath, meta: &Meta) -> bool {
        if self.thoroughness != Thoroughness::Nominated {
            return false;
        }
        let changed_at = UNIX_EPOCH + Duration::from_nanos(meta.ctime_ns.max(0) as u64);
        let quiet_for = changed_at.elapsed().unwrap_or_default();
        let mut board = self.watcher.signals.board.lock();
        let Some(watched) = board.mounts.get_mut(path.mount()) else { return false };
        let until = watched.busy.rests_until(path, meta.size, quiet_for, Instant::now());
        drop(board);
        self.resting.lock().extend(until.map(|until| (path.clone(), until)));
        until.is_some()
    }

    fn sighted(&self, sighting: Sighting) {
        self.sightings.lock().push(sighting);
    }

    fn whole_mounts(&self) -> Vec<PassScope> {
        let watched: Vec<String> = self.watcher.signals.board.lock().mounts.keys().cloned().collect();
        let others = watched.iter().filter(|name| !self.mounts.contains(name));
        others.for_each(|name| self.watcher.doubt(&WorkPath::root(name)));
        self.mounts.iter().map(|name| PassScope { path: WorkPath::root(name), is_named: false }).collect()
    }

    fn unread(&self, path: &WorkPath) {
        self.unread.lock().insert(path.clone());
    }

    fn stray(&self, path: &WorkPath) {
        self.strays.lock().insert(path.clone());
    }
}
