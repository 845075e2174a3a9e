//! `status`, `log`, `diff` and `record`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::budget::stack;
use super::reach::{Needs, Reach};
use super::tool::{Call, Tool, ToolResult};
use super::words;
use crate::error::{Code, Result};
use crate::path::{printable, quoted};
use crate::sync::{FileDiff, Hashes};
use crate::workspace::{RunSummary, Version, request};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Status {
    /// From a cut result, to continue it.
    offset_chars: Option<usize>,
}

impl Tool for Status {
    const NAME: &'static str = "status";
    const NEEDS: Needs = Needs::Nothing;

    fn description(_: &Reach) -> String {
        "Show each mount with its drafts and conflicts, and what the latest run wrote. `wrote` counts a \
         run's facts by kind: one for each file in each change, and one for each decision or note. This is not `git status`."
            .into()
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let (status, own) = (call.handle.status(request::Nothing {}, call.task)?, call.reach.run.as_ref());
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
pub struct Log {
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

impl Tool for Log {
    const NAME: &'static str = "log";
    const NEEDS: Needs = Needs::History;

    fn description(_: &Reach) -> String {
        "List the workspace's versions, newest first: id, age, source and message. They are not git's commits. An id \
         works in `diff`, and as `at` in `read`."
            .into()
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let Log { path, run, at, limit, cursor } = self;
        let log = call.handle.log(request::Log { at, path, run, limit, cursor }, call.task)?;
        let lines: Vec<String> = log.versions.iter().map(version_line).collect();
        let body = |shown| if shown == 0 { "No versions.".to_owned() } else { stack(&lines[..shown]) };
        let way_on = |shown: usize| {
            let next = log.versions.get(shown).map(|version| version.id).or(log.cursor);
            next.map(|next| call.continuation(json!({ "cursor": next }))).unwrap_or_default()
        };
        ToolResult::new(call.budget.page_of_list(lines.len(), body, way_on), &log)
    }
}

fn version_line(Version { id, time, source, message, run }: &Version) -> String {
    let run = run.as_ref().map(|run| format!(" (run {run})")).unwrap_or_default();
    printable(&format!("{} {} {}: {message}{run}", words::version(*id), words::age(*time), words::name(source)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Diff {
    /// The earlier version, from `log`.
    from: Option<String>,
    /// The later one. Default: the present.
    to: Option<String>,
    /// Only this file or folder.
    path: Option<String>,
    /// From a cut result, to continue it.
    offset_chars: Option<usize>,
}

impl Tool for Diff {
    const NAME: &'static str = "diff";
    const NEEDS: Needs = Needs::History;

    fn description(reach: &Reach) -> String {
        let own = if reach.run.is_some() { " With no `from`, show your own changes." } else { "" };
        format!("Show what changed since a version, or between two, as a unified diff. `log` lists the versions.{own}")
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let Diff { from, to, path, offset_chars } = self;
        let from = match from {
            Some(from) => from,
            None if call.reach.run.is_some() && to.is_none() => return own_changes(call, path, offset_chars),
            None => return Err(Code::InvalidArgument.error("`from` is required. `log` lists the versions.")),
        };
        let diff = |from, to| call.handle.diff(request::Diff { from, to, path: path.clone() }, call.task);
        let diffs = diff(from.clone(), to.clone())?;
        let text = patches(&diffs);
        if offset_chars.is_none() && call.budget.fits(&text) {
            return ToolResult::new(text, &diffs);
        }
        // Pages are cut from the diff of two fixed versions, so a change between two calls shifts nothing.
        let (start, end) = (pinned(call, Some(&from))?, pinned(call, to.as_ref())?);
        let diffs =
            if (&start, Some(&end)) == (&from, to.as_ref()) { diffs } else { diff(start.clone(), Some(end.clone()))? };
        let way_on = |offset| call.continuation(json!({ "from": start, "to": end, "offsetChars": offset }));
        ToolResult::new(call.budget.page_of_text(&patches(&diffs), offset_chars.unwrap_or(0), way_on), &diffs)
    }
}

fn own_changes(call: &Call, path: Option<String>, offset_chars: Option<usize>) -> Result<ToolResult> {
    let mut diffs = call.handle.run_diff(request::Nothing {}, call.task)?;
    if let Some(given) = path.filter(|given| !given.is_empty()) {
        let scope = call.handle.view()?.gate.judge_by_name(&given, |_| true)?;
        diffs.retain(|diff| diff.path.is_within(&scope));
    }
    let way_on = |offset| call.continuation(json!({ "offsetChars": offset }));
    ToolResult::new(call.budget.page_of_text(&patches(&diffs), offset_chars.unwrap_or(0), way_on), &diffs)
}

/// The id that a name, or the present, stands for now.
fn pinned(call: &Call, name: Option<&String>) -> Result<String> {
    let log = call.handle.log(request::Log { at: name.cloned(), limit: Some(1), ..Default::default() }, call.task)?;
    Ok(log.versions.first().map(|version| words::version(version.id)).unwrap_or_default())
}

fn patches(diffs: &[FileDiff]) -> String {
    let patch = |diff: &FileDiff| match diff.patch.is_empty() {
        true => format!("{} {}\n", words::name(&diff.kind), words::path(&diff.path)),
        false => diff.patch.clone(),
    };
    if diffs.is_empty() { "No differences.".to_owned() } else { diffs.iter().map(patch).collect() }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Record {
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

impl Tool for Record {
    const NAME: &'static str = "record";
    const NEEDS: Needs = Needs::Run;

    fn description(_: &Reach) -> String {
        "Keep a decision or a note with this run, for whoever reviews or resumes it. It changes no file.".into()
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let kind = words::name(&self.kind);
        if call.if_hashes.is_some() {
            call.handle.check_hashes(&call.guard(), call.task)?;
        }
        if call.is_dry_run() {
            let text = format!("Dry run: the {kind} was not recorded.");
            return Ok(ToolResult {
                text,
                diffs: Some(Vec::new()),
                before: Some(Hashes::new()),
                ..ToolResult::default()
            });
        }
        let text = format!("Recorded the {kind}.");
        call.handle.record(request::Record { kind, text: self.text }, call.task)?;
        Ok(ToolResult { text, ..ToolResult::default() })
    }
}
