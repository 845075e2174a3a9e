//! Turns the calls of a traced command into claims on files, which the passes of every process go by.
//!
//! Before a call goes on, its files are [claimed](super::claiming). Once the call is over and a file is closed, the
//! claim is [sealed](super::sealing). Once history has the file, the claim is released.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::effects::{Effects, Traced};
use super::looks::Looks;
use super::other_names::OtherNames;
use super::recording::Recording;
use super::resolve::{Reached, Resolver};
use super::sealed::Sealed;
use super::sight::Sight;
use super::touches::Touches;
use super::trashing::Trashing;
use crate::boundary::Place;
use crate::checkout::Context;
use crate::command::process::Launch;
use crate::command::process::trace::{Answer, Call, Effect, Processes, Target, Thread, Witness};
use crate::error::Result;
use crate::path::{WorkPath, quoted};
use crate::store::{Author, Notice, RunRecord};

const LOOK_WHILE_STORING: Duration = Duration::from_millis(50);
/// After this long without a call, the ignore rules are read again.
const LONG_SILENCE: Duration = Duration::from_secs(1);

const LISTENER_NOTE: &str = "It asked the kernel for a seccomp listener, which a traced command cannot have. The host can set `commands.trace: false`.";

pub struct Recorder(Arc<Mutex<Option<Recording>>>);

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
        let recording = Arc::new_cyclic(|itself| {
            Mutex::new(Some(Recording {
                itself: itself.clone(),
                cx: cx.clone(),
                author: author.clone(),
                notice,
                unsaid: Vec::new(),
                trash: Trashing::new(cx.clone(), bin_name.clone(), since_ms, run.is_some()),
                bin_name,
                sight,
                has_changed_rules: false,
                resolver: Resolver::default(),
                other_names: OtherNames::default(),
                has_noted_outside_name: false,
                changing: HashMap::default(),
                shared: BTreeSet::new(),
                unwatched: BTreeSet::new(),
                arrivals: Vec::new(),
                sealed: Sealed::default(),
                calls: 0,
                latest_calls: HashMap::default(),
                last_heard: Instant::now(),
                looks: Looks::default(),
                has_looked: false,
                is_storing: false,
                was_store_busy: false,
                is_job: false,
                traced: Traced::default(),
            }))
        });
        let recorder = Arc::new(Recorder(recording));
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
        for (path, changing) in &recording.changing {
            let is_shared = changing.opens.as_ref().is_some_and(|opens| opens.company().is_known());
            recording.trash.after(path, recording.sight.place(path).as_ref(), is_shared);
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
        recording.seal_all();
        let bin = recording.trash.finish();
        let mut traced = std::mem::take(&mut recording.traced);
        // It may have removed or shortened such a file since.
        let sight = &recording.sight;
        let is_oversize =
            |path: &WorkPath| sight.gate.is_oversize(path, sight.place(path).and_then(|place| place.leaf()));
        traced.effects.changes.retain(|change| is_oversize(&change.path));
        traced.effects.displaced = recording.trash.displaced;
        traced.effects.notes.extend(recording.notes_on_company());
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
        recording.looks.due().into_iter().chain(storing).min()
    }

    fn look_round(&self, processes: &Processes) {
        if let Some(recording) = self.0.lock().as_mut() {
            recording.look_round(processes);
        }
    }
}

impl Recording {
    fn hear(&mut self, thread: Thread, call: Call) -> Answer {
        self.calls += 1;
        self.latest_calls.insert(thread.id, self.calls);
        self.sight.refresh_if_old();
        // A person may change the rules while a job runs.
        if std::mem::replace(&mut self.last_heard, Instant::now()).elapsed() > LONG_SILENCE && !self.has_changed_rules {
            self.sight.forget_ignore_rules();
        }
        let opens = matches!(call, Call::Opens(..));
        let touches = self.touches_of(call);
        // An editor's save, or a person's new file, is not among the sandbox's read-only places.
        if touches
            .effective()
            .any(|(place, _)| self.sight.is_protected(place) && !self.trash.is_made_here(place.path()))
        {
            return Answer::ReadOnly;
        }
        self.seal_arrivals_above(&touches);
        self.claim(thread, &touches);
        if let Some((place, _)) = touches.effective().next().filter(|_| opens) {
            self.opens_of(place.path()).into_iter().for_each(|opens| opens.count(thread, place));
        }
        self.arrivals.extend(touches.moved_to);
        if !self.changing.is_empty() || self.trash.has_unwritten() {
            self.looks.hurry();
        }
        Answer::GoOn
    }

    fn touches_of(&mut self, call: Call) -> Touches {
        match call {
            Call::Changes(target, effect) | Call::Opens(target, effect) => {
                let Some(place) = self.reach(&target, Some(effect)) else { return Touches::default() };
                let other_names = self.other_names_of(&place, effect);
                return Touches::of_change(place, other_names, effect);
            }
            Call::Renames { from, to, exchanges } => {
                self.looks.forget_way();
                self.resolver.before_rename();
                let ends = [from, to].map(|target| self.reach(&target, Some(Effect::Remove)));
                return Touches::of_rename(&self.sight, ends, exchanges);
            }
            Call::MakesFolder(target) => {
                return self.reach(&target, None).map(Touches::of_new_folder).unwrap_or_default();
            }
            Call::SetsAttributes(target) => {
                if let Some(place) = self.reach(&target, None).filter(|place| self.sight.has_history(place.path())) {
                    self.trash.note_ownership(&self.sight.gate, &place, true);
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

    /// The other hard links under which the call's change will show.
    fn other_names_of(&mut self, place: &Place, effect: Effect) -> Vec<Place> {
        let Some(meta) = place.leaf().filter(|meta| meta.has_other_names() && effect.is_in_place()) else {
            return Vec::new();
        };
        // pnpm sets the modes of linked files that have them already.
        if effect == Effect::SetMode(meta.mode) || effect == Effect::SetTimes {
            return Vec::new();
        }
        let others = self.other_names.of(&self.sight, place);
        let known = 1 + others.len() + self.trash.names_of(meta.inode);
        if known < meta.names.into()
            && !effect.keeps_content()
            && !std::mem::replace(&mut self.has_noted_outside_name, true)
        {
            self.traced.effects.notes.push(format!(
                "It opened {} for writing, which is a hard link to a file that history does not cover. No undo takes back a change to that file.",
                quoted(place.path().as_str())
            ));
        }
        others
    }

    /// The place that the call will reach. None unless that is in a mount, and the command can write there.
    fn reach(&mut self, target: &Target, effect: Option<Effect>) -> Option<Place> {
        match self.resolver.resolve(&self.sight, target) {
            Reached::Place(place) => Some(*place).filter(|place| self.author.could_write(place.path())),
            Reached::Outsider(real, nearest) => {
                if effect == Some(Effect::Remove) && self.sight.has_history(&nearest) {
                    self.trash.before_outsider_goes(&self.sight.gate, real, nearest);
                }
                None
            }
            Reached::Elsewhere => None,
        }
    }
}
