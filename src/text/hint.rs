//! What a model is shown when its text matches nowhere, or in several places. Nothing here decides a match.

use super::difference::unseen_difference;
use super::lines::{Lines, content};

/// Matches are counted up to here; beyond it the number helps nobody.
pub(super) const MOST_COUNTED: usize = 1000;
const LINES_LISTED: usize = 20;
const LINES_SHOWN: usize = 12;
const CHARS_SHOWN: usize = 200;
/// Only the start of a long text is looked for.
const LINES_COMPARED: usize = 40;
/// One call searches this many bytes for near misses, and this many times, however many of its edits fail.
const BYTES_SEARCHED: usize = 32 << 20;
const MOST_SEARCHES: usize = 20;

/// Such as "lines 3, 8, 20", from lines that count from 0.
pub(super) fn list_lines(lines: impl Iterator<Item = usize>) -> String {
    let mut numbers: Vec<usize> = lines.collect();
    numbers.dedup();
    let listed: Vec<String> = numbers.iter().take(LINES_LISTED).map(|line| (line + 1).to_string()).collect();
    let noun = if numbers.len() == 1 { "line" } else { "lines" };
    let more = if numbers.len() > LINES_LISTED { " and more" } else { "" };
    format!("{noun} {}{more}", listed.join(", "))
}

pub(super) fn clip(line: &str) -> String {
    match line.char_indices().nth(CHARS_SHOWN) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// Finds near misses in one file, within a budget.
pub(super) struct NearMisses<'a> {
    lines: &'a Lines<'a>,
    searches_left: usize,
}

impl<'a> NearMisses<'a> {
    pub fn new(lines: &'a Lines<'a>) -> NearMisses<'a> {
        NearMisses { lines, searches_left: (BYTES_SEARCHED / lines.text.len().max(1)).clamp(1, MOST_SEARCHES) }
    }

    /// Advice for a caller whose `wanted` text matched nowhere: the nearest passage, if there is one.
    pub fn advice(&mut self, wanted: &str) -> String {
        let wanted: Vec<&str> = wanted.lines().collect();
        let Some(start) = self.nearest(&wanted).map(|nearest| self.look_alike(&wanted).unwrap_or(nearest)) else {
            return "Read the file again and copy the text exactly, whitespace included.".to_owned();
        };
        let end = self.lines.count().min(start + wanted.len());
        // Of a long passage, show the part where it first differs.
        let agreeing =
            (start..end).zip(&wanted).take_while(|(line, text)| self.lines.get(*line).contains(**text)).count();
        let first = (start + agreeing).saturating_sub(2).min(end.saturating_sub(LINES_SHOWN)).max(start);
        let shown = first..end.min(first + LINES_SHOWN);
        let passage: String =
            shown.map(|line| format!("\n{}: {}", line + 1, clip(content(self.lines.get(line))))).collect();
        let difference = self.difference(start, &wanted).unwrap_or_default();
        format!(
            "{difference}Copy the text exactly, whitespace included. The nearest passage is at line {}:{passage}",
            start + 1
        )
    }

    /// For one wanted line: a line that looks just like it. That is nearer than any that merely shares more letters.
    fn look_alike(&self, wanted: &[&str]) -> Option<usize> {
        const MOST_COMPARED: usize = 2000;
        let [wanted] = wanted else { return None };
        let unusual = (0..self.lines.count()).filter(|line| !self.lines.get(*line).is_ascii());
        let looks_alike = |line: &usize| unseen_difference(content(self.lines.get(*line)), wanted).is_some();
        unusual.take(MOST_COMPARED).find(looks_alike).filter(|_| !wanted.trim().is_empty())
    }

    /// A sentence on the first line that differs from the wanted one, if only in what does not show.
    fn difference(&self, start: usize, wanted: &[&str]) -> Option<String> {
        let last = wanted.len().checked_sub(1)?;
        let differs = |(nth, line): &(usize, usize)| {
            let has = content(self.lines.get(*line));
            let wants = wanted[*nth];
            // The wanted text may start and end in the middle of a line.
            !match (*nth == 0, *nth == last) {
                (true, true) => has.contains(wants),
                (true, false) => has.ends_with(wants),
                (false, true) => has.starts_with(wants),
                (false, false) => has == wants,
            }
        };
        let (nth, line) = (0..=last).zip(start..self.lines.count()).find(differs)?;
        let difference = unseen_difference(content(self.lines.get(line)), wanted[nth])?;
        Some(format!("Line {} has {difference}. ", line + 1))
    }

    /// The first line of the passage that shares the largest part of its letter triples with `wanted`.
    fn nearest(&mut self, wanted: &[&str]) -> Option<usize> {
        self.searches_left = self.searches_left.checked_sub(1)?;
        let height = wanted.len().min(LINES_COMPARED).min(self.lines.count());
        let mut is_wanted = vec![false; 1 << u16::BITS];
        let mut wanted_len = 0;
        for triple in wanted[..height].iter().flat_map(|line| triples(line)) {
            is_wanted[triple] = true;
            wanted_len += 1;
        }

        let mut best = None;
        let mut best_score = 0.0;
        let mut shared = 0;
        let mut len = 0;
        let mut recent = vec![(0, 0); height];
        for (line, slot) in (0..self.lines.count()).zip((0..height).cycle()) {
            let triples = triples(self.lines.get(line));
            let entering = (triples.clone().filter(|&triple| is_wanted[triple]).count(), triples.len());
            let leaving = std::mem::replace(&mut recent[slot], entering);
            shared = shared + entering.0 - leaving.0;
            len = len + entering.1 - leaving.1;
            // Surplus text weighs little, since what is wanted may be a small part of a line.
            let score = shared.min(wanted_len) as f64 / (wanted_len as f64 + (len - shared) as f64 / 8.0);
            if line + 1 >= height && score > best_score {
                best = Some(line + 1 - height);
                best_score = score;
            }
        }
        best
    }
}

/// A 16-bit hash of every three neighbouring bytes, indentation and case aside.
fn triples(line: &str) -> impl ExactSizeIterator<Item = usize> + Clone {
    line.trim().as_bytes().windows(3).map(|triple| {
        let folded = u32::from_le_bytes([triple[0], triple[1], triple[2], 0]) | 0x20_2020;
        (folded.wrapping_mul(0x9E37_79B1) >> u16::BITS) as usize
    })
}
