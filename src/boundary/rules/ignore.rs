//! What scans, listings and searches pass over. This is no boundary: naming an ignored file reaches it.

use std::borrow::Cow;
use std::sync::Arc;

use super::git::GitRules;
use super::gitignore::{Compiled, Matcher};
use super::line::Line;
use super::pattern::Rewritten;
use crate::error::Result;
use crate::path::within;

/// The mount's `ignore` lines, and git's rules down to one directory. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Ignores {
    /// `None` after [`Ignores::lifted`].
    mount: Option<Arc<MountIgnores>>,
    git: GitRules,
    start: Arc<RepositoryStart>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    /// An editor's swap, backup or lock file.
    EditorFile,
    Rule,
}

#[derive(Debug)]
struct MountIgnores {
    lines: Matcher,
    gitignores: Compiled,
}

/// The folder from which one repository's rules apply, under both of its names.
#[derive(Debug, Default)]
struct RepositoryStart {
    in_mount: String,
    in_repository: String,
}

impl Ignores {
    pub(super) fn new(entries: &[String]) -> Result<Ignores, String> {
        let lines = entries.iter().filter_map(|entry| Line::of_setting("ignore", entry, Rewritten::new).transpose());
        let lines = Matcher::new(&lines.collect::<Result<Vec<_>, _>>()?);
        let mount = MountIgnores { lines, gitignores: Compiled::default() };
        Ok(Ignores { mount: Some(Arc::new(mount)), ..Ignores::lifted() })
    }

    /// For what lies beneath an ignored folder that the caller named: no rules but the editors' leftovers, and
    /// [`Ignores::with_gitignore`] adds none.
    pub fn lifted() -> Ignores {
        Ignores { mount: None, git: GitRules::default(), start: Arc::default() }
    }

    /// From `dir` down, a repository's own rules take the place of those above, as in a submodule. That repository
    /// knows the folder as `in_repository`.
    pub fn with_repository(&self, dir: &str, in_repository: &str, git: GitRules) -> Ignores {
        let start = RepositoryStart { in_mount: dir.to_owned(), in_repository: in_repository.to_owned() };
        Ignores { mount: self.mount.clone(), git, start: Arc::new(start) }
    }

    /// With the `.gitignore` of directory `dir` on top. Bad lines are skipped, as git does.
    pub fn with_gitignore(&self, dir: &str, bytes: &[u8]) -> Ignores {
        let Some(mount) = &self.mount else { return self.clone() };
        let git = self.git.clone().with_lines(&self.git_path(dir), mount.gitignores.matcher(bytes));
        Ignores { git, ..self.clone() }
    }

    /// The rules for what is in `dir`. A walk enters an ignored folder for the files that git tracks there.
    pub fn inside(&self, dir: &str) -> Ignores {
        let Some(mount) = self.mount.as_ref().filter(|_| !dir.is_empty()) else { return self.clone() };
        let is_ignored = mount.lines.ignores(dir, true).unwrap_or_else(|| self.git.ignores(&self.git_path(dir), true));
        Ignores { git: self.git.clone().inside(is_ignored), ..self.clone() }
    }

    pub fn is_in_ignored_folder(&self) -> bool {
        self.git.is_in_ignored_folder()
    }

    /// Judges this one entry; the caller has judged its ancestors.
    ///
    /// Editors' leftovers come first, then the mount's own lines, then git's, which spare what git tracks.
    pub fn check(&self, path: &str, is_dir: bool) -> Option<Ignored> {
        if !is_dir && is_editor_leftover(path.rsplit('/').next().unwrap_or(path)) {
            return Some(Ignored::EditorFile);
        }
        let is_ignored = self.mount.as_ref()?.lines.ignores(path, is_dir).unwrap_or_else(|| {
            let path = self.git_path(path);
            self.git.ignores(&path, is_dir) && !self.git.tracks(&path, is_dir)
        });
        is_ignored.then_some(Ignored::Rule)
    }

    pub fn git_tracks(&self, file: &str) -> bool {
        self.git.tracks(&self.git_path(file), false)
    }

    fn git_path<'a>(&self, path: &'a str) -> Cow<'a, str> {
        let rest = within(path, &self.start.in_mount).unwrap_or(path);
        match self.start.in_repository.as_str() {
            "" => rest.into(),
            start if rest.is_empty() => start.to_owned().into(),
            start => [start, "/", rest].concat().into(),
        }
    }
}

pub fn is_editor_leftover(name: &str) -> bool {
    matches!(
        name.as_bytes(),
        [b'.', _, .., b'.', b's', b'w', b'p' | b'x'] | [_, .., b'~'] | [b'.', b'#', _, ..] | [b'#', _, .., b'#']
    ) || (name.starts_with(".subl") && name.ends_with(".tmp"))
}
