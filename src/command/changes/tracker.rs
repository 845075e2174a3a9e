//! Takes the disk in around a command, and tells what the command changed.
//!
//! Who gets the credit is decided by whichever pass meets a change, from the commands' notices. So each time the set
//! of living commands changes, the disk is first taken in under the old one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::Recorder;
use super::effects::{Effects, Traced};
use super::losses::{Lookout, Losses, moved_into_sight};
use super::planted::{evict, named, protected_places};
use crate::checkout::{Aftermath, Change, ChangeKind, Context, Patience, Txn, View};
use crate::command::process::Launch;
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Author, Blob, Id, Notice, RunRecord, Source, Word, now_ms, unique_name};

const RETRY: Duration = Duration::from_millis(500);

pub struct ChangeTracker {
    cx: Context,
    author: Author,
    bin_name: String,
    /// The version from just before the command.
    before: Option<Id>,
    protected_before: BTreeSet<WorkPath>,
    is_job: bool,
    has_ended: bool,
    /// None in a fork, where every change is the fork's own.
    notice: Option<Arc<Notice>>,
    recorder: Option<Arc<Recorder>>,
    /// In place of a recorder.
    lookout: Option<Lookout>,
    losses: Losses,
}

impl ChangeTracker {
    /// `txn` has just taken in the disk, which it began to do after the author's `started_at`.
    pub fn begin(
        cx: &Context,
        txn: &Txn,
        author: Author,
        run: Option<&RunRecord>,
        launch: &mut Launch,
    ) -> Result<ChangeTracker> {
        let is_fork = cx.checkout.is_fork();
        let protected_before = protected_places(cx, &txn.view, &author.folders)?;
        let since_ms = run.map_or(author.started_at, |run| run.started_at);
        let lookout =
            (!is_fork && !author.is_traced).then(|| Lookout::begin(cx, &txn.view, &author, since_ms)).transpose()?;
        let notice = (!is_fork).then(|| txn.writer.post(&[Word::Began(author.clone())]).map(Arc::new)).transpose()?;
        // As the host, it works on even if another process ends the run.
        let cx = if is_fork { cx.unabortable() } else { cx.as_host().unabortable() };
        let bin_name = run.map_or_else(|| format!("host-{}", unique_name()), RunRecord::bin_name);
        let traced = notice.clone().filter(|_| author.is_traced);
        let mut tracker = ChangeTracker {
            cx,
            author,
            bin_name,
            before: txn.view.head(),
            protected_before,
            is_job: false,
            has_ended: false,
            notice,
            recorder: None,
            lookout,
            losses: Losses::default(),
        };
        let attach = |notice| Recorder::attach(launch, &tracker.cx, &tracker.author, notice, tracker.bin_name.clone());
        tracker.recorder = traced.map(attach).transpose()?;
        Ok(tracker)
    }

    /// Whether an untraced command of another run is in the foreground where this untraced one can write.
    pub fn is_clouded(&self) -> Result<bool> {
        if self.author.is_traced || self.notice.is_none() {
            return Ok(false);
        }
        let overlaps = |other: &Author| {
            other.folders.iter().any(|it| self.author.could_write(it))
                || self.author.folders.iter().any(|it| other.could_write(it))
        };
        Ok(self.cx.store().authors.read()?.iter().any(|posted| {
            let is_rival = !posted.author.is_traced && posted.author.run_number() != self.author.run_number();
            is_rival && !posted.is_job && posted.ended_at.is_none() && overlaps(&posted.author)
        }))
    }

    /// For a command that starts as a job, and so has changed nothing yet.
    pub fn begin_as_job(&mut self) {
        self.is_job = true;
        self.recorder.iter().for_each(|recorder| _ = recorder.become_job());
        self.say(Word::BecameJob);
    }

    /// For a job whose changes so far have been taken in.
    pub fn pass_to(&mut self, run: &RunRecord) {
        let earlier = self.author.run_number();
        self.author.run = Some((run.id.clone(), run.number));
        self.bin_name = run.bin_name();
        let trash = self.recorder.as_ref().map(|recorder| recorder.pass_to(&self.author, run)).unwrap_or_default();
        if let Some(earlier) = earlier.filter(|_| !trash.is_empty()) {
            _ = self.cx.transact(|txn| Aftermath::amend(txn.runs()?, earlier, |it| it.trash.extend(trash.clone())));
        }
        self.say(Word::Began(self.author.clone()));
    }

    /// From now on only a trace can tell what it changes.
    pub fn detach(&mut self) -> Effects {
        let mut traced = self.recorder.as_ref().map(|recorder| recorder.become_job()).unwrap_or_default();
        self.count_losses(&mut traced);
        self.evict_planted(&mut traced);
        let patience =
            if self.author.is_traced { Patience::AroundCommandOf(self.author.run_number()) } else { Patience::None };
        let changes = self.store_changes(&traced.trash, patience);
        self.say(Word::BecameJob);
        self.is_job = true;
        self.protected_before = self.protected_now().unwrap_or_default();
        report(traced, changes)
    }

    pub fn end(mut self) -> Effects {
        self.has_ended = true;
        let mut traced = self.recorder.as_ref().map(|recorder| recorder.finish()).unwrap_or_default();
        let ended_at = now_ms();
        self.count_losses(&mut traced);
        self.evict_planted(&mut traced);
        self.say(Word::Ended(ended_at));
        let changes = self.store_changes(&traced.trash, Patience::AroundCommandOf(self.author.run_number()));
        if changes.as_ref().is_err_and(|error| error.code != Code::Closed) && self.notice.is_some() {
            self.say(Word::IsLate);
            let trash = traced.trash.clone();
            self.cx.checkout.shared.lifetime.runtime.clone().spawn(self.keep_trying(trash));
        }
        report(traced, changes)
    }

    /// Any complete pass would give it its credit, but none may come soon.
    async fn keep_trying(self, trash: Vec<WorkPath>) {
        let cx = self.cx.clone();
        let job = Arc::new((self, trash));
        loop {
            tokio::time::sleep(RETRY).await;
            let job = job.clone();
            let attempt = cx.in_background(move |cx| job.0.store_changes_in(cx, &job.1, Patience::Full));
            let Some(attempt) = attempt else { return };
            if !matches!(attempt.await, Ok(Some(Err(error))) if error.code == Code::StoreBusy) {
                return;
            }
        }
    }

    fn say(&self, word: Word) {
        self.notice.iter().for_each(|notice| _ = notice.say(std::slice::from_ref(&word)));
    }

    fn protected_now(&self) -> Result<BTreeSet<WorkPath>> {
        protected_places(&self.cx, &self.cx.view()?, &self.author.folders)
    }

    fn count_losses(&mut self, traced: &mut Traced) {
        let Some(lookout) = &mut self.lookout else { return };
        let losses = lookout.look(&self.cx, &self.author, self.is_job).unwrap_or_else(|error| {
            traced.effects.notes.push(format!("It is not known whether it removed any ignored files. {error}"));
            Losses::default()
        });
        if self.author.run.is_some() {
            // If that fails, the run's own record names the places.
            _ = losses.write_to(&self.cx.store().trash, &self.bin_name);
            traced.trash.extend(losses.places.iter().cloned());
        }
        traced.effects.notes.extend(losses.note());
        self.losses.absorb(losses);
        traced.effects.displaced.lost = self.losses.count;
    }

    /// Without a whole trace, the protected places that have appeared count as its own. Beside a job they may as
    /// well be a person's, so they are only named.
    fn evict_planted(&self, traced: &mut Traced) {
        if self.recorder.is_none() || traced.has_gap {
            let appeared = &self.protected_now().unwrap_or_default() - &self.protected_before;
            if !self.is_job || self.cx.checkout.is_fork() {
                traced.planted.extend(appeared);
            } else if !appeared.is_empty() {
                let names = named(appeared.iter().map(|path| quoted(path.as_str())));
                let note = format!("Protected files appeared while a job ran, and may be its work. Check {names}.");
                self.cx.listeners().warn(&Code::ReadOnly.error(note.clone()));
                traced.effects.notes.push(note);
            }
        }
        traced.effects.notes.extend(evict(&self.cx, &self.bin_name, &traced.planted));
    }

    fn store_changes(&self, trash: &[WorkPath], patience: Patience) -> Result<Vec<Change>> {
        self.store_changes_in(&self.cx, trash, patience)
    }

    fn store_changes_in(&self, cx: &Context, trash: &[WorkPath], patience: Patience) -> Result<Vec<Change>> {
        cx.transact(|txn| {
            txn.patience = patience;
            cx.checkout.store_disk_changes(txn)?;
            let changes = self.changes(&txn.view)?;
            if let Some(run) = self.author.run_number().filter(|_| !trash.is_empty() || !self.losses.is_empty()) {
                let moved = (!self.losses.is_empty()).then(|| moved_into_sight(&txn.view.gate, &changes, &self.author));
                Aftermath::amend(txn.runs()?, run, |aftermath| {
                    aftermath.trash.extend(trash.iter().cloned());
                    aftermath
                        .uncredited
                        .extend(self.losses.doubtful.iter().map(|it| (it.clone(), ChangeKind::Deleted)));
                    aftermath.shared.extend(moved.into_iter().flatten());
                })?;
            }
            Ok(changes.into_iter().map(|(path, [old, new])| Change::between(&path, old, new)).collect())
        })
    }

    /// The sum of the versions that were credited to it.
    fn changes(&self, view: &View) -> Result<BTreeMap<WorkPath, [Option<Blob>; 2]>> {
        let objects = &view.store.objects;
        let own = self.notice.as_ref().filter(|_| view.head() != self.before).map(|notice| notice.versions());
        let mut sum: BTreeMap<WorkPath, [Option<Blob>; 2]> = BTreeMap::new();
        for version in view.versions_since(self.before, self.author.started_at) {
            let version = version?;
            if own.as_ref().map_or(version.label.source == Source::Command, |own| own.contains(&version.id)) {
                let before = objects.tree_at(version.parent)?;
                let after = objects.tree(Some(version.tree));
                for delta in view.deltas(before, after, None)? {
                    if delta.old.is_some() || before.is_known_to_lack(&delta.path, after)? {
                        sum.entry(delta.path).or_insert([delta.old, delta.new])[0] = delta.old;
                    }
                }
            }
        }
        sum.retain(|_, [old, new]| old != new);
        Ok(sum)
    }
}

impl Drop for ChangeTracker {
    /// For a command that never started.
    fn drop(&mut self) {
        if !self.has_ended {
            self.notice.iter().for_each(|notice| self.cx.store().authors.withdraw(&notice.name));
        }
    }
}

fn report(Traced { mut effects, .. }: Traced, changes: Result<Vec<Change>>) -> Effects {
    match changes {
        Ok(changes) => effects.changes.extend(changes),
        Err(error) => effects.notes.push(format!(
            "Its changes could not be taken into history yet, so they are not listed. They will still count as its own. {error}"
        )),
    }
    effects.changes.sort_by(|a, b| a.path.cmp(&b.path));
    effects.changes.dedup_by(|later, first| later.path == first.path);
    effects
}
