//! What one run, or several together, did: read from their facts, and put in the order of history.

use std::collections::{BTreeMap, BTreeSet};

use super::file_work::{Bench, Change, Choice, FileWork, Turn};
use crate::checkout::{Aftermath, ChangeKind, Named, Step, View};
use crate::error::{Code, Result};
use crate::history::{Only, work_of};
use crate::path::{WorkPath, quoted};
use crate::store::{Aliases, Batch, Blob, Commit, FactKind, Id, RunRecord, Selection, Source, Toggle};
use crate::text::unmasked;

pub struct Work {
    /// Oldest first.
    pub runs: Vec<RunRecord>,
    pub files: BTreeMap<WorkPath, FileWork>,
    /// What changed beside their commands, and cannot be shown to be their work.
    pub uncredited: BTreeMap<WorkPath, ChangeKind>,
}

/// The versions that the branch has, each with its place: 0 for the latest, and less for earlier ones.
type Places = foldhash::HashMap<Id, (i64, Commit)>;

/// Refuses a fork, whose changes are in a history of its own.
pub fn find_runs(view: &View, ids: &[String]) -> Result<Vec<RunRecord>> {
    let ids: BTreeSet<&String> = ids.iter().collect();
    let mut runs = ids.into_iter().map(|id| view.run(id)).collect::<Result<Vec<_>>>()?;
    if let Some(fork) = runs.iter().find(|run| run.is_fork) {
        return Err(Code::UnknownId.error(format!("{} is a fork. Open it with `openFork`.", quoted(&fork.id))));
    }
    runs.sort_by_key(|run| run.number);
    Ok(runs)
}

impl Work {
    pub fn load(view: &View, runs: Vec<RunRecord>, bench: Bench) -> Result<Work> {
        let stored = view.runs()?;
        let mut batches = Vec::new();
        let mut toggles = Vec::new();
        let mut uncredited = BTreeMap::new();
        for run in &runs {
            bench.task.check()?;
            let mut own = stored.batches(run)?;
            uncredited.append(&mut take_uncredited(&mut own, Aftermath::of(&stored, run)?));
            batches.extend(own.into_iter().filter_map(|batch| Some((run.number, batch.version?, batch))));
            toggles.extend(stored.toggles(run)?);
        }
        let places = places(view, batches.iter().map(|(_, version, _)| *version).collect(), &toggles, bench)?;
        let mut work = Work { runs, files: BTreeMap::new(), uncredited };
        for (run, version, batch) in batches {
            work.add_changes(view, run, version, &batch, places.get(&version))?;
        }
        work.files.values_mut().for_each(|file| file.changes.sort_by_key(|change| change.order));
        work.add_turns(view, toggles, &places)?;
        Ok(work)
    }

    fn add_changes(
        &mut self,
        view: &View,
        run: u64,
        version: Id,
        batch: &Batch,
        place: Option<&(i64, Commit)>,
    ) -> Result<()> {
        let objects = &view.store.objects;
        let elsewhere = (place.is_none() && objects.contains(version)).then(|| objects.commit(version)).transpose()?;
        let commit = place.map(|(_, commit)| commit).or(elsewhere.as_ref()).filter(|commit| !commit.is_cut);
        let needs_trees = batch.facts.iter().any(|fact| fact.blobs.is_none());
        let deltas =
            commit.filter(|_| needs_trees).map(|commit| work_of(view, commit)).transpose()?.unwrap_or_default();
        for fact in &batch.facts {
            let Some(path) = fact.path().filter(|path| view.gate.tracks(path)) else { continue };
            let in_trees =
                deltas.binary_search_by(|delta| delta.path.cmp(&path)).map(|at| [deltas[at].old, deltas[at].new]);
            let blobs = fact.blobs.or(in_trees.ok()).filter(|_| commit.is_some());
            if commit.is_some() && blobs.is_none_or(|[old, new]| old == new) {
                continue;
            }
            // What the branch does not have comes first, in the order in which it was made.
            let order = place.map_or(i64::MIN + batch.time as i64, |(order, _)| *order);
            let is_on_branch = elsewhere.is_none();
            let change =
                Change { run, version, source: batch.source, order, is_on_branch, blobs, was_undone: fact.undone };
            let file = FileWork { path: path.clone(), changes: Vec::new(), turns: Vec::new() };
            self.files.entry(path).or_insert(file).changes.push(change);
        }
        Ok(())
    }

    fn add_turns(&mut self, view: &View, mut toggles: Vec<Toggle>, places: &Places) -> Result<()> {
        let objects = &view.store.objects;
        toggles.retain(|toggle| places.contains_key(&toggle.version) || !objects.contains(toggle.version));
        toggles.sort_by_key(|toggle| places.get(&toggle.version).map(|(order, _)| *order));
        for Toggle { version, path, change, pieces, is_undone } in toggles {
            let Some(file) = self.files.get_mut(&path) else { continue };
            let Some(change) = file.changes.iter().rposition(|it| it.version == change) else { continue };
            let place = places.get(&version);
            let order = place.map_or(i64::MIN, |(order, _)| *order);
            if file.turns.last().is_none_or(|turn| turn.order != order || turn.is_undo != is_undone) {
                let commit = place.map(|(_, commit)| commit).filter(|commit| !commit.is_cut);
                let sides = |commit: &Commit| {
                    let before = objects.tree_at(commit.parent)?.get(&path)?;
                    let after = objects.tree(Some(commit.tree)).get(&path)?;
                    Ok(if is_undone { [before, after] } else { [after, before] })
                };
                let is_ours = |number: &u64| self.runs.binary_search_by_key(number, |run| run.number).is_ok();
                file.turns.push(Turn {
                    order,
                    is_undo: is_undone,
                    blobs: commit.map(sides).transpose()?,
                    is_own: commit.is_some_and(|commit| commit.label.toggles.iter().all(is_ours)),
                    pieces: vec![Selection::uniform(false); file.changes.len()],
                });
            }
            file.turns.last_mut().into_iter().for_each(|turn| turn.pieces[change] = turn.pieces[change].or(&pieces));
        }
        Ok(())
    }

    pub fn has_files_beneath(&self, dir: &WorkPath) -> bool {
        self.files.range(dir.beneath()).next().is_some()
    }

    /// The pieces that the `only` and `hunks` options name.
    pub fn choose(&self, only: &Only, hunks: Option<&[String]>, bench: Bench) -> Result<Vec<(&FileWork, Choice)>> {
        let mut chosen = Vec::new();
        let mut named = hunks.map(Named::new);
        for file in self.files.values() {
            let choice = match &mut named {
                None => vec![Selection::uniform(true); file.changes.len()],
                Some(named) if !named.may_be_in(&file.path)? => continue,
                Some(named) => {
                    let hunks = file.hunks(&file.outline(true, bench)?, bench)?;
                    hunks.choice(&named.among(&hunks.shown))
                }
            };
            chosen.extend(only.admits(&file.path).then_some((file, choice)));
        }
        named.map(Named::all_found).transpose().map(|_| chosen)
    }
}

/// Takes out of a run's facts the changes that have turned out to be somebody else's too.
fn take_uncredited(batches: &mut [Batch], aftermath: Aftermath) -> BTreeMap<WorkPath, ChangeKind> {
    let Aftermath { mut uncredited, shared, .. } = aftermath;
    let mut ends: BTreeMap<WorkPath, (bool, bool)> = BTreeMap::new();
    for batch in batches.iter_mut().filter(|batch| batch.source == Source::Command && !shared.is_empty()) {
        batch.facts.retain(|fact| {
            let Some(path) = fact.path().filter(|path| shared.contains(path)) else { return true };
            ends.entry(path).or_insert((fact.kind != FactKind::Created, true)).1 = fact.kind != FactKind::Deleted;
            false
        });
    }
    uncredited.extend(ends.into_iter().map(|(path, (existed, exists))| (path, ChangeKind::between(existed, exists))));
    uncredited
}

fn places(view: &View, mut sought: BTreeSet<Id>, toggles: &[Toggle], bench: Bench) -> Result<Places> {
    let objects = &view.store.objects;
    let turns: BTreeSet<Id> = toggles.iter().map(|toggle| toggle.version).collect();
    let has_dropped = sought.extract_if(.., |id| !objects.contains(*id)).count() > 0;
    // A turn comes after its change, so it is met on the way there, unless that change has been dropped.
    sought.extend(turns.iter().filter(|id| has_dropped && objects.contains(**id)));
    let mut places = Places::default();
    for (age, version) in (0..).zip(objects.ancestry(view.head())) {
        if sought.is_empty() {
            break;
        }
        bench.task.check()?;
        let version = version?;
        if sought.remove(&version.id) || turns.contains(&version.id) {
            places.insert(version.id, (-age, version));
        }
    }
    Ok(places)
}

/// After a purge, history has masked lines where the disk may have the real ones. Steps must speak of those to fit.
pub fn unmask(view: &View, steps: &mut BTreeMap<WorkPath, Vec<Step>>, bench: Bench) -> Result<()> {
    let objects = &view.store.objects;
    // The latest purge first, as it was the last to cover.
    for file in Aliases::at(objects, &view.state)?.masked()?.iter().rev() {
        let is_known = objects.contains(file.masked) && objects.contains(file.real);
        let Some(steps) = steps.get_mut(&file.path).filter(|_| is_known) else { continue };
        let known = [objects.blob(file.masked)?, objects.blob(file.real)?];
        let known = known.each_ref().map(Vec::as_slice);
        // If somebody has taken the text out since, it must not come back.
        let now = bench.blobs.content(view.tree()?.get(&file.path)?)?;
        if unmasked(&now, [known[1], known[0]]) == now {
            continue;
        }
        let real = |blob: Blob| bench.blobs.add(unmasked(&bench.blobs.read(blob.id)?, known), blob);
        for step in steps {
            *step = Step { base: step.base.map(real).transpose()?, incoming: step.incoming.map(real).transpose()? };
        }
    }
    Ok(())
}
