//! What a change will do to the disk, worked out before any of it is done and written to the journal.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::held::{Held, changed};
use super::view::View;
use crate::boundary::{Folder, Found, Ignoring, NoDrafts, Place, Probe, Walk, WalkEntry};
use crate::disk::{Attributes, Kind};
use crate::error::Result;
use crate::path::{TEMP_PREFIX, WorkPath, folded};
use crate::pool;
use crate::store::{Blob, ConflictKind, Owner, unique_name};
use crate::task::Task;

/// How to recognise a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Kept(Blob),
    Unkept(Blob),
    Opaque { size: u64, mtime_ns: i64 },
}

/// Where a new file's bytes come from.
pub enum Fill {
    Stored,
    Bytes { bytes: Vec<u8>, has_mode: bool },
    Copy { from: WorkPath, moving: bool },
    FromTrash { bin: Folder, name: String },
}

/// One file to create, replace or remove.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub path: WorkPath,
    pub old: Option<Mark>,
    pub new: Option<Mark>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Op {
    #[serde(flatten)]
    pub write: Write,
    /// The directory for its temporary files: the deepest above it that exists both before and after.
    #[serde(rename = "shelf")]
    pub staging_dir: WorkPath,
}

/// Work on folders. They exist on disk only, so it is done at once where changes to files are drafts too.
#[derive(Clone, Default)]
pub struct Folders {
    /// With their modes, where those are not to be the default.
    pub make: Vec<(WorkPath, Option<u32>)>,
    /// Removed afterwards, if they are empty.
    pub prune: Vec<WorkPath>,
    /// Also remove the folders that deleting a file leaves empty, as git does.
    pub prune_parents: bool,
    /// Stay even so.
    pub spare: BTreeSet<WorkPath>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub checkout: String,
    pub nonce: String,
    /// Each mount's real path, so that whichever process comes next can finish the job.
    pub roots: BTreeMap<String, String>,
    /// Removals first.
    pub ops: Vec<Op>,
    /// Folders that stand where a file will.
    pub old_dirs: BTreeSet<WorkPath>,
    pub new_dirs: BTreeMap<WorkPath, Option<u32>>,
    pub prune: BTreeSet<WorkPath>,
    #[serde(skip)]
    pub insists: bool,
    /// For new files and folders that are not to be this process's user's.
    #[serde(skip)]
    pub owners: BTreeMap<WorkPath, Owner>,
    #[serde(skip)]
    pub attributes: BTreeMap<WorkPath, Attributes>,
    /// For a new file that is another one, changed and moved: that other.
    #[serde(skip)]
    pub moved_from: BTreeMap<WorkPath, WorkPath>,
}

impl Mark {
    pub fn of(held: &Held) -> Option<Mark> {
        match *held {
            Held::Absent => None,
            Held::Kept(blob) => Some(Mark::Kept(blob)),
            Held::Unkept(blob) => Some(Mark::Unkept(blob)),
            Held::Opaque(meta) => Some(Mark::Opaque { size: meta.size, mtime_ns: meta.mtime_ns }),
        }
    }

    pub fn blob(&self) -> Option<Blob> {
        if let Mark::Kept(blob) | Mark::Unkept(blob) = self { Some(*blob) } else { None }
    }
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.ops.is_empty() && self.new_dirs.is_empty() && self.prune.is_empty()
    }

    /// The names of an op's staged file, and of the file that it sets aside.
    pub fn temp_names(&self, index: usize) -> [String; 2] {
        ["new", "old"].map(|role| format!("{TEMP_PREFIX}{}-{index}.{role}", self.nonce))
    }

    fn need_dirs(&mut self, staging_dir: &WorkPath, path: &WorkPath) {
        path.ancestors().skip(staging_dir.depth() + 1).for_each(|dir| _ = self.new_dirs.entry(dir).or_default());
    }
}

impl View<'_> {
    /// Leaves out the writes that something on disk is in the way of, and adds them to `obstructed`.
    pub(super) fn plan(
        &self,
        writes: Vec<Write>,
        folders: &Folders,
        task: &Task,
        obstructed: &mut Vec<(WorkPath, ConflictKind)>,
    ) -> Result<Plan> {
        let mut plan = Plan { checkout: self.checkout_name.to_owned(), nonce: unique_name(), ..Plan::default() };
        let (removals, puts): (Vec<Write>, Vec<Write>) = writes.into_iter().partition(|write| write.new.is_none());
        let removed: BTreeSet<&WorkPath> = removals.iter().map(|write| &write.path).collect();
        let mut put_ops = Vec::new();
        let mut new_names = BTreeSet::new();
        for write in puts {
            let staging_dir = match write.old {
                Some(_) => write.path.parent().ok_or(ConflictKind::FileAndDirectory),
                None => self.make_room(&write.path, &removed, &mut new_names, &mut plan, task)?,
            };
            match staging_dir {
                Ok(staging_dir) => put_ops.push(Op { write, staging_dir }),
                Err(kind) => obstructed.push((write.path, kind)),
            }
        }
        for write in removals {
            let staging_dir = write
                .path
                .ancestors()
                .take_while(|dir| !plan.old_dirs.contains(dir))
                .last()
                .ok_or_else(|| changed(&write.path))?;
            if folders.prune_parents {
                plan.prune.extend(write.path.ancestors().skip(1));
            }
            plan.ops.push(Op { write, staging_dir });
        }
        plan.ops.append(&mut put_ops);

        for (dir, mode) in &folders.make {
            if let Probe::At(place) = self.gate.probe_any(dir)?
                && !place.is_dir()
            {
                plan.need_dirs(place.staging_dir(), dir);
                plan.new_dirs.insert(dir.clone(), *mode);
            }
        }
        plan.prune.extend(folders.prune.iter().cloned());
        plan.prune.retain(|dir| !folders.spare.contains(dir));
        let paths = plan.ops.iter().map(|op| &op.write.path).chain(plan.new_dirs.keys()).chain(&plan.prune);
        for mount in paths.map(WorkPath::mount).collect::<BTreeSet<_>>() {
            self.gate.require_available(mount)?;
            plan.roots.insert(mount.to_owned(), self.gate.anchor(mount)?.real.clone());
        }
        Ok(plan)
    }

    /// Finds the staging folder for a new file, and notes the folders that must go or be made for it.
    fn make_room(
        &self,
        path: &WorkPath,
        removed: &BTreeSet<&WorkPath>,
        new_names: &mut BTreeSet<String>,
        plan: &mut Plan,
        task: &Task,
    ) -> Result<Result<WorkPath, ConflictKind>> {
        let (place, is_alias) = match self.gate.probe(path)? {
            Probe::At(place) => (place, false),
            Probe::Alias(place) => (place, true),
            Probe::BeneathLink(link) => {
                let staging_dir =
                    link.parent().filter(|_| removed.contains(&link)).ok_or(ConflictKind::FileAndDirectory);
                return Ok(staging_dir.inspect(|staging_dir| plan.need_dirs(staging_dir, path)));
            }
            Probe::Inert => return Ok(Err(ConflictKind::NameCollision)),
        };
        if !new_names.insert(folded(path.as_str()).into_owned()) && place.disk_folds() {
            return Ok(Err(ConflictKind::NameCollision));
        }
        let is_free = match place.found() {
            Found::Missing => true,
            Found::Blocked(file) => removed.contains(file),
            Found::Leaf(_) if is_alias && !removed.contains(place.path()) => {
                return Ok(Err(ConflictKind::NameCollision));
            }
            Found::Leaf(meta) if !is_alias && meta.kind != Kind::Special => return Err(changed(path)),
            Found::Leaf(_) => is_alias,
            _ => match self.all_beneath(&place, task)? {
                Some(entries)
                    if entries.iter().all(|entry| entry.kind == Kind::Dir || removed.contains(entry.path())) =>
                {
                    let dirs = entries.into_iter().filter(|entry| entry.kind == Kind::Dir).map(WalkEntry::into_path);
                    plan.old_dirs.extend(dirs.chain([place.path().clone()]));
                    true
                }
                _ => false,
            },
        };
        let staging_dir =
            path.ancestors().nth(place.staging_dir().depth()).filter(|_| is_free).ok_or(ConflictKind::FileAndDirectory);
        Ok(staging_dir.inspect(|staging_dir| plan.need_dirs(staging_dir, path)))
    }

    /// All that the disk has in a folder, or None if any of it is not the mount's to touch.
    pub fn all_beneath(&self, dir: &Place, task: &Task) -> Result<Option<Vec<WalkEntry>>> {
        let walk = Walk { ignoring: Ignoring::Mark, ..Walk::new(&self.gate, &NoDrafts, task) };
        let walked = pool::for_passes(|| walk.run(dir))?;
        let is_all = !walked.met_fence() && walked.incomplete.is_empty() && walked.passed_over.iter().next().is_none();
        Ok(is_all.then_some(walked.entries))
    }
}
