//! What `ls`, `glob` and `grep` go through: the files of the disk, of a version, and those that the host serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::candidates::Candidates;
use super::index::ContentIndex;
use super::matching::{Glob, Need};
use crate::boundary::{Incomplete, Place, RootState, Walk, WalkEntry};
use crate::checkout::{Context, View};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::files::generated;
use crate::files::{EntryType, is_implied_dir};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{Blob, Draft};

/// Something to list, by where its content is.
pub(super) enum Item {
    Disk(WalkEntry),
    /// With its version's time.
    Stored(WorkPath, Blob, u64),
    Generated(WorkPath),
    ImpliedDir(WorkPath),
}

#[derive(Default)]
pub(super) struct Items {
    /// In order of path.
    pub items: Vec<Item>,
    /// The query named a file outright, by its path or its glob.
    pub is_named_file: bool,
    pub incomplete: Vec<Incomplete>,
}

pub(super) struct Query<'a> {
    pub path: Option<&'a str>,
    pub at: Option<&'a str>,
    pub recursive: bool,
    pub stat: bool,
    /// Whether `path` may be a file.
    pub takes_file: bool,
    /// Matched against what follows `path`. With it, only files and links are listed.
    pub glob: Option<Glob>,
    /// Whether the glob names what to leave out instead.
    pub is_negated: bool,
    /// The mount that the pattern began with.
    pub mount: Option<WorkPath>,
    /// For `grep`: files that are known not to meet it may be left out.
    pub need: Option<(&'a Need, &'a Arc<ContentIndex>)>,
}

impl Item {
    pub fn path(&self) -> &WorkPath {
        match self {
            Item::Disk(entry) => entry.path(),
            Item::Stored(path, ..) | Item::Generated(path) | Item::ImpliedDir(path) => path,
        }
    }

    pub fn kind(&self) -> EntryType {
        match self {
            Item::Disk(WalkEntry { kind: Kind::Dir, .. }) | Item::ImpliedDir(_) => EntryType::Directory,
            Item::Disk(WalkEntry { kind: Kind::Link, .. }) | Item::Stored(_, Blob { link: true, .. }, _) => {
                EntryType::Symlink
            }
            _ => EntryType::File,
        }
    }
}

impl<'a> Query<'a> {
    pub fn new(path: Option<&'a str>, at: Option<&'a str>) -> Query<'a> {
        Query {
            path: path.filter(|path| !path.is_empty()),
            at,
            recursive: true,
            stat: false,
            takes_file: false,
            glob: None,
            is_negated: false,
            mount: None,
            need: None,
        }
    }

    pub fn matching(self, view: &View, pattern: &str) -> Result<Query<'a>> {
        let leading = pattern
            .trim_start_matches("./")
            .split_once('/')
            .filter(|(first, _)| self.path.is_none() && view.gate.find(first).is_some());
        if pattern.starts_with('/') || pattern.split('/').any(|segment| segment == "..") {
            return Err(Code::InvalidArgument.error(
                "A glob is relative, with no leading \"/\" and no \"..\". Name the folder to search in `path`.",
            ));
        }
        let glob = Glob::new(leading.map_or(pattern, |(_, rest)| rest))?;
        Ok(Query { glob: Some(glob), mount: leading.map(|(mount, _)| WorkPath::root(mount)), ..self })
    }

    pub fn admits(&self, path: &WorkPath, is_dir: bool, scope: &WorkPath) -> bool {
        let Some(glob) = &self.glob else { return true };
        let is_match = glob.may_end(path.as_str())
            && self.mount.as_ref().is_none_or(|mount| mount.as_str() == path.mount())
            && glob.is_match(path.within(scope).filter(|rest| !rest.is_empty()).unwrap_or_else(|| path.name()));
        !is_dir && is_match != self.is_negated
    }

    /// The file or folder that the glob names outright. A search that starts there reaches it even if it is ignored.
    fn named_by_glob(&self, view: &View, scope: &Place) -> Option<Place> {
        let start = self.glob.as_ref().filter(|_| !self.is_negated && scope.is_dir())?.plain_start();
        let path = scope.path().join(start);
        let place = (!start.is_empty()).then(|| view.locate_scope(path.as_str(), false).ok())??;
        (*place.path() == path).then_some(place)
    }

    /// Adds files that no walk found, with the directories that they imply.
    fn add(&self, files: impl Iterator<Item = Item>, scope: &WorkPath, items: &mut Vec<Item>) {
        let mut added = BTreeMap::new();
        for file in files {
            let dirs = file.path().ancestors().skip(scope.depth() + 1).map(Item::ImpliedDir).collect::<Vec<_>>();
            let shown = dirs.into_iter().chain([file]).take(if self.recursive { usize::MAX } else { 1 });
            let shown = shown.filter(|item| self.admits(item.path(), item.kind() == EntryType::Directory, scope));
            added.extend(shown.map(|item| (item.path().clone(), item)));
        }
        if !added.is_empty() {
            // A generated file hides the disk's, but an implied directory gives way to a real one.
            items.retain(|item| !matches!(added.get(item.path()), Some(Item::Generated(_))));
            items.iter().for_each(|item| _ = added.remove(item.path()));
            items.extend(added.into_values());
        }
    }
}

pub(super) fn list_items(cx: &Context, view: &View, query: &Query) -> Result<Items> {
    let mut found = Items::default();
    let mounts = view.gate.mounts().map(|mount| WorkPath::root(mount.name()));
    match query.path {
        Some(given) => gather(cx, view, given, query, &mut found)?,
        None => {
            for root in mounts.filter(|root| query.is_negated || query.mount.as_ref().is_none_or(|only| only == root)) {
                if query.at.is_none() && view.gate.state(root.as_str()) != RootState::Available {
                    found.incomplete.push(Incomplete { path: root.clone(), code: Code::MountUnavailable });
                } else if query.recursive {
                    gather(cx, view, root.as_str(), query, &mut found)?;
                }
                found.items.extend(query.glob.is_none().then_some(Item::ImpliedDir(root)));
            }
        }
    }
    found.items.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(found)
}

fn gather(cx: &Context, view: &View, given: &str, query: &Query, found: &mut Items) -> Result<()> {
    let not_a_directory = |path: &WorkPath| path.error(Code::NotADirectory, "is a file. Read it, or name its folder.");
    if let Some(at) = query.at {
        let version = view.version(at)?;
        let tree = view.store.objects.tree(Some(version.tree));
        let scope = view.gate.judge_by_name(given, |path| view.tracks_any_beneath(tree, path))?;
        let mut files = tree.files(&scope)?;
        files.retain(|(path, _)| view.gate.tracks(path));
        found.is_named_file = files.first().is_some_and(|(path, _)| *path == scope);
        match files.first() {
            None if !scope.is_root() => return Err(scope.error(Code::NotFound, "is not in that version.")),
            Some((path, _)) if *path == scope && !query.takes_file => return Err(not_a_directory(path)),
            _ => query.add(
                files.into_iter().map(|(path, blob)| Item::Stored(path, blob, version.time)),
                &scope,
                &mut found.items,
            ),
        }
        return Ok(());
    }
    if let Some(path) = generated(cx, view, given) {
        if !query.takes_file {
            return Err(not_a_directory(&path));
        }
        found.items.push(Item::Generated(path));
        return Ok(());
    }
    let place = view.locate_scope(given, true)?;
    let scope = place.path();
    match place.found() {
        _ if place.is_dir() || is_implied_dir(cx, view, &place) => {}
        _ if !place.exists() => return Err(view.gate.not_found(&place, view)),
        _ if query.takes_file => place.expect_file_or_nothing()?,
        _ => return Err(not_a_directory(scope)),
    }
    let wanted = |dir: &WorkPath| {
        query.is_negated
            || query.glob.as_ref().is_none_or(|glob| glob.may_match_beneath(dir.within(scope).unwrap_or_default()))
    };
    let walk =
        Walk { recursive: query.recursive, stat: query.stat, wanted: &wanted, ..Walk::new(&view.gate, view, &cx.task) };
    let mut walked = match (query.glob.is_some() || query.need.is_some(), query.recursive) {
        (true, _) => {
            let admits = &|path: &WorkPath| query.admits(path, false, scope);
            let named = query.named_by_glob(view, &place);
            let start = named.as_ref().unwrap_or(&place);
            found.is_named_file |= start.exists() && !start.is_dir();
            let need = query.need.filter(|_| start.is_dir());
            Candidates { cx, view, walk, place: start, admits, need }.find()
        }
        (false, true) => pool::for_reads(|| walk.run(&place)),
        (false, false) => walk.run(&place),
    }?;
    found.incomplete.append(&mut walked.incomplete);
    found.items.extend(walked.entries.into_iter().map(|entry| {
        match view.draft(entry.path()).filter(|_| entry.drafted && entry.kind != Kind::Dir) {
            Some(Draft { work: Some(blob), since, .. }) => Item::Stored(entry.into_path(), blob, since),
            _ => Item::Disk(entry),
        }
    }));
    let generated: Vec<WorkPath> = cx.checkout.shared.generated.read().range(scope.beneath()).cloned().collect();
    query.add(generated.into_iter().map(Item::Generated), scope, &mut found.items);
    Ok(())
}
