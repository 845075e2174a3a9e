//! `ls`, `glob` and `grep`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::budget::stack;
use super::paths::Keys;
use super::reach::{Needs, Reach};
use super::tool::{Tool, ToolResult, ToolUse};
use super::words;
use crate::error::{Result, printable};
use crate::files::{Entry, EntryState, EntryType};
use crate::options::{Abortable, At, Encoded, Paged};
use crate::path::WorkPath;
use crate::search::{self, GlobOptions, GrepOptions, LsOptions, Match, Matches, PageEnd, Paths};

/// What a search returned, which may be more than the budget can show.
struct Found<'a, T> {
    items: &'a [T],
    end: &'a PageEnd,
    cursor_after: fn(&T) -> String,
}

impl<T> Found<'_, T> {
    /// What follows the first `shown` items.
    fn ending(&self, call: &ToolUse, shown: usize) -> String {
        let last = self.items[..shown].last().filter(|_| self.end.cursor.is_some() || shown < self.items.len());
        let way_on = last.map(|last| call.continuation(json!({ "cursor": (self.cursor_after)(last) })));
        stack([words::incomplete(&self.end.incomplete), way_on.unwrap_or_default()])
    }

    fn page(&self, call: &ToolUse, if_none: &str, line: impl Fn(&T) -> String) -> String {
        let body = |shown| if shown == 0 { if_none.to_owned() } else { stack(self.items[..shown].iter().map(&line)) };
        call.budget.page_of_list(self.items.len(), body, |shown| self.ending(call, shown))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LsTool {
    /// The folder. Leave it out to list the mounts.
    path: Option<String>,
    /// List everything beneath it too.
    recursive: Option<bool>,
    /// Show each file's size, and each link's target.
    stat: Option<bool>,
    /// A version or a branch, to list the folder as it was there.
    at: Option<String>,
    /// The most entries to list.
    limit: Option<usize>,
    /// From a cut result, to continue it.
    cursor: Option<String>,
}

impl Tool for LsTool {
    const NAME: &'static str = "ls";
    const NEEDS: Needs = Needs::Nothing;

    fn description(reach: &Reach) -> String {
        format!(
            "List a folder, in order of path. Folders end in \"/\". With no path, list the mounts, each with its \
             mode and the files that it holds. {}",
            reach.path_form()
        )
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let LsTool { path, recursive, stat, at, limit, cursor } = self;
        let options =
            LsOptions { recursive, stat, past: At { at }, page: Paged { limit, cursor }, ..Default::default() };
        let listing = search::ls(call, path.as_deref(), options)?;
        let found = Found {
            items: &listing.entries,
            end: &listing.end,
            cursor_after: |entry| Paths::cursor_after(&entry.path),
        };
        ToolResult::new(found.page(call, "No entries.", |entry| entry_line(entry, &call.reach)), &listing)
    }
}

fn entry_line(entry: &Entry, reach: &Reach) -> String {
    if let Some(granted) = reach.find(entry.path.as_str()) {
        return granted.line();
    }
    let stat = entry.stat.as_ref();
    let kind = match entry.kind {
        EntryType::Directory => None,
        EntryType::File => stat.map(|stat| words::size(stat.size)),
        EntryType::Symlink => Some(match stat.and_then(|stat| stat.target.as_ref()) {
            Some(target) => format!("link to {}", printable(target)),
            None => "link".to_owned(),
        }),
    };
    let state = (entry.state != EntryState::Synced).then(|| words::name(&entry.state));
    let traits = kind.into_iter().chain(state).collect::<Vec<_>>().join(", ");
    let name = words::path(&entry.path) + if entry.kind == EntryType::Directory { "/" } else { "" };
    if traits.is_empty() { name } else { format!("{name} ({traits})") }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GlobTool {
    /// Such as "src/**/*.ts", relative to `path`.
    pattern: String,
    /// The folder to search. Default: every mount.
    path: Option<String>,
    /// A version or a branch, to search the files as they were there.
    at: Option<String>,
    /// The most paths to list.
    limit: Option<usize>,
    /// From a cut result, to continue it.
    cursor: Option<String>,
}

impl Tool for GlobTool {
    const NAME: &'static str = "glob";
    const NEEDS: Needs = Needs::Nothing;
    const PLACES: Keys = Keys::with_glob("pattern");

    fn description(_: &Reach) -> String {
        "Find files by name, in order of path. `*` stops at \"/\"; `**`, `?`, `[abc]` and `{a,b}` work. Ignored files \
         are passed over."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let GlobTool { pattern, path, at, limit, cursor } = self;
        let options = GlobOptions { path, past: At { at }, page: Paged { limit, cursor }, ..Default::default() };
        let paths = search::glob(call, &pattern, options)?;
        let found = Found { items: &paths.paths, end: &paths.end, cursor_after: Paths::cursor_after };
        ToolResult::new(found.page(call, "No files match.", words::path), &paths)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GrepTool {
    /// A regular expression, as ripgrep takes it.
    pattern: String,
    /// The file or folder to search. Default: every mount.
    path: Option<String>,
    /// Search only the files that match this. With no "/", it matches names at any depth.
    glob: Option<String>,
    /// Take the pattern as plain text.
    literal: Option<bool>,
    /// Match either case.
    ignore_case: Option<bool>,
    /// Let a match span lines.
    multiline: Option<bool>,
    /// Lines to show before each match.
    context_before: Option<usize>,
    /// Lines to show after each match.
    context_after: Option<usize>,
    /// The most matches in one file.
    max_per_file: Option<usize>,
    /// Such as "gbk", where the files' encoding is not detected rightly.
    encoding: Option<String>,
    /// A version or a branch, to search the files as they were there.
    at: Option<String>,
    /// The most matches in all.
    limit: Option<usize>,
    /// From a cut result, to continue it.
    cursor: Option<String>,
}

impl Tool for GrepTool {
    const NAME: &'static str = "grep";
    const NEEDS: Needs = Needs::Nothing;
    const PLACES: Keys = Keys::with_glob("glob");

    fn description(_: &Reach) -> String {
        "Search the text of files. A match is shown as path:line:text, and context as path-line-text. There is no \
         look-around. Binary and ignored files are passed over."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let options = GrepOptions {
            path: self.path,
            past: At { at: self.at },
            page: Paged { limit: self.limit, cursor: self.cursor },
            abortable: Abortable::default(),
            glob: self.glob,
            literal: self.literal,
            ignore_case: self.ignore_case,
            multiline: self.multiline,
            context_before: self.context_before,
            context_after: self.context_after,
            max_per_file: self.max_per_file,
            encoded: Encoded { encoding: self.encoding },
            // Neighbouring matches repeat each other's context, which the page shows once.
            max_weight: Some(call.budget.0.saturating_mul(16).max(1 << 20)),
        };
        let result = search::grep(call, &call.workspace.index, &self.pattern, options)?;
        if let Some(why) = &result.skipped {
            return ToolResult::new(format!("Skipped, so nothing was searched. {why}"), &result);
        }
        let Matches { matches: items, end, .. } = &result;
        let found = Found { items, end, cursor_after: Match::cursor };
        let page = |shown| stack([with_context(&items[..shown]), found.ending(call, shown)]);
        let text = (!items.is_empty()).then(|| call.budget.most(items.len(), page)).flatten();
        let if_none = match result.glob_matches_nothing {
            true => {
                "No file matches `glob`, so nothing was searched. Write it as \"*.js\", \"*.{js,ts}\" or \"lib/**\"."
            }
            false => "No matches.",
        };
        // Where not even one match fits with its context, the context goes first.
        let text = text
            .unwrap_or_else(|| found.page(call, if_none, |found| stack(matched_lines(found).map(|(_, line)| line))));
        ToolResult::new(text, &result)
    }
}

fn matched_lines(Match { path, found }: &Match) -> impl Iterator<Item = (u64, String)> {
    let path = words::path(path);
    let mark = if found.clipped { " [clipped]" } else { "" };
    (found.line..).zip(found.text.split('\n')).map(move |(line, text)| (line, format!("{path}:{line}:{text}{mark}")))
}

/// Each line once, even where the contexts of two matches overlap.
fn with_context(matches: &[Match]) -> String {
    let mut lines = BTreeMap::<(&WorkPath, u64), String>::new();
    for hit @ Match { path, found } in matches {
        let matched: Vec<_> = matched_lines(hit).collect();
        let before = (1..found.line).rev().zip(found.before.iter().flatten().rev());
        let after = (found.line + matched.len() as u64..).zip(found.after.iter().flatten());
        for (line, text) in before.chain(after) {
            lines.entry((path, line)).or_insert_with(|| format!("{}-{line}-{text}", words::path(path)));
        }
        lines.extend(matched.into_iter().map(|(line, text)| ((path, line), text)));
    }
    stack(lines.into_values())
}
