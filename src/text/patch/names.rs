//! Decides which file a diff means when its two names differ and nothing says that the file moves.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::file_patch::{FilePatch, Pair};
use crate::error::{Code, Result};

/// What people add to the name of a working copy.
const COPY_SUFFIXES: [&str; 10] =
    [".orig", ".bak", ".old", "~", ".new", ".tmp", ".fixed", ".modified", ".patched", ".updated"];

impl Pair {
    /// The `f` of `f.orig` and `f`, or of `f` and `f.new`.
    pub fn original(&self) -> Option<&str> {
        let is_remark = |end: &str| end.starts_with(" (") && end.ends_with(')');
        let is_copy = |copy: &str, name: &str| {
            copy.strip_prefix(name).is_some_and(|end| COPY_SUFFIXES.contains(&end) || is_remark(end))
        };
        let orders = [[&self.old, &self.new], [&self.new, &self.old]];
        orders.into_iter().find(|[copy, name]| is_copy(copy, name)).map(|[_, name]| name.as_str())
    }

    /// The folders of `old/f` and `new/f`, and the `f`.
    fn trees(&self) -> Option<([&str; 2], &str)> {
        let (old_tree, path) = self.old.split_once('/')?;
        let (new_tree, new_path) = self.new.split_once('/')?;
        (path == new_path).then_some(([old_tree, new_tree], path))
    }

    /// Of the names that are there, the one that `patch` takes: the simpler, or else the old.
    fn simplest(&self, is_there: impl Fn(&str) -> bool) -> Option<&str> {
        let weight = |name: &&str| (name.matches('/').count(), name.rsplit('/').next().map(str::len), name.len());
        [self.old.as_str(), &self.new].into_iter().filter(|name| is_there(name)).min_by_key(weight)
    }
}

impl FilePatch {
    /// The patches with each pair of names settled by what `exists`, which is asked of files and of folders.
    pub fn settle_names(patches: &[FilePatch], exists: impl Fn(&str) -> bool) -> Result<Cow<'_, [FilePatch]>> {
        if patches.iter().all(|patch| patch.pair.is_none()) {
            return Ok(patches.into());
        }
        // A file that is found without its first folder shows that the folder only stands for the compared tree.
        let pairs = patches.iter().filter(|patch| patch.from.is_some()).filter_map(|patch| patch.pair.as_ref());
        let stand_ins: BTreeSet<&str> = pairs
            .filter(|pair| pair.simplest(&exists).is_none())
            .filter_map(|pair| pair.trees().filter(|(_, path)| exists(path)))
            .flat_map(|(trees, _)| trees)
            .collect();
        patches.iter().map(|patch| patch.settled(&stand_ins, &exists)).collect()
    }

    fn settled(&self, stand_ins: &BTreeSet<&str>, exists: &impl Fn(&str) -> bool) -> Result<FilePatch> {
        let mut patch = self.clone();
        let Some(pair) = &self.pair else {
            // Git gives a file that only one tree has the same name twice.
            if let (Some(name), None) | (None, Some(name)) = (&self.from, &self.to)
                && let Some((_, path)) = name.split_once('/').filter(|(tree, _)| stand_ins.contains(tree))
            {
                patch.rename(path);
            }
            return Ok(patch);
        };
        if !pair.is_comparison && exists(&pair.old) {
            patch.notes.push(format!("The header has two names, so {:?} was moved to {:?}.", pair.old, pair.new));
        } else if let Some(name) = self.meant(pair, stand_ins, exists)? {
            patch.rename(name);
            if !pair.is_comparison || pair.trees().is_none_or(|(_, path)| path != name) {
                patch.notes.push(format!("The header has two names, and {name:?} was taken as the file meant."));
            }
        }
        Ok(patch)
    }

    /// Nothing where no name leads to a file, which is then reported as missing.
    fn meant<'p>(
        &self,
        pair: &'p Pair,
        stand_ins: &BTreeSet<&str>,
        exists: &impl Fn(&str) -> bool,
    ) -> Result<Option<&'p str>> {
        let is_created = self.from.is_none();
        let Some((trees, path)) = pair.trees() else {
            return Ok(pair.simplest(exists).filter(|_| !is_created));
        };
        if trees.iter().all(|tree| stand_ins.contains(tree)) && (is_created || pair.simplest(exists).is_none()) {
            return Ok(Some(path));
        }
        let is_in_present_tree = |name: &str| name.split_once('/').is_some_and(|(tree, _)| exists(tree));
        let Some(whole) = (if is_created { pair.simplest(is_in_present_tree) } else { pair.simplest(exists) }) else {
            return Ok(Some(path).filter(|_| pair.is_comparison));
        };
        if exists(path) {
            return Err(Code::AmbiguousMatch.error(format!(
                "Nothing was changed. The names {:?} and {:?} may mean {whole:?} or {path:?}. Give the same path on \
                 the \"---\" and \"+++\" lines.",
                pair.old, pair.new
            )));
        }
        Ok(Some(whole))
    }

    pub(super) fn rename(&mut self, name: &str) {
        [&mut self.from, &mut self.to].into_iter().flatten().for_each(|side| name.clone_into(side));
    }
}
