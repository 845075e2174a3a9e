//! Writes a git pack and its index. A small one is built in memory, and a large one in its file.

use std::cell::RefCell;
use std::fs::File;
use std::io;

use flate2::{Compress, Compression, FlushCompress};
use gix::objs::Kind;
use gix::odb::pack;
use gix::odb::pack::data::entry::Header;

use super::id::{Id, SHA1};
use super::pack::{HEADER_BYTES, Pack};
use crate::disk;
use crate::error::Result;
use crate::store::errors::{corrupt, store_io};
use crate::store::layout::{self, Layout, Temp};
use crate::task::Task;

/// A change's pack is cut here, so that its threads can finish one while they fill the next.
const FULL: usize = 16 << 20;
const BUFFER_BYTES: usize = 256 << 10;

pub fn header_of(kind: Kind) -> Header {
    match kind {
        Kind::Blob => Header::Blob,
        Kind::Tree => Header::Tree,
        Kind::Commit => Header::Commit,
        Kind::Tag => Header::Tag,
    }
}

/// For a change, which waits for it.
pub fn compress_quickly(kind: Kind, bytes: &[u8]) -> Result<Vec<u8>> {
    thread_local! {
        static STORED: RefCell<Compress> = RefCell::new(Compress::new(Compression::none(), true));
        static QUICK: RefCell<Compress> = RefCell::new(Compress::new(Compression::fast(), true));
    }
    // A tree is mostly hashes, which do not shrink, and every version writes several.
    let compressor = if kind != Kind::Blob || bytes.len() < 128 { &STORED } else { &QUICK };
    compressor.with_borrow_mut(|zlib| compress(zlib, bytes, || Ok(())))
}

pub fn compress_well(bytes: &[u8], task: &Task) -> Result<Vec<u8>> {
    thread_local! {
        static WELL: RefCell<Compress> = RefCell::new(Compress::new(Compression::default(), true));
    }
    WELL.with_borrow_mut(|zlib| compress(zlib, bytes, || task.check()))
}

fn compress(zlib: &mut Compress, bytes: &[u8], between_steps: impl Fn() -> Result<()>) -> Result<Vec<u8>> {
    const STEP: usize = 1 << 20;
    let mut compressed = Vec::new();
    zlib.reset();
    loop {
        between_steps()?;
        let rest = &bytes[zlib.total_in() as usize..];
        let step = &rest[..rest.len().min(STEP)];
        let flush = if step.len() == rest.len() { FlushCompress::Finish } else { FlushCompress::None };
        compressed.reserve(step.len() + step.len() / 8 + 128);
        if zlib.compress_vec(step, &mut compressed, flush).map_err(corrupt)? == flate2::Status::StreamEnd {
            compressed.shrink_to_fit();
            return Ok(compressed);
        }
    }
}

#[derive(Default)]
pub struct Builder {
    /// Holds the pack's first `written` bytes, and `buffer` the rest.
    file: Option<(File, Temp)>,
    written: usize,
    buffer: Vec<u8>,
    /// Offset, length and CRC.
    entries: foldhash::HashMap<Id, (usize, usize, u32)>,
}

/// A pack and its index, written but not yet where git looks.
pub struct Finished {
    pub name: String,
    /// With its index.
    pub size: u64,
    data: Temp,
    index: Temp,
}

impl Builder {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= FULL
    }

    pub fn len(&self) -> usize {
        self.written + self.buffer.len()
    }

    /// From the next entry back to that of `id`.
    pub fn distance_to(&self, id: Id) -> u64 {
        (self.len() - self.entries[&id].0) as u64
    }

    /// `size` is that of what `compressed` holds. An object is added only once.
    pub fn add(&mut self, layout: &Layout, id: Id, header: Header, size: u64, compressed: &[u8]) -> Result<()> {
        if self.is_empty() {
            self.buffer.resize(HEADER_BYTES, 0);
        }
        let start = self.buffer.len();
        header.write_to(size, &mut self.buffer).map_err(store_io)?;
        self.buffer.extend_from_slice(compressed);
        let entry = &self.buffer[start..];
        self.entries.insert(id, (self.written + start, entry.len(), crc32fast::hash(entry)));
        if self.buffer.len() >= BUFFER_BYTES {
            let (file, _) = match &mut self.file {
                Some(file) => file,
                none => none.insert(layout.create_temp().map_err(store_io)?),
            };
            disk::write_at(file, &self.buffer, self.written as u64).map_err(store_io)?;
            self.written += self.buffer.len();
            self.buffer.clear();
        }
        Ok(())
    }

    /// No entry lies partly in the file and partly in the buffer.
    fn bytes_at(&self, offset: usize, length: usize) -> io::Result<Vec<u8>> {
        let Some((file, _)) = self.file.as_ref().filter(|_| offset < self.written) else {
            return Ok(self.buffer[offset - self.written..][..length].to_vec());
        };
        let mut bytes = vec![0; length];
        let mut done = 0;
        while done < length {
            match disk::read_at(file, &mut bytes[done..], (offset + done) as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(bytes)
    }

    pub fn read(&self, id: Id) -> Option<(Kind, Vec<u8>)> {
        let &(offset, length, _) = self.entries.get(&id)?;
        let bytes = self.bytes_at(offset, length).ok()?;
        let entry = pack::data::Entry::from_bytes(&bytes, 0, SHA1).ok()?;
        let mut object = Vec::with_capacity(entry.decompressed_size as usize + 1);
        let flush = flate2::FlushDecompress::Finish;
        flate2::Decompress::new(true).decompress_vec(&bytes[entry.data_offset as usize..], &mut object, flush).ok()?;
        Some((entry.header.as_kind()?, object))
    }

    pub fn finish(mut self, layout: &Layout, sync: bool) -> Result<Finished> {
        // The header counts the objects, so the checksum can be begun only now.
        let header = pack::data::header::encode(pack::data::Version::V2, self.entries.len() as u32);
        match self.file.as_ref().filter(|_| self.written > 0) {
            Some((file, _)) => disk::write_at(file, &header, 0).map_err(store_io)?,
            None => self.buffer[..HEADER_BYTES].copy_from_slice(&header),
        }
        let mut hasher = gix::hash::hasher(SHA1);
        for offset in (0..self.written).step_by(BUFFER_BYTES) {
            hasher.update(&self.bytes_at(offset, BUFFER_BYTES.min(self.written - offset)).map_err(store_io)?);
        }
        let checksum = append_checksum(hasher, &mut self.buffer)?;
        let index = self.index(checksum)?;
        let size = (self.len() + index.len()) as u64;
        let index = layout.write_temp(&index, sync).map_err(store_io)?;
        let (file, data) = self.file.take().map_or_else(|| layout.create_temp(), Ok).map_err(store_io)?;
        disk::write_at(&file, &self.buffer, self.written as u64).map_err(store_io)?;
        layout::settle(&file, self.len(), sync).map_err(store_io)?;
        Ok(Finished { name: format!("pack-{checksum}"), size, data, index })
    }

    /// Version 2. gix writes an index only by inflating and hashing the whole pack again. Packs are cut
    /// long before 2 GiB, so the table of large offsets is never needed.
    fn index(&self, checksum: gix::ObjectId) -> Result<Vec<u8>> {
        let mut entries: Vec<_> =
            self.entries.iter().map(|(id, &(offset, _, crc))| (id.0, offset as u32, crc)).collect();
        entries.sort_unstable();
        let mut index = b"\xfftOc\0\0\0\x02".to_vec();
        for byte in 0..=u8::MAX {
            index.extend((entries.partition_point(|(id, ..)| id.first_byte() <= byte) as u32).to_be_bytes());
        }
        entries.iter().for_each(|(id, ..)| index.extend(id.as_bytes()));
        entries.iter().for_each(|(.., crc)| index.extend(crc.to_be_bytes()));
        entries.iter().for_each(|(_, offset, _)| index.extend(offset.to_be_bytes()));
        index.extend(checksum.as_bytes());
        append_checksum(gix::hash::hasher(SHA1), &mut index)?;
        Ok(index)
    }
}

/// `hasher` has had all that comes before `bytes`.
fn append_checksum(mut hasher: gix::hash::Hasher, bytes: &mut Vec<u8>) -> Result<gix::ObjectId> {
    hasher.update(bytes);
    let checksum = hasher.try_finalize().map_err(corrupt)?;
    bytes.extend(checksum.as_bytes());
    Ok(checksum)
}

impl Finished {
    pub fn open(&self) -> Result<Pack> {
        Pack::open_files(&self.name, self.data.path(), self.index.path())
    }

    /// The index goes last, since it is what makes a pack exist to a reader.
    pub fn publish(self, layout: &Layout) -> Result<Pack> {
        let base = layout.packs().join(&self.name);
        self.data.rename(&base.with_extension("pack")).map_err(store_io)?;
        self.index.rename(&base.with_extension("idx")).map_err(store_io)?;
        Pack::open(layout, &self.name)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::store::git::pack::QUICK_ZLIB_HEADER;

    #[test]
    fn only_what_is_compressed_quickly_has_the_header_of_a_fresh_pack() {
        for kind in [Kind::Blob, Kind::Tree] {
            for size in [0, 100, 70_000, 1_200_000] {
                let bytes = vec![b'a'; size];
                let stream = compress_quickly(kind, &bytes).unwrap();
                assert_eq!(stream[..2], QUICK_ZLIB_HEADER);
                let mut read_back = Vec::new();
                flate2::read::ZlibDecoder::new(&stream[..]).read_to_end(&mut read_back).unwrap();
                assert!(read_back == bytes);
            }
        }
        assert_ne!(compress_well(b"a", &Task::default()).unwrap()[..2], QUICK_ZLIB_HEADER);
    }
}
