//! A file's text beside its bytes, so that a change to the one can be made in the other.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult};

use super::encoding::Form;
use crate::error::{Code, Error, Problem, Result};

/// A file after edits or a patch.
#[derive(Debug)]
pub struct EditedText {
    pub bytes: Vec<u8>,
    pub replacements: usize,
    /// Says so when something matched only loosely.
    pub note: Option<String>,
}

/// Puts `text` in the place of `span`, for the edit or hunk numbered `index`.
pub(super) struct Splice<'a> {
    pub index: usize,
    pub span: Range<usize>,
    pub text: Cow<'a, str>,
}

pub(super) struct Document<'a> {
    bytes: &'a [u8],
    form: Form,
    pub text: Cow<'a, str>,
}

impl<'a> Document<'a> {
    pub fn new(bytes: &'a [u8], form: Form) -> Document<'a> {
        Document { bytes, form, text: form.decode(bytes) }
    }

    /// The file's bytes after `splices`, which are in order and do not overlap.
    pub fn splice(&self, splices: &[Splice<'_>]) -> Result<Vec<u8>, Vec<Problem>> {
        let mut locator = Locator::new(self);
        let mut result = Vec::with_capacity(self.bytes.len());
        let mut problems = Vec::new();
        let mut copied = 0;
        for splice in splices {
            let (span, text) = self.narrow(splice);
            let mut put = || {
                let start = locator.byte_at(span.start)?;
                let end = locator.byte_at(span.end)?;
                result.extend_from_slice(&self.bytes[copied..start]);
                result.extend_from_slice(&self.form.encode(text)?);
                copied = end;
                Ok(())
            };
            if let Err(error) = put() {
                problems.push(problem(splice.index, &error));
            }
        }
        result.extend_from_slice(&self.bytes[copied..]);
        if problems.is_empty() { Ok(result) } else { Err(problems) }
    }

    /// Leaves out what a splice merely repeats at either end, so that those bytes stay too.
    fn narrow<'s>(&self, splice: &'s Splice<'_>) -> (Range<usize>, &'s str) {
        fn shared_len(pairs: impl Iterator<Item = (char, char)>) -> usize {
            pairs.take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum()
        }
        let old = &self.text[splice.span.clone()];
        let new = &*splice.text;
        let head = shared_len(old.chars().zip(new.chars()));
        let tail = shared_len(old[head..].chars().rev().zip(new[head..].chars().rev()));
        (splice.span.start + head..splice.span.end - tail, &new[head..new.len() - tail])
    }
}

pub(super) fn problem(index: usize, error: &Error) -> Problem {
    Problem { index, code: error.code, message: error.message.clone() }
}

/// One problem for each edit or hunk that has any, in their order.
pub(super) fn in_order(mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.sort_by_key(|problem| problem.index);
    problems.dedup_by_key(|problem| problem.index);
    problems
}

/// Turns rising offsets in the text into offsets in the bytes, by decoding once more and counting.
struct Locator<'a> {
    document: &'a Document<'a>,
    decoder: Decoder,
    scratch: Vec<u8>,
    text_at: usize,
    byte_at: usize,
}

impl<'a> Locator<'a> {
    /// The most UTF-8 that one byte of any encoding becomes.
    const GROWTH: usize = 3;
    /// More than the UTF-8 that a decoder can owe for bytes that it has already taken.
    const OWED: usize = 16;
    const LONGEST_STEP: usize = 4096;

    fn new(document: &'a Document<'a>) -> Locator<'a> {
        Locator {
            document,
            decoder: document.form.encoding().new_decoder_without_bom_handling(),
            scratch: vec![0; Self::LONGEST_STEP * Self::GROWTH + Self::OWED],
            text_at: 0,
            byte_at: document.form.bom_len(),
        }
    }

    fn byte_at(&mut self, offset: usize) -> Result<usize> {
        let Document { bytes, form, text } = self.document;
        if matches!(text, Cow::Borrowed(_)) {
            return Ok(form.bom_len() + offset);
        }
        while self.text_at < offset {
            // Long steps cannot reach the offset, so it is met one byte at a time, at the very end of a character.
            let step = ((offset - self.text_at).saturating_sub(Self::OWED) / Self::GROWTH).clamp(1, Self::LONGEST_STEP);
            let input = &bytes[self.byte_at..bytes.len().min(self.byte_at + step)];
            let at_end = input.is_empty();
            let (outcome, read, written) =
                self.decoder.decode_to_utf8_without_replacement(input, &mut self.scratch, at_end);
            self.byte_at += read;
            self.text_at += written;
            if let DecoderResult::Malformed(_, read_beyond) = outcome {
                self.byte_at -= usize::from(read_beyond);
                self.text_at += char::REPLACEMENT_CHARACTER.len_utf8();
            } else if !at_end {
                continue;
            } else if self.text_at < offset {
                return Err(Code::Internal.error("The file's text is longer than its bytes allow."));
            }
            self.decoder = form.encoding().new_decoder_without_bom_handling();
        }
        if self.text_at > offset {
            return Err(Code::Unencodable.error(format!(
                "The change parts a letter from its accent, which {} stores as one. Replace both.",
                form.name()
            )));
        }
        Ok(self.byte_at)
    }
}
