//! A sync: walks a scope, hashes what may have changed, and takes it in as one version.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::clean_scan::CleanScanCache;
use super::credit::Patience;
use super::disk_copy::{OnDisk, live_database};
use super::report::Pass;
use super::txn::Txn;
use super::view::View;
use crate::boundary::{
    Folder, Footprint, Ignoring, Incomplete, Mount, NoDrafts, Opener, PassedOver, Probe, Reason, RepositoriesMet,
    Survey, Walk, WalkEntry, Walked,
};
use crate::disk::{self, Kind, Meta};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{Blob, Id, Label, Owner, StatCache, Tree, now_ms};
use crate::task::Task;

#[derive(Clone, Debug)]
pub struct PassScope {
    pub path: WorkPath,
    /// Whether a caller named it, which reaches it even if it is ignored.
    pub is_named: bool,
}

/// What a pass tells the watcher.
pub trait Watching: Sync {
    /// Called before the directory is listed.
    fn entering(&self, path: &WorkPath, dir: &Folder);
    /// A tracked file that the walk did not meet, so no event may come for it.
    fn stray(&self, path: &WorkPath);
    /// A file that was not read, and that no event need tell of when it can be.
    fn unread(&self, path: &WorkPath);
    /// Whether to leave a tracked file that has changed for a later pass.
    fn lets_rest(&self, path: &WorkPath, meta: &Meta) -> bool;
    fn sighted(&self, sighting: Sighting);
    /// Events have proved not to be enough. Returns the scopes to go over instead.
    fn whole_mounts(&self) -> Vec<PassScope>;
}

/// All that a walk of one scope showed.
pub struct Sighting {
    pub scope: WorkPath,
    /// In order of path, with the hash of each file that was read.
    pub files: Vec<(WorkPath, (Kind, Option<Id>))>,
    pub unsure: Vec<WorkPath>,
    pub repositories: RepositoriesMet,
}

/// What a checkout's passes remember, to be quicker next time.
#[derive(Default)]
pub struct ScanCaches {
    pub stats: StatCache,
    /// Of files that only a search has read. Never saved: the store learns nothing of what history does not hold.
    pub searched: StatCache,
    clean_scans: BTreeMap<String, CleanScanCache>,
    /// The folders whose repository the host has been warned of.
    repository_faults: BTreeSet<WorkPath>,
}

impl ScanCaches {
    /// What a pass over the whole mount would report, if it is sure to find no change.
    pub fn unchanged(&mut self, view: &View, mount: &str, task: &Task) -> Option<PassedOver> {
        let clean_scan = self.clean_scans.remove(mount).filter(|it| it.still_holds(view, mount, &self.stats))?;
        task.progress(clean_scan.footprint.file_count(), Some(clean_scan.footprint.file_count()));
        Some(self.clean_scans.entry(mount.to_owned()).or_insert(clean_scan).passed_over.clone())
    }
}

/// What a scan of one scope found.
#[derive(Default)]
struct Scanned {
    walked: Walked,
    /// Only what may need a decision.
    seen: BTreeMap<WorkPath, OnDisk>,
    hashed: Vec<(WorkPath, Meta, Blob)>,
    oversize: Vec<WorkPath>,
    /// Those that are not as recorded.
    owners: Vec<(WorkPath, Owner)>,
    tracked_count: usize,
    /// A file that may have changed has other hard links, which may lie outside the scope and get no event.
    met_other_names: bool,
    clean_scan: Option<CleanScanCache>,
}

struct Scanner<'a> {
    view: &'a View<'a>,
    tree: Tree<'a>,
    stats: &'a StatCache,
    task: &'a Task,
    watching: Option<&'a dyn Watching>,
    patience: Patience,
    /// Files finished and files known of, over all the scopes so far.
    progress: (AtomicUsize, AtomicUsize),
}

/// A path to read: one that the walk met, or one that only history names.
enum Job {
    Walked(WalkEntry),
    Stray(WorkPath),
}

impl Txn<'_> {
    /// No scope may lie within another.
    pub fn sync(
        &mut self,
        scopes: &[PassScope],
        label: &Label,
        ScanCaches { stats, clean_scans, repository_faults, .. }: &mut ScanCaches,
        watching: Option<&dyn Watching>,
    ) -> Result<Pass> {
        stats.load(self.writer, self.view.checkout_name);
        let scanner = Scanner {
            view: &self.view,
            tree: self.tree,
            stats,
            task: self.task,
            watching,
            patience: self.patience,
            progress: Default::default(),
        };
        let scan_all = |scopes: &[PassScope]| {
            pool::for_passes(|| scopes.iter().map(|scope| scanner.scan(scope)).collect::<Result<Vec<_>>>())
        };
        // Most passes around a command have nothing to look at, and waking the pool would be all their cost.
        let scans = if scopes.is_empty() { Vec::new() } else { scan_all(scopes)? };
        let wider = watching.filter(|_| scans.iter().any(|scan| scan.met_other_names)).map(Watching::whole_mounts);
        let scopes = wider.as_deref().unwrap_or(scopes);
        let scans = if wider.is_some() { scan_all(scopes)? } else { scans };

        let mut seen = BTreeMap::new();
        let mut walked = Walked::default();
        let mut surveys = BTreeMap::new();
        let mut new_clean_scans = Vec::new();
        for (scope, mut scan) in scopes.iter().zip(scans) {
            new_clean_scans.extend(scan.clean_scan.take().map(|clean_scan| (&scope.path, clean_scan)));
            seen.append(&mut scan.seen);
            scan.owners.drain(..).for_each(|(path, owner)| self.note_owner(path, owner));
            scan.hashed.drain(..).for_each(|(path, meta, blob)| stats.put(path, &meta, blob.id));
            let mount = self.view.gate.mount(scope.path.mount())?;
            let survey = surveys.entry(mount.name().to_owned()).or_insert_with(|| {
                self.view.record().roots.get(mount.name()).and_then(|root| root.survey.as_deref().cloned())
            });
            match survey {
                _ if scope.path.is_root() => {
                    *survey = Some(Survey::new(&self.view.gate, mount, &scan.walked, &scan.oversize))
                }
                Some(survey) => survey.add(&self.view.gate, &scan.walked, &scan.oversize),
                None => {}
            }
            if scope.path.is_root() && stats.len() > scan.tracked_count * 5 / 4 + 1000 {
                stats.retain(|path| {
                    path.mount() != mount.name()
                        || seen.contains_key(path)
                        || self.tree.get(path).is_ok_and(|blob| blob.is_some())
                });
            }
            if !scope.path.is_root() {
                let above = self.relatives(&scope.path)?.into_iter().filter(|path| !path.is_within(&scope.path));
                seen.append(&mut self.view.read_all_from_disk(above)?);
            }
            walked.absorb(scan.walked);
        }
        self.task.check()?;
        let mut pass = self.store_found(seen, label, scopes.iter().all(|scope| scope.path.is_root()))?;
        for (mount, survey) in surveys {
            let is_whole = scopes.iter().any(|scope| scope.path.as_str() == mount);
            self.update_root(&mount, |record| {
                record.survey = survey.map(Arc::new);
                record.inherited = record.inherited.filter(|_| !is_whole);
            });
        }
        for (root, mut clean_scan) in new_clean_scans {
            // With a draft, the branch and the disk did not end up the same.
            if self.view.drafts_within(root).is_empty() {
                clean_scan.subtree = self.tree.fingerprint(root)?;
                clean_scans.insert(root.to_string(), clean_scan);
            }
        }
        self.warn_of_faults(&walked.repositories, repository_faults);
        self.stale_temps.append(&mut walked.temps);
        pass.passed_over = walked.passed_over;
        pass.incomplete.append(&mut walked.incomplete);
        pass.incomplete.sort_by(|a, b| a.path.cmp(&b.path));
        pass.incomplete.dedup();
        self.incomplete.clone_from(&pass.incomplete);
        Ok(pass)
    }

    fn warn_of_faults(&mut self, repositories: &RepositoriesMet, warned_of: &mut BTreeSet<WorkPath>) {
        for (folder, repository) in repositories.iter() {
            match &repository.fault {
                Some(fault) if warned_of.insert(folder.clone()) => {
                    let rest = format!(
                        "is in a git repository whose {fault}, so other files may be passed over there than by git. \
                         Run `git status` there, and mend what it reports."
                    );
                    self.warn_now(folder.error(Code::Io, &rest));
                }
                Some(_) => {}
                None => _ = warned_of.remove(folder),
            }
        }
    }
}

impl Scanner<'_> {
    /// Notes in `entered` the stat data of each folder whose disk keeps it faithfully.
    fn walk(&self, scope: &PassScope, entered: &Mutex<Vec<(WorkPath, Option<Meta>)>>) -> Result<Walked> {
        let entering = |path: &WorkPath, dir: &Folder| {
            self.watching.inspect(|watching| watching.entering(path, dir));
            let meta = dir.meta().ok().filter(|_| dir.is_local());
            entered.lock().push((path.clone(), meta));
        };
        let ignoring = if scope.is_named { Ignoring::BeneathStart } else { Ignoring::Everywhere };
        let mut walk = Walk { stat: true, ignoring, ..Walk::new(&self.view.gate, &NoDrafts, self.task) };
        if !scope.is_named || scope.path.is_root() {
            walk.entering = &entering;
        }
        match self.view.gate.probe_any(&scope.path) {
            Ok(Probe::At(place)) => walk.run(&place),
            Ok(_) => Ok(Walked::default()),
            Err(error) => Ok(Walked {
                incomplete: vec![Incomplete { path: scope.path.clone(), code: error.code }],
                ..Walked::default()
            }),
        }
    }

    fn scan(&self, scope: &PassScope) -> Result<Scanned> {
        let mount = self.view.gate.mount(scope.path.mount())?;
        let entered = Mutex::default();
        let began_at_ms = now_ms();
        let (walked, tracked) = rayon::join(|| self.walk(scope, &entered), || self.tree.files(&scope.path));
        let mut walked = walked?;
        let tracked = tracked?;
        let clean_scan = scope
            .path
            .is_root()
            .then(|| Footprint::new(&self.view.gate, mount, &walked, entered.into_inner(), began_at_ms));
        let mut scanned = Scanned {
            clean_scan: clean_scan.flatten().map(CleanScanCache::new),
            tracked_count: tracked.len(),
            ..Scanned::default()
        };
        if let Some(usual) = self.view.usual_owner(mount.name()) {
            let owners = walked.entries.iter().filter_map(|entry| Some((entry.path(), entry.meta?.owner)));
            let news = owners.filter(|(path, owner)| *owner != self.view.known_owner(path, usual));
            scanned.owners = news.map(|(path, owner)| (path.clone(), owner)).collect();
        }
        let mut drafted: BTreeSet<WorkPath> =
            self.view.drafts_within(&scope.path).into_iter().map(|(path, _)| path).collect();
        let mut tracked = tracked.into_iter().peekable();
        let mut strays = Vec::new();
        let mut jobs = Vec::new();
        let mut files = Vec::with_capacity(walked.entries.len());
        // After the walk, since a command claims a file before it makes it.
        let notices = (self.patience != Patience::None).then(|| self.view.store.authors.read()).transpose()?;
        let is_unfinished =
            |path: &WorkPath| notices.as_ref().is_some_and(|notices| self.patience.waits_for(notices, path));
        let lets_rest = |path: &WorkPath, meta: &Meta| self.watching.is_some_and(|it| it.lets_rest(path, meta));
        for entry in std::mem::take(&mut walked.entries).into_iter().filter(|entry| entry.kind != Kind::Dir) {
            strays
                .extend(std::iter::from_fn(|| tracked.next_if(|(path, _)| path < entry.path())).map(|(path, _)| path));
            let work = tracked.next_if(|(path, _)| path == entry.path()).map(|(_, blob)| blob);
            let has_draft = drafted.remove(entry.path())
                || (!mount.may_differ() && self.view.record().drafts.contains_key(entry.path()));
            let meta = entry.meta.filter(|meta| meta.kind == Kind::File);

            match meta.and_then(|meta| {
                self.view.known_by_stat(mount, entry.path(), &meta, Some(self.stats), work.map(|blob| blob.id))
            }) {
                Some(OnDisk::Blob(blob)) if Some(blob) == work && !has_draft => {
                    files.push((entry.into_path(), (Kind::File, Some(blob.id))))
                }
                known => {
                    files.push((entry.path().clone(), (entry.kind, None)));
                    scanned.met_other_names |= !scope.path.is_root() && meta.is_some_and(|meta| meta.has_other_names());
                    match known {
                        _ if work.is_none() && !has_draft && is_unfinished(entry.path()) => {
                            self.watching.inspect(|watching| watching.unread(entry.path()));
                            scanned.clean_scan = None
                        }
                        Some(seen) => _ = scanned.seen.insert(entry.into_path(), seen),
                        None if work.is_some() && meta.is_some_and(|meta| lets_rest(entry.path(), &meta)) => {
                            scanned.clean_scan = None
                        }
                        None => jobs.push(Job::Walked(entry)),
                    }
                }
            }
        }
        drop(notices);
        let known = files.len() - jobs.len();
        // Absence is proven by looking the name up, and nothing is decided beneath a place that could not be listed.
        let unlisted: BTreeSet<&WorkPath> = walked.incomplete.iter().map(|place| &place.path).collect();
        let is_unlisted =
            |path: &WorkPath| unlisted.contains(path) || path.ancestors().any(|above| unlisted.contains(&above));
        drafted.extend(strays.into_iter().chain(tracked.map(|(path, _)| path)));
        jobs.extend(
            drafted.into_iter().filter(|path| self.view.gate.tracks(path) && !is_unlisted(path)).map(Job::Stray),
        );

        let strays: Vec<WorkPath> =
            jobs.iter().filter_map(|job| if let Job::Stray(path) = job { Some(path.clone()) } else { None }).collect();
        self.progress.1.fetch_add(known + jobs.len(), Ordering::Relaxed);
        self.advance(known);
        let read: Vec<_> = jobs
            .into_par_iter()
            .map_init(|| Opener::new(&self.view.gate), |opener, job| self.read(mount, opener, job))
            .collect::<Result<_>>()?;
        for (path, seen, settled) in read.into_iter().flatten() {
            if let (OnDisk::Blob(blob), Some(meta)) = (&seen, settled) {
                scanned.hashed.push((path.clone(), meta, *blob));
            }
            scanned.seen.insert(path, seen);
        }
        for (path, seen) in &scanned.seen {
            match seen {
                OnDisk::Oversize(_) => walked.passed_over.add(mount.name(), Reason::TooLarge),
                OnDisk::Unknown(_) => self.watching.into_iter().for_each(|watching| watching.unread(path)),
                _ => continue,
            }
            scanned.oversize.push(path.clone());
        }
        scanned.clean_scan = scanned.clean_scan.and_then(|it| it.completed(&scanned.seen, strays, &walked.passed_over));
        if let Some(watching) = self.watching {
            for (path, (_, id)) in files.iter_mut().filter(|(_, (kind, id))| *kind == Kind::File && id.is_none()) {
                *id = if let Some(OnDisk::Blob(blob)) = scanned.seen.get(path) { Some(blob.id) } else { None };
            }
            let unsure = walked.incomplete.iter().map(|place| &place.path).chain(&walked.hidden).cloned().collect();
            let repositories = walked.repositories.clone();
            watching.sighted(Sighting { scope: scope.path.clone(), files, unsure, repositories });
        }
        Ok(Scanned { walked, ..scanned })
    }

    fn advance(&self, files: usize) {
        let done = self.progress.0.fetch_add(files, Ordering::Relaxed) + files;
        if files > 0 {
            self.task.progress(done, Some(self.progress.1.load(Ordering::Relaxed)));
        }
    }

    /// Also gives the stat data, where it may vouch for the hash from now on.
    fn read(&self, mount: &Mount, opener: &mut Opener, job: Job) -> Result<Option<(WorkPath, OnDisk, Option<Meta>)>> {
        self.task.check()?;
        let (path, read) = match job {
            Job::Walked(entry) if entry.kind == Kind::File => {
                let opened = opener.open(&entry);
                if opened.as_ref().is_ok_and(|(file, _)| opener.is_live_database(&entry, file)) {
                    self.advance(1);
                    return Ok(Some((entry.path().clone(), OnDisk::Unknown(live_database(entry.path())), None)));
                }
                let is_settled = opened.as_ref().is_ok_and(|(_, meta)| meta.is_settled());
                let read = match self.view.read_file(mount, opened)? {
                    Ok((seen, meta)) => Some((seen, Some(meta).filter(|_| is_settled))),
                    Err(error) if disk::is_race(&error) => self.view.read_from_disk(entry.path(), None)?,
                    Err(error) => Some((OnDisk::Unknown(entry.path().io(&error)), None)),
                };
                (entry.into_path(), read)
            }
            Job::Walked(link) => (link.path().clone(), self.view.read_from_disk(link.path(), None)?),
            Job::Stray(path) => {
                let read = self.view.read_from_disk(&path, Some(self.stats))?;
                self.watching.inspect(|watching| watching.stray(&path));
                (path, read)
            }
        };
        self.advance(1);
        Ok(read.map(|(seen, settled)| (path, seen, settled)))
    }
}
