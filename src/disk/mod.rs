//! Handles on directories, and all that differs between operating systems.
//!
//! Nothing here follows a link: a name is opened beneath a handle, so a check and a use see the same directory.
//! Following links is the gate's job, since only it knows the rules.

mod copy;
#[cfg(target_os = "linux")]
mod linux;
mod locks;
#[cfg(all(unix, not(target_os = "linux")))]
mod macos;
mod spelling;
#[cfg(all(test, unix))]
mod tests;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub use copy::{Copier, finish_file, remove_tree};
#[cfg(target_os = "linux")]
use linux as native;
#[cfg(target_os = "linux")]
pub use linux::{attributes_of, restore_attributes};
pub use locks::{Reader, close_unlocked_files};
#[cfg(all(unix, not(target_os = "linux")))]
use macos as native;
pub use native::{EVENTS_ARE_ORDERED, copy_attributes, start_writeback};
pub use spelling::{real_path, real_path_so_far};
pub use system::{
    Dir, adopt_attributes, canonicalize, create_private_dir, default_file_mode, host_form, is_link_refusal,
    may_give_away, meta_at, meta_of, read_at, remove_mapped, replace_file, slashed, split_path, state_directory,
    sync_directory, write_at,
};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use {windows as native, windows as system};

/// Who keeps a path of several names beneath its handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Resolver {
    /// `openat2`, in one call.
    Kernel,
    /// One name at a time.
    Handles,
}

impl Resolver {
    pub fn best() -> Resolver {
        static BEST: LazyLock<Resolver> = LazyLock::new(|| {
            let forced = std::env::var_os("MOUNTKEEP_RESOLVER").is_some_and(|name| name == "handles");
            if !forced && native::kernel_resolves() { Resolver::Kernel } else { Resolver::Handles }
        });
        *BEST
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Dir,
    Link,
    /// A FIFO, a socket or a device.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meta {
    pub kind: Kind,
    pub size: u64,
    /// Permission bits only.
    pub mode: u32,
    pub mtime_ns: i64,
    pub ctime_ns: i64,
    pub inode: u64,
    pub owner: (u32, u32),
}

impl Meta {
    /// Whether a file about to be read is old enough that any later write will change its times. Git's rule.
    pub fn is_settled(&self) -> bool {
        self.was_settled_at(std::time::UNIX_EPOCH.elapsed().map_or(0, |now| now.as_millis() as u64))
    }

    pub fn was_settled_at(&self, time_ms: u64) -> bool {
        // Longer than a tick of the clock that stamps files, or than FAT's two seconds where times have no fraction.
        const FINE_MARGIN_NS: i64 = 25_000_000;
        const COARSE_MARGIN_NS: i64 = 2_100_000_000;
        let latest = self.mtime_ns.max(self.ctime_ns);
        let margin = if latest % 1_000_000_000 == 0 { COARSE_MARGIN_NS } else { FINE_MARGIN_NS };
        latest.saturating_add(margin) < (time_ms as i64).saturating_mul(1_000_000)
    }
}

/// Which directory this is, by whatever name it was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    device: u64,
    inode: u64,
    /// Tells a new directory from a deleted one whose inode number it was given.
    born_ns: Option<i64>,
}

impl Identity {
    /// Whether it can still be trusted once nothing proves that the directory exists.
    pub fn is_lasting(&self) -> bool {
        self.born_ns.is_some() || cfg!(windows)
    }

    pub fn is_on_disk_of(&self, other: &Identity) -> bool {
        self.device == other.device
    }
}

/// A file's POSIX ACL and its user's extended attributes, by name.
pub type Attributes = std::collections::BTreeMap<String, Vec<u8>>;

/// Only Linux keeps an ACL in the same form as other attributes.
#[cfg(not(target_os = "linux"))]
pub fn attributes_of(_: &File) -> Attributes {
    Attributes::new()
}

#[cfg(not(target_os = "linux"))]
pub fn restore_attributes(_: &File, _: &Attributes) {}

pub struct DirEntry {
    /// None for a name that is not Unicode.
    pub name: Option<String>,
    /// The raw name, exactly when `name` is None.
    pub odd_name: Option<OsString>,
    pub kind: Kind,
}

impl DirEntry {
    fn new(raw_name: OsString, kind: Kind) -> DirEntry {
        match raw_name.into_string() {
            Ok(name) => DirEntry { name: Some(name), odd_name: None, kind },
            Err(raw_name) => DirEntry { name: None, odd_name: Some(raw_name), kind },
        }
    }
}

impl Dir {
    /// Opens an absolute path that has no link in it.
    pub fn open_real(path: &str) -> io::Result<Dir> {
        #[cfg(target_os = "linux")]
        if Resolver::best() == Resolver::Kernel
            && let Some(dir) = native::open_absolute(path)
        {
            return Ok(dir);
        }
        let (top, names) = split_path(path);
        Dir::open_top(top.ok_or(io::ErrorKind::InvalidInput)?)?.open_beneath(&names.join("/"))
    }

    /// Opens a directory any number of names down, through no link.
    pub fn open_beneath(&self, path: &str) -> io::Result<Dir> {
        self.open_beneath_with(Resolver::best(), path)
    }

    fn open_beneath_with(&self, resolver: Resolver, path: &str) -> io::Result<Dir> {
        if path.is_empty() {
            return Ok(self.clone());
        }
        if path.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        match resolver {
            Resolver::Kernel => native::open_by_kernel(self, path),
            Resolver::Handles => path.split('/').try_fold(self.clone(), |dir, name| dir.open_child(name)),
        }
    }

    /// What is at `name`, with absence as a value.
    pub fn find(&self, name: &str) -> io::Result<Option<Meta>> {
        match self.stat(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// The whole of a regular file, and None if nothing is there. Nothing else is opened, and no link is followed.
    pub fn read_regular(&self, name: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        match self.find(name)? {
            None => return Ok(None),
            Some(meta) if meta.kind != Kind::File => return Err(io::Error::other("it is not a regular file")),
            Some(_) => {}
        }
        let (file, meta) = self.open_file(name)?;
        read_whole(&file, meta.size, limit)?.map(Some).ok_or(io::ErrorKind::FileTooLarge.into())
    }

    /// Removes a file or link that may be gone already.
    pub fn clear(&self, name: &str) -> io::Result<()> {
        match self.remove_file(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

/// The whole of `file`, or None once it proves longer than `limit`. `size` is what it was a moment ago.
pub fn read_whole(mut file: &File, size: u64, limit: u64) -> io::Result<Option<Vec<u8>>> {
    const SMALL_FILE: u64 = 64 << 10;
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize + 1)?;
    if (1..SMALL_FILE).contains(&size) {
        bytes.resize(size as usize + 1, 0);
        let count = file.read(&mut bytes).unwrap_or(0);
        bytes.truncate(count);
        // Being given just the known size, when more was asked for, shows the end without another call.
        if count as u64 == size {
            return Ok(Some(bytes));
        }
    }
    file.take(limit.saturating_add(1) - bytes.len() as u64).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

/// Whether a failure means that the name holds something else than it did a moment ago.
pub fn is_race(error: &io::Error) -> bool {
    is_link_refusal(error) || matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
