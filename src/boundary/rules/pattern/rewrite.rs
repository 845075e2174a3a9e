//! From a glob as people write it to one that `globset` reads the same way.

use super::class;
use super::syntax_error::{MAX_BRACE_DEPTH, SyntaxError};
use crate::error::Result;
use crate::path::folded;

/// Each level of braces repeats its text, and the libraries parse all of it before they apply a limit of their own.
const MAX_REWRITTEN_BYTES: usize = 256 << 10;
/// The libraries index plain text in time that may grow with the square of its length.
const MAX_INDEXED_BYTES: usize = 128;
/// Folding a wide class takes milliseconds.
const MAX_FOLDED_CLASSES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `{a,b}` works, and a group in brackets or braces also matches its own text: `[id]` finds the folder so named.
    Glob,
    /// `Glob`, but a brace is an ordinary character.
    GlobWithoutBraces,
    /// As git reads a `.gitignore`: a brace is an ordinary character, and brackets are only ever a class.
    Git,
}

/// A well-formed glob in `globset`'s syntax.
#[derive(Debug)]
pub struct Rewritten(String);

impl Rewritten {
    pub fn new(glob: &str, dialect: Dialect) -> Result<Rewritten, SyntaxError> {
        Rewriter { rest: glob, dialect, folds: false, brace_depth: 0 }.whole()
    }

    /// The glob to match against paths that went through [`fold`].
    pub fn folded(glob: &str, dialect: Dialect) -> Result<Rewritten, SyntaxError> {
        if glob.matches('[').count() > MAX_FOLDED_CLASSES {
            return Err(SyntaxError::TooComplex);
        }
        Rewriter { rest: glob, dialect, folds: true, brace_depth: 0 }.whole()
    }

    /// Text that every matching path holds: the longest plain run before or after the groups. May be empty.
    pub fn required_text(&self) -> &[u8] {
        let outside = self.0.split(['[', '{']).take(1).chain(self.0.rsplit([']', '}']).take(1));
        let runs = outside.flat_map(|part| part.split(['*', '?', '/', '\\']));
        let longest = runs.max_by_key(|run| run.len()).unwrap_or_default();
        &longest.as_bytes()[..longest.len().min(MAX_INDEXED_BYTES)]
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

struct Rewriter<'a> {
    rest: &'a str,
    dialect: Dialect,
    folds: bool,
    brace_depth: usize,
}

impl Rewriter<'_> {
    fn whole(mut self) -> Result<Rewritten, SyntaxError> {
        let mut glob = self.sequence(true)?;
        // An empty group turns off `globset`'s shortcuts: indexing the text, and taking `**/` for `**`.
        if glob.ends_with('/') || (glob.len() > MAX_INDEXED_BYTES && !glob.ends_with("/*")) {
            glob.push_str("{}");
        }
        Ok(Rewritten(glob))
    }

    /// Reads to the end of the glob, or of the branch of a brace group.
    fn sequence(&mut self, mut starts_segment: bool) -> Result<String, SyntaxError> {
        let mut glob = String::new();
        while !self.at_end_of_sequence() {
            let start = self.rest;
            let piece = if self.eat("*") {
                self.stars(starts_segment).to_owned()
            } else if self.eat("?") {
                "?".to_owned()
            } else if self.eat("[") {
                let class;
                (class, self.rest) = class::respell(self.rest, self.folds)?;
                if self.dialect == Dialect::Git { class } else { self.or_own_text(&class, start) }
            } else if self.dialect == Dialect::Glob && self.eat("{") {
                let branches = self.branches(starts_segment)?;
                self.or_own_text(&branches, start)
            } else {
                self.plain_text()?
            };
            starts_segment = piece.ends_with('/');
            glob.push_str(&piece);
            if glob.len() > MAX_REWRITTEN_BYTES {
                return Err(SyntaxError::TooComplex);
            }
        }
        Ok(glob)
    }

    /// Two stars or more cross directories only where they are a whole segment.
    fn stars(&mut self, starts_segment: bool) -> &'static str {
        let may_cross = starts_segment && self.rest.starts_with('*');
        self.rest = self.rest.trim_start_matches('*');
        if may_cross && self.eat("/") {
            "**/"
        } else if may_cross && self.at_end_of_sequence() {
            "**/*"
        } else {
            "*"
        }
    }

    fn branches(&mut self, starts_segment: bool) -> Result<String, SyntaxError> {
        if self.brace_depth == MAX_BRACE_DEPTH {
            return Err(SyntaxError::BracesTooDeep);
        }
        self.brace_depth += 1;
        let mut branches = vec![self.sequence(starts_segment)?];
        while self.eat(",") {
            branches.push(self.sequence(starts_segment)?);
        }
        self.brace_depth -= 1;
        if self.eat("}") { Ok(branches.join(",")) } else { Err(SyntaxError::UnclosedBrace) }
    }

    /// One character, escaped or not, and all up to the next that may be special: folding needs whole words.
    fn plain_text(&mut self) -> Result<String, SyntaxError> {
        self.eat("\\");
        let first = self.rest.chars().next().ok_or(SyntaxError::DanglingEscape)?.len_utf8();
        let end =
            self.rest[first..].find(['*', '?', '[', '{', '}', ',', '\\']).map_or(self.rest.len(), |at| first + at);
        let text;
        (text, self.rest) = self.rest.split_at(end);
        Ok(self.literal(text))
    }

    fn or_own_text(&self, branches: &str, start: &str) -> String {
        format!("{{{branches},{}}}", self.literal(&start[..start.len() - self.rest.len()]))
    }

    fn literal(&self, text: &str) -> String {
        let text = if self.folds { folded(text) } else { text.into() };
        let mut escaped = String::new();
        for character in text.chars() {
            match character {
                // `ignore` drops a backslash before a final slash, even an escaped one.
                '\\' => escaped.push_str(r"[\]"),
                '*' | '?' | '[' | '{' | '}' | ',' | ' ' => escaped.extend(['\\', character]),
                _ => escaped.push(character),
            }
        }
        escaped
    }

    fn at_end_of_sequence(&self) -> bool {
        self.rest.is_empty() || (self.brace_depth > 0 && self.rest.starts_with([',', '}']))
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }
}
