//! Finds the places that a sandbox must hide or keep read-only. No other walk names a left-out file.
//!
//! They may lie in ignored folders, which no watcher covers. So each folder's listing is kept, and is used again for
//! as long as the folder's stat data stays the same.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::settings::{Ignoring, Walk};
use super::walked::Walked;
use super::walker::Child;
use crate::boundary::gate::Gate;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::NoDrafts;
use crate::boundary::rules::LeftOut;
use crate::disk::{Dir, Kind, Meta};
use crate::error::Result;
use crate::path::{MAX_DEPTH, WorkPath};
use crate::pool;
use crate::task::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    LeftOut,
    Protected,
}

#[derive(Clone, Debug)]
pub struct Guarded {
    pub path: WorkPath,
    pub host_path: PathBuf,
    pub kind: Kind,
    pub guard: Guard,
}

/// What the last search of one mount found.
#[derive(Default)]
pub struct GuardedCache {
    /// The rules, the root's real path and the fences that it holds for.
    setting: Option<(Arc<Mount>, String, Vec<WorkPath>)>,
    root: Listing,
}

#[derive(Default)]
struct Listing {
    /// From before it was listed. None where that would prove nothing.
    meta: Option<Meta>,
    /// A folder that cannot be listed may hold anything, so it counts as left out.
    is_unlisted: bool,
    places: Vec<(Child, Guard)>,
    /// In order of name, and only those beneath which a rule can match.
    subfolders: Vec<(Child, Listing)>,
}

impl GuardedCache {
    /// Touches no disk for a mount that guards nothing.
    pub fn find(&mut self, gate: &Gate, mount: &Arc<Mount>, task: &Task) -> Result<Vec<Guarded>> {
        let mut found = Vec::new();
        if !mount.rules.may_guard_beneath("") {
            return Ok(found);
        }
        let path = WorkPath::root(mount.name());
        let real = gate.real_path(&path)?;
        let fences: Vec<WorkPath> = gate.fenced_in(mount.name()).cloned().collect();
        let is_same = |(known, root, known_fences): &(Arc<Mount>, String, Vec<WorkPath>)| {
            Arc::ptr_eq(known, mount) && *root == real && *known_fences == fences
        };
        // An unavailable mount's root may turn up anywhere, and is then fenced off by its identity alone.
        let are_all_there = gate.available().count() == gate.mounts().count();
        if !self.setting.take().as_ref().is_some_and(is_same) || !are_all_there {
            self.root = Listing::default();
        }
        let walk = Walk { ignoring: Ignoring::Nothing, ..Walk::new(gate, &NoDrafts, task) };
        let root = gate.root(mount.name())?;
        pool::for_reads(|| self.root.refresh(&walk, mount, &path, root));
        task.check()?;
        self.root.collect(&path, Path::new(&real), &mut found);
        self.setting = are_all_there.then(|| (mount.clone(), real, fences));
        Ok(found)
    }
}

impl Listing {
    fn refresh(&mut self, walk: &Walk, mount: &Mount, path: &WorkPath, dir: &Dir) {
        if walk.task.is_aborted() {
            return;
        }
        let meta = dir.meta().ok();
        if meta.is_none() || meta != self.meta {
            self.meta = meta.filter(|meta| meta.is_settled() && dir.is_local());
            self.list(walk, mount, path, dir);
        }
        self.subfolders.par_iter_mut().for_each(|(child, listing)| listing.enter(walk, mount, (path, dir), child));
    }

    fn enter(&mut self, walk: &Walk, mount: &Mount, (above, dir): (&WorkPath, &Dir), child: &Child) {
        // Most folders have none beneath them, and need not be opened.
        if self.subfolders.is_empty() && self.meta.is_some() && dir.stat(&child.name).ok() == self.meta {
            return;
        }
        let path = above.join(&child.name);
        match walk.open_child(dir, &path, child) {
            Ok((None, dir)) if path.depth() <= MAX_DEPTH => self.refresh(walk, mount, &path, &dir),
            Ok((Some(_), _)) => *self = Listing::default(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => *self = Listing::default(),
            _ => *self = Listing { is_unlisted: true, ..Listing::default() },
        }
    }

    fn list(&mut self, walk: &Walk, mount: &Mount, path: &WorkPath, dir: &Dir) {
        let mut walked = Walked::default();
        let children = walk.children(path, Some(dir), &mut walked);
        self.is_unlisted = !walked.incomplete.is_empty();
        self.meta.take_if(|_| self.is_unlisted);
        self.places.clear();
        let mut known = std::mem::take(&mut self.subfolders);
        let is_in_protected = !path.is_root() && mount.protects(path, Kind::Dir);
        for child in children {
            let path = path.join(&child.name);
            let guard = guard_of(walk.gate, mount, &path, child.kind);
            if child.kind == Kind::Dir && guard != Some(Guard::LeftOut) && mount.rules.may_guard_beneath(&path.rel()) {
                let at = known.binary_search_by(|(other, _)| other.name.cmp(&child.name));
                let listing = at.map(|at| std::mem::take(&mut known[at].1)).unwrap_or_default();
                self.subfolders.push((child.clone(), listing));
            }
            let guard = guard.filter(|guard| *guard == Guard::LeftOut || !is_in_protected);
            self.places.extend(guard.map(|guard| (child, guard)));
        }
    }

    fn collect(&self, path: &WorkPath, host_path: &Path, found: &mut Vec<Guarded>) {
        let of_child = |child: &Child| {
            (path.join(&child.name), host_path.join(child.odd_name.as_deref().unwrap_or(OsStr::new(&child.name))))
        };
        if self.is_unlisted {
            found.push(Guarded {
                path: path.clone(),
                host_path: host_path.into(),
                kind: Kind::Dir,
                guard: Guard::LeftOut,
            });
        }
        for (child, guard) in &self.places {
            let (path, host_path) = of_child(child);
            found.push(Guarded { path, host_path, kind: child.kind, guard: *guard });
        }
        for (child, listing) in self.subfolders.iter().filter(|(_, listing)| listing.guards_any()) {
            let (path, host_path) = of_child(child);
            listing.collect(&path, &host_path, found);
        }
    }

    fn guards_any(&self) -> bool {
        self.is_unlisted || !self.places.is_empty() || self.subfolders.iter().any(|(_, listing)| listing.guards_any())
    }
}

fn guard_of(gate: &Gate, mount: &Mount, path: &WorkPath, kind: Kind) -> Option<Guard> {
    let rel = path.rel();
    let is_left_out = match kind {
        Kind::Dir => !mount.rules.could_hold(&rel),
        _ if gate.fence_by_place(path, || false).is_some() => return None,
        // A link is no secret in itself. It is told of where an `exclude` names it, for the sake of its target.
        Kind::Link => matches!(mount.rules.file_left_out(&rel), Some(LeftOut::Excluded { .. })),
        Kind::File | Kind::Special => mount.rules.child_left_out(&rel),
    };
    if is_left_out { Some(Guard::LeftOut) } else { mount.protects(path, kind).then_some(Guard::Protected) }
}
