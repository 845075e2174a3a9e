//! Carries the runs' changes onto what the repository has, and then onto what the person has staged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use ts_rs::TS;

use super::forms::Forms;
use super::options::CommitOptions;
use super::repository::{Files, Listing, Repository, top_of};
use crate::boundary::{PassedOver, Reason, Want};
use crate::checkout::{
    Carried, Change, Comparison, Conflict, Context, FileDiff, Made, Step, View, carry, compare, joined,
};
use crate::disk;
use crate::error::{Code, Result};
use crate::git_program::Git;
use crate::history::Only;
use crate::options::{Hashes, MergeOptions};
use crate::path::{WorkPath, quoted, within};
use crate::runs::{Bench, Work, find_runs, unmask};
use crate::store::{Blob, ConflictKind, Id};
use crate::text::{self, MergeRules, Sides};

/// With any conflict, or nothing to commit, there is no `commit`.
#[derive(Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Committed {
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    changes: Vec<Change>,
    /// With what the repository has, or with what a person has staged.
    conflicts: Vec<Conflict>,
    /// Files that git ignores, or that lie in no repository.
    #[ts(type = "PassedOver[]")]
    passed_over: PassedOver,
    /// From a dry run: what the commit would hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    diffs: Option<Vec<FileDiff>>,
    /// From a dry run: what to pass back as `ifHashes`. Each stands for a change, not for a file on disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Hashes>,
}

/// By the path in the repository: the workspace's path, and the steps, oldest first.
type Wanted = BTreeMap<String, (WorkPath, Vec<Step>)>;

struct Committing<'a> {
    view: &'a View<'a>,
    options: &'a MergeOptions,
    bench: Bench<'a>,
    wanted: Wanted,
    result: Committed,
}

/// `trusts_settings` is whether no command can have written the repository's own settings.
pub fn commit(
    cx: &Context,
    ids: &[String],
    (git, trusts_settings): (&Path, bool),
    options: CommitOptions,
) -> Result<Committed> {
    options.check()?;
    let cx = &cx.as_host();
    cx.transact(|txn| cx.checkout.store_disk_changes(txn))?;
    cx.task.give_way();
    let view = &cx.view()?;
    let made = Made::default();
    let bench = Bench { blobs: made.beside(&view.store.objects), task: &cx.task };
    let mut committing =
        Committing { view, options: &options.merge, bench, wanted: Wanted::new(), result: Committed::default() };
    if options.merge.preview.is_dry_run() {
        committing.result =
            Committed { diffs: Some(Vec::new()), before: Some(Hashes::default()), ..Committed::default() };
    }
    let Some(top) = committing.gather(ids, options.mount.as_deref())? else { return Ok(committing.result) };
    let repository = Repository::of(view, Git::new(git, top, &cx.task), options.branch.as_deref(), trusts_settings)?;
    let author = options.as_author(&repository.git)?;
    if let Some([committed, staged]) = committing.work_out(&repository)? {
        committing.result.commit =
            Some(repository.commit(&author, &options.message, [&committed, &staged], bench.blobs)?);
        repository.replace_index()?;
    }
    Ok(committing.result)
}

impl Committing<'_> {
    /// Returns the top of the one working tree that has the changes. None if there are no changes.
    fn gather(&mut self, ids: &[String], mount: Option<&str>) -> Result<Option<PathBuf>> {
        let Committing { view, bench, .. } = *self;
        mount.map(|mount| view.gate.mount(mount)).transpose()?;
        let work = Work::load(view, find_runs(view, ids)?, bench)?;
        let only = Only::new(view, &self.options.only, |dir| work.has_files_beneath(dir))?;
        let mut steps = BTreeMap::new();
        for (file, choice) in work.choose(&only, self.options.hunks.as_deref(), bench)? {
            if mount.is_none_or(|mount| mount == file.path.mount()) {
                steps.insert(file.path.clone(), file.steps_to_make(&choice, bench)?);
            }
        }
        steps.retain(|_, steps| steps.iter().any(|step| step.base != step.incoming));
        unmask(view, &mut steps, bench)?;

        let mut by_top: BTreeMap<&Path, Wanted> = BTreeMap::new();
        let mut tops = BTreeSet::new();
        let real = |path: &WorkPath| view.gate.require_available(path.mount()).and_then(|_| view.gate.real_path(path));
        let reals: Vec<String> = steps.keys().map(real).collect::<Result<_>>()?;
        let tops_of_files: Vec<_> = steps.keys().map(|path| top_of(view, path)).collect::<Result<_>>()?;
        for (((path, steps), real), top) in steps.into_iter().zip(&reals).zip(&tops_of_files) {
            let top = top.as_deref();
            let inside = |top: &Path| Some(within(&disk::slashed(real), &disk::slashed(top.to_str()?))?.to_owned());
            // Steps that cancel out matter only where the first of them have been committed.
            let counts = !cancel_out(&steps);
            tops.extend(top.filter(|_| counts));
            match top.zip(top.and_then(inside)) {
                Some((top, name)) => _ = by_top.entry(top).or_default().insert(name, (path, steps)),
                None if counts => self.result.passed_over.add(path.mount(), Reason::NoHistory),
                None => {}
            }
        }
        let names: Vec<String> = tops.iter().take(2).map(|top| quoted(&top.to_string_lossy())).collect();
        let refuse = |why: String| Err(Code::InvalidArgument.error(why));
        match &names[..] {
            [] if self.result.passed_over.iter().next().is_some() => {
                refuse("These changes lie in no git repository. Run `git init` there.".into())
            }
            [one, other] => refuse(format!(
                "These changes lie in several repositories, such as {one} and {other}. Name a `mount`, or use `only`."
            )),
            _ => {
                let top = tops.first().or(by_top.keys().next()).copied();
                self.wanted = top.and_then(|top| by_top.remove(top)).unwrap_or_default();
                Ok(top.map(Path::to_owned))
            }
        }
    }

    /// What is to change in the commit, and in the index. None if no commit is to be made.
    fn work_out(&mut self, repository: &Repository) -> Result<Option<[Files; 2]>> {
        let blobs = self.bench.blobs;
        let listing = repository.committed()?;
        for name in repository.ignored(self.wanted.keys().filter(|name| !listing.contains_key(*name)))? {
            if let Some((path, _)) = self.wanted.remove(&name).filter(|(_, steps)| !cancel_out(steps)) {
                self.result.passed_over.add(path.mount(), Reason::Ignored);
            }
        }
        let forms = Forms::of(repository, self.wanted.keys())?;
        let old = repository.read(&listing, self.wanted.keys(), blobs)?;
        let old_at = |name: &String| old.get(name).copied().flatten();
        let resolutions = self.options.resolutions.iter().flatten();
        let resolutions =
            resolutions.map(|(given, content)| Ok((self.view.locate(given, Want::Entry)?.path().clone(), content)));
        let resolutions: BTreeMap<_, _> = resolutions.collect::<Result<_>>()?;

        let mut committed = Files::new();
        for (name, (path, steps)) in &self.wanted {
            let stored =
                |blob: Option<Blob>| blob.map(|blob| forms.stored(name, blob, old_at(name), blobs)).transpose();
            let outcome = match resolutions.get(path) {
                Some(content) => {
                    Ok(stored(content.as_ref().map(|content| self.resolved(steps, content)).transpose()?)?)
                }
                None => {
                    self.onto_commit(old_at(name), steps, &stored, &|| repository.before_last_change(name, blobs))?
                }
            };
            match outcome {
                Ok(new) => committed.extend((new != old_at(name)).then(|| (name.clone(), new))),
                Err((kind, marked)) => self.result.conflicts.push(conflict(path, kind, old_at(name), marked)),
            }
        }
        self.add_obstructions(&committed, &listing);
        let staged = self.onto_index(repository, &old, &committed)?;
        self.result.conflicts.sort_by(|a, b| a.path.cmp(&b.path));
        self.result.conflicts.dedup_by(|a, b| a.path == b.path);
        if !self.result.conflicts.is_empty() {
            return Ok(None);
        }

        let changed: Vec<_> = committed.iter().map(|(name, new)| (&self.wanted[name].0, old_at(name), *new)).collect();
        // Hash the old and the new file together, since an open run may write more after the preview.
        let hash = |(path, old, new): &(&WorkPath, Option<Blob>, Option<Blob>)| {
            Ok((path.to_string(), Some(Id::of_blob(format!("{old:?} {new:?}").as_bytes())?.to_string())))
        };
        let hashes = Hashes(changed.iter().map(hash).collect::<Result<_>>()?);
        self.check_hashes(&hashes)?;
        self.result.changes = changed.iter().map(|(path, old, new)| Change::between(path, *old, *new)).collect();
        if self.options.preview.is_dry_run() {
            let comparison = |(path, old, new): &(&WorkPath, _, _)| {
                Ok(Comparison::Content {
                    path: (*path).clone(),
                    old: blobs.with_content(*old)?,
                    new: blobs.with_content(*new)?,
                })
            };
            self.result.diffs =
                Some(compare::preview(compare::gather(changed.iter().map(comparison))?, self.bench.task)?);
            self.result.before = Some(hashes);
            return Ok(None);
        }
        Ok((!committed.is_empty()).then_some([committed, staged]))
    }

    fn resolved(&self, steps: &[Step], content: &str) -> Result<Blob> {
        let like = steps.iter().rev().find_map(|step| step.incoming.or(step.base)).filter(|blob| !blob.link);
        let existing = like.map(|blob| self.bench.blobs.read(blob.id)).transpose()?;
        let bytes = text::bytes_for_write(existing.as_deref(), content, text::Writing::default())?;
        self.bench.blobs.add(bytes, like.unwrap_or(Blob::file(Id::of_blob(&[])?, 0o644)))
    }

    /// The first few steps may have been committed already, and then only the rest are to be made.
    fn onto_commit(
        &self,
        old: Option<Blob>,
        steps: &[Step],
        stored: &dyn Fn(Option<Blob>) -> Result<Option<Blob>>,
        before_last_change: &dyn Fn() -> Result<Option<Blob>>,
    ) -> Result<Outcome> {
        let as_stored = |steps: &[Step]| -> Result<Vec<Step>> {
            let stored = |step: Step| Ok(Step { base: stored(step.base)?, incoming: stored(step.incoming)? });
            joined(steps.iter().copied()).into_iter().map(stored).collect()
        };
        let all = as_stored(steps)?;
        let whole = self.bench.carried(old, &all)?;
        let has = |file: Option<Blob>, made: &[Step]| -> Result<bool> {
            // Taken back first, since an early step need not fit on what a later one has made of its lines.
            let back: Vec<Step> = made.iter().rev().map(|step| step.reversed()).collect();
            Ok(made.last().is_some_and(|last| last.incoming == file)
                || self.bench.carried(file, made)? == Some(file)
                || self.bench.carried(file, &[&back, made].concat())? == Some(file))
        };
        let is_as_they_found_it = steps.first().map(|first| stored(first.base)).transpose()? == Some(old);
        let counts =
            (1..steps.len() + usize::from(whole.is_none())).rev().filter(|_| whole.is_none() || !is_as_they_found_it);
        for (made, rest) in counts.map(|count| steps.split_at(count)).filter(|(made, _)| !cancel_out(made)) {
            let made = as_stored(made)?;
            if !has(old, &made)? {
                continue;
            }
            let outcome = self.carry(old, &as_stored(rest)?, self.options.prefer)?;
            // A run that stashes a person's lines and brings them back looks the same, but no commit did its first step.
            let came_by_commit = || -> Result<bool> {
                let before = before_last_change()?;
                Ok(!has(before, &made)? && self.bench.carried(before, &made)?.is_some())
            };
            if whole.is_none() || outcome.as_ref().ok() == whole.as_ref() || came_by_commit()? {
                return Ok(outcome);
            }
            break;
        }
        if let Some(new) = whole {
            return Ok(Ok(new));
        }
        self.carry(old, &all, self.options.prefer)
    }

    fn carry(&self, start: Option<Blob>, steps: &[Step], prefer: Option<text::Prefer>) -> Result<Outcome> {
        Ok(
            match carry(self.bench.blobs, start, steps, MergeRules { sides: Sides::Reversal, prefer }, self.bench.task)?
            {
                Carried::Clean(combined) => Ok(combined.kept_in(self.bench.blobs)?),
                Carried::Conflict { kind, marked } => Err((kind, marked)),
            },
        )
    }

    /// What a person has staged stays staged, on top of the new commit.
    fn onto_index(&mut self, repository: &Repository, old: &Files, committed: &Files) -> Result<Files> {
        let Some(listing) = repository.staged()? else { return Ok(Files::new()) };
        let before = repository.read(&listing, committed.keys(), self.bench.blobs)?;
        let mut staged = Files::new();
        for (name, new) in committed {
            let [base, now] = [old, &before].map(|files| files.get(name).copied().flatten());
            let outcome = match listing.get(name).is_some_and(|listed| listed.is_unmerged) {
                true => Err((ConflictKind::BothChanged, None)),
                false => self.onto_staged(&self.wanted[name].0, now, Step { base, incoming: *new })?,
            };
            match outcome {
                Ok(blob) => _ = staged.insert(name.clone(), blob),
                Err((kind, marked)) => self.result.conflicts.push(conflict(&self.wanted[name].0, kind, base, marked)),
            }
        }
        self.add_obstructions(&staged, &listing);
        Ok(staged)
    }

    fn onto_staged(&self, path: &WorkPath, now: Option<Blob>, step: Step) -> Result<Outcome> {
        // A person who has staged the whole file has staged the runs' lines with it, and what they made of those.
        let on_disk = self.view.tree()?.get(path)?.map(|blob| blob.id);
        if now != step.base && now.map(|blob| blob.id) == on_disk {
            return Ok(Ok(now));
        }
        self.carry(now, &[step], None)
    }

    /// Git would drop whatever stands in a new file's way.
    fn add_obstructions(&mut self, files: &Files, listing: &Listing) {
        let stays = |name: &str| listing.contains_key(name) && files.get(name) != Some(&None);
        for name in files.iter().filter(|(_, blob)| blob.is_some()).map(|(name, _)| name) {
            let mut above = name.match_indices('/').map(|(end, _)| &name[..end]);
            let mut beneath = listing.range(format!("{name}/")..format!("{name}0")).map(|(name, _)| name.as_str());
            if above.any(stays) || beneath.any(stays) {
                self.result.conflicts.push(conflict(&self.wanted[name].0, ConflictKind::FileAndDirectory, None, None));
            }
        }
    }

    fn check_hashes(&self, Hashes(now): &Hashes) -> Result<()> {
        let Some(Hashes(expected)) = &self.options.preview.if_hashes else { return Ok(()) };
        let differs = |path: &&String| expected.get(*path) != now.get(*path);
        let unlisted = now.keys().filter(|_| self.options.resolutions.is_none());
        expected.keys().chain(unlisted).find(differs).map_or(Ok(()), |path| {
            let why = "would not be committed as the preview had it. Nothing was committed. Preview the commit again.";
            Err(Code::Stale.error(format!("{} {why}", quoted(path))).at(path))
        })
    }
}

/// The file, or the conflict with its marked text.
type Outcome = std::result::Result<Option<Blob>, (ConflictKind, Option<String>)>;

fn cancel_out(steps: &[Step]) -> bool {
    joined(steps.iter().copied()).iter().all(|step| step.base == step.incoming)
}

fn conflict(path: &WorkPath, kind: ConflictKind, current: Option<Blob>, marked: Option<String>) -> Conflict {
    Conflict { path: path.clone(), kind, current_hash: current.map(|blob| blob.id), marked }
}
