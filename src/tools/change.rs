//! The tools that change files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::budget::stack;
use super::describe::size_limits;
use super::elide::refuse_marks;
use super::paths::{Keys, namesake_note};
use super::reach::{Needs, Reach};
use super::tool::{Tool, ToolResult, ToolUse};
use super::words;
use crate::checkout::Receipt;
use crate::error::Result;
use crate::files::{self, DeleteOptions, EditOptions, Edited, PatchOptions, TransferOptions, WriteOptions};
use crate::options::Encoded;
use crate::store::Id;

/// `details` are sentences on what the tool did, beyond which files changed.
fn report(call: &ToolUse, receipt: &Receipt, details: &str, data: &impl Serialize) -> Result<ToolResult> {
    let outcome = match (call.is_dry_run(), receipt.changes.is_empty(), receipt.on_disk) {
        (true, ..) => "Dry run: nothing was changed.",
        (_, true, _) => "Done, and no file differs.",
        (_, _, true) => "Done.",
        (_, _, false) => "Done as a draft: `materialize` writes it to disk.",
    };
    let doubt = call.view().ok().and_then(|view| namesake_note(&view, &receipt.changes)).unwrap_or_default();
    let heading = stack([format!("{outcome} {details}").trim_end(), &doubt, &words::passed_over(&receipt.passed_over)]);
    let lines: Vec<String> = receipt.changes.iter().map(words::change).collect();
    let result = ToolResult::new(call.budget.summary(&heading, &lines), data)?;
    Ok(ToolResult { diffs: receipt.diffs.clone(), before: receipt.before.clone(), ..result })
}

fn report_edits(call: &ToolUse, edited: &Edited, hash: Option<Id>, data: &impl Serialize) -> Result<ToolResult> {
    let hash = hash.map(|hash| format!(", hash {hash}")).unwrap_or_default();
    let count =
        (edited.replacements > 0).then(|| format!("{}{hash}.", words::count(edited.replacements, "replacement")));
    let is_idle = edited.replacements > 0 && edited.receipt.changes.is_empty();
    let idle =
        is_idle.then(|| "An edit keeps line endings. To change those, use `write` with `exactEndings`.".to_owned());
    let details: Vec<&str> = [&count, &edited.note, &idle].into_iter().flatten().map(String::as_str).collect();
    report(call, &edited.receipt, &details.join(" "), data)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WriteTool {
    /// The file.
    path: String,
    /// Its whole new text.
    content: String,
    /// Add `content` to the end instead.
    append: Option<bool>,
    /// Use the line endings in `content`, even if the file has CRLF.
    exact_endings: Option<bool>,
    /// The one that you gave to `read`, or another to convert the file to.
    encoding: Option<String>,
    /// The hash that `read` gave, to be refused if the file has changed since.
    if_hash: Option<String>,
}

impl Tool for WriteTool {
    const NAME: &'static str = "write";
    const NEEDS: Needs = Needs::Writing;

    fn description(reach: &Reach) -> String {
        format!(
            "Create or replace a text file. Missing folders are made, and an existing file keeps its encoding and its \
             line endings. To change part of a file, use `edit`. {} {}",
            reach.write_rules(),
            size_limits(reach)
        )
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        refuse_marks(&self.content)?;
        let options = WriteOptions {
            append: self.append,
            guard: call.guard(self.if_hash),
            encoded: Encoded { encoding: self.encoding },
            mode: None,
            adopts_endings: self.exact_endings != Some(true),
        };
        let written = files::write(call, &self.path, &self.content, options)?;
        let endings = if written.has_adopted_endings { " Its CRLF line endings were kept." } else { "" };
        let details = format!("{}, hash {}.{endings}", words::size(written.size as u64), written.hash);
        report(call, &written.receipt, &details, &written)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EditTool {
    /// The file.
    path: String,
    /// The exact text to replace, without the line numbers that `read` adds.
    old_string: String,
    /// The text to put there, taken literally.
    new_string: String,
    /// Replace every match.
    replace_all: Option<bool>,
    /// The one that you gave to `read`, if any.
    encoding: Option<String>,
    /// The hash that `read` gave, to be refused if the file has changed since.
    if_hash: Option<String>,
}

impl Tool for EditTool {
    const NAME: &'static str = "edit";
    const NEEDS: Needs = Needs::Writing;

    fn description(reach: &Reach) -> String {
        format!(
            "Replace text in a file. `oldString` must match exactly once, unless `replaceAll` is set. LF and CRLF \
             match each other. {}",
            reach.write_rules()
        )
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        refuse_marks(&self.new_string)?;
        let options = EditOptions {
            replace_all: self.replace_all,
            guard: call.guard(self.if_hash),
            encoded: Encoded { encoding: self.encoding },
        };
        let file = files::edit(call, &self.path, &self.old_string, &self.new_string, options)?;
        report_edits(call, &file.edited, Some(file.hash), &file)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditManyTool {
    /// The edits, in any files.
    edits: Vec<OneEdit>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct OneEdit {
    /// The file.
    path: String,
    /// The exact text to replace.
    old_string: String,
    /// The text to put there, taken literally.
    new_string: String,
    /// How often `oldString` must match. Default 1.
    occurrences: Option<usize>,
}

impl Tool for EditManyTool {
    const NAME: &'static str = "edit_many";
    const NEEDS: Needs = Needs::Writing;

    fn description(_: &Reach) -> String {
        "Make several edits at once: all of them, or none. Each is matched against the original text, not the result \
         of another, and they must not overlap."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        self.edits.iter().try_for_each(|edit| refuse_marks(&edit.new_string))?;
        let edits = self.edits.into_iter().map(|OneEdit { path, old_string, new_string, occurrences }| files::Edit {
            path,
            old_string,
            new_string,
            occurrences,
        });
        let edited = files::edit_many(call, &edits.collect::<Vec<_>>(), call.preview.clone())?;
        report_edits(call, &edited, None, &edited)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPatchTool {
    /// The text of the patch.
    patch: String,
    /// The folder that the patch's paths are relative to. Without it, they are as for the other tools.
    path: Option<String>,
}

impl Tool for ApplyPatchTool {
    const NAME: &'static str = "apply_patch";
    const NEEDS: Needs = Needs::Writing;

    fn description(_: &Reach) -> String {
        "Apply a unified diff, or a patch in the \"*** Begin Patch\" form: all of it, or none. It may create, change, \
         rename and delete files. Hunks are placed by their context, not their line numbers."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let ApplyPatchTool { patch, path } = self;
        refuse_marks(&patch)?;
        let edited = files::apply_patch(call, &patch, PatchOptions { path, preview: call.preview.clone() })?;
        report_edits(call, &edited, None, &edited)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeleteTool {
    /// The file or folder.
    path: String,
    /// Needed for a folder that is not empty.
    recursive: Option<bool>,
    /// The hash that `read` gave, to be refused if the file has changed since.
    if_hash: Option<String>,
}

impl Tool for DeleteTool {
    const NAME: &'static str = "delete";
    const NEEDS: Needs = Needs::Writing;

    fn description(reach: &Reach) -> String {
        let unkept = reach.writable().filter(|granted| !granted.mount.has_history());
        match &unkept.map(|granted| granted.mount.name()).collect::<Vec<_>>()[..] {
            [] => "Delete a file or a folder. Files that history could not give back are left, and counted.".into(),
            names => format!("Delete a file or a folder. In {}, that cannot be undone.", names.join(", ")),
        }
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let options = DeleteOptions { recursive: self.recursive, guard: call.guard(self.if_hash) };
        let receipt = files::delete(call, &self.path, options)?;
        report(call, &receipt, "", &receipt)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveTool {
    /// The file or folder.
    from: String,
    /// Its whole new path.
    to: String,
    /// Replace a file that is there already.
    overwrite: Option<bool>,
}

impl Tool for MoveTool {
    const NAME: &'static str = "move";
    const NEEDS: Needs = Needs::Writing;
    const PLACES: Keys = Keys::paths(&["from", "to"]);

    fn description(_: &Reach) -> String {
        "Move or rename a file or a folder. Missing folders are made.".into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let MoveTool { from, to, overwrite } = self;
        let receipt =
            files::move_entry(call, &from, &to, TransferOptions { overwrite, preview: call.preview.clone() })?;
        report(call, &receipt, "", &receipt)
    }
}
