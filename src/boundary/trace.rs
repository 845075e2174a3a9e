//! Follows a path one name at a time, expanding links by hand, to learn where it lands. Decides nothing.
//!
//! The kernel could follow the links, but it would not say whose directory it ended in. A link may lead out of the
//! mount and back in, so the trace goes on outside too, where it only looks names up and opens no file.

use std::collections::VecDeque;
use std::io;

use super::folder::Folder;
use super::gate::{Fence, Gate};
use super::overlay::{Drafted, Overlay};
use super::place::Found;
use crate::disk::{self, Dir, Kind};
use crate::error::Result;
use crate::path::{WorkPath, folded, is_reserved};

const MAX_LINKS: usize = 40;
const MAX_RACES: usize = 16;

#[derive(Clone, Debug)]
pub(super) enum Position {
    Outside,
    Reserved,
    /// `nested` is true in a mount whose root lies beneath the root that the trace began at.
    Inside {
        path: WorkPath,
        nested: bool,
    },
}

pub(super) struct Trace {
    /// Where the path leads before any link is followed, as the disk spells it.
    pub named: Position,
    /// The links that were followed.
    pub links: Vec<Position>,
    /// Where each of them led, before the path went on from there.
    pub link_targets: Vec<(Position, Found)>,
    /// Whether the first of them was the path's last name.
    pub ends_in_link: bool,
    pub landed: Position,
    pub found: io::Result<Found>,
    pub staging_dir: (Dir, WorkPath),
}

struct Frame {
    name: String,
    /// None where the disk has no directory, although the path goes on.
    dir: Option<Dir>,
    at: Position,
    found: Found,
}

struct Tracer<'a> {
    gate: &'a Gate,
    overlay: &'a dyn Overlay,
    start: &'a str,
    frames: Vec<Frame>,
    ahead: VecDeque<String>,
    /// Whether the first frame is the top of the file system, not the mount's root.
    from_top: bool,
}

impl Gate {
    pub(super) fn trace(&self, path: &WorkPath, follow_last: bool, overlay: &dyn Overlay) -> Result<Trace> {
        let root = self.root(path.mount())?;
        let root_path = WorkPath::root(path.mount());
        let mut tracer = Tracer {
            gate: self,
            overlay,
            start: path.mount(),
            frames: vec![Frame::of_dir(root.clone(), Position::Inside { path: root_path.clone(), nested: false })],
            ahead: path.rel().segments().map(str::to_owned).collect(),
            from_top: false,
        };
        let mut named = None;
        let mut links = Vec::new();
        let mut ends_in_link = false;
        // For each link whose target is being followed, how many names lie beyond it.
        let mut open_links: Vec<usize> = Vec::new();
        let mut link_targets = Vec::new();
        let found = loop {
            while open_links.pop_if(|beyond| *beyond == tracer.ahead.len()).is_some() {
                link_targets.push((tracer.top().at.clone(), tracer.top().found.clone()));
            }
            let Some(name) = tracer.ahead.pop_front() else { break Ok(tracer.top().found.clone()) };
            if let Err(error) = tracer.step(&name) {
                tracer.ahead.push_front(name);
                break Err(error);
            }
            if !tracer.top().is_link() || (tracer.ahead.is_empty() && !follow_last) {
                continue;
            }
            if links.is_empty() {
                ends_in_link = tracer.ahead.is_empty();
                named = Some(tracer.destination());
            }
            links.push(tracer.top().at.clone());
            open_links.push(tracer.ahead.len());
            if links.len() > MAX_LINKS {
                break Err(io::Error::other("too many links"));
            }
            if let Err(error) = tracer.follow() {
                break Err(error);
            }
        };
        let landed = tracer.destination();
        let staging_dir = tracer.staging_dir().unwrap_or((root.clone(), root_path));
        Ok(Trace {
            named: named.unwrap_or_else(|| landed.clone()),
            links,
            link_targets,
            ends_in_link,
            landed,
            found,
            staging_dir,
        })
    }
}

impl Frame {
    fn of_dir(dir: Dir, at: Position) -> Frame {
        Frame { name: String::new(), found: Found::Dir(Some(Folder(dir.clone()))), dir: Some(dir), at }
    }

    fn is_link(&self) -> bool {
        matches!(self.found, Found::DraftLink | Found::Leaf(disk::Meta { kind: Kind::Link, .. }))
    }
}

impl Position {
    fn join(&self, name: &str) -> Position {
        match self {
            Position::Inside { .. } if is_reserved(name) => Position::Reserved,
            Position::Inside { .. } if name == ".." => Position::Outside,
            Position::Inside { path, nested } => Position::Inside { path: path.join(name), nested: *nested },
            other => other.clone(),
        }
    }

    pub fn path(&self) -> Option<&WorkPath> {
        if let Position::Inside { path, .. } = self { Some(path) } else { None }
    }
}

impl Tracer<'_> {
    fn top(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    /// The present position, with the names still ahead taken as they are spelled.
    fn destination(&self) -> Position {
        self.ahead.iter().fold(self.top().at.clone(), |at, name| at.join(name))
    }

    fn staging_dir(&self) -> Option<(Dir, WorkPath)> {
        let mount = self.top().at.path()?.mount();
        let above =
            self.frames.iter().rev().skip(1).take_while(|frame| frame.at.path().is_some_and(|p| p.mount() == mount));
        above.into_iter().find_map(|frame| Some((frame.dir.clone()?, frame.at.path()?.clone())))
    }

    fn step(&mut self, name: &str) -> io::Result<()> {
        if name == ".." {
            return self.go_up();
        }
        let mut attempts = 0;
        let frame = loop {
            match self.child(name) {
                // The directory became something else between the `stat` and the open, so try again.
                Err(error) if disk::is_race(&error) && attempts < MAX_RACES => attempts += 1,
                frame => break frame?,
            }
        };
        self.frames.push(frame);
        Ok(())
    }

    fn child(&self, name: &str) -> io::Result<Frame> {
        let here = self.top();
        let entry = here.dir.as_ref().map(|dir| dir.look_up(name)).transpose()?.flatten();
        let name = entry.as_ref().map_or_else(|| self.drafted_spelling(name), |(spelled, _)| spelled.to_string());
        let at = here.at.join(&name);
        let (dir, found) = match (&here.found, &here.dir, entry) {
            (_, Some(parent), Some((_, meta))) if meta.kind == Kind::Dir => {
                let dir = parent.open_beneath(&name)?;
                (Some(dir.clone()), Found::Dir(Some(Folder(dir))))
            }
            (_, _, Some((_, meta))) => (None, Found::Leaf(meta)),
            (Found::Missing | Found::Dir(_), ..) => (None, Found::Missing),
            (Found::Blocked(blocker), ..) => (None, Found::Blocked(blocker.clone())),
            _ => (None, here.at.path().cloned().map_or(Found::Missing, Found::Blocked)),
        };
        let fence = match (&dir, at.path()) {
            (Some(dir), Some(path)) => self.gate.fence(path, dir)?,
            (Some(dir), None) => self.gate.fence_by_identity(dir)?,
            (None, Some(path)) => self.gate.fence_by_place(path, || here.dir.as_ref().is_none_or(Dir::folds)),
            (None, None) => None,
        };
        Ok(match fence {
            Some(fence) => Frame { name, dir, at: self.beyond(fence), found },
            None => self.overlaid(Frame { name, dir, at, found }),
        })
    }

    fn beyond(&self, fence: Fence) -> Position {
        let Fence::Mount(name) = fence else { return Position::Reserved };
        let is_start = |frame: &Frame| frame.at.path().is_some_and(|path| path.as_str() == self.start);
        Position::Inside { nested: name != self.start && self.frames.iter().any(is_start), path: WorkPath::root(&name) }
    }

    fn overlaid(&self, frame: Frame) -> Frame {
        let Some(path) = frame.at.path() else { return frame };
        let found = match self.overlay.get(path).filter(|_| self.gate.holds(path)) {
            Some(Drafted::File) => Found::DraftFile,
            Some(Drafted::Link) => Found::DraftLink,
            _ if frame.dir.is_some() => return frame,
            _ if self.gate.has_drafts_beneath(path, self.overlay) => Found::Dir(None),
            Some(Drafted::Deleted) => Found::Missing,
            None => return frame,
        };
        Frame { dir: None, found, ..frame }
    }

    /// On a disk that folds names, another spelling of a draft's name means that draft, as it would for a real file.
    fn drafted_spelling(&self, name: &str) -> String {
        let spelled = self.top().at.path().and_then(|here| {
            let mut drafts = self.overlay.beneath(here).filter(|(_, draft)| *draft != Drafted::Deleted).peekable();
            drafts.peek()?;
            self.frames.iter().rev().find_map(|frame| frame.dir.as_ref()).filter(|dir| dir.folds())?;
            let key = folded(name);
            drafts.filter_map(|(path, _)| path.within(here)?.split('/').next()).find(|other| folded(other) == key)
        });
        spelled.unwrap_or(name).to_owned()
    }

    fn go_up(&mut self) -> io::Result<()> {
        if !matches!(self.top().found, Found::Dir(_)) {
            return Err(io::ErrorKind::NotFound.into());
        }
        if self.frames.len() > 1 {
            self.frames.pop();
        } else if !self.from_top {
            let root = self.gate.anchor(self.start).map_err(io::Error::other)?;
            self.go_to(&format!("{}/..", root.real))?;
        }
        Ok(())
    }

    /// Replaces the link on top by its target.
    fn follow(&mut self) -> io::Result<()> {
        let [.., parent, link] = &self.frames[..] else { return Err(io::ErrorKind::NotFound.into()) };
        let target = match (&link.found, &parent.dir) {
            (Found::DraftLink, _) => link.at.path().and_then(|path| self.overlay.content(path).ok()),
            (_, Some(dir)) => Some(dir.read_link(&link.name)?),
            _ => None,
        };
        let target = target.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or(io::ErrorKind::InvalidData)?;
        self.frames.pop();
        self.go_to(&target)
    }

    fn go_to(&mut self, target: &str) -> io::Result<()> {
        let (top, names) = disk::split_path(target);
        names.into_iter().rev().for_each(|name| self.ahead.push_front(name.to_owned()));
        let Some(top) = top else { return Ok(()) };
        self.frames = vec![match self.open_top(top) {
            Some(dir) => {
                let at = self.gate.fence_by_identity(&dir)?.map_or(Position::Outside, |fence| self.beyond(fence));
                Frame::of_dir(dir, at)
            }
            None => Frame { name: String::new(), dir: None, at: Position::Outside, found: Found::Missing },
        }];
        self.from_top = true;
        Ok(())
    }

    /// Windows signs in to whatever server a path names, so a link leads only to a share that a mount is on.
    fn open_top(&self, top: &str) -> Option<Dir> {
        let top = disk::slashed(top);
        let is_on_it = |name| self.gate.anchor(name).is_ok_and(|root| folded(&root.real).starts_with(&*folded(&top)));
        let may_open = !top.starts_with("//") || self.gate.mounts().any(|mount| is_on_it(mount.name()));
        may_open.then(|| Dir::open_top(&top).ok())?
    }
}
