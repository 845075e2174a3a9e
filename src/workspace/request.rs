//! The arguments of each method, as one flat object. A wrong type or an unknown key is refused with advice.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::boundary::MountConfig;
use crate::checkout::{Hashes, Preview, Settlement};
use crate::error::{Code, Error, Result};
use crate::path::quoted;
use crate::text::{Charset, MergeRules, Prefer, Sides};

const DEFAULT_LIMIT: usize = 1000;
/// Of what the store keeps: a goal, a message, a fact, or a mount's configuration.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// Of an agent's name, or a label.
pub const MAX_NAME_BYTES: usize = 4 << 10;

macro_rules! requests {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct $name { $($(#[$attribute])* pub $field: $type),* }
    )*};
}

type Text = Option<String>;
type Flag = Option<bool>;
type Number = Option<usize>;
type Resolutions = Option<BTreeMap<String, Option<String>>>;

requests! {
    Nothing {}
    Named { name: String }
    ById { id: String }
    ByPath { path: String }
    Page { limit: Number, cursor: Text }

    Read {
        path: String, at: Text, offset: Number, limit: Number, offset_chars: Number, limit_chars: Number,
        encoding: Text,
        // For a tool: stop streaming a large file once this much is read.
        #[serde(skip)] max_chars: Number,
    }
    ReadBytes { path: String, at: Text }
    ReadFromDisk { path: String, offset: Option<u64>, max_bytes: Option<u64> }
    ReadAllFromDisk { path: String, max_bytes: Option<u64> }
    Stat { path: String, hash: Flag }
    Ls { path: Text, at: Text, limit: Number, cursor: Text, recursive: Flag, stat: Flag }
    Glob { pattern: String, path: Text, at: Text, limit: Number, cursor: Text }
    Grep {
        pattern: String, path: Text, at: Text, limit: Number, cursor: Text, glob: Text,
        literal: Flag, ignore_case: Flag, multiline: Flag,
        context_before: Number, context_after: Number, max_per_file: Number, encoding: Text,
        // For a tool, which has no use for more than a page.
        #[serde(skip)] max_weight: Number,
    }
    Instructions { max_chars: Number }

    Write {
        path: String, append: Flag, mode: Option<u32>, dry_run: Flag, if_hashes: Option<Hashes>, force: Flag,
        encoding: Text,
        // For a tool, whose model is not shown line endings.
        #[serde(skip)] adopts_endings: bool,
        // For a tool, here and below: refuse a file that someone else has changed since its model saw it.
        #[serde(skip)] spares_unseen: bool,
        #[serde(default, deserialize_with = "present")] if_hash: Option<Text>,
    }
    Edit {
        path: String, old_string: String, new_string: String, replace_all: Flag, encoding: Text,
        dry_run: Flag, if_hashes: Option<Hashes>, force: Flag,
        #[serde(default, deserialize_with = "present")] if_hash: Option<Text>,
    }
    OneEdit { path: String, old_string: String, new_string: String, occurrences: Number }
    EditMany { edits: Vec<OneEdit>, dry_run: Flag, if_hashes: Option<Hashes> }
    ApplyPatch {
        patch: String, path: Text, dry_run: Flag, if_hashes: Option<Hashes>,
        // Its paths are taken as the tools take them, and it spares what is unseen.
        #[serde(skip)] is_from_model: bool,
    }
    Delete {
        path: String, recursive: Flag, dry_run: Flag, if_hashes: Option<Hashes>, force: Flag,
        #[serde(skip)] spares_unseen: bool,
        #[serde(default, deserialize_with = "present")] if_hash: Option<Text>,
    }
    Transfer {
        from: String, to: String, overwrite: Flag, dry_run: Flag, if_hashes: Option<Hashes>,
        #[serde(skip)] spares_unseen: bool,
    }

    Sync { path: Text, accept_root: Flag }
    Materialize { path: Text, force: Flag, dry_run: Flag }
    Resolve { path: String, keep: serde_json::Value }
    Checkpoint { message: Text }
    Log { at: Text, path: Text, run: Text, limit: Number, cursor: Text }
    Diff {
        from: Text, to: Text, path: Text, stat: Flag,
        // For a tool's page: the file to start with, and the bytes of patches after which to stop.
        #[serde(skip)] first_file: Text, #[serde(skip)] enough_bytes: Number,
    }
    Restore { version: String, path: Text, dry_run: Flag, if_hashes: Option<Hashes> }
    Revert {
        version: String, only: Option<Vec<String>>, prefer: Option<Prefer>, resolutions: Resolutions,
        dry_run: Flag, if_hashes: Option<Hashes>,
    }
    Undo {
        commands: Flag, only: Option<Vec<String>>, prefer: Option<Prefer>, resolutions: Resolutions,
        dry_run: Flag, if_hashes: Option<Hashes>,
    }
    CreateBranch { name: String, at: Text }
    Gc { max_bytes: Option<u64>, keep_days: Option<f64> }

    StartRun {
        id: Text, goal: Text, agent: Text, continues: Text,
        access: Option<serde_json::Value>, command_access: Option<serde_json::Value>,
    }
    Fork {
        id: Text, goal: Text, agent: Text, continues: Text, carry: Option<Vec<String>>, share: Option<Vec<String>>,
        access: Option<serde_json::Value>, command_access: Option<serde_json::Value>,
    }
    Merge { only: Option<Vec<String>>, prefer: Option<Prefer>, resolutions: Resolutions, dry_run: Flag, if_hashes: Option<Hashes> }
    Record { kind: String, text: String }

    // `max_bytes` is for a tool, whose text has less room for output.
    Exec {
        command: serde_json::Value, cwd: Text, env: Option<BTreeMap<String, String>>,
        background: Flag, detach_after_ms: Option<u64>, timeout_ms: Option<u64>, #[serde(skip)] max_bytes: Number,
    }
    JobOutput { id: String, cursor: Text, wait_ms: Option<u64>, #[serde(skip)] max_bytes: Number }
    JobStop { id: String, #[serde(skip)] max_bytes: Number }

    AddMount { mount: MountConfig }
    UpdateMount { name: String, label: Text, position: Number }
}

/// Tells a key that is null from one that is absent.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Text>, D::Error> {
    Text::deserialize(deserializer).map(Some)
}

pub fn parse<T: DeserializeOwned>(json: &str, code: Code) -> Result<T> {
    serde_json::from_str(json).or_else(|_| {
        let value =
            serde_json::from_str(json).map_err(|error| code.error(format!("The arguments are not JSON: {error}.")))?;
        from_value(value, code)
    })
}

pub fn from_value<T: DeserializeOwned>(value: serde_json::Value, code: Code) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let place = error.path().to_string();
        let problem = error.inner().to_string();
        let names: Vec<&str> = problem.split('`').skip(1).step_by(2).collect();
        code.error(match &names[..] {
            [given, known @ ..] if problem.starts_with("unknown field") => {
                let place = quoted(&place);
                let all = known.join(", ");
                match nearest(given, known.iter().copied()) {
                    Some(nearest) => format!("{place} is no known key. The nearest is `{nearest}`; all are: {all}."),
                    None if known.is_empty() => format!("{place} is no known key, and this call takes none."),
                    None => format!("{place} is no known key. All are: {all}."),
                }
            }
            [name] if problem.starts_with("missing field") && place == "." => format!("`{name}` is required."),
            _ => format!(
                "{} is wrong: {}.",
                if place == "." { "The argument".into() } else { format!("`{place}`") },
                plainly(&problem)
            ),
        })
    })
}

/// The name that `given` is a slip for, if any is near enough to be of help.
pub fn nearest<'a>(given: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let start: String = given.chars().take(64).flat_map(char::to_lowercase).collect();
    let likeness = names.map(|name| (strsim::jaro_winkler(&name.to_lowercase(), &start), name));
    likeness.filter(|(likeness, _)| *likeness > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// serde's words, in JavaScript's terms, and without all of a long value.
fn plainly(problem: &str) -> String {
    let problem = ["usize", "u64", "u32"].iter().fold(problem.to_owned(), |text, rust| {
        text.replace(&format!("expected {rust}"), "expected a whole number from 0")
    });
    let problem = problem.replace("expected f64", "expected a number").replace("sequence", "list");
    let problem = problem
        .split_once("expected struct")
        .map_or(problem.clone(), |(start, _)| format!("{start}expected an object"));
    match problem.rsplit_once(", expected").filter(|(found, _)| found.len() > 200) {
        Some((_, expected)) => format!("expected{expected}"),
        None => problem,
    }
}

pub fn limit(limit: Number) -> Result<usize> {
    at_least_one("limit", limit).map(|limit| limit.unwrap_or(DEFAULT_LIMIT))
}

pub fn at_least_one(name: &str, value: Number) -> Result<Number> {
    match value {
        Some(0) => Err(Code::InvalidArgument.error(format!("`{name}` must be at least 1."))),
        value => Ok(value),
    }
}

pub fn check_length(key: &str, text: Option<&str>, max_bytes: usize) -> Result<()> {
    match text.filter(|text| text.len() > max_bytes) {
        Some(_) => {
            Err(Code::TooLarge.error(format!("`{key}` is over the limit of {} KiB. Shorten it.", max_bytes >> 10)))
        }
        None => Ok(()),
    }
}

pub fn charset(label: &Text) -> Result<Option<Charset>> {
    label.as_deref().map(Charset::parse).transpose()
}

pub fn bad_cursor(cursor: &str) -> Error {
    Code::InvalidArgument
        .error(format!("{} is no cursor of this call. Pass the `cursor` of its last result.", quoted(cursor)))
}

pub fn guard(dry_run: Flag, if_hashes: &Option<Hashes>) -> Preview {
    Preview { dry_run: dry_run == Some(true), if_hashes: if_hashes.clone(), lists_all: true }
}

pub fn settlement(sides: Sides, prefer: Option<Prefer>, resolutions: &Resolutions) -> Settlement {
    Settlement::new(MergeRules { sides, prefer }, resolutions.clone())
}
