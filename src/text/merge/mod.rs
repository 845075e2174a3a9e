//! Merges two versions of a file with their common base, line by line and on the bytes as they are.
//!
//! Unlike git, it merges some changes to neighbouring lines, and says when it has: `neighbours.rs` has the rules.

mod align;
mod neighbours;

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use self::align::Piece;
use self::align::agreed;
use self::align::align;
use self::align::git_would_conflict;
use self::neighbours::Passage;
pub use self::neighbours::Sides;
use super::detect::detect;
use super::encoding::Form;
use crate::task::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "lowercase")]
pub enum Prefer {
    Current,
    Incoming,
}

impl Prefer {
    fn pick<T>(self, current: T, incoming: T) -> T {
        if self == Prefer::Current { current } else { incoming }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    /// `is_adjacent`: the sides' changes touch, and git would have left them to a person.
    Clean { bytes: Vec<u8>, is_adjacent: bool },
    /// `marked` has git's conflict markers, and is absent where a side is not text.
    Conflict { marked: Option<String> },
}

#[derive(Clone, Copy)]
pub struct MergeRules {
    pub sides: Sides,
    /// Settles each conflicting hunk, or the whole file where it cannot be merged by lines.
    pub prefer: Option<Prefer>,
}

/// `labels` name the current and the incoming side in the markers.
pub fn merge(base: &[u8], current: &[u8], incoming: &[u8], rules: MergeRules, labels: [&str; 2], task: &Task) -> Merge {
    let whole = |bytes: &[u8]| Merge::Clean { bytes: bytes.to_vec(), is_adjacent: false };
    if let Some(bytes) = agreed(base, current, incoming) {
        return whole(bytes);
    }
    match ([base, current, incoming].map(Version::new), rules.prefer) {
        ([Some(base), Some(current), Some(incoming)], _) if current.mixes_with(&incoming) => {
            merge_lines([&base, &current, &incoming], rules, labels, task)
        }
        (_, Some(side)) => whole(side.pick(current, incoming)),
        ([_, Some(current), Some(incoming)], None) => {
            let sides = [current, incoming].map(|version| version.form.decode(version.bytes));
            Merge::Conflict { marked: Some(mark_conflict(sides, labels, "\n")) }
        }
        _ => Merge::Conflict { marked: None },
    }
}

struct Version<'a> {
    bytes: &'a [u8],
    form: Form,
    newline: Vec<u8>,
}

impl<'a> Version<'a> {
    fn new(bytes: &'a [u8]) -> Option<Version<'a>> {
        let form = detect(bytes, true).ok()?;
        // Half a UTF-16 unit would shift every line that is put after it.
        let is_aligned = !form.is_utf16() || bytes.len().is_multiple_of(2);
        is_aligned.then_some(Version { bytes, form, newline: form.encode("\n").ok()?.into_owned() })
    }

    /// Whether lines of both can stand in one file. Guesses among legacy encodings are too unsteady to count.
    fn mixes_with(&self, other: &Version<'_>) -> bool {
        let is_same_kind = self.form.is_utf8() == other.form.is_utf8();
        self.newline == other.newline && (is_same_kind || self.bytes.is_ascii() || other.bytes.is_ascii())
    }

    fn bom(&self) -> &'a [u8] {
        &self.bytes[..self.form.bom_len()]
    }

    fn body(&self) -> &'a [u8] {
        &self.bytes[self.form.bom_len()..]
    }

    fn ends_mid_line(&self) -> bool {
        !self.body().is_empty() && !self.body().ends_with(&self.newline)
    }

    fn has_crlf(&self) -> bool {
        self.form.encode("\r\n").is_ok_and(|crlf| memchr::memmem::find(self.body(), &crlf).is_some())
    }

    /// The body with every line ended, so that adding a line after the last is no change to the last.
    fn ended_with(&self, ending: &[u8]) -> Cow<'a, [u8]> {
        if self.ends_mid_line() { [self.body(), ending].concat().into() } else { self.body().into() }
    }
}

fn merge_lines(
    versions: [&Version<'_>; 3],
    MergeRules { sides, prefer }: MergeRules,
    labels: [&str; 2],
    task: &Task,
) -> Merge {
    let [base, current, incoming] = versions;
    let ending_text = if versions.iter().any(|version| version.has_crlf()) { "\r\n" } else { "\n" };
    let ending = current.form.encode(ending_text).unwrap_or_default();
    let bodies = versions.map(|version| version.ended_with(&ending));
    let [base_lines, current_lines, incoming_lines] = [0, 1, 2].map(|at| versions[at].form.split_lines(&bodies[at]));
    let (pieces, merged_neighbours) = align(&base_lines, [&current_lines, &incoming_lines], sides, task);

    if task.is_aborted() {
        return Merge::Conflict { marked: None };
    }
    let mut merged = agreed(base.bom(), current.bom(), incoming.bom()).unwrap_or(current.bom()).to_vec();
    let mut last_line = None;
    for piece in &pieces {
        let lines = match (piece, prefer) {
            (Piece::Agreed(lines), _) => *lines,
            (Piece::Disputed([current, incoming]), Some(side)) => side.pick(*current, *incoming),
            (Piece::Disputed(_), None) => {
                let form = if current.bytes.is_ascii() { incoming.form } else { current.form };
                return Merge::Conflict { marked: Some(mark(&pieces, form, labels, ending_text)) };
            }
        };
        lines.iter().for_each(|line| merged.extend_from_slice(line));
        last_line = lines.last().copied().or(last_line);
    }

    // The BOM and the lack of a last newline belong to the file, not to a line, and are merged by themselves.
    let stays_unended = match (pieces.last(), prefer) {
        (Some(Piece::Disputed(_)), Some(side)) => side.pick(current, incoming).ends_mid_line(),
        _ => agreed(base.ends_mid_line(), current.ends_mid_line(), incoming.ends_mid_line()) == Some(true),
    };
    if stays_unended && let Some(last) = last_line {
        let was_ended_here =
            |version: &Version<'_>, lines: Passage<'_>| version.ends_mid_line() && lines.ends_with(&[last]);
        if was_ended_here(current, &current_lines) || was_ended_here(incoming, &incoming_lines) {
            merged.truncate(merged.len() - ending.len());
        }
    }

    let was_settled = pieces.iter().any(|piece| matches!(piece, Piece::Disputed(_)));
    // A long file's lines take far more memory than its bytes.
    drop(pieces);
    drop([base_lines, current_lines, incoming_lines]);
    let conflicts_in_git = || {
        let lines = versions.map(|version| version.form.split_lines(version.bytes));
        git_would_conflict(lines.each_ref().map(Vec::as_slice), task)
    };
    Merge::Clean { bytes: merged, is_adjacent: merged_neighbours || (!was_settled && conflicts_in_git()) }
}

fn mark(pieces: &[Piece<'_>], form: Form, labels: [&str; 2], ending: &str) -> String {
    let decode = |lines: Passage<'_>| form.encoding().decode_without_bom_handling(&lines.concat()).0.into_owned();
    let text_of = |piece: &Piece<'_>| match *piece {
        Piece::Agreed(lines) => decode(lines),
        Piece::Disputed(sides @ [current, incoming]) => {
            // What both sides start or end with stands outside the markers.
            let head = current.iter().zip(incoming).take_while(|(one, other)| one == other).count();
            let backwards = current[head..].iter().rev().zip(incoming[head..].iter().rev());
            let tail = backwards.take_while(|(one, other)| one == other).count();
            let disputed = sides.map(|lines| decode(&lines[head..lines.len() - tail]).into());
            let before = decode(&current[..head]);
            let after = decode(&current[current.len() - tail..]);
            [before, mark_conflict(disputed, labels, ending), after].concat()
        }
    };
    pieces.iter().map(text_of).collect()
}

fn mark_conflict(sides: [Cow<'_, str>; 2], [current_label, incoming_label]: [&str; 2], ending: &str) -> String {
    let [current, incoming] =
        sides.map(|text| if text.is_empty() || text.ends_with('\n') { text } else { format!("{text}{ending}").into() });
    format!("<<<<<<< {current_label}{ending}{current}======={ending}{incoming}>>>>>>> {incoming_label}{ending}")
}
