//! The differences between two lines that a reader cannot see, which a patch may therefore get wrong.

use std::borrow::Cow;

use crate::text::fold::{Fold, QUOTES_NOTE};
use crate::text::lines::content;

const BLANKS_NOTE: &str = "There was no exact match, so blanks at the ends of lines were overlooked.";
const UNMARKED_NOTE: &str = "There was no exact match, so unchanged lines were taken to lack their leading space.";
const DASHES_NOTE: &str = "There was no exact match, so dashes and special spaces were taken as plain ones.";

/// The line without its trailing blanks, and with ASCII for its quotes, dashes and spaces. Indentation stays.
pub(super) fn plain(line: &str) -> Cow<'_, str> {
    let line = line.trim_end();
    if line.is_ascii() {
        return line.into();
    }
    let to_ascii = |character| match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        other => other,
    };
    Fold::Quotes.apply(line).text.chars().map(to_ascii).collect()
}

/// What was overlooked to match two lines.
pub(super) fn overlooked(expected: &str, found: &str) -> Option<&'static str> {
    let without_quotes = |line: &str| Fold::Quotes.apply(line.trim_end()).text.into_owned();
    if content(expected) == content(found) {
        None
    } else if expected.trim_end() == found.trim_end() {
        Some(BLANKS_NOTE)
    } else if without_quotes(expected) == without_quotes(found) {
        Some(QUOTES_NOTE)
    } else if plain(expected) == plain(found) {
        Some(DASHES_NOTE)
    } else {
        Some(UNMARKED_NOTE)
    }
}
