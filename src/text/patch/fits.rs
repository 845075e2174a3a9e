//! Finds every place in a file that holds a hunk's old lines.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::rc::Rc;

use super::hunk::Hunk;
use super::loose::plain;
use crate::error::Result;
use crate::task::Task;
use crate::text::find::{Needle, find_all};
use crate::text::lines::{Lines, content};

/// A hunk that fits more places than this is ambiguous whatever its anchors say.
pub(super) const MOST_PLACES: usize = 10_000;

/// Rising line numbers. Hunks that are alike share them, so that many such hunks cost no more than one.
#[derive(Clone, Default)]
pub(super) struct Places {
    all: Rc<[usize]>,
    kept: Range<usize>,
}

impl Deref for Places {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.all[self.kept.clone()]
    }
}

impl FromIterator<usize> for Places {
    fn from_iter<I: IntoIterator<Item = usize>>(lines: I) -> Places {
        let all: Rc<[usize]> = lines.into_iter().collect();
        Places { kept: 0..all.len(), all }
    }
}

impl Places {
    pub fn within(&self, lines: Range<usize>) -> Places {
        let index = |line: usize| self.kept.start + self.partition_point(|&place| place < line);
        Places { all: self.all.clone(), kept: index(lines.start)..index(lines.end.max(lines.start)) }
    }

    pub fn starting_at(&self, line: usize) -> Places {
        self.within(line..usize::MAX)
    }

    pub fn has(&self, line: usize) -> bool {
        self.binary_search(&line).is_ok()
    }
}

/// The lines at which a hunk could start.
#[derive(Clone, Default)]
pub(super) struct Fits {
    /// Where its lines and its padding are as it spells them, line endings aside.
    pub exact: Places,
    /// Those, and where only invisible differences, its padding or unmarked context are in the way.
    pub loose: Places,
}

impl Fits {
    pub fn only(places: Places) -> Fits {
        Fits { exact: places.clone(), loose: places }
    }

    pub fn at(line: usize) -> Fits {
        Fits::only(Places::from_iter([line]))
    }

    pub fn narrowed(&self, narrow: impl Fn(&Places) -> Places) -> Fits {
        Fits { exact: narrow(&self.exact), loose: narrow(&self.loose) }
    }

    /// A loose fit counts only where there is no exact one.
    pub fn best(&self) -> &Places {
        if self.exact.is_empty() { &self.loose } else { &self.exact }
    }
}

pub(super) fn find_fits(hunks: &[Hunk], lines: &Lines<'_>, task: &Task) -> Result<Vec<Fits>> {
    let padded = hunks.iter().map(|hunk| hunk.old_lines().chain(hunk.padding.iter().map(String::as_str)));
    let exact = search(padded, lines, |line| content(line).into(), task)?;
    let mut loose = search(hunks.iter().map(Hunk::old_lines), lines, plain, task)?;
    let unplaced: Vec<usize> = (0..hunks.len()).filter(|&index| loose[index].is_empty()).collect();
    let reread: Vec<Hunk> = unplaced.iter().map(|&index| hunks[index].with_unmarked_context()).collect();
    for (index, places) in unplaced.into_iter().zip(search(reread.iter().map(Hunk::old_lines), lines, plain, task)?) {
        loose[index] = places;
    }
    let pair = |(exact, loose): (Places, Places)| {
        let is_loose_of_no_use = loose.is_empty() || (loose.len() > MOST_PLACES && !exact.is_empty());
        if is_loose_of_no_use { Fits::only(exact) } else { Fits { exact, loose } }
    };
    Ok(exact.into_iter().zip(loose).map(pair).collect())
}

/// Where each passage starts, with all lines compared as `spell` gives them. An empty passage is nowhere.
fn search<'a>(
    passages: impl Iterator<Item = impl Iterator<Item = &'a str>>,
    lines: &Lines<'a>,
    spell: fn(&'a str) -> Cow<'a, str>,
    task: &Task,
) -> Result<Vec<Places>> {
    // With a newline on either side, a match is made of whole lines.
    let framed = |passage: &mut dyn Iterator<Item = &'a str>| {
        passage.fold(String::from("\n"), |text, line| text + spell(line).as_ref() + "\n")
    };
    let passages: Vec<String> = passages.map(|mut passage| framed(&mut passage)).collect();
    let mut distinct: Vec<&str> = passages.iter().map(String::as_str).filter(|&passage| passage != "\n").collect();
    distinct.sort_unstable();
    distinct.dedup();
    if distinct.is_empty() {
        return Ok(vec![Places::default(); passages.len()]);
    }

    let text = framed(&mut (0..lines.count()).map(|line| lines.get(line)));
    let spelled_lines = Lines::new(&text[1..]);
    let needles: Vec<Needle<'_>> =
        distinct.iter().map(|&text| Needle { text, limit: MOST_PLACES + 1, overlapping: true }).collect();
    let to_places = |starts: Vec<usize>| starts.into_iter().map(|start| spelled_lines.line_at(start)).collect();
    let found: HashMap<&str, Places> =
        distinct.into_iter().zip(find_all(&text, &needles, task)?.into_iter().map(to_places)).collect();
    Ok(passages.iter().map(|passage| found.get(passage.as_str()).cloned().unwrap_or_default()).collect())
}
