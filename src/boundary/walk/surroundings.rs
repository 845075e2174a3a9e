//! What decides a walk's result beside the files and folders that it meets.

use std::sync::Arc;

use super::walked::Walked;
use crate::boundary::gate::Gate;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::NoDrafts;
use crate::boundary::repositories::RepositoriesMet;
use crate::path::WorkPath;

pub struct Surroundings {
    pub mount: Arc<Mount>,
    fences: Vec<WorkPath>,
    repositories: RepositoriesMet,
    /// Whether a link is passed over depends on other files than itself.
    hidden_links: Vec<WorkPath>,
}

impl Surroundings {
    pub fn of(gate: &Gate, mount: &Arc<Mount>, walked: &Walked) -> Surroundings {
        Surroundings {
            mount: mount.clone(),
            fences: gate.fenced_in(mount.name()).cloned().collect(),
            repositories: walked.repositories.clone(),
            hidden_links: walked.hidden_links.clone(),
        }
    }

    pub fn still_hold(&self, gate: &Gate) -> bool {
        let name = self.mount.name();
        gate.find(name).is_some_and(|mount| Arc::ptr_eq(mount, &self.mount))
            && gate.fenced_in(name).eq(&self.fences)
            && self.repositories.still_hold(gate)
            && self.hidden_links.iter().all(|link| gate.link_is_hidden(link, &NoDrafts))
    }
}
