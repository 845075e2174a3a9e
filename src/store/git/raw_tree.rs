//! Git trees as nested maps of names: looking up, comparing and editing them. [`super::Tree`] gives them meaning.

use std::collections::BTreeMap;
use std::sync::Arc;

use gix::objs::tree::{EntryKind, EntryMode, EntryRef};
use gix::objs::{Kind, TreeRef, TreeRefIter, WriteTo};

use super::id::{Id, SHA1};
use super::objects::Objects;
use super::tree_cache::{Entries, Node};
use crate::error::Result;
use crate::path::{MAX_DEPTH, is_spellable, spells_git_file};
use crate::store::errors::{corrupt, store_io};

/// Put before a name that `git fsck` accepts only on a regular file. No stored name has it, as none is bad UTF-8.
const ESCAPE: u8 = 0xFF;

pub type TreeEdit = (String, Option<Node>);
pub type Visit<'a> = dyn FnMut(&str, Option<Node>, Option<Node>) -> Result<()> + 'a;

fn child(entries: &Entries, name: &[u8]) -> Option<Node> {
    entries.binary_search_by(|(other, _)| (**other).cmp(name)).ok().map(|at| entries[at].1)
}

impl Objects {
    pub(in crate::store) fn entries(&self, tree: Option<Id>) -> Result<Arc<Entries>> {
        let Some(id) = tree else { return Ok(Arc::new([])) };
        if let Some(entries) = self.trees.get(id) {
            return Ok(entries);
        }
        let mut entries: Vec<(Arc<[u8]>, Node)> = Vec::new();
        for entry in TreeRefIter::from_bytes(&self.read(id, Kind::Tree)?, SHA1) {
            let entry = entry.map_err(|_| corrupt(format_args!("tree {id} cannot be read")))?;
            let name = entry.filename.strip_prefix(&[ESCAPE]).filter(|name| needs_escape(name, entry.mode));
            entries
                .push((name.unwrap_or(entry.filename).into(), Node { mode: entry.mode, id: Id(entry.oid.to_owned()) }));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let entries: Arc<Entries> = entries.into();
        self.trees.put(id, entries.clone());
        Ok(entries)
    }

    pub(in crate::store) fn node(&self, root: Option<Id>, path: &str) -> Result<Option<Node>> {
        let mut node = root.map(|id| Node::new(EntryKind::Tree, id));
        for name in path.split_terminator('/') {
            let Some(dir) = node.and_then(Node::dir) else { return Ok(None) };
            node = child(&self.entries(Some(dir))?, name.as_bytes());
        }
        Ok(node)
    }

    /// Visits each leaf that differs, with `path` extended to it. Entries that no path can spell are left out.
    pub(in crate::store) fn compare(
        &self,
        path: &mut String,
        old: Option<Node>,
        new: Option<Node>,
        visit: &mut Visit,
    ) -> Result<()> {
        if old == new {
            return Ok(());
        }
        let leaves = (old.and_then(Node::leaf), new.and_then(Node::leaf));
        if leaves != (None, None) {
            visit(path, leaves.0, leaves.1)?;
        }
        let dirs = (old.and_then(Node::dir), new.and_then(Node::dir));
        if dirs == (None, None) || path.matches('/').count() > MAX_DEPTH {
            return Ok(());
        }
        let old = self.entries(dirs.0)?;
        let new = self.entries(dirs.1)?;
        let mut old = old.iter().peekable();
        let mut new = new.iter().peekable();
        while let Some(name) = old.peek().into_iter().chain(new.peek()).map(|(name, _)| &**name).min() {
            let [was, is] =
                [&mut old, &mut new].map(|side| side.next_if(|(next, _)| &**next == name).map(|(_, node)| *node));
            if was != is
                && let Some(name) = str::from_utf8(name).ok().filter(|name| is_spellable(name))
            {
                let length = path.len();
                path.extend([if length == 0 { "" } else { "/" }, name]);
                self.compare(path, was, is, visit)?;
                path.truncate(length);
            }
        }
        Ok(())
    }

    /// A leaf put at a path replaces what is there or on the way; None removes a leaf only. Empty trees vanish.
    pub(in crate::store) fn edit(&self, root: Option<Id>, edits: &[TreeEdit]) -> Result<Option<Id>> {
        self.edit_dir(root, edits.iter().map(|(path, node)| (path.as_str(), *node)).collect())
    }

    fn edit_dir(&self, dir: Option<Id>, edits: Vec<(&str, Option<Node>)>) -> Result<Option<Id>> {
        let before = self.entries(dir)?;
        let mut by_name: BTreeMap<&str, (Option<Option<Node>>, Vec<_>)> = BTreeMap::new();
        for (path, node) in edits {
            match path.split_once('/') {
                Some((name, rest)) => by_name.entry(name).or_default().1.push((rest, node)),
                None => by_name.entry(path).or_default().0 = Some(node),
            }
        }
        let mut after = Vec::with_capacity(before.len() + by_name.len());
        let mut untouched = before.iter().peekable();
        for (name, (own, beneath)) in by_name {
            after.extend(std::iter::from_fn(|| untouched.next_if(|(next, _)| **next < *name.as_bytes())).cloned());
            let was = untouched.next_if(|(next, _)| **next == *name.as_bytes()).map(|(_, node)| *node);
            let subtree = was.and_then(Node::dir);
            let subtree = if beneath.is_empty() { subtree } else { self.edit_dir(subtree, beneath)? };
            let kept_leaf = was.filter(|node| node.dir().is_none() && own.is_none());
            let node = own.flatten().or(subtree.map(|id| Node::new(EntryKind::Tree, id))).or(kept_leaf);
            after.extend(node.map(|node| (Arc::from(name.as_bytes()), node)));
        }
        after.extend(untouched.cloned());
        match &after[..] {
            [] => Ok(None),
            same if *same == *before => Ok(dir),
            _ => {
                // The tree that it replaces is history now, which is seldom read.
                dir.inspect(|id| self.trees.forget(*id));
                self.write_tree(after).map(Some)
            }
        }
    }

    pub(in crate::store) fn write_tree(&self, entries: Vec<(Arc<[u8]>, Node)>) -> Result<Id> {
        let escaped: Vec<_> = entries
            .iter()
            .map(|(name, node)| needs_escape(name, node.mode).then(|| [&[ESCAPE], &**name].concat()))
            .collect();
        let mut tree = TreeRef { entries: Vec::with_capacity(entries.len()) };
        for ((name, node), escaped) in entries.iter().zip(&escaped) {
            tree.entries.push(EntryRef {
                mode: node.mode,
                filename: escaped.as_deref().unwrap_or(name).into(),
                oid: &node.id.0,
            });
        }
        tree.entries.sort();
        let mut bytes = Vec::new();
        tree.write_to(&mut bytes).map_err(store_io)?;
        let id = self.write(Kind::Tree, &bytes)?;
        self.trees.put(id, entries.into());
        Ok(id)
    }
}

fn needs_escape(name: &[u8], mode: EntryMode) -> bool {
    !mode.is_blob() && str::from_utf8(name).is_ok_and(spells_git_file)
}
