//! The matchers behind `glob` and `grep`. They judge one path or one file's content; walking is the caller's job.

mod class_budget;
mod clip;
mod cost;
mod expression;
mod glob;
mod grep;
mod report;
mod sieve;
mod source;
#[cfg(test)]
mod tests;

pub use self::glob::Glob;
pub use self::grep::{Grep, GrepOptions, GrepWorker, Window};
pub use self::report::LineMatch;
pub use self::sieve::{Need, Sieve};
use crate::error::{Code, Result};

const MAX_PATTERN_BYTES: usize = 64 * 1024;

fn check_length(pattern: &str) -> Result<()> {
    if pattern.len() <= MAX_PATTERN_BYTES {
        return Ok(());
    }
    let (length, limit) = (pattern.len(), MAX_PATTERN_BYTES / 1024);
    Err(Code::TooLarge
        .error(format!("The pattern is {length} bytes, over the limit of {limit} KiB. Use a shorter one.")))
}

/// As much of a pattern as a message should repeat.
fn excerpt(pattern: &str) -> String {
    match pattern.char_indices().nth(200) {
        Some((end, _)) => format!("{}…", &pattern[..end]),
        None => pattern.to_owned(),
    }
}
