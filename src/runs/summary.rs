//! A run in brief.

use serde::Serialize;
use ts_rs::TS;

use crate::store::{FactKind, Id, RunRecord};

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct RunSummary {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Runs linked by this are one conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
    pub started_at: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_fact_at: Option<u64>,
    /// The version that undid it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<Id>,
    /// Its facts by kind, one for each file in each change. Commonest first, ties by spelling; empty if it has none.
    #[ts(inline)]
    pub wrote: Vec<Tally>,
}

#[derive(Clone, Copy, Debug, Serialize, TS)]
pub struct Tally {
    pub kind: FactKind,
    pub count: usize,
}

impl From<RunRecord> for RunSummary {
    fn from(run: RunRecord) -> RunSummary {
        let mut wrote: Vec<Tally> = run.wrote.into_iter().map(|(kind, count)| Tally { kind, count }).collect();
        wrote.sort_by_key(|tally| (std::cmp::Reverse(tally.count), tally.kind));
        let RunRecord { id, goal, agent, started_at, ended_at, last_fact_at, undone_by, continues, .. } = run;
        let continues = continues.map(|(id, _)| id);
        RunSummary { id, goal, agent, continues, started_at, ended_at, last_fact_at, undone_by, wrote }
    }
}
