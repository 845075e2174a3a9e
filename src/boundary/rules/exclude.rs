//! The lines of an `exclude` or a `protect`. Each is a security boundary, so no other spelling of a name gets past it.
//!
//! That rules out the `ignore` crate's matcher, whose `?` and `[…]` take one byte: `pin?` would let `piné` through.

use unicode_normalization::UnicodeNormalization;

use super::line::Line;
use super::pattern::{Patterns, Rewritten};
use crate::error::Result;
use crate::path::folded;

/// Matches in either spelling. Folding alone would lose matches: `?` matches `ß`, but not the `ss` that it folds to.
#[derive(Debug)]
pub struct Exclude {
    /// Each entry and its reading, in the order of the globs.
    lines: Vec<(String, Line)>,
    written: Patterns,
    folded: Patterns,
}

impl Exclude {
    /// `key` is the setting's name, for a refusal.
    pub fn new(key: &str, entries: &[String]) -> Result<Exclude, String> {
        let mut lines = Vec::new();
        let mut folded = Vec::new();
        for entry in entries {
            let Some(line) = Line::of_setting(key, entry, Rewritten::new)? else { continue };
            // Composed first, so that an accented letter between brackets is one character.
            let composed: String = entry.nfc().collect();
            let Some(folded_line) = Line::of_setting(key, &composed, Rewritten::folded)? else { continue };
            lines.push((entry.clone(), line));
            folded.push(folded_line.glob);
        }
        let refuse = |error| format!("The {key} list {error}");
        let written = Patterns::new(lines.iter().map(|(_, line)| &line.glob)).map_err(refuse)?;
        Ok(Exclude { lines, written, folded: Patterns::new(&folded).map_err(refuse)? })
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The line that excludes this entry itself, whatever its ancestors.
    pub fn line_for_entry(&self, path: &str, is_dir: bool) -> Option<&str> {
        let (entry, line) = &self.lines[self.last_match(path, |line| is_dir || !line.only_dirs)?];
        (!line.negated).then_some(entry)
    }

    /// The line that excludes this path or a directory above it. As in git, no `!` reaches into an excluded directory.
    pub fn line_for_path(&self, path: &str, is_dir: bool) -> Option<&str> {
        let mut ancestors = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        ancestors.find_map(|dir| self.line_for_entry(dir, true)).or_else(|| self.line_for_entry(path, is_dir))
    }

    /// False only where no line can match beneath the directory.
    pub fn may_match_beneath(&self, dir: &str) -> bool {
        self.written.may_match_beneath(dir) || self.folded.may_match_beneath(&folded(dir))
    }

    /// Whether a line that is tied to the root, such as `.vscode/tasks.json`, leads through the directory.
    pub fn leads_through(&self, dir: &str) -> bool {
        let mut tied = self.lines.iter().enumerate().filter(|(_, (_, line))| !line.glob.as_str().starts_with("**/"));
        tied.any(|(index, (_, line))| !line.negated && self.folded.one_may_match_beneath(index, &folded(dir)))
    }

    /// Whether a line such as `dir/**` excludes all that the directory holds, and no later `!` takes any of it back.
    pub fn empties(&self, dir: &str) -> bool {
        let takes_any_name =
            |line: &Line| !line.negated && !line.only_dirs && line.glob.as_str().rsplit('/').next() == Some("*");
        let any_child = format!("{dir}/x");
        let Some(emptier) = self.last_match(any_child.trim_start_matches('/'), takes_any_name) else { return false };
        !(emptier..self.lines.len()).filter(|&index| self.lines[index].1.negated).any(|index| {
            self.written.one_may_match_beneath(index, dir) || self.folded.one_may_match_beneath(index, &folded(dir))
        })
    }

    /// A line that leaves out files which `later` holds, as far as a few examples of each line can show.
    pub fn lost_in<'a>(&'a self, later: &'a Exclude) -> Option<&'a str> {
        let taken_back = later.lines.iter().filter(|(_, line)| line.negated);
        let examples = self.lines.iter().chain(taken_back).flat_map(|(entry, _)| examples(entry));
        examples
            .filter(|path| later.line_for_path(path, false).is_none())
            .find_map(|path| self.line_for_path(&path, false))
    }

    fn last_match(&self, path: &str, applies: impl Fn(&Line) -> bool) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        let matching = self.written.matching(path).into_iter().chain(self.folded.matching(&folded(path)));
        matching.filter(|&index| applies(&self.lines[index].1)).max()
    }
}

/// Files that a line may match: at the root and deeper, with short and long names, and in a folder of that name.
/// Brackets and braces need no example, since they match their own text.
fn examples(entry: &str) -> Vec<String> {
    const ODD: &str = "\u{1}";
    let glob = entry.trim_matches(['\u{feff}', '\r', '\n', ' ']).trim_start_matches('!').trim_matches('/');
    let glob = glob.replace('\\', "").replace('?', ODD);
    let short = glob.replace("**/", "").replace('*', "");
    let long = glob.replace("**", "*/*").replace('*', &ODD.repeat(16));
    let names = [short, long].into_iter().filter(|name| name.split('/').all(|part| !part.is_empty()));
    names.flat_map(|name| [format!("{ODD}/{name}"), format!("{name}/{ODD}"), name]).collect()
}
