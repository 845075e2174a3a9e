//! Reading a file without harm to the POSIX locks that the host's process holds on it, as SQLite's do.
//!
//! Closing any descriptor of a file drops all of its process's locks on that file. So a descriptor of a file that is
//! seen to be locked is never closed while it is. It is parked, and serves the next read too.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::lock_types::{FileId, Lock};
use super::{Dir, Kind, Meta, system};

/// With more parked descriptors than this, those that are not locked at the moment are closed.
const MAX_PARKED: usize = 64;
const SQLITE_MAGIC: &[u8; 16] = b"SQLite format 3\0";
pub const SQLITE_COMPANIONS: [&str; 3] = ["-wal", "-shm", "-journal"];

/// By device and inode. Locks belong to the process, so this does too.
static PARKED: Mutex<Vec<(FileId, File)>> = Mutex::new(Vec::new());
static ANY_PARKED: AtomicBool = AtomicBool::new(false);

/// A file that is open for reading.
#[derive(Debug)]
pub struct Reader {
    /// None only while it is dropped.
    file: Option<File>,
    /// A program that has locked a file will do so again, perhaps between our check and our closing it.
    was_locked: bool,
}

impl Dir {
    /// Opens without blocking on a FIFO. The caller checks the kind in the [`Meta`], which is the open file's own.
    pub fn open_file(&self, name: &str) -> io::Result<(Reader, Meta)> {
        if let Some(mut file) = ANY_PARKED.load(Relaxed).then(|| unpark(system::file_id_at(self, name)?)).flatten() {
            let meta = file.rewind().and_then(|()| super::meta_of(&file));
            let reader = Reader { file: Some(file), was_locked: true };
            return Ok((reader, meta?));
        }
        let (file, meta) = self.open_for_reading(name)?;
        Ok((Reader { file: Some(file), was_locked: false }, meta))
    }

    /// Whether `file`, at `name`, belongs to a database that some program is using. A copy of it may not be whole.
    pub fn is_live_database(&self, name: &str, file: &Reader) -> bool {
        let database = SQLITE_COMPANIONS.iter().find_map(|ending| name.strip_suffix(ending));
        let is_file = |name: &&str| self.stat(name).is_ok_and(|meta| meta.kind == Kind::File);
        match database.filter(is_file).and_then(|name| self.open_file(name).ok()) {
            Some((database, _)) => database.is_in_use(),
            None => file.is_in_use(),
        }
    }
}

impl Reader {
    /// Between transactions SQLite holds no lock, but it still writes to the very file that it opened.
    pub fn is_open_database(&self) -> bool {
        let mut head = [0; SQLITE_MAGIC.len()];
        super::read_at(self, &mut head, 0).is_ok() && &head == SQLITE_MAGIC && self.is_open_for_writing()
    }

    /// By any process. Only Linux can tell.
    pub fn is_open_for_writing(&self) -> bool {
        is_open_for_writing(self)
    }

    /// SQLite holds only a shared lock while its latest rows are in its log. An empty file has nothing to tear.
    fn is_in_use(&self) -> bool {
        let Some(lock) = system::lock_on(self) else { return false };
        let mut head = [0; SQLITE_MAGIC.len()];
        let length = super::read_at(self, &mut head, 0).unwrap_or(0);
        &head == SQLITE_MAGIC || (lock == Lock::Exclusive && length > 0)
    }
}

#[cfg(target_os = "linux")]
use super::linux::is_open_for_writing;

/// macOS has no way to ask. Windows refuses by itself to replace a database that is open.
#[cfg(not(target_os = "linux"))]
fn is_open_for_writing(_: &File) -> bool {
    false
}

fn unpark(id: FileId) -> Option<File> {
    let mut parked = PARKED.lock();
    let at = parked.iter().position(|(other, _)| *other == id)?;
    Some(parked.swap_remove(at).1)
}

/// Lets go of the parked files that nobody has locked now.
pub fn close_unlocked_files() {
    PARKED.lock().retain(|(_, file)| system::lock_on(file).is_some());
}

impl Drop for Reader {
    fn drop(&mut self) {
        // The kernel tells of one lock only, so another process's may hide the host's.
        let Some(file) = self.file.take().filter(|file| self.was_locked || system::lock_on(file).is_some()) else {
            return;
        };
        if PARKED.lock().len() >= MAX_PARKED {
            close_unlocked_files();
        }
        PARKED.lock().extend(system::file_id(&file).map(|id| (id, file)));
        ANY_PARKED.store(true, Relaxed);
    }
}

impl std::ops::Deref for Reader {
    type Target = File;

    fn deref(&self) -> &File {
        self.file.as_ref().expect("it is taken only when the reader is dropped")
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&**self).read(buffer)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        (&**self).seek(to)
    }
}
