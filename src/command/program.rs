//! From a program's name to its file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::process::may_execute;
use crate::disk;
use crate::error::{Code, Result};
use crate::path::quoted;

const EXTENSIONS: &[&str] = if cfg!(windows) { &[".exe", ".com", ".cmd", ".bat", ""] } else { &[""] };

/// The host's PATH, less what an agent can write: a `git` that it planted must not pass for the allowed one.
pub struct SearchPath {
    folders: Vec<PathBuf>,
    untrusted: Vec<PathBuf>,
}

impl SearchPath {
    /// `untrusted` are real paths.
    pub fn new(path: &OsStr, untrusted: Vec<PathBuf>) -> SearchPath {
        SearchPath { folders: std::env::split_paths(path).filter(|folder| folder.is_absolute()).collect(), untrusted }
    }

    /// A name with a separator is a path from `cwd`. The policy admits one only if a rule spells it, or allows all.
    /// `as_seen` gives the file that the command would find at a path.
    pub fn resolve(&self, name: &str, cwd: &Path, as_seen: &dyn Fn(&Path) -> PathBuf) -> Result<PathBuf> {
        let is_path = name.contains(std::path::is_separator);
        let found = if is_path { executable(cwd, name, as_seen) } else { self.find(name) };
        found.ok_or_else(|| {
            let why = match replacement(name) {
                _ if is_path => "is no executable file. A relative path starts at `cwd`.".to_owned(),
                Some(advice) => format!("is no program on the host's PATH. Use {advice} instead."),
                None => "is no program on the host's PATH. Folders that an agent can write are not searched.".into(),
            };
            Code::CommandNotFound.error(format!("{} {why}", quoted(name)))
        })
    }

    /// The file keeps its own name even if it is a link, since programs such as rustup go by it.
    pub(super) fn find(&self, name: &str) -> Option<PathBuf> {
        self.folders.iter().find_map(|folder| {
            let file = executable(folder, name, &Path::to_owned)?;
            self.trusted(&file)?;
            Some(self.trusted(folder)?.join(file.file_name()?))
        })
    }

    /// The real paths of the folders that lie in one of `homes`.
    #[cfg(target_os = "linux")]
    pub(super) fn within(&self, homes: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
        let is_inside = |folder: &PathBuf| homes.iter().any(|home| folder.starts_with(home)) && !homes.contains(folder);
        self.folders.iter().filter(move |it| is_inside(it)).filter_map(|folder| self.trusted(folder)).filter(is_inside)
    }

    fn trusted(&self, path: &Path) -> Option<PathBuf> {
        let real = PathBuf::from(disk::real_path(path.to_str()?).ok()?);
        (!self.untrusted.iter().any(|folder| path.starts_with(folder) || real.starts_with(folder))).then_some(real)
    }
}

fn executable(folder: &Path, name: &str, as_seen: &dyn Fn(&Path) -> PathBuf) -> Option<PathBuf> {
    let mut files = EXTENSIONS.iter().map(|extension| folder.join(format!("{name}{extension}")));
    let can_run = |file: PathBuf| file.is_file() && may_execute(&file);
    files.find(|file| can_run(as_seen(file)))
}

/// What does a familiar program's job without a command.
pub(super) fn replacement(program: &str) -> Option<&'static str> {
    Some(match Path::new(program).file_name()?.to_str()? {
        "ls" | "dir" | "tree" => "the `ls` tool",
        "cat" | "head" | "tail" | "less" | "more" => "the `read` tool",
        "find" | "fd" => "the `glob` tool",
        "grep" | "egrep" | "rg" | "ag" => "the `grep` tool",
        "rm" | "rmdir" | "unlink" => "the `delete` tool",
        "mv" => "the `move` tool",
        "cp" | "touch" | "tee" | "mkdir" => "the `write` tool",
        "sed" | "awk" => "the `edit` tool",
        "patch" => "the `apply_patch` tool",
        "cd" => "the `cwd` option",
        _ => return None,
    })
}
