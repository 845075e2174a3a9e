//! `AGENTS.md` and `CLAUDE.md`, delivered once each as they become relevant, and withdrawn when they go.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::checkout::Delivered;
use crate::checkout::{Actor, ChangeKind, Context, Txn, View};
use crate::error::{Code, Result};
use crate::files::{ReadOptions, read_quietly};
use crate::options::at_least_one;
use crate::path::WorkPath;
use crate::store::{Id, RunRecord};

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const DEFAULT_BUDGET: usize = 32_000;
const ATTACHMENT: &str = "instructions";

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct InstructionsOptions {
    /// The most that they may hold together. Default 32,000.
    pub max_chars: Option<usize>,
}

#[derive(Serialize, TS)]
#[ts(export)]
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

pub fn instructions(cx: &Context, options: InstructionsOptions) -> Result<Vec<Instruction>> {
    let view = cx.view()?;
    let budget = at_least_one("maxChars", options.max_chars)?.unwrap_or(DEFAULT_BUDGET);
    let run = cx.run(&view)?;
    let (folders, delivered) = {
        let mut readings = cx.checkout.readings.lock();
        let reading = readings.entry(cx.actor.clone()).or_default();
        (reading.folders.clone(), reading.delivered.clone())
    };
    let before: Delivered = match &run {
        Some(run) => view.runs()?.attachment(run, ATTACHMENT)?.unwrap_or_default(),
        None => delivered,
    };
    let mut after = before.clone();
    let news = news(cx, &candidates(&view, &folders, &before), &mut after, budget)?;
    match &run {
        Some(run) if after != before => cx.as_host().transact(|txn| txn.runs()?.attach(run, ATTACHMENT, &after))?,
        Some(_) => {}
        None => cx.checkout.readings.lock().entry(Actor::Host).or_default().delivered = after,
    }
    Ok(news)
}

/// A file that does not fit in what is left of the budget waits for the next call, which starts with it.
fn news(cx: &Context, candidates: &[WorkPath], delivered: &mut Delivered, budget: usize) -> Result<Vec<Instruction>> {
    let mut news = Vec::new();
    let mut left = budget;
    let mut read_already = BTreeSet::new();
    for path in candidates {
        let options = ReadOptions { limit_chars: Some(budget), ..Default::default() };
        let text = match read_quietly(cx, path.as_str(), options) {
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

/// The mounts' own first, in their order, then the folders' from the outside in.
fn candidates(view: &View, folders: &BTreeSet<WorkPath>, delivered: &Delivered) -> Vec<WorkPath> {
    let roots: Vec<WorkPath> = view.gate.mounts().map(|mount| WorkPath::root(mount.name())).collect();
    let known = folders.iter().cloned().chain(delivered.keys().filter_map(WorkPath::parent));
    let mut inner: BTreeSet<WorkPath> =
        known.flat_map(|folder| folder.ancestors().chain([folder.clone()]).collect::<Vec<_>>()).collect();
    inner.retain(|folder| !roots.contains(folder));
    roots.iter().chain(&inner).flat_map(|folder| NAMES.map(|name| folder.join(name))).collect()
}
