//! Carries a plan out on the disk, and takes it back.
//!
//! New files are first written whole under temporary names. Each is then exchanged with the file that it replaces,
//! and what was displaced is checked, so a save that landed since the look is noticed while it can still be put back.
//! Nothing is unlinked before the change is committed. Rolling back goes by what is on the disk and keeps no state,
//! so the same code serves a failure and the recovery from a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write as _};
use std::sync::Arc;

use super::held::changed;
use super::plan::{Fill, Mark, Op, Plan, Write};
use crate::boundary::{Folder, Gate};
use crate::disk::{self, Kind};
use crate::error::{Error, Result};
use crate::path::WorkPath;
use crate::store::{Id, Objects, Owner};

/// Holding a folder open lets a change finish in it even if it is renamed meanwhile.
const MAX_HELD_DIRS: usize = 200;
/// A copy on another file system may have its time rounded.
const TIME_SLACK_NS: u64 = 2_000_000_000;

pub(super) struct Swap {
    pub plan: Arc<Plan>,
    gate: Gate,
    /// Each as the gate judged it.
    held: BTreeMap<WorkPath, Folder>,
}

/// A temporary file that holds something which neither history nor the plan knows.
pub(super) struct Leftover {
    pub path: WorkPath,
    pub dir: Folder,
    pub name: String,
}

impl Swap {
    pub fn new(plan: Plan, gate: Gate) -> Swap {
        Swap { plan: Arc::new(plan), gate, held: BTreeMap::new() }
    }

    fn dir(&mut self, path: &WorkPath) -> io::Result<Folder> {
        if let Some(dir) = self.held.get(path) {
            return Ok(dir.clone());
        }
        let dir = self.gate.folder(path)?;
        if self.held.len() < MAX_HELD_DIRS {
            self.held.insert(path.clone(), dir.clone());
        }
        Ok(dir)
    }

    fn parent(&mut self, path: &WorkPath) -> io::Result<Folder> {
        self.dir(&path.parent().ok_or(io::ErrorKind::InvalidInput)?)
    }

    /// Writes an op's new file under its temporary name. Returns the mode that the disk gave it.
    pub fn stage(&mut self, index: usize, fill: &Fill, objects: &Objects, sync: bool) -> Result<Option<u32>> {
        let plan = self.plan.clone();
        let op = &plan.ops[index];
        let stored = match (op.write.new.as_ref().and_then(Mark::blob), fill) {
            (Some(blob), Fill::Stored) => objects.blob(blob.id)?,
            _ => Vec::new(),
        };
        let (bytes, has_mode) =
            if let Fill::Bytes { bytes, has_mode } = fill { (bytes, *has_mode) } else { (&stored, true) };
        let [staged, _] = self.plan.temp_names(index);
        let restored_owner = self.plan.owners.get(&op.write.path).copied();
        let mut stage = || {
            let (staging_dir, Some(new)) = (self.dir(&op.staging_dir)?, op.write.new) else { return Ok(None) };
            let mut file = match (fill, new.blob()) {
                (Fill::Copy { from, moving }, _) => {
                    match stage_copy(&self.parent(from)?, from.name(), &staging_dir, &staged, *moving, new)? {
                        Some(file) => file,
                        None => return Ok(None),
                    }
                }
                (Fill::FromTrash { bin, name }, _) => {
                    if bin.hard_link(name, &staging_dir, &staged).is_err() {
                        staging_dir.copy_whole(bin, name, &staged)?;
                    }
                    return Ok(None);
                }
                (_, Some(blob)) if blob.link => {
                    staging_dir.create_link(&staged, bytes)?;
                    restored_owner.inspect(|owner| _ = staging_dir.set_owner(&staged, *owner));
                    return Ok(None);
                }
                (_, blob) => {
                    let mut file = staging_dir.create_file(&staged, has_mode)?;
                    file.write_all(bytes)?;
                    let owner = self.hand_on_attributes(op, &file)?.or(restored_owner);
                    blob.filter(|_| has_mode).inspect(|blob| disk::adopt_attributes(&file, blob.mode, owner));
                    file
                }
            };
            file.flush()?;
            if sync {
                disk::sync_file(&file)?;
            } else if op.write.old.is_some() {
                disk::start_writeback(&file);
            }
            Ok(Some(disk::meta_of(&file)?.mode))
        };
        stage().map_err(|error| failure(&op.write.path, &error))
    }

    /// Gives a new file the ACL and extended attributes of the one that it succeeds, and returns that one's owner.
    fn hand_on_attributes(&mut self, op: &Op, file: &std::fs::File) -> io::Result<Option<Owner>> {
        let plan = self.plan.clone();
        let path = &op.write.path;
        plan.attributes.get(path).inspect(|attributes| disk::restore_attributes(file, attributes));
        let Some(old_path) = op.write.old.map(|_| path).or(plan.moved_from.get(path)) else { return Ok(None) };
        let Ok(dir) = self.parent(old_path) else { return Ok(None) };
        let old = dir.stat(old_path.name()).ok();
        if old.is_some_and(|meta| meta.kind == Kind::File) {
            disk::copy_attributes(&dir.open_file(old_path.name())?.0, file)?;
        }
        Ok(old.map(|meta| meta.owner))
    }

    pub fn swap(&mut self) -> Result<()> {
        let plan = self.plan.clone();
        let first_put = plan.ops.partition_point(|op| op.write.new.is_none());
        (0..first_put).try_for_each(|index| self.swap_one(index))?;
        for path in plan.old_dirs.iter().rev() {
            self.held.remove(path);
            self.parent(path).and_then(|dir| dir.remove_dir(path.name())).map_err(|error| failure(path, &error))?;
        }
        plan.new_dirs.keys().try_for_each(|path| self.make_dir(path).map_err(|error| failure(path, &error)))?;
        (first_put..plan.ops.len()).try_for_each(|index| self.swap_one(index))
    }

    fn make_dir(&mut self, path: &WorkPath) -> io::Result<()> {
        let parent = self.parent(path)?;
        match parent.create_dir(path.name()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(()),
            made => made?,
        }
        self.plan.owners.get(path).inspect(|owner| _ = parent.set_owner(path.name(), **owner));
        Ok(())
    }

    fn swap_one(&mut self, index: usize) -> Result<()> {
        let plan = self.plan.clone();
        let Op { write, staging_dir } = &plan.ops[index];
        let [staged, aside] = self.plan.temp_names(index);
        let name = write.path.name();
        let insists = self.plan.insists;
        let mut swap = || {
            let staging_dir = self.dir(staging_dir)?;
            let dir = self.parent(&write.path)?;
            let Some(old) = &write.old else { return staging_dir.rename_new(&staged, &dir, name).map(|()| true) };
            // After an exchange only a hash tells the staged file from the displaced one.
            let may_exchange = write.new.is_some_and(|new| new.blob().is_some());
            let displaced = if may_exchange && staging_dir.exchange(&staged, &dir, name)? {
                &staged
            } else {
                dir.rename_new(name, &staging_dir, &aside)?;
                write.new.map_or(Ok(()), |_| staging_dir.rename_new(&staged, &dir, name))?;
                &aside
            };
            Ok(matches(&staging_dir, displaced, old)? || (insists && staging_dir.stat(displaced)?.kind == Kind::File))
        };
        match swap() {
            Ok(true) => Ok(()),
            Ok(false) => Err(changed(&write.path)),
            Err(error) => Err(failure(&write.path, &error)),
        }
    }

    pub fn sync_dirs(&mut self) -> Result<()> {
        let plan = self.plan.clone();
        let entries = plan.ops.iter().map(|op| &op.write.path).chain(plan.new_dirs.keys());
        let dirs: BTreeSet<WorkPath> =
            entries.filter_map(WorkPath::parent).chain(plan.ops.iter().map(|op| op.staging_dir.clone())).collect();
        for path in dirs {
            match self.dir(&path).and_then(|dir| dir.sync()) {
                Err(error) if !disk::is_race(&error) => return Err(path.io(&error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the writes whose new file somebody has changed since. Those stay as they are.
    pub fn roll_back(&mut self) -> Vec<Write> {
        let plan = self.plan.clone();
        let mut diverged = Vec::new();
        let first_put = plan.ops.partition_point(|op| op.write.new.is_none());
        for index in (first_put..plan.ops.len()).rev() {
            diverged.extend(matches!(self.roll_back_one(index), Ok(false)).then(|| plan.ops[index].write.clone()));
        }
        self.remove_empty(plan.new_dirs.keys());
        plan.old_dirs.iter().for_each(|path| _ = self.make_dir(path));
        (0..first_put).for_each(|index| _ = self.roll_back_one(index));
        diverged
    }

    fn roll_back_one(&mut self, index: usize) -> io::Result<bool> {
        let plan = self.plan.clone();
        let Op { write, staging_dir } = &plan.ops[index];
        let [staged, aside] = self.plan.temp_names(index);
        let staging_dir = self.dir(staging_dir)?;
        let name = write.path.name();
        let has_staged = staging_dir.find(&staged)?;
        let has_aside = staging_dir.find(&aside)?.is_some();
        if let Some(new) = &write.new {
            let old_mode = write
                .old
                .and_then(|old| old.blob())
                .filter(|old| new.blob().is_some_and(|new| new.same_content(old) && new.mode != old.mode));
            let was_exchanged = match has_staged.filter(|_| write.old.is_some() && !has_aside && new.blob().is_some()) {
                Some(meta) => {
                    !matches(&staging_dir, &staged, new)? || old_mode.is_some_and(|old| old.mode == meta.mode)
                }
                None => false,
            };
            if was_exchanged || (has_staged.is_none() && (has_aside || write.old.is_none())) {
                let dir = self.parent(&write.path)?;
                if !matches(&dir, name, new)? {
                    return Ok(write.old.is_none() && dir.find(name)?.is_none());
                }
                let take_back = || {
                    if was_exchanged {
                        staging_dir.exchange(&staged, &dir, name).map(drop)
                    } else {
                        dir.rename_new(name, &staging_dir, &staged)
                    }
                };
                take_back()?;
                if !matches(&staging_dir, &staged, new)? {
                    // Yet another save, which is the newest and so belongs on the disk.
                    if was_exchanged {
                        take_back()?
                    } else {
                        staging_dir.rename_new(&staged, &dir, name)?
                    }
                    return Ok(false);
                }
            }
        }
        if has_aside {
            staging_dir.rename_new(&aside, &self.parent(&write.path)?, name)?;
        }
        Ok(true)
    }

    /// For a plan that never got as far as swapping.
    pub fn remove_staged(&mut self) {
        for (index, op) in self.plan.clone().ops.iter().enumerate() {
            let [staged, _] = self.plan.temp_names(index);
            _ = self.dir(&op.staging_dir).and_then(|staging_dir| staging_dir.clear(&staged));
        }
    }

    /// Unlinks the temporary files whose content is accounted for, and returns the others.
    pub fn sweep(&mut self, is_committed: bool) -> Vec<Leftover> {
        let mut leftovers = Vec::new();
        for (index, Op { write, staging_dir }) in self.plan.clone().ops.iter().enumerate() {
            let Ok(dir) = self.dir(staging_dir) else { continue };
            let old = write.old.filter(|old| is_committed || matches!(old, Mark::Kept(_)));
            let [staged, aside] = self.plan.temp_names(index);
            for (name, new) in [(staged, write.new), (aside, None)] {
                if !matches!(dir.find(&name), Ok(Some(_))) {
                    continue;
                }
                match [old, new].iter().flatten().any(|mark| matches(&dir, &name, mark).unwrap_or(false)) {
                    true => _ = dir.remove_file(&name),
                    false => leftovers.push(Leftover { path: write.path.clone(), dir: dir.clone(), name }),
                }
            }
        }
        leftovers
    }

    /// The last step of a committed plan.
    pub fn finish_dirs(&mut self) {
        let plan = self.plan.clone();
        self.remove_empty(plan.prune.iter().filter(|path| !plan.new_dirs.contains_key(*path)));
        for (path, mode) in plan.new_dirs.iter().rev() {
            _ = mode.map(|mode| self.dir(path).and_then(|dir| dir.set_mode(mode)));
        }
    }

    fn remove_empty<'p>(&mut self, dirs: impl DoubleEndedIterator<Item = &'p WorkPath>) {
        for path in dirs.rev() {
            self.held.remove(path);
            _ = self.parent(path).and_then(|dir| dir.remove_dir(path.name()));
        }
    }
}

/// A move keeps the very file where it can, by a second name for it. None where nothing was written.
fn stage_copy(
    source: &Folder,
    name: &str,
    staging_dir: &Folder,
    staged: &str,
    moving: bool,
    mark: Mark,
) -> io::Result<Option<std::fs::File>> {
    if mark.blob().is_some_and(|blob| blob.link) {
        return staging_dir.create_link(staged, &source.read_link(name)?).map(|()| None);
    }
    if moving && source.hard_link(name, staging_dir, staged).is_ok() {
        return Ok(None);
    }
    let (from, meta) = source.open_file(name)?;
    if meta.kind != Kind::File {
        return Err(io::ErrorKind::NotFound.into());
    }
    let mut file = staging_dir.create_file(staged, true)?;
    io::copy(&mut &*from, &mut file)?;
    if moving {
        disk::copy_attributes(&from, &file)?;
    }
    disk::adopt_attributes(&file, meta.mode, moving.then_some(meta.owner));
    file.set_modified(from.metadata()?.modified()?)?;
    if moving {
        // The original is about to go, and history may not have it.
        disk::sync_file(&file)?;
    }
    Ok(Some(file))
}

fn matches(dir: &Folder, name: &str, mark: &Mark) -> io::Result<bool> {
    let Some(meta) = dir.find(name)? else { return Ok(false) };
    Ok(match (mark.blob(), meta.kind) {
        (Some(blob), Kind::Link) => blob.link && Id::of_blob(&dir.read_link(name)?).is_ok_and(|id| id == blob.id),
        (Some(blob), Kind::File) if !blob.link => {
            let (file, meta) = dir.open_file(name)?;
            Id::of_stream(&*file, meta.size).is_ok_and(|id| id == blob.id) && disk::meta_of(&file)?.size == meta.size
        }
        _ => matches!(*mark, Mark::Opaque { size, mtime_ns }
            if meta.kind == Kind::File && meta.size == size && meta.mtime_ns.abs_diff(mtime_ns) <= TIME_SLACK_NS),
    })
}

fn failure(path: &WorkPath, error: &io::Error) -> Error {
    let is_taken = matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::DirectoryNotEmpty);
    if is_taken || disk::is_race(error) { changed(path) } else { path.io(error) }
}
