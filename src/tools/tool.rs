//! What a tool is, what it is given, and what it gives back.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::budget::Budget;
use super::paths::Keys;
use super::reach::{Needs, Reach};
use crate::checkout::{FileDiff, Hashes, Preview};
use crate::error::{Code, Error, Result};
use crate::task::Task;
use crate::workspace::{Handle, request};

/// Implemented by a tool's input. The doc comments of its fields are read by the model.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const NEEDS: Needs;
    const PLACES: Keys = Keys::paths(&["path"]);

    /// Each claim in it comes from `reach`, or is pinned by a test.
    fn description(reach: &Reach) -> String;

    fn run(self, call: &Call) -> Result<ToolResult>;
}

pub struct Call<'a> {
    pub handle: &'a Handle,
    pub task: &'a Task,
    pub reach: Reach,
    pub budget: Budget,
    pub name: &'static str,
    /// As tidied.
    pub input: Map<String, Value>,
    pub dry_run: Option<bool>,
    pub if_hashes: Option<Hashes>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Picture>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub data: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diffs: Option<Vec<FileDiff>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Hashes>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Picture {
    /// Base64.
    pub data: String,
    pub mime_type: &'static str,
}

impl Call<'_> {
    pub fn is_dry_run(&self) -> bool {
        self.dry_run == Some(true)
    }

    pub fn guard(&self) -> Preview {
        request::guard(self.dry_run, &self.if_hashes)
    }

    /// The last line of a cut result: this call again, with `changes` to its input. A null drops its key.
    pub fn continuation(&self, changes: Value) -> String {
        let mut input = self.input.clone();
        if let Value::Object(changes) = changes {
            input.extend(changes);
        }
        input.retain(|_, value| !value.is_null());
        format!("Continue with: {}", self.spelled(input.into()))
    }

    /// A call of this tool, as a model would make it.
    pub fn spelled(&self, input: Value) -> String {
        let mut line = format!("{} ", self.name);
        // JSON leaves DEL and the C1 controls as they are.
        for c in input.to_string().chars() {
            if c.is_control() { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
        }
        line
    }
}

impl ToolResult {
    pub fn new(text: String, data: &impl Serialize) -> Result<ToolResult> {
        let data = serde_json::to_value(data).map_err(|error| Code::Internal.error(error.to_string()))?;
        Ok(ToolResult { text, data, ..ToolResult::default() })
    }

    pub fn refusal(error: &Error) -> ToolResult {
        ToolResult { is_error: true, code: Some(error.code), text: error.message.clone(), ..ToolResult::default() }
    }
}
