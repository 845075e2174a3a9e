//! Finds files by path.

use super::options::{check_length, excerpt};
use crate::boundary::{Patterns, SyntaxError};
use crate::error::{Code, Result};

/// `*` stops at `/`; `**`, `?`, `[…]`, `{a,b}` and `\` escapes work. Case matters, and dotfiles are ordinary files.
/// A group in brackets or braces also matches its own text, so `app/[id]/*.tsx` finds the folder so named.
#[derive(Debug)]
pub struct Glob {
    patterns: Patterns,
    plain_start: String,
    /// What every match ends with.
    plain_end: String,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Glob> {
        check_length(pattern)?;
        let glob = pattern.trim_start_matches("./");
        if glob.is_empty() {
            return Err(Code::InvalidArgument.error(r#"The glob is empty. Use "**" for every file."#));
        }
        let is_plain = |name: &&str| !name.contains(['*', '?', '[', '{', '\\']);
        let plain_start = glob.split('/').take_while(is_plain).collect::<Vec<_>>().join("/");
        let wild = glob.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'));
        let plain_end = glob[wild.len()..].to_owned();
        Patterns::of_glob(glob).map(|patterns| Glob { patterns, plain_start, plain_end }).map_err(|error| {
            let past_limit = matches!(error, SyntaxError::BracesTooDeep | SyntaxError::TooComplex);
            let code = if past_limit { Code::TooLarge } else { Code::InvalidArgument };
            code.error(format!("The glob {:?} {error}", excerpt(pattern)))
        })
    }

    /// The names before the first wildcard: the file or folder that the pattern names outright. May be empty.
    pub fn plain_start(&self) -> &str {
        &self.plain_start
    }

    /// False for most paths that do not match, at a fraction of the cost of matching.
    pub fn may_end(&self, path: &str) -> bool {
        path.ends_with(&self.plain_end)
    }

    pub fn is_match(&self, path: &str) -> bool {
        self.patterns.is_match(path)
    }

    /// False only where nothing beneath `dir` can match.
    pub fn may_match_beneath(&self, dir: &str) -> bool {
        self.patterns.may_match_beneath(dir)
    }
}
