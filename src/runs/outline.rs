//! All that some runs did to a file as one change, from the file without them to what they last made it, and which of
//! their pieces each hunk of that stands for.

use std::ops::Range;

use super::file_work::{Bench, Change, Choice, FileWork, combined, is_empty};
use crate::checkout::{Cut, Hunk};
use crate::error::{Code, Result};
use crate::history::dropped;
use crate::store::{Blob, Selection};
use crate::text::{Hand, Span, Weave};

/// A piece that has left no trace belongs to a hunk that is this near.
const NEAR_LINES: usize = 3;

/// From one content of the file to the next. What lies between two links was somebody else's work.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub blobs: [Option<Blob>; 2],
    /// None for an undo or a redo.
    pub change: Option<usize>,
}

pub struct Outline {
    pub old: Option<Blob>,
    pub new: Option<Blob>,
    /// For each change, where each of its pieces is. None where the file cannot be taken by lines.
    spans: Option<Vec<Vec<Span>>>,
}

pub struct Hunks {
    pub shown: Vec<Hunk>,
    /// For each piece of each change, its hunk.
    homes: Vec<Vec<Option<usize>>>,
}

impl FileWork {
    /// It stops at the last change, and then has back whatever was undone by then. So later undos leave it as it is.
    fn links(&self, bench: Bench) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        let mut turns = self.turns.iter().enumerate().peekable();
        for (at, change) in self.changes.iter().enumerate() {
            while let Some((at, turn)) = turns.next_if(|(_, turn)| turn.order < change.order) {
                if let Some(([with, _], without)) = turn.blobs.zip(self.turned(at, &turn.pieces, bench)?) {
                    links.push(Link {
                        blobs: if turn.is_undo { [with, without] } else { [without, with] },
                        change: None,
                    });
                }
            }
            links.push(Link { blobs: change.blobs.ok_or_else(dropped)?, change: Some(at) });
        }
        let earlier = turns.next().map_or(self.turns.len(), |(at, _)| at);
        let undone = combined(&self.undone_after(earlier), &self.undone_after(0), Selection::without);
        if let Some(Link { blobs: [_, last], .. }) = links.last().copied().filter(|_| !is_empty(&undone)) {
            let redone = bench.carried(last, &self.steps_to_redo(earlier, &undone, last, bench)?)?;
            links.extend(redone.map(|redone| Link { blobs: [last, redone], change: None }));
        }
        Ok(links)
    }

    pub fn outline(&self, wants_hunks: bool, bench: Bench) -> Result<Outline> {
        let links = self.links(bench)?;
        let (Some(first), Some(last)) = (links.first(), links.last()) else { return Err(dropped()) };
        let mut outline = Outline { old: first.blobs[0], new: last.blobs[1], spans: None };
        let is_unbroken = links.array_windows().all(|[one, next]| one.blobs[1] == next.blobs[0]);
        if is_unbroken && !wants_hunks {
            return Ok(outline);
        }
        let Some((weave, pieces)) = self.weave(&links, bench)? else { return Ok(outline) };
        let spans = weave.spans();
        outline.spans = Some(pieces.into_iter().map(|pieces| spans[pieces].to_vec()).collect());
        if !is_unbroken {
            let text = weave.without_own();
            let undo_mode = |mode: u32, link: &Link| match link.blobs {
                [Some(before), Some(after)] if after.mode == mode => before.mode,
                _ => mode,
            };
            let is_created = text.is_empty() && links.iter().any(|link| link.blobs[0].is_none());
            let like = links.iter().rev().find_map(|link| link.blobs[1].or(link.blobs[0])).filter(|_| !is_created);
            let like = like.map(|like| Blob { mode: links.iter().rev().fold(like.mode, undo_mode), ..like });
            outline.old = like.map(|like| bench.blobs.add(text, like)).transpose()?;
        }
        Ok(outline)
    }

    /// With the numbers of each change's pieces in it. None if the file was not always a text.
    pub(super) fn weave(&self, links: &[Link], bench: Bench) -> Result<Option<(Weave, Vec<Range<usize>>)>> {
        let mut weave = Weave::default();
        let mut numbers = vec![0..0; self.changes.len()];
        let mut now = bench.blobs.with_content(links.first().and_then(|link| link.blobs[0]))?;
        for Link { blobs: [from, to], change } in links {
            let own_hand = if change.is_some() { Hand::Own } else { Hand::OwnAgain };
            for (blob, hand) in [(from, Hand::Others), (to, own_hand)] {
                bench.task.check()?;
                if now.as_ref().map(|(blob, _)| blob) == blob.as_ref() {
                    continue;
                }
                let next = bench.blobs.with_content(*blob)?;
                let cut = Cut::new(&self.path, &now, &next, bench.task);
                let is_link = [&now, &next].into_iter().flatten().any(|(blob, _)| blob.link);
                let Some(pieces) = cut.pieces().filter(|_| !is_link) else { return Ok(None) };
                if !weave.has_room_for(pieces) {
                    let why = "has had over 4,000,000 lines or 1 GiB of text in these runs, too much to tell whose each \
                               line is. Name another `path`, or compare two versions with the workspace's `diff`.";
                    return Err(self.path.error(Code::TooLarge, why));
                }
                let own = weave.step(pieces, hand);
                change.filter(|_| hand == Hand::Own).inspect(|change| numbers[*change] = own);
                now = next;
            }
        }
        bench.task.check().map(|()| Some((weave, numbers)))
    }

    pub fn hunks(&self, outline: &Outline, bench: Bench) -> Result<Hunks> {
        let old = bench.blobs.with_content(outline.old)?;
        let new = bench.blobs.with_content(outline.new)?;
        let mut cut = Cut::new(&self.path, &old, &new, bench.task);
        let homes = match cut.divisible().zip(outline.spans.as_ref()) {
            Some((pieces, spans)) => {
                self.homes(spans, &cut.hunks.iter().map(|hunk| pieces.new_lines(hunk)).collect::<Vec<_>>())
            }
            None => vec![vec![0..cut.hunks.len(); 1]; self.changes.len()],
        };
        let homes = join_sharing(&mut cut.hunks, homes);
        let mut shown = cut.shown()?;
        for (undone, homes) in self.undone().iter().zip(&homes) {
            for (piece, home) in homes.iter().enumerate().filter_map(|(piece, home)| Some((piece, (*home)?))) {
                let is_undone = if homes.len() == 1 { undone.is_all() } else { undone.has(piece) };
                *shown[home].undone.get_or_insert(true) &= is_undone;
            }
        }
        shown.iter_mut().for_each(|hunk| hunk.undone = hunk.undone.filter(|is_undone| *is_undone));
        Ok(Hunks { shown, homes })
    }

    /// For each piece of each change, the hunks that it lies in, or the nearest.
    fn homes(&self, spans: &[Vec<Span>], hunks: &[Range<usize>]) -> Vec<Vec<Range<usize>>> {
        let home = |Span { lines, shows }: &Span| {
            let first = hunks.partition_point(|hunk| hunk.end < lines.start);
            let end = hunks.partition_point(|hunk| hunk.start <= lines.end);
            let distance =
                |at: &usize| hunks[*at].start.saturating_sub(lines.end) + lines.start.saturating_sub(hunks[*at].end);
            let nearest = (first.saturating_sub(1)..hunks.len().min(first + 1)).min_by_key(distance);
            let nearest = nearest.filter(|at| *shows || distance(at) <= NEAR_LINES);
            if first < end { first..end } else { nearest.map_or(0..0, |at| at..at + 1) }
        };
        let homes_of = |(change, spans): (&Change, &Vec<Span>)| match spans.first().zip(spans.last()) {
            // A change of mode.
            None => vec![0..1; 1],
            Some((first, last)) if change.blobs.is_some_and(|blobs| blobs.contains(&None)) => {
                vec![home(&Span { lines: first.lines.start..last.lines.end, shows: true })]
            }
            Some(_) => spans.iter().map(home).collect(),
        };
        self.changes.iter().zip(spans).map(homes_of).collect()
    }
}

/// Joins the hunks that share a piece. Returns the one hunk that each piece then lies in.
fn join_sharing(hunks: &mut Vec<Range<usize>>, homes: Vec<Vec<Range<usize>>>) -> Vec<Vec<Option<usize>>> {
    let mut joins_previous = vec![false; hunks.len()];
    homes.iter().flatten().flat_map(|home| home.clone().skip(1)).for_each(|hunk| joins_previous[hunk] = true);
    let mut numbers = Vec::new();
    for (hunk, joins) in std::mem::take(hunks).into_iter().zip(joins_previous) {
        match hunks.last_mut() {
            Some(last) if joins => last.end = hunk.end,
            _ => hunks.push(hunk),
        }
        numbers.push(hunks.len() - 1);
    }
    homes
        .into_iter()
        .map(|homes| homes.into_iter().map(|mut home| home.next().map(|at| numbers[at])).collect())
        .collect()
}

impl Hunks {
    /// The pieces that some of them stand for.
    pub fn choice(&self, is_taken: &[bool]) -> Choice {
        let is_in = |home: &Option<usize>| home.is_some_and(|hunk| is_taken[hunk]);
        self.homes.iter().map(|homes| Selection::of(homes.iter().map(is_in))).collect()
    }
}
