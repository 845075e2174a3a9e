//! `AGENTS.md` and `CLAUDE.md`, delivered once each as they become relevant, and withdrawn when they go.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::rejections::{self, Rejection, Told};
use crate::checkout::{Actor, ChangeKind, Context, Delivered, Txn, View};
use crate::error::{Code, Result};
use crate::files::{ReadOptions, read_quietly};
use crate::options::at_least_one;
use crate::path::WorkPath;
use crate::store::{Id, RunRecord};

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const DEFAULT_BUDGET: usize = 32_000;
const REJECTION_LEAD: &str =
    "Somebody has undone or changed lines that you wrote earlier. Do not put yours back unless you are asked to.";
const ATTACHMENT: &str = "instructions";

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct InstructionsOptions {
    /// The most that they may hold together. Default 32,000.
    pub max_chars: Option<usize>,
}

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Instruction {
    path: WorkPath,
    kind: ChangeKind,
    content: String,
    truncated: bool,
    /// This is no instruction file. Somebody has undone or changed lines that the conversation wrote in `path`, and
    /// `content` says so, with the diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(type = "true", optional)]
    rejected: Option<bool>,
}

pub(super) fn inherit(txn: &mut Txn, earlier: &RunRecord, run: &RunRecord) -> Result<()> {
    for name in [ATTACHMENT, rejections::ATTACHMENT] {
        let attached: Option<serde_json::Value> = txn.runs()?.attachment(earlier, name)?;
        attached.map(|attached| txn.runs()?.attach(run, name, &attached)).transpose()?;
    }
    Ok(())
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
    let mut news = news(cx, &candidates(&view, &folders, &before), &mut after, budget)?;
    match &run {
        Some(run) if after != before => cx.as_host().transact(|txn| txn.runs()?.attach(run, ATTACHMENT, &after))?,
        Some(_) => {}
        None => cx.checkout.readings.lock().entry(Actor::Host).or_default().delivered = after,
    }
    if let Some(run) = run {
        tell_of_rejections(cx, &view, &run, &mut news, budget)?;
    }
    Ok(news)
}

/// What does not fit in the budget waits for the next call.
fn tell_of_rejections(
    cx: &Context,
    view: &View,
    run: &RunRecord,
    news: &mut Vec<Instruction>,
    budget: usize,
) -> Result<()> {
    let standing = rejections::standing(view, run)?;
    if run.continues.is_none() && standing.1 == 0 {
        return Ok(());
    }
    let before: Told = view.runs()?.attachment(run, rejections::ATTACHMENT)?.unwrap_or_default();
    let mut told = Told { finished_for: Some(standing), ..before.clone() };
    let mut left = budget.saturating_sub(news.iter().map(|it| it.content.encode_utf16().count()).sum());
    for Rejection { path, told: (count, now), patch } in rejections::rejections(view, run, &before, &cx.task)? {
        if let Some(patch) = patch {
            let mut content = format!("{REJECTION_LEAD}\n{patch}");
            let truncated = content.len() > left;
            if truncated && !news.is_empty() {
                told.finished_for = None;
                continue;
            }
            content.truncate(content.floor_char_boundary(left));
            left -= content.len();
            // Never `deleted`, which withdraws an instruction file.
            news.push(Instruction {
                path: path.clone(),
                kind: ChangeKind::Modified,
                content,
                truncated,
                rejected: Some(true),
            });
        }
        told.files.insert(path, (count, now));
    }
    if told == before {
        Ok(())
    } else {
        cx.as_host().transact(|txn| txn.runs()?.attach(run, rejections::ATTACHMENT, &told))
    }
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
                rejected: None,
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
        news.push(Instruction {
            path: path.clone(),
            kind,
            truncated: text.next.is_some(),
            content: text.content,
            rejected: None,
        });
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
