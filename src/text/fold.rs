//! Text with the differences that a match overlooks taken out, and the way back to the original.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr2_iter;

pub(super) const QUOTES_NOTE: &str = "There was no exact match, so curly and straight quotes were taken as equal.";

/// What a match overlooks. Each level includes the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fold {
    Nothing,
    Endings,
    Quotes,
}

pub(super) struct Folded<'a> {
    pub text: Cow<'a, str>,
    /// Offsets just after each replacement: in the folded text, and in the original.
    marks: Vec<(usize, usize)>,
}

impl Fold {
    pub fn apply(self, original: &str) -> Folded<'_> {
        const FIRST_BYTE_OF_CURLY_QUOTES: u8 = 0xE2;
        let mut text = String::new();
        let mut marks = Vec::new();
        let mut copied = 0;
        for at in memchr2_iter(b'\r', FIRST_BYTE_OF_CURLY_QUOTES, original.as_bytes()) {
            let rest = &original[at..];
            let (len, plain) = match rest.chars().next() {
                Some('\r') if self >= Fold::Endings && rest.starts_with("\r\n") => (2, '\n'),
                Some('‘' | '’' | '‚' | '‛') if self >= Fold::Quotes => (3, '\''),
                Some('“' | '”' | '„' | '‟') if self >= Fold::Quotes => (3, '"'),
                _ => continue,
            };
            text.push_str(&original[copied..at]);
            text.push(plain);
            copied = at + len;
            marks.push((text.len(), copied));
        }
        let text = if marks.is_empty() { original.into() } else { (text + &original[copied..]).into() };
        Folded { text, marks }
    }
}

impl Folded<'_> {
    pub fn original_span(&self, span: Range<usize>) -> Range<usize> {
        let original = |offset: usize| {
            let passed = &self.marks[..self.marks.partition_point(|&(folded, _)| folded <= offset)];
            passed.last().map_or(offset, |&(folded, original)| original + (offset - folded))
        };
        original(span.start)..original(span.end)
    }
}
