//! The boundary's decisions: a traced path becomes a [`Place`], or a refusal that names nothing it should not.

use std::io;

use super::folder::Folder;
use super::gate::{Fence, Gate};
use super::mount::Mount;
use super::overlay::{NoDrafts, Overlay};
use super::place::{Found, Place};
use super::rules::LeftOut;
use super::trace::{Position, Trace};
use crate::disk::{Kind, Meta};
use crate::error::{Code, Error, Result};
use crate::path::{WorkPath, quoted};

/// What the caller means the path to be.
#[derive(Clone, Copy)]
pub enum Want<'a> {
    /// A file's content, so a link at the end is followed.
    Content,
    /// The entry itself, a link included.
    Entry,
    /// A file, or a directory to look beneath. `known` says whether history has a covered file beneath a path.
    Scope { follow: bool, known: &'a dyn Fn(&WorkPath) -> bool },
    /// A directory to make.
    Directory,
}

/// What the disk has at a path that history names. No link is followed, and no draft laid over it.
pub enum Probe {
    At(Place),
    /// The disk has an entry that this path reaches, but spells it differently, as in another case.
    Alias(Place),
    /// This link is on the way.
    BeneathLink(WorkPath),
    /// The path does not belong to the mount.
    Inert,
}

impl Probe {
    /// None unless the path itself leads there.
    pub fn place(self) -> Option<Place> {
        if let Probe::At(place) = self { Some(place) } else { None }
    }
}

impl Gate {
    /// Whether `meta` is of a file that is too large for the path's mount.
    pub fn is_oversize(&self, path: &WorkPath, meta: Option<Meta>) -> bool {
        let mount = self.find(path.mount());
        mount.zip(meta).is_some_and(|(mount, meta)| meta.kind == Kind::File && meta.size > mount.max_file_size())
    }

    pub fn locate(&self, given: &str, want: Want, overlay: &dyn Overlay) -> Result<Place> {
        let path = self.parse(given)?;
        let mount = self.mount(path.mount())?;
        let follow_last = !matches!(want, Want::Entry | Want::Scope { follow: false, .. });
        let trace = self.trace(&path, follow_last, overlay).map_err(|error| error.at(given))?;
        let case = Case { gate: self, mount, given, want, trace: &trace };
        let landed = case.judge().map_err(|error| error.at(given).in_mount(mount.name()))?;
        let found = trace.found.map_err(|error| path.io(&error))?;
        let is_through_dead_link =
            trace.link_targets.iter().any(|(_, found)| matches!(found, Found::Missing | Found::Blocked(_)));
        Ok(Place { path: landed, found, staging_dir: trace.staging_dir, is_through_dead_link })
    }

    pub fn probe(&self, path: &WorkPath) -> Result<Probe> {
        if self.holds(path) { self.probe_any(path) } else { Ok(Probe::Inert) }
    }

    /// Like [`Gate::probe`], for a path that may be a directory. A file that the mount leaves out is inert.
    pub fn probe_any(&self, path: &WorkPath) -> Result<Probe> {
        let trace = self.trace(path, false, &NoDrafts)?;
        let Some(named) = trace.named.path().filter(|named| named.mount() == path.mount()) else {
            return Ok(Probe::Inert);
        };
        if let Some(link) = trace.links.first() {
            return Ok(link.path().cloned().map_or(Probe::Inert, Probe::BeneathLink));
        }
        let found = trace.found.map_err(|error| path.io(&error))?;
        let place = Place { path: named.clone(), found, staging_dir: trace.staging_dir, is_through_dead_link: false };
        Ok(match place.found {
            _ if named != path => Probe::Alias(place),
            Found::Leaf(_) if !self.holds(path) => Probe::Inert,
            _ => Probe::At(place),
        })
    }

    /// The folder at `path`, to make a change in. It is `NotFound` if a link or another mount is on the way.
    pub fn folder(&self, path: &WorkPath) -> io::Result<Folder> {
        let trace = self.trace(path, false, &NoDrafts).map_err(|_| io::ErrorKind::NotFound)?;
        let is_own = trace.links.is_empty() && trace.named.path().is_some_and(|named| named.mount() == path.mount());
        match trace.found {
            Ok(Found::Dir(Some(folder))) if is_own => Ok(folder),
            Err(error) if is_own => Err(error),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Whether the link at `path` lands on a file that a mount leaves out. Its text would name that file.
    pub fn link_is_hidden(&self, path: &WorkPath, overlay: &dyn Overlay) -> bool {
        self.trace(path, true, overlay).map_or(true, |trace| self.lands_on_left_out(&trace))
    }

    fn lands_on_left_out(&self, trace: &Trace) -> bool {
        let is_left_out = |path| self.leaves_out(path, trace.found.as_ref().unwrap_or(&Found::Missing));
        trace.landed.path().is_some_and(is_left_out) || self.goes_through_left_out(trace)
    }

    /// Whether a link on the way leads to a left-out file. The resolved path would then reveal that file's name.
    fn goes_through_left_out(&self, trace: &Trace) -> bool {
        trace.link_targets.iter().any(|(target, found)| target.path().is_some_and(|path| self.leaves_out(path, found)))
    }

    fn leaves_out(&self, path: &WorkPath, found: &Found) -> bool {
        let Some(mount) = self.find(path.mount()) else { return true };
        match found {
            Found::Dir(_) => mount.rules.dir_excluded(&path.rel()).is_some(),
            Found::Blocked(file) if !self.holds(file) => true,
            _ => !path.is_root() && mount.rules.file_left_out(&path.rel()).is_some(),
        }
    }

    /// For a mount whose root cannot be opened.
    fn position_by_place(&self, path: &WorkPath) -> Position {
        match self.fenced_places().filter(|(place, _)| path.is_within(place)).max_by_key(|(place, _)| place.depth()) {
            Some((place, Fence::Mount(name))) => Position::Inside {
                path: WorkPath::root(name).join(path.within(place).unwrap_or_default()),
                nested: true,
            },
            Some((_, Fence::Reserved)) => Position::Reserved,
            None => Position::Inside { path: path.clone(), nested: false },
        }
    }

    /// Judges a path for use in history. The disk decides only how it is spelled, and whether it
    /// lies in a nested mount.
    pub fn judge_by_name(&self, given: &str, is_dir: impl Fn(&WorkPath) -> bool) -> Result<WorkPath> {
        let path = self.parse(given)?;
        let mount = self.mount(path.mount())?;
        let named = match self.trace(&path, false, &NoDrafts) {
            Ok(trace) => trace.named,
            Err(_) => self.position_by_place(&path),
        };
        let refuse = |error: Error| error.at(given).in_mount(mount.name());
        let named = own_path(mount, given, &named).map_err(refuse)?;
        let fault = match named.is_root() || is_dir(named) {
            true => mount.rules.dir_excluded(&named.rel()).map(|line| LeftOut::Excluded { line }),
            false => mount.rules.file_left_out(&named.rel()),
        };
        fault.map_or(Ok(named.clone()), |fault| Err(refuse(left_out(mount, given, fault))))
    }
}

struct Case<'a> {
    gate: &'a Gate,
    mount: &'a Mount,
    given: &'a str,
    want: Want<'a>,
    trace: &'a Trace,
}

impl Case<'_> {
    fn judge(&self) -> Result<WorkPath> {
        // A path in a nested mount is refused as that, before this mount's `include` is checked.
        let named = own_path(self.mount, self.given, &self.trace.named)?;
        if let Some(fault) = self.fault(named, !self.trace.links.is_empty()) {
            return Err(left_out(self.mount, self.given, fault));
        }
        if self.trace.links.is_empty() { Ok(named.clone()) } else { self.judge_landing() }
    }

    fn fault(&self, path: &WorkPath, through_link: bool) -> Option<LeftOut> {
        let rules = &self.mount.rules;
        let rel = path.rel();
        let excluded = || rules.dir_excluded(&rel).map(|line| LeftOut::Excluded { line });
        let is_dir = matches!(self.trace.found, Ok(Found::Dir(_)));
        match self.want {
            _ if path.is_root() => None,
            Want::Directory => excluded().or((!rules.could_hold(&rel)).then_some(LeftOut::Uncovered)),
            Want::Scope { .. } if is_dir && !through_link => excluded(),
            Want::Scope { known, .. } => match rules.file_left_out(&rel) {
                Some(LeftOut::Uncovered) if known(path) => None,
                fault => fault.or_else(|| excluded().filter(|_| is_dir)),
            },
            Want::Content | Want::Entry => rules.file_left_out(&rel).or_else(|| excluded().filter(|_| is_dir)),
        }
    }

    fn judge_landing(&self) -> Result<WorkPath> {
        let trace = self.trace;
        let given = quoted(self.given);
        let landing = match &trace.landed {
            Position::Inside { path, nested: false } if path.mount() == self.mount.name() => {
                // For a new folder beneath a linked one, the last name is the caller's own, so it
                // reveals no link's target.
                let is_new_dir = matches!((self.want, &trace.found), (Want::Directory, Ok(Found::Missing)))
                    && !trace.ends_in_link
                    && trace.named.path().is_some_and(|named| named.name() == path.name());
                let is_held = match is_new_dir {
                    true => self.fault(path, false).is_none() && !self.gate.goes_through_left_out(trace),
                    false => !self.gate.lands_on_left_out(trace),
                };
                is_held.then_some((path, false))
            }
            Position::Inside { path, nested: true } if !self.gate.lands_on_left_out(trace) => Some((path, true)),
            _ => None,
        };
        let landing = landing.filter(|_| trace.found.is_ok());
        if self.mount.follows_links() {
            return match landing {
                Some((path, false)) => Ok(path.clone()),
                Some((path, true)) => Err(other_mount(self.given, path)),
                None if trace.found.is_err() => Err(leads_nowhere(self.given)),
                None => Err(Code::Escape.error(format!(
                    "{given} goes through a symbolic link to something that mount \"{}\" does not hold. \
                     Trying again changes nothing: use a file inside the mount.",
                    self.mount.name()
                ))),
            };
        }
        // A link's target is its content, so the refusal names the target only if the mount holds every link.
        let may_tell = trace.links.iter().filter_map(Position::path).all(|link| self.gate.holds(link));
        let (code, what) = match trace.ends_in_link {
            true => (Code::Symlink, "is a symbolic link"),
            false => (Code::ParentSymlink, "has a symbolic link on its way"),
        };
        let refusal = code.error(format!("{given} {what}, and mount \"{}\" follows none.", self.mount.name()));
        Err(match landing.filter(|_| may_tell) {
            Some((path, true)) => other_mount(self.given, path),
            Some((path, false)) => refusal.use_instead(path),
            None => refusal,
        })
    }
}

fn leads_nowhere(given: &str) -> Error {
    let given = quoted(given);
    Code::NotFound.error(format!(
        "{given} goes through a symbolic link that leads nowhere, or round in a loop. Name the file itself."
    ))
}

impl Place {
    /// A link's missing target is not created: whoever named the link may not know where it leads.
    pub fn refuse_dead_link(&self, given: &str) -> Result<()> {
        if self.is_through_dead_link { Err(leads_nowhere(given).at(given).in_mount(self.path.mount())) } else { Ok(()) }
    }

    /// The refusal for a link that lands on a left-out file: history cannot keep it without naming that file.
    pub fn hidden_link_refusal(&self, mount: &Mount) -> Error {
        let code = if mount.follows_links() { Code::Escape } else { Code::Symlink };
        self.error(code, "is a symbolic link to something that the workspace leaves out, so history cannot keep it. Only the host can remove it, with `force`.")
    }
}

fn own_path<'a>(mount: &Mount, given: &str, position: &'a Position) -> Result<&'a WorkPath> {
    match position.path() {
        Some(path) if path.mount() == mount.name() => Ok(path),
        Some(path) => Err(other_mount(given, path)),
        None => Err(Code::Reserved
            .error(format!("{} is reserved: no tool reaches a .git or the workspace's own files.", quoted(given)))),
    }
}

fn other_mount(given: &str, path: &WorkPath) -> Error {
    Code::OtherMount.error(format!("{} belongs to mount \"{}\".", quoted(given), path.mount())).use_instead(path)
}

fn left_out(mount: &Mount, given: &str, fault: LeftOut) -> Error {
    let rule = match fault {
        LeftOut::Excluded { line } => format!("its exclude has the line {}", quoted(&line)),
        LeftOut::Uncovered => format!("its include covers only {}", mount.include_text().unwrap_or_default()),
    };
    Code::OutsideInclude.error(format!(
        "{} is outside what mount \"{}\" holds: {rule}. Trying again changes nothing, because the host's \
         configuration sets this.",
        quoted(given),
        mount.name()
    ))
}
