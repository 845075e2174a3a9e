//! Puts a file that history passes over into the trash, just before a traced command removes or overwrites it. It
//! also lists the files that the command makes, since history may never have those either.

mod keeping;
mod notes;

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::closes::is_held_for;
use super::effects::Displaced;
use crate::boundary::{CACHE_TAG, Gate, Place};
use crate::checkout::Context;
use crate::command::process::trace::Effect;
use crate::disk::Meta;
use crate::error::Code;
use crate::path::WorkPath;
use crate::store::{Bin, FolderChange, Item, Line, Stamp, Was};

const MOST_UNWRITTEN: usize = 64;

pub struct Trashing {
    cx: Context,
    bin_name: String,
    /// When the run began, or for the host the command.
    since_ms: u64,
    is_for_run: bool,
    bin: Option<Bin>,
    /// The size of the other bins, once it has been asked.
    others_bytes: Option<u64>,
    saved_bytes: Option<u64>,
    made: HashSet<WorkPath>,
    unwritten: Vec<Line>,
    watched: HashMap<WorkPath, Watch>,
    /// With what the last call is meant to leave, for a folder that cannot be looked at afterwards.
    watched_folders: HashMap<WorkPath, FolderChange>,
    /// The files in the bin that are second names, by inode.
    linked: HashMap<u64, Vec<(WorkPath, String)>>,
    /// Whether a folder is marked as a cache, or lies in one that is.
    caches: HashMap<WorkPath, bool>,
    outsiders: Vec<(PathBuf, WorkPath)>,
    /// By mount, the folder that holds all that was kept or lost.
    extent: BTreeMap<String, WorkPath>,
    pub displaced: Displaced,
}

/// A place that the command may be changing right now.
struct Watch {
    /// What was there, to tell whether the call did anything.
    before: Option<Meta>,
    fate: Fate,
    only_appends: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// The run is making the file.
    Made {
        is_in_history: bool,
    },
    Kept,
    /// An earlier call of the run has kept what was there before, or made the file.
    KeptEarlier,
    NotKept(Code),
}

impl Trashing {
    pub fn new(cx: Context, bin_name: String, since_ms: u64, is_for_run: bool) -> Trashing {
        Trashing {
            bin: is_for_run.then(|| cx.store().trash.open(&bin_name, false).ok()).flatten(),
            cx,
            bin_name,
            since_ms,
            is_for_run,
            others_bytes: None,
            saved_bytes: None,
            made: HashSet::new(),
            unwritten: Vec::new(),
            watched: HashMap::new(),
            watched_folders: HashMap::new(),
            linked: HashMap::new(),
            caches: HashMap::new(),
            outsiders: Vec::new(),
            extent: BTreeMap::new(),
            displaced: Displaced::default(),
        }
    }

    fn bin(&mut self) -> io::Result<&mut Bin> {
        let bin = self.bin.take().map_or_else(|| self.cx.store().trash.open(&self.bin_name, true), Ok)?;
        Ok(self.bin.insert(bin))
    }

    pub fn is_made_here(&self, path: &WorkPath) -> bool {
        self.made.contains(path) || path.ancestors().any(|above| self.made.contains(&above))
    }

    /// How many of a file's names are in the bin.
    pub fn names_of(&self, inode: u64) -> usize {
        self.linked.get(&inode).map_or(0, Vec::len)
    }

    /// What was last kept of the place, with all that has been noted of it since.
    fn item(&mut self, path: &WorkPath) -> Option<&Item> {
        if self.unwritten.len() > MOST_UNWRITTEN || self.unwritten.iter().any(|line| line.path() == path) {
            self.flush();
        }
        self.bin.as_ref()?.item(path)
    }

    /// None unless the place is as the run left it. Then whether the run made the file, or only changed it.
    fn was_made_earlier(&mut self, place: &Place) -> Option<bool> {
        let item = self.item(place.path())?;
        let (left, was_made) = (item.left, item.was == Was::Absent);
        let is_held = || place.leaf().is_some_and(|meta| is_held_for(&self.bin_name, meta.inode));
        (left == Stamp::of_place(place) || is_held()).then_some(was_made)
    }

    /// Returns whether the place has to be looked at again when the call is over.
    pub fn before(
        &mut self,
        gate: &Gate,
        place: &Place,
        effect: Effect,
        is_passed_over: bool,
        is_in_history: bool,
    ) -> bool {
        let path = place.path();
        let leaf = place.leaf();
        let only_appends = matches!(effect, Effect::Edit { appends: true, .. });
        if let Some(meta) = leaf.filter(|_| effect != Effect::Remove) {
            self.unshare(meta.inode);
        }
        if let Some(watch) = self.watched.get_mut(path) {
            watch.only_appends &= only_appends || effect.keeps_content();
            let may_keep_now = matches!(watch.fate, Fate::NotKept(_))
                && leaf.is_some()
                && matches!(effect, Effect::Remove | Effect::Overwrite { .. });
            if !may_keep_now {
                return true;
            }
        }
        let may_keep = leaf.is_some() && is_passed_over;
        let is_own_make = may_keep && self.is_made_here(path);
        let mut was_made_earlier = self.was_made_earlier(place);
        // The run's other commands may have added to the bin, but hardly about a file that is as this one made it.
        if may_keep && !(is_own_make && was_made_earlier.is_some()) {
            _ = self.bin().and_then(Bin::catch_up);
            was_made_earlier = self.was_made_earlier(place);
        }
        let fate = match leaf {
            _ if was_made_earlier.is_some() => {
                self.made.extend((was_made_earlier == Some(true) && leaf.is_none()).then(|| path.clone()));
                Fate::KeptEarlier
            }
            // A run's bin lists what it made. So a file that is not as the bin has it is somebody else's by now.
            _ if leaf.is_none() || (is_own_make && !self.is_for_run) => {
                self.made.insert(path.clone());
                if !self.is_for_run || self.is_in_cache(gate, path) {
                    return false;
                }
                Fate::Made { is_in_history }
            }
            None => return false,
            Some(meta) => {
                self.note_mode(gate, place, effect, is_passed_over);
                if !is_passed_over || effect.keeps_content() || self.is_in_cache(gate, path) {
                    return false;
                }
                self.keep(gate, place, &meta, effect).map_or_else(Fate::NotKept, |()| Fate::Kept)
            }
        };
        // Stat it again: keeping the file by a hard link has changed its ctime.
        let is_linked = effect == Effect::Remove && fate == Fate::Kept;
        let before = if is_linked { place.folder().and_then(|it| it.stat(path.name())).ok() } else { leaf };
        self.watched.insert(path.clone(), Watch { before, fate, only_appends });
        true
    }

    /// A left-out file, a part of a `.git` or a name that no path can spell is never kept, only counted.
    pub fn before_outsider_goes(&mut self, gate: &Gate, real: PathBuf, nearest: WorkPath) {
        let is_older = |meta: std::fs::Metadata| {
            !meta.is_dir() && meta.mtime() * 1000 + meta.mtime_nsec() / 1_000_000 <= self.since_ms as i64
        };
        if std::fs::symlink_metadata(&real).is_ok_and(is_older) && !self.is_in_cache(gate, &nearest.join(CACHE_TAG)) {
            self.outsiders.push((real, nearest));
        }
    }

    /// Each folder is asked once, before anything in it has gone. A cache that the run made goes whole with its undo.
    fn is_in_cache(&mut self, gate: &Gate, path: &WorkPath) -> bool {
        let Some(folder) = path.parent().filter(|folder| !folder.is_root()) else { return false };
        if let Some(is_cache) = self.caches.get(&folder) {
            return *is_cache;
        }
        let tag = folder.join(CACHE_TAG);
        let is_runs_own = self.is_made_here(&tag) || self.bin.as_ref().is_some_and(|bin| bin.item(&tag).is_some());
        let is_cache =
            self.is_in_cache(gate, &folder) || (!is_runs_own && gate.folder(&folder).is_ok_and(|it| it.is_cache()));
        self.caches.insert(folder, is_cache);
        is_cache
    }

    /// A job may hold a file that it made for hours. An undo and the run's other commands must know of it before then.
    pub fn note_held(&mut self, place: &Place) {
        if let Some(watch) = self.watched.get_mut(place.path())
            && let Fate::Made { is_in_history } = watch.fate
        {
            watch.fate = Fate::KeptEarlier;
            self.unwritten.push(made(place.path(), Stamp::of_place(place), is_in_history));
        }
    }

    /// The command is done with the place. `place` is None where a link is now on the way to it. `is_shared` says that
    /// somebody else may have written there too.
    pub fn after(&mut self, path: &WorkPath, place: Option<&Place>, is_shared: bool) {
        if let Some(change) = self.watched_folders.remove(path) {
            self.after_folder(path, change, place);
        }
        let Some(Watch { before, fate, only_appends }) = self.watched.remove(path) else { return };
        let now = place.and_then(Place::leaf);
        let is_unchanged = now == before;
        let stamp = place.and_then(Stamp::of_place).map(|stamp| if is_shared { Stamp::UNKNOWN } else { stamp });
        let left = Line::Left(path.clone(), stamp);
        match fate {
            Fate::Kept if is_unchanged => _ = self.bin().and_then(|bin| bin.release([path.clone()])),
            Fate::Made { is_in_history } => self.unwritten.extend(stamp.map(|_| made(path, stamp, is_in_history))),
            Fate::KeptEarlier if is_unchanged => {}
            Fate::KeptEarlier => self.unwritten.push(left),
            Fate::Kept => {
                self.displaced.kept += usize::from(!only_appends);
                self.extend_over(path);
                self.unwritten.push(left);
            }
            Fate::NotKept(_) if is_unchanged || only_appends => {}
            Fate::NotKept(code) => {
                self.displaced.lost += 1;
                self.lose(path.clone(), code);
                self.unwritten.push(left);
            }
        }
    }

    /// For a file or folder that came to its place in a folder that the command moved, or is that folder.
    pub fn brought(&mut self, gate: &Gate, place: &Place, is_in_history: bool) {
        let path = place.path();
        if !self.is_for_run || self.is_in_cache(gate, path) {
            return;
        }
        if place.is_dir() && !self.watched_folders.contains_key(path) {
            self.after_folder(path, FolderChange { was: None, left: None }, Some(place));
        }
        let stamp = Stamp::of_place(place);
        if stamp.is_none() || self.watched.contains_key(path) {
            return;
        }
        match self.item(path).map(|item| item.left) {
            Some(left) if left == stamp => {}
            Some(None) => self.unwritten.push(Line::Left(path.clone(), stamp)),
            _ => self.unwritten.push(made(path, stamp, is_in_history)),
        }
    }

    pub fn made_oversize(&mut self, path: &WorkPath, meta: &Meta) {
        let stamp = Some(Stamp::of_content(meta));
        let is_kept = |item: &Item| item.left == stamp && item.was != Was::Absent;
        if self.is_for_run && !self.item(path).is_some_and(is_kept) {
            self.extend_over(path);
            self.unwritten.extend([Line::Kept(path.clone(), Was::InHistory), Line::Left(path.clone(), stamp)]);
        }
    }

    /// Has an undo say that this place cannot be put back.
    pub fn lose(&mut self, path: WorkPath, code: Code) {
        self.extend_over(&path);
        self.unwritten.push(Line::Kept(path, Was::Lost(code)));
    }

    fn extend_over(&mut self, path: &WorkPath) {
        let extent = self.extent.entry(path.mount().to_owned()).or_insert_with(|| path.clone());
        while let Some(above) = extent.parent().filter(|_| !path.is_within(extent)) {
            *extent = above;
        }
    }

    pub fn extent(&self) -> Vec<WorkPath> {
        self.extent.values().cloned().collect()
    }

    pub fn has_unwritten(&self) -> bool {
        !self.unwritten.is_empty()
    }

    pub fn flush(&mut self) {
        let lines = std::mem::take(&mut self.unwritten);
        let saved_bytes = self.saved_bytes;
        if !lines.is_empty()
            && let Ok(bin) = self.bin()
        {
            _ = bin.add(&lines);
            if saved_bytes != Some(bin.bytes()) {
                bin.save_size();
                self.saved_bytes = self.bin.as_ref().map(Bin::bytes);
            }
        }
    }

    /// Returns the bin's path, if there is one.
    pub fn finish(&mut self) -> Option<PathBuf> {
        // What was only renamed, or has another name, could still be written through that.
        self.linked.keys().copied().collect::<Vec<_>>().into_iter().for_each(|inode| self.unshare(inode));
        let mut gone = std::mem::take(&mut self.outsiders);
        gone.retain(|(real, _)| std::fs::symlink_metadata(real).is_err());
        self.displaced.lost += gone.len();
        self.flush();
        let folders: HashSet<WorkPath> = gone.into_iter().map(|(_, nearest)| nearest).collect();
        folders.into_iter().for_each(|folder| self.lose(folder, Code::Reserved));
        self.flush();
        self.bin.take().map(|bin| bin.path)
    }
}

fn made(path: &WorkPath, stamp: Option<Stamp>, is_in_history: bool) -> Line {
    if is_in_history { Line::Remade(path.clone(), stamp) } else { Line::Made(path.clone(), stamp) }
}
