//! From a file's bytes to the text that grep searches, a chunk at a time.

use std::io::{self, Read};

use memchr::{memchr, memmem};

use super::options::MatchOptions;
use crate::text::{StreamDecoder, detect, form_of};

/// Small enough to stay in the processor's cache while it is decoded and searched.
const LATER_CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub bytes: &'a [u8],
    pub is_last: bool,
}

pub struct Chunks<'a, R> {
    source: Source<R>,
    buffer: &'a mut Vec<u8>,
    filled: usize,
    later_bytes: usize,
}

struct Source<R> {
    reader: R,
    /// What the file's size says is left to read; `None` once that has proved wrong.
    expected: Option<u64>,
    ended: bool,
}

impl<'a, R: Read + Send> Chunks<'a, R> {
    /// Reads the first chunk, of up to `most` bytes.
    pub fn open(reader: R, size: u64, most: usize, buffer: &'a mut Vec<u8>) -> io::Result<Self> {
        let mut source = Source { reader, expected: Some(size), ended: false };
        // Room to spare shows at the first read that the file has ended.
        let filled = source.fill(buffer, size.saturating_add(4096).min(most as u64) as usize)?;
        Ok(Chunks { source, buffer, filled, later_bytes: most.min(LATER_CHUNK_BYTES) })
    }

    pub fn current(&self) -> Chunk<'_> {
        Chunk { bytes: &self.buffer[..self.filled], is_last: self.source.ended }
    }

    /// Gives the current chunk to `work`. Where a thread is idle, the next is read into `spare` meanwhile.
    pub fn advance(
        &mut self,
        spare: &mut Vec<u8>,
        work: impl FnOnce(Chunk) -> io::Result<()> + Send,
    ) -> io::Result<()> {
        let current = Chunk { bytes: &self.buffer[..self.filled], is_last: self.source.ended };
        let (filled, worked) = rayon::join(|| self.source.fill(spare, self.later_bytes), || work(current));
        worked?;
        self.filled = filled?;
        std::mem::swap(self.buffer, spare);
        Ok(())
    }
}

impl<R: Read> Source<R> {
    fn fill(&mut self, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        buffer.resize(buffer.len().max(most), 0);
        let buffer = &mut buffer[..most];
        let mut filled = 0;
        while !self.ended && filled < buffer.len() {
            let count = match self.reader.read(&mut buffer[filled..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            filled += count;
            self.expected = self.expected.and_then(|left| left.checked_sub(count as u64));
            // A short read that ends at the known size is the end. Not asking again halves a small file's system calls.
            self.ended = count == 0 || (self.expected == Some(0) && filled < buffer.len());
        }
        Ok(filled)
    }
}

/// Turns one file's chunks into UTF-8.
pub struct Transcoder {
    decoder: StreamDecoder,
    /// What is still to be dropped of the BOM.
    bom_len: usize,
    /// ASCII reads the same in every encoding that has no BOM, so the choice waits for the first other byte.
    undecided: bool,
    keeps_cr: bool,
}

impl Transcoder {
    /// `None` for binary content.
    pub fn new(first: Chunk, options: &MatchOptions, keeps_cr: bool) -> Option<Transcoder> {
        let form = form_of(first.bytes, first.is_last, options.encoding).ok()?;
        // Any bytes can be read in a given encoding, but a folder's binary files are still no text.
        let may_be_binary = options.encoding.is_some_and(|given| !given.is_utf16()) && !options.trusts_encoding;
        if may_be_binary && detect(first.bytes, first.is_last).is_err() {
            return None;
        }
        let is_guess = options.encoding.is_none() && form.encoding().is_ascii_compatible();
        Some(Transcoder {
            decoder: StreamDecoder::new(form.encoding()),
            bom_len: form.bom_len(),
            undecided: is_guess && !first.is_last && first.bytes.is_ascii(),
            keeps_cr,
        })
    }

    /// Appends the chunk to `text`.
    pub fn append(&mut self, chunk: Chunk, text: &mut Vec<u8>) {
        let bytes = &chunk.bytes[std::mem::take(&mut self.bom_len)..];
        if self.undecided && !bytes.is_ascii() {
            self.undecided = false;
            if let Some(form) = detect(bytes, chunk.is_last).ok().filter(|form| form.bom_len() == 0) {
                self.decoder = StreamDecoder::new(form.encoding());
            }
        }
        let start = text.len();
        match self.undecided {
            true => text.extend_from_slice(bytes),
            false => self.decoder.decode_onto(text, bytes, chunk.is_last),
        }
        if !self.keeps_cr {
            unify_endings(text, start);
        }
    }
}

/// Turns each CRLF whose LF lies at `from` or later into an LF, so that `$` and `\n` match either ending.
fn unify_endings(text: &mut Vec<u8>, from: usize) {
    let from = from.saturating_sub(1);
    let Some(from) = memchr(b'\r', &text[from..]).map(|cr| from + cr) else { return };
    let crlf = memmem::Finder::new(b"\r\n");
    let Some(mut kept) = crlf.find(&text[from..]).map(|cr| from + cr) else { return };
    let mut next = kept + 1;
    while next < text.len() {
        let end = crlf.find(&text[next..]).map_or(text.len(), |cr| next + cr);
        text.copy_within(next..end, kept);
        kept += end - next;
        next = end + 1;
    }
    text.truncate(kept);
}
