//! What a tool is, what it is given, and what it gives back.

use std::pin::Pin;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use ts_rs::TS;

use super::budget::Budget;
use super::paths::Keys;
use super::reach::{Needs, Reach};
use crate::api::Call;
use crate::checkout::FileDiff;
use crate::error::{Code, Error, Result};
use crate::options::{Guard, Hashes, Preview};

/// Implemented by a tool's input. The doc comments of its fields are read by the model.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const NEEDS: Needs;
    const PLACES: Keys = Keys::paths(&["path"]);

    /// Each statement in it must come from `reach`, or be checked by a test.
    fn description(reach: &Reach) -> String;

    fn run(self, call: &ToolUse) -> Result<impl Into<Answer>>;
}

/// A tool that waits for a command answers later, and holds no thread meanwhile.
pub enum Answer {
    Now(Box<ToolResult>),
    Later(Pin<Box<dyn Future<Output = Result<ToolResult>> + Send>>),
}

impl From<ToolResult> for Answer {
    fn from(result: ToolResult) -> Answer {
        Answer::Now(Box::new(result))
    }
}

/// One call of a tool by a model.
#[derive(Clone)]
pub struct ToolUse {
    pub call: Call,
    pub reach: Arc<Reach>,
    pub budget: Budget,
    pub name: &'static str,
    /// The input, after aliases, types and paths have been put right.
    pub input: Map<String, Value>,
    pub preview: Preview,
}

impl std::ops::Deref for ToolUse {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

#[derive(Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct ToolResult {
    pub is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// For the model, within `maxChars`. A cut text ends with the call that continues it.
    pub text: String,
    /// For the model too; `data` is base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(inline)]
    pub image: Option<Picture>,
    /// For the host: the method's own result.
    #[serde(skip_serializing_if = "Value::is_null")]
    #[ts(type = "unknown", optional)]
    pub data: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diffs: Option<Vec<FileDiff>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Hashes>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Picture {
    /// Base64.
    pub data: String,
    pub mime_type: &'static str,
}

impl ToolUse {
    pub fn is_dry_run(&self) -> bool {
        self.preview.is_dry_run()
    }

    pub fn guard(&self, if_hash: Option<String>) -> Guard {
        Guard { if_hash: if_hash.map(Some), force: None, preview: self.preview.clone() }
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
