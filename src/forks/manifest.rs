//! What a new fork is to hold. What history covers is listed under the store's lock, and so is one view. The ignored
//! files are added afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::dependencies::as_layer;
use super::findings::Findings;
use crate::boundary::{Ignoring, Incomplete, Listing, Mount, NoDrafts, Reason, Survey, Walk, WalkEntry, Walked};
use crate::checkout::View;
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Blob, Id, Layer, StatCache, now_ms};
use crate::task::Task;

pub struct Manifest<'a> {
    pub view: &'a View<'a>,
    shared: &'a [WorkPath],
    task: &'a Task,
    pub listed_at_ms: u64,
    /// In order of path, once it is finished.
    pub entries: Vec<Planned>,
    /// The outermost places that were passed over.
    ignored: Vec<WalkEntry>,
    /// The files that history holds and that are not to be copied: they are gone, shared or in a layer.
    pub unlisted: Vec<WorkPath>,
    pub surveys: BTreeMap<String, Arc<Survey>>,
    /// The folders in which a git repository's ignore rules start to apply.
    pub repositories: BTreeSet<WorkPath>,
    pub with_dot_git: BTreeSet<WorkPath>,
    pub incomplete: Vec<Incomplete>,
}

pub struct Planned {
    pub entry: WalkEntry,
    pub need: Need,
    /// What history held there.
    pub held: Option<Blob>,
    /// The hash that the listed stat data vouches for.
    pub known: Option<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The fork's passes see it.
    Versioned,
    /// It is ignored, and the fork cannot do without it.
    Named,
    /// It is ignored, and nobody named it. If it cannot be read, the fork is made without it.
    Optional,
}

impl Planned {
    fn new(entry: WalkEntry, need: Need) -> Planned {
        Planned { entry, need, held: None, known: None }
    }
}

impl<'a> Manifest<'a> {
    /// Only under the store's lock, just after a pass.
    pub fn of_view(
        view: &'a View,
        shared: &'a [WorkPath],
        (stats, findings): (&StatCache, Option<&Findings>),
        task: &'a Task,
    ) -> Result<Manifest<'a>> {
        let mut manifest = Manifest {
            view,
            shared,
            task,
            listed_at_ms: now_ms(),
            entries: Vec::new(),
            ignored: Vec::new(),
            unlisted: Vec::new(),
            surveys: BTreeMap::new(),
            repositories: BTreeSet::new(),
            with_dot_git: BTreeSet::new(),
            incomplete: Vec::new(),
        };
        for mount in view.gate.available().filter(|mount| !shared.contains(&WorkPath::root(mount.name()))) {
            manifest.add_mount(mount, findings)?;
        }
        let look_up = |Planned { entry, known, .. }: &mut Planned| {
            *known = entry.meta.and_then(|meta| stats.get(entry.path(), &meta));
        };
        manifest.entries.par_iter_mut().for_each(look_up);
        Ok(manifest)
    }

    fn add_mount(&mut self, mount: &Arc<Mount>, findings: Option<&Findings>) -> Result<()> {
        let root = WorkPath::root(mount.name());
        let mut finding = findings.and_then(|findings| findings.lock().remove(&root)).unwrap_or_default();
        let earlier = findings.map(|_| &mut finding.on_disk);
        let (walked, held) =
            rayon::join(|| self.walk_mount(mount, earlier), || finding.in_history.catch_up(self.view, &root));
        let walked = held.and(walked)?;
        let is_oversize = |entry: &&WalkEntry| entry.meta.is_some_and(|meta| meta.size > mount.max_file_size());
        let oversize: Vec<WorkPath> = walked.entries.iter().filter(is_oversize).map(|it| it.path().clone()).collect();
        self.surveys.insert(mount.name().to_owned(), Arc::new(Survey::new(&self.view.gate, mount, &walked, &oversize)));
        self.add_folder(root.clone());

        let mut held = finding.in_history.files.iter().peekable();
        self.entries.reserve(walked.entries.len());
        let mut strays = Vec::new();
        for entry in self.entries_of(walked, Need::Versioned)? {
            strays.extend(std::iter::from_fn(|| held.next_if(|(path, _)| *path < entry.path())));
            let held =
                held.next_if(|(path, _)| *path == entry.path() && entry.kind != Kind::Dir).map(|(_, blob)| *blob);
            match entry.ignored {
                None => self.entries.push(Planned { held, ..Planned::new(entry, Need::Versioned) }),
                // A cache's own `.gitignore` ignores itself too. Without it, the fork would merge that cache.
                Some(_) if held.is_some() || entry.path().name() == ".gitignore" => {
                    self.ignored.push(entry.clone());
                    self.entries.push(Planned { held, ..Planned::new(entry, Need::Named) });
                }
                Some(Reason::Ignored) => self.ignored.push(entry),
                Some(_) => {}
            }
        }
        let mut above_strays = BTreeSet::new();
        for (path, blob) in strays.into_iter().chain(held).filter(|(path, _)| self.view.gate.tracks(path)) {
            let walked = self.walk(path, Ignoring::BeneathStart)?;
            if let Some(entry) = walked.entries.into_iter().find(|entry| entry.path() == path) {
                self.entries.push(Planned { held: Some(*blob), ..Planned::new(entry, Need::Named) });
                above_strays.extend(path.ancestors());
            } else {
                self.unlisted.push(path.clone());
            }
        }
        self.add_folders(above_strays);
        if let Some(findings) = findings {
            findings.lock().insert(root, finding);
        }
        Ok(())
    }

    /// Takes the large folders of dependencies out of what is to be copied, if `accepts` can make overlays of them.
    pub fn leave_to_layers(&mut self, carried: &[WorkPath], accepts: impl FnOnce(&[Layer]) -> bool) -> Vec<Layer> {
        let walk = Walk::new(&self.view.gate, self.view, self.task);
        let ignores_itself = |folder: &WorkPath| {
            let has_versioned = || {
                self.entries.iter().any(|it| {
                    it.need == Need::Versioned && it.entry.path().within(folder).is_some_and(|rest| !rest.is_empty())
                })
            };
            self.view
                .locate_scope(folder.as_str(), false)
                .is_ok_and(|place| walk.is_ignored_dir(&place).unwrap_or(false))
                && !has_versioned()
        };
        let folder_of = |entry: &WalkEntry| match entry.kind {
            Kind::Dir => Some(entry.path().clone()),
            _ => entry.path().parent().filter(|folder| entry.path().name() == ".gitignore" && ignores_itself(folder)),
        };
        let is_named = |folder: &WorkPath| {
            carried.iter().chain(self.shared).any(|path| path.is_within(folder) || folder.is_within(path))
        };
        let folders: BTreeSet<WorkPath> = self.ignored.iter().filter_map(folder_of).collect();
        let mut layers: Vec<Layer> = Vec::new();
        for folder in folders.iter().filter(|folder| !is_named(folder)) {
            if !layers.iter().any(|layer| folder.is_within(&layer.path)) {
                layers.extend(as_layer(self.view, folder));
            }
        }
        if layers.is_empty() || !accepts(&layers) {
            return Vec::new();
        }
        let is_layered = |path: &WorkPath| layers.iter().any(|layer| path.is_within(&layer.path));
        let layered = self.entries.extract_if(.., |planned| is_layered(planned.entry.path()));
        self.unlisted.extend(layered.filter(|planned| planned.held.is_some()).map(|planned| planned.entry.into_path()));
        self.ignored.retain(|entry| !is_layered(entry.path()));
        layers.iter().for_each(|layer| self.add_folder(layer.path.clone()));
        layers
    }

    pub fn add_carried(&mut self, carried: &[WorkPath]) -> Result<()> {
        self.add_whole(carried, Need::Named)?;
        self.add_folders(carried.iter().flat_map(WorkPath::ancestors).collect());
        Ok(())
    }

    pub fn add_ignored(&mut self) -> Result<()> {
        let (folders, files): (Vec<_>, _) = self.ignored.drain(..).partition(|entry| entry.kind == Kind::Dir);
        self.entries.extend(files.into_iter().map(|entry| Planned::new(entry, Need::Optional)));
        self.add_whole(&folders.into_iter().map(WalkEntry::into_path).collect::<Vec<_>>(), Need::Optional)
    }

    pub fn add_folders(&mut self, folders: BTreeSet<WorkPath>) {
        folders.into_iter().for_each(|folder| self.add_folder(folder));
    }

    /// Puts the entries in order. Of two for one path the earlier stays, which may know more.
    pub fn finish(&mut self) {
        self.entries.sort_by(|a, b| a.entry.path().cmp(b.entry.path()));
        self.entries.dedup_by(|later, first| later.entry.path() == first.entry.path());
        let too_deep: BTreeSet<_> =
            self.incomplete.iter().filter(|place| place.code == Code::TooLarge).map(|place| &place.path).collect();
        self.entries.retain(|planned| !too_deep.contains(planned.entry.path()));
    }

    fn add_whole(&mut self, paths: &[WorkPath], need: Need) -> Result<()> {
        let walks: Vec<_> = paths.par_iter().map(|path| self.walk(path, Ignoring::BeneathStart)).collect();
        for (path, walked) in paths.iter().zip(walks) {
            let entries = self.entries_of(walked?, need)?;
            self.entries.extend(entries.into_iter().map(|entry| Planned::new(entry, need)));
            if self.view.gate.folder(path).is_ok() {
                self.add_folder(path.clone());
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, path: WorkPath) {
        if !self.is_shared(&path) {
            let meta = self.view.gate.folder(&path).and_then(|folder| folder.meta()).ok();
            let mut entry = WalkEntry::remembered(path, Kind::Dir);
            entry.meta = meta;
            self.entries.push(Planned::new(entry, Need::Named));
        }
    }

    fn is_shared(&self, path: &WorkPath) -> bool {
        self.shared.iter().any(|shared| path.is_within(shared))
    }

    /// `kept` is where to find the last listing and to leave this one, if listings are kept.
    fn walk_mount(&self, mount: &Arc<Mount>, kept: Option<&mut Option<(Vec<WorkPath>, Listing)>>) -> Result<Walked> {
        let root = WorkPath::root(mount.name());
        let Some(kept) = kept.filter(|_| self.view.drafts_within(&root).is_empty()) else {
            return self.walk(&root, Ignoring::MarkOutermost);
        };
        let wanted = |dir: &WorkPath| !self.is_shared(dir);
        let walk = Walk::new(&self.view.gate, &NoDrafts, self.task);
        let walk = Walk { ignoring: Ignoring::MarkOutermost, stat: true, wanted: &wanted, ..walk };
        let earlier = kept.take().filter(|(shared, _)| shared == self.shared).map(|(_, listing)| listing);
        let place = self.view.locate_scope(root.as_str(), false)?;
        let listing = Listing::of(walk, mount, &place, earlier, self.listed_at_ms)?;
        Ok(kept.insert((self.shared.to_vec(), listing)).1.walked.clone())
    }

    fn walk(&self, path: &WorkPath, ignoring: Ignoring) -> Result<Walked> {
        let wanted = |dir: &WorkPath| !self.is_shared(dir);
        let walk = Walk { ignoring, stat: true, wanted: &wanted, ..Walk::new(&self.view.gate, self.view, self.task) };
        match self.view.locate_scope(path.as_str(), false) {
            Ok(place) if place.path() == path && wanted(path) => walk.run(&place),
            // A path that has gone since it was listed or named has nothing to copy.
            _ => Ok(Walked::default()),
        }
    }

    fn entries_of(&mut self, mut walked: Walked, need: Need) -> Result<Vec<WalkEntry>> {
        // A folder that went while it was listed has nothing to copy.
        walked.incomplete.retain(|place| !matches!(place.code, Code::NotFound | Code::Changed));
        let is_beyond_limits = |place: &&Incomplete| matches!(place.code, Code::TooLarge | Code::InvalidPath);
        if let Some(place) = walked.incomplete.iter().find(|place| need != Need::Optional && !is_beyond_limits(place)) {
            let why = "could not be read, so no fork was made. Ignore it, or check its permissions.";
            return Err(place.path.error(place.code, why));
        }
        self.incomplete.append(&mut walked.incomplete);
        self.repositories.extend(walked.repositories.iter().map(|(folder, _)| folder.clone()));
        self.with_dot_git.extend(walked.fences.iter().filter(|it| it.name() == ".git").filter_map(WorkPath::parent));
        walked.entries.retain(|entry| !self.is_shared(entry.path()));
        Ok(walked.entries)
    }
}
