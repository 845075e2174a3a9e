//! A transaction: a private copy of the state, changed under the lock and then made real by `commit`.
//!
//! Dropping one changes no file, which is all that a refusal has to do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::access::OpenRun;
use super::change::{Change, ChangeKind, Conflict};
use super::credit::Patience;
use super::held::Held;
use super::swap::Swap;
use super::view::View;
use crate::boundary::{Incomplete, SCRATCH};
use crate::error::{Error, Result};
use crate::options::Preview;
use crate::path::WorkPath;
use crate::store::{
    Blob, Draft, Fact, FactKind, Glimpse, Id, Label, Objects, RootRecord, Runs, Source, Tree, Update, Writer, now_ms,
};
use crate::task::Task;

/// What listeners should hear once it is real.
pub enum News {
    Found {
        changes: Vec<Change>,
        conflicts: Vec<Conflict>,
        adjacent: Vec<WorkPath>,
        version: Option<Id>,
    },
    Warning(Error),
    /// A run, by its number, changed files itself.
    Own(u64, Vec<Glimpse>),
}

pub struct Txn<'a> {
    pub view: View<'a>,
    pub task: &'a Task,
    pub run: Option<&'a OpenRun>,
    pub writer: &'a Writer<'a>,
    pub preview: &'a Preview,
    /// From 1. The work starts again if another program changes a file under it.
    pub attempt: u32,
    /// Lets it change read-only mounts, for a fork's own copies of them.
    pub ignores_modes: bool,
    /// What its last pass could not look at, so that a result can say what it knows nothing of.
    pub incomplete: Vec<Incomplete>,
    pub patience: Patience,
    /// Paths outside history whose present file may be replaced, because the caller puts it into the trash.
    pub(super) given_up: BTreeSet<WorkPath>,
    /// The files that a trace has seen a command make.
    pub(super) known_as_new: BTreeSet<WorkPath>,
    /// The head's tree.
    pub(super) tree: Tree<'a>,
    pub(super) stored_copies: BTreeMap<WorkPath, Held>,
    /// Temporary files that a pass met, although no change of this store's was under way.
    pub(super) stale_temps: Vec<WorkPath>,
    pub(super) has_checked_hashes: bool,
    /// Whether a change to a path that `ifHashes` does not list is stale too.
    pub(super) needs_all_listed: bool,
    /// New files that wait under temporary names for `commit` to put them in place.
    pub(super) staged: Option<Swap>,
    time: u64,
    updates: Vec<Update>,
    runs: Option<Runs<'a>>,
    unrecorded_news: Vec<News>,
    news: &'a mut Vec<News>,
}

impl<'a> Txn<'a> {
    pub(super) fn new(
        writer: &'a Writer<'a>,
        view: View<'a>,
        run: Option<&'a OpenRun>,
        preview: &'a Preview,
        task: &'a Task,
        news: &'a mut Vec<News>,
    ) -> Result<Txn<'a>> {
        let tree = view.tree()?;
        let mut txn = Txn {
            view,
            task,
            run,
            writer,
            preview,
            attempt: 1,
            has_checked_hashes: false,
            needs_all_listed: true,
            staged: None,
            ignores_modes: false,
            incomplete: Vec::new(),
            patience: Patience::None,
            given_up: BTreeSet::new(),
            known_as_new: BTreeSet::new(),
            tree,
            stored_copies: Default::default(),
            stale_temps: Vec::new(),
            time: now_ms(),
            updates: Default::default(),
            runs: None,
            unrecorded_news: Default::default(),
            news,
        };
        for name in txn.view.record().roots.keys().cloned().collect::<Vec<_>>() {
            let is_seen = txn.view.gate.available().any(|mount| mount.name() == name && mount.has_history());
            let anchor = txn.view.gate.anchor(&name).ok().cloned();
            txn.update_root(&name, |record| {
                // Versions made while a folder is out of sight, or before it was replaced, know nothing of its files.
                let replaced = anchor.filter(|anchor| anchor.identity != record.anchor.identity);
                record.survey.take_if(|_| !is_seen || replaced.is_some());
                record.anchor = replaced.unwrap_or(record.anchor.clone());
            });
        }
        Ok(txn)
    }

    pub fn objects(&self) -> &'a Objects {
        &self.view.store.objects
    }

    pub fn tree(&self) -> Tree<'a> {
        self.tree
    }

    pub fn update(&mut self, update: Update) {
        Arc::make_mut(&mut self.view.state).apply(update.clone());
        self.updates.push(update);
    }

    pub fn update_root(&mut self, mount: &str, change: impl FnOnce(&mut RootRecord)) {
        let Some(before) = self.view.record().roots.get(mount) else { return };
        let mut record = before.clone();
        change(&mut record);
        if record != *before {
            self.update(Update::Root {
                checkout: self.view.checkout_name.to_owned(),
                mount: mount.to_owned(),
                record: Some(record),
            });
        }
    }

    pub fn set_draft(&mut self, path: &WorkPath, draft: Option<Draft>) {
        let before = self.view.record().drafts.get(path);
        if before != draft.as_ref() {
            let since = |draft: Draft| {
                before.filter(|before| before.work == draft.work).map_or(self.time, |before| before.since)
            };
            let was_adjacent = before.is_some_and(|before| before.is_adjacent);
            let draft = draft.map(|draft| Draft {
                since: since(draft),
                is_adjacent: draft.is_adjacent || was_adjacent,
                ..draft
            });
            self.update(Update::Draft { checkout: self.view.checkout_name.to_owned(), path: path.clone(), draft });
        }
    }

    /// Makes `tree` the next version, even if it holds what the last one does.
    pub fn version(&mut self, tree: Tree<'a>, label: &Label) -> Result<Id> {
        let id = self.objects().write_commit(tree.root(), self.view.head(), label, self.time)?;
        self.update(Update::Ref { name: self.view.record().head.clone(), id: Some(id) });
        self.tree = tree;
        Ok(id)
    }

    /// Follows another ref from now on. The caller sees to the drafts that this makes.
    pub fn move_to(&mut self, name: &str) -> Result<()> {
        self.update(Update::Head { checkout: self.view.checkout_name.to_owned(), name: Some(name.to_owned()) });
        self.tree = self.view.tree()?;
        Ok(())
    }

    pub fn runs(&mut self) -> Result<&mut Runs<'a>> {
        let runs = match self.runs.take() {
            Some(runs) => runs,
            None => Runs::at(self.objects(), &self.view.state)?,
        };
        Ok(self.runs.insert(runs))
    }

    /// Counts changes as a run's. Each may come with the file before and after `version`. What a run keeps in its
    /// scratch folder is no part of its work.
    pub fn attribute(
        &mut self,
        run: u64,
        (source, version): (Source, Option<Id>),
        changes: Vec<(Change, Option<[Option<Blob>; 2]>)>,
    ) -> Result<()> {
        let fact = |(change, blobs): (Change, _)| {
            let kind = match change.kind {
                ChangeKind::Created => FactKind::Created,
                ChangeKind::Modified => FactKind::Modified,
                ChangeKind::Deleted => FactKind::Deleted,
            };
            Fact { blobs, ..Fact::new(kind, change.path.to_string()) }
        };
        let facts: Vec<Fact> = changes.into_iter().filter(|(it, _)| it.path.mount() != SCRATCH).map(fact).collect();
        if facts.is_empty() { Ok(()) } else { self.runs()?.add_facts(run, source, version, facts) }
    }

    pub fn tell(&mut self, news: News) {
        self.unrecorded_news.push(news);
    }

    pub(super) fn warn_now(&mut self, warning: Error) {
        self.news.push(News::Warning(warning));
    }

    /// Takes all that is waiting to be recorded.
    pub(super) fn take_updates(&mut self) -> Result<Vec<Update>> {
        if let Some(update) = self.runs.as_mut().map(Runs::finish).transpose()?.flatten() {
            self.update(update);
        }
        Ok(std::mem::take(&mut self.updates))
    }

    pub(super) fn release_news(&mut self) {
        self.news.append(&mut self.unrecorded_news);
    }

    /// Goes back to what the store holds, after a change was rolled back.
    pub(super) fn reset(&mut self) -> Result<()> {
        self.writer.discard_staged();
        self.updates = Default::default();
        self.unrecorded_news = Default::default();
        self.stored_copies = Default::default();
        self.runs = Default::default();
        self.view.state = self.writer.state();
        self.tree = self.view.tree()?;
        Ok(())
    }

    /// Records what was found on the disk, which stays true whatever becomes of the rest of the transaction.
    pub(super) fn record_so_far(&mut self) -> Result<()> {
        self.task.check()?;
        let updates = self.take_updates()?;
        self.writer.record(updates)?;
        self.release_news();
        Ok(())
    }
}
