//! In a fork that belongs to another user, what the host's process writes has to become theirs.

use super::plan::Plan;
use super::view::View;
use crate::boundary::{Found, Probe};
use crate::disk;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Delta, ForkUser};

impl View<'_> {
    pub fn fork_user(&self) -> Option<&ForkUser> {
        self.record().fork.as_ref()?.user.as_ref()
    }

    /// Whether this is only the mode that lets the fork's user read a file, which is nobody's work.
    pub fn is_only_for_reading(&self, Delta { path, old, new }: &Delta) -> bool {
        self.fork_user().is_some_and(|user| !user.owns(&self.gate, path))
            && old.zip(*new).is_some_and(|(old, new)| old.same_content(&new))
    }

    /// After the plan has been carried out.
    pub(super) fn hand_over(&self, plan: &Plan) {
        let Some(user) = self.fork_user() else { return };
        let written = plan.ops.iter().filter(|op| op.write.new.is_some()).map(|op| &op.write.path);
        written.chain(plan.new_dirs.keys()).for_each(|path| _ = self.hand_over_one(user, path));
    }

    fn hand_over_one(&self, user: &ForkUser, path: &WorkPath) -> Result<()> {
        let Probe::At(place) = self.gate.probe_any(path)? else { return Ok(()) };
        if user.owns(&self.gate, path) {
            _ = place.folder().and_then(|folder| folder.set_owner(path.name(), user.owner));
        } else if let Found::Dir(Some(folder)) = place.found() {
            _ = folder.meta().and_then(|meta| folder.set_mode(user.reading_mode(meta.mode)));
        } else {
            let (file, meta) = place.open()?;
            disk::adopt_attributes(&file, user.reading_mode(meta.mode), None);
        }
        Ok(())
    }
}
