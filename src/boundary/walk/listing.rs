//! A walk of a whole mount that can be brought up to date. That asks for every entry's stat data, and lists only the
//! folders that have changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashSet;
use rayon::prelude::*;

use super::ignoring::has_gitignore;
use super::opener::Opener;
use super::settings::Walk;
use super::surroundings::Surroundings;
use super::walked::{WalkEntry, Walked};
use crate::boundary::folder::Folder;
use crate::boundary::gate::Gate;
use crate::boundary::judge::Probe;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::NoDrafts;
use crate::boundary::place::Place;
use crate::boundary::rules::GITIGNORE;
use crate::disk::{Kind, Meta};
use crate::error::Result;
use crate::path::WorkPath;

/// Past this many, one walk is quicker.
const MOST_CHANGED_FOLDERS: usize = 200;
const ENTRIES_PER_TURN: usize = 512;

pub struct Listing {
    /// Its counts of what was passed over are those of the first walk.
    pub walked: Walked,
    surroundings: Surroundings,
    root: Option<Meta>,
    /// From before any of its stat data was taken.
    began_at_ms: u64,
    /// Whether every folder is on a disk that keeps its stat data faithfully.
    is_local: bool,
}

impl Listing {
    /// `walk` has to take stat data, enter no ignored folder and meet no draft. `earlier` has to be from one like it.
    pub fn of(walk: Walk, mount: &Arc<Mount>, root: &Place, earlier: Option<Listing>, now_ms: u64) -> Result<Listing> {
        let is_local = AtomicBool::new(true);
        let entering = |_: &WorkPath, folder: &Folder| _ = is_local.fetch_and(folder.is_local(), Relaxed);
        let walk = Walk { entering: &entering, ..walk };
        let root_meta = walk.gate.root(mount.name())?.meta().ok();
        let renewed = earlier.map(|earlier| earlier.renewed(walk, root_meta)).transpose()?.flatten();
        let walked = renewed.map_or_else(|| walk.run(root), Ok)?;
        let surroundings = Surroundings::of(walk.gate, mount, &walked);
        Ok(Listing { walked, surroundings, root: root_meta, began_at_ms: now_ms, is_local: is_local.into_inner() })
    }

    /// None where only another whole walk can tell.
    fn renewed(mut self, walk: Walk, root_now: Option<Meta>) -> Result<Option<Walked>> {
        let gate = walk.gate;
        let is_sound = self.is_local && self.walked.incomplete.is_empty();
        if !is_sound || !self.surroundings.still_hold(gate) || !self.has_same_gitignores(gate) {
            return Ok(None);
        }
        let root = WorkPath::root(self.surroundings.mount.name());
        let began_at_ms = self.began_at_ms;
        let is_entered =
            |entry: &WalkEntry| entry.kind == Kind::Dir && entry.ignored.is_none() && (walk.wanted)(&entry.path);
        let turn = |entries: &mut [WalkEntry]| look_again(gate, entries, &is_entered, began_at_ms);
        let changed: Option<Vec<_>> = self.walked.entries.par_chunks_mut(ENTRIES_PER_TURN).map(turn).collect();
        let Some(changed) = changed else { return Ok(None) };
        let is_root_changed = !is_same_folder(self.root, root_now, began_at_ms);
        let changed: HashSet<WorkPath> =
            changed.into_iter().flatten().chain(is_root_changed.then(|| root.clone())).collect();
        if changed.is_empty() || changed.len() > MOST_CHANGED_FOLDERS {
            return Ok(changed.is_empty().then_some(self.walked));
        }

        let entered = self.walked.entries.iter().filter(|entry| is_entered(entry)).map(|entry| entry.path.clone());
        let known: HashSet<WorkPath> = entered.chain([root]).collect();
        let is_new = |folder: &WorkPath| !known.contains(folder) && (walk.wanted)(folder);
        let list = |folder: &WorkPath| match gate.probe_any(folder) {
            Ok(Probe::At(place)) if place.is_dir() => Walk { wanted: &is_new, ..walk }.run(&place).map(Some),
            probe => Ok(probe.ok().map(|_| Walked::default())),
        };
        let parts: Option<Vec<Walked>> = changed.par_iter().map(list).collect::<Result<_>>()?;
        Ok(parts.and_then(|parts| spliced(self.walked, parts, &changed, &known)))
    }

    fn has_same_gitignores(&self, gate: &Gate) -> bool {
        self.walked.gitignores.iter().all(|(folder, text)| {
            let dir = gate.root(folder.mount()).ok().and_then(|root| root.open_beneath(&folder.rel()).ok());
            dir.is_some_and(|dir| has_gitignore(&dir, text))
        })
    }
}

/// Gives each entry its present stat data, and returns the folders to list again. None if the rules may have changed.
fn look_again(
    gate: &Gate,
    entries: &mut [WalkEntry],
    is_entered: &impl Fn(&WalkEntry) -> bool,
    listed_at_ms: u64,
) -> Option<Vec<WorkPath>> {
    let mut opener = Opener::new(gate);
    let mut changed = Vec::new();
    for entry in entries {
        let now = opener.stat(entry).ok().filter(|meta| meta.kind == entry.kind);
        if now != entry.meta && entry.path.name() == GITIGNORE {
            return None;
        }
        if is_entered(entry) && !is_same_folder(entry.meta, now, listed_at_ms) {
            changed.push(entry.path.clone());
        }
        if now.is_none() || (entry.kind == Kind::Link && gate.link_is_hidden(&entry.path, &NoDrafts)) {
            changed.extend(entry.path.parent());
        }
        entry.meta = now;
    }
    Some(changed)
}

fn is_same_folder(then: Option<Meta>, now: Option<Meta>, listed_at_ms: u64) -> bool {
    then == now && then.is_some_and(|meta| meta.was_settled_at(listed_at_ms))
}

/// Puts `parts` in the place of what `walked` has in the `changed` folders. None if they do not fit together.
fn spliced(
    mut walked: Walked,
    parts: Vec<Walked>,
    changed: &HashSet<WorkPath>,
    known: &HashSet<WorkPath>,
) -> Option<Walked> {
    let stays = |path: &WorkPath| !changed.contains(path.folder());
    walked.entries.retain(|entry| stays(&entry.path));
    [&mut walked.hidden, &mut walked.fences, &mut walked.hidden_links]
        .into_iter()
        .for_each(|paths| paths.retain(stays));
    for mut part in parts {
        // New rules in a known folder bear on the folders beneath it, which were not listed again.
        let had_gitignore = |folder| walked.gitignores.iter().any(|(known, _)| known == folder);
        let had_repository = |folder| walked.repositories.iter().any(|(known, _)| known == folder);
        let has_new_rules = part.gitignores.iter().any(|(folder, _)| known.contains(folder) && !had_gitignore(folder))
            || part.repositories.iter().any(|(folder, _)| known.contains(folder) && !had_repository(folder));
        if has_new_rules || !part.incomplete.is_empty() {
            return None;
        }
        part.gitignores.retain(|(folder, _)| !known.contains(folder));
        walked.absorb(Walked { passed_over: Default::default(), temps: Vec::new(), ..part });
    }
    walked.entries.sort_by(|a, b| a.path.cmp(&b.path));
    // A folder may have gone between the look at its entries and the listing of its parent.
    let folders: HashSet<&str> =
        walked.entries.iter().filter(|it| it.kind == Kind::Dir).map(|it| it.path.as_str()).collect();
    let is_whole = walked.entries.iter().all(|entry| entry.path.depth() == 1 || folders.contains(entry.path.folder()));
    is_whole.then_some(walked)
}
