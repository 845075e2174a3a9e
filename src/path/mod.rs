//! The one spelling. A caller's string is parsed once, and all that follows sees only a [`WorkPath`].

mod names;
#[cfg(test)]
mod tests;

use std::borrow::Borrow;
use std::fmt;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

pub use self::names::{TEMP_PREFIX, folded, is_reserved, is_spellable, loosely_folded, spells_git_file};
use crate::error::{Code, Error, Result, printable};

pub const MAX_PATH_BYTES: usize = 4096;
/// Directories between a mount's root and a file.
pub const MAX_DEPTH: usize = 256;

/// `<mount>` or `<mount>/<rest>`, with no empty, `.` or `..` segment. Sorts as its text does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct WorkPath(String);

as_string!(WorkPath);

/// The part of a [`WorkPath`] inside its mount. Empty for the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MountPath<'a>(&'a str);

impl WorkPath {
    /// `is_mount` is asked before the rest is read, so `other/../x` is `unknown_mount`, with no advice yet.
    pub fn parse(given: &str, is_mount: impl Fn(&str) -> bool) -> Result<WorkPath> {
        let refuse = |code: Code, why: &str| code.error(format!("{} {why}", quoted(given))).at(given);
        if given.len() > MAX_PATH_BYTES {
            return Err(refuse(Code::InvalidPath, "is longer than the limit of 4,096 bytes. Use a shorter path."));
        }
        if given.contains('\0') {
            return Err(refuse(Code::InvalidPath, "holds a NUL character, which no path can. Remove it."));
        }
        let (mount, rest) = given.split_once(is_separator).unwrap_or((given, ""));
        if !is_mount(mount) {
            return Err(refuse(Code::UnknownMount, "does not start with a mount's name."));
        }
        let refuse = |code, why: &str| refuse(code, why).in_mount(mount);
        if rest.starts_with(is_separator) {
            return Err(refuse(Code::Traversal, "is absolute after the mount's name. Use a single slash there."));
        }
        let mut segments = Vec::new();
        for segment in rest.split(is_separator) {
            match segment {
                "" | "." => {}
                ".." if segments.pop().is_some() => {}
                ".." => return Err(refuse(Code::Traversal, "leaves its mount by \"..\". Name a path inside a mount.")),
                name => match names::fault(name) {
                    Some(fault) => return Err(refuse(Code::InvalidPath, &format!("{fault}. Use another name."))),
                    None => segments.push(name),
                },
            }
        }
        if segments.iter().any(|name| is_reserved(name)) {
            return Err(refuse(Code::Reserved, "is reserved: no tool reaches a .git or the workspace's own files."));
        }
        Ok(segments.into_iter().fold(WorkPath::root(mount), |path, name| path.join(name)))
    }

    pub fn root(mount: &str) -> WorkPath {
        WorkPath(mount.to_owned())
    }

    /// `names` must come from a disk, a tree or another parsed path.
    pub fn join(&self, names: &str) -> WorkPath {
        if names.is_empty() { self.clone() } else { WorkPath([&self.0, "/", names].concat()) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn mount(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(mount, _)| mount)
    }

    pub fn rel(&self) -> MountPath<'_> {
        MountPath(self.0.split_once('/').map_or("", |(_, rest)| rest))
    }

    pub fn is_root(&self) -> bool {
        !self.0.contains('/')
    }

    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    pub fn parent(&self) -> Option<WorkPath> {
        self.0.rsplit_once('/').map(|(parent, _)| WorkPath(parent.to_owned()))
    }

    /// The parent's text. Empty for a mount.
    pub fn folder(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(parent, _)| parent)
    }

    /// From the mount's root down to the parent.
    pub fn ancestors(&self) -> impl DoubleEndedIterator<Item = WorkPath> + '_ {
        self.0.match_indices('/').map(|(end, _)| WorkPath(self.0[..end].to_owned()))
    }

    pub fn depth(&self) -> usize {
        self.0.matches('/').count()
    }

    /// What follows `dir`, if this path is `dir` or lies beneath it.
    pub fn within(&self, dir: &WorkPath) -> Option<&str> {
        within(&self.0, &dir.0)
    }

    pub fn is_within(&self, dir: &WorkPath) -> bool {
        self.within(dir).is_some()
    }

    /// An error whose message is this path followed by `rest`.
    pub fn error(&self, code: Code, rest: &str) -> Error {
        code.error(format!("{} {rest}", quoted(&self.0))).at(self).in_mount(self.mount())
    }

    pub fn io(&self, error: &std::io::Error) -> Error {
        Error::io(error, quoted(&self.0)).at(self).in_mount(self.mount())
    }

    /// The range of a sorted map's keys that lie strictly beneath this path. It ends at `0`, the character after `/`.
    pub fn beneath(&self) -> (Bound<WorkPath>, Bound<WorkPath>) {
        (Bound::Included(WorkPath(format!("{}/", self.0))), Bound::Excluded(WorkPath(format!("{}0", self.0))))
    }
}

/// What follows `dir` in `path`, by whole segments: `app-other` does not lie within `app`.
pub fn within<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(dir)?;
    if rest.is_empty() || dir.is_empty() || dir.ends_with('/') { Some(rest) } else { rest.strip_prefix('/') }
}

/// A caller's text for a message: in quotes, with control characters escaped, and cut if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(300) {
        Some((end, _)) => format!("\"{}…\"", printable(&text[..end])),
        None => format!("\"{}\"", printable(text)),
    }
}

fn is_separator(c: char) -> bool {
    c == '/' || (cfg!(windows) && c == '\\')
}

impl<'a> MountPath<'a> {
    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn segments(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.0.split('/').filter(|name| !name.is_empty())
    }

    /// The directory that holds it, and its name.
    pub fn split(self) -> (MountPath<'a>, &'a str) {
        let (dir, name) = self.0.rsplit_once('/').unwrap_or(("", self.0));
        (MountPath(dir), name)
    }
}

impl std::ops::Deref for MountPath<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl Borrow<str> for WorkPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for WorkPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
