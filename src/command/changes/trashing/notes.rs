//! What the bin notes beside files, since history does not hold it: folders, modes and attributes.

use super::Trashing;
use crate::boundary::{CACHE_TAG, Gate, Place};
use crate::command::process::trace::Effect;
use crate::disk::{Ownership, own_user};
use crate::path::WorkPath;
use crate::store::{FolderChange, Line, ModeChange};

/// Setuid, setgid and sticky, which history does not hold.
const SPECIAL_BITS: u32 = 0o7000;
/// History cannot take in a file that has lost it.
const OWNER_READS: u32 = 0o400;

impl Trashing {
    /// Only where neither history nor a kept file would bring the mode back.
    pub(super) fn note_mode(&mut self, gate: &Gate, place: &Place, effect: Effect, is_passed_over: bool) {
        let Some(Ok(was)) = (self.is_for_run && !place.is_link()).then(|| place.mode()) else { return };
        let (left, is_at_stake) = match effect {
            Effect::SetMode(mode) if is_passed_over => (Some(mode), mode != was),
            Effect::SetMode(mode) => (Some(mode), (mode | was) & SPECIAL_BITS != 0 || mode & OWNER_READS == 0),
            _ => (None, was & SPECIAL_BITS != 0),
        };
        if is_at_stake && !self.is_in_cache(gate, place.path()) {
            self.extend_over(place.path());
            self.unwritten.push(Line::Mode(place.path().clone(), ModeChange { was, left }));
        }
    }

    /// Unless the call `sets` it, only where a file that the host makes would not have the same.
    pub fn note_ownership(&mut self, gate: &Gate, place: &Place, sets: bool) {
        let path = place.path();
        if self.is_for_run && !self.is_made_here(path) && !self.is_in_cache(gate, path) {
            let is_at_stake = |was: &Ownership| sets || !was.attributes.is_empty() || Some(was.owner) != own_user();
            let was = place.ownership().ok().filter(is_at_stake);
            self.unwritten.extend(was.map(|was| Line::Ownership(path.clone(), was)));
        }
    }

    /// As [`Trashing::before`], for a call that makes or removes a folder, or sets its mode. History knows no folders.
    pub fn before_folder(&mut self, gate: &Gate, place: &Place, effect: Effect) -> bool {
        let path = place.path();
        let left = if let Effect::SetMode(mode) = effect { Some(mode) } else { None };
        if let Some(change) = self.watched_folders.get_mut(path) {
            change.left = left;
            return true;
        }
        if !place.exists() && !self.is_in_cache(gate, path) {
            self.caches.insert(path.clone(), false);
        }
        if !self.is_for_run || self.is_in_cache(gate, &path.join(CACHE_TAG)) {
            return false;
        }
        // A file tool of the run may have made it.
        let is_own = self.is_made_here(path) || (effect == Effect::Remove && self.is_younger_folder(place));
        let was = (place.exists() && !is_own).then(|| place.mode().ok()).flatten();
        self.watched_folders.insert(path.clone(), FolderChange { was, left });
        true
    }

    pub(super) fn after_folder(
        &mut self,
        path: &WorkPath,
        FolderChange { was, left }: FolderChange,
        place: Option<&Place>,
    ) {
        let left = place.map_or(left, |place| place.is_dir().then(|| place.mode().ok()).flatten());
        if was.zip(left).is_some_and(|(was, left)| was != left) {
            self.extend_over(path);
        }
        self.unwritten.push(Line::Folder(path.clone(), FolderChange { was, left }));
    }

    fn is_younger_folder(&self, place: &Place) -> bool {
        let born_ns = place.identity().and_then(|identity| identity.born_ns());
        born_ns.is_some_and(|born_ns| born_ns / 1_000_000 > self.since_ms as i64)
    }
}
