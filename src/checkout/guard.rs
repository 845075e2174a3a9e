//! Previews: what a person approved is exactly what runs.

use std::collections::BTreeSet;

use super::held::{Held, changed};
use super::preview::Preview;
use super::txn::Txn;
use crate::boundary::{Probe, Want};
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::Id;

impl Txn<'_> {
    /// Comes before the change is worked out, so that a stale file is reported as that and not as a failed edit.
    pub fn check(&mut self, guard: &Preview) -> Result<()> {
        let mut listed = Vec::new();
        for (given, expected) in guard.if_hashes.iter().flatten() {
            listed.push((self.view.locate(given, Want::Entry)?, expected));
        }
        let files = listed.iter().filter(|(place, _)| !place.is_dir()).map(|(place, _)| place.path().clone());
        self.store_disk_copies(&files.collect::<Vec<_>>())?;
        listed.iter().try_for_each(|(place, expected)| self.check_hash(place.path(), expected.as_deref()))
    }

    pub fn check_hash(&self, path: &WorkPath, expected: Option<&str>) -> Result<()> {
        let expected = expected.map(|hex| {
            Id::parse(hex).ok_or_else(|| {
                let message = format!("{} is no hash. Pass the `hash` of a read.", quoted(hex));
                Code::InvalidArgument.error(message).at(path)
            })
        });
        let why = match (expected.transpose()?, self.hash(path, &self.held(path))?) {
            (expected, now) if expected == now => return Ok(()),
            (None, _) => "exists, but was expected to be absent",
            (_, None) => "has been deleted since it was read",
            _ => "has changed since it was read",
        };
        Err(path.error(Code::Stale, &format!("{why}. Nothing was changed. Read it again, then redo the change.")))
    }

    pub fn check_all_listed<'p>(&self, guard: &Preview, mut paths: impl Iterator<Item = &'p WorkPath>) -> Result<()> {
        let Some(hashes) = guard.if_hashes.as_ref().filter(|_| guard.lists_all) else { return Ok(()) };
        let listed = hashes.keys().map(|given| Ok(self.view.locate(given, Want::Entry)?.path().clone()));
        let listed: BTreeSet<WorkPath> = listed.collect::<Result<_>>()?;
        match paths.find(|path| !listed.contains(*path)) {
            Some(path) => Err(path.error(
                Code::Stale,
                "would change too, but is not in `ifHashes`. Nothing was changed. Preview the change again.",
            )),
            None => Ok(()),
        }
    }

    pub fn hash(&self, path: &WorkPath, held: &Held) -> Result<Option<Id>> {
        let Held::Opaque(_) = held else { return Ok(held.blob().map(|blob| blob.id)) };
        let Probe::At(place) = self.view.gate.probe(path)? else { return Err(changed(path)) };
        let (file, meta) = place.open()?;
        Id::of_stream(file, meta.size).map(Some).map_err(|_| changed(path))
    }
}
