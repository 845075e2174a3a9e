//! What happens once a traced call is over and its file is closed: the claim is sealed with the file's stat data, and
//! the file is taken in.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rustix::time::{ClockId, clock_gettime};

use super::opens::Company;
use super::planted::evict;
use super::recording::{Changing, Recording};
use super::touches::Touches;
use crate::boundary::{IgnoreCache, Place};
use crate::checkout::{Change, ChangeKind, Txn};
use crate::command::process::trace::{Descriptor, Processes};
use crate::disk::Meta;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Stamp, Standing, Word};

/// Few enough to be done before the command's next call, and more than a call makes.
const SEALS_AT_A_TIME: usize = 2;

impl Recording {
    pub(super) fn look_round(&mut self, processes: &Processes) {
        if !self.looks.finished.is_empty() {
            self.seal_some(SEALS_AT_A_TIME);
        } else if self.looks.is_due() {
            self.find_finished(processes);
        }
        if self.looks.finished.is_empty() {
            self.end_look();
            self.store_ripe();
        }
    }

    /// For when the command's processes are gone.
    pub(super) fn seal_all(&mut self) {
        self.begin_sealing(self.changing.iter().map(|(path, it)| (path.clone(), it.call)).collect());
        self.seal_some(usize::MAX);
        self.end_look();
    }

    /// What a moved folder has brought must be known as the run's own before the command goes on to change it.
    pub(super) fn seal_arrivals_above(&mut self, touches: &Touches) {
        for folder in std::mem::take(&mut self.arrivals) {
            let Some(changing) = self.changing.get(&folder) else { continue };
            let is_due = touches.effective().any(|(place, _)| place.path().is_within(&folder))
                && self.sight.place(&folder).is_some_and(|place| changing.has_arrived(&place));
            match is_due.then(|| self.changing.remove(&folder)).flatten() {
                Some(changing) => {
                    self.looks.forget_way();
                    self.seal(folder, changing)
                }
                None => self.arrivals.push(folder),
            }
        }
    }

    fn find_finished(&mut self, processes: &Processes) {
        let began = processor_time();
        if !std::mem::replace(&mut self.has_looked, true) {
            self.unsaid.push(Word::RunsUnder(processes.supervisor()));
        }
        let is_over = |changing: &Changing| {
            self.latest_calls.get(&changing.thread.id) != Some(&changing.call)
                || changing.thread.is_past_its_call(&changing.first_ticks)
        };
        let mut finished: HashMap<WorkPath, u64> =
            self.changing.iter().filter(|(_, it)| is_over(it)).map(|(path, it)| (path.clone(), it.call)).collect();
        let has_asked = !finished.is_empty();
        if has_asked {
            for (path, descriptor) in self.still_open(processes, &finished) {
                finished.remove(&path);
                self.note_held(path, &descriptor);
            }
            finished.retain(|path, _| {
                let opens = self.changing.get_mut(path).and_then(|changing| changing.opens.as_mut());
                !opens.is_some_and(|opens| opens.is_unsettled(|| self.sight.place(path)))
            });
        }
        self.latest_calls.retain(|_, call| self.changing.values().any(|changing| changing.call == *call));
        self.looks.schedule_next(has_asked.then(|| processor_time() - began), finished.len() < self.changing.len());
        self.begin_sealing(finished.into_iter().collect());
    }

    fn note_held(&mut self, path: WorkPath, descriptor: &Descriptor) {
        if let Some((place, opens)) = self.sight.place(&path).zip(self.opens_of(&path)) {
            opens.note_held_at(&place, descriptor);
            self.trash.note_held(&place);
        }
        let claim = self.changing.get_mut(&path).and_then(|changing| changing.claim.as_mut());
        if let Some((_, standing @ Standing::Changing)) = claim {
            *standing = Standing::Open(descriptor.inode);
            self.unsaid.push(Word::Is(path, *standing));
        }
    }

    /// Those of `among` that the command holds open for writing, under any of their names.
    fn still_open(&self, processes: &Processes, among: &HashMap<WorkPath, u64>) -> HashMap<WorkPath, Descriptor> {
        let path_of = |file: &std::path::Path| self.sight.gate.path_of(file.to_str()?);
        let through = || self.changing.iter().filter_map(|(path, it)| Some((path, it.through.as_ref()?)));
        let named: BTreeSet<&WorkPath> = through().map(|(_, named)| named).collect();
        let threads: BTreeSet<u32> = self.changing.values().map(|changing| changing.thread.id).collect();
        let open = processes.open_for_writing(threads.into_iter(), |file| {
            path_of(file).is_some_and(|path| among.contains_key(&path) || named.contains(&path))
        });
        // Where several hold a file, the first is the eldest, and the likeliest to last.
        let mut open: HashMap<_, _> =
            open.into_iter().rev().filter_map(|(file, it)| Some((path_of(&file)?, it))).collect();
        let others: Vec<_> =
            through().filter_map(|(path, named)| Some((path.clone(), open.get(named)?.clone()))).collect();
        open.extend(others);
        open
    }

    fn begin_sealing(&mut self, mut finished: Vec<(WorkPath, u64)>) {
        if !finished.is_empty() {
            self.sight.refresh();
        }
        finished.sort_unstable_by(|a, b| b.cmp(a));
        self.looks.finished = finished;
        self.looks.forget_way();
    }

    fn seal_some(&mut self, count: usize) {
        for _ in 0..count {
            let Some((path, call)) = self.looks.finished.pop() else { return };
            // The command may have gone back to the file since.
            if self.changing.get(&path).is_some_and(|changing| changing.call == call)
                && let Some(changing) = self.changing.remove(&path)
            {
                self.seal(path, changing);
            }
        }
    }

    fn end_look(&mut self) {
        self.looks.forget_way();
        self.say_all();
        self.trash.flush();
    }

    fn place_to_seal(&mut self, path: &WorkPath) -> Option<Place> {
        let way = self.looks.way.take().filter(|way| path.within(way.folder()) == Some(path.name()));
        self.looks.way = way.or_else(|| self.sight.way_to(path));
        let plain = self.looks.way.as_ref().and_then(|way| way.place(&self.sight.gate, path.name()));
        plain.or_else(|| self.sight.place(path))
    }

    fn seal(&mut self, path: WorkPath, mut changing: Changing) {
        let place = self.place_to_seal(&path);
        let company = changing.opens.take().map_or(Company::Nobody, |opens| opens.end(place.as_ref()));
        match company {
            Company::Stranger => _ = self.shared.insert(path.clone()),
            Company::Unknown => _ = self.unwatched.insert(path.clone()),
            Company::Nobody | Company::Distinct => {}
        }
        self.trash.after(&path, place.as_ref(), company.is_known());
        if place.as_ref().is_some_and(|place| changing.was_absent && self.sight.is_protected(place)) {
            self.traced.planted.insert(path.clone());
        }
        if let Some(folder) = place.as_ref().filter(|place| changing.has_arrived(place)) {
            self.seal_moved_folder(folder, changing.claim.is_some());
        }
        let Some((_, standing)) = changing.claim else { return };
        if changing.through.is_some() {
            // No event names it.
            self.cx.checkout.main_watcher().doubt(&path);
        }
        let leaf = place.as_ref().and_then(Place::leaf);
        match standing {
            Standing::Mixed => self.sealed.add_unknown(path),
            // Somebody has put another file in its place, which the claim as it stands does not cover.
            Standing::Open(inode) if leaf.is_none_or(|meta| meta.inode != inode) => self.sealed.add_unknown(path),
            _ => self.seal_file(path, leaf, changing.was_oversize),
        }
    }

    /// Its files came with it, and no call named them.
    fn seal_moved_folder(&mut self, folder: &Place, is_claimed: bool) {
        let path = folder.path();
        if self.sight.gate.find(path.mount()).is_some_and(|mount| mount.rules.has_protect()) {
            self.traced.planted.insert(path.clone());
        }
        if !self.sight.has_history(path) {
            return;
        }
        for entry in self.sight.entries(folder, false) {
            let path = entry.path();
            let Some(place) = self.sight.place(path) else { continue };
            let is_unclaimed = self.changing.get(path).is_none_or(|changing| changing.claim.is_none());
            if is_claimed && is_unclaimed && entry.ignored.is_none() && place.leaf().is_some() {
                self.unsaid.push(Word::Creates(path.clone()));
                self.seal_file(path.clone(), place.leaf(), false);
            }
            self.trash.brought(&self.sight.gate, &place, self.sight.in_history(path).is_some());
        }
        self.trash.brought(&self.sight.gate, folder, self.sight.in_history(path).is_some());
    }

    fn seal_file(&mut self, path: WorkPath, leaf: Option<Meta>, was_oversize: bool) {
        let is_new = self.sight.in_history(&path).is_none();
        if let Some(meta) = leaf.filter(|_| !was_oversize && self.sight.gate.is_oversize(&path, leaf))
            && !(is_new && IgnoreCache::default().is_ignored(&self.sight.gate, &path, false))
        {
            self.trash.made_oversize(&path, &meta);
            self.traced.effects.changes.push(Change { path: path.clone(), kind: ChangeKind::between(!is_new, true) });
        }
        let stamp = leaf.as_ref().map(Stamp::of_file);
        self.unsaid.push(Word::Is(path.clone(), Standing::Sealed(stamp)));
        // A temporary file that has gone is nothing to wait for.
        self.sealed.add(path, stamp, leaf.map_or(0, |meta| meta.size), is_new && leaf.is_some());
    }

    /// Takes in the sealed files that are due, on another thread, so that the command goes on meanwhile.
    fn store_ripe(&mut self) {
        let now = Instant::now();
        let planted =
            if self.is_job && !self.is_storing { std::mem::take(&mut self.traced.planted) } else { BTreeSet::new() };
        if self.is_storing || (planted.is_empty() && self.sealed.due().is_none_or(|due| due > now)) {
            return;
        }
        let ripe = self.sealed.ripe(now);
        let itself = self.itself.clone();
        let bin_name = self.bin_name.clone();
        self.is_storing = true;
        self.cx.in_background(move |cx| {
            let note = evict(cx, &bin_name, &planted);
            let store = |txn: &mut Txn| cx.checkout.store_touched(txn, &without_passing_files(txn, &ripe)?);
            let is_stored = ripe.is_empty() || cx.transact(store).is_ok();
            let Some(itself) = itself.upgrade() else { return };
            let mut recording = itself.lock();
            let Some(recording) = recording.as_mut() else { return };
            recording.is_storing = false;
            recording.traced.effects.notes.extend(note);
            // After a failure the claims stay, for a later pass.
            let stored = recording.sealed.stored(ripe.into_keys().collect(), now);
            recording.unsaid.extend(stored.into_iter().filter(|_| is_stored).map(Word::Releases));
            recording.say_all();
        });
    }
}

/// Leaves out the files that came and went without history seeing them. `ripe` says of each whether it is gone.
fn without_passing_files(txn: &Txn, ripe: &BTreeMap<WorkPath, bool>) -> Result<BTreeSet<WorkPath>> {
    let tree = txn.tree();
    let mut paths = BTreeSet::new();
    for (path, is_gone) in ripe {
        if !is_gone || txn.view.draft(path).is_some() || tree.get(path)?.is_some() || tree.is_dir(path)? {
            paths.insert(path.clone());
        }
    }
    Ok(paths)
}

/// This thread's CPU time. By the wall clock, each look for open files would seem costly on a busy machine.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
