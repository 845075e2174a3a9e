//! Leaves long runs of base64 out of a page, as a notebook's plots would otherwise fill dozens.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use crate::error::{Code, Result};
use crate::text::count_units;

const SHORTEST_RUN: usize = 1000;
/// Older notebooks break base64 with an escaped newline.
static RUN: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:[A-Za-z0-9+/]{40,}(?:\\n)?)+[A-Za-z0-9+/]*=*"));
static MARK: LazyLock<Regex> = LazyLock::new(|| regex(r"\[[0-9]+ characters of base64 left out: read \{"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// The start of a text, with a mark in place of each run.
pub struct Elided {
    pub text: String,
    /// Where each mark lies in `text`, and where its run ends in the original.
    gaps: Vec<(Range<usize>, usize)>,
}

impl Elided {
    pub fn none(text: &str) -> Elided {
        Elided { text: text.to_owned(), gaps: Vec::new() }
    }

    /// Stops looking once `enough` bytes are kept. `call_for` is given a run's start and length in UTF-16 units.
    pub fn new(original: &str, enough: usize, call_for: impl Fn(usize, usize) -> String) -> Elided {
        let mut elided = Elided::none("");
        let mut copied = 0;
        let mut units_before = 0;
        for run in runs(original) {
            let kept = &original[copied..run.start];
            if elided.text.len() + kept.len() > enough {
                break;
            }
            elided.text += kept;
            units_before += count_units(kept);
            let mark = format!("[{} characters of base64 left out: {}]", run.len(), call_for(units_before, run.len()));
            elided.gaps.push((elided.text.len()..elided.text.len() + mark.len(), run.end));
            elided.text += &mark;
            units_before += run.len();
            copied = run.end;
        }
        elided.text += &original[copied..];
        elided
    }

    /// How much of the original the first `len` bytes stand for. A mark that is begun stands for its whole run.
    pub fn len_in_original(&self, len: usize) -> usize {
        let last_begun = self.gaps.iter().rfind(|(mark, _)| mark.start < len);
        last_begun.map_or(len, |(mark, run_end)| run_end + len.saturating_sub(mark.end))
    }
}

/// A long word, or a row of digits, is no base64.
fn runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let kinds = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    let is_mixed = move |run: &[u8]| kinds.iter().all(|kind| run.iter().any(kind));
    let all = RUN.find_iter(text).map(|found| found.range());
    all.filter(move |run| run.len() >= SHORTEST_RUN && is_mixed(&text.as_bytes()[run.clone()]))
}

/// Whether the text was cut in the middle of a run.
pub fn ends_in_run(text: &str) -> bool {
    const LONGEST_UNMATCHED_END: usize = 2;
    runs(text).last().is_some_and(|run| run.end + LONGEST_UNMATCHED_END >= text.len())
}

/// Writing back what `read` showed would put the mark in place of the data.
pub fn refuse_marks(text: &str) -> Result<()> {
    if MARK.is_match(text) {
        return Err(Code::InvalidArgument.error(
            "The text holds the mark that `read` shows in place of base64, and the data would be lost. Nothing was \
             changed. Use `edit` on the text around the mark.",
        ));
    }
    Ok(())
}
