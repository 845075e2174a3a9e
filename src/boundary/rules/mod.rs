//! What a mount holds (`include`, `exclude`), what only people may change (`protect`), and what work that names no
//! path passes over (`ignore`).
//!
//! Paths are relative to the mount's root: `/`-separated, normalised, with no leading or trailing slash. The root is
//! the empty string. Nothing here touches the disk.

mod exclude;
mod git;
mod gitignore;
mod ignore;
mod include;
mod line;
pub mod pattern;
#[cfg(test)]
mod tests;

use self::exclude::Exclude;
pub use self::git::{GitRules, Tracked};
pub use self::gitignore::{Compiled, GITIGNORE, MAX_GITIGNORE_BYTES};
pub use self::ignore::{Ignored, Ignores, is_editor_leftover};
use self::include::Include;
pub use self::include::IncludeEntry;
pub use self::pattern::{Patterns, SyntaxError};
use crate::error::Result;

/// The rules of one mount.
#[derive(Debug)]
pub struct Rules {
    include: Option<Include>,
    exclude: Exclude,
    protect: Exclude,
    ignores: Ignores,
}

/// Why a mount does not hold a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LeftOut {
    /// No entry of the include covers it.
    Uncovered,
    /// This line of the exclude matches it or a directory above it. Outranks `Uncovered`.
    Excluded { line: String },
}

impl Rules {
    /// The error names the bad entry and the form that would work.
    pub fn new(include: Option<&[IncludeEntry]>, exclude: &[String], ignore: &[String]) -> Result<Rules, String> {
        Ok(Rules {
            include: include.map(Include::new).transpose()?,
            exclude: Exclude::new("exclude", exclude)?,
            protect: Exclude::new("protect", &[])?,
            ignores: Ignores::new(ignore)?,
        })
    }

    pub fn protecting(self, protect: &[String]) -> Result<Rules, String> {
        Ok(Rules { protect: Exclude::new("protect", protect)?, ..self })
    }

    pub fn has_protect(&self) -> bool {
        !self.protect.is_empty()
    }

    pub fn protects(&self, path: &str, is_dir: bool) -> bool {
        self.protect.line_for_path(path, is_dir).is_some()
    }

    /// A link may stand for a folder, and so supply the protected files beneath its name.
    pub fn protects_link(&self, path: &str) -> bool {
        self.protects(path, true) || self.protect.leads_through(path)
    }

    /// False only where nothing beneath the directory can be left out or protected.
    pub fn may_guard_beneath(&self, dir: &str) -> bool {
        self.has_include() || self.exclude.may_match_beneath(dir) || self.protect.may_match_beneath(dir)
    }

    pub fn has_include(&self) -> bool {
        self.include.is_some()
    }

    pub fn has_exclude(&self) -> bool {
        !self.exclude.is_empty()
    }

    /// Why the mount does not hold this file, its ancestors' exclusion included. `None`: it holds it.
    pub fn file_left_out(&self, path: &str) -> Option<LeftOut> {
        match self.exclude.line_for_path(path, false) {
            Some(line) => Some(LeftOut::Excluded { line: line.to_owned() }),
            None => (!self.covers(path)).then_some(LeftOut::Uncovered),
        }
    }

    /// [`Rules::file_left_out`] for a walk, which has already judged the ancestors.
    pub fn child_left_out(&self, path: &str) -> bool {
        !self.covers(path) || self.exclude.line_for_entry(path, false).is_some()
    }

    /// The exclude line that leaves out this directory or an ancestor.
    pub fn dir_excluded(&self, path: &str) -> Option<String> {
        self.exclude.line_for_path(path, true).map(str::to_owned)
    }

    /// A line of this exclude that leaves out files which the `later` one does not.
    pub fn exclude_lost_in<'a>(&'a self, later: &'a Rules) -> Option<&'a str> {
        self.exclude.lost_in(&later.exclude)
    }

    /// False only where no covered file can lie beneath the directory.
    pub fn could_hold(&self, dir: &str) -> bool {
        self.include.as_ref().is_none_or(|include| include.may_cover_beneath(dir))
            && self.exclude.line_for_path(dir, true).is_none()
            && !self.exclude.empties(dir)
    }

    /// The ignore rules at the root, before any `.gitignore`.
    pub fn ignores(&self) -> Ignores {
        self.ignores.clone()
    }

    fn covers(&self, path: &str) -> bool {
        self.include.as_ref().is_none_or(|include| include.covers(path))
    }
}
