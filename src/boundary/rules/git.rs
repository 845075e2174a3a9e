//! What one git repository passes over. Paths here start at the top of its working tree.

use std::sync::Arc;

use super::gitignore::Matcher;

/// The rules in force in one folder. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct GitRules {
    deepest: Option<Arc<RuleFile>>,
    tracked: Arc<Tracked>,
    /// No `!` line reaches into an ignored folder, so all that is in one is ignored.
    is_in_ignored_folder: bool,
}

#[derive(Debug)]
struct RuleFile {
    /// Its folder with a trailing slash; empty at the top.
    prefix: String,
    lines: Arc<Matcher>,
    above: Option<Arc<RuleFile>>,
}

/// The paths in a repository's index.
#[derive(Debug, Default)]
pub struct Tracked(Vec<Box<str>>);

impl GitRules {
    pub fn with_tracked(self, tracked: Arc<Tracked>) -> GitRules {
        GitRules { tracked, ..self }
    }

    /// With the lines of a file that applies from `dir` down, and that outranks all those before it.
    pub fn with_lines(self, dir: &str, lines: Arc<Matcher>) -> GitRules {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        GitRules { deepest: Some(Arc::new(RuleFile { prefix, lines, above: self.deepest })), ..self }
    }

    /// Whether the lines ignore this entry, tracked or not.
    pub fn ignores(&self, path: &str, is_dir: bool) -> bool {
        let mut files = std::iter::successors(self.deepest.as_deref(), |file| file.above.as_deref());
        self.is_in_ignored_folder
            || files.find_map(|file| file.lines.ignores(path.strip_prefix(&file.prefix)?, is_dir)).unwrap_or(false)
    }

    /// Whether git tracks this entry, or something in it.
    pub(super) fn tracks(&self, path: &str, is_dir: bool) -> bool {
        self.tracked.has(path) || (is_dir && self.tracked.has_beneath(path))
    }

    pub(super) fn inside(self, is_ignored: bool) -> GitRules {
        GitRules { is_in_ignored_folder: is_ignored, ..self }
    }

    pub(super) fn is_in_ignored_folder(&self) -> bool {
        self.is_in_ignored_folder
    }
}

impl Tracked {
    pub fn new(mut paths: Vec<Box<str>>) -> Tracked {
        paths.sort();
        paths.dedup();
        Tracked(paths)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(AsRef::as_ref)
    }

    fn first_from(&self, start: &str) -> Option<&str> {
        self.0.get(self.0.partition_point(|path| **path < *start)).map(AsRef::as_ref)
    }

    fn has(&self, path: &str) -> bool {
        self.first_from(path) == Some(path)
    }

    fn has_beneath(&self, dir: &str) -> bool {
        let prefix = format!("{dir}/");
        self.first_from(&prefix).is_some_and(|path| path.starts_with(&prefix))
    }
}
