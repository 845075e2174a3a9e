//! When two changes that touch, with no unchanged line between them, may both stand.

/// How the two sides of a merge came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sides {
    /// Neither saw the other, as with a fork or a draft.
    Independent,
    /// One takes back a change that the other saw and went on from, as in an undo.
    Reversal,
    /// A reversal whose result is only compared, to tell whose lines are whose. It need not work as code.
    Attribution,
}

/// One side's change: these lines of the base became those.
#[derive(Clone, Copy)]
pub(super) struct SideChange<'a> {
    pub old: Passage<'a>,
    pub new: Passage<'a>,
}

impl Sides {
    /// `lower` starts where `upper` ends.
    pub(super) fn may_touch(self, upper: SideChange, lower: SideChange) -> bool {
        match self {
            // A new line was written for its neighbours, and the other side has changed one of them.
            Sides::Independent => !upper.inserts() && !lower.inserts() && !would_stand_twice(upper, lower),
            Sides::Reversal => !loses_its_parent(upper, lower) && !would_stand_twice(upper, lower),
            Sides::Attribution => true,
        }
    }
}

impl SideChange<'_> {
    fn inserts(&self) -> bool {
        self.new.len() > self.old.len()
    }
}

/// Whether both bring the same line. Blank lines and lone brackets repeat everywhere, and do not count.
fn would_stand_twice(upper: SideChange, lower: SideChange) -> bool {
    let has_words = |line: &&[u8]| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    let above: foldhash::HashSet<&[u8]> = upper.new.iter().map(|line| line.trim_ascii()).filter(has_words).collect();
    lower.new.iter().any(|line| above.contains(line.trim_ascii()))
}

/// Whether one side inserts lines that belong to a line which the other removes, so that they would join another block.
/// A heading that is only reworded still holds them.
fn loses_its_parent(upper: SideChange, lower: SideChange) -> bool {
    let is_decorator = |line: &&[u8]| line.trim_ascii().starts_with(b"@");
    if upper.inserts() && upper.new.last().is_some_and(is_decorator) && lower.new.is_empty() {
        return true;
    }
    let is_comment = |line: &[u8]| [&b"#"[..], b"//"].iter().any(|mark| line.trim_ascii().starts_with(mark));
    let mut code = lower.new.iter().filter(|line| !is_comment(line)).chain(lower.new);
    let first = code.find_map(|line| Some((line.trim_ascii(), indent(line)?)));
    let Some((first, depth)) = first.filter(|_| lower.inserts()) else { return false };

    let depth = if continues_a_statement(first) { depth + 1 } else { depth };
    let parent = |lines: Passage| lines.iter().rev().filter_map(|line| indent(line)).find(|indent| *indent < depth);
    let has_table = |lines: Passage| lines.iter().any(|line| is_table(line));
    parent(upper.old) != parent(upper.new) || (has_table(upper.old) && !has_table(upper.new) && !is_table(first))
}

/// Such a line stands as deep as the one that it belongs to.
fn continues_a_statement(line: &[u8]) -> bool {
    let word = line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next().unwrap_or_default();
    [&b"else"[..], b"elif", b"elsif", b"except", b"catch", b"finally"].contains(&word)
}

/// The heading of a section in an INI or TOML file.
fn is_table(line: &[u8]) -> bool {
    line.starts_with(b"[") && line.trim_ascii_end().ends_with(b"]")
}

/// None for a blank line. A NUL is the other half of a blank in UTF-16.
fn indent(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace() && *byte != 0)
}

pub(super) type Passage<'a> = &'a [&'a [u8]];
