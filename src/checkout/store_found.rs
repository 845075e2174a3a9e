//! From the disk to history: applies the three-way table to what was seen. Never writes to the disk.

use std::collections::{BTreeMap, BTreeSet};

use super::carry::{Carried, Step, carry};
use super::change::Change;
use super::decide::{Decision, decide};
use super::disk_copy::OnDisk;
use super::report::Pass;
use super::txn::{News, Txn};
use crate::boundary::{Hindsight, Incomplete};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Blob, Clash, ConflictKind, Delta, Draft, Glimpse, Id, Label, Source};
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
        // Whichever pass meets a command's changes credits it, or the watcher would take them from it.
        let Some(author) = self.may_be_news(&seen)?.then(|| self.writer.sole_author()).transpose()?.flatten() else {
            return self.store_as(seen, label, None, is_whole);
        };
        let (its, others) = seen.into_iter().partition(|(path, _)| author.could_write(path));
        let mut pass = self.store_as(others, label, None, is_whole)?;
        let (id, number) = author.run.unzip();
        pass.absorb(self.store_as(its, &by_command(id.as_ref()), number, is_whole)?);
        Ok(pass)
    }

    /// False for the usual look before a write, which then need not ask after commands.
    fn may_be_news(&self, seen: &BTreeMap<WorkPath, OnDisk>) -> Result<bool> {
        for (path, seen) in seen {
            let disk = if let OnDisk::Blob(blob) = seen { Some(*blob) } else { None };
            if disk != self.tree.get(path)? {
                return Ok(true);
            }
        }
        Ok(false)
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
            let is_work = |change: &&Change| before.is_known_to_lack(&change.path, self.tree).unwrap_or(true);
            let work: Vec<Change> = pass.changes.iter().filter(is_work).cloned().collect();
            self.attribute_to(run, Source::Command, pass.version, &work)?;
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
            adopted.extend((!hindsight.would_have_seen(path)).then_some(path));
        }
        let tree = self.tree.with(sorted.taken.iter().chain(&sorted.merged).map(|delta| (&delta.path, delta.new)))?;
        // With no base, even a name that history knows is another file.
        let unbased = checkout.roots.iter().filter(|(mount, root)| {
            is_whole && root.inherited.is_some() && sorted.taken.iter().any(|delta| delta.path.mount() == *mount)
        });
        let found = unbased.map(|(mount, _)| tree.files(&WorkPath::root(mount))).collect::<Result<Vec<_>>>()?;
        adopted.extend(found.iter().flatten().map(|(path, _)| path));
        let tree = tree.with_adopted(&adopted, self.view.head())?;
        self.version(tree, label).map(Some)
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
