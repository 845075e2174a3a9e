//! `ls`, `glob` and `grep`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::budget::stack;
use super::paths::Keys;
use super::reach::{Needs, Reach};
use super::tool::{Call, Tool, ToolResult};
use super::words;
use crate::boundary::Incomplete;
use crate::error::{Result, printable};
use crate::path::WorkPath;
use crate::workspace::{Entry, EntryState, EntryType, Match, Matches, Paths, request};

/// What a search returned, which may be more than the budget can show.
struct Found<'a, T> {
    items: &'a [T],
    has_more: bool,
    incomplete: &'a [Incomplete],
    cursor_after: fn(&T) -> String,
}

impl<T> Found<'_, T> {
    /// What follows the first `shown` items.
    fn ending(&self, call: &Call, shown: usize) -> String {
        let last = self.items[..shown].last().filter(|_| self.has_more || shown < self.items.len());
        let way_on = last.map(|last| call.continuation(json!({ "cursor": (self.cursor_after)(last) })));
        stack([words::incomplete(self.incomplete), way_on.unwrap_or_default()])
    }

    fn page(&self, call: &Call, if_none: &str, line: impl Fn(&T) -> String) -> String {
        let body = |shown| if shown == 0 { if_none.to_owned() } else { stack(self.items[..shown].iter().map(&line)) };
        call.budget.page_of_list(self.items.len(), body, |shown| self.ending(call, shown))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ls {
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

impl Tool for Ls {
    const NAME: &'static str = "ls";
    const NEEDS: Needs = Needs::Nothing;

    fn description(reach: &Reach) -> String {
        format!(
            "List a folder, in order of path. Folders end in \"/\". With no path, list the mounts, each with its \
             mode and the files that it holds. {}",
            reach.path_form()
        )
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let Ls { path, recursive, stat, at, limit, cursor } = self;
        let listing = call.handle.ls(request::Ls { path, at, limit, cursor, recursive, stat }, call.task)?;
        let found = Found {
            items: &listing.entries,
            has_more: listing.cursor.is_some(),
            incomplete: &listing.incomplete,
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
pub struct Glob {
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

impl Tool for Glob {
    const NAME: &'static str = "glob";
    const NEEDS: Needs = Needs::Nothing;
    const PLACES: Keys = Keys::with_glob("pattern");

    fn description(_: &Reach) -> String {
        "Find files by name, in order of path. `*` stops at \"/\"; `**`, `?`, `[abc]` and `{a,b}` work. Ignored files \
         are passed over."
            .into()
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let Glob { pattern, path, at, limit, cursor } = self;
        let paths = call.handle.glob(request::Glob { pattern, path, at, limit, cursor }, call.task)?;
        let found = Found {
            items: &paths.paths,
            has_more: paths.cursor.is_some(),
            incomplete: &paths.incomplete,
            cursor_after: Paths::cursor_after,
        };
        ToolResult::new(found.page(call, "No files match.", words::path), &paths)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grep {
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

impl Tool for Grep {
    const NAME: &'static str = "grep";
    const NEEDS: Needs = Needs::Nothing;
    const PLACES: Keys = Keys::with_glob("glob");

    fn description(_: &Reach) -> String {
        "Search the text of files. A match is shown as path:line:text, and context as path-line-text. There is no \
         look-around. Binary and ignored files are passed over."
            .into()
    }

    fn run(self, call: &Call) -> Result<ToolResult> {
        let request = request::Grep {
            pattern: self.pattern,
            path: self.path,
            at: self.at,
            limit: self.limit,
            cursor: self.cursor,
            glob: self.glob,
            literal: self.literal,
            ignore_case: self.ignore_case,
            multiline: self.multiline,
            context_before: self.context_before,
            context_after: self.context_after,
            max_per_file: self.max_per_file,
            encoding: self.encoding,
            // Neighbouring matches repeat each other's context, which the page shows once.
            max_weight: Some(call.budget.0.saturating_mul(16).max(1 << 20)),
        };
        let result = call.handle.grep(request, call.task)?;
        if let Some(why) = &result.skipped {
            return ToolResult::new(format!("Skipped, so nothing was searched. {why}"), &result);
        }
        let Matches { matches: items, incomplete, .. } = &result;
        let found = Found { items, has_more: result.cursor.is_some(), incomplete, cursor_after: Match::cursor };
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
