//! The files of one version. Two sparse trees beside the mounts hold what git's own cannot say.

use std::collections::BTreeMap;

use gix::objs::tree::EntryKind;

use super::id::{Blob, Id};
use super::objects::Objects;
use super::raw_tree::TreeEdit;
use super::tree_cache::Node;
use crate::error::Result;
use crate::path::{WorkPath, is_spellable};

/// A leaf for each file whose permission bits are neither 644 nor 755.
const MODES: &str = ".mountkeep/modes";
/// A leaf for each path that was ever adopted, naming the version that it was last adopted after.
const ADOPTED: &str = ".mountkeep/adopted";

#[derive(Clone, Copy)]
pub struct Tree<'a> {
    objects: &'a Objects,
    root: Option<Id>,
}

/// How one path differs.
#[derive(Clone, Debug, PartialEq)]
pub struct Delta {
    pub path: WorkPath,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl Objects {
    pub fn tree(&self, root: Option<Id>) -> Tree<'_> {
        Tree { objects: self, root }
    }
}

impl<'a> Tree<'a> {
    pub fn root(&self) -> Option<Id> {
        self.root
    }

    fn node(&self, path: &str) -> Result<Option<Node>> {
        self.objects.node(self.root, path)
    }

    fn mark(&self, shadow: &str, path: &str) -> Result<Option<Node>> {
        self.node(&format!("{shadow}/{path}"))
    }

    pub fn get(&self, path: &WorkPath) -> Result<Option<Blob>> {
        let Some(leaf) = self.node(path.as_str())?.and_then(Node::leaf) else { return Ok(None) };
        let mode = self.mark(MODES, path.as_str())?.and_then(Node::leaf).map(|mark| self.mode_in(mark)).transpose()?;
        Ok(Some(blob(leaf, mode.flatten())))
    }

    pub fn is_dir(&self, path: &WorkPath) -> Result<bool> {
        Ok(self.node(path.as_str())?.and_then(Node::dir).is_some())
    }

    /// Equal for two trees that have the same files, with the same modes, beneath `dir`.
    pub fn fingerprint(&self, dir: &WorkPath) -> Result<[Option<Id>; 2]> {
        Ok([self.node(dir.as_str())?, self.mark(MODES, dir.as_str())?].map(|node| node.map(|node| node.id)))
    }

    /// The names directly in a directory.
    pub fn names(&self, dir: &WorkPath) -> Result<Vec<String>> {
        let entries = self.objects.entries(self.node(dir.as_str())?.and_then(Node::dir))?;
        let names = entries.iter().filter_map(|(name, _)| str::from_utf8(name).ok());
        Ok(names.filter(|name| is_spellable(name)).map(str::to_owned).collect())
    }

    fn mode_in(&self, mark: Node) -> Result<Option<u32>> {
        let text = self.objects.blob(mark.id)?;
        Ok(u32::from_str_radix(String::from_utf8_lossy(&text).trim(), 8).ok().map(|mode| mode & 0o777))
    }

    /// The file at `scope` or all beneath it, in order of path.
    pub fn files(&self, scope: &WorkPath) -> Result<Vec<(WorkPath, Blob)>> {
        let deltas = self.objects.tree(None).diff(*self, scope)?;
        Ok(deltas.into_iter().filter_map(|delta| Some((delta.path, delta.new?))).collect())
    }

    /// From this tree to `other`, at and beneath `scope`, in order of path. Reads only the parts that differ.
    pub fn diff(&self, other: Tree, scope: &WorkPath) -> Result<Vec<Delta>> {
        let name = scope.as_str();
        let mut marks = BTreeMap::new();
        let mut modes = foldhash::HashMap::default();
        self.objects.compare(
            &mut name.to_owned(),
            self.mark(MODES, name)?,
            other.mark(MODES, name)?,
            &mut |path, old, new| {
                for mark in [old, new].into_iter().flatten() {
                    if let std::collections::hash_map::Entry::Vacant(slot) = modes.entry(mark.id) {
                        slot.insert(self.mode_in(mark)?);
                    }
                }
                marks.insert(WorkPath::root(path), [old, new].map(|mark| mark.and_then(|mark| modes[&mark.id])));
                Ok(())
            },
        )?;
        let shares_marks = self.mark(MODES, name)?.is_some() && other.mark(MODES, name)?.is_some();
        let mut deltas = Vec::new();
        self.objects.compare(&mut name.to_owned(), self.node(name)?, other.node(name)?, &mut |path, old, new| {
            let path = WorkPath::root(path);
            let (old, new) = match marks.remove(&path) {
                None if shares_marks => (self.get(&path)?, other.get(&path)?),
                modes => {
                    let [old_mode, new_mode] = modes.unwrap_or_default();
                    (old.map(|leaf| blob(leaf, old_mode)), new.map(|leaf| blob(leaf, new_mode)))
                }
            };
            deltas.push(Delta { path, old, new });
            Ok(())
        })?;
        for path in marks.into_keys() {
            deltas.push(Delta { old: self.get(&path)?, new: other.get(&path)?, path });
        }
        deltas.retain(|delta| delta.old != delta.new);
        deltas.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(deltas)
    }

    /// The names at the top that can be mounts.
    pub fn mounts(&self) -> Result<Vec<WorkPath>> {
        let entries = self.objects.entries(self.root)?;
        let names = entries.iter().filter_map(|(name, node)| node.dir().and(str::from_utf8(name).ok()));
        Ok(names.filter(|name| !name.starts_with('.') && !name.contains('/')).map(WorkPath::root).collect())
    }

    pub fn diff_all(&self, other: Tree) -> Result<Vec<Delta>> {
        let mounts: std::collections::BTreeSet<_> = self.mounts()?.into_iter().chain(other.mounts()?).collect();
        let mut deltas = mounts.iter().map(|mount| self.diff(other, mount)).collect::<Result<Vec<_>>>()?.concat();
        deltas.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(deltas)
    }

    pub fn with<'p>(&self, changes: impl IntoIterator<Item = (&'p WorkPath, Option<Blob>)>) -> Result<Tree<'a>> {
        let has_marks = self.node(MODES)?.is_some();
        let (mut edits, mut marks): (Vec<TreeEdit>, BTreeMap<u32, Id>) = Default::default();
        for (path, blob) in changes {
            let leaf = blob.map(|blob| Node::new(entry_kind(blob), blob.id));
            let odd_mode = blob.filter(|blob| !blob.link && blob.mode != blob.git_mode() & 0o777).map(|blob| blob.mode);
            if let Some(mode) = odd_mode.filter(|mode| !marks.contains_key(mode)) {
                marks.insert(mode, self.objects.write_blob(format!("{mode:04o}\n").as_bytes())?);
            }
            if has_marks || odd_mode.is_some() {
                edits.push((format!("{MODES}/{path}"), odd_mode.map(|mode| Node::new(EntryKind::Blob, marks[&mode]))));
            }
            edits.push((path.to_string(), leaf));
        }
        self.edited(&edits)
    }

    fn edited(&self, edits: &[TreeEdit]) -> Result<Tree<'a>> {
        Ok(self.objects.tree(self.objects.edit(self.root, edits)?))
    }

    /// Marks paths as adopted just after the version `after`: history first saw them then, but they may be older.
    pub fn with_adopted(&self, paths: &[&WorkPath], after: Option<Id>) -> Result<Tree<'a>> {
        if paths.is_empty() {
            return Ok(*self);
        }
        let stamp = after.map_or("first\n".to_owned(), |version| format!("{version}\n"));
        let mark = Node::new(EntryKind::Blob, self.objects.write_blob(stamp.as_bytes())?);
        self.edited(&paths.iter().map(|path| (format!("{ADOPTED}/{path}"), Some(mark))).collect::<Vec<_>>())
    }

    /// Takes over `other`'s record of how these paths were met.
    pub fn with_adoptions_of(&self, other: Tree, paths: &[&WorkPath]) -> Result<Tree<'a>> {
        let edit = |path: &&WorkPath| {
            Ok((format!("{ADOPTED}/{path}"), other.mark(ADOPTED, path.as_str())?.and_then(Node::leaf)))
        };
        self.edited(&paths.iter().map(edit).collect::<Result<Vec<_>>>()?)
    }

    /// For a file that `self` lacks and `holder` has: whether it was truly absent then, not merely unseen.
    pub fn is_known_to_lack(&self, path: &WorkPath, holder: Tree) -> Result<bool> {
        let adoption = holder.mark(ADOPTED, path.as_str())?.and_then(Node::leaf);
        Ok(adoption.is_none() || adoption == self.mark(ADOPTED, path.as_str())?)
    }
}

fn blob(leaf: Node, marked_mode: Option<u32>) -> Blob {
    match leaf.mode.kind() {
        EntryKind::Link => Blob::link(leaf.id),
        EntryKind::BlobExecutable => Blob::file(leaf.id, marked_mode.unwrap_or(0o755)),
        _ => Blob::file(leaf.id, marked_mode.unwrap_or(0o644)),
    }
}

fn entry_kind(blob: Blob) -> EntryKind {
    match blob.git_mode() {
        0o120000 => EntryKind::Link,
        0o100755 => EntryKind::BlobExecutable,
        _ => EntryKind::Blob,
    }
}
