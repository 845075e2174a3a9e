//! Versions, which are git commits. Their facts are in a header, where no message can imitate them.

use std::time::{SystemTime, UNIX_EPOCH};

use gix::objs::{CommitRef, Kind, WriteTo};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::id::{Id, SHA1};
use super::objects::Objects;
use super::tree::Tree;
use crate::error::{Result, printable};
use crate::path::WorkPath;
use crate::store::errors::{corrupt, store_io};
use crate::store::layout::FORMAT;

const HEADER: &str = "mountkeep";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Tool,
    Disk,
    Command,
    #[default]
    History,
}

/// Who made a version, and why.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub source: Source,
    pub message: String,
    /// Paths to show after the message. Kept apart, so that one can be withheld once its mount leaves it out.
    pub about: Vec<WorkPath>,
    pub run: Option<String>,
    /// The numbers of the runs whose changes it takes back or brings back.
    pub toggles: Vec<u64>,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    /// None for the first version, and for the oldest that is kept.
    pub parent: Option<Id>,
    /// The further parents of a merge, which only stock git makes.
    pub(in crate::store) merged_in: Vec<Id>,
    /// Whether it had a parent that has been dropped.
    pub is_cut: bool,
    /// Whether it still names that parent, so that git has to be told not to look for it.
    pub(in crate::store) is_shallow: bool,
    pub time: u64,
    pub label: Label,
    /// None for a commit that stock git made.
    pub format: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
struct Header {
    format: u32,
    #[serde(default)]
    time: u64,
    #[serde(default, deserialize_with = "any_source")]
    source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    about: Vec<WorkPath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    toggles: Vec<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
}

/// So that a newer format's number can be read whatever else it says.
fn any_source<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Source, D::Error> {
    Ok(Source::deserialize(serde_json::Value::deserialize(deserializer)?).unwrap_or_default())
}

impl Label {
    pub fn new(source: Source, message: impl Into<String>) -> Label {
        Label { source, message: message.into(), ..Label::default() }
    }

    pub fn full_message(&self) -> String {
        self.message.clone() + &suffix(&self.about)
    }
}

fn suffix(about: &[WorkPath]) -> String {
    let paths: Vec<String> = about.iter().map(|path| printable(path.as_str())).collect();
    if paths.is_empty() { String::new() } else { format!(" {}", paths.join(" to ")) }
}

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

impl Objects {
    pub fn write_commit(&self, tree: Option<Id>, parent: Option<Id>, label: &Label, time: u64) -> Result<Id> {
        self.write_version(tree, parent.as_slice(), label, time, false)
    }

    pub(in crate::store) fn write_version(
        &self,
        tree: Option<Id>,
        parents: &[Id],
        label: &Label,
        time: u64,
        cut: bool,
    ) -> Result<Id> {
        let Label { source, run, about, toggles, .. } = label.clone();
        let header = Header { format: FORMAT, time, source, run, about, toggles, cut };
        let signature = gix::actor::Signature {
            name: format!("mountkeep {:?}", label.source).to_lowercase().into(),
            email: "mountkeep@localhost".into(),
            time: gix::date::Time::new((time / 1000) as i64, 0),
        };
        let commit = gix::objs::Commit {
            tree: tree.map_or_else(|| self.write_tree(Vec::new()), Ok)?.0,
            parents: parents.iter().map(|parent| parent.0).collect(),
            author: signature.clone(),
            committer: signature,
            encoding: None,
            message: format!("{}\n", label.full_message()).into(),
            extra_headers: vec![(HEADER.into(), serde_json::to_string(&header).map_err(corrupt)?.into())],
        };
        let mut bytes = Vec::new();
        commit.write_to(&mut bytes).map_err(store_io)?;
        self.write(Kind::Commit, &bytes)
    }

    pub fn commit(&self, id: Id) -> Result<Commit> {
        self.find_commit(id)?.ok_or_else(|| corrupt(format_args!("version {id} is missing")))
    }

    pub fn find_commit(&self, id: Id) -> Result<Option<Commit>> {
        let Some((Kind::Commit, bytes)) = self.find(id)? else { return Ok(None) };
        let commit =
            CommitRef::from_bytes(&bytes, SHA1).map_err(|_| corrupt(format_args!("version {id} cannot be read")))?;
        let header = commit.extra_headers().find(HEADER).and_then(|json| serde_json::from_slice::<Header>(json).ok());
        let format = header.as_ref().map(|header| header.format);
        let git_time = commit.time().map_or(0, |time| time.seconds.max(0) as u64).saturating_mul(1000);
        let Header { time, source, run, about, toggles, cut, .. } =
            header.unwrap_or(Header { time: git_time, ..Header::default() });
        let message = String::from_utf8_lossy(commit.message);
        let message = message.strip_suffix('\n').unwrap_or(&message);
        let message = message.strip_suffix(&suffix(&about)).unwrap_or(message).to_owned();
        let is_shallow = self.on_disk().shallow.contains(&id);
        let mut parents = commit.parents().filter(|_| !is_shallow).map(Id);
        Ok(Some(Commit {
            id,
            tree: Id(commit.tree()),
            parent: parents.next(),
            merged_in: parents.collect(),
            is_cut: is_shallow || cut,
            is_shallow,
            time,
            label: Label { source, message, about, run, toggles },
            format,
        }))
    }

    /// The one version whose id starts with `hex`, of seven digits or more.
    pub fn find_commit_by_prefix(&self, hex: &str) -> Result<Option<Commit>> {
        if let Some(id) = Id::parse(hex) {
            return self.find_commit(id);
        }
        let ids = if hex.len() >= 7 { self.with_prefix(hex)? } else { Default::default() };
        let mut commits = ids.into_iter().filter_map(|id| self.find_commit(id).transpose());
        commits.next().filter(|_| commits.next().is_none()).transpose()
    }

    /// From `start` back to the oldest version that is kept.
    pub fn ancestry(&self, start: Option<Id>) -> impl Iterator<Item = Result<Commit>> + '_ {
        let mut next = start;
        let mut child = None;
        std::iter::from_fn(move || {
            let id = next.take()?;
            let commit = self.commit(id);
            // Another process may have dropped it since the child was read.
            if commit.is_err() && child.is_some_and(|child| self.on_disk().shallow.contains(&child)) {
                return None;
            }
            next = commit.as_ref().ok().and_then(|commit| commit.parent);
            child = Some(id);
            Some(commit)
        })
    }

    pub fn tree_at(&self, version: Option<Id>) -> Result<Tree<'_>> {
        Ok(self.tree(version.map(|id| self.commit(id)).transpose()?.map(|commit| commit.tree)))
    }
}
