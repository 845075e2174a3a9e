//! From the disk to history: applies the three-way table to what was seen. Never writes to the disk.

use std::collections::{BTreeMap, BTreeSet};

use super::carry::{Carried, Step, carry};
use super::change::{Change, ChangeKind};
use super::credit::{Aftermath, Credit, credit, stamp_at};
use super::decide::{Decision, decide};
use super::disk_copy::OnDisk;
use super::report::Pass;
use super::txn::{News, Txn};
use crate::boundary::{Hindsight, Incomplete};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Author, Blob, Clash, ConflictKind, Delta, Draft, Glimpse, Id, Label, Posted, Source, Word};
use crate::text::{MergeRules, Sides};

/// What a set of observations comes to.
#[derive(Default)]
struct Sorted {
    /// The branch follows the disk.
    taken: Vec<Delta>,
    /// The branch takes a merge of both.
    merged: Vec<Delta>,
    /// Those merges in which the two sides' changes touch.
    adjacent: Vec<WorkPath>,
    /// The disk's copies that the branch does not end on, but that history must be able to give back.
    displaced: Vec<(WorkPath, Option<Blob>)>,
    /// The branch's files that stay although the disk does not show them.
    staying: BTreeSet<WorkPath>,
    drafts: BTreeMap<WorkPath, Option<Draft>>,
}

impl Txn<'_> {
    /// `is_whole` says that `seen` has every file of its mounts that differs from the branch.
    pub(super) fn store_found(
        &mut self,
        seen: BTreeMap<WorkPath, OnDisk>,
        label: &Label,
        is_whole: bool,
    ) -> Result<Pass> {
        let by_command = |run: Option<&String>| Label {
            run: run.cloned(),
            ..Label::new(Source::Command, "take in a command's changes")
        };
        if self.view.record().fork.is_some() {
            // Nobody else works in a fork, so all that changes there is its own.
            let own = self.run.map(|actor| by_command(Some(&actor.id)));
            return self.store_as(seen, own.as_ref().unwrap_or(label), self.run.map(|actor| actor.number), is_whole);
        }
        let mut unchanged = BTreeMap::new();
        let mut news = Vec::new();
        for (path, seen) in seen {
            let work = self.tree.get(&path)?;
            match &seen {
                OnDisk::Blob(blob) if Some(*blob) == work => _ = unchanged.insert(path, seen),
                OnDisk::Absent { .. } if work.is_none() => _ = unchanged.insert(path, seen),
                _ => news.push((path, seen)),
            }
        }
        // Before a write the disk usually has nothing new, and then the commands' notices need not be read.
        if news.is_empty() {
            return self.store_as(unchanged, label, None, is_whole);
        }
        // Whichever pass meets a command's changes credits it, or the watcher would take them from it.
        let is_tracing = |posted: &Posted| posted.author.is_traced && posted.ended_at.is_none();
        let may_change = self.view.store.authors.read()?.iter().any(is_tracing);
        let stamps: Vec<_> = news.iter().map(|(path, _)| may_change.then(|| stamp_at(&self.view, path))).collect();
        let notices = self.view.store.authors.read()?;
        let mut by_credit = BTreeMap::from([(Credit::Disk, unchanged)]);
        for ((path, seen), stamp) in news.into_iter().zip(stamps) {
            let credit = credit(&self.view, &notices, &path, stamp);
            if matches!(&credit, Credit::Commands(all) if all.iter().any(|at| notices[*at].created.contains(&path))) {
                self.known_as_new.insert(path.clone());
            }
            by_credit.entry(credit).or_default().insert(path, seen);
        }
        let authors: Vec<_> = notices.iter().map(|posted| (posted.name.clone(), posted.author.clone())).collect();
        drop(notices);

        let mut pass = Pass::default();
        for (credit, seen) in by_credit {
            if let Credit::Commands(commands) | Credit::Unknown(commands) = &credit {
                commands.iter().try_for_each(|at| self.note_grown(&seen, &authors[*at].1))?;
            }
            pass.absorb(match credit {
                Credit::Disk => self.store_as(seen, label, None, is_whole)?,
                Credit::Unknown(suspects) => {
                    let part = self.store_as(seen, label, None, is_whole)?;
                    suspects.iter().try_for_each(|at| self.note_uncredited(&authors[*at].1, &part.changes))?;
                    part
                }
                Credit::Commands(commands) => {
                    let (id, number) = authors[commands[0]].1.run.clone().unzip();
                    let part = self.store_as(seen, &by_command(id.as_ref()), number, is_whole)?;
                    let is_author = |posted: &&Posted| commands.iter().any(|at| authors[*at].0 == posted.name);
                    for posted in self.view.store.authors.read()?.iter().filter(is_author) {
                        self.tell_of_credit(posted, &part);
                    }
                    part
                }
            });
        }
        Ok(pass)
    }

    fn tell_of_credit(&self, posted: &Posted, pass: &Pass) {
        let may_go_on = posted.author.is_traced && posted.ended_at.is_none();
        let paths = pass.changes.iter().filter(|_| may_go_on).map(|change| &change.path);
        let stored = paths.map(|path| Word::Stored(path.clone(), stamp_at(&self.view, path)));
        posted.say(&stored.chain(pass.version.map(Word::Made)).collect::<Vec<_>>());
    }

    fn note_uncredited(&mut self, author: &Author, changes: &[Change]) -> Result<()> {
        let Some(run) = author.run_number().filter(|_| !changes.is_empty()) else { return Ok(()) };
        Aftermath::amend(self.runs()?, run, |aftermath| {
            aftermath.uncredited.extend(changes.iter().map(|change| (change.path.clone(), change.kind)))
        })
    }

    /// Without a trace, a file that became oversize beside a command can be neither stored nor taken back.
    fn note_grown(&mut self, seen: &BTreeMap<WorkPath, OnDisk>, author: &Author) -> Result<()> {
        let mut grown = Vec::new();
        for (path, seen) in seen.iter().filter(|_| !author.is_traced) {
            if matches!(seen, OnDisk::Oversize(meta) if !meta.was_settled_at(author.started_at)) {
                grown.push(Change {
                    path: path.clone(),
                    kind: ChangeKind::between(self.tree.get(path)?.is_some(), true),
                });
            }
        }
        self.note_uncredited(author, &grown)
    }

    /// `run` is the number of the run whose facts the changes become.
    fn store_as(
        &mut self,
        seen: BTreeMap<WorkPath, OnDisk>,
        label: &Label,
        run: Option<u64>,
        is_whole: bool,
    ) -> Result<Pass> {
        let is_fork = self.view.record().fork.is_some();
        let mut sorted = Sorted::default();
        let mut pass = Pass::default();
        for (path, seen) in seen {
            if let OnDisk::Unknown(error) = &seen {
                pass.incomplete.push(Incomplete { path: path.clone(), code: error.code });
            }
            self.sort(path, seen, is_whole, &mut sorted)?;
        }
        self.hold_back_obstructed(&mut sorted);

        let mut new_conflicts = Vec::new();
        for (path, draft) in &sorted.drafts {
            let conflict = draft.map(|draft| self.view.conflict(path, &draft, self.task)).transpose()?.flatten();
            new_conflicts.extend(conflict.clone().filter(|_| self.view.draft(path) != *draft));
            pass.conflicts.extend(conflict);
            self.set_draft(path, *draft);
        }
        let before = self.tree;
        pass.version = self.record_versions(&sorted, label, is_whole)?;
        pass.changes = sorted.taken.iter().chain(&sorted.merged).map(Change::from).collect();
        pass.changes.sort_by(|a, b| a.path.cmp(&b.path));
        pass.adjacent = sorted.adjacent.clone();
        if let Some(run) = run {
            // A file that only came to light is nobody's work.
            let is_work = |delta: &&Delta| before.is_known_to_lack(&delta.path, self.tree).unwrap_or(true);
            let mut work: Vec<&Delta> = sorted.taken.iter().chain(&sorted.merged).filter(is_work).collect();
            work.sort_by_key(|delta| &delta.path);
            let work = work.into_iter().map(|delta| (delta.into(), Some([delta.old, delta.new]))).collect();
            self.attribute(run, (Source::Command, pass.version), work)?;
            let step = |delta: &Delta| {
                let [from, to] = [delta.old, delta.new].map(|blob| blob.map(|blob| blob.id));
                Glimpse::Step { path: delta.path.clone(), from, to, is_by_command: true }
            };
            let steps: Vec<Glimpse> = sorted.taken.iter().chain(&sorted.merged).map(step).collect();
            if !steps.is_empty() {
                self.tell(News::Own(run, steps));
            }
        }
        if !is_fork && (!pass.changes.is_empty() || !new_conflicts.is_empty()) {
            self.tell(News::Found {
                changes: pass.changes.clone(),
                conflicts: new_conflicts,
                adjacent: sorted.adjacent,
                version: pass.version,
            });
        }
        self.warn_of_inheritance(&sorted.taken);
        Ok(pass)
    }

    fn sort(&self, path: WorkPath, seen: OnDisk, is_whole: bool, sorted: &mut Sorted) -> Result<()> {
        let work = self.tree.get(&path)?;
        let draft = self.view.draft(&path);
        let base = draft.map_or(work, |draft| draft.base);
        let clash = draft.and_then(|draft| draft.conflict);
        let (disk, obstructed) = match seen {
            OnDisk::Blob(blob) => (Some(blob), false),
            OnDisk::Absent { obstructed } => (None, obstructed),
            OnDisk::Oversize(_) | OnDisk::HiddenLink(_) | OnDisk::Unknown(_) => {
                sorted.staying.extend(work.map(|_| path));
                return Ok(());
            }
        };
        let draft = match decide(disk, work, base) {
            Decision::Agree => None,
            Decision::DiskMoved => {
                sorted.taken.push(Delta { path: path.clone(), old: work, new: disk });
                None
            }
            // What obstructs a draft is another path, which only a whole pass is sure to have looked at.
            Decision::BranchMoved => {
                let lasts = |clash: &Clash| obstructed && (!is_whole || clash.kind == ConflictKind::NameCollision);
                Some(Draft::new(base, work, clash.filter(lasts)))
            }
            Decision::Diverged if clash.is_some_and(|clash| clash.disk == disk && disk.is_some()) => draft,
            Decision::Diverged => {
                let rules = MergeRules { sides: Sides::Independent, prefer: None };
                let outcome = carry(self.objects(), work, &[Step { base, incoming: disk }], rules, self.task)?;
                let is_plain_take = matches!(&outcome, Carried::Clean(merged) if merged.blob == disk);
                sorted.displaced.extend((disk.is_some() && !is_plain_take).then(|| (path.clone(), disk)));
                match outcome {
                    Carried::Clean(combined) => {
                        let is_adjacent = combined.is_adjacent;
                        let merged = combined.stored(self.objects())?;
                        sorted.adjacent.extend(is_adjacent.then(|| path.clone()));
                        let list = if is_plain_take { &mut sorted.taken } else { &mut sorted.merged };
                        list.extend((merged != work).then(|| Delta { path: path.clone(), old: work, new: merged }));
                        Draft::between(disk, merged).map(|draft| Draft { is_adjacent, ..draft })
                    }
                    Carried::Conflict { kind, .. } => {
                        let kind = if obstructed { ConflictKind::FileAndDirectory } else { kind };
                        Some(Draft::new(base, work, Some(Clash { kind, disk })))
                    }
                }
            }
        };
        if draft.is_some_and(|draft| draft.work.is_some()) {
            sorted.staying.insert(path.clone());
        }
        if draft.is_some() || self.view.record().drafts.contains_key(&path) {
            sorted.drafts.insert(path, draft);
        }
        Ok(())
    }

    /// A tree cannot hold a file and files beneath it, so a file that would push a draft out waits as a conflict.
    fn hold_back_obstructed(&self, sorted: &mut Sorted) {
        let Sorted { taken, staying, drafts, displaced, .. } = sorted;
        if staying.is_empty() {
            return;
        }
        taken.retain(|delta| {
            let above = delta.path.ancestors().filter(|above| staying.contains(above));
            let in_the_way: Vec<WorkPath> = above.chain(staying.range(delta.path.beneath()).cloned()).collect();
            if delta.new.is_none() || in_the_way.is_empty() {
                return true;
            }
            let mut is_new = false;
            for path in &in_the_way {
                if let Some(Some(draft)) = drafts.get_mut(path) {
                    is_new |= self.view.draft(path).is_none_or(|before| before.conflict.is_none());
                    draft.conflict = Some(Clash { kind: ConflictKind::FileAndDirectory, disk: None });
                }
            }
            displaced.extend(is_new.then(|| (delta.path.clone(), delta.new)));
            false
        });
    }

    /// The pass's own version holds exactly its changes, so that reverting it takes back nothing else.
    fn record_versions(&mut self, sorted: &Sorted, label: &Label, is_whole: bool) -> Result<Option<Id>> {
        let kept = self.keep_aside(&sorted.displaced)?;
        if sorted.taken.is_empty() && sorted.merged.is_empty() {
            return Ok(kept.and(self.view.head()));
        }
        let checkout = self.view.record();
        let mut hindsight: BTreeMap<&str, Hindsight> = BTreeMap::new();
        let mut adopted = Vec::new();
        for Delta { path, .. } in sorted.taken.iter().filter(|delta| delta.old.is_none()) {
            let survey = checkout.roots.get(path.mount()).and_then(|root| root.survey.as_deref());
            let hindsight = hindsight.entry(path.mount()).or_insert_with(|| Hindsight::new(&self.view.gate, survey));
            adopted.extend((!self.known_as_new.contains(path) && !hindsight.would_have_seen(path)).then_some(path));
        }
        let tree = self.tree.with(sorted.taken.iter().chain(&sorted.merged).map(|delta| (&delta.path, delta.new)))?;
        // With no base, even a name that history knows is another file.
        let unbased = checkout.roots.iter().filter(|(mount, root)| {
            is_whole && root.inherited.is_some() && sorted.taken.iter().any(|delta| delta.path.mount() == *mount)
        });
        let found = unbased.map(|(mount, _)| tree.files(&WorkPath::root(mount))).collect::<Result<Vec<_>>>()?;
        adopted.extend(found.iter().flatten().map(|(path, _)| path));
        let tree = tree.with_adopted(&adopted, self.view.head())?;
        let version = self.version(tree, label)?;
        self.credit_makers(&adopted, version).map(|()| Some(version))
    }

    /// Gives files that the branch will not hold a version to be read from, and then goes back. Returns that version.
    pub(super) fn keep_aside(&mut self, files: &[(WorkPath, Option<Blob>)]) -> Result<Option<Id>> {
        if files.is_empty() {
            return Ok(None);
        }
        let tree = self.tree;
        let with_files = self.tree.with(files.iter().map(|(path, blob)| (path, *blob)))?;
        let version = self.version(with_files, &Label::new(Source::Disk, "keep the disk's copy"))?;
        self.version(tree, &Label::new(Source::History, "go on from the workspace's copy")).map(|_| Some(version))
    }

    fn warn_of_inheritance(&mut self, taken: &[Delta]) {
        let overwritten: BTreeSet<&str> =
            taken.iter().filter(|delta| delta.old.is_some()).map(|delta| delta.path.mount()).collect();
        for mount in overwritten {
            let Some(version) = self.view.record().roots.get(mount).and_then(|root| root.inherited) else { continue };
            let message = format!(
                "Mount \"{mount}\" had no base, so its disk was taken as it is. What history held is in version {version}, \
                 which `restore` brings back."
            );
            self.tell(News::Warning(Code::Changed.error(message).in_mount(mount)));
            self.update_root(mount, |record| record.inherited = None);
        }
    }
}
