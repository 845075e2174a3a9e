//! A mount table of our own. An overlay can be mounted only once, so it is mounted here, and everyone else borrows it.

use std::ffi::{CStr, CString};
use std::fs;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::child::run_apart;
use super::namespace::{Namespace, while_shell_waits};
use crate::disk::Dir;

pub struct MountTable {
    pub namespace: Namespace,
    /// Its `/`. Whatever is opened beneath this is seen with its mounts.
    root: Dir,
}

impl MountTable {
    /// A copy of the host's. A program makes it, because a host that has changed its user may not set up its own.
    pub fn new() -> io::Result<MountTable> {
        let is_root = geteuid().is_root();
        let flags = if is_root { UnshareFlags::NEWNS } else { UnshareFlags::NEWUSER | UnshareFlags::NEWNS };
        let leave = move || {
            // SAFETY: this does not unshare the table of descriptors.
            unsafe { unshare_unsafe(flags) }?;
            // Without this, what root mounts in the new table would show in the host's table too.
            Ok(mount::mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
        };
        let mut maker = Command::new("/bin/sh");
        // SAFETY: `leave` makes system calls only.
        unsafe { maker.pre_exec(leave) };
        let to_itself = |id: u32| format!("{id} {id} 1");
        let maps = [
            ("setgroups", "deny".to_owned()),
            ("uid_map", to_itself(geteuid().as_raw())),
            ("gid_map", to_itself(getegid().as_raw())),
        ];
        let open = |process: &str| {
            maps.iter()
                .filter(|_| !is_root)
                .try_for_each(|(name, text)| fs::write(format!("{process}/{name}"), text))?;
            Namespace::open(&format!("{process}/ns/mnt"))
        };
        MountTable::of(while_shell_waits(&mut maker, open)?)
    }

    pub fn of(namespace: Namespace) -> io::Result<MountTable> {
        let root = run_apart(|| namespace.enter().and_then(|()| open_place(c"/")))?;
        Ok(MountTable { namespace, root: Dir::from_fd(root) })
    }

    pub fn root(&self) -> &Dir {
        &self.root
    }

    /// A path by which this process sees what the table has at `real`.
    pub fn path_from_outside(&self, real: &Path) -> PathBuf {
        Path::new(&name_of(&self.root)).join(real.strip_prefix("/").unwrap_or(real))
    }

    /// An overlay that has no place yet. Its folders are real paths.
    pub fn overlay(&self, [lower, upper, work]: [&str; 3]) -> io::Result<OwnedFd> {
        let folders = [self.open(lower)?, self.open(upper)?, self.open(work)?];
        // By their handles, since a comma or a colon in a path would be read as the start of another.
        let names: Vec<CString> = folders.iter().map(|it| CString::new(name_of(it))).collect::<Result<_, _>>()?;
        self.inside(|| {
            let overlay = mount::fsopen(c"overlay", FsOpenFlags::FSOPEN_CLOEXEC)?;
            for (option, name) in [c"lowerdir", c"upperdir", c"workdir"].into_iter().zip(&names) {
                mount::fsconfig_set_string(&overlay, option, name.as_c_str())?;
            }
            mount::fsconfig_set_flag(&overlay, c"userxattr")?;
            // Without `volatile`, unmounting the overlay would sync the whole disk.
            mount::fsconfig_set_flag(&overlay, c"volatile")?;
            mount::fsconfig_create(&overlay)?;
            let attributes = MountAttrFlags::MOUNT_ATTR_NODEV | MountAttrFlags::MOUNT_ATTR_NOSUID;
            mount::fsmount(&overlay, FsMountFlags::FSMOUNT_CLOEXEC, attributes)
        })
    }

    pub fn place(&self, overlay: &OwnedFd, real: &str) -> io::Result<()> {
        let folder = self.open(real)?;
        self.inside(|| attach(overlay, &folder))
    }

    /// What it shows at `real`, as a mount that another table can take.
    pub fn lend(&self, real: &Path) -> io::Result<OwnedFd> {
        let path = CString::new(real.as_os_str().as_bytes())?;
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_EMPTY_PATH;
        self.inside(|| mount::open_tree(open_place(&path)?, c"", flags))
    }

    fn open(&self, real: &str) -> io::Result<Dir> {
        self.root.open_beneath(real.trim_start_matches('/'))
    }

    fn inside<T>(&self, work: impl Fn() -> rustix::io::Result<T>) -> io::Result<T> {
        run_apart(|| self.namespace.enter().and_then(|()| work()))
    }
}

fn name_of(folder: &Dir) -> String {
    format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd())
}

/// Through no link.
pub fn open_place(path: &CStr) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// Puts a mount that has no place yet on top of `place`.
pub fn attach(loose: impl AsFd, place: impl AsFd) -> rustix::io::Result<()> {
    let by_handles = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    mount::move_mount(loose, c"", place, c"", by_handles)
}
