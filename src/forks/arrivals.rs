//! The forks that a pull brings and takes away. A new one starts as empty folders, which its drafts then fill.

use std::collections::BTreeMap;
use std::path::Path;

use super::links::link_to_original;
use super::record::{GIT_STOP, io_failure, refs_of};
use super::spares::ForkDirectory;
use crate::boundary::Anchor;
use crate::checkout::View;
use crate::disk;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{CleanupNote, ForkRecord, RootRecord, Runs, State, Store, Update};

#[derive(Default)]
pub struct Arrivals(Vec<CleanupNote>);

impl Arrivals {
    /// Only under the store's lock. `after` has the pulled refs, and `forks` each fork's copied mounts by its id.
    pub fn arrange(
        &mut self,
        view: &View,
        after: &State,
        home: &ForkDirectory,
        forks: &BTreeMap<String, Vec<String>>,
    ) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        for (id, fork) in view.state.checkouts.iter().filter_map(|(id, it)| Some((id, it.fork.as_ref()?))) {
            if !forks.contains_key(id) {
                self.0.push(view.store.clean_up_later(&fork.directory)?);
                updates.push(Update::Head { checkout: id.clone(), name: None });
            }
        }
        let runs = Runs::at(&view.store.objects, after)?;
        for (id, copied) in forks.iter().filter(|(id, _)| !view.state.checkouts.contains_key(*id)) {
            let Some(run) = runs.find(id)?.filter(|run| run.is_fork) else { continue };
            let site = home.new_site(view.store)?;
            self.0.push(site.note);
            let is_copied = |name: &str| {
                copied.iter().any(|it| it == name) && view.gate.find(name).is_some_and(|it| it.may_differ())
            };
            let mounts: Vec<String> = view.gate.available().map(|mount| mount.name().to_owned()).collect();
            let shared = mounts.iter().filter(|name| !is_copied(name)).map(|name| WorkPath::root(name)).collect();
            let fork = ForkRecord { directory: site.directory, mounts, shared, ..ForkRecord::default() };
            disk::create_private_dir(Path::new(&fork.directory)).map_err(io_failure)?;
            std::fs::write(fork.folder(".git"), GIT_STOP).map_err(io_failure)?;
            link_to_original(&view.gate, &fork)?;
            let [head, _] = refs_of(run.number);
            updates.push(Update::Head { checkout: id.clone(), name: Some(head) });
            for mount in fork.mounts.iter().filter(|name| is_copied(name)) {
                let folder = fork.folder(mount);
                let anchor = std::fs::create_dir(&folder).and_then(|()| Anchor::at(&folder)).map_err(io_failure)?;
                let record = Some(RootRecord { anchor, survey: None, inherited: None });
                updates.push(Update::Root { checkout: id.clone(), mount: mount.clone(), record });
            }
            updates.push(Update::Fork { checkout: id.clone(), record: fork });
        }
        Ok(updates)
    }

    /// Removes the folders that are no fork's now, whether or not the updates were recorded.
    pub fn clear_away(self, store: &Store) {
        self.0.into_iter().for_each(|note| note.carry_out(store));
    }
}
