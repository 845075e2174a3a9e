//! How a disk that folds case or Unicode form spells a name.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use super::{Dir, Meta, slashed, split_path};
use crate::path::folded;

impl Dir {
    /// The entry that `name` reaches, under the name that a listing shows.
    pub fn look_up<'a>(&self, name: &'a str) -> io::Result<Option<(Cow<'a, str>, Meta)>> {
        let Some(meta) = self.find(name)? else { return Ok(None) };
        #[cfg(windows)]
        if let Some(spelled) = super::native::listed_name(self, name) {
            return Ok(Some((spelled.into(), meta)));
        }
        let is_exact = match other_case(name) {
            // An ASCII name has one Unicode form, so a disk that misses its other case has matched it exactly.
            Some(other) if name.is_ascii() => matches!(self.find(&other), Ok(None)),
            _ => !self.may_fold(),
        };
        if is_exact {
            return Ok(Some((name.into(), meta)));
        }
        let names = self.names()?;
        if names.iter().any(|listed| listed == name) {
            return Ok(Some((name.into(), meta)));
        }
        let key = folded(name);
        let spelled = names.iter().find(|listed| folded(listed) == key).or_else(|| {
            // An alias of another kind, such as a short name or a dropped trailing dot.
            names.iter().find(|listed| self.stat(listed).is_ok_and(|other| other.inode == meta.inode))
        });
        match spelled {
            Some(spelled) => Ok(Some((spelled.clone().into(), meta))),
            None if self.find(name)?.is_none() => Ok(None),
            // No rule can judge a file whose real name is unknown.
            None => Err(io::Error::new(io::ErrorKind::InvalidFilename, "the disk knows it by another name")),
        }
    }

    /// Whether two names that differ only in case are one here. Where no entry can show it, assumes so.
    pub fn folds(&self) -> bool {
        if !self.may_fold() {
            return false;
        }
        let names = self.names().unwrap_or_default();
        let mut probes = names.iter().filter_map(|name| other_case(name));
        probes.next().is_none_or(|other| !names.contains(&other) && self.stat(&other).is_ok())
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        Ok(self.list()?.into_iter().filter_map(|entry| entry.name).collect())
    }
}

fn other_case(name: &str) -> Option<String> {
    [name.to_ascii_uppercase(), name.to_ascii_lowercase()].into_iter().find(|other| other != name)
}

/// Where `path` leads, with no link left in it and each name as its disk spells it.
pub fn real_path(path: &str) -> io::Result<String> {
    let canonical = std::fs::canonicalize(path)?;
    let canonical = canonical.to_str().ok_or(io::Error::new(io::ErrorKind::InvalidFilename, "it is not Unicode"))?;
    let canonical = slashed(canonical);
    let (top, names) = split_path(&canonical);
    let top = top.ok_or(io::ErrorKind::InvalidInput)?;
    let mut dir = Some(Dir::open_top(top)?);
    let mut spelled = Vec::new();
    for name in names {
        let found = dir.as_ref().and_then(|dir| dir.look_up(name).ok().flatten());
        let name = found.map_or(name.into(), |(name, _)| name);
        dir = dir.and_then(|dir| dir.open_beneath(&name).ok());
        spelled.push(name);
    }
    Ok(format!("{top}{}", spelled.join("/")))
}

/// The real path of the part of an absolute path that exists, with the rest as it is given.
pub fn real_path_so_far(path: &str) -> String {
    real_path(path).unwrap_or_else(|_| {
        let parent = Path::new(path).parent().and_then(Path::to_str);
        let name = Path::new(path).file_name();
        match (parent, name) {
            (Some(parent), Some(name)) => {
                format!("{}/{}", real_path_so_far(parent).trim_end_matches('/'), name.to_string_lossy())
            }
            _ => slashed(path).into_owned(),
        }
    })
}
