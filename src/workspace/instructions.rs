//! `AGENTS.md` and `CLAUDE.md`, delivered once each as they become relevant, and withdrawn when they go.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::handle::Handle;
use super::request;
use super::runs::runs_of;
use crate::checkout::{ChangeKind, Receipt, Txn, View};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Id, RunRecord};
use crate::task::Task;

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const DEFAULT_BUDGET: usize = 32_000;
const ATTACHMENT: &str = "instructions";

/// The hash that each file had when it was delivered.
type Delivered = BTreeMap<WorkPath, Id>;

/// One handle's reading so far.
#[derive(Default)]
pub struct Reading {
    /// The folders of the files that it has read or changed.
    folders: BTreeSet<WorkPath>,
    /// For the workspace itself. A run's is in the store.
    delivered: Delivered,
}

#[derive(Serialize)]
pub struct Instruction {
    path: WorkPath,
    kind: ChangeKind,
    content: String,
    truncated: bool,
}

pub(super) fn inherit(txn: &mut Txn, earlier: &RunRecord, run: &RunRecord) -> Result<()> {
    let delivered: Option<Delivered> = txn.runs()?.attachment(earlier, ATTACHMENT)?;
    delivered.map_or(Ok(()), |delivered| txn.runs()?.attach(run, ATTACHMENT, &delivered))
}

impl Handle {
    pub(super) fn touch<'a>(&self, files: impl IntoIterator<Item = &'a WorkPath>) {
        let mut readings = self.workspace.readings.lock();
        readings.entry(self.run.clone()).or_default().folders.extend(files.into_iter().filter_map(WorkPath::parent));
    }

    pub(super) fn touch_changed(&self, receipt: &Receipt) {
        let is_dry_run = receipt.diffs.is_some();
        self.touch(receipt.changes.iter().filter(|_| !is_dry_run).map(|change| &change.path));
    }

    pub fn instructions(&self, request: request::Instructions, task: &Task) -> Result<Vec<Instruction>> {
        let view = self.view()?;
        let budget = request::at_least_one("maxChars", request.max_chars)?.unwrap_or(DEFAULT_BUDGET);
        let run = self.run.as_ref().map(|_| self.own_run(&view)).transpose()?;
        let (folders, delivered) = {
            let mut readings = self.workspace.readings.lock();
            let reading = readings.entry(self.run.clone()).or_default();
            (reading.folders.clone(), reading.delivered.clone())
        };
        let before: Delivered = match &run {
            Some(run) => runs_of(&view)?.attachment(run, ATTACHMENT)?.unwrap_or_default(),
            None => delivered,
        };
        let mut after = before.clone();
        let news = self.news(&candidates(&view, &folders, &before), &mut after, budget, task)?;
        match &run {
            Some(run) if after != before => self
                .as_host()
                .transact(task, |txn, _| txn.runs()?.attach(run, ATTACHMENT, &after).and_then(|()| txn.flush()))?,
            Some(_) => {}
            None => self.workspace.readings.lock().entry(None).or_default().delivered = after,
        }
        Ok(news)
    }

    /// A file that does not fit in what is left of the budget waits for the next call, which starts with it.
    fn news(
        &self,
        candidates: &[WorkPath],
        delivered: &mut Delivered,
        budget: usize,
        task: &Task,
    ) -> Result<Vec<Instruction>> {
        let mut news = Vec::new();
        let mut left = budget;
        let mut read_already = BTreeSet::new();
        for path in candidates {
            let request = request::Read { path: path.to_string(), limit_chars: Some(budget), ..Default::default() };
            let text = match self.read_quietly(request, task) {
                // One is often a link to the other.
                Ok(text) => read_already.insert(text.path.clone()).then_some(text),
                Err(error) if matches!(error.code, Code::Aborted | Code::Closed | Code::StoreCorrupt) => {
                    return Err(error);
                }
                Err(_) => None,
            };
            let Some(text) = text else {
                news.extend(delivered.remove(path).map(|_| Instruction {
                    path: path.clone(),
                    kind: ChangeKind::Deleted,
                    content: String::new(),
                    truncated: false,
                }));
                continue;
            };
            let hash = text.hash.map_or_else(|| Id::of_blob(text.content.as_bytes()), Ok)?;
            let length = text.content.encode_utf16().count();
            if delivered.get(path) == Some(&hash) {
                continue;
            }
            if length > left && left < budget {
                left = 0;
                continue;
            }
            left = left.saturating_sub(length);
            let kind = ChangeKind::between(delivered.insert(path.clone(), hash).is_some(), true);
            news.push(Instruction { path: path.clone(), kind, truncated: text.next.is_some(), content: text.content });
        }
        Ok(news)
    }
}

/// The mounts' own first, in their order, then the folders' from the outside in.
fn candidates(view: &View, folders: &BTreeSet<WorkPath>, delivered: &Delivered) -> Vec<WorkPath> {
    let roots: Vec<WorkPath> = view.gate.mounts().map(|mount| WorkPath::root(mount.name())).collect();
    let known = folders.iter().cloned().chain(delivered.keys().filter_map(WorkPath::parent));
    let mut inner: BTreeSet<WorkPath> =
        known.flat_map(|folder| folder.ancestors().chain([folder.clone()]).collect::<Vec<_>>()).collect();
    inner.retain(|folder| !roots.contains(folder));
    roots.iter().chain(&inner).flat_map(|folder| NAMES.map(|name| folder.join(name))).collect()
}
