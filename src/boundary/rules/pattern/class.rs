//! Respells git's `[…]` for `globset`, which has no escapes in a class and refuses a backward range.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::syntax_error::SyntaxError;
use crate::error::Result;

const POSIX_NAMES: [&str; 12] =
    ["alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "xdigit"];

/// Takes what follows a `[`. Returns the whole class respelt, and what follows its `]`.
pub fn respell(text: &str, any_case: bool) -> Result<(String, &str), SyntaxError> {
    let (negation, members) = text.strip_prefix(['!', '^']).map_or(("", text), |rest| ("!", rest));
    let mut rest = members;
    let mut ranges = Vec::new();
    let mut listed = String::new();
    // In first place a `]` is a member.
    while !rest.starts_with(']') || rest.len() == members.len() {
        let posix = |name| Some((name, rest.strip_prefix("[:")?.strip_prefix(name)?.strip_prefix(":]")?));
        if let Some((name, after)) = POSIX_NAMES.into_iter().find_map(posix) {
            listed.extend(["[:", if any_case && name == "upper" { "alpha" } else { name }, ":]"]);
            rest = after;
            continue;
        }
        let (low, after) = member(rest)?;
        let range_end = after.strip_prefix('-').filter(|end| !end.starts_with(']'));
        let (high, after) = range_end.map_or(Ok((low, after)), member)?;
        // A backward range is no error: `[user-id]` is a common name for a folder.
        ranges.push(ClassUnicodeRange::new(low, high.max(low)));
        rest = after;
    }
    let mut class = ClassUnicode::new(ranges);
    if any_case {
        class.case_fold_simple();
    }
    let first = take(&mut class, "]");
    let last = take(&mut class, "-");
    listed.extend(class.iter().flat_map(|range| [range.start(), '-', range.end()]));
    // No path holds a NUL. It keeps a `!` or `^` out of first place.
    Ok((format!("[{negation}{first}\0{listed}{last}]"), &rest[1..]))
}

fn member(text: &str) -> Result<(char, &str), SyntaxError> {
    let mut characters = text.strip_prefix('\\').unwrap_or(text).chars();
    Ok((characters.next().ok_or(SyntaxError::UnclosedBracket)?, characters.as_str()))
}

/// Removes a character that is a member only in a place of its own. Returns it if it was there.
fn take<'a>(class: &mut ClassUnicode, character: &'a str) -> &'a str {
    let before = class.clone();
    class.difference(&ClassUnicode::new(character.chars().map(|only| ClassUnicodeRange::new(only, only))));
    if *class == before { "" } else { character }
}
