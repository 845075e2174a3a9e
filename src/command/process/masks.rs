//! Mounts that the host adds to a sandbox after bubblewrap has built it, and before the program starts.
//!
//! bubblewrap would make a file in the mount for a mask whose own file has just gone, and it reads the whole mount
//! table again for each mask.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::CWD;
use rustix::io::Errno;
use rustix::mount::{self, FsMountFlags, FsOpenFlags, MountAttrFlags, OpenTreeFlags};
use rustix::process::Pid;

use crate::namespaces::{Namespace, attach, open_place, run_apart};

const POLL: Duration = Duration::from_micros(50);
const LONGEST_SETUP: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mask {
    /// A mount point cannot be renamed.
    Pin,
    ReadOnly,
    /// `/dev/null` without device access, so opening it is denied.
    HideFile,
    HideFolder,
    /// A part of a fork's overlay, which the host's own mount table does not show.
    Layer {
        is_writable: bool,
    },
}

/// Outermost first.
pub type Places = Arc<[(CString, Mask)]>;

/// One stage's. bubblewrap writes its child's id to `info`, and that child waits for a byte from `release`.
pub struct Masks {
    pub places: Places,
    /// For each place that is a [`Mask::Layer`], the mount to put on it.
    pub layers: Vec<Option<OwnedFd>>,
    pub info: PipeReader,
    /// Open for reading and writing. So the child holds both ends, and does not go on if the host dies.
    pub release: Arc<OwnedFd>,
}

impl Masks {
    /// Does nothing if bubblewrap has failed, which its own output then explains.
    pub fn apply(self) -> io::Result<()> {
        let info = serde_json::Deserializer::from_reader(io::BufReader::new(self.info))
            .into_iter::<serde_json::Value>()
            .next();
        let Some(child) = info.and_then(|info| Pid::from_raw(info.ok()?["child-pid"].as_i64()? as i32)) else {
            return Ok(());
        };
        let mounts =
            wait_for_setup(child).and_then(|()| Namespace::open(&format!("/proc/{}/ns/mnt", child.as_raw_pid())));
        match mounts {
            Err(error) if matches!(error.raw_os_error(), Some(libc::ESRCH | libc::ENOENT)) => return Ok(()),
            mounts => mount_in(&mounts?, &self.places, &self.layers)?,
        }
        File::from(self.release.try_clone()?).write_all(b"\n")
    }
}

/// The child gives up its capabilities once it has mounted all and changed its root.
fn wait_for_setup(child: Pid) -> io::Result<()> {
    let began = Instant::now();
    while !rustix::thread::capabilities(Some(child))?.effective.is_empty() {
        if began.elapsed() > LONGEST_SETUP {
            return Err(io::ErrorKind::TimedOut.into());
        }
        // One that has died keeps its capabilities until it is reaped, but not its root.
        std::fs::read_link(format!("/proc/{}/root", child.as_raw_pid()))
            .map(drop)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Err(error) } else { Ok(()) })?;
        std::thread::sleep(POLL.max(began.elapsed() / 20));
    }
    Ok(())
}

fn mount_in(mounts: &Namespace, places: &[(CString, Mask)], layers: &[Option<OwnedFd>]) -> io::Result<()> {
    run_apart(|| {
        mounts.enter()?;
        // A missing place is skipped, so this must be the finished sandbox.
        rustix::fs::stat(c"/dev/null")?;
        places.iter().zip(layers).try_for_each(|((path, mask), layer)| match cover(path, *mask, layer.as_ref()) {
            Err(Errno::NOENT) => Ok(()),
            covered => covered,
        })
    })
}

fn cover(path: &CString, mask: Mask, layer: Option<&OwnedFd>) -> rustix::io::Result<()> {
    let place = open_place(path)?;
    let cloning = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    let sealed =
        MountAttrFlags::MOUNT_ATTR_RDONLY | MountAttrFlags::MOUNT_ATTR_NODEV | MountAttrFlags::MOUNT_ATTR_NOSUID;
    let cover = match mask {
        Mask::Pin | Mask::ReadOnly => {
            mount::open_tree(&place, c"", cloning | OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::AT_RECURSIVE)?
        }
        Mask::Layer { .. } => rustix::io::fcntl_dupfd_cloexec(layer.ok_or(Errno::INVAL)?, 0)?,
        Mask::HideFile => mount::open_tree(CWD, c"/dev/null", cloning)?,
        Mask::HideFolder => {
            let empty = mount::fsopen(c"tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
            mount::fsconfig_create(&empty)?;
            mount::fsmount(&empty, FsMountFlags::FSMOUNT_CLOEXEC, sealed)?
        }
    };
    if !matches!(mask, Mask::Pin | Mask::Layer { is_writable: true }) {
        set_attributes(&cover, sealed)?;
    }
    attach(&cover, &place)
}

fn set_attributes(mount: &OwnedFd, attributes: MountAttrFlags) -> rustix::io::Result<()> {
    // A `struct mount_attr`, whose first field has the attributes to set.
    let change = [u64::from(attributes.bits()), 0, 0, 0];
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: the kernel reads the empty path, and as much of `change` as it has.
    match unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    } {
        0 => Ok(()),
        _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
    }
}
