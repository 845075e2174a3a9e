//! Rules a file out of a search without reading it.
//!
//! A [`BloomFilter`] holds a file's runs of four bytes, in lower case. A [`Need`] is the runs that any match of a
//! pattern must hold. A filter may let through a file that has no match, but never rules out one that has.

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::text;

const GRAM: usize = 4;
/// In a smaller filter, a word's few runs collide too often.
const MIN_WORDS: usize = 4;
const MAX_WORDS: usize = 1 << 15;
/// Past this many alternatives, asking costs more than it saves.
const MAX_BRANCHES: usize = 64;

pub enum BloomFilter {
    /// Binary content, which is never searched.
    Closed,
    /// UTF-16, whose bytes are not what a search sees.
    Open,
    /// A power of two of them.
    Bits(Box<[u64]>),
}

#[derive(Clone, Debug)]
pub enum Need {
    Gram(u32),
    /// With none, any text may match.
    All(Vec<Need>),
    OneOf(Vec<Need>),
}

fn hash(gram: [u8; GRAM]) -> u32 {
    let folded = u32::from_le_bytes(gram) | 0x2020_2020;
    (u64::from(folded).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as u32
}

impl BloomFilter {
    pub fn of(bytes: &[u8]) -> BloomFilter {
        match encoding_rs::Encoding::for_bom(bytes) {
            Some((encoding, _)) if !encoding.is_ascii_compatible() => return BloomFilter::Open,
            _ if text::has_nul_in_head(bytes) => return BloomFilter::Closed,
            _ => {}
        }
        let mut words = vec![0u64; (bytes.len() / 32).next_power_of_two().clamp(MIN_WORDS, MAX_WORDS)];
        let mask = words.len() - 1;
        for gram in bytes.array_windows() {
            let hash = hash(*gram) as usize;
            words[(hash >> 6) & mask] |= 1 << (hash & 63);
        }
        // Text repeats itself, so most filters can be folded to a fraction and still be half empty.
        while words.len() > MIN_WORDS {
            let (low, high) = words.split_at(words.len() / 2);
            let folded: Vec<u64> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            if folded.iter().map(|word| word.count_ones() as usize).sum::<usize>() > folded.len() * 64 * 45 / 100 {
                break;
            }
            words = folded;
        }
        BloomFilter::Bits(words.into())
    }

    pub fn size(&self) -> usize {
        if let BloomFilter::Bits(words) = self { words.len() * 8 } else { 0 }
    }

    pub fn may_match(&self, need: &Need) -> bool {
        match self {
            BloomFilter::Closed => !need.is_selective(),
            BloomFilter::Open => true,
            BloomFilter::Bits(words) => need.is_met(words),
        }
    }
}

impl Need {
    pub(super) fn of(pattern: &Hir) -> Need {
        let mut run = Vec::new();
        let mut all = Vec::new();
        collect(pattern, &mut run, &mut all);
        end_run(&mut run, &mut all);
        Need::All(all)
    }

    /// Whether it rules out any text at all.
    pub fn is_selective(&self) -> bool {
        match self {
            Need::Gram(_) => true,
            Need::All(needs) => needs.iter().any(Need::is_selective),
            Need::OneOf(needs) => needs.iter().all(Need::is_selective),
        }
    }

    fn is_met(&self, words: &[u64]) -> bool {
        match self {
            Need::Gram(hash) => words[(*hash as usize >> 6) & (words.len() - 1)] & (1 << (hash & 63)) != 0,
            Need::All(needs) => needs.iter().all(|need| need.is_met(words)),
            Need::OneOf(needs) => needs.iter().any(|need| need.is_met(words)),
        }
    }
}

/// Only ASCII within a line is the same on disk as in the text that is searched, whatever the encoding and endings.
fn collect(part: &Hir, run: &mut Vec<u8>, all: &mut Vec<Need>) {
    let is_plain = |byte: &u8| byte.is_ascii() && !matches!(byte, b'\r' | b'\n');
    match part.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(text) => {
            text.0.iter().for_each(|byte| if is_plain(byte) { run.push(*byte) } else { end_run(run, all) })
        }
        HirKind::Class(class) => match one_letter(class) {
            Some(letter) => run.push(letter),
            None => end_run(run, all),
        },
        HirKind::Capture(_) | HirKind::Concat(_) => part.kind().subs().iter().for_each(|part| collect(part, run, all)),
        HirKind::Repetition(repetition) => {
            end_run(run, all);
            all.extend((repetition.min > 0).then(|| Need::of(&repetition.sub)));
        }
        HirKind::Alternation(branches) => {
            end_run(run, all);
            all.extend((branches.len() <= MAX_BRANCHES).then(|| Need::OneOf(branches.iter().map(Need::of).collect())));
        }
    }
}

/// An ASCII letter in both cases. Not `k` or `s` under Unicode folding, which match signs beyond ASCII too.
fn one_letter(class: &Class) -> Option<u8> {
    let bytes = match class {
        Class::Unicode(class) => class.to_byte_class()?,
        Class::Bytes(class) => class.clone(),
    };
    let [upper, lower] = bytes.ranges() else { return None };
    let is_pair = upper.len() == 1
        && lower.len() == 1
        && upper.start().is_ascii_uppercase()
        && lower.start() == upper.start() | 0x20;
    is_pair.then(|| lower.start())
}

fn end_run(run: &mut Vec<u8>, all: &mut Vec<Need>) {
    all.extend(run.array_windows().map(|gram| Need::Gram(hash(*gram))));
    run.clear();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::search::matching::{Grep, MatchOptions, Window};
    use crate::testing::seeded;

    #[test]
    fn stops_nearly_every_file_without_the_word() {
        let grep = Grep::new("parseHeader", MatchOptions::default()).unwrap();
        let passes = |text: String| BloomFilter::of(text.as_bytes()).may_match(grep.need());
        assert!(passes("fn parseHeader() {}".to_owned()));
        assert!((0..1000).filter(|n| passes(format!("fn read_{n}(footer: Block{n}) -> Line {{}}"))).count() < 10);
    }

    proptest! {
        #![proptest_config(seeded(1500))]

        #[test]
        fn never_stops_a_file_with_a_match(
            pattern in r"(abks|ab|k|é|\\n|\\b|\.|\||(abab)\+|\(ab\|ksab\)|\(abks\)\?|\[aA\]){1,4}",
            text in "(abks|ABKS|ab|k|\u{212A}|ſ|é|\r\n| ){0,12}",
            ignore_case: bool,
            form in 0..3,
        ) {
            let Ok(grep) = Grep::new(&pattern, MatchOptions { ignore_case, multiline: true, ..MatchOptions::default() }) else { return Ok(()) };
            let bytes = match form {
                0 => text.into_bytes(),
                1 => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
                _ => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            };
            let found = grep.worker().search(&*bytes, bytes.len() as u64, Window { after_line: 0, limit: 1, max_weight: usize::MAX }, &Default::default());
            prop_assert!(found.unwrap().is_empty() || BloomFilter::of(&bytes).may_match(grep.need()));
        }
    }
}
