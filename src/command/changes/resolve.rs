//! From a path as a program spelled it to the place that its call will reach. A sandbox shows each mount at the
//! host's own path.

use std::ffi::OsStr;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::sight::Sight;
use crate::boundary::{Place, Probe, Way};
use crate::command::process::trace::Target;
use crate::path::{WorkPath, is_spellable};

/// The kernel's own limit.
const MAX_LINKS: usize = 40;
/// So short that no one else can replace the folder and have the command work in the new one meanwhile.
const FOLDER_LASTS: Duration = Duration::from_millis(1);
/// The trace does not hear when a rename is over.
const RENAME_LASTS: Duration = Duration::from_millis(100);

pub enum Reached {
    Place(Box<Place>),
    /// In a mount's folder, but nothing that the mount holds. With the nearest folder that has a workspace path.
    Outsider(PathBuf, WorkPath),
    Elsewhere,
}

/// Keeps the last call's folder open for a moment, since busy programs go through a folder file by file.
#[derive(Default)]
pub struct Resolver {
    last: Option<LastFolder>,
    renamed_at: Option<Instant>,
}

struct LastFolder {
    /// As the program spelled it.
    spelling: String,
    way: Way,
    at: Instant,
}

impl Resolver {
    pub fn resolve(&mut self, sight: &Sight, Target { path, follows, thread }: &Target) -> Reached {
        match self.plain_place(sight, path).filter(|place| !(*follows && place.is_link())) {
            Some(place) => Reached::Place(Box::new(place)),
            None => resolve_fully(sight, path, *follows, *thread),
        }
    }

    /// Another thread may look into a folder just before the rename takes it away.
    pub fn before_rename(&mut self) {
        self.last = None;
        self.renamed_at = Some(Instant::now());
    }

    fn plain_place(&mut self, sight: &Sight, path: &Path) -> Option<Place> {
        let (spelling, name) = path.to_str()?.rsplit_once('/')?;
        let now = Instant::now();
        let last = self.last.take().filter(|last| last.spelling == spelling && now < last.at + FOLDER_LASTS);
        let last = match last {
            Some(last) => last,
            None => {
                let way = sight.way_to(&sight.gate.path_of(without_detours(path)?.to_str()?)?)?;
                LastFolder { spelling: spelling.to_owned(), way, at: now }
            }
        };
        let place = last.way.place(&sight.gate, name);
        let is_steady = last.way.is_on_disk() && self.renamed_at.is_none_or(|at| at + RENAME_LASTS < now);
        self.last = (place.is_some() && is_steady).then_some(last);
        place
    }
}

/// None if it has a `..`, whose meaning depends on links.
fn without_detours(path: &Path) -> Option<PathBuf> {
    path.components().map(|part| (part != Component::ParentDir).then_some(part)).collect()
}

fn resolve_fully(sight: &Sight, path: &Path, follows: bool, thread: u32) -> Reached {
    if let Some(Reached::Place(place)) = without_detours(path).map(|path| judge(sight, &path))
        && !(follows && place.is_link())
    {
        return Reached::Place(place);
    }
    real_path(path, follows, thread).map_or(Reached::Elsewhere, |real| judge(sight, &real))
}

/// As the thread sees it. The last name need not exist.
fn real_path(path: &Path, follows: bool, thread: u32) -> Option<PathBuf> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let root = rustix::fs::open(format!("/proc/{thread}/root"), flags, Mode::empty()).ok()?;
    let open = |folder: &Path| rustix::fs::openat2(&root, folder, flags, Mode::empty(), ResolveFlags::IN_ROOT);
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let name = path.file_name()?;
        let handle = match open(path.parent()?) {
            // The kernel asks for another try if anything was renamed while it followed a `..`.
            Err(Errno::AGAIN) => continue,
            handle => handle.ok()?,
        };
        let folder = std::fs::read_link(format!("/proc/self/fd/{}", handle.as_raw_fd())).ok()?;
        match follows.then(|| rustix::fs::readlinkat(&handle, name, Vec::new()).ok()).flatten() {
            Some(target) => path = folder.join(OsStr::from_bytes(target.as_bytes())),
            None => return Some(folder.join(name)),
        }
    }
    None
}

fn judge(sight: &Sight, real: &Path) -> Reached {
    let Some(path) = sight.gate.path_of(&real.to_string_lossy()) else { return Reached::Elsewhere };
    let root = WorkPath::root(path.mount());
    let is_nameable = |name: &&str| is_spellable(name) && (real.to_str().is_some() || !name.contains('\u{fffd}'));
    if !path.rel().segments().all(|name| is_nameable(&name)) {
        let nearest = path.rel().segments().take_while(is_nameable).fold(root, |above, name| above.join(name));
        return Reached::Outsider(real.to_owned(), nearest);
    }
    match sight.probe(&path) {
        Ok(Probe::At(place) | Probe::Alias(place)) => Reached::Place(Box::new(place)),
        Ok(Probe::Inert) => Reached::Outsider(real.to_owned(), root),
        _ => Reached::Elsewhere,
    }
}
