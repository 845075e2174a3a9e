//! Globs, matched by `globset`: the one reading that `include`, `exclude` and `glob` share.

mod automaton;
mod class;
mod rewrite;
mod syntax_error;
#[cfg(test)]
mod tests;

use globset::{GlobBuilder, GlobSet};

use self::automaton::Automaton;
pub use self::rewrite::{Dialect, Rewritten};
pub use self::syntax_error::SyntaxError;
use crate::error::Result;

/// Globs that are matched against a whole path, all at once. Each is known by its index.
#[derive(Debug)]
pub struct Patterns {
    /// Matches bytes, so it is right only where each character is one.
    ascii: GlobSet,
    automaton: Automaton,
}

impl Patterns {
    pub fn new<'a>(globs: impl IntoIterator<Item = &'a Rewritten>) -> Result<Patterns, SyntaxError> {
        let parse = |glob: &Rewritten| {
            GlobBuilder::new(glob.as_str())
                .literal_separator(true)
                .backslash_escape(true)
                .empty_alternates(true)
                .build()
        };
        // A rewritten glob can fail only by being too big. A set reports that, where `compile_matcher` would panic.
        let globs = globs.into_iter().map(parse).collect::<Result<Vec<_>, _>>().or(Err(SyntaxError::TooComplex))?;
        let ascii = GlobSet::new(&globs).or(Err(SyntaxError::TooComplex))?;
        Ok(Patterns { ascii, automaton: Automaton::new(&globs).ok_or(SyntaxError::TooComplex)? })
    }

    pub fn of_glob(glob: &str) -> Result<Patterns, SyntaxError> {
        Patterns::new([&Rewritten::new(glob, Dialect::Glob)?])
    }

    pub fn is_match(&self, path: &str) -> bool {
        if path.is_ascii() { !path.is_empty() && self.ascii.is_match(path) } else { !self.matching(path).is_empty() }
    }

    /// The globs that match, in any order.
    pub fn matching(&self, path: &str) -> Vec<usize> {
        match path {
            "" => Vec::new(),
            _ if path.is_ascii() => self.ascii.matches(path),
            _ => self.automaton.matching(path),
        }
    }

    /// False only where no glob can match beneath `dir`.
    pub fn may_match_beneath(&self, dir: &str) -> bool {
        (0..self.ascii.len()).any(|index| self.one_may_match_beneath(index, dir))
    }

    pub fn one_may_match_beneath(&self, index: usize, dir: &str) -> bool {
        dir.is_empty() || self.automaton.may_match_beneath(index, dir)
    }
}

/// False for a glob with an empty, `.` or `..` segment, which no normalised path has.
pub(super) fn has_only_named_segments(glob: &str) -> bool {
    !glob.split('/').any(|segment| matches!(segment, "" | "." | ".."))
}
