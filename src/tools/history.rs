//! `status`, `log`, `diff` and `record`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::budget::stack;
use super::reach::{Needs, Reach};
use super::tool::{Tool, ToolResult, ToolUse};
use super::words;
use crate::api;
use crate::checkout::{Actor, FileDiff, Version};
use crate::error::{Result, printable};
use crate::forks::diff_of_fork;
use crate::history::{self, DiffOptions, LogOptions, VersionDiffOptions, check_hashes};
use crate::options::{At, Hashes, Paged};
use crate::path::quoted;
use crate::runs::{self, RunSummary, diff_of_runs};
use crate::text::count_units;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StatusTool {
    /// From a cut result, to continue it.
    offset_chars: Option<usize>,
}

impl Tool for StatusTool {
    const NAME: &'static str = "status";
    const NEEDS: Needs = Needs::Nothing;

    fn description(_: &Reach) -> String {
        "Show each mount with its drafts and conflicts, and what the latest run wrote. `wrote` counts a \
         run's facts by kind: one for each file in each change, and one for each decision or note. This is not `git status`."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let status = api::status(call)?;
        let own = call.reach.run.as_ref();
        let latest = status.last_run.as_ref().filter(|latest| own.is_none_or(|own| own.id != latest.id));
        let mut lines = Vec::from_iter(own.map(|run| run_line("This run", run)));
        lines.extend(latest.map(|run| run_line("Latest run", run)));
        for mount in &status.mounts {
            let name =
                call.reach.find(&mount.info.name).map_or_else(|| mount.info.name.clone(), |granted| granted.line());
            lines.push(format!("{name}: {} in history", words::count(mount.file_count, "file")));
            lines.extend(mount.conflicts.iter().map(|conflict| format!("  {}", words::conflict(conflict))));
            lines.extend(mount.drafts.iter().map(|draft| format!("  draft: {}", words::change(draft))));
        }
        let way_on = |offset| call.continuation(json!({ "offsetChars": offset }));
        ToolResult::new(call.budget.page_of_text(&stack(lines), self.offset_chars.unwrap_or(0), way_on), &status)
    }
}

fn run_line(title: &str, run: &RunSummary) -> String {
    let tally: Vec<String> =
        run.wrote.iter().map(|tally| format!("{} {}", tally.count, words::name(&tally.kind))).collect();
    let goal = run.goal.as_deref().map(|goal| format!(", goal {}", quoted(goal))).unwrap_or_default();
    let state = match (run.undone_by, run.ended_at) {
        (Some(_), _) => "undone",
        (_, Some(_)) => "ended",
        _ => "open",
    };
    let wrote = if tally.is_empty() { "nothing".to_owned() } else { tally.join(", ") };
    format!("{title} {} ({state}{goal}) wrote: {wrote}", printable(&run.id))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogTool {
    /// Only the versions that changed this file or folder.
    path: Option<String>,
    /// Only the versions of the run with this id.
    run: Option<String>,
    /// The version or branch to start from. Default: the present.
    at: Option<String>,
    /// The most versions to list.
    limit: Option<usize>,
    /// From a cut result, to continue it.
    cursor: Option<String>,
}

impl Tool for LogTool {
    const NAME: &'static str = "log";
    const NEEDS: Needs = Needs::History;

    fn description(_: &Reach) -> String {
        "List the workspace's versions, newest first: id, age, source and message. They are not git's commits. An id \
         works in `diff`, and as `at` in `read`."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let LogTool { path, run, at, limit, cursor } = self;
        let options = LogOptions { path, run, past: At { at }, page: Paged { limit, cursor }, ..Default::default() };
        let log = history::log(call, options)?;
        let lines: Vec<String> = log.versions.iter().map(version_line).collect();
        let body = |shown| if shown == 0 { "No versions.".to_owned() } else { stack(&lines[..shown]) };
        let way_on = |shown: usize| {
            let next = log.versions.get(shown).map(|version| version.id).or(log.cursor);
            next.map(|next| call.continuation(json!({ "cursor": next }))).unwrap_or_default()
        };
        ToolResult::new(call.budget.page_of_list(lines.len(), body, way_on), &log)
    }
}

fn version_line(Version { id, time, source, message, run, .. }: &Version) -> String {
    let run = run.as_ref().map(|run| format!(" (run {run})")).unwrap_or_default();
    printable(&format!("{} {} {}: {message}{run}", words::version(*id), words::age(*time), words::name(source)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DiffTool {
    /// The earlier version, from `log`.
    from: Option<String>,
    /// The later one. Default: the present.
    to: Option<String>,
    /// Only this file or folder.
    path: Option<String>,
    /// Only count the lines that changed in each file.
    stat: Option<bool>,
    /// From a cut result, to continue it.
    cursor: Option<String>,
    /// From a cut result too.
    offset_chars: Option<usize>,
}

impl Tool for DiffTool {
    const NAME: &'static str = "diff";
    const NEEDS: Needs = Needs::History;

    fn description(reach: &Reach) -> String {
        let own = if reach.is_run { " With no `from`, show your own changes." } else { "" };
        format!("Show what changed since a version, or between two, as a unified diff. `log` lists the versions.{own}")
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        const MOST_BYTES_PER_UNIT: usize = 3;
        let DiffTool { from, to, path, stat, cursor, offset_chars } = self;
        let mut offset = offset_chars.unwrap_or(0);
        // A run's own diff is not between two fixed versions, so it can change between pages. The cursor also
        // identifies the file's part as it was shown.
        let (shown_part, cursor) = match cursor.as_deref().and_then(|cursor| cursor.split_once(':')) {
            Some((part, path)) if !part.contains('/') => (Some(part.to_owned()), Some(path.to_owned())),
            _ => (None, cursor),
        };
        let enough_bytes = Some(offset.saturating_add(call.budget.0).saturating_mul(MOST_BYTES_PER_UNIT));
        let is_own = from.is_none() && to.is_none() && call.reach.run.is_some();
        let options = DiffOptions { path, stat, first_file: cursor, enough_bytes, ..Default::default() };
        let between = |from: &Option<String>, to: &Option<String>| {
            history::diff(call, from.as_deref(), VersionDiffOptions { to: to.clone(), diff: options.clone() })
        };
        let mut diffs = match call.actor {
            Actor::Run(_) if is_own => diff_of_runs(call, &[call.own_run(&call.view()?)?.id], options.clone())?,
            Actor::Fork(_) if is_own => diff_of_fork(call, options.clone())?,
            _ => between(&from, &to)?,
        };
        let mut way_on = json!({});
        let mut texts = texts_of(&diffs);
        if !is_own && (offset > 0 || !call.budget.fits(&texts.concat())) {
            // Pages are cut from the diff of two fixed versions, so a change between two calls shifts nothing.
            let fixed_from = Some(pinned(call, from.as_ref())?);
            let fixed_to = Some(pinned(call, to.as_ref())?);
            way_on = json!({ "from": fixed_from, "to": fixed_to });
            if fixed_from != from || fixed_to != to {
                diffs = between(&fixed_from, &fixed_to)?;
                texts = texts_of(&diffs);
            }
        }
        let has_shifted = shown_part.is_some_and(|shown| Some(shown) != diffs.first().map(fingerprint));
        if has_shifted {
            offset = 0;
        }
        let lengths: Vec<usize> = texts.iter().map(|text| count_units(text)).collect();
        // The next page starts from its own file, and does none of this one's work again.
        let continuation = |mut offset: usize| {
            let mut way_on = way_on.clone();
            for (diff, length) in diffs.iter().zip(&lengths) {
                way_on["cursor"] =
                    if is_own { json!(format!("{}:{}", fingerprint(diff), diff.path)) } else { json!(diff.path) };
                let Some(left) = offset.checked_sub(*length) else { break };
                offset = left;
            }
            way_on["offsetChars"] = json!(offset);
            call.continuation(way_on)
        };
        ToolResult::new(call.budget.page_of_text(&texts.concat(), offset, continuation), &diffs)
    }
}

fn fingerprint(diff: &FileDiff) -> String {
    format!("{:08x}", crc32fast::hash(diff.patch.as_bytes()))
}

/// The id that a name, or the present, stands for now.
fn pinned(call: &ToolUse, name: Option<&String>) -> Result<String> {
    let page = Paged { limit: Some(1), cursor: None };
    let log = history::log(call, LogOptions { past: At { at: name.cloned() }, page, ..Default::default() })?;
    Ok(log.versions.first().map(|version| words::version(version.id)).unwrap_or_default())
}

fn texts_of(diffs: &[FileDiff]) -> Vec<String> {
    let text = |diff: &FileDiff| {
        let counts = if diff.binary { String::new() } else { format!(" (+{} -{})", diff.added, diff.removed) };
        let summary = || format!("{} {}{counts}\n", words::name(&diff.kind), words::path(&diff.path));
        if diff.patch.is_empty() { summary() } else { diff.patch.clone() }
    };
    match diffs {
        [] => vec!["No differences in the workspace's history, which is not git's.".to_owned()],
        _ => diffs.iter().map(text).collect(),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordTool {
    /// A choice that you made, or anything else worth keeping.
    kind: Kind,
    /// What to keep.
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Decision,
    Note,
}

impl Tool for RecordTool {
    const NAME: &'static str = "record";
    const NEEDS: Needs = Needs::Run;

    fn description(_: &Reach) -> String {
        "Keep a decision or a note with this run, for whoever reviews or resumes it. It changes no file.".into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let kind = words::name(&self.kind);
        if call.preview.if_hashes.is_some() {
            check_hashes(call, &call.preview)?;
        }
        if call.is_dry_run() {
            let text = format!("Dry run: the {kind} was not recorded.");
            return Ok(ToolResult {
                text,
                diffs: Some(Vec::new()),
                before: Some(Hashes::default()),
                ..ToolResult::default()
            });
        }
        let text = format!("Recorded the {kind}.");
        runs::record(call, &kind, &self.text)?;
        Ok(ToolResult { text, ..ToolResult::default() })
    }
}
