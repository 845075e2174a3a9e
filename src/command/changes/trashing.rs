//! Puts a file that history passes over into the trash, just before a traced command removes or overwrites it. It
//! also lists the files that the command makes, since history may never have those either.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::effects::Displaced;
use crate::boundary::{Found, Gate, NoDrafts, Place};
use crate::checkout::Context;
use crate::command::process::trace::Effect;
use crate::disk::{self, Kind, Meta};
use crate::error::Code;
use crate::path::WorkPath;
use crate::store::{Bin, Budget, Item, Line, ModeChange, Stamp, Was, cost_of};

/// A file that is only opened for writing may never be written, so a larger one is not copied for that.
const MOST_BYTES_FOR_AN_EDIT: u64 = 64 << 20;
const MOST_UNWRITTEN: usize = 64;
/// Setuid, setgid and sticky, which history does not hold.
const SPECIAL_BITS: u32 = 0o7000;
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
    Made,
    Kept,
    FolderKept,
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
    pub fn before(&mut self, gate: &Gate, place: &Place, effect: Effect, is_passed_over: bool) -> bool {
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
        let stamp = leaf.as_ref().map(Stamp::of_content);
        let earlier = self.item(path).filter(|item| item.left == stamp && !matches!(item.was, Was::Folder { .. }));
        let was_made_earlier = earlier.map(|item| item.was == Was::Absent);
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
                Fate::Made
            }
            None => return false,
            Some(_) if !is_passed_over || effect.sets_mode() => {
                self.note_mode(gate, place, effect, if is_passed_over { !0 } else { SPECIAL_BITS });
                return false;
            }
            Some(_) if self.is_in_cache(gate, path) => return false,
            Some(meta) => self.keep(gate, place, &meta, effect).map_or_else(Fate::NotKept, |()| Fate::Kept),
        };
        // Stat it again: keeping the file by a hard link has changed its ctime.
        let is_linked = effect == Effect::Remove && fate == Fate::Kept;
        let before = if is_linked { place.folder().and_then(|it| it.stat(path.name())).ok() } else { leaf };
        self.watched.insert(path.clone(), Watch { before, fate, only_appends });
        true
    }

    /// Only if the call sets a mode that differs in one of `bits`.
    fn note_mode(&mut self, gate: &Gate, place: &Place, effect: Effect, bits: u32) {
        let Effect::SetMode(mode) = effect else { return };
        let Some(was) = place.mode().ok().filter(|was| self.is_for_run && (was ^ mode) & bits != 0) else { return };
        if !place.is_link() && !self.is_in_cache(gate, place.path()) {
            self.extend_over(place.path());
            self.unwritten.push(Line::Mode(place.path().clone(), ModeChange { was, left: Some(mode) }));
        }
    }

    /// As [`Trashing::before`]. History knows no folders, so an empty one, and any one's mode, would not come back.
    pub fn before_folder(&mut self, gate: &Gate, place: &Place, effect: Effect) -> bool {
        let path = place.path();
        if effect.sets_mode() {
            self.note_mode(gate, place, effect, !0);
            return false;
        }
        if !self.is_for_run || self.watched.contains_key(path) || !self.is_older_folder(place) {
            return false;
        }
        if self.is_made_here(path) || self.is_in_cache(gate, &path.join(CACHE_TAG)) {
            return false;
        }
        let kept = place.mode().map(|mode| Line::Kept(path.clone(), Was::Folder { mode }));
        let is_kept = kept.and_then(|line| self.bin()?.add(&[line])).is_ok();
        if is_kept {
            self.watched.insert(path.clone(), Watch { before: None, fate: Fate::FolderKept, only_appends: false });
        }
        is_kept
    }

    /// So that an undo removes it, even if it never holds a file.
    pub fn before_folder_comes(&mut self, gate: &Gate, path: &WorkPath) {
        if self.is_for_run && !self.watched.contains_key(path) && !self.is_in_cache(gate, path) {
            self.note_made(path, None);
            self.caches.insert(path.clone(), false);
        }
    }

    fn is_older_folder(&self, place: &Place) -> bool {
        let Found::Dir(Some(folder)) = place.found() else { return false };
        let born_ns = folder.identity().ok().and_then(|identity| identity.born_ns());
        born_ns.is_some_and(|born_ns| born_ns / 1_000_000 <= self.since_ms as i64)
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

    /// The command is done with the place. `place` is None where a link is now on the way to it.
    pub fn after(&mut self, path: &WorkPath, place: Option<&Place>) {
        let Some(Watch { before, fate, only_appends }) = self.watched.remove(path) else { return };
        let now = place.and_then(Place::leaf);
        let is_unchanged = if fate == Fate::FolderKept {
            place.is_some_and(|place| self.is_older_folder(place))
        } else {
            now == before
        };
        let left = Line::Left(path.clone(), now.as_ref().map(Stamp::of_content));
        match fate {
            Fate::Kept | Fate::FolderKept if is_unchanged => _ = self.bin().and_then(|bin| bin.release([path.clone()])),
            Fate::FolderKept if place.is_none_or(|place| !place.exists()) => {}
            Fate::FolderKept | Fate::Made => self.note_made(path, now),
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

    fn note_made(&mut self, path: &WorkPath, now: Option<Meta>) {
        match self.item(path).filter(|_| now.is_none()).map(|item| &item.was) {
            None => self.unwritten.push(Line::Made(path.clone(), now.as_ref().map(Stamp::of_content))),
            // A folder in the place of one that was kept needs only that one's mode.
            Some(&Was::Folder { mode }) => {
                self.unwritten.push(Line::Mode(path.clone(), ModeChange { was: mode, left: None }))
            }
            Some(_) => {}
        }
    }

    /// For a file, or with no `meta` a folder, that came to its place in a folder that the command moved.
    pub fn brought(&mut self, gate: &Gate, path: &WorkPath, meta: Option<Meta>) {
        if !self.is_for_run || self.watched.contains_key(path) || self.is_in_cache(gate, path) {
            return;
        }
        let stamp = meta.as_ref().map(Stamp::of_content);
        let is_no_folder = |item: &&Item| meta.is_some() || !matches!(item.was, Was::Folder { .. });
        match self.item(path).filter(is_no_folder).map(|item| item.left) {
            Some(left) if left == stamp => {}
            Some(None) => self.unwritten.push(Line::Left(path.clone(), stamp)),
            _ => self.note_made(path, meta),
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
