//! Tests through the module's public interface, and what they share.

mod diff;
mod edit;
mod encoding;
mod excerpt;
mod image;
mod merge;
mod patch;
mod pieces;
mod stream_decoder;

use encoding_rs::{EUC_KR, Encoding, GBK, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use proptest::sample::select;

use crate::error::{Code, Problem};
use crate::testing::seeded;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x03\0\0\0\x02\x08\x06\0\0\0";

/// An encoding, with a sentence by which it can be known, and bytes that decoding would not give back.
#[derive(Clone, Copy, Debug)]
struct Script {
    encoding: &'static Encoding,
    bom: &'static [u8],
    sentence: &'static str,
    oddity: &'static [u8],
}

impl Script {
    fn encode(&self, text: &str) -> Vec<u8> {
        match self.encoding.name() {
            "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => self.encoding.encode(text).0.into_owned(),
        }
    }

    fn file(&self, text: &str) -> Vec<u8> {
        [self.bom, &self.encode(text)].concat()
    }

    /// The sentence and the oddity on a first line, and then `text`.
    fn odd_file(&self, text: &str) -> Vec<u8> {
        [&self.file(self.sentence), self.oddity, &self.encode(&format!(".\n{text}"))].concat()
    }
}

fn scripts() -> Vec<Script> {
    let script = |encoding, bom, sentence, oddity| Script { encoding, bom, sentence, oddity };
    vec![
        script(UTF_8, b"", "Grüße, 世界 😀", b"\xFF \xE2\x82"),
        script(UTF_8, b"\xEF\xBB\xBF", "Grüße, 世界 😀", b"\xC0"),
        script(UTF_16LE, b"\xFF\xFE", "Grüße, 上ਊ 😀", b"\x00\xD8\x00\xD8"),
        script(UTF_16BE, b"\xFE\xFF", "Grüße, 上ਊ 😀", b"\xDC\x00\xD8\x00"),
        script(WINDOWS_1252, b"", "Le garçon a déjà mangé à côté de l’hôtel, près de la forêt", b""),
        script(WINDOWS_1251, b"", "Это обычный текст на русском языке", b""),
        script(SHIFT_JIS, b"", "これは日本語の文章です。ソースの表示", b"\x87\x90"),
        script(GBK, b"", "这是一个用简体中文写的普通句子，用来测试。", b""),
        script(EUC_KR, b"", "이것은 한국어로 쓴 평범한 문장입니다", b""),
    ]
}

/// Few distinct lines, so that they repeat, and many that look like the syntax of a patch.
fn awkward_text() -> impl Strategy<Value = String> {
    let lines = vec!["a", "b", "c", "", " ", "  a", "-- a", "++ b", "- ", "@@", "\\ x", "```", "é😀", "\r", "\u{feff}"];
    let line = (select(lines), select(vec!["\n", "\n", "\n", "\r\n"])).prop_map(|(line, end)| [line, end].concat());
    (prop::collection::vec(line, 0..24), select(vec!["", "", "a", "z\r"])).prop_map(|(lines, end)| lines.concat() + end)
}

/// Two texts that are unrelated, or share a start and an end.
fn awkward_pair() -> impl Strategy<Value = (String, String)> {
    let related = prop::array::uniform4(awkward_text())
        .prop_map(|[start, old, new, end]| (format!("{start}{old}{end}"), format!("{start}{new}{end}")));
    prop_oneof![(awkward_text(), awkward_text()), related]
}

fn codes(problems: &[Problem]) -> Vec<(usize, Code)> {
    problems.iter().map(|problem| (problem.index, problem.code)).collect()
}

#[track_caller]
fn assert_says(message: &str, words: &str) {
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}
