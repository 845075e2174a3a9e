//! What a command may reach, as a plain value that each back end turns into its own terms.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::checkout::Layers;
use crate::store::Owner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Write,
    Read,
    /// A repository's own folder. Read-only, where the back end can take a grant back.
    Git,
    HiddenFolder,
    HiddenFile,
}

impl Rule {
    pub fn hides(self) -> bool {
        matches!(self, Rule::HiddenFolder | Rule::HiddenFile)
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    /// By real path, so each comes before those beneath it. The innermost decides.
    places: BTreeMap<PathBuf, Rule>,
    /// Whether what no place covers can be read. The system's own folders always can.
    pub reads_all: bool,
    /// Whether it has the host's whole network.
    pub network: bool,
    /// Where there is no loopback but the host's: the one port there that it may reach, and whether it may listen.
    pub proxy_port: Option<u16>,
    pub may_serve: bool,
    /// For a back end that can: each of the host's places, with the one of ours to show there.
    pub stand_ins: BTreeMap<PathBuf, PathBuf>,
    pub temporary: Option<Temporary>,
    /// In place of the host's.
    pub user: Option<Owner>,
    pub fork: Option<ForkScope>,
}

/// What a fork's command gets from a back end that can show one folder at another's path.
#[derive(Clone, Default)]
pub struct ForkScope {
    pub directory: PathBuf,
    pub mirrors: Vec<Mirror>,
    /// The shared folders, by their paths in the fork and in the original.
    pub shared: Vec<PathBuf>,
    pub starts_at_original: bool,
    /// The folders that are overlays, and what holds them mounted.
    pub layered: Vec<PathBuf>,
    pub layers: Option<Arc<Layers>>,
}

/// Shows `source` at another path.
#[derive(Clone)]
pub struct Mirror {
    pub at: PathBuf,
    pub source: PathBuf,
    /// The places beneath `at` that stay what they are, such as a shared folder or a nested mount.
    pub kept: Vec<PathBuf>,
    /// Where `source` has no folder to mount each of those on, `at` is made of links into it instead.
    pub links: Option<Vec<PathBuf>>,
}

impl Mirror {
    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.at) && !self.kept.iter().any(|kept| path.starts_with(kept))
    }
}

impl ForkScope {
    /// What a command finds at `path`.
    pub fn source_of(&self, path: &Path) -> PathBuf {
        let mirror = self.mirrors.iter().find(|mirror| mirror.covers(path));
        mirror.and_then(|mirror| rebased(path, &mirror.at, &mirror.source)).unwrap_or_else(|| path.to_owned())
    }
}

/// None unless `path` lies in `from`.
pub fn rebased(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}

/// What a private `/tmp` is made from.
#[derive(Clone, Debug)]
pub struct Temporary {
    /// A folder that no command can write.
    pub home: PathBuf,
    /// The link in `/tmp` that `TMPDIR` names, and where it leads.
    pub alias: Option<(PathBuf, PathBuf)>,
}

impl Scope {
    pub fn new(reads_all: bool, network: bool) -> Scope {
        Scope { reads_all, network, ..Scope::default() }
    }

    /// Replaces an earlier rule for the same path.
    pub fn set(&mut self, path: impl Into<PathBuf>, rule: Rule) {
        self.places.insert(path.into(), rule);
    }

    #[cfg(target_os = "linux")]
    pub fn retain(&mut self, keeps: impl Fn(&Path) -> bool) {
        self.places.retain(|path, _| keeps(path));
    }

    /// Outermost first.
    pub fn places(&self) -> impl Iterator<Item = (&Path, Rule)> {
        self.places.iter().map(|(path, rule)| (path.as_path(), *rule))
    }

    /// The innermost place that is `path` or holds it.
    pub fn around(&self, path: &Path) -> Option<(&Path, Rule)> {
        let (place, rule) = path.ancestors().find_map(|above| self.places.get_key_value(above))?;
        Some((place, *rule))
    }

    pub fn rule_at(&self, path: &Path) -> Option<Rule> {
        self.around(path).map(|(_, rule)| rule)
    }

    /// The places strictly beneath `folder`.
    pub fn beneath<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a Path, Rule)> {
        let after = self.places.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.map(|(path, rule)| (path.as_path(), *rule)).take_while(move |(path, _)| path.starts_with(folder))
    }

    /// The writable folders on the way to a place. Renaming one would carry the place out from under its rule.
    #[cfg(unix)]
    pub(super) fn pins(&self) -> std::collections::BTreeSet<&Path> {
        let above = self.places().flat_map(|(path, _)| path.ancestors().skip(1));
        above
            .filter(|folder| self.around(folder).is_some_and(|(at, rule)| rule == Rule::Write && at != *folder))
            .collect()
    }
}
