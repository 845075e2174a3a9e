//! Tries a back end by running it.

use std::time::Duration;

use crate::command::job::{Job, Supervision};
use crate::command::process::{Launch, Stage};
use crate::error::printable;

/// Runs a probe, and gives what it printed if it fails.
pub fn try_out(launch: Launch) -> Result<(), String> {
    let timeout = Some(Duration::from_secs(10));
    let supervision = Supervision { timeout, listener: None, console: None, spill_at: Default::default() };
    let (job, follow) = Job::start(launch, supervision).map_err(|error| error.to_string())?;
    match tokio::runtime::Handle::current().block_on(follow).exit_code {
        Some(0) => Ok(()),
        _ => Err(printable(job.summary(400).stderr.trim())),
    }
}

pub fn probe_launch(script: &str) -> Launch {
    Launch { stages: vec![Stage::new("/bin/sh".into(), ["-c", script])], cwd: "/".into(), ..Launch::default() }
}
