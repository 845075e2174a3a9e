//! How a file spells its text, and conversion both ways.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

use super::measure::count_newlines;
use crate::error::{Code, Result};
use crate::path::quoted;

pub(super) const BOM: char = '\u{feff}';

/// An encoding, and whether the file starts with its byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    encoding: &'static Encoding,
    bom_len: usize,
}

/// An encoding that a caller named, in place of detection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset(&'static Encoding);

impl Charset {
    pub fn parse(label: &str) -> Result<Charset> {
        Encoding::for_label_no_replacement(label.as_bytes()).map(Charset).ok_or_else(|| {
            Code::InvalidArgument.error(format!(
                "{} is no known `encoding`. Give a WHATWG label, such as \"utf-8\", \"utf-16le\", \"windows-1251\", \
                 \"gbk\", \"shift_jis\" or \"euc-kr\", or leave it out.",
                quoted(label)
            ))
        })
    }

    /// A BOM counts only if it is this encoding's own.
    pub(super) fn form_in(self, bytes: &[u8]) -> Form {
        Form::of_bom(bytes).filter(|form| form.encoding == self.0).unwrap_or(Form::without_bom(self.0))
    }

    pub fn is_utf16(self) -> bool {
        Form::without_bom(self.0).is_utf16()
    }
}

impl Form {
    pub(super) fn without_bom(encoding: &'static Encoding) -> Form {
        Form { encoding, bom_len: 0 }
    }

    pub(super) fn of_bom(bytes: &[u8]) -> Option<Form> {
        Encoding::for_bom(bytes).map(|(encoding, bom_len)| Form { encoding, bom_len })
    }

    /// The WHATWG name in lower case, such as `utf-16le` or `shift_jis`.
    pub fn name(&self) -> String {
        self.encoding.name().to_ascii_lowercase()
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }

    pub fn bom_len(&self) -> usize {
        self.bom_len
    }

    pub(super) fn is_utf8(&self) -> bool {
        self.encoding == UTF_8
    }

    pub(super) fn is_utf16(&self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    /// Whether what bytes mean depends on those before them, so that none can be put in the middle of a line.
    pub(super) fn has_shift_states(&self) -> bool {
        self.encoding == ISO_2022_JP
    }

    /// The lines of `bytes`, each with its ending. The last may have none.
    pub(super) fn split_lines<'a>(&self, bytes: &'a [u8]) -> Vec<&'a [u8]> {
        let newline = self.encode("\n").unwrap_or_default();
        let width = newline.len();
        let mut lines = Vec::with_capacity(count_newlines(bytes) + 1);
        let mut start = 0;
        for at in memchr::memchr_iter(b'\n', bytes).map(|at| at - at % width) {
            if bytes[at..].starts_with(&newline) {
                lines.push(&bytes[start..at + width]);
                start = at + width;
            }
        }
        lines.extend((start < bytes.len()).then(|| &bytes[start..]));
        lines
    }

    /// The form in which a UTF-8 BOM is the first character of the text, as it is to git.
    pub(super) fn as_git_reads(self) -> Form {
        if self.is_utf8() { Form::without_bom(UTF_8) } else { self }
    }

    /// The text of a whole file. Valid UTF-8 is borrowed.
    pub(super) fn decode<'a>(&self, file: &'a [u8]) -> Cow<'a, str> {
        self.decode_part(&file[self.bom_len..]).0
    }

    /// The text of some whole lines, and whether any of their bytes fit no character.
    pub(super) fn decode_part<'a>(&self, bytes: &'a [u8]) -> (Cow<'a, str>, bool) {
        self.encoding.decode_without_bom_handling(bytes)
    }

    /// The bytes of `text`, with no BOM.
    pub(super) fn encode<'a>(&self, text: &'a str) -> Result<Cow<'a, [u8]>> {
        if self.is_utf16() {
            let spell = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(spell).collect());
        }
        if self.is_utf8() {
            return Ok(text.as_bytes().into());
        }
        // Reading it back also catches what an encoder swaps in silence, as Shift-JIS does a yen sign for a backslash.
        let bytes = self.encoding.encode(text).0;
        let read_back = self.encoding.decode_without_bom_handling(&bytes).0;
        if let Some((lost, _)) = text.chars().zip(read_back.chars()).find(|(given, read)| given != read) {
            return Err(Code::Unencodable.error(format!(
                "The file is taken to be in {}, which cannot hold {lost:?} (U+{:04X}). Use another character or an \
                 escape sequence. If that is the wrong encoding, give the right one as `encoding`. To convert the \
                 file, write all of it with `encoding` \"utf-8\".",
                self.name(),
                u32::from(lost)
            )));
        }
        Ok(bytes)
    }
}
