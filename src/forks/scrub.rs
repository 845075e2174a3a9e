//! Takes out of a discarded fork's tree all that is not exactly as it was copied.
//!
//! Any change to a file, even to its mode or an attribute, moves its ctime. A folder that has changed is replaced by a
//! new one, into which its untouched entries move. So nothing has to know what a folder can carry on each system.

use std::io;

use rayon::prelude::*;

use super::copy::{Copied, Inventory};
use crate::disk::{Dir, Kind};
use crate::path::WorkPath;

const ENTRIES_PER_TURN: usize = 512;

struct Scrubber<'a> {
    top: &'a Dir,
    /// Takes all that is to be removed, which can be done later.
    bin: &'a Dir,
    kept: Inventory,
    /// The folders that stay, each with its place in `kept`.
    folders: foldhash::HashMap<String, usize>,
    /// The name in the bin of each folder that has been replaced.
    replaced: foldhash::HashMap<String, String>,
}

/// Returns what is left.
pub(super) fn scrub(top: &Dir, bin: &Dir, inventory: Inventory) -> io::Result<Inventory> {
    let intact: Vec<bool> =
        inventory.par_chunks(ENTRIES_PER_TURN).flat_map_iter(|turn| are_intact(top, turn)).collect();
    let kept = Vec::with_capacity(inventory.len());
    let mut scrubber = Scrubber { top, bin, kept, folders: Default::default(), replaced: Default::default() };
    for ((path, copied), is_intact) in inventory.into_iter().zip(intact) {
        scrubber.sort(path, copied, is_intact)?;
    }
    for name in top.names()?.iter().filter(|name| !scrubber.folders.contains_key(*name)) {
        top.rename_new(name, bin, &format!("top-{name}"))?;
    }
    Ok(scrubber.kept)
}

fn are_intact<'a>(top: &'a Dir, entries: &'a [(WorkPath, Copied)]) -> impl Iterator<Item = bool> + 'a {
    let siblings = entries.chunk_by(|(a, _), (b, _)| a.folder() == b.folder());
    siblings.flat_map(|siblings| {
        let dir = top.open_beneath(siblings[0].0.folder()).ok();
        siblings.iter().map(move |(path, Copied { copy, .. })| {
            copy.is_some() && dir.as_ref().and_then(|dir| dir.stat(path.name()).ok()) == *copy
        })
    })
}

impl Scrubber<'_> {
    fn sort(&mut self, path: WorkPath, copied: Copied, is_intact: bool) -> io::Result<()> {
        let parent = path.folder();
        if !path.is_root() && !self.folders.contains_key(parent) {
            return Ok(());
        }
        let is_in_place = is_intact && !self.replaced.contains_key(parent);
        let Some(copied) = (if is_in_place { Some(copied) } else { self.mend(&path, copied, is_intact)? }) else {
            return Ok(());
        };
        if copied.kind == Kind::Dir {
            self.folders.insert(path.to_string(), self.kept.len());
        }
        self.kept.push((path, copied));
        Ok(())
    }

    /// None if it is not kept.
    fn mend(&mut self, path: &WorkPath, copied: Copied, is_intact: bool) -> io::Result<Option<Copied>> {
        let name = path.name();
        let parent = path.folder();
        let to = self.top.open_beneath(parent)?;
        let old_parent = self.replaced.get(parent).map(|name| self.bin.open_beneath(name)).transpose()?;
        if old_parent.is_none()
            && let Some(at) = self.folders.get(parent)
        {
            _ = to.set_mode(0o700);
            self.kept[*at].1 = Copied::NEW_FOLDER;
        }
        let from = old_parent.as_ref().unwrap_or(&to);
        let in_bin = self.kept.len().to_string();
        // A folder moves only if it can be written.
        let is_open_folder = || from.open_up(name).is_ok();
        match (copied.kind, is_intact) {
            (Kind::Dir, _) if !is_open_folder() => match old_parent {
                Some(_) => Ok(None),
                None => Err(io::ErrorKind::PermissionDenied.into()),
            },
            (Kind::Dir, true) => from.rename_new(name, &to, name).map(|()| Some(Copied::NEW_FOLDER)),
            (Kind::Dir, false) => {
                from.rename_new(name, self.bin, &in_bin)?;
                self.replaced.insert(path.to_string(), in_bin);
                to.create_dir(name).map(|()| Some(Copied::NEW_FOLDER))
            }
            (_, true) => {
                from.rename_new(name, &to, name)?;
                Ok(Some(Copied { copy: Some(to.stat(name)?), ..copied }))
            }
            (_, false) => to.clear(name).map(|()| None),
        }
    }
}
