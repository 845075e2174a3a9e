//! What a file has beside its bytes and mode, so that one which comes back from history has it again: its ACL and
//! extended attributes, and its owner, which only root can give back.
//!
//! Most files belong to whoever owns their mount's root, so only the others are recorded. The record outlives the file.

use super::plan::Plan;
use super::txn::Txn;
use super::view::View;
use crate::boundary::{Found, Probe};
use crate::disk::{self, Attributes};
use crate::path::WorkPath;
use crate::store::{Owner, Update};

impl View<'_> {
    /// None where owners are not kept.
    pub(super) fn usual_owner(&self, mount: &str) -> Option<Owner> {
        let is_kept = disk::may_give_away() && self.fork_user().is_none();
        let root = is_kept.then(|| self.gate.folder(&WorkPath::root(mount)))?.ok()?;
        root.meta().ok().map(|meta| meta.owner)
    }

    pub(super) fn known_owner(&self, path: &WorkPath, usual: Owner) -> Owner {
        self.record().owners.get(path).copied().unwrap_or(usual)
    }

    fn owner_on_disk(&self, path: &WorkPath) -> Option<Owner> {
        let Ok(Probe::At(place)) = self.gate.probe_any(path) else { return None };
        match place.found() {
            Found::Leaf(meta) => Some(meta.owner),
            Found::Dir(Some(dir)) => dir.meta().ok().map(|meta| meta.owner),
            _ => None,
        }
    }

    fn attributes_on_disk(&self, path: &WorkPath) -> Option<Attributes> {
        let Ok(Probe::At(place)) = self.gate.probe(path) else { return None };
        place.open().ok().map(|(file, _)| disk::attributes_of(&file))
    }

    /// For each file that history brings back, and the folders made for it.
    pub(super) fn restore_owners(&self, plan: &mut Plan) {
        let created = plan.ops.iter().map(|op| &op.write).filter(|write| write.old.is_none());
        for file in created.map(|write| &write.path) {
            plan.attributes.extend(self.record().attributes.get(file).map(|known| (file.clone(), known.clone())));
            let Some(usual) = self.usual_owner(file.mount()) else { continue };
            for path in file.ancestors().filter(|dir| plan.new_dirs.contains_key(dir)).chain([file.clone()]) {
                let owner = self.known_owner(&path, usual);
                plan.owners.insert(path, owner);
            }
        }
    }
}

impl Txn<'_> {
    pub(super) fn note_owner(&mut self, path: WorkPath, owner: Owner) {
        if let Some(usual) = self.view.usual_owner(path.mount())
            && owner != self.view.known_owner(&path, usual)
        {
            let checkout = self.view.checkout_name.to_owned();
            self.update(Update::Owner { checkout, path, owner: (owner != usual).then_some(owner) });
        }
    }

    /// Records the owners and attributes of what the plan removes. A pass may not have seen them,
    /// or not since they changed.
    pub(super) fn note_owners_of_doomed(&mut self, plan: &Plan) {
        let files = plan.ops.iter().filter(|op| op.write.new.is_none()).map(|op| &op.write.path);
        for path in files.clone() {
            let attributes = self.view.attributes_on_disk(path).unwrap_or_default();
            if self.view.record().attributes.get(path).map_or(!attributes.is_empty(), |known| *known != attributes) {
                let checkout = self.view.checkout_name.to_owned();
                self.update(Update::Attributes { checkout, path: path.clone(), attributes });
            }
        }
        for path in files.chain(&plan.old_dirs).chain(&plan.prune).take_while(|_| disk::may_give_away()) {
            self.view.owner_on_disk(path).inspect(|owner| self.note_owner(path.clone(), *owner));
        }
    }
}
