//! What a search looks for, and how much of it is wanted.

use crate::error::{Code, Result};
use crate::text::Charset;

#[derive(Clone, Copy, Debug, Default)]
pub struct MatchOptions {
    pub literal: bool,
    pub ignore_case: bool,
    /// A match may span lines. `.` still stops at a line's end, unless the pattern says `(?s)`.
    pub multiline: bool,
    pub context_before: usize,
    pub context_after: usize,
    pub max_per_file: Option<usize>,
    pub encoding: Option<Charset>,
    /// With `encoding`: take the content for text whatever it looks like. For a file that the caller named.
    pub trusts_encoding: bool,
}

/// One page of a file's matches. `max_per_file` still counts from the file's start, so that paging is stable.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// Only matches on later lines; 0 for all.
    pub after_line: u64,
    pub limit: usize,
    /// The last match is the one that takes their [weight](LineMatch::weight) over this.
    pub max_weight: usize,
}

pub(super) const MAX_PATTERN_BYTES: usize = 64 * 1024;

pub(super) fn check_length(pattern: &str) -> Result<()> {
    if pattern.len() <= MAX_PATTERN_BYTES {
        return Ok(());
    }
    let length = pattern.len();
    let limit = MAX_PATTERN_BYTES / 1024;
    Err(Code::TooLarge
        .error(format!("The pattern is {length} bytes, over the limit of {limit} KiB. Use a shorter one.")))
}

/// As much of a pattern as a message should repeat.
pub(super) fn excerpt(pattern: &str) -> String {
    match pattern.char_indices().nth(200) {
        Some((end, _)) => format!("{}…", &pattern[..end]),
        None => pattern.to_owned(),
    }
}
