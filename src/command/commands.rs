//! What a workspace knows of commands: the host's policy, and its jobs.

use std::path::PathBuf;
use std::sync::Once;

use super::jobs::Jobs;
use super::policy::Policy;
use super::program::SearchPath;
use crate::checkout::Context;
use crate::error::{Code, Result};
use crate::store::State;

pub struct Commands {
    /// None where the host allows no commands.
    pub policy: Option<Policy>,
    pub jobs: Jobs,
    pub(super) warned_of_gaps: Once,
}

impl Commands {
    pub fn new(policy: Option<Policy>) -> Commands {
        Commands { policy, jobs: Jobs::default(), warned_of_gaps: Once::new() }
    }

    pub(super) fn required_policy(&self) -> Result<&Policy> {
        self.policy.as_ref().ok_or_else(|| {
            Code::CommandNotAllowed.error("No command is allowed: the host has set no `commands`. Use the file tools.")
        })
    }

    /// Leaves out all that any agent can write, not only the one that is acting.
    pub(super) fn search_path(&self, cx: &Context, state: &State) -> Result<SearchPath> {
        let table = cx.checkout.main_mounts().table(state)?;
        let mounts = table.mounts.iter().filter(|(mount, _)| mount.is_writable());
        let mounts = mounts.flat_map(|(_, anchor)| [&anchor.real, &anchor.configured]);
        let granted = self.policy.iter().flat_map(|policy| policy.writable.clone());
        let untrusted = mounts.chain(&table.reserved).map(PathBuf::from).chain(granted);
        Ok(SearchPath::new(&std::env::var_os("PATH").unwrap_or_default(), untrusted.collect()))
    }
}
