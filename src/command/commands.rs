//! What a workspace knows of commands: the host's policy, and its jobs.

use std::path::PathBuf;
use std::sync::Once;

use super::jobs::Jobs;
use super::network::{ForwardOptions, Forwarded, Forwards, Loopbacks, Neighbourhood};
use super::policy::Policy;
use super::program::SearchPath;
use super::sandbox::can_show_layers;
use crate::checkout::Context;
use crate::error::{Code, Result};
use crate::store::State;

pub struct Commands {
    /// None where the host allows no commands.
    pub policy: Option<Policy>,
    pub jobs: Jobs,
    pub forwards: Forwards,
    pub(super) loopbacks: Loopbacks,
    pub(super) warned_of_gaps: Once,
    pub(super) warned_of_tracked_files: Once,
}

impl Commands {
    pub fn new(policy: Option<Policy>) -> Commands {
        Commands {
            policy,
            jobs: Jobs::default(),
            forwards: Forwards::default(),
            loopbacks: Loopbacks::default(),
            warned_of_gaps: Once::new(),
            warned_of_tracked_files: Once::new(),
        }
    }

    pub fn forward_port(&self, cx: &Context, port: u16, options: ForwardOptions) -> Result<Forwarded> {
        let Policy { network, sandboxes, .. } = self.required_policy()?;
        let view = cx.view()?;
        let neighbourhood = Neighbourhood::of(&cx.actor, cx.run(&view)?.as_ref());
        let loopback =
            self.loopbacks.of_servers((network, sandboxes), &neighbourhood, &self.search_path(cx, &view.state)?)?;
        self.forwards.open(neighbourhood, loopback, port, options)
    }

    /// The user's own, and never one that an agent can have written.
    pub fn git(&self, cx: &Context) -> Result<PathBuf> {
        let missing =
            || Code::CommandNotFound.error("This needs the program `git`, and there is none on PATH. Install it.");
        self.search_path(cx, &*cx.store().state()?)?.find("git").ok_or_else(missing)
    }

    pub fn may_write_git(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.writable_git)
    }

    /// Whether a fork's commands would see its overlays.
    pub fn can_show_layers(&self, cx: &Context) -> bool {
        let search = cx.store().state().and_then(|state| self.search_path(cx, &state)).ok();
        self.policy.as_ref().zip(search).is_some_and(|(policy, search)| can_show_layers(&policy.sandboxes, &search))
    }

    /// For a workspace that is closing, once its jobs have ended.
    pub fn clear(&self) {
        self.jobs.clear();
        self.forwards.clear();
        self.loopbacks.clear();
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
