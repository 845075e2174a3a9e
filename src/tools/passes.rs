//! `sync` and `materialize`, for an actor whose changes are drafts.

use schemars::JsonSchema;
use serde::Deserialize;

use super::budget::stack;
use super::reach::{Needs, Reach};
use super::tool::{Tool, ToolResult, ToolUse};
use super::words;
use crate::error::Result;
use crate::history::{ToolPass, materialize_for_tool, sync_for_tool};

/// `done` says what became of the files that changed.
fn report(call: &ToolUse, done: &str, ToolPass { pass, diffs, before }: ToolPass) -> Result<ToolResult> {
    let files = words::count(pass.changes.len(), "file");
    let outcome = match call.is_dry_run() {
        true => format!("Dry run: nothing was changed. {files} would be {done}."),
        false => format!("{files} {done}."),
    };
    let advice = (!pass.conflicts.is_empty()).then(|| {
        format!("{} with the disk: ask the user to resolve that.", words::count(pass.conflicts.len(), "conflict"))
    });
    let heading = stack([
        outcome,
        advice.unwrap_or_default(),
        words::adjacent(&pass.adjacent),
        words::incomplete(&pass.incomplete),
        words::passed_over(&pass.passed_over),
    ]);
    let lines: Vec<String> =
        pass.conflicts.iter().map(words::conflict).chain(pass.changes.iter().map(words::change)).collect();
    Ok(ToolResult { diffs, before, ..ToolResult::new(call.budget.summary(&heading, &lines), &pass)? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SyncTool {
    /// Only this file or folder.
    path: Option<String>,
}

impl Tool for SyncTool {
    const NAME: &'static str = "sync";
    const NEEDS: Needs = Needs::Drafts;

    fn description(_: &Reach) -> String {
        "Take what others changed on disk into history, merging it with your drafts. It never drops a draft, and \
         never writes to disk."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let pass = sync_for_tool(call, self.path.as_deref(), &call.preview)?;
        report(call, "taken in from disk", pass)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MaterializeTool {
    /// Only this file or folder.
    path: Option<String>,
}

impl Tool for MaterializeTool {
    const NAME: &'static str = "materialize";
    const NEEDS: Needs = Needs::Drafts;

    fn description(reach: &Reach) -> String {
        format!(
            "Write drafts to disk. A file in conflict with the disk is left as it is, and reported. {}",
            reach.write_rules()
        )
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let pass = materialize_for_tool(call, self.path.as_deref(), &call.preview)?;
        report(call, "written to disk", pass)
    }
}
