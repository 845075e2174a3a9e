//! The mounts and history as they were a moment ago. A traced command makes too many calls to look afresh for each.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::boundary::{Gate, IgnoreCache, Ignoring, NoDrafts, Place, Probe, Prober, Walk, WalkEntry, Way};
use crate::checkout::Context;
use crate::disk::{self, Kind, Meta};
use crate::error::Result;
use crate::path::WorkPath;
use crate::pool;
use crate::store::{Blob, Id};
use crate::task::Task;

const LASTS: Duration = Duration::from_millis(50);

pub struct Sight {
    cx: Context,
    pub gate: Gate,
    /// The head's.
    tree: Option<Id>,
    at: Instant,
    ignores: IgnoreCache,
    prober: RefCell<Prober>,
}

impl Sight {
    pub fn of(cx: &Context) -> Result<Sight> {
        let view = cx.view()?;
        let tree = view.tree()?.root();
        Ok(Sight {
            cx: cx.clone(),
            tree,
            gate: view.gate,
            at: Instant::now(),
            ignores: IgnoreCache::default(),
            prober: RefCell::default(),
        })
    }

    pub fn refresh(&mut self) {
        let Ok(fresh) = Sight::of(&self.cx) else { return };
        let old = std::mem::replace(self, fresh);
        self.ignores = old.ignores;
        let has_same_rules = self.gate.mounts().map(Arc::as_ptr).eq(old.gate.mounts().map(Arc::as_ptr));
        if has_same_rules && self.gate.fenced_places().eq(old.gate.fenced_places()) {
            self.prober = old.prober;
        }
    }

    pub fn refresh_if_old(&mut self) {
        if self.at.elapsed() > LASTS {
            self.refresh();
        }
    }

    pub fn forget_ignore_rules(&mut self) {
        self.ignores = IgnoreCache::default();
    }

    pub fn in_history(&self, path: &WorkPath) -> Option<Blob> {
        self.cx.store().objects.tree(self.tree).get(path).ok().flatten()
    }

    pub fn all_beneath(&self, folder: &Place) -> Vec<Place> {
        let entries = if folder.is_dir() { self.entries(folder, false) } else { Vec::new() };
        entries.iter().filter_map(|entry| self.place(entry.path())).collect()
    }

    /// Of the mounts with history, ignored or not, with their stat data.
    pub fn all_files(&self) -> Vec<WalkEntry> {
        let mounts = self.gate.available().filter(|mount| mount.has_history());
        let roots = mounts.filter_map(|mount| self.place(&WorkPath::root(mount.name())));
        roots.flat_map(|root| self.entries(&root, true)).filter(|it| it.kind == Kind::File).collect()
    }

    /// With the ignored ones, which are marked.
    pub fn entries(&self, folder: &Place, stat: bool) -> Vec<WalkEntry> {
        let task = Task::default();
        let walk = Walk { ignoring: Ignoring::Mark, stat, ..Walk::new(&self.gate, &NoDrafts, &task) };
        pool::for_reads(|| walk.run(folder)).map(|walked| walked.entries).unwrap_or_default()
    }

    pub fn probe(&self, path: &WorkPath) -> Result<Probe> {
        let plain = self.way_to(path).and_then(|way| way.place(&self.gate, path.name()));
        plain.map_or_else(|| self.gate.probe_any(path), |place| Ok(Probe::At(place)))
    }

    pub fn way_to(&self, path: &WorkPath) -> Option<Way> {
        self.prober.borrow_mut().way_into(&self.gate, path.parent()?)
    }

    pub fn place(&self, path: &WorkPath) -> Option<Place> {
        self.probe(path).ok()?.place()
    }

    pub fn has_history(&self, path: &WorkPath) -> bool {
        self.gate.find(path.mount()).is_some_and(|mount| mount.has_history())
    }

    pub fn is_protected(&self, place: &Place) -> bool {
        let mount = self.gate.find(place.path().mount());
        mount.zip(place.leaf()).is_some_and(|(mount, meta)| mount.protects(place.path(), meta.kind))
    }

    /// What history has already is not ignored.
    pub fn is_ignored(&mut self, place: &Place) -> bool {
        let path = place.path();
        self.ignores.is_place_ignored(&self.gate, place)
            && self.in_history(path).is_none()
            && !self.cx.store().objects.tree(self.tree).is_dir(path).unwrap_or(true)
    }
}

pub fn blob_on_disk(place: &Place, meta: &Meta) -> Option<Blob> {
    if meta.kind == Kind::Link {
        return Some(Blob::link(Id::of_blob(&place.link_target().ok()?).ok()?));
    }
    let (file, meta) = place.open().ok()?;
    Some(Blob::file(Id::of_blob(&disk::read_whole(&file, meta.size, meta.size).ok()??).ok()?, meta.mode))
}
