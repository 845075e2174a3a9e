//! The live disk under an overlay of drafts: what every read, listing and search sees.

use std::sync::Arc;

use super::carry::marked_against_disk;
use super::change::Conflict;
use crate::boundary::{Drafted, Gate, Overlay, Place, Table, Want};
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Aliases, BRANCHES, CheckoutRecord, Commit, Delta, Draft, Id, RunRecord, Runs, State, Store, Tree};
use crate::task::Task;

pub struct View<'a> {
    pub store: &'a Store,
    pub gate: Gate,
    pub state: Arc<State>,
    pub checkout_name: &'a str,
}

impl<'a> View<'a> {
    pub fn new(store: &'a Store, state: Arc<State>, checkout_name: &'a str, table: Arc<Table>) -> View<'a> {
        let gate = Gate::open(table, |mount| {
            let root = WorkPath::root(mount.name());
            let files = store.objects.tree_at(state.head(checkout_name)).and_then(|tree| tree.files(&root));
            let drafts = &state.checkout(checkout_name).drafts;
            let was_on_disk = |path: &WorkPath| drafts.get(path).is_none_or(|draft| draft.base.is_some());
            mount.has_history() && files.map_or(true, |files| files.iter().any(|(path, _)| was_on_disk(path)))
        });
        View { store, gate, state, checkout_name }
    }

    /// What the store records of this checkout.
    pub fn record(&self) -> &CheckoutRecord {
        self.state.checkout(self.checkout_name)
    }

    pub fn head(&self) -> Option<Id> {
        self.state.head(self.checkout_name)
    }

    pub fn tree(&self) -> Result<Tree<'a>> {
        self.store.objects.tree_at(self.head())
    }

    /// A version by its id, the start of its id, or a branch's name.
    pub fn version(&self, name: &str) -> Result<Commit> {
        let commit = match self.state.refs.get(&format!("{BRANCHES}{name}")) {
            Some(id) => Some(self.store.objects.commit(*id)?),
            None => match Aliases::at(&self.store.objects, &self.state)?.find(name)? {
                Some(rewritten) => self.store.objects.find_commit(rewritten)?,
                None => self.store.objects.find_commit_by_prefix(name)?,
            },
        };
        commit.ok_or_else(|| {
            Code::UnknownId.error(format!(
                "{} is no version or branch here, or was dropped to keep the store small. `log` lists the versions.",
                quoted(name)
            ))
        })
    }

    pub fn runs(&self) -> Result<Runs<'a>> {
        Runs::at(&self.store.objects, &self.state)
    }

    /// A run or a fork.
    pub fn run(&self, id: &str) -> Result<RunRecord> {
        let unknown = || Code::UnknownId.error(format!("There is no run {}. `runs` lists them.", quoted(id)));
        self.runs()?.find(id)?.ok_or_else(unknown)
    }

    fn may_differ(&self, path: &WorkPath) -> bool {
        self.gate.find(path.mount()).is_some_and(|mount| mount.may_differ())
    }

    pub fn draft(&self, path: &WorkPath) -> Option<Draft> {
        self.record().drafts.get(path).filter(|_| self.may_differ(path)).copied()
    }

    fn drafts_beneath(&self, dir: &WorkPath) -> impl Iterator<Item = (&WorkPath, &Draft)> + use<'_> {
        let drafts = &self.record().drafts;
        (!drafts.is_empty() && self.may_differ(dir)).then(|| drafts.range(dir.beneath())).into_iter().flatten()
    }

    /// The drafts at and beneath `scope` that still belong to their mount, in order of path.
    pub fn drafts_within(&self, scope: &WorkPath) -> Vec<(WorkPath, Draft)> {
        let own = self.draft(scope).map(|draft| (scope.clone(), draft));
        let beneath = self.drafts_beneath(scope).map(|(path, draft)| (path.clone(), *draft));
        own.into_iter().chain(beneath).filter(|(path, _)| self.gate.tracks(path)).collect()
    }

    pub fn locate(&self, given: &str, want: Want) -> Result<Place> {
        self.gate.locate(given, want, self)
    }

    /// A file, or a directory to look beneath.
    pub fn locate_scope(&self, given: &str, follow: bool) -> Result<Place> {
        self.locate(given, Want::Scope { follow, known: &|path| self.has_history_beneath(path) })
    }

    pub fn has_history_beneath(&self, dir: &WorkPath) -> bool {
        self.tree().is_ok_and(|tree| self.tracks_any_beneath(tree, dir))
            || self.drafts_beneath(dir).any(|(path, _)| self.gate.tracks(path))
    }

    pub fn tracks_any_beneath(&self, tree: Tree, dir: &WorkPath) -> bool {
        tree.files(dir).is_ok_and(|files| files.iter().any(|(path, _)| path != dir && self.gate.tracks(path)))
    }

    /// How two trees differ, leaving out the entries that the mounts do not track.
    pub fn deltas(&self, old: Tree, new: Tree, scope: Option<&WorkPath>) -> Result<Vec<Delta>> {
        let mut deltas = scope.map_or_else(|| old.diff_all(new), |scope| old.diff(new, scope))?;
        deltas.retain(|delta| self.gate.tracks(&delta.path));
        Ok(deltas)
    }

    /// Those after `before`, which was the head at `time_ms`, from the latest back.
    pub fn versions_since(&self, before: Option<Id>, time_ms: u64) -> impl Iterator<Item = Result<Commit>> {
        // By time too, since a switch of branches leaves `before` behind.
        let is_earlier = move |version: &Commit| Some(version.id) == before || version.time < time_ms;
        self.store.objects.ancestry(self.head()).take_while(move |version| !version.as_ref().is_ok_and(is_earlier))
    }

    pub fn conflict(&self, path: &WorkPath, draft: &Draft, task: &Task) -> Result<Option<Conflict>> {
        let Some(clash) = draft.conflict else { return Ok(None) };
        let marked = marked_against_disk(&self.store.objects, draft, clash.disk, task)?;
        Ok(Some(Conflict {
            path: path.clone(),
            kind: clash.kind,
            current_hash: clash.disk.map(|blob| blob.id),
            marked,
        }))
    }
}

fn drafted(draft: &Draft) -> Drafted {
    match draft.work {
        Some(blob) if blob.link => Drafted::Link,
        Some(_) => Drafted::File,
        None => Drafted::Deleted,
    }
}

impl Overlay for View<'_> {
    fn get(&self, path: &WorkPath) -> Option<Drafted> {
        self.draft(path).as_ref().map(drafted)
    }

    fn beneath<'a>(&'a self, dir: &WorkPath) -> Box<dyn Iterator<Item = (&'a WorkPath, Drafted)> + 'a> {
        Box::new(self.drafts_beneath(dir).map(|(path, draft)| (path, drafted(draft))))
    }

    fn content(&self, path: &WorkPath) -> Result<Vec<u8>> {
        let blob = self.draft(path).and_then(|draft| draft.work);
        self.store.objects.blob(blob.ok_or_else(|| path.error(Code::Internal, "has no draft."))?.id)
    }
}
