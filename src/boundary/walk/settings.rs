//! How a walk is to go.

use crate::boundary::folder::Folder;
use crate::boundary::gate::Gate;
use crate::boundary::overlay::Overlay;
use crate::path::WorkPath;
use crate::task::Task;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ignoring {
    /// Skips what is ignored, unless it is the start: naming an ignored folder reaches it.
    BeneathStart,
    /// Skips an ignored start too, for work that nobody named.
    Everywhere,
    /// Skips nothing, and marks what is ignored.
    Mark,
    /// Marks what is ignored, and enters no ignored folder.
    MarkOutermost,
    /// Skips nothing, not even a name that no workspace path can spell. Only for finding what a sandbox must guard.
    Nothing,
}

impl Ignoring {
    pub(super) fn marks(self) -> bool {
        matches!(self, Ignoring::Mark | Ignoring::MarkOutermost)
    }
}

#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub gate: &'a Gate,
    pub overlay: &'a dyn Overlay,
    pub task: &'a Task,
    pub ignoring: Ignoring,
    pub recursive: bool,
    pub stat: bool,
    /// Whether to enter a directory.
    pub wanted: &'a (dyn Fn(&WorkPath) -> bool + Sync),
    /// Called before a directory is listed, so that a watch set here misses nothing.
    pub entering: &'a (dyn Fn(&WorkPath, &Folder) + Sync),
}

impl<'a> Walk<'a> {
    pub fn new(gate: &'a Gate, overlay: &'a dyn Overlay, task: &'a Task) -> Walk<'a> {
        let ignoring = Ignoring::BeneathStart;
        let wanted = &|_: &WorkPath| true;
        let entering = &|_: &WorkPath, _: &Folder| {};
        Walk { gate, overlay, task, ignoring, recursive: true, stat: false, wanted, entering }
    }
}
