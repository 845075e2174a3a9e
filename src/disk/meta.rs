//! What a disk tells of a file or a directory, in the same form on every system.

use serde::{Deserialize, Serialize};

/// The clock that stamps files lags by up to this.
pub const CLOCK_TICK_MS: u64 = 10;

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
    /// How many hard links it has.
    pub names: u16,
}

impl Meta {
    pub fn has_other_names(&self) -> bool {
        self.kind == Kind::File && self.names > 1
    }

    /// Whether a file about to be read is old enough that any later write will change its times. Git has the same rule,
    /// for what it calls racy files.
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
    pub(super) device: u64,
    pub(super) inode: u64,
    /// Tells a new directory from a deleted one whose inode number it was given.
    pub(super) born_ns: Option<i64>,
}

impl Identity {
    /// Whether it still names only this directory after that is deleted, when its inode number may be used again.
    pub fn is_lasting(&self) -> bool {
        self.born_ns.is_some() || cfg!(windows)
    }

    /// None where the disk does not record it.
    pub fn born_ns(&self) -> Option<i64> {
        self.born_ns
    }

    pub fn is_on_disk_of(&self, other: &Identity) -> bool {
        self.device == other.device
    }
}
