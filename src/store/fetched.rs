//! A repository beside the store that git fetches into. Only the lock's holder may add to the store itself.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::errors::{corrupt, store_io};
use super::git::{Id, Objects, refs};
use super::layout::{Layout, unique_name};
use super::shared::Store;
use super::writer::Writer;
use crate::disk;
use crate::error::{Error, Result};
use crate::task::Task;

/// Removed when it is dropped.
pub struct Fetched(Layout);

impl Fetched {
    /// It borrows the store's objects, so that git asks only for what is new.
    pub fn beside(store: &Store) -> Result<Fetched> {
        let fetched = Fetched(Layout::new(store.private_path(&unique_name()).ok_or_else(Error::closed)?));
        let at = |name| fetched.0.at(name);
        let lay_out = || {
            ["refs", "objects/info", "objects/pack"].into_iter().try_for_each(|name| fs::create_dir_all(at(name)))?;
            fs::write(at("HEAD"), "ref: refs/heads/main\n")?;
            fs::write(at("config"), "[core]\n\tbare = true\n")?;
            fs::write(at("objects/info/alternates"), "../../../../objects\n")?;
            let shallow = store.layout.at("shallow");
            if shallow.exists() { fs::copy(shallow, at("shallow")).map(drop) } else { Ok(()) }
        };
        lay_out().map_err(store_io).map(|()| fetched)
    }

    pub fn path(&self) -> &Path {
        self.0.root()
    }

    pub fn refs(&self) -> Result<BTreeMap<String, Id>> {
        Ok(refs::read_ours(&self.0)?.into_iter().filter_map(|(name, id)| Some((name, id?))).collect())
    }

    /// Stages all that was fetched. Each object is checked against its id on the way.
    pub fn import(&self, writer: &Writer, task: &Task) -> Result<()> {
        let fetched = Objects::new(self.0.clone());
        fetched.refresh()?;
        let packed: Vec<Id> =
            fetched.on_disk().packs.iter().flat_map(|pack| pack.ranges()).map(|(id, ..)| id).collect();
        let ids = [packed, fetched.loose_ids()].concat();
        for (done, id) in ids.iter().enumerate().filter(|(_, id)| !writer.store.objects.contains(**id)) {
            task.check()?;
            let (kind, bytes) =
                fetched.find(*id)?.ok_or_else(|| corrupt(format_args!("{id} was not fetched whole")))?;
            writer.store.objects.write(kind, &bytes)?;
            task.progress(done + 1, Some(ids.len()));
        }
        Ok(())
    }
}

impl Drop for Fetched {
    fn drop(&mut self) {
        _ = disk::remove_tree(self.path());
    }
}
