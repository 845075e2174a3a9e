//! Picks among the places where a hunk fits, by the hunks before and after it.
//!
//! Each hunk is first put as early as the one before allows, and then as late as the one after allows. Where the two
//! agree, it has one place.

use super::fits::{Fits, Places};
use super::hunk::Hunk;
use crate::error::{Code, Error, Result};
use crate::text::hint::list_lines;

/// A hunk that has a part in the order, with the places that are left to it.
struct Link {
    index: usize,
    places: Places,
    /// How far it must start below the start of the link before, if it comes after that one.
    gap: Option<usize>,
    /// Whether the hunk before is there only to place it, so that the nearest place is meant.
    is_led: bool,
}

/// The line at which each hunk starts.
pub(super) fn settle(hunks: &[Hunk], fits: Vec<Result<Fits>>) -> Vec<Result<usize>> {
    let mut starts = Vec::new();
    let mut chain: Vec<Link> = Vec::new();
    for (index, fits) in fits.into_iter().enumerate() {
        let link = fits.and_then(|fits| link(hunks, index, &fits, chain.last()));
        starts.push(link.as_ref().map(|link| link.places[0]).map_err(Error::clone));
        // Lines added at the end of the file say nothing of where the next hunk is.
        chain.extend(link.ok().filter(|link| link.is_led || !hunks[index].is_bare_addition()));
    }

    let mut limit = usize::MAX;
    for link in chain.iter().rev() {
        let places = link.places.within(0..limit);
        if places.len() > 1 && !link.is_led {
            starts[link.index] = Err(ambiguous(&hunks[link.index], &places));
        }
        limit = link.gap.zip(places.last()).map_or(usize::MAX, |(gap, latest)| latest + 1 - gap);
    }
    starts
}

fn link(hunks: &[Hunk], index: usize, fits: &Fits, before: Option<&Link>) -> Result<Link> {
    let hunk = &hunks[index];
    let Some(before) = before else {
        return Ok(Link { index, places: fits.best().clone(), gap: None, is_led: false });
    };
    let earlier = &hunks[before.index];
    let earliest = before.places[0];
    let is_led = before.index + 1 == index && earlier.is_context_alone() && !hunk.names_its_place();
    let gap = gap(earlier, hunk);
    if is_led && hunk.is_bare_addition() {
        return Ok(Link { index, places: Places::from_iter([earliest + gap]), gap: None, is_led });
    }

    let after = fits.narrowed(|places| places.starting_at(earliest + gap));
    if !after.loose.is_empty() {
        let places = if is_led { after.loose } else { after.best().clone() };
        return Ok(Link { index, places, gap: Some(gap), is_led });
    }
    // The hunk is out of order, or repeats the context of the hunk before it.
    let reach = if is_led { (earliest + 1).saturating_sub(hunk.old_len()) } else { 0 };
    let places = fits.narrowed(|places| places.starting_at(reach)).best().clone();
    match places.len() {
        0 => Err(Code::NoMatch.error(format!(
            "The hunk's lines are at {}, but the hunk before it, which changes nothing, puts it after line {}. \
             Correct that hunk, or leave it out.",
            list_lines(fits.best().iter().copied()),
            earliest + gap
        ))),
        1 => Ok(Link { index, places, gap: None, is_led }),
        _ => Err(ambiguous(hunk, &places)),
    }
}

/// The least distance between the starts of two hunks in order. They may share context, but no changed line.
fn gap(earlier: &Hunk, later: &Hunk) -> usize {
    if earlier.is_context_alone() {
        return earlier.old_len();
    }
    let changes_end = earlier.old_len() - earlier.trailing_context();
    changes_end.saturating_sub(later.leading_context()).max(earlier.old_len().min(1))
}

pub(super) fn ambiguous(hunk: &Hunk, places: &[usize]) -> Error {
    // A hunk that only adds goes below its anchor, and the anchor is what the reader knows.
    let is_anchor = hunk.old_len() == 0 && hunk.padding.is_empty();
    Code::AmbiguousMatch.error(format!(
        "{} more than one place: at {}. Give it more unchanged lines as context, or name the enclosing function or \
         class after its @@.",
        if is_anchor { "The hunk's @@ line fits" } else { "The hunk fits" },
        list_lines(places.iter().take(100).map(|line| line.saturating_sub(usize::from(is_anchor))))
    ))
}
