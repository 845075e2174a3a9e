//! Lines of gitignore syntax, compiled for the `ignore` crate's matcher.

use std::collections::HashMap;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

use super::line::Line;
use super::pattern::{Dialect, Rewritten};
use crate::error::Result;

pub const GITIGNORE: &str = ".gitignore";
pub const MAX_GITIGNORE_BYTES: u64 = 4 << 20;
const MAX_CACHED_FILES: usize = 512;
const MAX_CACHED_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Matcher {
    /// One, or several in order where the lines are too many for one regular expression.
    parts: Vec<Gitignore>,
    /// Text that a path must contain to match any line. Most paths have none, and checking that is several times
    /// quicker than matching.
    required_texts: Option<Prefilter>,
}

impl Matcher {
    pub fn new(lines: &[Line]) -> Matcher {
        let texts: Vec<_> = lines.iter().map(|line| line.glob.required_text()).collect();
        Matcher { parts: parts(lines), required_texts: Prefilter::new(MatchKind::LeftmostFirst, &texts) }
    }

    pub fn is_empty(&self) -> bool {
        self.parts.iter().all(Gitignore::is_empty)
    }

    /// Whether the last line that matches ignores the entry. `None` if no line matches.
    pub fn ignores(&self, path: &str, is_dir: bool) -> Option<bool> {
        if let Some(texts) = &self.required_texts {
            texts.find(path.as_bytes(), (0..path.len()).into())?;
        }
        let mut verdicts = self.parts.iter().rev().map(|part| part.matched(path, is_dir));
        verdicts.find(|verdict| !verdict.is_none()).map(|verdict| verdict.is_ignore())
    }
}

/// Skips a line that is too complex even alone.
fn parts(lines: &[Line]) -> Vec<Gitignore> {
    match build(lines) {
        Ok(whole) => vec![whole],
        Err(_) if lines.len() == 1 => Vec::new(),
        Err(_) => lines.chunks(lines.len().div_ceil(8)).flat_map(parts).collect(),
    }
}

fn build(lines: &[Line]) -> Result<Gitignore, ignore::Error> {
    // With any other root, the matcher strips it from the paths that it is given.
    let mut builder = GitignoreBuilder::new(".");
    for line in lines {
        let negation = if line.negated { "!" } else { "" };
        let end = if line.only_dirs { "/" } else { "" };
        builder.add_line(None, &format!("{negation}/{}{end}", line.glob.as_str()))?;
    }
    builder.build()
}

/// `.gitignore` files by content. Every walk meets the same ones, and compiling one costs far more than reading it.
#[derive(Debug, Default)]
pub struct Compiled(Mutex<HashMap<Vec<u8>, Arc<Matcher>>>);

impl Compiled {
    /// Bad lines are skipped, as git does.
    pub fn matcher(&self, bytes: &[u8]) -> Arc<Matcher> {
        if let Some(matcher) = self.0.lock().get(bytes) {
            return matcher.clone();
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let parse = |line: &str| Line::parse(line.trim_end_matches('\r'), Dialect::Git, Rewritten::new).ok().flatten();
        let matcher = Arc::new(Matcher::new(&text.lines().filter_map(parse).collect::<Vec<_>>()));
        let mut files = self.0.lock();
        if files.len() == MAX_CACHED_FILES || files.keys().map(Vec::len).sum::<usize>() > MAX_CACHED_BYTES {
            files.clear();
        }
        files.insert(bytes.to_vec(), matcher.clone());
        matcher
    }
}
