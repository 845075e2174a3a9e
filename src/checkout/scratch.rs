//! Scratch folders: the private folder that is a command's `TMPDIR`, and that a run's file tools reach as `_scratch`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::boundary::{Anchor, Mount, Table};
use crate::disk;
use crate::error::{Error, Result};
use crate::store::{ForkRecord, Owner, RunRecord, Runs, Store, unique_name};

pub struct ScratchFolders {
    directory: PathBuf,
    /// Whether runs see theirs as a mount, which they do where commands are allowed.
    pub are_mounted: bool,
    /// The name of the workspace's own scratch folder, which is removed at `close`.
    own: String,
    /// By run: the table that it was made from, and the one with the scratch folder.
    tables: Mutex<BTreeMap<String, [Arc<Table>; 2]>>,
    aliases: Aliases,
    /// Whose they are, if not the host's.
    user: Option<Owner>,
}

/// The links in `/tmp` that give scratch folders a short name, by folder.
type Aliases = Arc<Mutex<BTreeMap<PathBuf, PathBuf>>>;

/// The scratch folder of a run that has ended, which goes with the last job that uses it.
pub struct KeptScratch(PathBuf, Aliases);

/// A Unix socket's path may have 103 bytes, and programs add up to half of that to `TMPDIR`.
const LONGEST_PATH: usize = 50;
const ANNEX: &str = "annex";

/// The name is short, because a Unix socket's path may have only about a hundred bytes. It includes the time, since a
/// deleted store may have left a folder for a run with the same number.
fn name_of(run: &RunRecord) -> String {
    format!("{}-{:04x}", run.number, run.started_at & 0xffff)
}

fn failure(error: std::io::Error) -> Error {
    Error::io(&error, "the scratch folder")
}

impl ScratchFolders {
    pub fn new(directory: &str, are_mounted: bool) -> ScratchFolders {
        let own = format!("p{}-{:.6}", std::process::id(), unique_name());
        ScratchFolders {
            directory: disk::host_form(directory).as_ref().into(),
            are_mounted,
            own,
            tables: Mutex::default(),
            aliases: Arc::default(),
            user: None,
        }
    }

    pub(super) fn for_fork(&self, fork: &ForkRecord) -> ScratchFolders {
        let user = fork.user.as_ref().map(|user| user.owner);
        ScratchFolders {
            directory: if user.is_some() { fork.scratch_folder().into() } else { self.directory.clone() },
            user,
            own: self.own.clone(),
            tables: Mutex::default(),
            aliases: self.aliases.clone(),
            ..*self
        }
    }

    /// Makes the scratch folder of a run, or the workspace's own, unless it is there.
    pub fn create(&self, run: Option<&RunRecord>) -> Result<PathBuf> {
        let scratch = self.directory.join(run.map_or_else(|| self.own.clone(), name_of));
        if !scratch.is_dir() {
            disk::create_private_dir(&self.directory)
                .and_then(|()| disk::create_private_dir(&scratch))
                .and_then(|()| self.user.map_or(Ok(()), |user| disk::give_folder(&self.directory, &scratch, user)))
                .map_err(failure)?;
        }
        Ok(scratch)
    }

    /// A path to a scratch folder that leaves room for a socket's name, and needs no quotes.
    pub fn short_name(&self, scratch: &Path) -> PathBuf {
        let is_plain = |path: &str| path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
        if cfg!(windows) || scratch.to_str().is_some_and(|path| path.len() <= LONGEST_PATH && is_plain(path)) {
            return scratch.to_owned();
        }
        let mut aliases = self.aliases.lock();
        if let Some(alias) = aliases.get(scratch).filter(|alias| alias.read_link().is_ok_and(|to| to == scratch)) {
            return alias.clone();
        }
        let alias = PathBuf::from(format!("/tmp/mountkeep-{:.10}", unique_name()));
        #[cfg(unix)]
        if std::os::unix::fs::symlink(scratch, &alias).is_err() {
            return scratch.to_owned();
        }
        aliases.insert(scratch.to_owned(), alias.clone());
        alias
    }

    /// A folder that goes with this scratch folder, and that commands reach only in parts, such as their `/tmp`.
    pub fn annex_of(scratch: &Path) -> PathBuf {
        scratch.with_extension(ANNEX)
    }

    /// Holds the package caches, which stay when the workspace closes.
    pub fn caches(&self) -> PathBuf {
        self.directory.join("caches")
    }

    pub(super) fn forget_tables(&self) {
        self.tables.lock().clear();
    }

    pub fn keep(&self, run: &RunRecord) -> KeptScratch {
        self.tables.lock().remove(&run.id);
        KeptScratch(self.directory.join(name_of(run)), self.aliases.clone())
    }

    /// A free name beside the scratch folders, where no command can read.
    pub fn spill_path(&self, job: &str) -> PathBuf {
        self.directory.join(format!("{}-{job}", self.own))
    }

    /// `table` with the run's scratch folder as its last mount. If the folder cannot be made, the
    /// run's other work must still go on.
    pub fn mount(&self, run: &RunRecord, table: Arc<Table>) -> Arc<Table> {
        let mut tables = self.tables.lock();
        if run.ended_at.is_some() {
            tables.remove(&run.id);
            return table;
        }
        if let Some([_, extended]) = tables.get(&run.id).filter(|[known, _]| Arc::ptr_eq(known, &table)) {
            return extended.clone();
        }
        let scratch = self.create(Some(run)).ok().and_then(|scratch| {
            let anchor = Anchor::at(scratch.to_str()?).ok()?;
            Some((Arc::new(Mount::scratch(&anchor.configured).ok()?), anchor))
        });
        let Some(scratch) = scratch else { return table };
        let mut extended = Table::clone(&table);
        extended.mounts.push(scratch);
        let extended = Arc::new(extended);
        tables.insert(run.id.clone(), [table, extended.clone()]);
        extended
    }

    /// What this fails to remove is left to [`ScratchFolders::sweep`].
    pub fn remove(&self, run: &RunRecord) {
        drop(self.keep(run));
    }

    /// Removes the workspace's own scratch folder and those of ended runs. If `other_processes` lists the live
    /// processes, it removes those of dead ones too.
    pub fn sweep(&self, store: &Store, other_processes: Option<&[String]>) {
        std::mem::take(&mut *self.aliases.lock()).values().for_each(|alias| _ = std::fs::remove_file(alias));
        let names: Vec<_> = std::fs::read_dir(&self.directory).into_iter().flatten().flatten().collect();
        // Read after the listing, so that it knows every run whose scratch folder was listed.
        let Ok(runs) = store.state().and_then(|state| Runs::at(&store.objects, &state)) else { return };
        let is_abandoned = |name: &str| {
            let name = name.split('.').next()?;
            let (owner, _) = name.split_once('-')?;
            if let Some(pid) = owner.strip_prefix('p') {
                return Some(name == self.own || !other_processes?.iter().any(|other| other == pid));
            }
            let run = runs.numbered(owner.parse().ok()?).ok()?;
            Some(run.ended_at.is_some() || name_of(&run) != name)
        };
        for entry in names.iter().filter(|entry| entry.file_name().to_str().and_then(is_abandoned) == Some(true)) {
            remove(&entry.path());
        }
    }
}

impl Drop for KeptScratch {
    fn drop(&mut self) {
        let KeptScratch(folder, aliases) = self;
        aliases.lock().remove(folder).inspect(|alias| _ = std::fs::remove_file(alias));
        _ = disk::remove_tree(&ScratchFolders::annex_of(folder));
        _ = disk::remove_tree(folder);
    }
}

fn remove(path: &Path) {
    _ = std::fs::remove_file(path).or_else(|_| disk::remove_tree(path));
}
