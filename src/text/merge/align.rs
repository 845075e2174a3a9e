//! Lines both sides up against their base, and finds where they disagree.

use std::ops::Range;

use super::neighbours::{Passage, SideChange, Sides};
use crate::task::Task;
use crate::text::changes::{LineChange, Placing, changes};

pub(super) enum Piece<'a> {
    Agreed(Passage<'a>),
    Disputed([Passage<'a>; 2]),
}

/// The outcome, unless the two sides changed the base in different ways.
pub(super) fn agreed<T: PartialEq>(base: T, current: T, incoming: T) -> Option<T> {
    if incoming == base || incoming == current { Some(current) } else { (current == base).then_some(incoming) }
}

/// A run of the base's lines whose changes have to be settled together.
struct Region<'a> {
    lines: Range<usize>,
    /// What each side has in their place.
    sides: [Passage<'a>; 2],
    /// Whether each of its changes puts as many lines as it takes.
    keeps_line_numbers: bool,
    /// Whether it holds two changes that touch, and that must not stand side by side.
    has_bad_neighbours: bool,
}

/// The whole file, as passages on which the sides agree and passages on which they do not. Also tells whether two
/// changes that touch were kept apart.
pub(super) fn align<'a>(
    base: Passage<'a>,
    sides: [Passage<'a>; 2],
    kind: Sides,
    task: &Task,
) -> (Vec<Piece<'a>>, bool) {
    let placing = if kind == Sides::Independent { Placing::Last } else { Placing::ByIndentation };
    let regions = regions(base, sides, sides.map(|side| changes(base, side, placing, task)), |upper, lower| {
        kind.may_touch(upper, lower)
    });
    let merged_neighbours = regions.array_windows().any(|[upper, lower]| upper.lines.end == lower.lines.start);

    let mut pieces = Vec::new();
    let mut reached = 0;
    for region in regions {
        pieces.push(Piece::Agreed(&base[reached..region.lines.start]));
        reached = region.lines.end;
        pieces.extend(region.settle(base));
    }
    if reached < base.len() {
        pieces.push(Piece::Agreed(&base[reached..]));
    }
    (pieces, merged_neighbours)
}

/// Git lets no two changes touch, unless they come to the same.
pub(super) fn git_would_conflict([base, current, incoming]: [Passage; 3], task: &Task) -> bool {
    let sides = [current, incoming];
    let regions = regions(base, sides, sides.map(|side| changes(base, side, Placing::Last, task)), |_, _| false);
    regions.into_iter().any(|region| agreed(&base[region.lines], region.sides[0], region.sides[1]).is_none())
}

fn regions<'a>(
    base: Passage<'a>,
    sides: [Passage<'a>; 2],
    [current, incoming]: [Vec<LineChange>; 2],
    may_touch: impl Fn(SideChange, SideChange) -> bool,
) -> Vec<Region<'a>> {
    let mut all: Vec<(usize, &LineChange)> =
        current.iter().map(|change| (0, change)).chain(incoming.iter().map(|change| (1, change))).collect();
    all.sort_by_key(|(_, change)| (change.old.start, change.old.end));
    let mut all = all.into_iter().peekable();
    let edit = |side: usize, change: &LineChange| SideChange {
        old: &base[change.old.clone()],
        new: &sides[side][change.new.clone()],
    };

    let mut regions = Vec::new();
    // Each side's last change so far, which tells how far its lines have shifted against the base's.
    let mut latest: [Option<&LineChange>; 2] = [None, None];
    let line_in =
        |latest: Option<&LineChange>, line: usize| latest.map_or(line, |last| last.new.end + line - last.old.end);
    while let Some(mut lines) = all.peek().map(|(_, change)| change.old.clone()) {
        let starts = latest.map(|latest| line_in(latest, lines.start));
        let mut keeps_line_numbers = true;
        let mut has_bad_neighbours = false;
        while let Some(&(side, change)) = all.peek() {
            if !collides(&lines, &change.old) {
                let above = latest[1 - side].filter(|above| above.old.end == change.old.start);
                if above.is_none_or(|above| may_touch(edit(1 - side, above), edit(side, change))) {
                    break;
                }
                has_bad_neighbours = true;
            }
            keeps_line_numbers &= change.old.len() == change.new.len();
            lines.end = lines.end.max(change.old.end);
            latest[side] = Some(change);
            all.next();
        }
        let sides = [0, 1].map(|side| &sides[side][starts[side]..line_in(latest[side], lines.end)]);
        regions.push(Region { lines, sides, keeps_line_numbers, has_bad_neighbours });
    }
    regions
}

/// Whether a change that starts no earlier than `region` overlaps it, or inserts where it does.
fn collides(region: &Range<usize>, change: &Range<usize>) -> bool {
    change.start < region.end || change == region
}

impl<'a> Region<'a> {
    fn settle(self, base: Passage<'a>) -> Vec<Piece<'a>> {
        let base = &base[self.lines];
        let [current, incoming] = self.sides;
        // Where no line came or went, one side may have made part of the other's change.
        let line_by_line = || {
            if !self.keeps_line_numbers || self.has_bad_neighbours {
                return None;
            }
            let lines = base.chunks(1).zip(current.chunks(1)).zip(incoming.chunks(1));
            lines.map(|((base, current), incoming)| agreed(base, current, incoming).map(Piece::Agreed)).collect()
        };
        agreed(base, current, incoming)
            .map(|lines| vec![Piece::Agreed(lines)])
            .or_else(line_by_line)
            .unwrap_or_else(|| vec![Piece::Disputed(self.sides)])
    }
}
