//! Where each of the store's files lies, and how one is written whole.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::disk;

pub const FORMAT: u32 = 1;
pub const FORMAT_FILE: &str = "mountkeep-format";
pub const LOCAL: &str = "mountkeep-local";

#[derive(Clone)]
pub struct Layout {
    root: PathBuf,
    temp: PathBuf,
}

impl Layout {
    pub fn new(root: PathBuf) -> Layout {
        Layout { temp: root.join(LOCAL).join("tmp"), root }
    }

    /// For work that is done without the lock.
    pub fn with_temp(&self, temp: PathBuf) -> Layout {
        Layout { root: self.root.clone(), temp }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn local(&self, name: &str) -> PathBuf {
        self.root.join(LOCAL).join(name)
    }

    pub fn packs(&self) -> PathBuf {
        self.root.join("objects").join("pack")
    }

    pub fn journal(&self) -> PathBuf {
        self.local("journal")
    }

    /// Only the lock's holder writes here, so whatever a new holder finds is a leftover.
    pub fn temp(&self) -> PathBuf {
        self.temp.clone()
    }

    pub fn create_temp(&self) -> io::Result<(File, Temp)> {
        let temp = Temp(self.temp().join(unique_name()));
        Ok((File::create_new(&temp.0)?, temp))
    }

    pub fn write_temp(&self, bytes: &[u8], sync: bool) -> io::Result<Temp> {
        let (mut file, temp) = self.create_temp()?;
        file.write_all(bytes)?;
        settle(&file, bytes.len(), sync).map(|()| temp)
    }

    /// The store's random name, and the path at which the store was last opened.
    fn home(&self) -> Option<(String, PathBuf)> {
        let text = fs::read_to_string(self.local("home")).ok()?;
        text.split_once(' ').map(|(name, path)| (name.to_owned(), path.into()))
    }

    /// Whether this store is a copy of one that is still in its place. A store that was moved is no copy.
    pub fn is_copy(&self) -> bool {
        let Some((name, original)) = self.home().map(|(name, path)| (name, Layout::new(path))) else { return false };
        // Two paths may lead to one store, even with different device numbers. So make a file here,
        // and see if it shows there.
        let is_elsewhere = |(_, sign): (File, Temp)| {
            sign.path().file_name().is_some_and(|name| matches!(original.temp().join(name).try_exists(), Ok(false)))
        };
        original.root != self.root
            && original.home().is_some_and(|(other, _)| other == name)
            && self.create_temp().is_ok_and(is_elsewhere)
    }

    pub fn record_home(&self) -> io::Result<()> {
        if self.home().is_some_and(|(_, path)| path == self.root) {
            return Ok(());
        }
        self.replace(&self.local("home"), format!("{} {}", unique_name(), self.root.to_string_lossy()).as_bytes())
    }

    /// After any crash the file is the old one or the new one.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.write_temp(bytes, true)?.rename(path)?;
        disk::sync_directory(path.parent().unwrap_or(&self.root))
    }
}

/// Removed when dropped, unless it was renamed.
pub struct Temp(PathBuf);

impl Temp {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn rename(mut self, to: &Path) -> io::Result<()> {
        disk::replace_file(&self.0, to)?;
        self.0.clear();
        Ok(())
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        if !self.0.as_os_str().is_empty() {
            _ = fs::remove_file(&self.0);
        }
    }
}

/// Without `sync`, a large file is only sent on its way, so that little is left to wait for when it is synced later.
pub fn settle(file: &File, size: usize, sync: bool) -> io::Result<()> {
    if !sync && size > 1 << 20 {
        disk::start_writeback(file);
    }
    if sync { disk::sync_content(file) } else { Ok(()) }
}

/// Sixteen hex digits that no other call, in any process, is likely to give.
pub fn unique_name() -> String {
    format!("{:016x}", RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now())))
}

pub fn names_in(dir: &Path) -> io::Result<Vec<String>> {
    match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect(),
    }
}

pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some),
    }
}

/// All are sent on their way before any is waited for, so that the disk takes them together.
pub fn sync_files(paths: &[PathBuf]) -> io::Result<()> {
    paths.iter().flat_map(File::open).for_each(|file| disk::start_writeback(&file));
    paths.iter().try_for_each(|path| sync_file(path))
}

pub fn sync_file(path: &Path) -> io::Result<()> {
    // Windows flushes only a handle that may write, and Unix may refuse that for git's read-only files.
    File::options().read(true).write(cfg!(windows)).open(path)?.sync_data()
}
