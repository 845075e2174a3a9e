//! What can be wrong with a glob.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxError {
    UnclosedBracket,
    UnclosedBrace,
    BracesTooDeep,
    DanglingEscape,
    UnnamedSegment,
    TooComplex,
}

/// Ends a sentence that starts with the pattern.
impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnclosedBracket => {
                f.write_str(r#"has a "[" with no "]". Close it, or write "[[]" for the character."#)
            }
            Self::UnclosedBrace => f.write_str(r#"has a "{" with no "}". Close it, or write "[{]" for the character."#),
            Self::BracesTooDeep => write!(f, "nests braces past the limit of {MAX_BRACE_DEPTH} levels. Flatten them."),
            Self::TooComplex => f.write_str("is too complex to compile. Use fewer wildcards and groups."),
            Self::DanglingEscape => f.write_str(r#"ends with a backslash. Remove it; the separator is "/"."#),
            Self::UnnamedSegment => f.write_str(
                r#"has an empty, "." or ".." segment. Write "name" for any depth, or "/name" for the root."#,
            ),
        }
    }
}

/// Rewriting recurses once for each level of braces.
pub(super) const MAX_BRACE_DEPTH: usize = 32;
