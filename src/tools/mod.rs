//! The workspace as a model meets it: tool definitions, lenient input, and text within a budget.
//!
//! A tool is one type. Its fields parse the input and, with their doc comments, make the schema. To add one,
//! implement `Tool` for it and list it in `dispatch.rs`.

#![allow(refining_impl_trait, reason = "most tools answer at once, and say so in their signature")]

mod aliases;
mod budget;
mod change;
mod commands;
mod describe;
mod dispatch;
mod elide;
mod history;
mod input;
mod job_input;
mod passes;
mod paths;
mod reach;
mod read;
mod schema;
mod search;
mod tool;
mod words;

pub use self::describe::describe;
pub use self::dispatch::{CallToolOptions, ToolDefinition, call_tool, definitions, order_of};
pub use self::tool::ToolResult;
