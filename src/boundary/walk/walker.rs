//! Descends handle by handle, on every core, and never through a link.

use std::collections::BTreeMap;
use std::ffi::OsString;

use rayon::prelude::*;

use super::ignoring::{RuleFiles, reason};
use super::settings::{Ignoring, Walk};
use super::walked::{Incomplete, Reason, WalkEntry, Walked};
use crate::boundary::folder::Folder;
use crate::boundary::gate::Fence;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::Drafted;
use crate::boundary::place::{Found, Place};
use crate::boundary::rules::{GITIGNORE, Ignores};
use crate::disk::{self, Dir, DirEntry, Kind};
use crate::error::{Code, Result};
use crate::path::{MAX_DEPTH, MAX_PATH_BYTES, TEMP_PREFIX, WorkPath, is_reserved, is_spellable};

/// A directory to list. With no handle, only drafts imply it.
#[derive(Clone)]
struct Visit {
    path: WorkPath,
    dir: Option<Dir>,
    ignores: Ignores,
    ignored: Option<Reason>,
}

#[derive(Clone)]
pub(super) struct Child {
    pub name: String,
    pub kind: Kind,
    drafted: bool,
    /// The disk's own name, where that is not Unicode.
    pub odd_name: Option<OsString>,
}

impl<'a> Walk<'a> {
    /// All beneath `start`, or `start` alone if it is no directory.
    pub fn run(&self, start: &Place) -> Result<Walked> {
        let path = start.path();
        let mut walked = Walked::default();
        let mount = self.gate.mount(path.mount())?;
        let (above, ignored) = self.ignores_at(mount, path, start.is_dir(), &mut walked)?;
        if ignored.is_some() && self.ignoring == Ignoring::Everywhere {
            return Ok(walked);
        }
        let (kind, meta) = match start.found() {
            Found::Missing | Found::Blocked(_) => return Ok(walked),
            Found::Dir(folder) => {
                let dir = folder.clone().map(|folder| folder.0);
                let is_lifted = self.ignoring == Ignoring::BeneathStart
                    && (ignored.is_some() || self.ignores_all_in(mount, path, dir.as_ref(), &above));
                let (ignores, ignored) = if is_lifted { (Ignores::lifted(), None) } else { (above, ignored) };
                walked.absorb(self.list(mount, Visit { path: path.clone(), dir, ignores, ignored }));
                self.task.check()?;
                walked.entries.sort_by(|a, b| a.path.cmp(&b.path));
                walked.incomplete.sort_by(|a, b| a.path.cmp(&b.path));
                return Ok(walked);
            }
            Found::Leaf(meta) => (meta.kind, Some(*meta)),
            Found::DraftFile => (Kind::File, None),
            Found::DraftLink => (Kind::Link, None),
        };
        if self.gate.holds(path) {
            let ignored = ignored.filter(|_| self.ignoring.marks());
            self.add_leaf(WalkEntry { path: path.clone(), kind, meta, drafted: meta.is_none(), ignored }, &mut walked);
        }
        Ok(walked)
    }

    fn list(&self, mount: &Mount, mut folder: Visit) -> Walked {
        let mut walked = Walked::default();
        if self.task.is_aborted() {
            return walked;
        }
        let children = self.children(&folder.path, folder.dir.as_ref(), &mut walked);
        // So far only this folder has been listed, so a fence can only be one of its own entries.
        let gitignore = children.iter().any(|child| child.name == GITIGNORE);
        let may_have = RuleFiles { dot_git: walked.met_fence(), gitignore };
        let here = (&folder.path, folder.dir.as_ref());
        folder.ignores = self.rules_inside(mount, here, may_have, &folder.ignores, &mut walked);
        let mut subfolders = Vec::new();
        for child in children {
            match self.judge(mount, &folder, &child, &mut walked) {
                Some(entry) if entry.kind == Kind::Dir => subfolders.push((entry, child)),
                Some(entry) => self.add_leaf(entry, &mut walked),
                None => {}
            }
        }
        let beneath: Vec<Walked> =
            subfolders.into_par_iter().map(|(entry, child)| self.enter(mount, &folder, entry, &child)).collect();
        beneath.into_iter().for_each(|more| walked.absorb(more));
        walked
    }

    /// The disk's entries with the drafts laid over them, in order.
    pub(super) fn children(&self, folder: &WorkPath, dir: Option<&Dir>, walked: &mut Walked) -> Vec<Child> {
        let mut children = Vec::new();
        if let Some(dir) = dir {
            (self.entering)(folder, &Folder(dir.clone()));
            let listed = dir.list().unwrap_or_else(|error| {
                walked.could_not_list(folder.clone(), Code::of_io(&error));
                Vec::new()
            });
            for DirEntry { name, odd_name, kind } in listed {
                match name {
                    Some(name) if is_spellable(&name) => children.push(Child { name, kind, drafted: false, odd_name }),
                    Some(name) if name.starts_with(TEMP_PREFIX) => walked.temps.push(folder.join(&name)),
                    Some(name) if is_reserved(&name) => walked.fences.push(folder.join(&name)),
                    name if self.ignoring == Ignoring::Nothing => {
                        let name = name.or_else(|| Some(odd_name.as_ref()?.to_string_lossy().into_owned()));
                        children.extend(name.map(|name| Child { name, kind, drafted: false, odd_name }));
                    }
                    _ => {
                        walked.passed_over.add(folder.mount(), Reason::BadName);
                        walked.met_unignored_outsider = true;
                    }
                }
            }
        }
        let mut drafts = BTreeMap::new();
        for (path, draft) in self.overlay.beneath(folder).filter(|(path, _)| self.gate.holds(path)) {
            let rest = path.within(folder).unwrap_or_default();
            match (rest.split_once('/'), draft) {
                (Some(_), Drafted::Deleted) => None,
                (Some((name, _)), _) => drafts.insert(name, Some(Kind::Dir)),
                (None, Drafted::File) => drafts.insert(rest, Some(Kind::File)),
                (None, Drafted::Link) => drafts.insert(rest, Some(Kind::Link)),
                (None, Drafted::Deleted) => drafts.insert(rest, None),
            };
        }
        children.retain(|child| match drafts.get(child.name.as_str()) {
            Some(None | Some(Kind::Dir)) if child.kind == Kind::Dir => drafts.remove(child.name.as_str()).is_some(),
            draft => draft.is_none(),
        });
        let drafted = |(name, kind): (&str, Option<Kind>)| {
            Some(Child { name: name.to_owned(), kind: kind?, drafted: true, odd_name: None })
        };
        children.extend(drafts.into_iter().filter_map(drafted));
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        children
    }

    fn judge(&self, mount: &Mount, folder: &Visit, child: &Child, walked: &mut Walked) -> Option<WalkEntry> {
        let path = folder.path.join(&child.name);
        let is_dir = child.kind == Kind::Dir;
        let rel = path.rel();
        if !is_dir && self.gate.fence_by_place(&path, || false).is_some() {
            walked.fences.push(path);
            return None;
        }
        let is_left_out = match is_dir {
            // A flat listing names every directory, since one that holds no covered file is not itself a secret.
            true if !self.recursive => mount.rules.dir_excluded(&rel).is_some(),
            true => !mount.rules.could_hold(&rel),
            false => mount.rules.child_left_out(&rel),
        };
        let ignored = folder.ignored.or_else(|| folder.ignores.check(&rel, is_dir).map(reason));
        walked.met_unignored_outsider |= (is_left_out && ignored.is_none()) || ignored == Some(Reason::EditorFile);
        let skipped =
            if is_left_out { Some(Reason::OutsideInclude) } else { ignored.filter(|_| !self.ignoring.marks()) };
        if let Some(reason) = skipped {
            walked.passed_over.add(mount.name(), reason);
            return None;
        }
        if path.as_str().len() > MAX_PATH_BYTES {
            walked.incomplete.push(Incomplete { path: folder.path.clone(), code: Code::InvalidPath });
            return None;
        }
        let mut entry = WalkEntry { path, kind: child.kind, meta: None, drafted: child.drafted, ignored };
        if let Some(dir) = folder.dir.as_ref().filter(|_| self.stat && !child.drafted && !is_dir) {
            match dir.find(&child.name) {
                Ok(Some(meta)) if meta.kind != Kind::Dir => (entry.kind, entry.meta) = (meta.kind, Some(meta)),
                Ok(_) => return None,
                Err(error) => {
                    walked.incomplete.push(Incomplete { path: entry.path, code: Code::of_io(&error) });
                    return None;
                }
            }
        }
        Some(entry)
    }

    fn add_leaf(&self, entry: WalkEntry, walked: &mut Walked) {
        match entry.kind {
            Kind::Special => walked.passed_over.add(entry.path.mount(), Reason::SpecialFile),
            Kind::Link if self.gate.link_is_hidden(&entry.path, self.overlay) => {
                walked.passed_over.add(entry.path.mount(), Reason::OutsideInclude);
                walked.hidden.push(entry.path.clone());
                walked.hidden_links.push(entry.path);
            }
            _ => walked.entries.push(entry),
        }
    }

    /// Whether drafts delete all that a folder holds, so that it will go when they are written.
    fn is_emptied_by_drafts(&self, mount: &Mount, folder: &Visit) -> bool {
        let mut drafts = self.overlay.beneath(&folder.path).peekable();
        if drafts.peek().is_none() || drafts.any(|(_, draft)| draft != Drafted::Deleted) {
            return false;
        }
        let left = Walk { recursive: false, stat: false, ..*self }.list(mount, folder.clone());
        left.entries.is_empty()
            && left.incomplete.is_empty()
            && !left.met_fence()
            && left.passed_over.iter().next().is_none()
    }

    /// With the fence, if the folder belongs to something else.
    pub(super) fn open_child(
        &self,
        dir: &Dir,
        path: &WorkPath,
        child: &Child,
    ) -> std::io::Result<(Option<Fence>, Dir)> {
        let opened =
            child.odd_name.as_ref().map_or_else(|| dir.open_beneath(&child.name), |name| dir.open_odd_child(name))?;
        Ok((self.gate.fence(path, &opened)?, opened))
    }

    fn enter(&self, mount: &Mount, parent: &Visit, mut entry: WalkEntry, child: &Child) -> Walked {
        let mut walked = Walked::default();
        let is_only_marked = self.ignoring == Ignoring::MarkOutermost && entry.ignored.is_some();
        let descends = self.recursive && !is_only_marked && (self.wanted)(&entry.path);
        let opened = parent.dir.as_ref().filter(|_| !entry.drafted).map(|dir| self.open_child(dir, &entry.path, child));
        let dir = match opened.transpose() {
            Ok(Some((Some(_), _))) => {
                return Walked { fences: vec![entry.path.clone()], hidden: vec![entry.path], ..walked };
            }
            Ok(opened) => opened.map(|(_, dir)| dir),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return walked,
            Err(error) => {
                let code = if disk::is_race(&error) { Code::Changed } else { Code::of_io(&error) };
                walked.could_not_list(entry.path, code);
                return walked;
            }
        };
        entry.meta = dir.as_ref().filter(|_| self.stat).and_then(|dir| dir.meta().ok());
        let folder = Visit { path: entry.path.clone(), dir, ignores: parent.ignores.clone(), ignored: entry.ignored };
        if self.is_emptied_by_drafts(mount, &folder) {
            return walked;
        }
        walked.entries.push(entry);
        if descends && folder.path.depth() > MAX_DEPTH {
            walked.could_not_list(folder.path, Code::TooLarge);
        } else if descends {
            walked.absorb(self.list(mount, folder));
        }
        walked
    }
}
