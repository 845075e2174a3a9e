//! Finds the one place in a file where each hunk belongs: by its lines, then by what its heading says, then by order.

use std::collections::HashMap;

use super::anchor::Outline;
use super::fits::{Fits, MOST_PLACES, find_fits};
use super::hunk::Hunk;
use super::loose::plain;
use super::markers::{END_OF_FILE, is_marker};
use super::order::{ambiguous, settle};
use crate::error::{Code, Error, Result};
use crate::task::Task;
use crate::text::encoding::BOM;
use crate::text::hint::{NearMisses, list_lines};
use crate::text::lines::{Lines, content};

/// The line at which each hunk starts.
pub(super) fn place_all(hunks: &[Hunk], lines: &Lines<'_>, task: &Task) -> Vec<Result<usize>> {
    // A diff of this very text needs no search.
    if let Some(starts) = hunks.iter().map(|hunk| exactly_as_numbered(hunk, lines).map(Ok)).collect() {
        return starts;
    }
    let fits = match find_fits(hunks, lines, task) {
        Ok(fits) => fits,
        Err(error) => return vec![Err(error); hunks.len()],
    };
    let mut placer =
        Placer { lines, outline: None, near_misses: NearMisses::new(lines), anchored: HashMap::new(), last: None };
    let narrowed = hunks.iter().zip(fits).map(|(hunk, fits)| placer.narrow(hunk, &fits)).collect();
    settle(hunks, narrowed)
}

fn exactly_as_numbered(hunk: &Hunk, lines: &Lines<'_>) -> Option<usize> {
    let last_start = lines.count().checked_sub(hunk.old_len())?;
    let start = hunk.stated_start.filter(|&start| start == last_start || (start < last_start && !hunk.at_end))?;
    let agrees = hunk.old_lines().zip(start..).all(|(old, line)| content(old) == content(lines.get(line)));
    (agrees && hunk.padding.is_empty()).then_some(start)
}

struct Placer<'a> {
    lines: &'a Lines<'a>,
    /// Made when an anchor first needs it.
    outline: Option<Outline<'a>>,
    near_misses: NearMisses<'a>,
    /// The places under their anchors, for hunks that are alike to share.
    anchored: HashMap<(&'a [String], String, &'a [String]), Fits>,
    last: Option<Numbered>,
}

/// A hunk with a line number that had one place.
#[derive(Clone, Copy)]
struct Numbered {
    stated: usize,
    found: usize,
}

impl<'a> Placer<'a> {
    /// The places that the hunk's own words leave it. There is at least one.
    fn narrow(&mut self, hunk: &'a Hunk, fits: &Fits) -> Result<Fits> {
        if hunk.old_len() == 0 && fits.exact.is_empty() {
            return self.narrow_addition(hunk);
        }
        if fits.loose.is_empty() {
            return Err(self.not_found(hunk));
        }
        let narrowed = match hunk.stated_start {
            Some(stated) => self.narrow_numbered(hunk, stated, fits)?,
            None => self.narrow_anchored(hunk, fits)?,
        };
        if narrowed.loose.len() > 1 && fits.loose.len() > MOST_PLACES {
            return Err(ambiguous(hunk, &narrowed.loose));
        }
        if let (Some(stated), &[found]) = (hunk.stated_start, &narrowed.best()[..]) {
            self.last = Some(Numbered { stated, found });
        }
        Ok(narrowed)
    }

    fn narrow_numbered(&mut self, hunk: &'a Hunk, stated: usize, fits: &Fits) -> Result<Fits> {
        if let Some(start) = self.at_end(hunk, fits) {
            return Ok(Fits::at(start));
        }
        // Once a hunk is off its number, the next is either off by as much or was counted afresh.
        let shifted = self.drift().and_then(|last| stated.checked_add(last.found)?.checked_sub(last.stated));
        let shifted = shifted.filter(|&start| self.holds(hunk, start, fits));
        let goes_back = self.drift().is_some_and(|last| stated < last.found);
        match (self.holds(hunk, stated, fits), shifted) {
            (true, Some(shifted)) => Err(ambiguous(hunk, &[stated.min(shifted), stated.max(shifted)])),
            (true, None) if goes_back && fits.best().len() > 1 => Err(ambiguous(hunk, fits.best())),
            (true, None) => Ok(Fits::at(stated)),
            (false, Some(shifted)) => Ok(Fits::at(shifted)),
            // Git's heading is only its guess at the enclosing function, so it may choose but not forbid.
            (false, None) => Ok(self.narrow_anchored(hunk, fits).unwrap_or_else(|_| fits.clone())),
        }
    }

    fn narrow_anchored(&mut self, hunk: &'a Hunk, fits: &Fits) -> Result<Fits> {
        let at_end = self.at_end(hunk, fits);
        if hunk.anchors.is_empty() {
            return Ok(at_end.map_or_else(|| fits.clone(), Fits::at));
        }
        let outline = self.outline.get_or_insert_with(|| Outline::new(self.lines));
        let Some(scope) = outline.scope(&hunk.anchors)? else { return Ok(fits.clone()) };
        let len = hunk.old_len().max(1);
        let under = match at_end {
            Some(start) => outline.under(&scope, &Fits::at(start), len),
            None if fits.loose.len() > MOST_PLACES => return Err(ambiguous(hunk, &fits.loose)),
            None => {
                let key = (&hunk.anchors[..], hunk.old_text(), &hunk.padding[..]);
                self.anchored.entry(key).or_insert_with(|| outline.under(&scope, fits, len)).clone()
            }
        };
        if under.loose.is_empty() {
            return Err(Code::NoMatch.error(format!(
                "The hunk's lines are at {}, which is not under its @@ line, at {}. Correct the one or the other.",
                at_end.map_or_else(|| list_lines(fits.best().iter().copied()), |start| list_lines([start].into_iter())),
                list_lines(scope.anchors.iter().copied())
            )));
        }
        Ok(under)
    }

    /// A hunk with no context goes where its number or anchor says, or else at the end.
    fn narrow_addition(&mut self, hunk: &'a Hunk) -> Result<Fits> {
        let count = self.lines.count();
        match (hunk.stated_start, self.drift()) {
            _ if count == 0 => Ok(Fits::at(0)),
            (Some(start), _) if start > count => Err(Code::NoMatch.error(format!(
                "The hunk adds lines after line {start}, but the file ends at line {count}. Give it unchanged lines \
                 as context."
            ))),
            (Some(_), Some(Numbered { stated, found })) => Err(Code::AmbiguousMatch.error(format!(
                "The hunk has only its line number to go by, and the numbers are off: a hunk meant for line {} fits \
                 at line {}. Give it unchanged lines as context.",
                stated.saturating_add(1),
                found + 1
            ))),
            (Some(start), None) => Ok(Fits::at(start)),
            (None, _) if hunk.anchors.is_empty() => Ok(Fits::at(count)),
            (None, _) => {
                let outline = self.outline.get_or_insert_with(|| Outline::new(self.lines));
                let Some(scope) = outline.scope(&hunk.anchors)?.filter(|_| !hunk.at_end) else {
                    return Ok(Fits::at(count));
                };
                let below = || Fits::only(scope.anchors.iter().map(|line| line + 1).collect());
                Ok(self.anchored.entry((&hunk.anchors, String::new(), &[])).or_insert_with(below).clone())
            }
        }
    }

    /// The last numbered hunk, if it was not where its number said.
    fn drift(&self) -> Option<Numbered> {
        self.last.filter(|last| last.stated != last.found)
    }

    /// Where the hunk starts, if it claims to reach the end of the file and does.
    fn at_end(&self, hunk: &Hunk, fits: &Fits) -> Option<usize> {
        let has_padded_mark = fits.exact.is_empty() && hunk.padding.iter().any(|line| line.trim() == END_OF_FILE);
        if !hunk.at_end && !has_padded_mark {
            return None;
        }
        let start = self.lines.count().checked_sub(hunk.old_len())?;
        let padded = start.checked_sub(hunk.padding.len()).filter(|&start| fits.exact.has(start));
        padded.or_else(|| self.holds(hunk, start, fits).then_some(start))
    }

    /// Compares the lines themselves too, since `fits` stops short in a file that holds the hunk very often.
    fn holds(&self, hunk: &Hunk, start: usize, fits: &Fits) -> bool {
        if fits.loose.has(start) {
            return true;
        }
        hunk.old_len() > 0
            && start.saturating_add(hunk.old_len()) <= self.lines.count()
            && hunk.old_lines().zip(start..).all(|(old, line)| plain(old) == plain(self.lines.get(line)))
    }

    fn not_found(&mut self, hunk: &Hunk) -> Error {
        let lacks = |character: char| hunk.old_text().contains(character) && !self.lines.text.contains(character);
        let cause = if hunk.old_lines().any(|line| is_marker(line) && line.contains(" File:")) {
            "An indented \"***\" line counts as one of them, so start a header at the margin. "
        } else if lacks(char::REPLACEMENT_CHARACTER) {
            "They hold U+FFFD, so the patch was decoded in the wrong encoding. "
        } else if lacks(BOM) {
            "They hold a byte order mark (U+FEFF) that the file's text does not. "
        } else if self.lines.count() == 1 && self.lines.text.trim_end().bytes().take(1000).any(|byte| byte == b'\r') {
            "The file's lines end with a lone CR, which ends no line here, so use an edit. "
        } else {
            ""
        };
        Code::NoMatch.error(format!(
            "The hunk's unchanged and removed lines were not found. {cause}{}",
            self.near_misses.advice(&hunk.old_text())
        ))
    }
}
