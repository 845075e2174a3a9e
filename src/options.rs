//! The options that several methods share, and the checks that they share.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use ts_rs::TS;

use crate::error::{Code, Error, Result};
use crate::path::quoted;
use crate::text::{Charset, Prefer};

const DEFAULT_LIMIT: usize = 1000;
/// The limit for a text that the store keeps: a goal, a message, a fact, or a mount's configuration.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// The limit for an agent's name, or a label.
pub const MAX_NAME_BYTES: usize = 4 << 10;

/// Stands for a signal or a function. The wrapper sees to those, so only their types are declared here.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct InJavaScript;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Abortable {
    /// Ends the call with `aborted`, leaving nothing half done.
    #[ts(type = "AbortSignal", optional)]
    pub signal: Option<InJavaScript>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Progress {
    /// Called now and then, and never after the promise settles. `total` is absent while it is unknown.
    #[ts(type = "(progress: { done: number; total?: number }) => void", optional)]
    pub on_progress: Option<InJavaScript>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Streaming {
    /// Gets all of a command's output as it comes, after it has become a job too.
    #[ts(type = "(chunk: string, stream: 'stdout' | 'stderr') => void", optional)]
    pub on_output: Option<InJavaScript>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Paged {
    /// The most items to return. Default 1,000; may be Infinity.
    pub limit: Option<usize>,
    /// Goes on from a result that was cut.
    pub cursor: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct At {
    /// A version id or a branch name, to use in place of the present.
    pub at: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Encoded {
    /// A WHATWG label, such as 'gbk' or 'windows-1251', to use in place of detection.
    pub encoding: Option<String>,
}

/// Content hashes (git blob ids) by path; null for an absent file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
#[ts(export, type = "Record<string, string | null>")]
pub struct Hashes(pub BTreeMap<String, Option<String>>);

/// For an approval prompt: show a dry run's `diffs`, then call again with its `before` as `ifHashes`.
#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Preview {
    /// Changes nothing, and returns `diffs` and `before`.
    pub dry_run: Option<bool>,
    /// Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
    /// only the listed paths are checked.
    pub if_hashes: Option<Hashes>,
    #[serde(flatten)]
    pub abortable: Abortable,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Guard {
    /// `ifHashes` for the one path. Null asks that the file be absent.
    #[serde(default, deserialize_with = "present")]
    pub if_hash: Option<Option<String>>,
    /// Goes on although history cannot keep what is lost, as with an oversize file.
    pub force: Option<bool>,
    #[serde(flatten)]
    pub preview: Preview,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct MergeOptions {
    /// Only these files or folders. An empty list means none.
    pub only: Option<Vec<String>>,
    /// Only these hunks, by their ids from `diff({ hunks: true })`. An id that no longer fits is `stale`.
    pub hunks: Option<Vec<String>>,
    /// Settles each conflicting hunk (or whole file, if it is no text) for what is there or what this call brings.
    #[ts(inline)]
    pub prefer: Option<Prefer>,
    /// The final content of conflicting files; null deletes. Guard it with `ifHashes`, from each `currentHash`.
    #[ts(type = "Record<string, string | null>", optional)]
    pub resolutions: Option<BTreeMap<String, Option<String>>>,
    #[serde(flatten)]
    pub preview: Preview,
}

impl Paged {
    pub fn limit(&self) -> Result<usize> {
        at_least_one("limit", self.limit).map(|limit| limit.unwrap_or(DEFAULT_LIMIT))
    }
}

impl Encoded {
    pub fn charset(&self) -> Result<Option<Charset>> {
        self.encoding.as_deref().map(Charset::parse).transpose()
    }
}

impl Preview {
    pub fn is_dry_run(&self) -> bool {
        self.dry_run == Some(true)
    }
}

/// Tells a key that is null from one that is absent.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

pub fn at_least_one(name: &str, value: Option<usize>) -> Result<Option<usize>> {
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

pub fn bad_cursor(cursor: &str) -> Error {
    Code::InvalidArgument
        .error(format!("{} is no cursor of this call. Pass the `cursor` of its last result.", quoted(cursor)))
}

pub fn days(days: f64, code: Code) -> Result<f64> {
    if days >= 0.0 { Ok(days) } else { Err(code.error("`keepDays` must be 0 or more.")) }
}
