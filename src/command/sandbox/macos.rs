//! Probes and applies Seatbelt.

use std::sync::LazyLock;

use super::probe::{probe_launch, try_out};
use super::{Sandbox, seatbelt};
use crate::command::{Launch, Scope, SearchPath};

pub const SANDBOXES: &[Sandbox] = &[Sandbox::Seatbelt];

/// Never looked up on PATH.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

static PROBED: LazyLock<Result<(), String>> = LazyLock::new(|| {
    // git opens /dev/null for reading and writing before it does anything else.
    let mut launch = probe_launch(": <> /dev/null && /usr/bin/head -c 1 /dev/urandom > /dev/null");
    wrap(&mut launch, &Scope::new(true, false))?;
    try_out(launch).map_err(|why| format!("Seatbelt does not work here, as inside another sandbox ({why})."))
});

pub fn gaps(_: Sandbox, _: &SearchPath) -> Result<Vec<String>, String> {
    let gaps = [
        "On macOS a child that leaves its process group outlives its command, still confined.",
        "Under Seatbelt a command shares POSIX shared memory and semaphores with the host, and can stat any file.",
        "Under Seatbelt a command can write the files of xcrun and of mktemp in the user's temporary folder.",
        "Under Seatbelt there is no loopback but the host's. With `preset`, a command can serve a port there, and \
         cannot connect to any but its proxy's.",
    ];
    PROBED.clone().map(|()| gaps.map(str::to_owned).into())
}

pub fn confine(_: Sandbox, launch: &mut Launch, scope: &Scope, _: &SearchPath) -> Result<(), String> {
    PROBED.clone().and_then(|()| wrap(launch, scope))
}

fn wrap(launch: &mut Launch, scope: &Scope) -> Result<(), String> {
    let terminal = launch.terminal.as_ref().map(|terminal| terminal.path.as_path());
    let options = seatbelt::options(scope, terminal)
        .ok_or("Seatbelt takes 64 KB of rules, too few for all that is hidden here. Leave out whole folders.")?;
    launch.stages.iter_mut().for_each(|stage| stage.wrap(SANDBOX_EXEC.into(), options.clone()));
    Ok(())
}
