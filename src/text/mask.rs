//! Finds a text in any form that a file can hold it in, and covers it with as many bytes of another character. So lines
//! and offsets stay where they were.

use std::borrow::Cow;
use std::collections::BTreeSet;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use memchr::memmem;

use super::detect::detect;
use super::encoding::Form;

/// Has no `Debug`, so that it cannot get into a message.
pub struct Needle {
    text: String,
    cover: char,
    /// A path is found only where it is no part of a longer name.
    is_path: bool,
    /// Each form of the text, with its cover.
    forms: Vec<[Vec<u8>; 2]>,
}

impl Needle {
    pub fn new(text: &str, is_path: bool) -> Needle {
        let cover = "*#%~^X".chars().find(|cover| !text.contains(*cover)).unwrap_or('\u{1a}');
        let in_json = serde_json::to_string(text).unwrap_or_default();
        let lf = text.replace("\r\n", "\n");
        let mut needle = Needle { text: text.to_owned(), cover, is_path, forms: Vec::new() };
        for spelling in [text, &in_json[1..in_json.len() - 1], &lf, &lf.replace('\n', "\r\n")] {
            let forms = [UTF_8, UTF_16LE, UTF_16BE].map(|encoding| needle.form(spelling, Form::without_bom(encoding)));
            needle.forms.extend(forms.into_iter().flatten());
        }
        needle.forms.sort();
        needle.forms.dedup();
        needle
    }

    fn form(&self, text: &str, form: Form) -> Option<[Vec<u8>; 2]> {
        let cover = form.encode(&self.cover.to_string()).ok()?.into_owned();
        let covered = |c: char| {
            let bytes = form.encode(&c.to_string()).ok()?.into_owned();
            Some(if matches!(c, '\r' | '\n') { bytes } else { cover.repeat(bytes.len() / cover.len()) })
        };
        let covered = text.chars().map(covered).collect::<Option<Vec<_>>>()?.concat();
        Some([form.encode(text).ok()?.into_owned(), covered]).filter(|[text, covered]| text.len() == covered.len())
    }

    /// How much two neighbouring parts of a large file must share, for nothing to be missed between them.
    pub fn longest(&self) -> usize {
        self.forms.iter().map(|[text, _]| text.len()).max().unwrap_or(0)
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        !self.covers(bytes).is_empty()
    }

    /// What to write where.
    pub fn covers(&self, bytes: &[u8]) -> Vec<(usize, Vec<u8>)> {
        let is_legacy = |form: &Form| !form.is_utf8() && !form.is_utf16();
        let legacy = (!self.text.is_ascii()).then(|| detect(bytes, true).ok().filter(is_legacy)).flatten();
        let legacy = legacy.and_then(|form| self.form(&self.text, form));
        let is_in_name = |at: Option<usize>| {
            let byte = at.and_then(|at| bytes.get(at));
            self.is_path
                && byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || *byte > 127)
        };
        let mut covers = Vec::new();
        for [text, cover] in self.forms.iter().chain(&legacy) {
            let found = memmem::find_iter(bytes, text);
            let found = found.filter(|at| !is_in_name(at.checked_sub(1)) && !is_in_name(Some(at + text.len())));
            covers.extend(found.map(|at| (at, cover.clone())));
        }
        covers
    }

    pub fn mask(&self, bytes: &mut [u8]) -> bool {
        let covers = self.covers(bytes);
        covers.iter().for_each(|(at, cover)| bytes[*at..at + cover.len()].copy_from_slice(cover));
        !covers.is_empty()
    }

    pub fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut bytes = text.as_bytes().to_vec();
        if self.mask(&mut bytes) { String::from_utf8_lossy(&bytes).into_owned().into() } else { text.into() }
    }
}

/// `text` with its masked lines as they really are, going by one version that is known both ways.
pub fn unmasked(text: &[u8], [masked, real]: [&[u8]; 2]) -> Vec<u8> {
    let lines = |bytes| <[u8]>::split(bytes, |byte| *byte == b'\n');
    let pairs = || lines(masked).zip(lines(real));
    let changed = || pairs().filter(|(a, b)| a != b);
    let known: foldhash::HashMap<&[u8], &[u8]> = pairs().chain(changed()).collect();
    let covered: BTreeSet<[&[u8]; 2]> = changed().flat_map(|(masked, real)| differing_parts(masked, real)).collect();
    // Another version may have the text in a line that this one does not have.
    let uncover = |line: &[u8]| {
        let mut uncovered = line.to_vec();
        for [cover, real] in &covered {
            let goes_on = |at: Option<usize>| at.and_then(|at| line.get(at)) == cover.first();
            let found = memmem::find_iter(line, cover);
            for at in found.filter(|at| !goes_on(at.checked_sub(1)) && !goes_on(Some(at + cover.len()))) {
                uncovered[at..at + real.len()].copy_from_slice(real);
            }
        }
        uncovered
    };
    lines(text)
        .map(|line| known.get(line).map_or_else(|| uncover(line), |real| real.to_vec()))
        .collect::<Vec<_>>()
        .join(&b'\n')
}

/// Of two lines of one length. Parts too short to be a purged text are left out.
fn differing_parts<'a>(masked: &'a [u8], real: &'a [u8]) -> Vec<[&'a [u8]; 2]> {
    let places: Vec<usize> = (0..masked.len().min(real.len())).filter(|at| masked[*at] != real[*at]).collect();
    let parts = places.chunk_by(|a, b| a + 1 == *b).filter(|part| part.len() >= 4);
    parts.map(|part| [masked, real].map(|line| &line[part[0]..][..part.len()])).collect()
}
