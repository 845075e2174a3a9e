//! Puts a file that history passes over into the trash, just before a traced command removes or overwrites it. It
//! also lists the files that the command makes, since history may never have those either.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::closes::is_held_for;
use super::effects::Displaced;
use crate::boundary::{Gate, NoDrafts, Place};
use crate::checkout::Context;
use crate::command::process::trace::Effect;
use crate::disk::{self, Kind, Meta};
use crate::error::Code;
use crate::path::WorkPath;
use crate::store::{Bin, Budget, FolderChange, Item, Line, ModeChange, Stamp, Was, cost_of};

/// A file that is only opened for writing may never be written, so a larger one is not copied for that.
const MOST_BYTES_FOR_AN_EDIT: u64 = 64 << 20;
const MOST_UNWRITTEN: usize = 64;
/// Setuid, setgid and sticky, which history does not hold.
const SPECIAL_BITS: u32 = 0o7000;
/// History cannot take in a file that has lost it.
const OWNER_READS: u32 = 0o400;
const CACHE_TAG: &str = "CACHEDIR.TAG";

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
            watch.only_appends &= only_appends || effect.sets_mode();
            let may_keep_now = matches!(watch.fate, Fate::NotKept(_))
                && leaf.is_some()
                && matches!(effect, Effect::Remove | Effect::Overwrite { .. });
            if !may_keep_now {
                return true;
            }
        }
        if leaf.is_some() && is_passed_over && !self.is_made_here(path) {
            _ = self.bin().and_then(Bin::catch_up);
        }
        let stamp = Stamp::of_place(place);
        let earlier = self.item(path).map(|item| (item.left, item.was == Was::Absent));
        let is_runs_still = |(left, _): &(Option<Stamp>, bool)| {
            *left == stamp || leaf.is_some_and(|meta| is_held_for(&self.bin_name, meta.inode))
        };
        let was_made_earlier = earlier.filter(is_runs_still).map(|(_, was_made)| was_made);
        let fate = match leaf {
            _ if was_made_earlier.is_some() => {
                self.made.extend((was_made_earlier == Some(true) && leaf.is_none()).then(|| path.clone()));
                Fate::KeptEarlier
            }
            _ if leaf.is_none() || (is_passed_over && self.is_made_here(path)) => {
                self.made.insert(path.clone());
                if !self.is_for_run || self.is_in_cache(gate, path) {
                    return false;
                }
                Fate::Made { is_in_history }
            }
            None => return false,
            Some(meta) => {
                self.note_mode(gate, place, effect, is_passed_over);
                if !is_passed_over || effect.sets_mode() || self.is_in_cache(gate, path) {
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

    /// Only where neither history nor a kept file would bring the mode back.
    fn note_mode(&mut self, gate: &Gate, place: &Place, effect: Effect, is_passed_over: bool) {
        let Some(was) = place.mode().ok().filter(|_| self.is_for_run && !place.is_link()) else { return };
        let (left, is_at_stake) = match effect {
            Effect::SetMode(mode) if is_passed_over => (Some(mode), mode != was),
            Effect::SetMode(mode) => (Some(mode), (mode | was) & SPECIAL_BITS != 0 || mode & OWNER_READS == 0),
            _ => (None, was & SPECIAL_BITS != 0),
        };
        if is_at_stake && !self.is_in_cache(gate, place.path()) {
            self.extend_over(place.path());
            self.unwritten.push(Line::Mode(place.path().clone(), ModeChange { was, left }));
        }
    }

    /// No undo sets these back, but it can say that they differ.
    pub fn note_attributes(&mut self, gate: &Gate, place: &Place) {
        let path = place.path();
        if self.is_for_run && !self.is_made_here(path) && !self.is_in_cache(gate, path) {
            self.unwritten.extend(place.digest_of_attributes().ok().map(|was| Line::Attributes(path.clone(), was)));
        }
    }

    /// As [`Trashing::before`], for a call that makes or removes a folder, or sets its mode. History knows no folders.
    pub fn before_folder(&mut self, gate: &Gate, place: &Place, effect: Effect) -> bool {
        let path = place.path();
        let left = if let Effect::SetMode(mode) = effect { Some(mode) } else { None };
        if let Some(change) = self.watched_folders.get_mut(path) {
            change.left = left;
            return true;
        }
        if !place.exists() && !self.is_in_cache(gate, path) {
            self.caches.insert(path.clone(), false);
        }
        if !self.is_for_run || self.is_in_cache(gate, &path.join(CACHE_TAG)) {
            return false;
        }
        // A file tool of the run may have made it.
        let is_own = self.is_made_here(path) || (effect == Effect::Remove && self.is_younger_folder(place));
        let was = (place.exists() && !is_own).then(|| place.mode().ok()).flatten();
        self.watched_folders.insert(path.clone(), FolderChange { was, left });
        true
    }

    fn after_folder(&mut self, path: &WorkPath, FolderChange { was, left }: FolderChange, place: Option<&Place>) {
        let left = place.map_or(left, |place| place.is_dir().then(|| place.mode().ok()).flatten());
        if was.zip(left).is_some_and(|(was, left)| was != left) {
            self.extend_over(path);
        }
        self.unwritten.push(Line::Folder(path.clone(), FolderChange { was, left }));
    }

    fn is_younger_folder(&self, place: &Place) -> bool {
        let born_ns = place.identity().and_then(|identity| identity.born_ns());
        born_ns.is_some_and(|born_ns| born_ns / 1_000_000 > self.since_ms as i64)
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
        let is_cache = self.is_in_cache(gate, &folder) || (!is_runs_own && is_marked_as_cache(gate, &folder));
        self.caches.insert(folder, is_cache);
        is_cache
    }

    fn keep(&mut self, gate: &Gate, place: &Place, meta: &Meta, effect: Effect) -> Result<(), Code> {
        let path = place.path();
        let was = if meta.kind == Kind::Link {
            if gate.link_is_hidden(path, &NoDrafts) {
                return Err(Code::OutsideInclude);
            }
            Was::Link { target: place.link_target().map_err(|error| error.code)? }
        } else if matches!(effect, Effect::Edit { .. }) && meta.size > MOST_BYTES_FOR_AN_EDIT
            || !self.make_room(cost_of(meta.size))
        {
            return Err(Code::TooLarge);
        } else if let Some(was) =
            (effect == Effect::Remove).then(|| self.bin().and_then(|bin| bin.link(place, meta)).ok()).flatten()
        {
            if let Was::File { name, .. } = &was {
                self.linked.entry(meta.inode).or_default().push((path.clone(), name.clone()));
            }
            was
        } else if self.is_others_database(place) {
            return Err(Code::Changed);
        } else {
            self.bin()
                .and_then(|bin| leave_room_on_disk(bin, meta.size).and_then(|()| bin.copy(place, meta)))
                .map_err(|error| Code::of_io(&error))?
        };
        self.bin().and_then(|bin| bin.add(&[Line::Kept(path.clone(), was)])).map_err(|error| Code::of_io(&error))
    }

    /// A copy of a database that is in use may not be whole. The command's own use begins after its first open.
    fn is_others_database(&self, place: &Place) -> bool {
        let name = place.path().name();
        let database =
            disk::SQLITE_COMPANIONS.iter().find_map(|ending| place.path().parent().zip(name.strip_suffix(ending)));
        let watch = database.and_then(|(folder, name)| self.watched.get(&folder.join(name)));
        !watch.is_some_and(|watch| matches!(watch.fate, Fate::Kept | Fate::KeptEarlier))
            && place.open().is_ok_and(|(file, _)| place.is_live_database(&file) || file.is_open_database())
    }

    /// Whether `bytes` more fit into the trash's budget. It removes other bins, oldest first, to make them fit.
    fn make_room(&mut self, bytes: u64) -> bool {
        let Budget { max_bytes, .. } = self.cx.store().options.budget;
        let Ok((own, path)) = self.bin().map(|bin| (bin.bytes(), bin.path.clone())) else { return true };
        let Some(room) = max_bytes.checked_sub(own.saturating_add(bytes)) else { return false };
        if self.others_bytes.is_none_or(|others| others > room) {
            self.others_bytes = Some(self.cx.store().trash.expire(f64::INFINITY, room, Some(&path)));
        }
        true
    }

    fn unshare(&mut self, inode: u64) {
        for (path, name) in self.linked.remove(&inode).unwrap_or_default() {
            let Some(bin) = &mut self.bin else { return };
            let size = std::fs::symlink_metadata(bin.path.join(&name))
                .ok()
                .filter(|meta| meta.nlink() > 1)
                .map(|meta| meta.len());
            if let Some(Err(error)) = size.map(|size| leave_room_on_disk(bin, size).and_then(|()| bin.unshare(&name))) {
                _ = bin.release([path.clone()]);
                match self.watched.get_mut(&path) {
                    Some(watch) => watch.fate = Fate::NotKept(Code::of_io(&error)),
                    None => {
                        self.displaced.kept = self.displaced.kept.saturating_sub(1);
                        self.displaced.lost += 1;
                        self.lose(path, Code::of_io(&error));
                    }
                }
            }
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

    /// For a file whose latest content history could not take in.
    pub fn set_aside(&mut self, place: &Place) {
        if let Some(meta) = place.leaf().filter(|meta| meta.kind == Kind::File) {
            _ = self.bin().and_then(|bin| bin.add(&[Line::SetAside(place.path().clone(), bin.copy(place, &meta)?)]));
        }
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

/// The signature is that of the Cache Directory Tagging Specification. uv marks a Python environment so too, although
/// nothing fills that again by itself.
fn is_marked_as_cache(gate: &Gate, folder: &WorkPath) -> bool {
    const SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
    let mut head = [0; SIGNATURE.len()];
    let tag = gate.folder(folder).and_then(|folder| folder.open_file(CACHE_TAG));
    tag.and_then(|(tag, _)| crate::disk::read_at(&tag, &mut head, 0)).is_ok()
        && &head == SIGNATURE
        && gate.folder(folder).and_then(|folder| folder.stat("pyvenv.cfg")).is_err()
}

/// A copy must not take the room that the command needs.
fn leave_room_on_disk(bin: &Bin, size: u64) -> io::Result<()> {
    let is_short = || rustix::fs::statvfs(&bin.path).is_ok_and(|disk| disk.f_bavail * disk.f_frsize / 2 < size);
    if size > 1 << 20 && is_short() { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}
