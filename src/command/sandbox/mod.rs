//! Chooses a back end that can hold a scope. Where none can, nothing runs.
//!
//! Each back end turns the scope into its own terms in a pure function. `linux` and `macos` probe and apply them.

#[cfg(target_os = "linux")]
pub(super) mod bubblewrap;
mod kind;
#[cfg(target_os = "linux")]
pub(super) mod landlock;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod mirrors;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod probe;
#[cfg(any(target_os = "macos", all(test, unix)))]
pub(super) mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
mod stand_ins;
#[cfg(target_os = "linux")]
mod system;

pub use kind::{SANDBOXES, Sandbox};

#[cfg(target_os = "linux")]
use linux as native;
#[cfg(target_os = "macos")]
use macos as native;

use super::{Launch, Scope, SearchPath};
use crate::error::{Code, Result};

/// What a back end does not enforce here, or else why it cannot be used, in whole sentences. None if it is another
/// operating system's. Each is tried by running it, once.
pub fn gaps(sandbox: Sandbox, search: &SearchPath) -> Option<Result<Vec<String>, String>> {
    native::SANDBOXES.contains(&sandbox).then(|| native::gaps(sandbox, search))
}

/// Puts `launch` under the first of `allowed` that can hold `scope`.
pub fn confine(launch: &mut Launch, scope: &Scope, allowed: &[Sandbox], search: &SearchPath) -> Result<Sandbox> {
    let mut reasons = Vec::new();
    for &sandbox in allowed.iter().filter(|sandbox| native::SANDBOXES.contains(sandbox)) {
        match native::confine(sandbox, launch, scope, search) {
            Ok(()) => return Ok(sandbox),
            Err(reason) => reasons.push(reason),
        }
    }
    if reasons.is_empty() {
        reasons.push("None of those in `commands.sandbox` exists on this operating system.".to_owned());
    }
    if scope.fork.as_ref().is_some_and(|fork| fork.layers.is_some()) {
        return Err(Code::SandboxUnavailable.error(format!("This command was not run. {}", reasons.join(" "))));
    }
    let remedy = if cfg!(target_os = "linux") { "install and allow bubblewrap, use a fork, or " } else { "" };
    Err(Code::SandboxUnavailable.error(format!(
        "No sandbox can confine this command, so it was not run. {} The host can {remedy}choose `sandbox: 'none'` \
         to run commands unconfined.",
        reasons.join(" ")
    )))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod native {
    use super::{Launch, Sandbox, Scope, SearchPath};

    pub const SANDBOXES: &[Sandbox] = &[];

    pub fn gaps(_: Sandbox, _: &SearchPath) -> Result<Vec<String>, String> {
        Err("This operating system has no sandbox.".to_owned())
    }

    pub fn confine(sandbox: Sandbox, _: &mut Launch, _: &Scope, search: &SearchPath) -> Result<(), String> {
        gaps(sandbox, search).map(drop)
    }
}

#[cfg(target_os = "linux")]
pub use linux::{can_show_layers, can_trace};

#[cfg(not(target_os = "linux"))]
pub fn can_trace(_: Sandbox, _: &SearchPath) -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub fn can_show_layers(_: &[Sandbox], _: &SearchPath) -> bool {
    false
}
