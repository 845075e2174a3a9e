//! The parallel walk: what a mount holds beneath a directory, by the gate's rules and on its handles.

mod ignoring;
mod survey;
mod walk;

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

pub use survey::{Hindsight, Survey};
pub use walk::{Ignoring, Walk};

use crate::disk::{Dir, Kind, Meta, Reader};
use crate::error::Code;
use crate::mount::{Gate, RepositoriesMet};
use crate::path::WorkPath;

/// A file, link or directory that a walk has judged.
#[derive(Clone, Debug)]
pub struct Entry {
    path: WorkPath,
    pub kind: Kind,
    /// Present if the walk asked for it and the entry is on disk.
    pub meta: Option<Meta>,
    pub drafted: bool,
    /// Only from a walk that marks ignored entries rather than skip them.
    pub ignored: Option<Reason>,
}

/// Why something was passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    OutsideInclude,
    Ignored,
    EditorFile,
    TooLarge,
    SpecialFile,
    BadName,
    NoHistory,
}

/// A place that could not be looked at, so nothing beneath it is decided.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Incomplete {
    pub path: WorkPath,
    pub code: Code,
}

/// Counts by mount and reason, never names. A folder that is not entered counts as one.
#[derive(Clone, Debug, Default)]
pub struct PassedOver(BTreeMap<(String, Reason), usize>);

#[derive(Default)]
pub struct Walked {
    /// In order of path.
    pub entries: Vec<Entry>,
    pub passed_over: PassedOver,
    pub incomplete: Vec<Incomplete>,
    /// Places where a file could later come to light without being new: other mounts, and passed-over links.
    pub hidden: Vec<WorkPath>,
    /// Whether it met a `.git`, another mount or the workspace's own folders.
    pub met_fence: bool,
    pub met_hidden_link: bool,
    /// Whether it passed over something that no rule ignores, for being left out or for its name.
    pub met_unignored_outsider: bool,
    /// The temporary files of changes that it met.
    pub temps: Vec<WorkPath>,
    /// The `.gitignore` files that applied, by their directory.
    pub gitignores: Vec<(WorkPath, Vec<u8>)>,
    pub repositories: RepositoriesMet,
}

impl Entry {
    /// For the watcher's catalog, which keeps what earlier walks judged under the same rules.
    pub(crate) fn remembered(path: WorkPath, kind: Kind) -> Entry {
        Entry { path, kind, meta: None, drafted: false, ignored: None }
    }

    pub fn path(&self) -> &WorkPath {
        &self.path
    }

    pub fn into_path(self) -> WorkPath {
        self.path
    }
}

impl Walked {
    pub fn absorb(&mut self, mut other: Walked) {
        self.entries.append(&mut other.entries);
        self.passed_over.absorb(other.passed_over);
        self.incomplete.append(&mut other.incomplete);
        self.hidden.append(&mut other.hidden);
        self.met_fence |= other.met_fence;
        self.met_hidden_link |= other.met_hidden_link;
        self.met_unignored_outsider |= other.met_unignored_outsider;
        self.temps.append(&mut other.temps);
        self.gitignores.append(&mut other.gitignores);
        self.repositories.absorb(other.repositories);
    }
}

impl PassedOver {
    pub fn add(&mut self, mount: &str, reason: Reason) {
        *self.0.entry((mount.to_owned(), reason)).or_default() += 1;
    }

    pub fn absorb(&mut self, other: PassedOver) {
        other.0.into_iter().for_each(|(key, count)| *self.0.entry(key).or_default() += count);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Reason, usize)> {
        self.0.iter().map(|((mount, reason), count)| (mount.as_str(), *reason, *count))
    }

    pub fn retain(&mut self, keep: impl Fn(Reason) -> bool) {
        self.0.retain(|(_, reason), _| keep(*reason));
    }
}

impl Serialize for PassedOver {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = |(mount, reason, count)| serde_json::json!({ "mount": mount, "reason": reason, "count": count });
        serializer.collect_seq(self.iter().map(row))
    }
}

/// Opens what a walk found, from the mount's root and through no link. One for each thread.
pub struct Opener<'a> {
    gate: &'a Gate,
    /// Neighbours in a sorted list mostly share their directory.
    last: Option<(WorkPath, Dir)>,
}

impl<'a> Opener<'a> {
    pub fn new(gate: &'a Gate) -> Opener<'a> {
        Opener { gate, last: None }
    }

    fn parent(&mut self, path: &WorkPath) -> io::Result<&Dir> {
        let is_here = |(dir, _): &(WorkPath, Dir)| path.within(dir) == Some(path.name());
        let last = match self.last.take().filter(is_here) {
            Some(last) => last,
            None => {
                let root = self.gate.root(path.mount()).map_err(io::Error::other)?;
                (path.parent().ok_or(io::ErrorKind::InvalidInput)?, root.open_beneath(&path.rel().split().0)?)
            }
        };
        Ok(&self.last.insert(last).1)
    }

    /// A file that has become anything else since the walk counts as gone.
    pub fn open(&mut self, entry: &Entry) -> io::Result<(Reader, Meta)> {
        let (file, meta) = self.parent(&entry.path)?.open_file(entry.path.name())?;
        if meta.kind == Kind::File { Ok((file, meta)) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    pub fn is_live_database(&mut self, entry: &Entry, file: &Reader) -> bool {
        self.parent(&entry.path).is_ok_and(|dir| dir.is_live_database(entry.path.name(), file))
    }

    pub fn stat(&mut self, entry: &Entry) -> io::Result<Meta> {
        self.parent(&entry.path)?.stat(entry.path.name())
    }

    pub fn link_target(&mut self, entry: &Entry) -> io::Result<Vec<u8>> {
        self.parent(&entry.path)?.read_link(entry.path.name())
    }
}
