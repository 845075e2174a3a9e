//! What a run's model last saw of each file. Each such sighting is a [`Glimpse`].
//!
//! A read takes no lock, so it cannot make a version. While a run is open, its glimpses are lines appended to a local
//! file. They move into the run's record when it ends or is continued.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::path::WorkPath;
use crate::store::errors::{corrupt, store_io};
use crate::store::git::Id;
use crate::store::layout;
use crate::store::runs::{RunRecord, Runs};
use crate::store::shared::Store;

const ATTACHMENT: &str = "seen";

/// Hashes by path, with None for a file that the model knows to be absent.
pub type SeenHashes = BTreeMap<WorkPath, Option<Id>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Glimpse {
    /// The model knows all that the file holds.
    Whole(WorkPath, Option<Id>),
    /// It read a part, which need not show what has changed since it saw the rest.
    Part(WorkPath, Id),
    /// The run moved or copied the file from the first path to the second.
    Copied(WorkPath, WorkPath),
    /// The run changed the file. That keeps the model up to date only if it was before.
    Step { path: WorkPath, from: Option<Id>, to: Option<Id>, is_by_command: bool },
}

/// One tool call among those that a host makes through one `Workspace`, `Run` or `Fork` object.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    handle: String,
    number: u64,
    /// The earlier calls that had not been answered when this one was made.
    #[serde(default, skip_serializing)]
    unanswered: Vec<u64>,
}

impl ToolCall {
    /// A model that makes two calls at once has seen the answer to neither.
    fn knows_answer_to(&self, other: &ToolCall) -> bool {
        self.handle != other.handle || (other.number < self.number && !self.unanswered.contains(&other.number))
    }
}

/// Glimpses, with the call whose answer shows them. The run's own changes have none.
type Line = (Option<ToolCall>, Vec<Glimpse>);

impl Glimpse {
    fn add_to(self, seen: &mut SeenHashes) {
        match self {
            Glimpse::Whole(path, hash) => _ = seen.insert(path, hash),
            Glimpse::Part(path, hash) => _ = seen.entry(path).or_insert(Some(hash)),
            Glimpse::Copied(from, to) => _ = seen.get(&from).copied().map(|known| seen.insert(to, known)),
            Glimpse::Step { path, from, to, is_by_command } => {
                if seen.get(&path).map_or(!is_by_command, |known| *known == from) {
                    seen.insert(path, to);
                }
            }
        }
    }
}

impl Store {
    fn glimpses_file(&self, run: u64) -> PathBuf {
        self.layout.local("seen").join(run.to_string())
    }

    /// One write, so that two processes' lines do not mix. It starts a new line, in case a crash tore the last.
    pub fn add_glimpses(&self, run: u64, shown_by: Option<&ToolCall>, glimpses: &[Glimpse]) -> Result<()> {
        let line = format!("\n{}", serde_json::to_string(&(shown_by, glimpses)).map_err(corrupt)?);
        let open = || File::options().append(true).create(true).open(self.glimpses_file(run));
        let file = open().or_else(|_| fs::create_dir_all(self.layout.local("seen")).and_then(|()| open()));
        file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(store_io)
    }

    /// What the model had seen when it made the call `turn`. With None, all that it has seen by now.
    pub fn seen_by(&self, run: &RunRecord, runs: &Runs, turn: Option<&ToolCall>) -> Result<SeenHashes> {
        let mut seen: SeenHashes = runs.attachment(run, ATTACHMENT)?.unwrap_or_default();
        let log = layout::read_if_present(&self.glimpses_file(run.number)).map_err(store_io)?.unwrap_or_default();
        for (shown_by, glimpses) in log.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Line>) {
            if turn.zip(shown_by).is_none_or(|(turn, shown_by)| turn.knows_answer_to(&shown_by)) {
                glimpses.into_iter().for_each(|glimpse| glimpse.add_to(&mut seen));
            }
        }
        Ok(seen)
    }

    /// Puts what `run` has seen in the record of `heir`, which is the run itself or one that continues it.
    pub fn hand_on_seen(&self, run: &RunRecord, heir: &RunRecord, runs: &mut Runs) -> Result<()> {
        let seen = self.seen_by(run, runs, None)?;
        if seen.is_empty() { Ok(()) } else { runs.attach(heir, ATTACHMENT, &seen) }
    }

    pub fn forget_glimpses(&self, run: u64) {
        _ = fs::remove_file(self.glimpses_file(run));
    }
}
