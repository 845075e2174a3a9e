//! From a file's bytes to the text that grep searches, a chunk at a time.

use std::io::{self, Read};

use memchr::memmem;

use super::options::MatchOptions;
use crate::text::{StreamDecoder, detect, form_of};

pub struct Chunks<'a, R> {
    reader: R,
    buffer: &'a mut [u8],
    filled: usize,
    /// What the file's size says is left to read; `None` once that has proved wrong.
    expected: Option<u64>,
    ended: bool,
}

impl<'a, R: Read> Chunks<'a, R> {
    /// Reads the first chunk.
    pub fn open(reader: R, size: u64, buffer: &'a mut [u8]) -> io::Result<Self> {
        let mut chunks = Chunks { reader, buffer, filled: 0, expected: Some(size), ended: false };
        chunks.advance()?;
        Ok(chunks)
    }

    pub fn current(&self) -> &[u8] {
        &self.buffer[..self.filled]
    }

    /// The current chunk is the last.
    pub fn ended(&self) -> bool {
        self.ended
    }

    pub fn advance(&mut self) -> io::Result<()> {
        self.filled = 0;
        while !self.ended && self.filled < self.buffer.len() {
            let count = match self.reader.read(&mut self.buffer[self.filled..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            self.filled += count;
            self.expected = self.expected.and_then(|left| left.checked_sub(count as u64));
            // A short read that ends at the known size is the end. Not asking again halves a small file's system calls.
            self.ended = count == 0 || (self.expected == Some(0) && self.filled < self.buffer.len());
        }
        Ok(())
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
    pub fn new(first: &Chunks<impl Read>, options: &MatchOptions, keeps_cr: bool) -> Option<Transcoder> {
        let form = form_of(first.current(), first.ended(), options.encoding).ok()?;
        // Any bytes can be read in a given encoding, but a folder's binary files are still no text.
        let may_be_binary = options.encoding.is_some_and(|given| !given.is_utf16()) && !options.trusts_encoding;
        if may_be_binary && detect(first.current(), first.ended()).is_err() {
            return None;
        }
        let is_guess = options.encoding.is_none() && form.encoding().is_ascii_compatible();
        Some(Transcoder {
            decoder: StreamDecoder::new(form.encoding()),
            bom_len: form.bom_len(),
            undecided: is_guess && !first.ended() && first.current().is_ascii(),
            keeps_cr,
        })
    }

    /// Appends the current chunk to `text`.
    pub fn append(&mut self, chunks: &Chunks<impl Read>, text: &mut Vec<u8>) {
        let bytes = &chunks.current()[std::mem::take(&mut self.bom_len)..];
        if self.undecided && !bytes.is_ascii() {
            self.undecided = false;
            if let Some(form) = detect(bytes, chunks.ended()).ok().filter(|form| form.bom_len() == 0) {
                self.decoder = StreamDecoder::new(form.encoding());
            }
        }
        let start = text.len();
        match self.undecided {
            true => text.extend_from_slice(bytes),
            false => self.decoder.decode_onto(text, bytes, chunks.ended()),
        }
        if !self.keeps_cr {
            unify_endings(text, start);
        }
    }
}

/// Turns each CRLF whose LF lies at `from` or later into an LF, so that `$` and `\n` match either ending.
fn unify_endings(text: &mut Vec<u8>, from: usize) {
    let crlf = memmem::Finder::new(b"\r\n");
    let from = from.saturating_sub(1);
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
