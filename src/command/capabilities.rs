//! What this machine enforces, and why not more.

use serde::Serialize;
use ts_rs::TS;

use super::commands::Commands;
use super::sandbox::{SANDBOXES, Sandbox, can_trace, gaps};
use crate::checkout::Context;
use crate::disk::Resolver;
use crate::error::Result;

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Capabilities {
    /// Who keeps a path beneath its mount: the kernel in one call, or this library handle by handle.
    #[ts(type = "'kernel' | 'handles'")]
    containment: Resolver,
    sandboxes: Vec<Sandbox>,
    /// How a change is credited to a command: by the kernel's word, or by when it happened.
    #[ts(type = "'traced' | 'timed'")]
    attribution: &'static str,
    /// What is not enforced here, and why.
    notes: Vec<String>,
}

pub fn capabilities(cx: &Context, commands: &Commands) -> Result<Capabilities> {
    let containment = Resolver::best();
    let fallback = "openat2 is missing, blocked or turned off, so paths are resolved one handle at a time. The boundary is the same.";
    let (sandboxes, gaps) = sandboxes(cx, commands)?;
    let notes = (containment == Resolver::Handles).then(|| fallback.to_owned()).into_iter().chain(gaps).collect();
    let search = commands.search_path(cx, &*cx.store().state()?)?;
    let may_trace = commands.policy.as_ref().is_none_or(|policy| policy.may_trace);
    let is_traced = may_trace && sandboxes.first().is_some_and(|sandbox| can_trace(*sandbox, &search));
    Ok(Capabilities { containment, sandboxes, attribution: if is_traced { "traced" } else { "timed" }, notes })
}

/// The back ends that work here and that the policy allows, and what they leave open or why others do not work.
fn sandboxes(cx: &Context, commands: &Commands) -> Result<(Vec<Sandbox>, Vec<String>)> {
    let search = commands.search_path(cx, &*cx.store().state()?)?;
    let policy = commands.policy.as_ref();
    let mut working = Vec::new();
    let mut notes = Vec::new();
    for &sandbox in policy.map_or(SANDBOXES, |policy| &policy.sandboxes) {
        match gaps(sandbox, &search) {
            Some(Ok(gaps)) => {
                working.push(sandbox);
                notes.extend(gaps);
            }
            Some(Err(reason)) => notes.push(reason),
            None => {}
        }
    }
    let last = match policy {
        Some(policy) if !policy.is_confined() => "Commands run unconfined, because `commands.sandbox` is 'none'.",
        _ if working.is_empty() => "No sandbox works here, so commands run only with `sandbox: 'none'`.",
        _ => {
            "A command can create a left-out file or a .git, change a .git inside an ignored folder, and remove a \
             left-out link."
        }
    };
    notes.push(last.to_owned());
    Ok((working, notes))
}
