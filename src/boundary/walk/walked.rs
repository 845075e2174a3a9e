//! What a walk found, and what it passed over.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::boundary::repositories::RepositoriesMet;
use crate::disk::{Kind, Meta};
use crate::error::{Code, Result};
use crate::path::WorkPath;

/// A file, link or directory that a walk has judged.
#[derive(Clone, Debug)]
pub struct WalkEntry {
    pub(super) path: WorkPath,
    pub kind: Kind,
    /// Present if the walk asked for it and the entry is on disk.
    pub meta: Option<Meta>,
    pub drafted: bool,
    /// Only from a walk that marks ignored entries rather than skip them.
    pub ignored: Option<Reason>,
}

/// Why something was passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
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

/// A place that could not be looked at, so nothing beneath it was decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Incomplete {
    pub path: WorkPath,
    pub code: Code,
}

/// Counts by mount and reason, never names. A folder that is not entered counts as one.
#[derive(Clone, Debug, Default)]
pub struct PassedOver(BTreeMap<(String, Reason), usize>);

#[derive(Clone, Default)]
pub struct Walked {
    /// In order of path.
    pub entries: Vec<WalkEntry>,
    pub passed_over: PassedOver,
    pub incomplete: Vec<Incomplete>,
    /// Places where a file could later come to light without being new: other mounts, and passed-over links.
    pub hidden: Vec<WorkPath>,
    /// Where it met a `.git`, another mount or the workspace's own folders.
    pub fences: Vec<WorkPath>,
    /// The links that it passed over, because their text names a left-out file.
    pub hidden_links: Vec<WorkPath>,
    /// Whether it passed over something that no rule ignores, for being left out or for its name.
    pub met_unignored_outsider: bool,
    /// The temporary files of changes that it met.
    pub temps: Vec<WorkPath>,
    /// The `.gitignore` files that applied, by their directory.
    pub gitignores: Vec<(WorkPath, Vec<u8>)>,
    pub repositories: RepositoriesMet,
}

impl WalkEntry {
    /// For the watcher's catalog, which keeps what earlier walks judged under the same rules.
    pub(crate) fn remembered(path: WorkPath, kind: Kind) -> WalkEntry {
        WalkEntry { path, kind, meta: None, drafted: false, ignored: None }
    }

    pub fn path(&self) -> &WorkPath {
        &self.path
    }

    pub fn into_path(self) -> WorkPath {
        self.path
    }
}

impl Walked {
    pub fn met_fence(&self) -> bool {
        !self.fences.is_empty()
    }

    pub(super) fn could_not_list(&mut self, path: WorkPath, code: Code) {
        self.incomplete.push(Incomplete { path, code });
    }

    pub fn absorb(&mut self, mut other: Walked) {
        self.entries.append(&mut other.entries);
        self.passed_over.absorb(other.passed_over);
        self.incomplete.append(&mut other.incomplete);
        self.hidden.append(&mut other.hidden);
        self.fences.append(&mut other.fences);
        self.hidden_links.append(&mut other.hidden_links);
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

/// Files that a call left alone: counted, never named.
#[derive(Serialize, TS)]
#[ts(export, rename = "PassedOver")]
struct Skipped<'a> {
    mount: &'a str,
    #[ts(inline)]
    reason: Reason,
    count: usize,
}

impl Serialize for PassedOver {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = |(mount, reason, count)| Skipped { mount, reason, count };
        serializer.collect_seq(self.iter().map(row))
    }
}
