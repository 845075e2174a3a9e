//! Whether bytes are text, and in which encoding.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use memchr::memchr;

use super::encoding::{Charset, Form};
use crate::error::{Code, Result};

/// How far a sign of binary content is looked for. Git looks as far, so the two agree.
const HEAD: usize = 8000;
/// How far the slow statistical detector reads, from the first byte that is not ASCII.
const DETECTOR_REACH: usize = 64 * 1024;

const BARE_UTF16: &str = "UTF-16 with no BOM";
const OTHER_BINARY: &str = "binary data";
/// The `infer` crate goes by as few as two letters, so it takes a legacy text that starts with "MZ" for a program.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"\x89PNG", "a PNG image"),
    (0, b"\xFF\xD8\xFF", "a JPEG image"),
    (0, b"GIF87a", "a GIF image"),
    (0, b"GIF89a", "a GIF image"),
    (8, b"WEBPVP8", "a WebP image"),
    (0, b"II*\0", "a TIFF image"),
    (0, b"MM\0*", "a TIFF image"),
    (4, b"ftypavif", "an AVIF image"),
    (4, b"ftypheic", "a HEIC image"),
    (0, b"%PDF-", "a PDF document"),
    (0, b"PK\x03\x04", "a ZIP archive"),
    (0, b"PK\x05\x06", "a ZIP archive"),
    (0, b"\x1F\x8B", "a gzip archive"),
    (0, b"\xFD7zXZ", "an xz archive"),
    (0, b"\x28\xB5\x2F\xFD", "a Zstandard archive"),
    (0, b"7z\xBC\xAF", "a 7z archive"),
    (257, b"ustar\0", "a tar archive"),
    (0, b"\x7FELF", "an ELF executable"),
    (0, b"\xCF\xFA\xED\xFE", "a Mach-O executable"),
    (0, b"MZ\x90\0", "a Windows executable"),
    (0, b"\0asm", "a WebAssembly module"),
    (0, b"SQLite format 3\0", "an SQLite database"),
    (0, b"\xFF\xFE\0\0", "UTF-32"),
    (0, b"\0\0\xFE\xFF", "UTF-32"),
];

/// The encoding that the caller gave, or else the one that is detected.
pub fn form_of(bytes: &[u8], whole: bool, given: Option<Charset>) -> Result<Form> {
    given.map_or_else(|| detect(bytes, whole), |charset| Ok(charset.form_in(bytes)))
}

/// Refuses to add text in a given encoding to bytes that are plainly in another. No encoding could read the result.
pub(super) fn check_not_mixed(bytes: &[u8], form: Form, added: &str) -> Result<()> {
    let is_unreadable = || form.decode_part(&bytes[form.bom_len()..]).1;
    let detected = (!added.is_ascii() && is_unreadable()).then(|| detect(bytes, true).ok()).flatten();
    match detected.filter(|detected| detected.encoding() != form.encoding()) {
        Some(detected) => Err(Code::Unencodable.error(format!(
            "The file is not valid {}, and seems to be {}. Leave out `encoding`, or write all of the file to convert it.",
            form.name(),
            detected.name()
        ))),
        None => Ok(()),
    }
}

/// `whole` is false when `bytes` is only the file's head, which may end in the middle of a character.
pub fn detect(bytes: &[u8], whole: bool) -> Result<Form> {
    let head = &bytes[..bytes.len().min(HEAD)];
    let marked = Form::of_bom(bytes);
    let is_binary = match marked {
        Some(form) if form.is_utf16() => head.chunks_exact(2).any(|unit| unit == [0, 0]),
        _ => has_nul_in_head(head) || head.starts_with(b"%PDF-"),
    };
    if !is_binary {
        if let Some(form) = marked {
            return Ok(form);
        }
        if is_utf8(bytes, whole) {
            return Ok(Form::without_bom(UTF_8));
        }
        if signature(head).is_none() && !is_full_of_controls(head) {
            return Ok(guess(bytes, whole));
        }
    }
    let kind = binary_kind(head);
    let way_on = match kind {
        "a PNG image" | "a JPEG image" | "a GIF image" | "a WebP image" => "Read it as an image.",
        "UTF-32" => "Convert it to UTF-8 first.",
        BARE_UTF16 if head.first() == Some(&0) => "Give `encoding` as \"utf-16be\".",
        BARE_UTF16 => "Give `encoding` as \"utf-16le\".",
        OTHER_BINARY if has_nul_in_head(head) => {
            "It holds a NUL byte. If it is text all the same, give its `encoding`."
        }
        _ => "Use a program that knows its format.",
    };
    Err(Code::NotText.error(format!("The file is not text: it looks like {kind}. {way_on}")))
}

/// Outside UTF-16, a sure sign of content that is not text.
pub fn has_nul_in_head(bytes: &[u8]) -> bool {
    memchr(0, &bytes[..bytes.len().min(HEAD)]).is_some()
}

/// A few words on what content that is not text seems to be.
pub(super) fn binary_kind(bytes: &[u8]) -> &'static str {
    signature(bytes).unwrap_or_else(|| if is_bare_utf16(bytes) { BARE_UTF16 } else { OTHER_BINARY })
}

/// The encoding of bytes that are known to be text and have no BOM.
pub(super) fn guess(bytes: &[u8], whole: bool) -> Form {
    if is_utf8(bytes, whole) || is_utf8_with_strays(bytes) {
        return Form::without_bom(UTF_8);
    }
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTOR_REACH);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], whole && end == bytes.len());
    Form::without_bom(detector.guess(None, Utf8Detection::Deny))
}

fn signature(bytes: &[u8]) -> Option<&'static str> {
    let holds = |at: usize, magic| bytes.get(at..).is_some_and(|rest| rest.starts_with(magic));
    SIGNATURES.iter().find(|(at, magic, _)| holds(*at, magic)).map(|(.., kind)| *kind)
}

fn is_utf8(bytes: &[u8], whole: bool) -> bool {
    let rest = &bytes[Encoding::utf8_valid_up_to(bytes)..];
    str::from_utf8(rest).err().is_none_or(|error| !whole && error.error_len().is_none())
}

/// A tenth of random bytes are control codes that text has no use for.
fn is_full_of_controls(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| matches!(byte, 0x01..=0x06 | 0x0E..=0x19 | 0x1C..=0x1F)).count();
    controls > 1 + head.len() / 32
}

fn is_bare_utf16(bytes: &[u8]) -> bool {
    let units = bytes.chunks_exact(2).take(HEAD / 2);
    let is_ascii = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let ascii_at = |at: usize| units.clone().filter(|unit| is_ascii(unit[at]) && unit[1 - at] == 0).count();
    ascii_at(0).max(ascii_at(1)) * 2 > units.len()
}

/// Whether at least as many bytes are in runs of flawless UTF-8 as are stray. A run is all that lies between two ASCII
/// characters: legacy text spells a valid character now and then by chance, but seldom a whole run.
fn is_utf8_with_strays(bytes: &[u8]) -> bool {
    let mut flawless = 0;
    let mut stray = 0;
    for run in bytes.split(u8::is_ascii).filter(|run| !run.is_empty()) {
        match run.utf8_chunks().map(|chunk| chunk.invalid().len()).sum() {
            0 => flawless += run.len(),
            count => stray += count,
        }
    }
    flawless >= stray
}
