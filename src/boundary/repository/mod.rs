//! The project's own git repository, as far as it decides what git passes over: `info/exclude`, the `.gitignore`
//! files above a mount, and the index.
//!
//! These files lie outside what a mount holds. They are read for their rules and for a complete fork, and never served
//! or stored.

mod copy;
mod git_dir;
mod index;
mod outer;

use std::io;
use std::path::Path;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::git_dir::DotGit;
pub use self::git_dir::GitDir;
use self::index::{GitIndex, INDEX};
pub use self::outer::{outer_git_folder, work_tree};
use super::rules::{Compiled, GITIGNORE, GitRules, Ignores, MAX_GITIGNORE_BYTES};
use crate::disk::{Dir, Meta};
use crate::path::within;

const MAX_CACHED_INDEXES: usize = 1024;

/// What a repository says of one of its folders, before that folder's own `.gitignore`.
#[derive(Clone)]
pub struct Repository {
    rules: GitRules,
    /// The folder's path from the top of the working tree.
    folder: String,
    pub fingerprint: Fingerprint,
    /// A file that could not be read, and why. The rules do without it.
    pub fault: Option<String>,
}

/// Enough to tell whether a repository's rules have changed, without keeping the rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    lines: u32,
    tracked: u32,
}

/// Reads repositories, and remembers the slow parts.
#[derive(Default)]
pub struct Repositories {
    /// Parsed indexes by git folder, each with the stat data that shows whether it is still current.
    indexes: Mutex<foldhash::HashMap<String, (Meta, GitIndex)>>,
    rule_files: Compiled,
}

impl Repositories {
    /// The repository whose working tree starts at `folder`, a real path.
    pub fn at(&self, folder: &str) -> Option<Repository> {
        match git_dir::look_in(&Dir::open_real(folder).ok()?, folder) {
            DotGit::Repository(git_dir) => Some(self.read(&git_dir, &[], "")),
            DotGit::DeadEnd | DotGit::Nothing => None,
        }
    }

    /// The repository that `folder` lies in. Like git, it looks upwards, and not beyond the folder's own disk.
    pub fn around(&self, folder: &str) -> Option<Repository> {
        let mut first_identity = None;
        let mut dirs = Vec::new();
        for top in Path::new(folder).ancestors().filter_map(Path::to_str) {
            let dir = Dir::open_real(top).ok()?;
            let identity = dir.identity().ok()?;
            if !identity.is_on_disk_of(first_identity.get_or_insert(identity)) {
                return None;
            }
            let dot_git = git_dir::look_in(&dir, top);
            dirs.insert(0, dir);
            match dot_git {
                DotGit::Repository(git_dir) => return Some(self.read(&git_dir, &dirs, within(folder, top)?)),
                DotGit::DeadEnd => return None,
                DotGit::Nothing => {}
            }
        }
        None
    }

    /// `dirs` lead from the top of the working tree down to `folder`.
    fn read(&self, git_dir: &GitDir, dirs: &[Dir], folder: &str) -> Repository {
        let mut repository = Repository::without_rules(folder);
        let exclude =
            git_dir.common.open_beneath("info").and_then(|info| info.read_regular("exclude", MAX_GITIGNORE_BYTES));
        if let Some(text) = repository.unless_faulty("info/exclude", exclude) {
            repository.add_lines("", &text, &self.rule_files);
        }
        let ends = folder.match_indices('/').map(|(end, _)| end).chain((!folder.is_empty()).then_some(folder.len()));
        for (dir, end) in dirs.iter().zip(ends) {
            let child = &folder[..end];
            let parent = child.rsplit_once('/').map_or("", |(parent, _)| parent);
            if let Ok(Some(text)) = dir.read_regular(GITIGNORE, MAX_GITIGNORE_BYTES) {
                repository.add_lines(parent, &text, &self.rule_files);
            }
            // Whoever mounts an ignored folder has named it, so the rules above it do not apply.
            if repository.rules.ignores(child, true) {
                repository = Repository::without_rules(folder);
                break;
            }
        }
        let index = repository.unless_faulty(INDEX, self.index(git_dir));
        repository.fingerprint.tracked = index.checksum;
        Repository { rules: repository.rules.with_tracked(index.tracked), ..repository }
    }

    fn index(&self, git_dir: &GitDir) -> io::Result<GitIndex> {
        let meta = git_dir.own.stat(INDEX)?;
        if let Some((_, index)) = self.indexes.lock().get(&git_dir.path).filter(|(known, _)| *known == meta) {
            return Ok(index.clone());
        }
        let is_settled = meta.is_settled();
        let index = index::read(&git_dir.own)?;
        let mut indexes = self.indexes.lock();
        if indexes.len() == MAX_CACHED_INDEXES {
            indexes.clear();
        }
        indexes.extend(is_settled.then(|| (git_dir.path.clone(), (meta, index.clone()))));
        Ok(index)
    }
}

impl Repository {
    fn without_rules(folder: &str) -> Repository {
        let folder = folder.to_owned();
        Repository { rules: GitRules::default(), folder, fingerprint: Fingerprint::default(), fault: None }
    }

    /// The rules in the mount's folder `dir`, which this was read for.
    pub fn applied(&self, above: &Ignores, dir: &str) -> Ignores {
        above.with_repository(dir, &self.folder, self.rules.clone())
    }

    /// Rebuilds the rules that a repository had when its fingerprint was `then`. If only its index has changed since,
    /// no file counts as tracked. None if it had ignore lines, and they have changed.
    pub fn as_it_was(now: Option<Repository>, then: Fingerprint) -> Option<Repository> {
        match now {
            Some(now) if now.fingerprint == then => Some(now),
            Some(now) if now.fingerprint.lines == then.lines => {
                Some(Repository { rules: now.rules.with_tracked(Default::default()), ..now })
            }
            _ => (then.lines == 0).then(|| Repository::without_rules("")),
        }
    }

    fn add_lines(&mut self, dir: &str, text: &[u8], compiled: &Compiled) {
        let matcher = compiled.matcher(text);
        // The `info/exclude` that `git init` writes has only comments.
        if matcher.is_empty() {
            return;
        }
        let mut checksum = crc32fast::Hasher::new_with_initial(self.fingerprint.lines);
        [dir.as_bytes(), &[0], text].into_iter().for_each(|part| checksum.update(part));
        self.fingerprint.lines = checksum.finalize();
        self.rules = self.rules.clone().with_lines(dir, matcher);
    }

    /// A file that is absent is no fault: a new repository has no index.
    fn unless_faulty<T: Default>(&mut self, name: &str, read: io::Result<T>) -> T {
        read.unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                self.fault = Some(format!("{name} cannot be read ({error})"));
            }
            T::default()
        })
    }
}
