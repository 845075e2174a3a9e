//! The mounts as they are at one moment: their roots open, and where one lies in another.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::mount::{Mount, Overlays};
use super::overlay::{Drafted, Overlay};
use super::root::{Anchor, Root, RootState};
use crate::disk::{self, Dir, Identity};
use crate::error::{Code, Error, Result};
use crate::path::{self, WorkPath, folded};

#[derive(Clone, Default)]
pub struct Table {
    pub mounts: Vec<(Arc<Mount>, Anchor)>,
    /// Real paths of the workspace's own folders, which no mount holds.
    pub reserved: Vec<String>,
    /// For a fork: what is fenced off in the original.
    pub places: Vec<(WorkPath, Fence)>,
}

/// Why a directory is not part of the mount that it lies in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fence {
    Mount(String),
    Reserved,
}

/// Made for each call, so a root that went or came back is noticed at once.
#[derive(Clone)]
pub struct Gate {
    table: Arc<Table>,
    roots: Vec<Root>,
    by_identity: Vec<(Identity, Fence)>,
    /// Fences by path, for folders that are missing, and for history, which has names but no identities.
    by_place: Vec<(WorkPath, Fence)>,
}

impl Gate {
    pub fn open(table: Arc<Table>, has_history: impl Fn(&Mount) -> bool) -> Gate {
        let open_root = |(mount, anchor): &(Arc<Mount>, Anchor)| {
            let root = anchor.check(|| has_history(mount));
            match mount.original.as_ref().map(|original| &original.overlays) {
                Some(Overlays::Beneath(top)) => root.seen_from(Some(top)),
                Some(Overlays::Unmounted) => root.seen_from(None),
                Some(Overlays::None) | None => root,
            }
        };
        let roots: Vec<Root> = table.mounts.iter().map(open_root).collect();
        let mut by_identity = Vec::new();
        let mut elsewhere = Vec::new();
        let mut claims = Vec::new();
        for ((mount, anchor), root) in table.mounts.iter().zip(&roots) {
            let fence = Fence::Mount(mount.name().to_owned());
            let list = if root.dir.is_some() { &mut by_identity } else { &mut elsewhere };
            list.extend(root.now.iter().map(|now| (now.identity, fence.clone())));
            claims.extend(root.now.iter().map(|now| (now.real.clone(), fence.clone())));
            if root.dir.is_none() {
                // A root that was renamed inside another mount must not hand its files to that mount's rules.
                elsewhere.extend(anchor.identity.is_lasting().then(|| (anchor.identity, fence.clone())));
                claims.push((anchor.real.clone(), fence.clone()));
                claims.push((disk::real_path_so_far(&anchor.configured), fence));
            }
        }
        // Last, so that an available mount keeps its own root even if another is redirected to it.
        by_identity.append(&mut elsewhere);
        claims.extend(table.reserved.iter().map(|real| (real.clone(), Fence::Reserved)));

        let mut by_place = table.places.clone();
        for ((mount, anchor), root) in table.mounts.iter().zip(&roots) {
            let outer = &root.now.as_ref().filter(|_| root.dir.is_some()).unwrap_or(anchor).real;
            for (real, fence) in claims.iter().filter(|(_, fence)| *fence != Fence::Mount(mount.name().to_owned())) {
                let Some(rel) = path::within(real, outer).filter(|rel| !rel.is_empty()) else { continue };
                by_place.push((WorkPath::root(mount.name()).join(rel), fence.clone()));
                if *fence == Fence::Reserved {
                    by_identity
                        .extend(Dir::open_real(real).and_then(|dir| dir.identity()).map(|id| (id, Fence::Reserved)));
                }
            }
        }
        Gate { table, roots, by_identity, by_place }
    }

    /// For finishing a dead process's change, whose mounts this process need not have. `roots` are real paths by name,
    /// and one that now leads elsewhere is left out.
    pub fn on_roots(roots: &BTreeMap<String, String>) -> Gate {
        let mount = |(name, real): (&String, &String)| {
            let anchor = Anchor::at(&disk::host_form(real)).ok().filter(|anchor| anchor.real == *real)?;
            Some((Arc::new(Mount::bare(name, real).ok()?), anchor))
        };
        Gate::open(Arc::new(Table { mounts: roots.iter().filter_map(mount).collect(), ..Table::default() }), |_| false)
    }

    pub fn mounts(&self) -> impl Iterator<Item = &Arc<Mount>> {
        self.table.mounts.iter().map(|(mount, _)| mount)
    }

    pub fn available(&self) -> impl Iterator<Item = &Arc<Mount>> {
        self.mounts().filter(|mount| self.state(mount.name()) == RootState::Available)
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.mounts().position(|mount| mount.name() == name)
    }

    pub fn find(&self, name: &str) -> Option<&Arc<Mount>> {
        self.mounts().find(|mount| mount.name() == name)
    }

    pub fn mount(&self, name: &str) -> Result<&Arc<Mount>> {
        self.find(name).ok_or_else(|| self.unknown_mount(name))
    }

    pub fn state(&self, name: &str) -> RootState {
        self.index(name).map_or(RootState::Missing, |index| self.roots[index].state)
    }

    /// The root as it is now if it is available, and otherwise as it was recorded.
    pub fn anchor(&self, name: &str) -> Result<&Anchor> {
        let index = self.index(name).ok_or_else(|| self.unknown_mount(name))?;
        let root = &self.roots[index];
        Ok(root.now.as_ref().filter(|_| root.dir.is_some()).unwrap_or(&self.table.mounts[index].1))
    }

    pub fn require_available(&self, name: &str) -> Result<()> {
        self.root(name).map(drop)
    }

    /// The open root. Only `boundary/` may have it, since the trace and the walk judge each name opened beneath it.
    pub(super) fn root(&self, name: &str) -> Result<&Dir> {
        let index = self.index(name).ok_or_else(|| self.unknown_mount(name))?;
        self.roots[index].dir.as_ref().ok_or_else(|| unavailable(name, self.roots[index].state))
    }

    pub fn parse(&self, given: &str) -> Result<WorkPath> {
        if given.is_empty() {
            let message = format!("\"\" is the workspace's root, which holds only the mounts. {}", self.mount_list());
            return Err(Code::Directory.error(message).at(given));
        }
        WorkPath::parse(given, |name| self.find(name).is_some())
            .map_err(|error| if error.code == Code::UnknownMount { self.unknown_mount(given) } else { error })
    }

    /// Whether `dir`, met at `path`, belongs to something else than the mount that the path names.
    pub(super) fn fence(&self, path: &WorkPath, dir: &Dir) -> std::io::Result<Option<Fence>> {
        if self.roots.len() == 1 && self.by_place.is_empty() {
            return Ok(None);
        }
        Ok(self.fence_by_identity(dir)?.or_else(|| self.fence_by_place(path, || false)))
    }

    pub(super) fn fence_by_identity(&self, dir: &Dir) -> std::io::Result<Option<Fence>> {
        let identity = dir.identity()?;
        Ok(self.by_identity.iter().find(|(known, _)| *known == identity).map(|(_, fence)| fence.clone()))
    }

    pub fn fence_by_place(&self, path: &WorkPath, disk_folds: impl Fn() -> bool) -> Option<Fence> {
        let is_here = |place: &WorkPath| {
            let is_alike = || place.depth() == path.depth() && folded(&place.rel()) == folded(&path.rel());
            place == path || (place.mount() == path.mount() && is_alike() && disk_folds())
        };
        self.by_place.iter().find(|(place, _)| is_here(place)).map(|(_, fence)| fence.clone())
    }

    /// The places in mounts that belong to something else.
    pub fn fenced_places(&self) -> impl Iterator<Item = &(WorkPath, Fence)> {
        self.by_place.iter()
    }

    /// Those of them that lie in one mount.
    pub fn fenced_in<'a>(&'a self, mount: &'a str) -> impl Iterator<Item = &'a WorkPath> {
        self.by_place.iter().map(|(place, _)| place).filter(move |place| place.mount() == mount)
    }

    /// Whether a file at this path belongs to its mount. An entry in history that does not is "inert": it is kept, but
    /// never shown or written.
    pub fn holds(&self, path: &WorkPath) -> bool {
        self.find(path.mount()).is_some_and(|mount| mount.rules.file_left_out(&path.rel()).is_none())
            && !path.is_root()
            && !self.by_place.iter().any(|(place, _)| path.is_within(place))
    }

    /// Whether the path belongs to its mount, and that mount has history.
    pub fn tracks(&self, path: &WorkPath) -> bool {
        self.find(path.mount()).is_some_and(|mount| mount.has_history()) && self.holds(path)
    }

    /// Whether drafts alone make `dir` a directory.
    pub fn has_drafts_beneath(&self, dir: &WorkPath, overlay: &dyn Overlay) -> bool {
        overlay.beneath(dir).any(|(path, draft)| draft != Drafted::Deleted && self.holds(path))
    }

    /// The host's path for a workspace path, by spelling alone.
    pub fn absolute_path(&self, given: &str) -> Option<String> {
        let path = self.parse(given).ok()?;
        let mount = self.find(path.mount())?;
        let key = folded(path.as_str());
        let may_be_fenced = self
            .by_place
            .iter()
            .any(|(place, _)| place.mount() == path.mount() && path::within(&key, &folded(place.as_str())).is_some());
        let is_granted = !may_be_fenced && self.root(mount.name()).is_ok() && (path.is_root() || self.holds(&path));
        is_granted.then(|| host_path(&mount.config.path, &path))
    }

    /// The other way round, by spelling alone. Of nested mounts it takes the innermost.
    pub fn path_of(&self, real: &str) -> Option<WorkPath> {
        let inside =
            |mount: &Arc<Mount>| Some((path::within(real, &self.anchor(mount.name()).ok()?.real)?, mount.clone()));
        let (rest, mount) = self.available().filter_map(inside).min_by_key(|(rest, _)| rest.len())?;
        Some(WorkPath::root(mount.name()).join(rest))
    }

    pub fn real_path(&self, path: &WorkPath) -> Result<String> {
        Ok(host_path(&self.anchor(path.mount())?.real, path))
    }
}

fn host_path(root: &str, path: &WorkPath) -> String {
    let joined: std::path::PathBuf = std::iter::once(root).chain(path.rel().segments()).collect();
    disk::host_form(&joined.to_string_lossy()).into_owned()
}

fn unavailable(name: &str, state: RootState) -> Error {
    let why = match state {
        RootState::Redirected => "its folder's path now leads elsewhere",
        RootState::Invalid => "its path is no longer a folder",
        _ => "its folder is missing, or has been replaced by an empty one",
    };
    let way_on =
        "It works again once the folder is back, or the host accepts it as it is with sync({ acceptRoot: true }).";
    Code::MountUnavailable.error(format!("Mount \"{name}\" is unavailable: {why}. {way_on}")).in_mount(name)
}
