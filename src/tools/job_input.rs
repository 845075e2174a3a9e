//! `job_input`: types into a job, and shows what that did.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::commands::{Shows, output_bytes, report};
use super::reach::{Needs, Reach};
use super::tool::{Answer, Tool, ToolResult, ToolUse};
use crate::error::{Code, Result};
use crate::path::quoted;

const LONGEST_MOMENT: Duration = Duration::from_secs(3);

#[rustfmt::skip]
const KEYS: &[(&str, &str)] = &[
    ("Enter", "\r"), ("Tab", "\t"), ("Space", " "), ("Escape", "\x1b"), ("Backspace", "\x7f"), ("Delete", "\x1b[3~"),
    ("Up", "\x1b[A"), ("Down", "\x1b[B"), ("Right", "\x1b[C"), ("Left", "\x1b[D"), ("Home", "\x1b[H"), ("End", "\x1b[F"),
    ("PageUp", "\x1b[5~"), ("PageDown", "\x1b[6~"),
];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct JobInputTool {
    /// The id that `exec` gave.
    id: String,
    /// Typed as it is. A line break presses Enter.
    text: Option<String>,
    /// Pressed after the text: Enter, Tab, Space, Escape, Backspace, Delete, Up, Down, Left, Right, Home, End, PageUp,
    /// PageDown, or Ctrl and a letter, as in Ctrl-C.
    keys: Option<Vec<String>>,
    /// Wait this many milliseconds, or until it ends. Default: until its output pauses, for up to 3 seconds.
    wait_ms: Option<u64>,
}

impl Tool for JobInputTool {
    const NAME: &'static str = "job_input";
    const NEEDS: Needs = Needs::Terminal;

    fn description(_: &Reach) -> String {
        "Type into a job that `exec` started with `terminal`, wait a moment, and see its screen. With nothing to type, \
         it only looks."
            .into()
    }

    fn run(self, call: &ToolUse) -> Result<Answer> {
        let JobInputTool { id, text, keys, wait_ms } = self;
        let job = call.workspace.commands.jobs.find(&call.actor, &id)?;
        let console = job.console()?;
        let pressed = keys.iter().flatten().map(|name| key(name, console.wants_application_keys()));
        let typed = text.unwrap_or_default() + &pressed.collect::<Result<String>>()?;
        let typed = typed.replace("\r\n", "\n").replace(['\r', '\n'], if console.is_terminal { "\r" } else { "\n" });
        if call.is_dry_run() {
            return ToolResult::new(format!("Dry run: nothing was typed. It would type {}.", quoted(&typed)), &())
                .map(Answer::from);
        }
        let from = job.end_of_output();
        if !typed.is_empty() {
            console.send(typed.into_bytes(), false)?;
        }
        call.task.give_way();
        call.task.outlive_closing();
        let call = call.clone();
        Ok(Answer::Later(Box::pin(async move {
            match wait_ms {
                Some(wait_ms) => job.wait(Some(Duration::from_millis(wait_ms)), &call.task).await,
                None => job.wait_for_pause(from, LONGEST_MOMENT, &call.task).await,
            }
            let page = job.page(from, output_bytes(&call).unwrap_or_default());
            let page = page.ok_or_else(|| Code::Internal.error("The job's output has shrunk."))?;
            report(&call, &page.result, Some(&page.cursor), Shows::Screen)
        })))
    }
}

fn key(name: &str, is_application: bool) -> Result<String> {
    let lowered = name.to_ascii_lowercase();
    if let [b'c', b't', b'r', b'l', b'-' | b'+', letter @ b'a'..=b'z'] = lowered.as_bytes() {
        return Ok(char::from(letter & 0x1f).into());
    }
    match KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        Some((_, code)) if is_application && code.len() == 3 => Ok(code.replace('[', "O")),
        Some((_, code)) => Ok((*code).to_owned()),
        None => {
            let known: Vec<&str> = KEYS.iter().map(|(known, _)| *known).collect();
            let rest =
                format!("The keys are {}, and Ctrl-A to Ctrl-Z. Put other characters in `text`.", known.join(", "));
            Err(Code::InvalidArgument.error(format!("There is no key {}. {rest}", quoted(name))))
        }
    }
}
