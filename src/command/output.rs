//! A job's output: the start and the end of each stream in memory, and up to a cap of what lies between in a file.

use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;

use crate::disk;
use crate::task::Stream;
use crate::text::Needle;

pub use crate::text::StreamDecoder as Decoder;

/// Of both streams together.
pub const MAX_EXCERPT_BYTES: usize = 48_000;
const MAX_KEPT_BYTES: u64 = 64 << 20;
/// Room for the line that stands for what was cut.
const MARKER_BYTES: usize = 64;

/// How far each stream has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor([u64; 2]);

#[derive(Debug, Default)]
pub struct OutputExcerpt {
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
    pub lossy: bool,
    /// Where it ends.
    pub cursor: Cursor,
}

/// Holds text that is already decoded, so a cut only has to mind the edges of characters.
pub struct Output {
    spools: [Spool; 2],
    /// A free name. The files are unlinked as soon as they are open, so a crash leaves none behind.
    spill_at: PathBuf,
    pub lossy: bool,
}

#[derive(Default)]
struct Spool {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The stream's first `filed` bytes, once they outgrow `head`.
    file: Option<File>,
    filed: u64,
    total: u64,
}

impl Output {
    pub fn new(spill_at: PathBuf) -> Output {
        Output { spools: Default::default(), spill_at, lossy: false }
    }

    pub fn push(&mut self, stream: Stream, text: &str) {
        let room = MAX_KEPT_BYTES.saturating_sub(self.spools.iter().map(Spool::kept).sum());
        let spool = &mut self.spools[stream as usize];
        let bytes = text.as_bytes();
        let outgrows_head = spool.total + bytes.len() as u64 > MAX_EXCERPT_BYTES as u64;
        if outgrows_head && spool.kept() == spool.total && room > 0 {
            // A full disk only ends the keeping early: the program runs on, and its end is still told.
            _ = spool.spill(&bytes[..text.floor_char_boundary(room as usize)], &self.spill_at);
        }
        if spool.head.len() as u64 == spool.total {
            spool.head.extend(&bytes[..text.floor_char_boundary(MAX_EXCERPT_BYTES - spool.head.len())]);
        }
        spool.tail.extend(&bytes[bytes.len().saturating_sub(MAX_EXCERPT_BYTES)..]);
        spool.tail.drain(..spool.tail.len().saturating_sub(MAX_EXCERPT_BYTES));
        spool.total += bytes.len() as u64;
    }

    pub fn mask(&mut self, needle: &Needle) {
        for Spool { head, tail, file, filed, .. } in &mut self.spools {
            needle.mask(head);
            needle.mask(tail.make_contiguous());
            let mut bytes = vec![0; *filed as usize];
            if let Some(file) = file.as_ref().filter(|file| disk::read_at(file, &mut bytes, 0).is_ok()) {
                needle.covers(&bytes).iter().for_each(|(at, cover)| _ = disk::write_at(file, cover, *at as u64));
            }
        }
    }

    pub fn end(&self) -> Cursor {
        Cursor(self.spools.each_ref().map(|spool| spool.total))
    }

    /// The head and the true end of each stream.
    pub fn summary(&self, budget: usize) -> OutputExcerpt {
        let [stdout, stderr] = &self.spools;
        let shares = share(budget, [stdout.total, stderr.total]);
        OutputExcerpt {
            stdout: stdout.ends(shares[0]),
            stderr: stderr.ends(shares[1]),
            truncated: stdout.total > shares[0] as u64 || stderr.total > shares[1] as u64,
            lossy: self.lossy,
            cursor: self.end(),
        }
    }

    /// What follows `from`. None for a cursor that lies past the end.
    pub fn page(&self, Cursor(from): Cursor, budget: usize) -> Option<OutputExcerpt> {
        let [out, err] = &self.spools;
        let shares = share(budget, [out.total.checked_sub(from[0])?, err.total.checked_sub(from[1])?]);
        let (stdout, out_end) = out.page(from[0], shares[0]);
        let (stderr, err_end) = err.page(from[1], shares[1]);
        let truncated = out_end < out.total || err_end < err.total;
        Some(OutputExcerpt { stdout, stderr, truncated, lossy: self.lossy, cursor: Cursor([out_end, err_end]) })
    }
}

/// Half each, and what one stream does not need goes to the other.
fn share(budget: usize, needs: [u64; 2]) -> [usize; 2] {
    let budget = budget.clamp(4 * MARKER_BYTES, MAX_EXCERPT_BYTES);
    let second = needs[1].min((budget as u64 / 2).max((budget as u64).saturating_sub(needs[0]))) as usize;
    [budget - second, second]
}

impl Spool {
    /// How much of the stream's start can be read back.
    fn kept(&self) -> u64 {
        self.filed.max(self.head.len() as u64)
    }

    fn spill(&mut self, bytes: &[u8], at: &std::path::Path) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let file = File::options().read(true).write(true).create_new(true).open(at)?;
                std::fs::remove_file(at)?;
                disk::write_at(&file, &self.head, 0)?;
                none.insert(file)
            }
        };
        disk::write_at(file, bytes, self.total)?;
        self.filed = self.total + bytes.len() as u64;
        Ok(())
    }

    fn ends(&self, budget: usize) -> String {
        if self.total <= budget as u64 {
            return whole_characters(&self.head).1.to_owned();
        }
        let half = budget.saturating_sub(MARKER_BYTES) / 2;
        let tail: Vec<u8> = self.tail.range(self.tail.len().saturating_sub(half)..).copied().collect();
        let head = whole_characters(&self.head[..half.min(self.head.len())]).1;
        let tail = whole_characters(&tail).1;
        format!("{head}{}{tail}", marker(self.total - (head.len() + tail.len()) as u64))
    }

    fn page(&self, from: u64, budget: usize) -> (String, u64) {
        let tail_start = self.total - self.tail.len() as u64;
        let (start, bytes): (u64, Vec<u8>) = match self.read_kept(from, budget).filter(|_| from < tail_start) {
            Some(bytes) => (from, bytes),
            None if from < tail_start => {
                (tail_start, self.tail.iter().take(budget.saturating_sub(MARKER_BYTES)).copied().collect())
            }
            None => (from, self.tail.iter().skip((from - tail_start) as usize).take(budget).copied().collect()),
        };
        let (skipped, text) = whole_characters(&bytes);
        let gap = if start > from { marker(start + skipped - from) } else { String::new() };
        (gap + text, start + skipped + text.len() as u64)
    }

    fn read_kept(&self, from: u64, budget: usize) -> Option<Vec<u8>> {
        let length = self.kept().saturating_sub(from).min(budget as u64) as usize;
        let mut bytes = vec![0; length];
        match self.file.as_ref().filter(|_| self.filed > self.head.len() as u64) {
            Some(file) => {
                let count = disk::read_at(file, &mut bytes, from).ok()?;
                bytes.truncate(count);
            }
            None => bytes.copy_from_slice(self.head.get(from as usize..from as usize + length)?),
        }
        (!bytes.is_empty()).then_some(bytes)
    }
}

/// Drops a cut character at either end, and says how many bytes went at the start.
fn whole_characters(bytes: &[u8]) -> (u64, &str) {
    let skipped = bytes.iter().take_while(|byte| **byte & 0xC0 == 0x80).count();
    (skipped as u64, bytes[skipped..].utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}

fn marker(bytes: u64) -> String {
    format!("\n[… {bytes} bytes left out …]\n")
}

impl Cursor {
    pub fn parse(text: &str) -> Option<Cursor> {
        let (stdout, stderr) = text.strip_prefix("output:")?.split_once('.')?;
        Some(Cursor([stdout.parse().ok()?, stderr.parse().ok()?]))
    }
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "output:{}.{}", self.0[0], self.0[1])
    }
}
