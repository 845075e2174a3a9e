//! Which files a method on history is about, and which of them it may change.

use crate::boundary::Probe;
use crate::checkout::View;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Delta, Tree};

/// A file or folder of history, by name.
pub(super) fn past_scope(view: &View, given: Option<&str>, trees: &[Tree]) -> Result<Option<WorkPath>> {
    let is_dir = |path: &WorkPath| {
        trees.iter().any(|tree| view.tracks_any_beneath(*tree, path))
            || matches!(view.gate.probe_any(path), Ok(Probe::At(place)) if place.is_dir())
    };
    given.filter(|given| !given.is_empty()).map(|given| view.gate.judge_by_name(given, is_dir)).transpose()
}

/// Whether history may change this path. A read-only mount always follows its disk.
pub fn is_changeable(view: &View, path: &WorkPath) -> bool {
    view.gate.find(path.mount()).is_some_and(|mount| mount.may_differ())
}

/// Whether the path's mount holds it, but is read-only.
pub fn is_read_only(view: &View, path: &WorkPath) -> bool {
    view.gate.holds(path) && view.gate.find(path.mount()).is_some_and(|mount| !mount.is_writable())
}

/// Whether going from `holder` to `target` would delete a file that may have existed at `target`
/// too, before history knew of it.
pub fn is_unseen(delta: &Delta, holder: Tree, target: Tree) -> Result<bool> {
    Ok(delta.new.is_none() && !target.is_known_to_lack(&delta.path, holder)?)
}

/// The `only` option. None is everything.
pub struct Only(Option<Vec<WorkPath>>);

impl Only {
    pub fn new(view: &View, only: &Option<Vec<String>>, is_known_dir: impl Fn(&WorkPath) -> bool) -> Result<Only> {
        let scope = |given: &String| match view.gate.parse(given) {
            Ok(path) if is_known_dir(&path) => Ok(Some(path)),
            _ => past_scope(view, Some(given), &[view.tree()?]),
        };
        let scopes = only.as_ref().map(|only| only.iter().map(scope).collect::<Result<Vec<_>>>()).transpose()?;
        Ok(Only(scopes.and_then(|scopes| scopes.into_iter().collect())))
    }

    pub fn names_any_within(&self, folder: &WorkPath) -> bool {
        self.0.iter().flatten().any(|scope| scope.is_within(folder))
    }

    pub fn admits(&self, path: &WorkPath) -> bool {
        self.0.as_ref().is_none_or(|scopes| scopes.iter().any(|scope| path.is_within(scope)))
    }
}
