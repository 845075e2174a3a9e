//! What /proc tells of a traced tree. The trace hears of a call before it happens, and not of its end.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::path::DecInt;

use crate::disk::{number_in_stat, proc_entries, written_through};

/// The kernel only estimates how a thread's time divides between its own code and system calls.
const TELLING_TICKS: u64 = 3;

/// A thread, with the number of the system call at which it was stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Thread {
    pub id: u32,
    pub(super) call: i32,
}

/// By which a process holds a file open for writing.
#[derive(Clone)]
pub struct Descriptor {
    link: PathBuf,
    pub inode: u64,
}

/// Keeps the last thread's folder of descriptors open, since finding it is much of the cost of reading a link there.
#[derive(Default)]
pub(super) struct Descriptors(Cell<Option<(u32, OwnedFd)>>);

/// The descendants of a supervisor.
pub struct Processes(pub(super) u32);

impl Thread {
    /// False while it waits in the same kind of call, since that may still be this one. If it is running, only time
    /// spent in its own code tells, and `first_ticks` keeps how much that was when this was first asked.
    pub fn is_past_its_call(&self, first_ticks: &Cell<Option<u64>>) -> bool {
        let Ok(state) = fs::read_to_string(format!("/proc/{}/syscall", self.id)) else { return true };
        if let Some(now) = state.split_whitespace().next().and_then(|number| number.parse::<i32>().ok()) {
            return now != self.call;
        }
        let ticks = self.user_ticks();
        first_ticks.set(first_ticks.get().or(ticks));
        first_ticks.get().zip(ticks).is_some_and(|(first, now)| now >= first + TELLING_TICKS)
    }

    fn user_ticks(&self) -> Option<u64> {
        const PLACE_AFTER_NAME: usize = 11;
        number_in_stat(self.id, PLACE_AFTER_NAME)
    }
}

impl Descriptor {
    fn at(link: PathBuf) -> Option<Descriptor> {
        Some(Descriptor { inode: written_through(&link)?, link })
    }

    pub fn is_still_open(&self) -> bool {
        written_through(&self.link) == Some(self.inode)
    }
}

impl Descriptors {
    pub fn path_of(&self, thread: u32, descriptor: i32) -> io::Result<PathBuf> {
        let read = |folder: OwnedFd| {
            let path = rustix::fs::readlinkat(&folder, DecInt::new(descriptor), Vec::new())?;
            self.0.set(Some((thread, folder)));
            Ok(OsString::from_vec(path.into_bytes()).into())
        };
        // The handle fails once its thread has ended, and the id may be another's by now.
        let known = self.0.take().filter(|(id, _)| *id == thread).and_then(|(_, folder)| read(folder).ok());
        let open = || rustix::fs::open(format!("/proc/{thread}/fd"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        known.map_or_else(|| read(open()?), Ok)
    }
}

impl Processes {
    pub fn supervisor(&self) -> u32 {
        self.0
    }

    /// Those of the wanted files that are open for writing. `known` are for a kernel that does not list children.
    pub fn open_for_writing(
        &self,
        known: impl Iterator<Item = u32>,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Vec<(PathBuf, Descriptor)> {
        let mut waiting: Vec<u32> = known.chain([self.0]).collect();
        let mut visited = BTreeSet::new();
        let mut open = Vec::new();
        while let Some(process) = waiting.pop() {
            if !visited.insert(process) {
                continue;
            }
            // Its files before its children: a shell closes a file once it has started the child that inherits it.
            for link in proc_entries(format!("/proc/{process}/fd").as_ref()) {
                let file = fs::read_link(&link).ok().filter(|file| is_wanted(file));
                open.extend(file.and_then(|file| Some((file, Descriptor::at(link)?))));
            }
            for thread in proc_entries(format!("/proc/{process}/task").as_ref()) {
                visited.extend(thread.file_name().and_then(|name| name.to_str()?.parse::<u32>().ok()));
                let children = fs::read_to_string(thread.join("children")).unwrap_or_default();
                waiting.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
            }
        }
        open
    }
}
