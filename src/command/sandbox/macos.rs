//! Probes and applies Seatbelt.

use std::sync::LazyLock;

use super::probe::{probe_launch, try_out};
use super::{Sandbox, seatbelt};
use crate::command::{Launch, Scope, SearchPath};

pub const SANDBOXES: &[Sandbox] = &[Sandbox::Seatbelt];

/// Never looked up on PATH.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

static PROBED: LazyLock<Result<(), String>> = LazyLock::new(|| {
    let mut launch = probe_launch(":");
    wrap(&mut launch, &Scope::new(true, false));
    try_out(launch).map_err(|why| format!("Seatbelt does not work here, as inside another sandbox ({why})."))
});

pub fn gaps(_: Sandbox, _: &SearchPath) -> Result<Vec<String>, String> {
    let gaps = [
        "On macOS a child that leaves its process group outlives its command, still confined.",
        "Under Seatbelt a command shares POSIX shared memory and semaphores with the host, and can stat any file.",
    ];
    PROBED.clone().map(|()| gaps.map(str::to_owned).into())
}

pub fn confine(_: Sandbox, launch: &mut Launch, scope: &Scope, _: &SearchPath) -> Result<(), String> {
    PROBED.clone().map(|()| wrap(launch, scope))
}

fn wrap(launch: &mut Launch, scope: &Scope) {
    let options = seatbelt::options(scope);
    launch.stages.iter_mut().for_each(|stage| stage.wrap(SANDBOX_EXEC.into(), options.clone()));
}
