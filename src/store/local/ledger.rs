//! A file of JSON lines that several processes add to and follow, with no lock.

use std::fs::File;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::boundary::Place;
use crate::disk::{self, Meta};

pub struct Ledger<Entry> {
    file: File,
    read_to: u64,
    entry: PhantomData<fn(Entry)>,
}

/// Enough of a file's stat data to notice that it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, i64, u64, u32);

impl Stamp {
    /// No file has it.
    pub const UNKNOWN: Stamp = Stamp(u64::MAX, 0, 0, 0);

    /// Differs after any change but to its count of names, which the trash itself changes.
    pub fn of_file(meta: &Meta) -> Stamp {
        Stamp(meta.size, meta.mtime_ns, meta.inode, meta.mode)
    }

    /// Stays the same when the file goes to the trash and comes back.
    pub fn of_content(meta: &Meta) -> Stamp {
        Stamp(meta.size, meta.mtime_ns, 0, 0)
    }

    /// The same for what a place holds. None for a folder or nothing.
    pub fn of_place(place: &Place) -> Option<Stamp> {
        let target = place.is_link().then(|| place.link_target().ok()).flatten();
        target.map(|target| Stamp::of_link(&target)).or(place.leaf().as_ref().map(Stamp::of_content))
    }

    /// A link that comes back does not get its time again.
    pub fn of_link(target: &[u8]) -> Stamp {
        Stamp(target.len() as u64, 0, 0, crc32fast::hash(target))
    }
}

impl<Entry: Serialize + DeserializeOwned> Ledger<Entry> {
    pub fn open(path: &Path, creates: bool) -> io::Result<Ledger<Entry>> {
        let file = File::options().read(true).append(true).create(creates).open(path)?;
        Ok(Ledger { file, read_to: 0, entry: PhantomData })
    }

    /// One write, so that other writers' lines do not fall inside these. It starts on a new line, so that one which a
    /// full disk tore spoils no other.
    pub fn add(&self, entries: &[Entry]) -> io::Result<()> {
        let mut bytes = vec![b'\n'];
        for entry in entries {
            serde_json::to_writer(&mut bytes, entry)?;
            bytes.push(b'\n');
        }
        if entries.is_empty() { Ok(()) } else { (&self.file).write_all(&bytes) }
    }

    /// The entries since this was last asked, by any writer.
    pub fn news(&mut self) -> io::Result<Vec<Entry>> {
        let (entries, read_to) = self.read_from(self.read_to)?;
        self.read_to = read_to;
        Ok(entries)
    }

    pub fn whole(&self) -> io::Result<Vec<Entry>> {
        self.read_from(0).map(|(entries, _)| entries)
    }

    /// Also gives where the last whole line ends.
    fn read_from(&self, start: u64) -> io::Result<(Vec<Entry>, u64)> {
        let mut bytes = vec![0; self.file.metadata()?.len().saturating_sub(start) as usize];
        let length = disk::read_at(&self.file, &mut bytes, start)?;
        bytes.truncate(memchr::memrchr(b'\n', &bytes[..length]).map_or(0, |last| last + 1));
        let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
        Ok((lines.filter_map(|line| serde_json::from_slice(line).ok()).collect(), start + bytes.len() as u64))
    }

    pub fn last_written_ms(&self) -> u64 {
        let since_epoch = self
            .file
            .metadata()
            .and_then(|meta| meta.modified())
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        since_epoch.map_or(0, |time| time.as_millis() as u64)
    }
}
