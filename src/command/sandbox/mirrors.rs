//! Places where bubblewrap shows a fork in place of its original.

use std::path::{Path, PathBuf};

use crate::command::scope::{Mirror, rebased};
use crate::command::{Rule, Scope};
use crate::disk;

/// Gives each mirror the places of its source, in place of its own.
pub fn with_mirrors(named: &Scope) -> Scope {
    let mut scope = named.clone();
    scope.retain(|path| !named.mirrors().any(|mirror| mirror.covers(path)));
    for mirror in named.mirrors() {
        let Some(rule) = named.rule_at(&mirror.source).filter(|_| mirror.links.is_none()) else {
            scope.set(&mirror.at, Rule::HiddenFolder);
            continue;
        };
        scope.set(&mirror.at, rule);
        for (path, rule) in named.beneath(&mirror.source) {
            let shown = rebased(path, &mirror.source, &mirror.at).filter(|shown| mirror.covers(shown));
            shown.into_iter().for_each(|shown| scope.set(shown, rule));
        }
    }
    scope
}

impl Scope {
    fn mirrors(&self) -> impl Iterator<Item = &Mirror> {
        self.fork.iter().flat_map(|fork| &fork.mirrors)
    }

    /// What is to be shown at `path`.
    pub(super) fn source_of(&self, path: &Path) -> PathBuf {
        let in_fork = || self.fork.as_ref().map(|fork| fork.source_of(path));
        self.stand_ins.get(path).cloned().or_else(in_fork).unwrap_or_else(|| path.to_owned())
    }

    /// Whether the folder above shows something else at `path` than is wanted there.
    pub(super) fn is_substituted(&self, path: &Path) -> bool {
        self.stand_ins.contains_key(path)
            || self.mirrors().any(|mirror| mirror.at == path || mirror.kept.iter().any(|kept| kept == path))
    }

    pub(super) fn is_layered(&self, path: &Path) -> bool {
        let fork = self.fork.as_ref().filter(|fork| !fork.layered.is_empty());
        fork.is_some_and(|fork| fork.layered.iter().any(|layer| fork.source_of(path).starts_with(layer)))
    }

    /// Each link's target, and its place.
    pub(super) fn links(&self) -> impl Iterator<Item = (PathBuf, &Path)> {
        let places = self.mirrors().flat_map(|mirror| mirror.links.iter().flatten());
        places.map(|place| (self.source_of(place), place.as_path()))
    }

    /// A complete fork's command starts at the original's path, for which its caches were made.
    pub(super) fn start_for(&self, cwd: &Path) -> PathBuf {
        let whole = self.mirrors().filter(|mirror| mirror.links.is_none());
        let mut shown = whole.filter_map(|mirror| rebased(cwd, &mirror.source, &mirror.at));
        let starts_there = self.fork.as_ref().is_some_and(|fork| fork.starts_at_original);
        shown.next().filter(|_| starts_there).unwrap_or_else(|| cwd.to_owned())
    }
}

/// bubblewrap runs as the scope's user, and fails at a place that they cannot reach. So a folder that keeps them out is
/// replaced by an empty one, in which there is only what comes from elsewhere.
pub fn within_users_reach(named: Scope) -> Scope {
    let Some((user, fork)) = named.user.zip(named.fork.as_ref()) else { return named };
    let is_reached =
        |path: &Path| path.starts_with(&fork.directory) || disk::barrier_above(path, user, false).is_none();
    let mut scope = named.clone();
    scope.retain(|path| is_reached(&named.source_of(path)));
    // It opens each folder on the way to a mount point for reading. The fork's own lets the user in by an ACL.
    let places = named.places().map(|(path, _)| if path.starts_with(&fork.directory) { &fork.directory } else { path });
    let barriers = places.filter_map(|path| disk::barrier_above(path, user, true));
    barriers.for_each(|barrier| scope.set(barrier, Rule::HiddenFolder));
    scope
}
