//! One line of gitignore syntax.

use super::pattern::{Dialect, Rewritten, SyntaxError, has_only_named_segments};
use crate::error::Result;

/// [`Rewritten::new`] or [`Rewritten::folded`].
type Rewrite = fn(&str, Dialect) -> Result<Rewritten, SyntaxError>;

#[derive(Debug)]
pub struct Line {
    /// From the root: a line with no slash starts with `**/`.
    pub glob: Rewritten,
    /// The line starts with `!`: it takes back what earlier lines matched.
    pub negated: bool,
    /// The line ends with `/`.
    pub only_dirs: bool,
}

impl Line {
    /// `None` for a comment or a blank line.
    pub fn parse(text: &str, dialect: Dialect, rewrite: Rewrite) -> Result<Option<Line>, SyntaxError> {
        let text = trim_unescaped_spaces(text);
        if text.is_empty() || text.starts_with('#') {
            return Ok(None);
        }
        let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
        let (only_dirs, text) = text.strip_suffix('/').map_or((false, text), |rest| (true, rest));
        let glob = text.strip_prefix('/').unwrap_or(text);
        if !has_only_named_segments(glob) {
            return Err(SyntaxError::UnnamedSegment);
        }
        let any_depth = if text.contains('/') { "" } else { "**/" };
        Ok(Some(Line { glob: rewrite(&format!("{any_depth}{glob}"), dialect)?, negated, only_dirs }))
    }

    /// An entry of the mount's list `key`. Git would skip a bad line, but a host should hear that it does nothing.
    pub fn of_setting(key: &str, entry: &str, rewrite: Rewrite) -> Result<Option<Line>, String> {
        let text = entry.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        if text.contains(['\r', '\n']) {
            return Err(format!(
                "The {key} entry {entry:?} holds a line break. Give each line as an entry of its own."
            ));
        }
        match Line::parse(text, Dialect::Glob, rewrite) {
            // To git a brace is an ordinary character, so one with no partner is no mistake.
            Err(SyntaxError::UnclosedBrace) => Line::parse(text, Dialect::GlobWithoutBraces, rewrite),
            parsed => parsed,
        }
        .map_err(|error| format!("The {key} entry {entry:?} {error}"))
    }
}

fn trim_unescaped_spaces(text: &str) -> &str {
    let trimmed = text.trim_end_matches(' ');
    let backslashes = trimmed.len() - trimmed.trim_end_matches('\\').len();
    if backslashes % 2 == 1 { text.get(..=trimmed.len()).unwrap_or(text) } else { trimmed }
}
