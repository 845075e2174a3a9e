//! Which lines an `@@` anchor names, and which places come under them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::fits::{Fits, Places};
use super::loose::plain;
use crate::error::{Code, Result};
use crate::text::hint::clip;
use crate::text::lines::Lines;

/// Git cuts a heading off at about this many bytes, even within a word.
const LONGEST_HEADING: usize = 78;
/// No code nests deeper, and the cost of a stack grows with the square of its height.
const MOST_ANCHORS: usize = 100;

/// The lines that an anchor may mean, of which there is at least one, and the sections that they head.
pub(super) struct Scope {
    pub anchors: Places,
    sections: Vec<Range<usize>>,
}

/// A file's lines by their text and by their nesting.
pub(super) struct Outline<'a> {
    lines: &'a Lines<'a>,
    /// Each line without its indentation, sorted, so that those that start alike stand together.
    by_text: Vec<(Cow<'a, str>, usize)>,
    /// For each line, the nearest one above that is indented less.
    parents: Vec<Option<usize>>,
    scopes: HashMap<&'a [String], Rc<Scope>>,
}

impl<'a> Outline<'a> {
    pub fn new(lines: &'a Lines<'a>) -> Outline<'a> {
        let mut by_text: Vec<_> = (0..lines.count()).map(|line| (plain(lines.get(line).trim_start()), line)).collect();
        by_text.sort_unstable();
        let mut outline = Outline { lines, by_text, parents: Vec::new(), scopes: HashMap::new() };
        let mut open: Vec<usize> = Vec::new();
        for line in 0..lines.count() {
            if outline.is_filler(line) {
                outline.parents.push(open.last().copied());
                continue;
            }
            open.truncate(open.partition_point(|&above| outline.indent(above) < outline.indent(line)));
            outline.parents.push(open.last().copied());
            open.push(line);
        }
        outline
    }

    /// The scope of the last of `anchors`, each of which comes under the one before.
    pub fn scope(&mut self, anchors: &'a [String]) -> Result<Option<Rc<Scope>>> {
        if anchors.len() > MOST_ANCHORS {
            return Err(Code::TooLarge.error("The hunk has over 100 @@ lines. Give only the innermost few."));
        }
        let mut outer: Option<Rc<Scope>> = None;
        for (depth, anchor) in anchors.iter().enumerate() {
            let stack = &anchors[..=depth];
            if !self.scopes.contains_key(stack) {
                let scope = self.find_scope(anchor, outer.as_deref())?;
                self.scopes.insert(stack, Rc::new(scope));
            }
            outer = self.scopes.get(stack).cloned();
        }
        Ok(outer)
    }

    fn find_scope(&mut self, anchor: &'a String, outer: Option<&Scope>) -> Result<Scope> {
        let anchors = match outer {
            None => self.lines_named(anchor),
            Some(outer) => {
                // Asked for alone, so that a method's name is looked up once for all of its classes.
                let alone = self.scope(std::slice::from_ref(anchor))?;
                let named = alone.map(|scope| scope.anchors.clone()).unwrap_or_default();
                self.under(outer, &Fits::only(named), 1).loose
            }
        };
        if anchors.is_empty() {
            let place = if outer.is_some() { "under the @@ line before it" } else { "of the file" };
            return Err(Code::NoMatch.error(format!(
                "The hunk's @@ line, {:?}, is no line {place}. Copy the start of a line above the hunk, or leave \
                 the @@ bare.",
                clip(anchor)
            )));
        }
        let mut sections: Vec<Range<usize>> = Vec::new();
        for &anchor in anchors.iter() {
            if sections.last().is_none_or(|section| section.end <= anchor) {
                sections.push(self.section(anchor));
            }
        }
        Ok(Scope { anchors, sections })
    }

    /// The lines that are `anchor`, indentation aside, or failing that, start with its words.
    fn lines_named(&self, anchor: &str) -> Places {
        let anchor = plain(anchor);
        let from = &self.by_text[self.by_text.partition_point(|(text, _)| *text < anchor)..];
        let whole = &from[..from.partition_point(|(text, _)| *text == anchor)];
        if !whole.is_empty() {
            return whole.iter().map(|(_, line)| *line).collect();
        }
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let may_go_on = !anchor.ends_with(is_word) || anchor.len() >= LONGEST_HEADING;
        let mut starting: Vec<usize> = from
            .iter()
            .map_while(|(text, line)| Some((text.strip_prefix(anchor.as_ref())?, *line)))
            .filter(|(rest, _)| may_go_on || !rest.starts_with(is_word))
            .map(|(_, line)| line)
            .collect();
        starting.sort_unstable();
        starting.into_iter().collect()
    }

    /// Of passages that are `len` lines long, those in the scope's sections, or failing that, those further down.
    pub fn under(&self, scope: &Scope, fits: &Fits, len: usize) -> Fits {
        let reaching = |section: &Range<usize>| (section.start + 1).saturating_sub(len)..section.end;
        let inside = fits.narrowed(|starts| match &scope.sections[..] {
            [section] => starts.within(reaching(section)),
            sections => {
                let next = |start: usize| sections.get(sections.partition_point(|section| section.end <= start));
                let is_inside = |start: &usize| next(*start).is_some_and(|section| reaching(section).contains(start));
                starts.iter().copied().filter(is_inside).collect()
            }
        });
        if !inside.loose.is_empty() {
            return inside;
        }
        let below = fits.narrowed(|starts| starts.starting_at(scope.anchors[0]));
        let is_elsewhere =
            |&start: &usize| self.is_in_sibling(start, len, scope) || self.is_under_next_heading(start, scope);
        let strays = below.best().first().is_some_and(is_elsewhere);
        if strays { Fits::default() } else { below }
    }

    /// Whether the passage starts in the body of another block like the anchor's: the next function, say.
    fn is_in_sibling(&self, start: usize, len: usize, scope: &Scope) -> bool {
        let Some(&anchor) = scope.anchors.within(0..start + 1).last() else { return false };
        let first = (start..start + len).find(|&line| !self.is_filler(line)).unwrap_or(start);
        let mut enclosing = std::iter::successors(self.parents[first], |&line| self.parents[line]);
        let Some(head) = enclosing.find(|&line| self.indent(line) <= self.indent(anchor)) else { return false };
        let [one, other] = [anchor, head].map(|line| self.lines.get(line).trim());
        let looks_alike = one.split_whitespace().next() == other.split_whitespace().next()
            || one.chars().next_back() == other.chars().next_back();
        head > anchor && head < start && looks_alike && self.heads_block(anchor)
    }

    /// The same for a file with no indentation: past the `[table]` or the `# Heading` that follows the anchor's.
    fn is_under_next_heading(&self, start: usize, scope: &Scope) -> bool {
        let Some(&anchor) = scope.anchors.within(0..start + 1).last() else { return false };
        let mark = |line: usize| {
            let text = self.lines.get(line).trim_end();
            let is_table = text.starts_with('[') && text.ends_with(']');
            let hashes =
                text.split_once(' ').map(|(first, _)| first).filter(|first| first.trim_matches('#').is_empty());
            if is_table { Some("[") } else { hashes.filter(|hashes| !hashes.is_empty()) }
        };
        mark(anchor).is_some_and(|own| (anchor + 1..start).any(|line| mark(line) == Some(own)))
    }

    /// The lines that `anchor` heads: those indented under it, or in a flat file, those up to a line that starts alike.
    fn section(&self, anchor: usize) -> Range<usize> {
        let heads_block = self.heads_block(anchor);
        let ends = |&line: &usize| {
            self.indent(line) <= self.indent(anchor) && (heads_block || self.initial(line) == self.initial(anchor))
        };
        anchor..self.following(anchor).find(ends).unwrap_or(self.lines.count())
    }

    fn heads_block(&self, line: usize) -> bool {
        self.following(line).next().is_some_and(|next| self.indent(next) > self.indent(line))
    }

    fn following(&self, line: usize) -> impl Iterator<Item = usize> {
        (line + 1..self.lines.count()).filter(|&line| !self.is_filler(line))
    }

    /// Blank lines and a block's own brackets neither start a section nor end one.
    fn is_filler(&self, line: usize) -> bool {
        matches!(self.initial(line), None | Some('{' | '}' | ')' | ']'))
    }

    fn initial(&self, line: usize) -> Option<char> {
        self.lines.get(line).trim_start().chars().next()
    }

    fn indent(&self, line: usize) -> usize {
        self.lines.get(line).len() - self.lines.get(line).trim_start().len()
    }
}
