//! A version, as the host is told of it.

use serde::Serialize;
use ts_rs::TS;

use crate::boundary::{Gate, Incomplete};
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Commit, Id, Label, Runs, Source};

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Version {
    /// The id of a git commit in the store.
    pub id: Id,
    pub time: u64,
    /// What made it: a file method, a change found on disk, a command, or a restore, revert or undo.
    #[ts(inline)]
    pub source: Source,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// From `checkpoint`: what could not be looked at. The version has the last copy that history took, or none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<Incomplete>>")]
    pub incomplete: Vec<Incomplete>,
}

impl Version {
    /// With the run that has claimed its changes, or those at `scope`.
    pub fn claimed(commit: &Commit, gate: &Gate, runs: &Runs, scope: Option<&WorkPath>) -> Result<Version> {
        let mut version = Version::of(commit, gate);
        if version.source == Source::Disk && version.run.is_none() {
            let is_meant = |path: &WorkPath| scope.is_none_or(|scope| path.is_within(scope));
            let mut claims = runs.claims(commit.id)?.into_iter();
            version.run = claims.find(|claim| claim.paths.iter().any(is_meant)).map(|claim| claim.id);
        }
        Ok(version)
    }

    pub fn of(commit: &Commit, gate: &Gate) -> Version {
        let Label { source, message, about, run, .. } = commit.label.clone();
        let message = if about.iter().all(|path| gate.holds(path)) { commit.label.full_message() } else { message };
        Version { id: commit.id, time: commit.time, source, message, run, incomplete: Vec::new() }
    }
}
