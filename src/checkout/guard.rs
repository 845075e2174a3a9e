//! Previews: what a person approved is exactly what runs.

use std::collections::BTreeSet;

use super::change::{Change, Conflict};
use super::held::{Held, changed};
use super::txn::Txn;
use crate::boundary::{Probe, Want};
use crate::error::{Code, Result};
use crate::options::Hashes;
use crate::path::{WorkPath, quoted};
use crate::store::Id;

impl Txn<'_> {
    /// Comes before the change is worked out, so that a stale file is reported as that and not as a failed edit.
    pub fn check_hashes(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.has_checked_hashes, true) {
            return Ok(());
        }
        let mut listed = Vec::new();
        for (given, expected) in self.preview.if_hashes.iter().flat_map(|hashes| &hashes.0) {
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

    /// What every change goes through once it is worked out. `conflicts` are the files that it had to leave.
    pub fn guard(&mut self, changes: &[Change], conflicts: &[Conflict]) -> Result<()> {
        let Some(Hashes(hashes)) = &self.preview.if_hashes else { return Ok(()) };
        // A file that has come into conflict keeps its hash, but the change would now skip it, unlike the preview.
        if let Some(Conflict { path, .. }) = conflicts.iter().find(|it| hashes.contains_key(it.path.as_str())) {
            return Err(
                path.error(Code::Stale, "is now in conflict with the disk. Nothing was changed. Preview again.")
            );
        }
        self.check_hashes()?;
        if !self.needs_all_listed {
            return Ok(());
        }
        let listed = hashes.keys().map(|given| Ok(self.view.locate(given, Want::Entry)?.path().clone()));
        let listed: BTreeSet<WorkPath> = listed.collect::<Result<_>>()?;
        match changes.iter().map(|change| &change.path).find(|path| !listed.contains(*path)) {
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
