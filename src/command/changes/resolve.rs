//! From a path as a program spelled it to the place that its call will reach. A sandbox shows each mount at the
//! host's own path.

use std::ffi::OsStr;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::sight::Sight;
use crate::boundary::{Place, Probe};
use crate::command::process::trace::Target;
use crate::path::{WorkPath, is_spellable};

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

pub enum Reached {
    Place(Box<Place>),
    /// In a mount's folder, but nothing that the mount holds. With the nearest folder that has a workspace path.
    Outsider(PathBuf, WorkPath),
    Elsewhere,
}

pub fn resolve(sight: &Sight, Target { path, follows, thread }: &Target) -> Reached {
    // Nearly every path is plain, and the gate proves that in one step.
    let is_plain = !path.components().any(|part| part == Component::ParentDir);
    if let Some(Reached::Place(place)) = is_plain.then(|| judge(sight, &path.components().collect::<PathBuf>()))
        && !(*follows && place.is_link())
    {
        return Reached::Place(place);
    }
    real_path(path, *follows, *thread).map_or(Reached::Elsewhere, |real| judge(sight, &real))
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
