//! The trash: files that history passes over, kept from before a command removed or overwrote them.
//!
//! Each run has a bin, a folder with the kept files and a ledger of where they belong. Bins lie among the store's
//! local files, so no mirror carries them.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Stamp};
use crate::boundary::{Folder, Gate, Place};
use crate::disk::{self, CLOCK_TICK_MS, Kind, Meta, Ownership};
use crate::error::Code;
use crate::path::WorkPath;
use crate::store::git::Blob;
use crate::store::layout::{self, Layout};

const LEDGER: &str = "ledger.jsonl";
/// Holds a bin's size, which spares reading its ledger.
const SIZE: &str = "size";
/// What even an empty file costs a disk.
const LEAST_BYTES: u64 = 4096;

/// What a place held before the command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Was {
    File {
        name: String,
        size: u64,
    },
    Link {
        target: Vec<u8>,
    },
    /// What history has there, which cannot take the file that the command left: that is oversize.
    InHistory,
    /// Nothing: the run made the file.
    Absent,
    Lost(Code),
}

#[derive(Serialize, Deserialize)]
pub enum Line {
    /// The run made this file, and left it so.
    Made(WorkPath, Option<Stamp>),
    /// The same, where it had removed a file that history still held.
    Remade(WorkPath, Option<Stamp>),
    Kept(WorkPath, Was),
    /// The command left this in the place, or nothing.
    Left(WorkPath, Option<Stamp>),
    /// History has taken in what the command left, as this.
    Adopted(WorkPath, Blob),
    /// What was last kept of the place is there again, or never went.
    Back(WorkPath),
    /// Kept for a person to fetch. No undo puts it back.
    SetAside(WorkPath, Was),
    Mode(WorkPath, ModeChange),
    /// The file has its mode again, or is gone.
    ModeBack(WorkPath),
    Folder(WorkPath, FolderChange),
    FolderBack(WorkPath),
    /// As it was before a call that may change or lose it.
    Ownership(WorkPath, Ownership),
}

/// It stands beside what is kept of the place, since a file may be removed after its mode was changed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ModeChange {
    pub was: u32,
    /// None where the run removed or rewrote the file, and only that may have cost it its mode.
    pub left: Option<u32>,
}

/// A folder's mode before and after. None where there was no folder.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FolderChange {
    pub was: Option<u32>,
    pub left: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub was: Was,
    /// What the command left there. None if it left nothing, or is not done with the place yet.
    pub left: Option<Stamp>,
    /// The same as history has it. A file that history puts back has a new stamp.
    pub adopted: Option<Blob>,
    /// If history still has the file, it never saw it go, and may have seen no change at all.
    pub is_remade: bool,
}

pub struct Trash {
    root: PathBuf,
}

/// A run's bin, as far as is known without reading it.
pub struct RunsBin {
    pub name: String,
    pub run: u64,
    /// From the run's start to the bin's last line, in milliseconds by the clock that stamps files.
    pub life: RangeInclusive<u64>,
}

pub struct Bin {
    pub path: PathBuf,
    pub folder: Folder,
    ledger: Ledger<Line>,
    /// Oldest first. A place has more than one if somebody else changed it between two commands.
    items: BTreeMap<WorkPath, Vec<Item>>,
    modes: BTreeMap<WorkPath, ModeChange>,
    folders: BTreeMap<WorkPath, FolderChange>,
    ownerships: BTreeMap<WorkPath, Ownership>,
    bytes: u64,
}

impl Was {
    pub fn bytes(&self) -> u64 {
        if let Was::File { size, .. } = self { cost_of(*size) } else { 0 }
    }
}

impl Line {
    pub fn path(&self) -> &WorkPath {
        match self {
            Line::Made(path, _) | Line::Remade(path, _) | Line::Left(path, _) | Line::Back(path) => path,
            Line::Kept(path, _) | Line::SetAside(path, _) | Line::Ownership(path, _) => path,
            Line::Adopted(path, _) => path,
            Line::Mode(path, _) | Line::ModeBack(path) | Line::Folder(path, _) | Line::FolderBack(path) => path,
        }
    }
}

pub fn cost_of(size: u64) -> u64 {
    size.max(LEAST_BYTES)
}

impl Trash {
    pub fn new(layout: &Layout) -> Trash {
        Trash { root: layout.local("trash") }
    }

    pub fn open(&self, name: &str, creates: bool) -> io::Result<Bin> {
        let path = self.root.join(name);
        if creates {
            disk::create_private_dir(&self.root)?;
            disk::create_private_dir(&path)?;
        }
        let ledger = Ledger::open(&path.join(LEDGER), creates)?;
        let roots = BTreeMap::from([("bin".to_owned(), disk::real_path(&path.to_string_lossy())?)]);
        let folder = Gate::on_roots(&roots).folder(&WorkPath::root("bin"))?;
        let mut bin = Bin {
            path,
            folder,
            ledger,
            items: BTreeMap::new(),
            modes: BTreeMap::new(),
            folders: BTreeMap::new(),
            ownerships: BTreeMap::new(),
            bytes: 0,
        };
        bin.catch_up().map(|()| bin)
    }

    /// Not those of undos, nor of the host's commands.
    pub fn of_runs(&self) -> Vec<RunsBin> {
        let of_run = |name: String| {
            let (run, started_at) = name.strip_prefix("run-")?.split_once('-')?;
            let (run, started_at) = (run.parse().ok()?, started_at.parse::<u64>().ok()?);
            let written_at = disk::meta_at(&self.root.join(&name).join(LEDGER)).ok()?.mtime_ns as u64 / 1_000_000;
            Some(RunsBin { name, run, life: started_at.saturating_sub(CLOCK_TICK_MS)..=written_at + CLOCK_TICK_MS })
        };
        layout::names_in(&self.root).unwrap_or_default().into_iter().filter_map(of_run).collect()
    }

    /// Removes the bins that are older than `keep_days`, and then the oldest until the rest fit into `max_bytes`.
    /// It spares one, and does not count it. Returns the size of those that stay.
    pub fn expire(&self, keep_days: f64, max_bytes: u64, spared: Option<&Path>) -> u64 {
        let paths = layout::names_in(&self.root).unwrap_or_default().into_iter().map(|name| self.root.join(name));
        let mut bins: Vec<(Duration, u64, PathBuf)> = paths
            .filter(|path| Some(path.as_path()) != spared)
            .map(|path| (age_of(&path), size_of(&path), path))
            .collect();
        bins.sort();
        let mut total: u64 = bins.iter().map(|(_, size, _)| size).sum();
        for (age, size, path) in bins.iter().rev() {
            if age.as_secs_f64() > keep_days * 86_400.0 || (total > max_bytes && *size > 0) {
                _ = disk::remove_tree(path);
                total -= size;
            }
        }
        total
    }

    pub fn remove_if_empty(&self, name: &str) {
        if self.open(name, false).is_ok_and(|bin| bin.paths().next().is_none() && bin.bytes == 0) {
            _ = disk::remove_tree(&self.root.join(name));
        }
    }
}

fn age_of(bin: &Path) -> Duration {
    let written = fs::metadata(bin.join(LEDGER)).or_else(|_| fs::metadata(bin)).and_then(|meta| meta.modified());
    written.ok().and_then(|time| SystemTime::now().duration_since(time).ok()).unwrap_or_default()
}

fn size_of(bin: &Path) -> u64 {
    fs::read_to_string(bin.join(SIZE)).ok().and_then(|text| text.parse().ok()).unwrap_or(0)
}

impl Bin {
    /// Learns what any command of the run has written since.
    pub fn catch_up(&mut self) -> io::Result<()> {
        for line in self.ledger.news()? {
            let is_remade = matches!(line, Line::Remade(..));
            match line {
                Line::Made(path, left) | Line::Remade(path, left) => {
                    self.items.entry(path).or_default().push(Item { was: Was::Absent, left, adopted: None, is_remade })
                }
                Line::Kept(path, was) => {
                    self.bytes += was.bytes();
                    self.items.entry(path).or_default().push(Item { was, left: None, adopted: None, is_remade });
                }
                Line::Left(path, stamp) => {
                    // One command may have met somebody else there, and another not.
                    if let Some(item) = self.last_item(&path).filter(|item| item.left != Some(Stamp::UNKNOWN)) {
                        item.left = stamp;
                        item.adopted = None;
                    }
                }
                Line::Adopted(path, blob) => {
                    self.last_item(&path).into_iter().for_each(|item| item.adopted = Some(blob))
                }
                Line::Back(path) => {
                    let item = self.items.get_mut(&path).and_then(Vec::pop);
                    self.bytes -= item.map_or(0, |item| item.was.bytes());
                    if self.items.get(&path).is_some_and(Vec::is_empty) {
                        self.items.remove(&path);
                    }
                }
                Line::SetAside(_, was) => self.bytes += was.bytes().max(1),
                Line::Mode(path, change) => {
                    // Where somebody else set a mode in between, an undo goes back to theirs.
                    let earlier = self.modes.get(&path).filter(|it| it.left.is_none_or(|left| left == change.was));
                    let ModeChange { was, left } = *earlier.unwrap_or(&change);
                    self.modes.insert(path, ModeChange { was, left: change.left.or(left) });
                }
                Line::ModeBack(path) => _ = self.modes.remove(&path),
                Line::Folder(path, change) => {
                    let is_others =
                        |it: &&FolderChange| it.was.and(it.left).zip(change.was).is_some_and(|(a, b)| a != b);
                    let earlier = self.folders.get(&path).filter(|it| !is_others(it));
                    self.folders.insert(path, FolderChange { was: earlier.unwrap_or(&change).was, ..change });
                }
                Line::FolderBack(path) => _ = self.folders.remove(&path),
                Line::Ownership(path, was) => _ = self.ownerships.entry(path).or_insert(was),
            }
        }
        Ok(())
    }

    fn last_item(&mut self, path: &WorkPath) -> Option<&mut Item> {
        self.items.get_mut(path)?.last_mut()
    }

    pub fn add(&mut self, lines: &[Line]) -> io::Result<()> {
        self.ledger.add(lines)?;
        self.catch_up()
    }

    pub fn ledger_name(&self) -> &str {
        LEDGER
    }

    /// Each file that it has ever kept, with its name here.
    pub fn kept_files(&self) -> io::Result<Vec<(WorkPath, String)>> {
        let kept = |line| match line {
            Line::Kept(path, Was::File { name, .. }) | Line::SetAside(path, Was::File { name, .. }) => {
                Some((path, name))
            }
            _ => None,
        };
        Ok(self.ledger.whole()?.into_iter().filter_map(kept).collect())
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn save_size(&self) {
        _ = fs::write(self.path.join(SIZE), self.bytes.to_string());
    }

    pub fn item(&self, path: &WorkPath) -> Option<&Item> {
        self.items.get(path)?.last()
    }

    /// Whether the run had changed the place once before somebody else did.
    pub fn has_earlier_item(&self, path: &WorkPath) -> bool {
        self.items.get(path).is_some_and(|items| items.len() > 1)
    }

    /// What was last kept of each place.
    pub fn items(&self) -> impl Iterator<Item = (&WorkPath, &Item)> {
        self.items.iter().filter_map(|(path, items)| Some((path, items.last()?)))
    }

    pub fn modes(&self) -> impl Iterator<Item = (&WorkPath, &ModeChange)> {
        self.modes.iter()
    }

    pub fn folders(&self) -> impl Iterator<Item = (&WorkPath, &FolderChange)> {
        self.folders.iter()
    }

    pub fn ownerships(&self) -> impl Iterator<Item = (&WorkPath, &Ownership)> {
        self.ownerships.iter()
    }

    /// Every place that an undo would change or name.
    pub fn paths(&self) -> impl Iterator<Item = &WorkPath> {
        let folders = self.folders.iter().filter(|(_, change)| change.was != change.left).map(|(path, _)| path);
        self.items.keys().chain(self.modes.keys()).chain(folders).chain(self.ownerships.keys())
    }

    /// Keeps a file by a second name for it. That is safe only if the first is about to go.
    pub fn link(&self, place: &Place, meta: &Meta) -> io::Result<Was> {
        let name = layout::unique_name();
        place.folder()?.hard_link(place.path().name(), &self.folder, &name)?;
        Ok(Was::File { name, size: meta.size })
    }

    pub fn copy(&self, place: &Place, meta: &Meta) -> io::Result<Was> {
        let name = layout::unique_name();
        self.folder.copy_whole(&place.folder()?, place.path().name(), &name)?;
        Ok(Was::File { name, size: meta.size })
    }

    /// A file of another bin.
    pub fn keep_from(&self, other: &Folder, name: &str) -> io::Result<Was> {
        let new_name = layout::unique_name();
        other.hard_link(name, &self.folder, &new_name).or_else(|_| self.folder.copy_whole(other, name, &new_name))?;
        Ok(Was::File { size: self.folder.stat(&new_name)?.size, name: new_name })
    }

    /// Turns a second name into a copy, so that no write through another name reaches it.
    pub fn unshare(&self, name: &str) -> io::Result<()> {
        let copy = layout::unique_name();
        self.folder.copy_whole(&self.folder, name, &copy)?;
        fs::rename(self.path.join(copy), self.path.join(name))
    }

    /// Keeps a file or link that is about to be unlinked. The caller adds its line.
    pub fn keep(&self, place: &Place) -> io::Result<Was> {
        match place.leaf() {
            Some(meta) if meta.kind == Kind::File => self.link(place, &meta).or_else(|_| self.copy(place, &meta)),
            _ => Ok(Was::Link { target: place.folder()?.read_link(place.path().name())? }),
        }
    }

    /// Keeps a file or link that is about to be unlinked, for a person to fetch.
    pub fn set_aside(&mut self, place: &Place) -> io::Result<Was> {
        let was = self.keep(place)?;
        self.add(&[Line::SetAside(place.path().clone(), was.clone())]).map(|()| was)
    }

    /// Forgets what was last kept of these places, and frees its room.
    pub fn release(&mut self, paths: impl IntoIterator<Item = WorkPath>) -> io::Result<()> {
        let paths: Vec<WorkPath> = paths.into_iter().collect();
        let name = |path| if let Was::File { name, .. } = &self.item(path)?.was { Some(name.clone()) } else { None };
        let names: Vec<String> = paths.iter().filter_map(name).collect();
        self.add(&paths.into_iter().map(Line::Back).collect::<Vec<_>>())?;
        names.iter().for_each(|name| _ = self.folder.clear(name));
        Ok(())
    }
}
