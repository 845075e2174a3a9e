//! File locks, which the kernel releases when their holder dies: one for changes, one for each open workspace.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::disk;
use crate::error::{Code, Result};
use crate::store::errors::store_io;
use crate::store::layout::{self, Layout};
use crate::task::Task;

pub struct LockFile {
    file: File,
    /// Holds the process id. It is a separate file, because Windows lets nobody else read a locked one.
    holder: File,
    /// Since when another process has kept it from us. Calls that queue here share that wait.
    busy_since: Option<Instant>,
}

impl LockFile {
    pub fn new(layout: &Layout) -> io::Result<LockFile> {
        Ok(LockFile { file: open(&layout.local("lock"))?, holder: open(&layout.local("holder"))?, busy_since: None })
    }

    pub fn acquire(&mut self, timeout: Duration, task: &Task) -> Result<()> {
        let mut pause = Duration::from_micros(100);
        loop {
            match self.file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(store_io(error)),
                Err(TryLockError::WouldBlock) => task.check()?,
            }
            if task.asked_at.max(*self.busy_since.get_or_insert_with(Instant::now)).elapsed() >= timeout {
                return Err(Code::StoreBusy.error(format!(
                    "Process {} has held the store's lock for over {} ms. Try again, or raise `lockTimeoutMs`.",
                    self.holder_pid(),
                    timeout.as_millis()
                )));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(4));
        }
        self.busy_since = None;
        // Only for the message above, so a full disk may refuse it.
        _ = disk::write_at(&self.holder, format!("{:<10}\n", std::process::id()).as_bytes(), 0);
        Ok(())
    }

    fn holder_pid(&self) -> String {
        let mut bytes = [b' '; 10];
        _ = disk::read_at(&self.holder, &mut bytes, 0);
        String::from_utf8_lossy(&bytes).trim().to_owned()
    }

    pub fn release(&self) {
        _ = self.file.unlock();
    }
}

/// Shows that a workspace has the store open. Made and counted only under the [`LockFile`].
pub struct Presence {
    path: PathBuf,
    _locked: File,
}

impl Presence {
    pub fn announce(layout: &Layout) -> io::Result<Presence> {
        let path = layout.local("open").join(format!("{}-{}", std::process::id(), layout::unique_name()));
        let file = open(&path)?;
        file.try_lock()?;
        Ok(Presence { path, _locked: file })
    }

    pub fn sibling(&self, suffix: &str) -> PathBuf {
        self.path.with_extension(suffix)
    }

    /// The process ids of the other open workspaces. Clears away what dead ones left.
    pub fn others(&self) -> io::Result<Vec<String>> {
        let mut pids = Vec::new();
        for name in layout::names_in(self.path.parent().unwrap_or(&self.path))? {
            let path = self.path.with_file_name(&name);
            let owner = path.with_extension("");
            if owner == self.path {
                continue;
            }
            if !File::open(&owner).is_ok_and(|file| file.try_lock().is_err()) {
                _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            } else if owner == path {
                pids.extend(name.split('-').next().map(str::to_owned));
            }
        }
        Ok(pids)
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
