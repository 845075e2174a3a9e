//! Writes all of history again without a path or a text. Nothing counts until its updates are recorded, in one step.
//!
//! A version whose parent was dropped becomes one with no parent, which a remote also needs before it takes it.

use gix::objs::tree::EntryKind;
use serde_json::Value;

use super::aliases::{ALIASES_REF, Aliases, Masked};
use super::errors::corrupt;
use super::gc::PINNED_REF;
use super::git::{Blob, Commit, Id, Label, Node, Objects, Source, now_ms};
use super::local::{Clash, Draft, RootRecord, State, Update};
use super::runs::{CLAIMS, RUNS_REF, claims_path};
use super::unwanted::Unwanted;
use crate::error::Result;
use crate::path::{MAX_DEPTH, within};
use crate::task::Task;

/// Describes what was last pushed or pulled.
pub const PARCEL_REF: &str = "refs/mountkeep/parcel";

type Map<K, V> = foldhash::HashMap<K, V>;

pub struct Rewriter<'a> {
    objects: &'a Objects,
    unwanted: &'a Unwanted,
    task: &'a Task,
    blobs: Map<Id, Id>,
    /// By a tree's id and path.
    trees: Map<(Id, String), Option<Id>>,
    versions: Map<Id, Id>,
    /// How many held what is unwanted.
    pub changed_versions: usize,
    pub changed_facts: usize,
}

impl Commit {
    /// Rewriting makes it a version with no parent.
    pub fn names_dropped_parent(&self) -> bool {
        self.is_shallow
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(objects: &'a Objects, unwanted: &'a Unwanted, task: &'a Task) -> Rewriter<'a> {
        Rewriter {
            objects,
            unwanted,
            task,
            blobs: Map::default(),
            trees: Map::default(),
            versions: Map::default(),
            changed_versions: 0,
            changed_facts: 0,
        }
    }

    /// `on_disk` are files whose present content is to be remembered as masked.
    pub fn rewrite(&mut self, state: &State, on_disk: Vec<Masked>) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        let is_history = |name: &str| ![RUNS_REF, PINNED_REF, ALIASES_REF, PARCEL_REF].contains(&name);
        for (name, tip) in state.refs.iter().filter(|(name, _)| is_history(name)) {
            updates.push(Update::Ref { name: name.clone(), id: Some(self.history(*tip)?) });
        }
        self.versions.retain(|old, new| old != new);
        self.checkouts(state, &mut updates)?;
        // The next collection pins what the drafts then need.
        updates.push(Update::Ref { name: PINNED_REF.to_owned(), id: None });
        if let Some(runs) = state.refs.get(RUNS_REF) {
            updates.push(Update::Ref { name: RUNS_REF.to_owned(), id: Some(self.runs(*runs)?) });
        }
        let aliases = Aliases::at(self.objects, state)?;
        let mut masked = aliases.masked()?;
        masked.retain(|file| !self.unwanted.has_path(file.path.as_str()));
        for Masked { masked, real, .. } in &mut masked {
            [masked, real].into_iter().for_each(|id| *id = self.blobs.get(id).copied().unwrap_or(*id));
        }
        masked.extend(on_disk);
        updates.push(aliases.extended(&self.versions, &masked)?);
        Ok(updates)
    }

    fn history(&mut self, tip: Id) -> Result<Id> {
        let mut ahead = vec![self.objects.commit(tip)?];
        while let Some(commit) = ahead.pop() {
            let parents: Vec<Id> = commit.parent.iter().chain(&commit.merged_in).copied().collect();
            match parents.iter().find(|parent| !self.versions.contains_key(*parent)) {
                _ if self.versions.contains_key(&commit.id) => {}
                Some(parent) => ahead.extend([commit, self.objects.commit(*parent)?]),
                None => self.version(commit, &parents)?,
            }
        }
        Ok(self.versions[&tip])
    }

    fn version(&mut self, commit: Commit, parents: &[Id]) -> Result<()> {
        self.task.check()?;
        let tree = self.tree(commit.tree, "")?;
        let mut label = commit.label.clone();
        label.message = self.unwanted.masked(&label.message);
        label.about.retain(|path| !self.unwanted.has_path(path.as_str()));
        let held_it =
            tree != Some(commit.tree) || label.message != commit.label.message || label.about != commit.label.about;
        let new_parents: Vec<Id> = parents.iter().map(|parent| self.versions[parent]).collect();
        let id = match held_it || new_parents != parents || commit.is_shallow {
            true => self.objects.write_version(tree, &new_parents, &label, commit.time, commit.is_cut)?,
            false => commit.id,
        };
        self.changed_versions += usize::from(held_it);
        self.versions.insert(commit.id, id);
        self.task.progress(self.versions.len(), None);
        Ok(())
    }

    /// None if nothing is left in it.
    fn tree(&mut self, id: Id, path: &str) -> Result<Option<Id>> {
        let in_records = within(path, ".mountkeep");
        let named = in_records.map_or(path, |rest| rest.split_once('/').map_or("", |(_, named)| named));
        if !self.unwanted.may_be_beneath(named) || path.matches('/').count() > MAX_DEPTH + 2 {
            return Ok(Some(id));
        }
        let key = (id, path.to_owned());
        if let Some(known) = self.trees.get(&key) {
            return Ok(*known);
        }
        let before = self.objects.entries(Some(id))?;
        let mut after = Vec::with_capacity(before.len());
        let join =
            |folder: &str, name: &str| if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") };
        for (name, node) in before.iter() {
            let text = String::from_utf8_lossy(name);
            let is_record = (path.is_empty() && text == ".mountkeep") || in_records == Some("");
            let id = match node.dir() {
                _ if !is_record && self.unwanted.has_entry(named, &text) => None,
                Some(dir) => self.tree(dir, &join(path, &text))?,
                None if in_records.is_some() || node.mode.is_commit() => Some(node.id),
                None => Some(self.blob(node.id)?),
            };
            after.extend(id.map(|id| (name.clone(), Node { id, ..*node })));
        }
        let new = match &after[..] {
            same if *same == *before => Some(id),
            [] => None,
            _ => Some(self.objects.write_tree(after)?),
        };
        self.trees.insert(key, new);
        Ok(new)
    }

    pub fn blob(&mut self, id: Id) -> Result<Id> {
        let Unwanted::Text(needle) = self.unwanted else { return Ok(id) };
        if let Some(known) = self.blobs.get(&id) {
            return Ok(*known);
        }
        self.task.check()?;
        let mut bytes = self.objects.blob(id)?;
        let new = if needle.mask(&mut bytes) { self.objects.write_blob(&bytes)? } else { id };
        self.blobs.insert(id, new);
        Ok(new)
    }

    fn checkouts(&mut self, state: &State, updates: &mut Vec<Update>) -> Result<()> {
        for (name, record) in &state.checkouts {
            let checkout = || name.clone();
            for (path, draft) in &record.drafts {
                let mut masked =
                    |blob: Option<Blob>| blob.map(|blob| Ok(Blob { id: self.blob(blob.id)?, ..blob })).transpose();
                let conflict =
                    draft.conflict.map(|clash| masked(clash.disk).map(|disk| Clash { disk, ..clash })).transpose()?;
                let draft = Draft { base: masked(draft.base)?, work: masked(draft.work)?, conflict, ..*draft };
                let draft = Some(draft).filter(|_| !self.unwanted.has_path(path.as_str()));
                updates.push(Update::Draft { checkout: checkout(), path: path.clone(), draft });
            }
            for path in record.owners.keys().filter(|path| self.unwanted.has_path(path.as_str())) {
                updates.push(Update::Owner { checkout: checkout(), path: path.clone(), owner: None });
            }
            for path in record.attributes.keys().filter(|path| self.unwanted.has_path(path.as_str())) {
                updates.push(Update::Attributes {
                    checkout: checkout(),
                    path: path.clone(),
                    attributes: Default::default(),
                });
            }
            for (mount, root) in &record.roots {
                // A survey has names and texts. And a file that the next pass takes in again was not made just then.
                let survey = root.survey.clone().filter(|_| matches!(self.unwanted, Unwanted::Nothing));
                let inherited = root.inherited.map(|id| self.versions.get(&id).copied().unwrap_or(id));
                let record = Some(RootRecord { anchor: root.anchor.clone(), survey, inherited });
                updates.push(Update::Root { checkout: checkout(), mount: mount.clone(), record });
            }
        }
        Ok(())
    }

    fn runs(&mut self, tip: Id) -> Result<Id> {
        let root = self.objects.tree_at(Some(tip))?.root();
        let mut leaves = Vec::new();
        let top = root.map(|id| Node::new(EntryKind::Tree, id));
        self.objects.compare(&mut String::new(), None, top, &mut |path, _, leaf| {
            leaves.extend(leaf.map(|leaf| (path.to_owned(), leaf.id)));
            Ok(())
        })?;
        let mut edits = Vec::new();
        for (path, id) in leaves {
            self.task.check()?;
            let before: Value = serde_json::from_slice(&self.objects.blob(id)?).map_err(corrupt)?;
            let mut after = before.clone();
            // These tell what a model has seen on disk, which does not change.
            self.clean(&mut after, !path.ends_with("/seen") && !path.ends_with("/instructions"));
            let claimed = path.strip_prefix(CLAIMS).and_then(|hex| Id::parse(&hex.replace('/', "")));
            let moved = claimed.and_then(|old| self.versions.get(&old)).map(|new| claims_path(*new));
            if after != before || moved.is_some() {
                let leaf = Node::new(EntryKind::Blob, self.objects.write_blob(format!("{after}\n").as_bytes())?);
                edits.push((path.clone(), None));
                edits.push((moved.unwrap_or(path), Some(leaf)));
            }
        }
        self.objects.write_commit(
            self.objects.edit(root, &edits)?,
            None,
            &Label::new(Source::History, "runs"),
            now_ms(),
        )
    }

    /// Goes by the shape of the JSON, so that a new kind of record about a run cannot be forgotten here.
    fn clean(&mut self, value: &mut Value, follows_blobs: bool) {
        let unwanted = self.unwanted;
        match value {
            Value::String(text) => {
                let new = Id::parse(text)
                    .and_then(|id| self.versions.get(&id).or(self.blobs.get(&id).filter(|_| follows_blobs)));
                new.inspect(|id| *text = id.to_string());
            }
            Value::Array(items) => {
                let is_change =
                    |item: &Value| matches!(item["kind"].as_str(), Some("created" | "modified" | "deleted"));
                let is_unwanted = |item: &Value| {
                    let path = if is_change(item) { &item["text"] } else { item.get("path").unwrap_or(item) };
                    path.as_str().is_some_and(|path| unwanted.has_path(path))
                };
                self.changed_facts += items.extract_if(.., |item| is_unwanted(item)).filter(is_change).count();
                items.iter_mut().for_each(|item| self.clean(item, follows_blobs));
            }
            Value::Object(fields) => {
                fields.retain(|key, _| !key.contains('/') || !unwanted.has_path(key));
                for (key, value) in fields {
                    match (key.as_str(), value) {
                        ("text" | "goal" | "agent", Value::String(text)) => {
                            let masked = unwanted.masked(text);
                            self.changed_facts += usize::from(masked != *text);
                            *text = masked;
                        }
                        ("access" | "commandAccess" | "continues", _) => {}
                        (_, value) => self.clean(value, follows_blobs),
                    }
                }
            }
            _ => {}
        }
    }
}
