//! A file's change as hunks, which a caller can name.

use std::collections::BTreeSet;
use std::ops::Range;

use super::blobs::{Blobs, InMemory};
use super::change::Hunk;
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Blob, Delta, Id};
use crate::task::Task;
use crate::text::{HunkText, Pieces};

const PATH_DIGITS: usize = 8;
const HUNK_DIGITS: usize = 16;
/// Of one file. Each becomes a string of its own, in the core and again in JavaScript.
const MAX_CHANGED_LINES: usize = 1_000_000;

pub struct Cut<'a> {
    path: &'a WorkPath,
    blobs: [Option<Blob>; 2],
    /// None for what is no text.
    pieces: Option<Pieces<'a>>,
    /// Each is a range of pieces.
    pub hunks: Vec<Range<usize>>,
}

/// The `hunks` option, with those that have yet to be found.
pub struct Named {
    ids: BTreeSet<String>,
    unmet: BTreeSet<String>,
}

fn digits(bytes: &[u8], count: usize) -> Result<String> {
    Ok(Id::of_blob(bytes)?.to_string()[..count].to_owned())
}

impl<'a> Cut<'a> {
    pub fn new(path: &'a WorkPath, old: &'a Option<InMemory>, new: &'a Option<InMemory>, task: &Task) -> Cut<'a> {
        let [old_bytes, new_bytes] = [old, new].map(|side| side.as_ref().map_or(&[][..], |(_, bytes)| bytes));
        let blobs = [old, new].map(|side| side.as_ref().map(|(blob, _)| *blob));
        let mut cut = Cut { path, blobs, pieces: Pieces::between(old_bytes, new_bytes, task), hunks: Vec::new() };
        let whole = 0..cut.pieces.as_ref().map_or(0, Pieces::count);
        cut.hunks = cut.divisible().map_or_else(|| [whole].into(), Pieces::hunks);
        cut
    }

    /// None where the change can only be taken whole.
    pub fn divisible(&self) -> Option<&Pieces<'a>> {
        let are_files = self.blobs.iter().all(|blob| blob.is_some_and(|blob| !blob.link));
        self.pieces.as_ref().filter(|pieces| are_files && pieces.count() > 0)
    }

    pub fn pieces(&self) -> Option<&Pieces<'a>> {
        self.pieces.as_ref()
    }

    /// An id goes by the hunk's changed lines and its place in the new text. So taking one hunk spoils no other's id.
    pub fn shown(&self) -> Result<Vec<Hunk>> {
        if self.pieces.as_ref().is_some_and(|pieces| pieces.changed_lines() > MAX_CHANGED_LINES) {
            let why =
                "has over 1,000,000 changed lines, the limit for hunks. Leave `hunks` out, or name another `path`.";
            return Err(self.path.error(Code::TooLarge, why));
        }
        let of_path = digits(self.path.as_str().as_bytes(), PATH_DIGITS)?;
        let show = |hunk: &Range<usize>| {
            let text = self.pieces.as_ref().map_or_else(HunkText::default, |pieces| pieces.show(hunk.clone()));
            let changed: Vec<&String> = text.lines.iter().filter(|line| !line.starts_with(' ')).collect();
            let identity = match self.divisible() {
                Some(pieces) => format!("{:?} {changed:?}", pieces.new_lines(hunk)),
                None => format!("{:?}", self.blobs),
            };
            Ok(Hunk { id: of_path.clone() + &digits(identity.as_bytes(), HUNK_DIGITS)?, text, undone: None })
        };
        self.hunks.iter().map(show).collect()
    }

    /// The file with only these hunks. A change of mode comes with the last of them.
    fn with(&self, taken: &[bool], blobs: Blobs) -> Result<Option<Blob>> {
        let [old, new] = self.blobs;
        match self.divisible().zip(old) {
            Some((pieces, old)) if taken.contains(&false) && taken.contains(&true) => {
                let is_taken = |piece: usize| taken[self.hunks.partition_point(|hunk| hunk.end <= piece)];
                blobs.add(pieces.with(is_taken), old).map(Some)
            }
            _ => Ok(if taken.contains(&true) { new } else { old }),
        }
    }
}

impl Named {
    pub fn new(ids: &[String]) -> Named {
        Named { ids: ids.iter().cloned().collect(), unmet: ids.iter().cloned().collect() }
    }

    /// False if none is of this file, which then need not be read.
    pub fn may_be_in(&self, path: &WorkPath) -> Result<bool> {
        let start = digits(path.as_str().as_bytes(), PATH_DIGITS)?;
        Ok(self.ids.range(start.clone()..).next().is_some_and(|id| id.starts_with(&start)))
    }

    /// Which of a file's hunks are named.
    pub fn among(&mut self, hunks: &[Hunk]) -> Vec<bool> {
        hunks.iter().map(|hunk| self.unmet.remove(&hunk.id)).collect()
    }

    pub fn all_found(self) -> Result<()> {
        self.unmet.first().map_or(Ok(()), |id| {
            let why =
                "is not in the diff any more. Nothing was changed. Get the hunks again with `diff({ hunks: true })`.";
            Err(Code::Stale.error(format!("Hunk {} {why}", quoted(id))))
        })
    }

    /// Keeps the deltas that have a named hunk. Each then leads to the file with only those hunks or, with `others`, with
    /// all but those.
    pub fn narrow(mut self, deltas: Vec<Delta>, others: bool, blobs: Blobs, task: &Task) -> Result<Vec<Delta>> {
        let mut narrowed = Vec::new();
        for delta in deltas {
            if self.may_be_in(&delta.path)? {
                let old = blobs.with_content(delta.old)?;
                let new = blobs.with_content(delta.new)?;
                let cut = Cut::new(&delta.path, &old, &new, task);
                let taken: Vec<bool> = self.among(&cut.shown()?).iter().map(|is_named| *is_named != others).collect();
                let new = cut.with(&taken, blobs)?;
                narrowed.push(Delta { new, ..delta });
            }
        }
        task.check().and_then(|()| self.all_found()).map(|()| narrowed)
    }
}
