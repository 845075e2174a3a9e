//! Writes the difference between two versions of a file as git does.

use std::borrow::Cow;
use std::ops::Range;

use super::changes::{LineChange, Placing, changes};
use super::detect::detect;
use super::lines;
use super::quote::quote;
use crate::task::Task;

pub(super) const CONTEXT: usize = 3;
const LINK_MODE: u32 = 0o120000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side<'a> {
    pub bytes: &'a [u8],
    /// 0o100644, 0o100755 or 0o120000.
    pub git_mode: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub added: usize,
    pub removed: usize,
    /// The bytes differ in a way that lines of text cannot show.
    pub binary: bool,
    pub patch: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Patch,
    /// With an empty patch.
    Counts,
}

struct Writer<'a> {
    diff: Diff,
    detail: Detail,
    task: &'a Task,
}

/// A patch that `git apply` accepts, if both sides are UTF-8. Other encodings are shown decoded. It is of no use if
/// the task has been aborted.
pub fn diff(path: &str, old: Option<Side<'_>>, new: Option<Side<'_>>, detail: Detail, task: &Task) -> Diff {
    let mut writer = Writer { diff: Diff::default(), detail, task };
    match (old, new) {
        _ if old == new => {}
        // Git has no header for a change of type.
        (Some(before), Some(after)) if (before.git_mode == LINK_MODE) != (after.git_mode == LINK_MODE) => {
            writer.write_file(path, old, None);
            writer.write_file(path, None, new);
        }
        _ => writer.write_file(path, old, new),
    }
    if detail == Detail::Counts {
        writer.diff.patch.clear();
    }
    writer.diff
}

impl Writer<'_> {
    fn write_file(&mut self, path: &str, old: Option<Side<'_>>, new: Option<Side<'_>>) {
        let old_name = quote(&format!("a/{path}"));
        let new_name = quote(&format!("b/{path}"));
        self.diff.patch += &format!("diff --git {old_name} {new_name}\n");
        self.diff.patch += &match (old.map(|side| side.git_mode), new.map(|side| side.git_mode)) {
            (None, Some(mode)) => format!("new file mode {mode:o}\n"),
            (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
            _ => String::new(),
        };

        let [old_bytes, new_bytes] = [old, new].map(|side| side.map(|side| side.bytes).unwrap_or_default());
        if old_bytes == new_bytes {
            return;
        }
        let old_name = if old.is_some() { &old_name } else { "/dev/null" };
        let new_name = if new.is_some() { &new_name } else { "/dev/null" };
        match (text_of(old_bytes), text_of(new_bytes)) {
            (Some(old_text), Some(new_text)) if old_text != new_text => {
                for (mark, name) in [("---", old_name), ("+++", new_name)] {
                    // The tab shows where a name with spaces ends.
                    self.diff.patch.extend([mark, " ", name, if name.contains(' ') { "\t\n" } else { "\n" }]);
                }
                self.write_hunks(&old_text, &new_text);
            }
            _ => {
                self.diff.binary = true;
                self.diff.patch += &format!("Binary files {old_name} and {new_name} differ\n");
            }
        }
    }

    fn write_hunks(&mut self, old: &str, new: &str) {
        let [old, new] = [old, new].map(lines::split);
        let changes = changes(&old, &new, Placing::ByIndentation, self.task);
        self.diff.removed += changes.iter().map(|change| change.old.len()).sum::<usize>();
        self.diff.added += changes.iter().map(|change| change.new.len()).sum::<usize>();
        if self.detail == Detail::Patch && !self.task.is_aborted() {
            let hunks = changes.chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT);
            hunks.for_each(|hunk| self.write_hunk(hunk, &old, &new));
        }
    }

    /// imara-diff's printer takes only a diff that it computed whole, which `changes` avoids on large texts.
    fn write_hunk(&mut self, hunk: &[LineChange], old: &[&str], new: &[&str]) {
        let first = &hunk[0];
        let last = &hunk[hunk.len() - 1];
        let before = first.old.start.min(CONTEXT);
        let after = (old.len() - last.old.end).min(CONTEXT);
        let old_lines = first.old.start - before..last.old.end + after;
        let new_lines = first.new.start - before..last.new.end + after;
        self.diff.patch += &format!("@@ -{} +{} @@\n", numbers(&old_lines), numbers(&new_lines));

        let mut written = old_lines.start;
        for change in hunk {
            self.write_lines(" ", &old[written..change.old.start]);
            self.write_lines("-", &old[change.old.clone()]);
            self.write_lines("+", &new[change.new.clone()]);
            written = change.old.end;
        }
        self.write_lines(" ", &old[written..old_lines.end]);
    }

    fn write_lines(&mut self, mark: &str, lines: &[&str]) {
        for line in lines {
            self.diff.patch.extend([
                mark,
                line,
                if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" },
            ]);
        }
    }
}

fn text_of(bytes: &[u8]) -> Option<Cow<'_, str>> {
    Some(detect(bytes, true).ok()?.as_git_reads().decode(bytes))
}

fn numbers(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}
