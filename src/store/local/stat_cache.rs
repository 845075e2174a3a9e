//! The hash that each file had when its stat data was last seen. Only a cache: losing it costs a slower pass.

use std::path::PathBuf;

use crate::disk::Meta;
use crate::path::WorkPath;
use crate::store::aliases::ALIASES_REF;
use crate::store::git::Id;
use crate::store::layout::read_if_present;
use crate::store::writer::Writer;

const ID_BYTES: usize = 20;

/// Size, mtime, ctime and inode.
type Stamp = [u64; 4];

#[derive(Default)]
pub struct StatCache {
    entries: foldhash::HashMap<WorkPath, (Stamp, Id)>,
    is_loaded: bool,
    /// Entries changed since it was saved.
    unsaved: usize,
    /// Tells whether history has been purged since the entries were loaded.
    aliases: Option<Id>,
}

fn stamp(meta: &Meta) -> Stamp {
    [meta.size, meta.mtime_ns as u64, meta.ctime_ns as u64, meta.inode]
}

impl StatCache {
    pub fn get(&self, path: &WorkPath, meta: &Meta) -> Option<Id> {
        self.entries.get(path).filter(|(known, _)| *known == stamp(meta)).map(|(_, id)| *id)
    }

    pub fn put(&mut self, path: WorkPath, meta: &Meta, id: Id) {
        self.entries.insert(path, (stamp(meta), id));
        self.unsaved += 1;
    }

    pub fn put_all<'a>(&mut self, most: usize, entries: impl Iterator<Item = (WorkPath, &'a Meta, Id)>) {
        self.entries.reserve(most);
        entries.for_each(|(path, meta, id)| self.put(path, meta, id));
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn retain(&mut self, keep: impl Fn(&WorkPath) -> bool) {
        let before = self.entries.len();
        self.entries.retain(|path, _| keep(path));
        self.unsaved += before - self.entries.len();
    }

    pub fn unsaved(&self) -> usize {
        self.unsaved
    }

    fn file(writer: &Writer, checkout: &str) -> Option<PathBuf> {
        Some(writer.store.layout.local(&format!("stat-{}", Id::of_blob(checkout.as_bytes()).ok()?)))
    }

    /// Reads the saved entries, the first time it is called.
    pub fn load(&mut self, writer: &Writer, checkout: &str) {
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.aliases = writer.state().refs.get(ALIASES_REF).copied();
            let bytes = StatCache::file(writer, checkout).and_then(|file| read_if_present(&file).ok()?);
            self.entries.extend(bytes.and_then(|bytes| decode(&bytes)).unwrap_or_default());
        }
    }

    pub fn save(&mut self, writer: &Writer, checkout: &str) {
        if std::mem::take(&mut self.unsaved) == 0 {
            return;
        }
        if self.aliases != writer.state().refs.get(ALIASES_REF).copied() {
            // A name among them may be what another process has purged.
            *self = StatCache::default();
            return;
        }
        let mut bytes = Vec::with_capacity(self.entries.len() * 110);
        for (path, (stamp, id)) in &self.entries {
            stamp.iter().for_each(|field| bytes.extend(field.to_le_bytes()));
            bytes.extend(id.0.as_bytes());
            bytes.extend(path.as_str().as_bytes());
            bytes.push(0);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if let (Some(file), Ok(temp)) =
            (StatCache::file(writer, checkout), writer.store.layout.write_temp(&bytes, false))
        {
            _ = temp.rename(&file);
        }
    }

    pub fn remove(writer: &Writer, checkout: &str) {
        _ = StatCache::file(writer, checkout).map(std::fs::remove_file);
    }
}

fn decode(bytes: &[u8]) -> Option<Vec<(WorkPath, (Stamp, Id))>> {
    let (mut rest, checksum) = bytes.split_last_chunk()?;
    if crc32fast::hash(rest) != u32::from_le_bytes(*checksum) {
        return None;
    }
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (fields, after) = rest.split_first_chunk::<32>()?;
        let (id, after) = after.split_first_chunk::<ID_BYTES>()?;
        let (path, after) = after.split_at(memchr::memchr(0, after)?);
        let stamp = std::array::from_fn(|field| u64::from_le_bytes(fields.as_chunks().0[field]));
        entries.push((WorkPath::root(str::from_utf8(path).ok()?), (stamp, Id(gix::ObjectId::from(*id)))));
        rest = &after[1..];
    }
    Some(entries)
}
