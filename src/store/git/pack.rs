//! One git pack, read through gix.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::SystemTime;

use gix::objs::Kind;
use gix::odb::pack::cache::DecodeEntry;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::{self, Bundle};
use parking_lot::Mutex;

use super::id::{Id, SHA1};
use crate::error::{Error, Result};
use crate::store::errors::corrupt;
use crate::store::layout::Layout;

/// A damaged size must not become an allocation that aborts the host.
const MAX_OBJECT_BYTES: usize = 1 << 31;
const DELTA_CACHE_BYTES: usize = 32 << 20;
pub const INDEX_BYTES_PER_OBJECT: u64 = 28;

pub struct Pack {
    pub name: String,
    bundle: Bundle,
    /// As a change wrote it: quickly compressed, and with no deltas.
    pub is_fresh: bool,
    pub written_at: SystemTime,
    is_damaged: AtomicBool,
}

/// An object as it lies in its pack.
pub struct PackedObject<'a> {
    pub pack: &'a Pack,
    pub id: Id,
    pub header: Header,
    /// For a delta on an earlier entry.
    pub base: Option<Id>,
    /// Of what `compressed` holds, which for a delta is not the object.
    pub size: u64,
    pub compressed: &'a [u8],
}

/// What deltas were last resolved to, so that a chain is not applied again for each of its objects.
#[derive(Default)]
pub struct DeltaCache(Mutex<Option<MemoryCappedHashmap>>);

impl Pack {
    pub fn open(layout: &Layout, name: &str) -> Result<Pack> {
        let base = layout.packs().join(name);
        Pack::open_files(name, &base.with_extension("pack"), &base.with_extension("idx"))
    }

    pub(in crate::store) fn open_files(name: &str, data: &Path, index: &Path) -> Result<Pack> {
        static OPENED: AtomicU32 = AtomicU32::new(0);
        guarded(name, || {
            let mut pack = pack::data::File::at(data, SHA1)?.with_alloc_limit_bytes(Some(MAX_OBJECT_BYTES));
            // The cache's key. gix would take a checksum of the path, which two packs can share.
            pack.id = OPENED.fetch_add(1, Relaxed);
            let index = pack::index::File::at(index, SHA1)?;
            let first = pack.entry(HEADER_BYTES as u64).ok().map(|entry| entry.data_offset);
            let is_fresh = first.and_then(|at| pack.entry_slice(at..at + 2)) == Some(&QUICK_ZLIB_HEADER);
            Ok(Pack {
                name: name.to_owned(),
                is_fresh,
                written_at: data.metadata().and_then(|meta| meta.modified()).unwrap_or(SystemTime::UNIX_EPOCH),
                // Costs nothing to check, and catches any pack that was cut short.
                is_damaged: AtomicBool::new(pack.checksum() != index.pack_checksum()),
                bundle: Bundle { pack, index },
            })
        })
    }

    /// With its index.
    pub fn size(&self) -> u64 {
        self.bundle.pack.data_len() as u64 + 1072 + INDEX_BYTES_PER_OBJECT * self.object_count()
    }

    pub fn object_count(&self) -> u64 {
        self.bundle.index.num_objects().into()
    }

    /// As far as is known. Such a pack is never rewritten or removed, and what is whole in it is still read.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
    }

    pub fn damage(&self, what: impl std::fmt::Display) -> Error {
        self.is_damaged.store(true, Relaxed);
        corrupt(format_args!("{} {what}", self.name))
    }

    /// An object that is damaged does not count, so that it is stored again when it is next met.
    pub fn contains(&self, id: Id) -> bool {
        self.lists(id) && (!self.is_damaged() || self.read(id).is_ok())
    }

    pub fn lists(&self, id: Id) -> bool {
        self.bundle.index.lookup(id.0).is_some()
    }

    pub fn with_prefix(&self, prefix: gix::hash::Prefix) -> impl Iterator<Item = Id> + '_ {
        let mut range = 0..0;
        self.bundle.index.lookup_prefix(prefix, Some(&mut range));
        range.map(|at| Id(self.bundle.index.oid_at_index(at).to_owned()))
    }

    pub fn read(&self, id: Id) -> Result<Option<(Kind, Vec<u8>)>> {
        self.read_with(id, &mut pack::cache::Never)
    }

    pub fn read_with(&self, id: Id, cache: &mut dyn DecodeEntry) -> Result<Option<(Kind, Vec<u8>)>> {
        thread_local! {
            static INFLATE: RefCell<gix::zlib::Inflate> = RefCell::default();
        }
        let mut bytes = Vec::new();
        let kind = guarded(&self.name, || {
            INFLATE.with_borrow_mut(|inflate| {
                Ok(self.bundle.find(&id.0, &mut bytes, inflate, cache)?.map(|(data, _)| data.kind))
            })
        });
        Ok(kind.inspect_err(|_| self.is_damaged.store(true, Relaxed))?.map(|kind| (kind, bytes)))
    }

    pub fn is_intact(&self) -> bool {
        let progress = &mut gix::utils::progress::Discard;
        let never = &Default::default();
        let checked = guarded(&self.name, || {
            self.bundle.index.verify_checksum(progress, never)?;
            self.bundle.pack.verify_checksum(progress, never)
        });
        checked.is_ok_and(|checksum| checksum == self.bundle.index.pack_checksum())
    }

    /// Each object with the range that it takes and that range's CRC, in the pack's order.
    pub fn ranges(&self) -> Vec<(Id, Range<u64>, Option<u32>)> {
        let mut entries: Vec<_> = self.bundle.index.iter().collect();
        entries.sort_unstable_by_key(|entry| entry.pack_offset);
        let ends = entries.iter().skip(1).map(|next| next.pack_offset).chain([self.bundle.pack.pack_end() as u64]);
        entries.iter().zip(ends).map(|(entry, end)| (Id(entry.oid), entry.pack_offset..end, entry.crc32)).collect()
    }

    /// In the pack's order, and sure to be as they were written.
    pub fn checked_entries(&self) -> Result<Vec<PackedObject<'_>>> {
        let ranges = self.ranges();
        let id_at = |offset| Some(ranges[ranges.binary_search_by_key(&offset, |(_, range, _)| range.start).ok()?].0);
        let checked = |(id, range, crc): &(Id, Range<u64>, Option<u32>)| {
            let bytes = self.bundle.pack.entry_slice(range.clone())?;
            crc.is_none_or(|crc| crc == crc32fast::hash(bytes)).then_some(())?;
            let parsed = pack::data::Entry::from_bytes(bytes, 0, SHA1).ok()?;
            let base = match parsed.header {
                Header::OfsDelta { base_distance } => Some(id_at(range.start.checked_sub(base_distance)?)?),
                _ => None,
            };
            let compressed = bytes.get(parsed.data_offset as usize..)?;
            Some(PackedObject {
                pack: self,
                id: *id,
                header: parsed.header,
                base,
                size: parsed.decompressed_size,
                compressed,
            })
        };
        ranges.iter().map(checked).collect::<Option<_>>().ok_or_else(|| self.damage("fails its checksums"))
    }
}

impl DeltaCache {
    pub fn clear(&self) {
        *self.0.lock() = None;
    }
}

impl DecodeEntry for &DeltaCache {
    fn put(&mut self, pack: u32, offset: u64, data: &[u8], kind: Kind, compressed_size: usize) {
        let mut cache = self.0.lock();
        cache.get_or_insert_with(|| MemoryCappedHashmap::new(DELTA_CACHE_BYTES)).put(
            pack,
            offset,
            data,
            kind,
            compressed_size,
        );
    }

    fn get(&mut self, pack: u32, offset: u64, out: &mut Vec<u8>) -> Option<(Kind, usize)> {
        self.0.lock().as_mut()?.get(pack, offset, out)
    }
}

/// gix trusts a pack's offsets, and may panic on one that is damaged.
fn guarded<T>(name: &str, read: impl FnOnce() -> gix::Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(corrupt(format_args!("{name} cannot be read ({error})"))),
        Err(_) => Err(corrupt(format_args!("{name} cannot be read"))),
    }
}

pub const HEADER_BYTES: usize = 12;

/// zlib notes how hard it tried, which tells a change's pack from one that has been packed again.
pub const QUICK_ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
