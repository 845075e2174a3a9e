//! The part of an undo that is about owners, access lists and extended attributes, which history does not hold.
//!
//! What the undo brings back gets them again. What stayed on disk is only named, since a person may have set them.

use std::collections::BTreeMap;

use crate::boundary::{Gate, Incomplete, Place};
use crate::disk::Ownership;
use crate::error::Code;
use crate::path::WorkPath;

/// For all the runs of one call. Says of each place whether it was empty before the call.
#[derive(Default)]
pub(super) struct AttributeTurn(BTreeMap<WorkPath, (Ownership, bool)>);

impl AttributeTurn {
    /// Add the oldest run last, since what that found is what counts.
    pub fn add<'a>(&mut self, gate: &Gate, found: impl Iterator<Item = (&'a WorkPath, &'a Ownership)>) {
        self.0.extend(found.map(|(path, was)| (path.clone(), (was.clone(), look(gate, path).is_none()))));
    }

    /// After the change to the files. Returns the places that are not as they were.
    pub fn carry_out(&self, gate: &Gate) -> Vec<Incomplete> {
        let failure = |(path, (was, comes_back)): (&WorkPath, &(Ownership, bool))| {
            let place = look(gate, path).filter(|place| place.ownership().is_ok_and(|now| now != *was))?;
            let code = if *comes_back { Code::of_io(&place.set_ownership(was).err()?) } else { Code::Changed };
            Some(Incomplete { path: path.clone(), code })
        };
        self.0.iter().filter_map(failure).collect()
    }
}

fn look(gate: &Gate, path: &WorkPath) -> Option<Place> {
    gate.probe_any(path).ok()?.place().filter(Place::exists)
}
