//! The names of all that a mount's folders hold, ignored or not. Two of them tell what has gone in between.
//!
//! A folder whose stat data is the same is not listed again, and the later census shares it with the earlier one.

use std::sync::Arc;

use rayon::prelude::*;

use super::settings::{Ignoring, Walk};
use super::walked::Walked;
use super::walker::Child;
use crate::boundary::folder::{CACHE_TAG, Folder};
use crate::boundary::gate::Gate;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::NoDrafts;
use crate::boundary::rules::is_editor_leftover;
use crate::disk::{Dir, Kind, Meta};
use crate::error::Result;
use crate::path::{MAX_DEPTH, WorkPath, is_spellable};
use crate::pool;
use crate::task::Task;

/// It leaves out caches and editors' leftovers, which come and go by themselves.
#[derive(Clone)]
pub struct Census {
    pub mount: Arc<Mount>,
    /// None until it has been taken.
    root: Option<Arc<Names>>,
}

/// Where a file came from, as far as the time of its coming tells.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Unknown,
    /// A command of the run with this number made it, and nobody else has changed it since.
    Run(u64),
    BesideJob,
}

/// For whom a census is taken, and what has been going on since the last.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub run: Option<u64>,
    pub of_new_files: Origin,
}

#[derive(Default)]
pub struct Gone {
    pub files: Vec<GoneFile>,
    pub folders: Vec<GoneFolder>,
}

pub struct GoneFile {
    pub path: WorkPath,
    pub origin: Origin,
    /// Its name must not be shown.
    pub is_left_out: bool,
}

pub struct GoneFolder {
    pub path: WorkPath,
    pub mode: u32,
    pub born_ns: Option<i64>,
}

#[derive(Clone, Default)]
struct Names {
    /// From before it was listed.
    meta: Option<Meta>,
    /// Whether `meta` can vouch for the names.
    is_settled: bool,
    born_ns: Option<i64>,
    is_cache: bool,
    /// The runs that made any of its files. An edit of one leaves the folder's stat data as it is.
    makers: Vec<u64>,
    /// Both in order of name.
    files: Arc<[File]>,
    folders: Vec<(Child, Arc<Names>)>,
}

struct File {
    name: Box<str>,
    origin: Origin,
    /// As its run left it.
    mtime_ns: Option<i64>,
    /// It is a `.git`, a left-out folder or a name that no path can spell. Such a folder counts as one file.
    is_closed: bool,
}

struct Taker<'a> {
    walk: Walk<'a>,
    mount: &'a Mount,
    occasion: Occasion,
}

impl Census {
    pub fn untaken(mount: Arc<Mount>) -> Census {
        Census { mount, root: None }
    }

    pub fn taken_again(&self, gate: &Gate, occasion: Occasion, task: &Task) -> Result<Census> {
        let occasion =
            if self.root.is_some() { occasion } else { Occasion { of_new_files: Origin::Unknown, ..occasion } };
        let walk = Walk { ignoring: Ignoring::Nothing, ..Walk::new(gate, &NoDrafts, task) };
        let taker = Taker { walk, mount: &self.mount, occasion };
        let dir = gate.root(self.mount.name())?;
        let known = self.root.clone().unwrap_or_default();
        let root = pool::for_reads(|| taker.take(&WorkPath::root(self.mount.name()), dir, &known));
        task.check().map(|()| Census { mount: self.mount.clone(), root: Some(root) })
    }

    pub fn gone_in(&self, later: &Census, gate: &Gate) -> Gone {
        let mut gone = Gone::default();
        if let Some(root) = &self.root {
            root.collect_gone(WorkPath::root(self.mount.name()), later.root.as_ref(), &mut gone);
        }
        gone.files.iter_mut().for_each(|file| file.is_left_out |= !gate.holds(&file.path));
        gone
    }

    pub fn has_folder(&self, path: &WorkPath) -> bool {
        path.as_str().split('/').skip(1).fold(self.root.as_ref(), |names, name| names?.folder(name)).is_some()
    }
}

impl Names {
    fn file(&self, name: &str) -> Option<&File> {
        self.files.binary_search_by(|file| (*file.name).cmp(name)).ok().map(|at| &self.files[at])
    }

    fn folder(&self, name: &str) -> Option<&Arc<Names>> {
        self.folders.binary_search_by(|(child, _)| child.name.as_str().cmp(name)).ok().map(|at| &self.folders[at].1)
    }

    fn collect_gone(self: &Arc<Names>, path: WorkPath, later: Option<&Arc<Names>>, gone: &mut Gone) {
        if later.is_some_and(|later| Arc::ptr_eq(self, later) || later.is_cache) {
            return;
        }
        let files = self.files.iter().filter(|file| later.and_then(|later| later.file(&file.name)).is_none());
        gone.files.extend(files.map(|file| GoneFile {
            path: path.join(&file.name),
            origin: file.origin,
            is_left_out: file.is_closed,
        }));
        for (child, names) in &self.folders {
            names.collect_gone(path.join(&child.name), later.and_then(|later| later.folder(&child.name)), gone);
        }
        let meta = self.meta.filter(|_| later.is_none());
        gone.folders.extend(meta.map(|meta| GoneFolder { path, mode: meta.mode, born_ns: self.born_ns }));
    }
}

impl Taker<'_> {
    /// Returns `known` itself if nothing has changed beneath, or if the folder cannot be listed.
    fn take(&self, path: &WorkPath, dir: &Dir, known: &Arc<Names>) -> Arc<Names> {
        let meta = dir.meta().ok();
        let listed = (!self.still_holds(known, meta)).then(|| self.list(path, dir, meta, known)).flatten();
        let folders = listed.as_ref().map_or(&known.folders, |listed| &listed.folders);
        let beneath: Vec<_> = folders.par_iter().map(|(child, names)| self.enter((path, dir), child, names)).collect();
        if listed.is_none() && folders.iter().zip(&beneath).all(|((_, was), now)| Arc::ptr_eq(was, now)) {
            return known.clone();
        }
        let mut names = listed.unwrap_or_else(|| Names::clone(known));
        names.folders.iter_mut().zip(beneath).for_each(|((_, was), now)| *was = now);
        Arc::new(names)
    }

    fn still_holds(&self, known: &Names, meta: Option<Meta>) -> bool {
        known.is_settled && known.meta == meta && !self.occasion.run.is_some_and(|run| known.makers.contains(&run))
    }

    fn enter(&self, (above, dir): (&WorkPath, &Dir), child: &Child, known: &Arc<Names>) -> Arc<Names> {
        // Most folders have none beneath them, and need not be opened.
        let is_same = known.folders.is_empty() && self.still_holds(known, dir.stat(&child.name).ok());
        if is_same || self.walk.task.is_aborted() {
            return known.clone();
        }
        let path = above.join(&child.name);
        match self.walk.open_child(dir, &path, child) {
            Ok((None, dir)) if path.depth() <= MAX_DEPTH => self.take(&path, &dir, known),
            _ => known.clone(),
        }
    }

    /// Its folders are as `known` has them.
    fn list(&self, path: &WorkPath, dir: &Dir, meta: Option<Meta>, known: &Names) -> Option<Names> {
        let is_settled = meta.is_some_and(|meta| meta.is_settled());
        let born_ns = dir.identity().ok().and_then(|identity| identity.born_ns());
        let bare = Names { meta, is_settled, born_ns, ..Names::default() };
        let mut walked = Walked::default();
        let mut children = self.walk.children(path, Some(dir), &mut walked);
        if !walked.incomplete.is_empty() {
            return None;
        }
        if !path.is_root() && children.iter().any(|it| it.name == CACHE_TAG) && Folder(dir.clone()).is_cache() {
            return Some(Names { is_cache: true, ..bare });
        }
        children.retain(|child| child.kind != Kind::Special && !is_editor_leftover(&child.name));
        let may_enter = |child: &Child| {
            child.kind == Kind::Dir
                && is_spellable(&child.name)
                && self.mount.rules.could_hold(&path.join(&child.name).rel())
        };
        let (folders, others): (Vec<_>, Vec<_>) = children.into_iter().partition(may_enter);
        let others = others.iter().map(|it| (it.name.as_str(), it.kind == Kind::Dir || !is_spellable(&it.name)));
        let fences = walked.fences.iter().map(|fence| (fence.name(), true));
        let mut files: Vec<File> =
            others.chain(fences).map(|(name, is_closed)| self.file(dir, name, is_closed, known)).collect();
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let mut makers: Vec<u64> =
            files.iter().filter_map(|file| if let Origin::Run(run) = file.origin { Some(run) } else { None }).collect();
        makers.sort_unstable();
        makers.dedup();
        let with_known = |child: Child| {
            let names = known.folder(&child.name).cloned().unwrap_or_default();
            (child, names)
        };
        Some(Names { makers, files: files.into(), folders: folders.into_iter().map(with_known).collect(), ..bare })
    }

    fn file(&self, dir: &Dir, name: &str, is_closed: bool, known: &Names) -> File {
        let Occasion { run, of_new_files } = self.occasion;
        let (origin, was) = known.file(name).map_or((of_new_files, None), |file| (file.origin, file.mtime_ns));
        let is_runs = run.is_some_and(|run| origin == Origin::Run(run));
        let mtime_ns = if is_runs { dir.stat(name).ok().map(|meta| meta.mtime_ns) } else { was };
        // A file that has been written since counts as a new one.
        File { name: name.into(), origin: if mtime_ns == was { origin } else { of_new_files }, mtime_ns, is_closed }
    }
}
