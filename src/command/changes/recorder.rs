//! Turns the calls of a traced command into claims on files, which the passes of every process go by.
//!
//! Before a call goes on, what somebody else has changed in its file is taken in, or the file goes to the trash, and
//! the file is claimed. Once the call is over and the file is closed, the claim is sealed with the file's stat data.
//! Once history has the file, the claim is released.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, UNIX_EPOCH};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

use super::effects::{Effects, Traced};
use super::planted::evict;
use super::resolve::{Reached, resolve};
use super::sealed::Sealed;
use super::sight::{Sight, blob_on_disk};
use super::touches::Touches;
use super::trashing::Trashing;
use crate::boundary::{IgnoreCache, Ignoring, Place};
use crate::checkout::{Change, ChangeKind, Context};
use crate::command::process::Launch;
use crate::command::process::trace::{Answer, Call, Effect, Processes, Target, Thread, Witness};
use crate::disk::{Kind, Meta};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Author, Notice, RunRecord, Stamp, Standing, Word};
use crate::task::Task;

const SHORTEST_PAUSE: Duration = Duration::from_millis(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Looking for open files may take one part in this many of the command's time.
const SHARE_OF_TIME: u32 = 30;
const LOOK_WHILE_STORING: Duration = Duration::from_millis(50);
/// How long a call waits for the store, and how long once such a wait has been in vain.
const PATIENCE: Duration = Duration::from_secs(2);
const SHORT_PATIENCE: Duration = Duration::from_millis(10);

const GAP_NOTE: &str =
    "Some of its calls could not be traced, so an undo may not be able to take back all that it did.";
const LISTENER_NOTE: &str = "It asked the kernel for a seccomp listener, which a traced command cannot have. The host can set `commands.trace: false`.";

pub struct Recorder(Mutex<Option<Recording>>);

struct Recording {
    recorder: Weak<Recorder>,
    cx: Context,
    author: Author,
    notice: Arc<Notice>,
    bin_name: String,
    sight: Sight,
    /// It has touched a `.gitignore`, so `sight` tells only what was ignored before.
    has_changed_rules: bool,
    trash: Trashing,
    changing: HashMap<WorkPath, Changing>,
    sealed: Sealed,
    /// How many calls it has made, and the number of each thread's latest.
    calls: u64,
    latest_calls: HashMap<u32, u64>,
    last_heard: Instant,
    next_look: Option<Instant>,
    pause: Duration,
    shortest_pause: Duration,
    is_storing: bool,
    was_store_busy: bool,
    is_job: bool,
    traced: Traced,
}

struct Changing {
    thread: Thread,
    call: u64,
    /// When it was claimed and how the claim stands. None for a file that history passes over.
    claim: Option<(u64, Standing)>,
    was_absent: bool,
    was_oversize: bool,
    is_moved_folder: bool,
}

impl Recorder {
    pub fn attach(
        launch: &mut Launch,
        cx: &Context,
        author: &Author,
        notice: Arc<Notice>,
        bin_name: String,
    ) -> Result<Arc<Recorder>> {
        let view = cx.view()?;
        let run = author.run.as_ref().and_then(|(id, _)| view.run(id).ok());
        let since_ms = run.as_ref().map_or(author.started_at, |run| run.started_at);
        let sight = Sight::of(cx)?;
        let recorder = Arc::new_cyclic(|recorder| {
            Recorder(Mutex::new(Some(Recording {
                recorder: recorder.clone(),
                cx: cx.clone(),
                author: author.clone(),
                notice,
                trash: Trashing::new(cx.clone(), bin_name.clone(), since_ms, run.is_some()),
                bin_name,
                sight,
                has_changed_rules: false,
                changing: HashMap::new(),
                sealed: Sealed::default(),
                calls: 0,
                latest_calls: HashMap::new(),
                last_heard: Instant::now(),
                next_look: None,
                pause: SHORTEST_PAUSE,
                shortest_pause: SHORTEST_PAUSE,
                is_storing: false,
                was_store_busy: false,
                is_job: false,
                traced: Traced::default(),
            })))
        });
        launch.witness = Some(recorder.clone());
        Ok(recorder)
    }

    /// Returns what it has done so far.
    pub fn become_job(&self) -> Traced {
        let mut recording = self.0.lock();
        let Some(recording) = recording.as_mut() else { return Traced::default() };
        recording.is_job = true;
        recording.sealed.become_job();
        Traced {
            effects: Effects { displaced: recording.trash.displaced, ..Effects::default() },
            planted: std::mem::take(&mut recording.traced.planted),
            trash: recording.trash.extent(),
            has_gap: recording.traced.has_gap,
        }
    }

    /// Goes on with the bin of another run. Returns the folders that hold all that is in the one that it leaves.
    pub fn pass_to(&self, author: &Author, run: &RunRecord) -> Vec<WorkPath> {
        let mut recording = self.0.lock();
        let Some(recording) = recording.as_mut() else { return Vec::new() };
        for path in recording.changing.keys() {
            recording.trash.after(path, recording.sight.place(path).as_ref());
        }
        recording.trash.finish();
        recording.author = author.clone();
        recording.bin_name = run.bin_name();
        let mut next = Trashing::new(recording.cx.clone(), run.bin_name(), run.started_at, true);
        next.displaced = recording.trash.displaced;
        std::mem::replace(&mut recording.trash, next).extent()
    }

    /// Seals what is left, and returns what the trace has shown. Call it once the command's processes are gone.
    pub fn finish(&self) -> Traced {
        let Some(mut recording) = self.0.lock().take() else { return Traced::default() };
        let paths = recording.changing.keys().cloned().collect();
        recording.seal(paths);
        let bin = recording.trash.finish();
        let mut traced = std::mem::take(&mut recording.traced);
        // It may have removed or shortened such a file since.
        let sight = &recording.sight;
        let is_oversize = |path: &WorkPath| sight.is_oversize(path, sight.place(path).and_then(|place| place.leaf()));
        traced.effects.changes.retain(|change| is_oversize(&change.path));
        traced.effects.displaced = recording.trash.displaced;
        traced.trash = recording.trash.extent();
        if let Some(bin) = bin.filter(|_| recording.author.run.is_none() && traced.effects.displaced.kept > 0) {
            traced.effects.notes.push(format!(
                "It belongs to no run, so no undo puts back what the trash has kept in {}.",
                bin.display()
            ));
        }
        traced
    }
}

impl Witness for Recorder {
    fn hear(&self, thread: Thread, call: Call) -> Answer {
        self.0.lock().as_mut().map_or(Answer::GoOn, |recording| recording.hear(thread, call))
    }

    fn miss(&self) {
        self.0.lock().iter_mut().for_each(Recording::note_gap);
    }

    fn due(&self) -> Option<Instant> {
        let recording = self.0.lock();
        let recording = recording.as_ref()?;
        // Nothing wakes the listener when `store_ripe` finishes in the background, so poll while it runs.
        let storing =
            if recording.is_storing { Some(Instant::now() + LOOK_WHILE_STORING) } else { recording.sealed.due() };
        recording.next_look.into_iter().chain(storing).min()
    }

    fn look_round(&self, processes: &Processes) {
        if let Some(recording) = self.0.lock().as_mut() {
            recording.seal_finished(processes);
            recording.store_ripe();
        }
    }
}

impl Recording {
    fn say(&mut self, words: &[Word]) {
        if self.notice.say(words).is_err() {
            self.note_gap();
        }
    }

    fn note_gap(&mut self) {
        if !std::mem::replace(&mut self.traced.has_gap, true) {
            _ = self.notice.say(&[Word::HasGap]);
            self.traced.effects.notes.push(GAP_NOTE.to_owned());
            self.author.folders.clone().into_iter().for_each(|folder| self.trash.lose(folder, Code::Io));
            self.trash.flush();
        }
    }

    fn hear(&mut self, thread: Thread, call: Call) -> Answer {
        self.calls += 1;
        self.latest_calls.insert(thread.id, self.calls);
        self.sight.refresh_if_old();
        // A person may change the rules while a job runs.
        if std::mem::replace(&mut self.last_heard, Instant::now()).elapsed() > LONGEST_PAUSE && !self.has_changed_rules
        {
            self.sight.forget_ignore_rules();
        }
        let touches = self.touches_of(call);
        // An editor's save, or a person's new file, is not among the sandbox's read-only places.
        if touches
            .effective()
            .any(|(place, _)| self.sight.is_protected(place) && !self.trash.is_made_here(place.path()))
        {
            return Answer::ReadOnly;
        }
        self.before(thread, &touches);
        if !self.changing.is_empty() || self.trash.has_unwritten() {
            self.pause = self.shortest_pause;
            self.next_look = self.next_look.into_iter().chain([Instant::now() + self.pause]).min();
        }
        Answer::GoOn
    }

    fn touches_of(&mut self, call: Call) -> Touches {
        match call {
            Call::Changes(target, effect) => return Touches::of_change(self.reach(&target, effect), effect),
            Call::Renames { from, to, exchanges } => {
                let ends = [from, to].map(|target| self.reach(&target, Effect::Remove));
                let is_own = |from: &Place| self.trash.is_made_here(from.path()) && self.sight.is_ignored(from);
                let skips_files = ends[0].as_ref().is_some_and(is_own);
                return Touches::of_rename(&self.sight, ends, exchanges, skips_files);
            }
            Call::MakesFolder(target) => {
                if let Some(place) = self.reach(&target, Effect::Create).filter(|place| !place.exists()) {
                    self.trash.before_folder_comes(&self.sight.gate, place.path());
                }
            }
            Call::Hides => self.note_gap(),
            Call::Listens if !self.traced.effects.notes.iter().any(|note| note == LISTENER_NOTE) => {
                self.traced.effects.notes.push(LISTENER_NOTE.to_owned())
            }
            Call::Listens | Call::Harmless => {}
        }
        Touches::default()
    }

    /// The place that the call will reach. None unless that is in a mount, and the command can write there.
    fn reach(&mut self, target: &Target, effect: Effect) -> Option<Place> {
        match resolve(&self.sight, target) {
            Reached::Place(place) => Some(*place).filter(|place| self.author.could_write(place.path())),
            Reached::Outsider(real, nearest) => {
                if effect == Effect::Remove && self.sight.has_history(&nearest) {
                    self.trash.before_outsider_goes(&self.sight.gate, real, nearest);
                }
                None
            }
            Reached::Elsewhere => None,
        }
    }

    fn before(&mut self, thread: Thread, touches: &Touches) {
        let mut ahead = BTreeSet::new();
        for (place, effect) in touches.effective().filter(|(place, _)| !place.is_dir()) {
            if self.sight.gate.tracks(place.path()) && !self.sight.is_ignored(place) && self.is_ahead(place, *effect) {
                ahead.insert(place.path().clone());
            }
        }
        if !ahead.is_empty() && self.store_now(&ahead) {
            ahead.clear();
        }
        let mut words = Vec::new();
        for (place, effect) in touches.effective() {
            let is_moved_folder = touches.moved_to.contains(place.path());
            self.touch(thread, place, *effect, (is_moved_folder, ahead.contains(place.path())), &mut words);
        }
        self.say(&words);
    }

    /// Whether the disk has a change of somebody else's that history lacks.
    fn is_ahead(&mut self, place: &Place, effect: Effect) -> bool {
        let path = place.path();
        let leaf = place.leaf();
        let is_own = match self.changing.get(path).and_then(|changing| changing.claim) {
            Some((claimed_at, _)) => effect == Effect::SetMode || !self.has_later_claim(path, claimed_at),
            None => self.sealed.remove(path) == Some(leaf.as_ref().map(Stamp::of_file)),
        };
        let is_as_at_start = |recording: &Recording| match (leaf, recording.sight.in_history(path)) {
            (None, None) => true,
            (Some(meta), Some(_)) => meta.was_settled_at(recording.author.started_at),
            _ => false,
        };
        if is_own || self.sight.is_oversize(path, leaf) || is_as_at_start(self) {
            return false;
        }
        self.sight.refresh();
        self.sight.in_history(path) != leaf.and_then(|meta| blob_on_disk(place, &meta))
            || (leaf.is_some() && self.sight.in_history(path).is_none())
    }

    fn has_later_claim(&self, path: &WorkPath, claimed_at: u64) -> bool {
        let notices = self.cx.store().authors.read();
        notices.is_ok_and(|notices| {
            notices.iter().filter_map(|posted| posted.claim_on(path)).any(|claim| claim.made_at > claimed_at)
        })
    }

    /// Takes these files into history while the command's call waits. Returns whether that worked.
    fn store_now(&mut self, paths: &BTreeSet<WorkPath>) -> bool {
        let patience = if self.was_store_busy { SHORT_PATIENCE } else { PATIENCE };
        let cx = Context { task: Arc::new(Task::within(patience)), ..self.cx.clone() };
        self.was_store_busy = cx.transact(|txn| cx.checkout.store_touched(txn, paths)).is_err();
        self.sight.refresh();
        !self.was_store_busy
    }

    fn touch(
        &mut self,
        thread: Thread,
        place: &Place,
        effect: Effect,
        (is_moved_folder, is_mixed): (bool, bool),
        words: &mut Vec<Word>,
    ) {
        let path = place.path();
        let gate = self.sight.gate.clone();
        let Some(mount) = gate.find(path.mount()) else { return };
        let leaf = place.leaf();
        let is_ignored = self.sight.is_ignored(place);
        if path.name() == ".gitignore" {
            self.has_changed_rules = true;
        }
        let was_oversize = self.sight.is_oversize(path, leaf);
        let is_tracked = gate.tracks(path) || (is_moved_folder && mount.has_history());
        let is_claimed = is_tracked && (!is_ignored || self.has_changed_rules) && (is_moved_folder || !place.is_dir());
        let is_passed_over =
            gate.tracks(path) && leaf.is_some() && (was_oversize || self.sight.in_history(path).is_none());
        let is_watched = match place.is_dir() {
            true => mount.has_history() && self.trash.before_folder_goes(&gate, place),
            false => self.trash.before(&gate, place, effect, is_passed_over),
        };
        if is_mixed && !is_passed_over {
            self.trash.set_aside(place);
        }
        let may_plant = mount.rules.has_protect() && (is_moved_folder || mount.protects(path, Kind::Link));
        if !is_claimed && !is_watched && !may_plant {
            return;
        }
        let first =
            Changing { thread, call: 0, claim: None, was_absent: !place.exists(), was_oversize, is_moved_folder };
        let changing = self.changing.entry(path.clone()).or_insert(first);
        changing.thread = thread;
        changing.call = self.calls;
        changing.is_moved_folder |= is_moved_folder;
        if is_claimed && (changing.claim.is_none() || effect != Effect::SetMode) {
            let now = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64);
            let is_mixed = is_mixed || changing.claim.is_some_and(|(_, standing)| standing == Standing::Mixed);
            changing.claim = Some((now, if is_mixed { Standing::Mixed } else { Standing::Changing }));
            words.push(Word::Claims(path.clone(), now));
            words.extend(is_mixed.then(|| Word::Is(path.clone(), Standing::Mixed)));
        }
    }

    fn seal_finished(&mut self, processes: &Processes) {
        if self.next_look.is_none_or(|due| due > Instant::now()) {
            return;
        }
        let began = processor_time();
        let is_over = |changing: &Changing| {
            self.latest_calls.get(&changing.thread.id) != Some(&changing.call) || changing.thread.is_past_its_call()
        };
        let mut finished: BTreeSet<WorkPath> =
            self.changing.iter().filter(|(_, it)| is_over(it)).map(|(path, _)| path.clone()).collect();
        let mut words = Vec::new();
        if !finished.is_empty() {
            let path_of = |file: &std::path::Path| self.sight.gate.path_of(file.to_str()?);
            let threads = self.changing.values().map(|changing| changing.thread.id).collect::<BTreeSet<_>>();
            let open = processes.open_for_writing(threads.into_iter(), |file| {
                path_of(file).is_some_and(|path| finished.contains(&path))
            });
            for path in open.iter().filter_map(|file| path_of(file)).collect::<Vec<_>>() {
                finished.remove(&path);
                if let Some((_, standing @ Standing::Changing)) =
                    self.changing.get_mut(&path).and_then(|it| it.claim.as_mut())
                {
                    *standing = Standing::Open;
                    words.push(Word::Is(path, Standing::Open));
                }
            }
            self.shortest_pause = ((processor_time() - began) * SHARE_OF_TIME).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        self.say(&words);
        self.seal(finished);
        self.latest_calls.retain(|_, call| self.changing.values().any(|changing| changing.call == *call));
        self.pause = (self.pause * 2).clamp(self.shortest_pause, LONGEST_PAUSE);
        self.next_look = (!self.changing.is_empty()).then(|| Instant::now() + self.pause);
    }

    fn seal(&mut self, paths: BTreeSet<WorkPath>) {
        if !paths.is_empty() {
            self.sight.refresh();
        }
        let mut words = Vec::new();
        let mut brought = Vec::new();
        for path in paths {
            let Some(changing) = self.changing.remove(&path) else { continue };
            let place = self.sight.place(&path);
            self.trash.after(&path, place.as_ref());
            let moved = place.as_ref().filter(|place| changing.is_moved_folder && place.is_dir());
            let has_protect = self.sight.gate.find(path.mount()).is_some_and(|mount| mount.rules.has_protect());
            if place.as_ref().is_some_and(|place| changing.was_absent && self.sight.is_protected(place))
                || (moved.is_some() && has_protect)
            {
                self.traced.planted.insert(path.clone());
            }
            if let Some(folder) = moved.filter(|_| self.sight.has_history(&path)) {
                brought.extend(self.sight.all_beneath(folder).iter().map(|it| (it.path().clone(), it.leaf())));
            }
            let Some((_, standing)) = changing.claim else { continue };
            for path in moved.map(|folder| self.sight.walk(folder, Ignoring::Everywhere)).unwrap_or_default() {
                let leaf = self.sight.place(&path).and_then(|place| place.leaf());
                if leaf.is_some() && !self.changing.contains_key(&path) && !self.sealed.contains(&path) {
                    self.seal_one(path, leaf, false, &mut words);
                }
            }
            let leaf = place.as_ref().and_then(Place::leaf);
            if standing == Standing::Mixed {
                self.sealed.add(path, None, 0, false);
            } else {
                self.seal_one(path, leaf, changing.was_oversize, &mut words);
            }
        }
        self.say(&words);
        self.trash.flush();
        brought.into_iter().for_each(|(path, meta)| self.trash.brought(&self.sight.gate, &path, meta));
        self.trash.flush();
    }

    fn seal_one(&mut self, path: WorkPath, leaf: Option<Meta>, was_oversize: bool, words: &mut Vec<Word>) {
        let is_new = self.sight.in_history(&path).is_none();
        if let Some(meta) = leaf.filter(|_| !was_oversize && self.sight.is_oversize(&path, leaf))
            && !(is_new && IgnoreCache::default().is_ignored(&self.sight.gate, &path, false))
        {
            self.trash.made_oversize(&path, &meta);
            self.traced.effects.changes.push(Change { path: path.clone(), kind: ChangeKind::between(!is_new, true) });
        }
        let stamp = leaf.as_ref().map(Stamp::of_file);
        words.push(Word::Is(path.clone(), Standing::Sealed(stamp)));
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
        let recorder = self.recorder.clone();
        let bin_name = self.bin_name.clone();
        self.is_storing = true;
        self.cx.in_background(move |cx| {
            let note = evict(cx, &bin_name, &planted);
            let is_stored = ripe.is_empty() || cx.transact(|txn| cx.checkout.store_touched(txn, &ripe)).is_ok();
            let Some(recorder) = recorder.upgrade() else { return };
            let mut recording = recorder.0.lock();
            let Some(recording) = recording.as_mut() else { return };
            recording.is_storing = false;
            recording.traced.effects.notes.extend(note);
            // After a failure the claims stay, for a later pass.
            let stored = recording.sealed.stored(ripe, now);
            recording.say(&stored.into_iter().filter(|_| is_stored).map(Word::Releases).collect::<Vec<_>>());
        });
    }
}

/// This thread's CPU time. By the wall clock, each look for open files would seem costly on a busy machine.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
