//! One run of changed lines with its context, and the lines that spell it in either form of patch.

use super::markers::END_OF_FILE;
use crate::text::lines::content;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub role: Role,
    /// With its ending, unless the patch says that it has none.
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Hunk {
    pub lines: Vec<Line>,
    /// Lines after those that may be context, or may only set it off from what follows. The file tells which.
    pub padding: Vec<String>,
    /// How many lines of the file precede it, if its header is to be believed.
    pub stated_start: Option<usize>,
    /// Lines that it comes under, outermost first: a class, say, and then a method.
    pub anchors: Vec<String>,
    /// Whether it claims to reach the end of the file.
    pub at_end: bool,
}

/// An empty line is context whose leading space was trimmed away.
pub(super) fn is_body_line(line: &str) -> bool {
    is_white(line) || line.starts_with([' ', '-', '+']) || is_no_newline_mark(line)
}

pub(super) fn is_blank(line: &str) -> bool {
    line.is_empty() || line == "\r"
}

pub(super) fn is_white(line: &str) -> bool {
    line.trim_ascii().is_empty()
}

/// Its words depend on the language that `diff` ran in.
pub(super) fn is_no_newline_mark(line: &str) -> bool {
    line.starts_with("\\ ")
}

/// `body` without the lines at its end that `is_spare` picks.
pub(super) fn without_last<'a, 'b>(body: &'a [&'b str], is_spare: fn(&str) -> bool) -> &'a [&'b str] {
    &body[..body.iter().rposition(|line| !is_spare(line)).map_or(0, |last| last + 1)]
}

impl Hunk {
    pub fn from_body(body: &[&str]) -> Hunk {
        let mut hunk = Hunk::default();
        for line in body {
            let (role, text) = match line.split_at_checked(1) {
                Some(("-", text)) => (Role::Removed, text),
                Some(("+", text)) => (Role::Added, text),
                Some((" ", text)) => (Role::Context, text),
                Some(("\\", _)) => {
                    if let Some(last) = hunk.lines.last_mut().filter(|last| last.text.ends_with('\n')) {
                        last.text.pop();
                        hunk.at_end = true;
                    }
                    continue;
                }
                _ => (Role::Context, *line),
            };
            hunk.lines.push(Line { role, text: format!("{text}\n") });
        }
        hunk
    }

    /// For a body whose end no count confirms. Empty lines after it are no context, and lines of blanks may not be.
    pub fn from_padded_body(body: &[&str]) -> Hunk {
        let body = without_last(body, is_blank);
        let sure = without_last(body, |line| is_white(line) || (line.starts_with(' ') && line.trim() == END_OF_FILE));
        let padding = Hunk::from_body(&body[sure.len()..]).lines.into_iter().map(|line| line.text).collect();
        Hunk { padding, ..Hunk::from_body(sure) }
    }

    /// The other way to read it: its indented context lines were copied as they are, with no space put in front.
    pub fn with_unmarked_context(&self) -> Hunk {
        let mut hunk = self.clone();
        let is_indented_context = |line: &&mut Line| line.role == Role::Context && line.text.starts_with(' ');
        hunk.lines.iter_mut().filter(is_indented_context).for_each(|line| line.text.insert(0, ' '));
        hunk
    }

    pub fn has_only(&self, role: Role) -> bool {
        self.lines.iter().all(|line| line.role == role)
    }

    pub fn is_context_alone(&self) -> bool {
        self.has_only(Role::Context)
    }

    pub fn names_its_place(&self) -> bool {
        self.stated_start.is_some() || !self.anchors.is_empty() || self.at_end
    }

    /// Whether it is only new lines, with nothing to say where they go.
    pub fn is_bare_addition(&self) -> bool {
        self.has_only(Role::Added) && !self.names_its_place()
    }

    pub fn leading_context(&self) -> usize {
        self.lines.iter().take_while(|line| line.role == Role::Context).count()
    }

    pub fn trailing_context(&self) -> usize {
        self.lines.iter().rev().take_while(|line| line.role == Role::Context).count()
    }

    pub fn old_len(&self) -> usize {
        self.old_lines().count()
    }

    /// The lines that it expects in the file.
    pub fn old_lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.lines.iter().filter(|line| line.role != Role::Added).map(|line| line.text.as_str())
    }

    /// The same as one text, each line ended with LF.
    pub fn old_text(&self) -> String {
        self.old_lines().flat_map(|line| [content(line), "\n"]).collect()
    }
}
