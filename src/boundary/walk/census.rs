//! The names of all that a mount's folders hold, ignored or not. Two of them tell what has gone in between.
//!
//! A folder whose stat data is the same is not listed again, and the later census shares it with the earlier one.

use std::sync::Arc;

use rayon::prelude::*;

use super::settings::Walk;
use super::walked::Walked;
use super::walker::Child;
use crate::boundary::folder::{CACHE_TAG, Folder};
use crate::boundary::gate::Gate;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::NoDrafts;
use crate::boundary::rules::is_editor_leftover;
use crate::disk::{Dir, Kind, Meta};
use crate::error::Result;
use crate::path::{MAX_DEPTH, WorkPath};
use crate::pool;
use crate::task::Task;

/// It leaves out caches and editors' leftovers, which come and go by themselves.
#[derive(Clone)]
pub struct Census {
    pub mount: Arc<Mount>,
    root: Arc<Names>,
}

#[derive(Default)]
struct Names {
    /// From before it was listed. None where that would prove nothing.
    meta: Option<Meta>,
    /// Both in order of name.
    files: Arc<[File]>,
    folders: Vec<(Child, Arc<Names>)>,
    is_cache: bool,
}

struct File {
    name: Box<str>,
    maker: Option<u64>,
    /// It is a `.git` or a left-out folder, which counts as one file.
    is_closed: bool,
}

pub struct Gone {
    pub path: WorkPath,
    /// Then its name must not be shown.
    pub is_left_out: bool,
}

struct Taker<'a> {
    walk: Walk<'a>,
    mount: &'a Mount,
    maker: Option<u64>,
}

impl Census {
    pub fn empty(mount: Arc<Mount>) -> Census {
        Census { mount, root: Arc::default() }
    }

    /// `maker` is the number of the run that the new files count as made by.
    pub fn taken_again(&self, gate: &Gate, maker: Option<u64>, task: &Task) -> Result<Census> {
        let taker = Taker { walk: Walk::new(gate, &NoDrafts, task), mount: &self.mount, maker };
        let dir = gate.root(self.mount.name())?;
        let root = pool::for_reads(|| taker.take(&WorkPath::root(self.mount.name()), dir, &self.root));
        task.check().map(|()| Census { mount: self.mount.clone(), root })
    }

    /// The files that `later` lacks, but for those that `run` made.
    pub fn gone_in(&self, later: &Census, run: Option<u64>, gate: &Gate) -> Vec<Gone> {
        let mut gone = Vec::new();
        self.root.collect_gone(&WorkPath::root(self.mount.name()), &later.root, run, &mut gone);
        gone.iter_mut().for_each(|gone| gone.is_left_out |= !gate.holds(&gone.path));
        gone
    }

    pub fn has_folder(&self, path: &WorkPath) -> bool {
        path.as_str().split('/').skip(1).try_fold(&self.root, |names, name| names.folder(name)).is_some()
    }
}

impl Names {
    fn file(&self, name: &str) -> Option<&File> {
        self.files.binary_search_by(|file| (*file.name).cmp(name)).ok().map(|at| &self.files[at])
    }

    fn folder(&self, name: &str) -> Option<&Arc<Names>> {
        self.folders.binary_search_by(|(child, _)| child.name.as_str().cmp(name)).ok().map(|at| &self.folders[at].1)
    }

    fn collect_gone(&self, path: &WorkPath, later: &Names, run: Option<u64>, gone: &mut Vec<Gone>) {
        if later.is_cache {
            return;
        }
        if !Arc::ptr_eq(&self.files, &later.files) {
            let is_gone = |file: &&File| (run.is_none() || file.maker != run) && later.file(&file.name).is_none();
            let as_gone = |file: &File| Gone { path: path.join(&file.name), is_left_out: file.is_closed };
            gone.extend(self.files.iter().filter(is_gone).map(as_gone));
        }
        for (child, names) in &self.folders {
            match later.folder(&child.name) {
                Some(now) if Arc::ptr_eq(names, now) => {}
                now => names.collect_gone(&path.join(&child.name), &now.cloned().unwrap_or_default(), run, gone),
            }
        }
    }
}

impl Taker<'_> {
    /// Returns `known` itself if nothing has changed beneath, or if the folder cannot be listed.
    fn take(&self, path: &WorkPath, dir: &Dir, known: &Arc<Names>) -> Arc<Names> {
        let meta = dir.meta().ok().filter(Meta::is_settled);
        let listed = (meta.is_none() || meta != known.meta).then(|| self.list(path, dir, known)).flatten();
        let folders = listed.as_ref().map_or(&known.folders, |listed| &listed.folders);
        let beneath: Vec<_> = folders.par_iter().map(|(child, names)| self.enter((path, dir), child, names)).collect();
        if listed.is_none() && folders.iter().zip(&beneath).all(|((_, was), now)| Arc::ptr_eq(was, now)) {
            return known.clone();
        }
        let folders = folders.iter().map(|(child, _)| child.clone()).zip(beneath).collect();
        Arc::new(match listed {
            Some(listed) => Names { meta, folders, ..listed },
            None => Names { files: known.files.clone(), folders, ..**known },
        })
    }

    fn enter(&self, (above, dir): (&WorkPath, &Dir), child: &Child, known: &Arc<Names>) -> Arc<Names> {
        // Most folders have none beneath them, and need not be opened.
        let is_same = known.folders.is_empty() && known.meta.is_some() && dir.stat(&child.name).ok() == known.meta;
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
    fn list(&self, path: &WorkPath, dir: &Dir, known: &Names) -> Option<Names> {
        let mut walked = Walked::default();
        let mut children = self.walk.children(path, Some(dir), &mut walked);
        if !walked.incomplete.is_empty() {
            return None;
        }
        if !path.is_root() && children.iter().any(|it| it.name == CACHE_TAG) && Folder(dir.clone()).is_cache() {
            return Some(Names { is_cache: true, ..Names::default() });
        }
        children.retain(|child| child.kind != Kind::Special && !is_editor_leftover(&child.name));
        let rules = &self.mount.rules;
        let may_enter = |child: &Child| child.kind == Kind::Dir && rules.could_hold(&path.join(&child.name).rel());
        let (folders, files): (Vec<_>, Vec<_>) = children.into_iter().partition(may_enter);
        let file = |name: &str, is_closed| File {
            name: name.into(),
            maker: known.file(name).map_or(self.maker, |file| file.maker),
            is_closed,
        };
        let fences = walked.fences.iter().map(|fence| file(fence.name(), true));
        let mut files: Vec<File> = files.iter().map(|it| file(&it.name, it.kind == Kind::Dir)).chain(fences).collect();
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let with_known = |child: Child| {
            let names = known.folder(&child.name).cloned().unwrap_or_default();
            (child, names)
        };
        Some(Names { files: files.into(), folders: folders.into_iter().map(with_known).collect(), ..Names::default() })
    }
}
