//! Decides what a collection keeps, and tells who is holding the space.

use std::collections::BinaryHeap;

use gix::objs::{Kind, TagRefIter, TreeRefIter};

use super::id::{Id, SHA1};
use super::objects::Objects;
use super::pack::INDEX_BYTES_PER_OBJECT;
use super::version::Commit;
use crate::error::{Code, Result};
use crate::task::Task;

pub(in crate::store) struct VersionNode {
    tree: Id,
    pub time: u64,
    /// All of them: stock git may have made a merge.
    pub parents: Vec<Id>,
    children: Vec<Id>,
    is_shallow: bool,
}

pub struct Marks<'a> {
    objects: &'a Objects,
    task: &'a Task,
    /// Every version that a ref reaches and that can be read.
    pub versions: foldhash::HashMap<Id, VersionNode>,
    sizes: foldhash::HashMap<Id, u64>,
    kept: foldhash::HashSet<Id>,
    pub bytes: u64,
    /// Whether a version or a tree could not be read, so that what it refers to is unknown.
    pub met_damage: bool,
}

impl<'a> Marks<'a> {
    pub fn new(objects: &'a Objects, loose: &[Id], task: &'a Task) -> Marks<'a> {
        let loose_size = |id: &Id| (*id, objects.loose_path(*id).metadata().map_or(0, |meta| meta.len()));
        let mut sizes: foldhash::HashMap<Id, u64> = loose.iter().map(loose_size).collect();
        for (id, range, _) in objects.on_disk().packs.iter().flat_map(|pack| pack.ranges()) {
            sizes.insert(id, range.end.saturating_sub(range.start) + INDEX_BYTES_PER_OBJECT);
        }
        Marks {
            objects,
            task,
            versions: Default::default(),
            sizes,
            kept: Default::default(),
            bytes: 0,
            met_damage: false,
        }
    }

    pub fn is_kept(&self, id: Id) -> bool {
        self.kept.contains(&id)
    }

    fn unless_damaged<T>(&mut self, read: Result<Option<T>>) -> Result<Option<T>> {
        self.task.check()?;
        let found = read.or_else(|error| if error.code == Code::StoreCorrupt { Ok(None) } else { Err(error) })?;
        self.met_damage |= found.is_none();
        Ok(found)
    }

    /// Reads the versions from `tip` back.
    pub fn trace(&mut self, tip: Id) -> Result<()> {
        let mut ahead = vec![(tip, None)];
        while let Some((id, child)) = ahead.pop() {
            if !self.versions.contains_key(&id)
                && let Some(commit) = self.unless_damaged(self.objects.find_commit(id))?
            {
                let Commit { tree, time, parent, merged_in, is_shallow, .. } = commit;
                let parents: Vec<Id> = parent.into_iter().chain(merged_in).collect();
                ahead.extend(parents.iter().map(|parent| (*parent, Some(id))));
                self.versions.insert(id, VersionNode { tree, time, parents, children: Vec::new(), is_shallow });
            }
            self.versions.get_mut(&id).into_iter().for_each(|version| version.children.extend(child));
        }
        Ok(())
    }

    /// Keeps these versions, and the newer ones through which alone they can be reached.
    pub fn keep_up_from(&mut self, mut ahead: Vec<Id>) -> Result<()> {
        let mut reached = foldhash::HashSet::default();
        while let Some(id) = ahead.pop() {
            if let Some(version) = self.versions.get(&id).filter(|_| reached.insert(id)) {
                ahead.extend(&version.children);
                self.keep_if_within(id, u64::MAX)?;
            }
        }
        Ok(())
    }

    /// Keeps all that an object of any kind leads to.
    pub fn keep_all_from(&mut self, id: Id) -> Result<()> {
        match self.unless_damaged(self.objects.find(id))? {
            Some((Kind::Commit, _)) => {
                self.trace(id)?;
                let mut ahead = vec![id];
                let mut reached = foldhash::HashSet::default();
                while let Some(id) = ahead.pop() {
                    if let Some(version) = self.versions.get(&id).filter(|_| reached.insert(id)) {
                        ahead.extend(&version.parents);
                        self.keep_if_within(id, u64::MAX)?;
                    }
                }
            }
            Some((kind, bytes)) => {
                self.keep_objects(vec![(id, kind == Kind::Tree)], u64::MAX)?;
                let target = (kind == Kind::Tag).then(|| TagRefIter::from_bytes(&bytes, SHA1).target_id().ok());
                target.flatten().map_or(Ok(()), |target| self.keep_all_from(Id(target)))?;
            }
            None => {}
        }
        Ok(())
    }

    /// Goes on from what is kept, and from `tips`, to ever older versions. False if some did not fit.
    pub fn fill(&mut self, tips: impl Iterator<Item = Id>, max_bytes: u64) -> Result<bool> {
        let kept = self.versions.iter().filter(|(id, _)| self.is_kept(**id));
        let mut next: Vec<Id> = kept.flat_map(|(_, version)| version.parents.clone()).chain(tips).collect();
        let mut newest_first = BinaryHeap::new();
        loop {
            let open = next.into_iter().filter(|id| !self.is_kept(*id));
            newest_first.extend(open.filter_map(|id| Some((self.versions.get(&id)?.time, id))));
            let Some((_, id)) = newest_first.pop() else { return Ok(true) };
            if !self.keep_if_within(id, max_bytes)? {
                return Ok(false);
            }
            next = self.versions[&id].parents.clone();
        }
    }

    /// The kept versions that git must not look behind.
    pub fn boundary(&self) -> impl Iterator<Item = Id> {
        let is_last =
            |version: &VersionNode| version.is_shallow || version.parents.iter().any(|parent| !self.is_kept(*parent));
        self.versions.iter().filter(move |(id, version)| self.is_kept(**id) && is_last(version)).map(|(id, _)| *id)
    }

    pub fn keep_if_within(&mut self, version: Id, max_bytes: u64) -> Result<bool> {
        let Some(VersionNode { tree, .. }) = self.versions.get(&version) else { return Ok(true) };
        self.keep_objects(vec![(version, false), (*tree, true)], max_bytes)
    }

    /// Each comes with whether it is a tree. All or none of them are kept.
    fn keep_objects(&mut self, mut ahead: Vec<(Id, bool)>, max_bytes: u64) -> Result<bool> {
        let mut added = Vec::new();
        while let Some((id, is_tree)) = ahead.pop() {
            if !self.kept.insert(id) {
                continue;
            }
            added.push(id);
            if is_tree && let Some((_, bytes)) = self.unless_damaged(self.objects.find(id))? {
                let entries = TreeRefIter::from_bytes(&bytes, SHA1).map_while(std::result::Result::ok);
                // A submodule's commit is in another repository.
                let entries = entries.filter(|entry| !entry.mode.is_commit());
                ahead.extend(entries.map(|entry| (Id(entry.oid.to_owned()), entry.mode.is_tree())));
            }
        }
        let bytes = self.bytes + added.iter().filter_map(|id| self.sizes.get(id)).sum::<u64>();
        // A few packs' headers and indexes come on top.
        if !added.is_empty() && bytes.saturating_add(bytes / 1000 + 2400) > max_bytes {
            added.iter().for_each(|id| _ = self.kept.remove(id));
            return Ok(false);
        }
        self.bytes = bytes;
        Ok(true)
    }
}
