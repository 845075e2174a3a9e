//! The list of tools, and the way of a call to one.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::budget::Budget;
use super::change::{ApplyPatchTool, DeleteTool, EditManyTool, EditTool, MoveTool, WriteTool};
use super::commands::{ExecTool, JobOutputTool, JobStopTool};
use super::history::{DiffTool, LogTool, RecordTool, StatusTool};
use super::job_input::JobInputTool;
use super::passes::{MaterializeTool, SyncTool};
use super::reach::{Needs, Reach};
use super::read::{ReadImageTool, ReadTool};
use super::search::{GlobTool, GrepTool, LsTool};
use super::tool::{Answer, Tool, ToolResult, ToolUse};
use super::{input, paths, schema};
use crate::api::{Call, Order};
use crate::arguments::{from_value, nearest};
use crate::error::{Code, Error, Result};
use crate::options::{Preview, Streaming};
use crate::path::quoted;
use crate::pool;
use crate::store::ToolCall;

const DEFAULT_MAX_CHARS: usize = 24_000;

const TOOLS: &[AnyTool] = &[
    AnyTool::of::<ReadTool>(),
    AnyTool::of::<ReadImageTool>(),
    AnyTool::of::<WriteTool>(),
    AnyTool::of::<EditTool>(),
    AnyTool::of::<EditManyTool>(),
    AnyTool::of::<ApplyPatchTool>(),
    AnyTool::of::<DeleteTool>(),
    AnyTool::of::<MoveTool>(),
    AnyTool::of::<LsTool>(),
    AnyTool::of::<GlobTool>(),
    AnyTool::of::<GrepTool>(),
    AnyTool::of::<StatusTool>(),
    AnyTool::of::<SyncTool>(),
    AnyTool::of::<MaterializeTool>(),
    AnyTool::of::<LogTool>(),
    AnyTool::of::<DiffTool>(),
    AnyTool::of::<ExecTool>(),
    AnyTool::of::<JobOutputTool>(),
    AnyTool::of::<JobInputTool>(),
    AnyTool::of::<JobStopTool>(),
    AnyTool::of::<RecordTool>(),
];

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct ToolDefinition {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema that the Anthropic, OpenAI and Gemini APIs accept.
    #[ts(type = "{ type: 'object'; [keyword: string]: unknown }")]
    pub input_schema: Value,
    /// The tool changes nothing, so it needs no approval.
    pub read_only: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct CallToolOptions {
    /// The most that `text` may hold. Default 24,000.
    pub max_chars: Option<usize>,
    #[serde(flatten)]
    pub preview: Preview,
    #[serde(flatten)]
    pub streaming: Streaming,
}

/// A [`Tool`] with its type erased.
struct AnyTool {
    name: &'static str,
    needs: Needs,
    places: paths::Keys,
    description: fn(&Reach) -> String,
    schema: fn() -> Value,
    run: fn(&ToolUse) -> Result<Answer>,
}

impl AnyTool {
    const fn of<T: Tool>() -> AnyTool {
        AnyTool {
            name: T::NAME,
            needs: T::NEEDS,
            places: T::PLACES,
            description: T::description,
            schema: schema::of::<T>,
            run: |call| from_value::<T>(call.input.clone().into(), Code::InvalidArgument)?.run(call).map(Into::into),
        }
    }

    fn named(name: &str) -> Option<&'static AnyTool> {
        TOOLS.iter().find(|tool| tool.name == name)
    }
}

fn offered(reach: &Reach) -> impl Iterator<Item = &'static AnyTool> {
    TOOLS.iter().filter(|tool| reach.check(tool.needs).is_ok())
}

/// The tools that the actor may use.
pub fn definitions(call: &Call, for_run: bool) -> Result<Vec<ToolDefinition>> {
    let mut reach = Reach::of(call)?;
    reach.is_run |= for_run;
    let define = |tool: &AnyTool| ToolDefinition {
        name: tool.name,
        description: (tool.description)(&reach),
        input_schema: (tool.schema)(),
        read_only: !tool.needs.is_to_change(),
    };
    Ok(offered(&reach).map(define).collect())
}

/// A tool that changes things waits for its turn.
pub fn order_of(name: &str) -> Order {
    if AnyTool::named(name).is_some_and(|tool| tool.needs.is_to_change()) { Order::InTurn } else { Order::AtOnce }
}

/// A failure is a result too, for the model to read.
pub async fn call_tool(
    call: &Call,
    name: String,
    input: Value,
    place: ToolCall,
    options: CallToolOptions,
) -> ToolResult {
    let budget = Budget(options.max_chars.unwrap_or(DEFAULT_MAX_CHARS));
    let mut call = call.clone();
    call.cx.tool_call = Some(Arc::new(place));
    let result = match pool::blocking(move || start(call, &name, input, budget, options.preview)).await {
        Ok(Answer::Now(result)) => Ok(*result),
        Ok(Answer::Later(result)) => result.await,
        Err(error) => Err(error),
    };
    let result = result.unwrap_or_else(|error| ToolResult::refusal(&error));
    ToolResult { text: budget.clip(result.text), ..result }
}

fn start(call: Call, name: &str, input: Value, budget: Budget, preview: Preview) -> Result<Answer> {
    let reach = Arc::new(Reach::of(&call)?);
    let tool = AnyTool::named(name).ok_or_else(|| unknown_tool(name, &reach))?;
    reach.check(tool.needs).map_err(|(code, why)| {
        code.error(format!("`{name}` is not offered here: {why}. The tools are: {}.", names(&reach)))
    })?;
    let mut input = input::tidy(input, &(tool.schema)())?;
    paths::respell(&mut input, tool.places, &call.view()?);
    (tool.run)(&ToolUse { call, reach, budget, name: tool.name, input, preview })
}

fn names(reach: &Reach) -> String {
    offered(reach).map(|tool| tool.name).collect::<Vec<_>>().join(", ")
}

fn unknown_tool(name: &str, reach: &Reach) -> Error {
    let known = || offered(reach).map(|tool| tool.name);
    let nearest = known().find(|ours| name.strip_suffix("_file") == Some(ours)).or_else(|| nearest(name, known()));
    let hint = nearest.map(|nearest| format!(" The nearest is `{nearest}`.")).unwrap_or_default();
    Code::InvalidArgument.error(format!("There is no tool {}.{hint} The tools are: {}.", quoted(name), names(reach)))
}
