//! Turns matches into results. The text goes past once, in pieces of any size, and only what line numbers, columns
//! and context need of it is kept.

use std::collections::VecDeque;
use std::ops::Range;

use memchr::{memchr, memrchr, memrchr_iter};
use serde::Serialize;
use ts_rs::TS;

use super::clip;
use super::options::{MatchOptions, Window};
use crate::text::count_newlines;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(optional_fields)]
pub struct LineMatch {
    /// From 1.
    pub line: u64,
    /// In UTF-16 units, from 0.
    pub column: usize,
    /// The line, or the lines that a multiline match spans, without the last line ending.
    pub text: String,
    /// `text` was cut to 2,000 characters around the match.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(type = "true", optional)]
    pub clipped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Vec<String>>,
}

/// What a string or an object costs beside its text, here and again in JavaScript.
const OVERHEAD: usize = 48;

impl LineMatch {
    /// About the memory that it takes.
    pub fn weight(&self) -> usize {
        let context = self.before.iter().chain(&self.after).flatten();
        context.chain([&self.text]).map(|line| line.len() + OVERHEAD).sum::<usize>() + 3 * OVERHEAD
    }
}

pub struct Report {
    options: MatchOptions,
    window: Window,
    matches: Vec<LineMatch>,
    /// Of each match, and of all.
    weights: Vec<usize>,
    weight: usize,
    /// Matches so far, those before the window too.
    counted: usize,
    last_matched_line: u64,
    /// Where the text seen so far ends.
    line: u64,
    column: usize,
    /// The start of the current line, while it may become context.
    line_head: Vec<u8>,
    recent_lines: VecDeque<String>,
    /// Matches that still lack lines after them: the index of each, and the last line that it spans.
    waiting: VecDeque<(usize, u64)>,
}

impl Report {
    pub fn new(options: MatchOptions, window: Window) -> Report {
        Report {
            options,
            window,
            matches: Vec::new(),
            weights: Vec::new(),
            weight: 0,
            counted: 0,
            last_matched_line: 0,
            line: 1,
            column: 0,
            line_head: Vec::new(),
            recent_lines: VecDeque::new(),
            waiting: VecDeque::new(),
        }
    }

    pub fn wants_matches(&self) -> bool {
        self.matches.len() < self.window.limit
            && self.weight <= self.window.max_weight
            && self.options.max_per_file.is_none_or(|max| self.counted < max)
    }

    pub fn wants_context(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// How many line endings can be skipped before a match matters again.
    pub fn lines_to_skip(&self) -> u64 {
        // A match before the window still matters if it counts towards a maximum, or may reach into later lines.
        let earlier_matter = self.options.max_per_file.is_some() || self.options.multiline;
        let last_skipped = self.last_matched_line.max(if earlier_matter { 0 } else { self.window.after_line });
        last_skipped.saturating_sub(self.line - 1)
    }

    /// Takes the next piece of the text.
    pub fn pass(&mut self, mut piece: &[u8]) {
        while self.wants_context()
            && let Some(newline) = memchr(b'\n', piece)
        {
            self.end_line(&piece[..newline]);
            piece = &piece[newline + 1..];
        }
        // Lines too far back to be context are only counted.
        if let Some(newline) = memrchr_iter(b'\n', piece).nth(self.options.context_before) {
            self.start_line(self.line + count_newlines(&piece[..=newline]) as u64);
            piece = &piece[newline + 1..];
        }
        while let Some(newline) = memchr(b'\n', piece) {
            self.end_line(&piece[..newline]);
            piece = &piece[newline + 1..];
        }
        self.column += clip::utf16_len(piece);
        self.extend_head(piece);
    }

    /// Takes a match that starts where the text seen so far ends.
    pub fn record(&mut self, text: &[u8], found: Range<usize>) {
        self.counted += 1;
        self.last_matched_line = self.line;
        if self.line <= self.window.after_line {
            return;
        }
        // A match that ends with a line ending does not reach into the next line.
        let last_byte = found.end.saturating_sub(1).max(found.start);
        let start = line_start(text, found.start);
        let end = line_end(text, last_byte);
        let (shown, clipped) = clip::around(&text[start..end], found.start - start..found.end - start);
        let wants_after = self.options.context_after > 0;
        if wants_after {
            self.waiting.push_back((self.matches.len(), self.line + count_newlines(&text[found.start..end]) as u64));
        }
        let found = LineMatch {
            line: self.line,
            column: self.column,
            text: shown,
            clipped,
            before: (self.options.context_before > 0).then(|| self.recent_lines.iter().cloned().collect()),
            after: wants_after.then(Vec::new),
        };
        self.weight += found.weight();
        self.weights.push(found.weight());
        self.matches.push(found);
    }

    pub fn finish(mut self) -> Vec<LineMatch> {
        // The last line may have no ending.
        if self.wants_context() && self.column > 0 {
            self.end_line(b"");
        }
        self.matches
    }

    fn end_line(&mut self, rest_of_line: &[u8]) {
        self.extend_head(rest_of_line);
        let (context, _) = clip::around(&self.line_head, 0..0);
        self.waiting.retain(|&(index, last_spanned)| {
            let after = self.matches[index].after.get_or_insert_default();
            if self.line > last_spanned {
                after.push(context.clone());
                self.weights[index] += context.len() + OVERHEAD;
                self.weight += context.len() + OVERHEAD;
            }
            after.len() < self.options.context_after
        });
        // Context goes on growing after its match was counted, and may push later matches off the page.
        while let Some(last) = self.weights.pop_if(|last| self.weight - *last > self.window.max_weight) {
            self.weight -= last;
            self.matches.pop();
            self.waiting.pop_back_if(|(index, _)| *index == self.matches.len());
        }
        self.recent_lines.push_back(context);
        if self.recent_lines.len() > self.options.context_before {
            self.recent_lines.pop_front();
        }
        self.start_line(self.line + 1);
    }

    fn start_line(&mut self, line: u64) {
        self.line = line;
        self.column = 0;
        self.line_head.clear();
    }

    fn extend_head(&mut self, piece: &[u8]) {
        if self.options.context_before > 0 || self.options.context_after > 0 {
            self.line_head.extend_from_slice(&piece[..piece.len().min(clip::REACH - self.line_head.len())]);
        }
    }
}

pub fn line_start(text: &[u8], offset: usize) -> usize {
    memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1)
}

/// The offset of the line's LF, or of the text's end.
pub fn line_end(text: &[u8], offset: usize) -> usize {
    memchr(b'\n', &text[offset..]).map_or(text.len(), |length| offset + length)
}
