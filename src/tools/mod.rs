//! The workspace as a model meets it: tool definitions, lenient input, and text within a budget.
//!
//! A tool is one type. Its fields parse the input and, with their doc comments, make the schema. To add one,
//! implement [`Tool`] for it and list it in [`TOOLS`].

mod aliases;
mod budget;
mod change;
mod commands;
mod describe;
mod elide;
mod history;
mod input;
mod passes;
mod paths;
mod reach;
mod read;
mod schema;
mod search;
mod tool;
mod words;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::budget::Budget;
pub use self::describe::describe;
use self::reach::Needs;
use self::reach::Reach;
pub use self::search::{Glob, Grep};
use self::tool::Call;
use self::tool::Tool;
pub use self::tool::ToolResult;
use crate::checkout::Hashes;
use crate::error::{Code, Error, Result};
use crate::path::quoted;
use crate::store::ToolCall;
use crate::task::Task;
use crate::workspace::{Handle, request};

const DEFAULT_MAX_CHARS: usize = 24_000;

const TOOLS: &[AnyTool] = &[
    AnyTool::of::<read::Read>(),
    AnyTool::of::<read::ReadImage>(),
    AnyTool::of::<change::Write>(),
    AnyTool::of::<change::Edit>(),
    AnyTool::of::<change::EditMany>(),
    AnyTool::of::<change::ApplyPatch>(),
    AnyTool::of::<change::Delete>(),
    AnyTool::of::<change::Move>(),
    AnyTool::of::<search::Ls>(),
    AnyTool::of::<search::Glob>(),
    AnyTool::of::<search::Grep>(),
    AnyTool::of::<history::Status>(),
    AnyTool::of::<passes::Sync>(),
    AnyTool::of::<passes::Materialize>(),
    AnyTool::of::<history::Log>(),
    AnyTool::of::<history::Diff>(),
    AnyTool::of::<commands::Exec>(),
    AnyTool::of::<commands::JobOutput>(),
    AnyTool::of::<commands::JobStop>(),
    AnyTool::of::<history::Record>(),
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    pub name: &'static str,
    pub description: String,
    pub input_schema: Value,
    pub read_only: bool,
}

/// The model's `name` and `input`, and the host's options.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Request {
    pub name: String,
    #[serde(default)]
    pub input: Value,
    pub dry_run: Option<bool>,
    pub if_hashes: Option<Hashes>,
    pub max_chars: Option<usize>,
    pub turn: Option<ToolCall>,
}

/// A [`Tool`] with its type erased.
struct AnyTool {
    name: &'static str,
    needs: Needs,
    places: paths::Keys,
    description: fn(&Reach) -> String,
    schema: fn() -> Value,
    run: fn(&Call) -> Result<ToolResult>,
}

impl AnyTool {
    const fn of<T: Tool>() -> AnyTool {
        AnyTool {
            name: T::NAME,
            needs: T::NEEDS,
            places: T::PLACES,
            description: T::description,
            schema: schema::of::<T>,
            run: |call| request::from_value::<T>(call.input.clone().into(), Code::InvalidArgument)?.run(call),
        }
    }

    fn named(name: &str) -> Option<&'static AnyTool> {
        TOOLS.iter().find(|tool| tool.name == name)
    }
}

fn offered(reach: &Reach) -> impl Iterator<Item = &'static AnyTool> {
    TOOLS.iter().filter(|tool| reach.check(tool.needs).is_ok())
}

/// The tools that this handle may use.
pub fn definitions(handle: &Handle) -> Result<Vec<Definition>> {
    let reach = Reach::of(handle)?;
    let define = |tool: &AnyTool| Definition {
        name: tool.name,
        description: (tool.description)(&reach),
        input_schema: (tool.schema)(),
        read_only: !tool.needs.is_to_change(),
    };
    Ok(offered(&reach).map(define).collect())
}

/// Whether a call to this tool must wait its turn among the changes.
pub fn changes_things(name: &str) -> bool {
    AnyTool::named(name).is_some_and(|tool| tool.needs.is_to_change())
}

/// Whether a call to this tool may last as long as a command does.
pub fn waits_for_command(name: &str) -> bool {
    [commands::Exec::NAME, commands::JobOutput::NAME].contains(&name)
}

/// A failure is a result too, for the model to read.
pub fn call(handle: &Handle, request: Request, task: &Task) -> ToolResult {
    let budget = Budget(request.max_chars.unwrap_or(DEFAULT_MAX_CHARS));
    let result = try_call(handle, request, budget, task).unwrap_or_else(|error| ToolResult::refusal(&error));
    ToolResult { text: budget.clip(result.text), ..result }
}

fn try_call(handle: &Handle, request: Request, budget: Budget, task: &Task) -> Result<ToolResult> {
    let Request { name, input, dry_run, if_hashes, turn, .. } = request;
    let handle = &handle.in_turn(turn);
    let reach = Reach::of(handle)?;
    let tool = AnyTool::named(&name).ok_or_else(|| unknown_tool(&name, &reach))?;
    reach.check(tool.needs).map_err(|(code, why)| {
        code.error(format!("`{name}` is not offered here: {why}. The tools are: {}.", names(&reach)))
    })?;
    let mut input = input::tidy(input, &(tool.schema)())?;
    paths::respell(&mut input, tool.places, &handle.view()?);
    (tool.run)(&Call { handle, task, reach, budget, name: tool.name, input, dry_run, if_hashes })
}

fn names(reach: &Reach) -> String {
    offered(reach).map(|tool| tool.name).collect::<Vec<_>>().join(", ")
}

fn unknown_tool(name: &str, reach: &Reach) -> Error {
    let known = || offered(reach).map(|tool| tool.name);
    let nearest =
        known().find(|ours| name.strip_suffix("_file") == Some(ours)).or_else(|| request::nearest(name, known()));
    let hint = nearest.map(|nearest| format!(" The nearest is `{nearest}`.")).unwrap_or_default();
    Code::InvalidArgument.error(format!("There is no tool {}.{hint} The tools are: {}.", quoted(name), names(reach)))
}
