//! Runs and their facts. They live in one tree under a ref of their own, so a mirror carries them and a change
//! records its facts in the same commit of the journal as its version.

use std::collections::BTreeMap;

use gix::objs::tree::EntryKind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::access::Access;
use super::errors::corrupt;
use super::git::{Blob, Id, Label, Node, Objects, Source, TreeEdit, now_ms};
use super::local::{State, Update};
use super::selection::Selection;
use crate::error::Result;
use crate::path::WorkPath;

pub const RUNS_REF: &str = "refs/mountkeep/runs";
pub(super) const CLAIMS: &str = ".mountkeep/claims/";
const TOGGLES: &str = "toggles";
const COUNT: &str = ".mountkeep/run-count";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    /// Its place among the runs, from 0.
    pub number: u64,
    pub id: String,
    pub goal: Option<String>,
    pub agent: Option<String>,
    pub access: Access,
    pub command_access: Access,
    pub is_fork: bool,
    /// The id of the run that it continues, and the number of the first run of that conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub continues: Option<(String, u64)>,
    pub started_at: u64,
    /// The latest version at that time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_after: Option<Id>,
    pub ended_at: Option<u64>,
    pub last_fact_at: Option<u64>,
    pub undone_by: Option<Id>,
    pub wrote: BTreeMap<FactKind, usize>,
    pub batches: u64,
}

/// In order of spelling, which breaks ties in a tally.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(export)]
pub enum FactKind {
    Command,
    Created,
    Decision,
    Deleted,
    Modified,
    Note,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub kind: FactKind,
    /// For a change, the path.
    pub text: String,
    /// Only read: an older release marked it here. Now a [`Toggle`] does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// The file before and after, which spares reading the version's trees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blobs: Option<[Option<Blob>; 2]>,
}

/// A version took back some of one of a run's changes, or brought it back. It counts where a branch has that version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toggle {
    pub version: Id,
    pub path: WorkPath,
    /// The version that made the change.
    pub change: Id,
    pub pieces: Selection,
    pub is_undone: bool,
}

/// A run has said that these changes of a version, which a pass found on disk, are its own.
#[derive(Serialize, Deserialize)]
pub struct Claimed {
    pub id: String,
    pub paths: Vec<WorkPath>,
}

/// The facts of one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub time: u64,
    pub source: Source,
    pub version: Option<Id>,
    pub facts: Vec<Fact>,
}

impl RunRecord {
    pub fn conversation(&self) -> u64 {
        self.continues.as_ref().map_or(self.number, |(_, first)| *first)
    }

    pub fn has_read_only_commands(&self) -> bool {
        self.access.is_read_only() || self.command_access.is_read_only()
    }

    /// The time tells it from a run that had the same number before a power cut.
    pub fn bin_name(&self) -> String {
        format!("run-{}-{}", self.number, self.started_at)
    }
}

impl Fact {
    pub fn new(kind: FactKind, text: String) -> Fact {
        Fact { kind, text, undone: false, blobs: None }
    }

    pub fn path(&self) -> Option<WorkPath> {
        matches!(self.kind, FactKind::Created | FactKind::Modified | FactKind::Deleted)
            .then(|| WorkPath::root(&self.text))
    }
}

/// The runs as of one state, with any edits made since.
pub struct Runs<'a> {
    objects: &'a Objects,
    commit: Option<Id>,
    root: Option<Id>,
    /// None removes.
    edits: BTreeMap<String, Option<Id>>,
}

/// A hundred to a folder, so that adding one rewrites little.
fn numbered(number: u64) -> String {
    format!("{:04}/{:02}", number / 100, number % 100)
}

fn in_run(number: u64, name: &str) -> String {
    format!(".mountkeep/runs/{}/{name}", numbered(number))
}

/// By hash, because an id is the host's own text.
fn by_id(id: &str) -> Result<String> {
    let hash = Id::of_blob(id.as_bytes())?.to_string();
    Ok(format!(".mountkeep/run-ids/{}/{}", &hash[..2], &hash[2..]))
}

pub(super) fn claims_path(version: Id) -> String {
    let hex = version.to_string();
    format!("{CLAIMS}{}/{}", &hex[..2], &hex[2..])
}

impl<'a> Runs<'a> {
    pub fn at(objects: &'a Objects, state: &State) -> Result<Runs<'a>> {
        let commit = state.refs.get(RUNS_REF).copied();
        Ok(Runs { objects, commit, root: objects.tree_at(commit)?.root(), edits: BTreeMap::new() })
    }

    fn read<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let id = match self.edits.get(path) {
            Some(id) => *id,
            None => self.objects.node(self.root, path)?.map(|node| node.id),
        };
        id.map(|id| {
            serde_json::from_slice(&self.objects.blob(id)?).map_err(|_| corrupt(format_args!("{path} cannot be read")))
        })
        .transpose()
    }

    fn require<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(path)?.ok_or_else(|| corrupt(format_args!("{path} is missing")))
    }

    fn write(&mut self, path: String, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(value).map_err(corrupt)? + "\n";
        self.edits.insert(path, Some(self.objects.write_blob(json.as_bytes())?));
        Ok(())
    }

    pub fn count(&self) -> Result<u64> {
        Ok(self.read(COUNT)?.unwrap_or(0))
    }

    pub fn numbered(&self, number: u64) -> Result<RunRecord> {
        self.require(&in_run(number, "run"))
    }

    pub fn find(&self, id: &str) -> Result<Option<RunRecord>> {
        self.read(&by_id(id)?)?.map(|number| self.numbered(number)).transpose()
    }

    pub fn batch(&self, run: &RunRecord, index: u64) -> Result<Batch> {
        self.require(&in_run(run.number, &format!("facts/{}", numbered(index))))
    }

    pub fn batches(&self, run: &RunRecord) -> Result<Vec<Batch>> {
        (0..run.batches).map(|index| self.batch(run, index)).collect()
    }

    /// A document that belongs to a run, such as the instructions delivered to it.
    pub fn attachment<T: DeserializeOwned>(&self, run: &RunRecord, name: &str) -> Result<Option<T>> {
        self.read(&in_run(run.number, name))
    }

    /// Oldest first.
    pub fn toggles(&self, run: &RunRecord) -> Result<Vec<Toggle>> {
        Ok(self.attachment(run, TOGGLES)?.unwrap_or_default())
    }

    pub fn add_toggles(&mut self, run: &RunRecord, mut toggles: Vec<Toggle>) -> Result<()> {
        toggles.splice(..0, self.toggles(run)?);
        self.attach(run, TOGGLES, &toggles)
    }

    pub fn claims(&self, version: Id) -> Result<Vec<Claimed>> {
        Ok(self.read(&claims_path(version))?.unwrap_or_default())
    }

    pub fn add_claim(&mut self, version: Id, claim: Claimed) -> Result<()> {
        let mut claims = self.claims(version)?;
        claims.push(claim);
        self.write(claims_path(version), &claims)
    }

    /// Each run that has not ended and has been heard from since that time, with its versions.
    pub(super) fn versions_of_open_runs(&self, active_since: u64) -> Result<Vec<(RunRecord, Vec<Id>)>> {
        let mut open = Vec::new();
        for number in 0..self.count()? {
            let run = self.numbered(number)?;
            if run.ended_at.is_none() && run.last_fact_at.is_some_and(|time| time >= active_since) {
                let versions = self.batches(&run)?.iter().filter_map(|batch| batch.version).collect();
                open.push((run, versions));
            }
        }
        Ok(open)
    }

    pub fn add(&mut self, run: &mut RunRecord) -> Result<()> {
        run.number = self.count()?;
        self.write(COUNT.to_owned(), &(run.number + 1))?;
        self.write(by_id(&run.id)?, &run.number)?;
        self.save(run)
    }

    /// Lets another run have its id.
    pub fn free_id(&mut self, run: &RunRecord) -> Result<()> {
        self.edits.insert(by_id(&run.id)?, None);
        Ok(())
    }

    pub fn save(&mut self, run: &RunRecord) -> Result<()> {
        self.write(in_run(run.number, "run"), run)
    }

    pub fn attach(&mut self, run: &RunRecord, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(in_run(run.number, name), value)
    }

    fn save_batch(&mut self, run: &RunRecord, index: u64, batch: &Batch) -> Result<()> {
        self.write(in_run(run.number, &format!("facts/{}", numbered(index))), batch)
    }

    pub fn add_facts(&mut self, number: u64, source: Source, version: Option<Id>, facts: Vec<Fact>) -> Result<()> {
        let mut run = self.numbered(number)?;
        let time = now_ms();
        facts.iter().for_each(|fact| *run.wrote.entry(fact.kind).or_default() += 1);
        if version.is_some() {
            run.undone_by = None;
        }
        self.save_batch(&run, run.batches, &Batch { time, source, version, facts })?;
        run.batches += 1;
        run.last_fact_at = Some(time);
        self.save(&run)
    }

    /// The update that makes the edits real, if there are any.
    pub fn finish(&mut self) -> Result<Option<Update>> {
        let edits = std::mem::take(&mut self.edits).into_iter();
        let edits: Vec<TreeEdit> =
            edits.map(|(path, id)| (path, id.map(|id| Node::new(EntryKind::Blob, id)))).collect();
        let root = self.objects.edit(self.root, &edits)?;
        if root == self.root {
            return Ok(None);
        }
        let id = self.objects.write_commit(root, self.commit, &Label::new(Source::History, "runs"), now_ms())?;
        self.commit = Some(id);
        self.root = root;
        Ok(Some(Update::Ref { name: RUNS_REF.to_owned(), id: Some(id) }))
    }
}
