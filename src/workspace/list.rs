//! `ls` and `glob`, and the list of files that `grep` searches.

use std::collections::BTreeMap;

use serde::Serialize;

use super::candidates::Candidates;
use super::handle::Handle;
use super::request;
use super::stat::{Entry, EntryState, EntryType, Stat};
use crate::boundary::{Incomplete, Opener, Place, RootState, Walk, WalkEntry};
use crate::checkout::View;
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::pool;
use crate::search::{Glob, Need};
use crate::store::{Blob, Draft};
use crate::task::Task;

const CURSOR: &str = "after:";

#[derive(Serialize)]
pub struct Listing {
    pub entries: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    pub incomplete: Vec<Incomplete>,
}

#[derive(Serialize)]
pub struct Paths {
    pub paths: Vec<WorkPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    pub incomplete: Vec<Incomplete>,
}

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
    pub need: Option<&'a Need>,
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
        let rest = path.within(scope).filter(|rest| !rest.is_empty()).unwrap_or(path.name());
        let is_in_mount = self.mount.as_ref().is_none_or(|mount| mount.as_str() == path.mount());
        !is_dir && (is_in_mount && glob.is_match(rest)) != self.is_negated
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

impl Handle {
    pub(super) fn items(&self, view: &View, query: &Query, task: &Task) -> Result<Items> {
        let mut found = Items::default();
        let mounts = view.gate.mounts().map(|mount| WorkPath::root(mount.name()));
        match query.path {
            Some(given) => self.gather(view, given, query, task, &mut found)?,
            None => {
                for root in
                    mounts.filter(|root| query.is_negated || query.mount.as_ref().is_none_or(|only| only == root))
                {
                    if query.at.is_none() && view.gate.state(root.as_str()) != RootState::Available {
                        found.incomplete.push(Incomplete { path: root.clone(), code: Code::MountUnavailable });
                    } else if query.recursive {
                        self.gather(view, root.as_str(), query, task, &mut found)?;
                    }
                    found.items.extend(query.glob.is_none().then_some(Item::ImpliedDir(root)));
                }
            }
        }
        found.items.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(found)
    }

    fn gather(&self, view: &View, given: &str, query: &Query, task: &Task, found: &mut Items) -> Result<()> {
        let not_a_directory =
            |path: &WorkPath| path.error(Code::NotADirectory, "is a file. Read it, or name its folder.");
        if let Some(at) = query.at {
            let version = self.version(view, at)?;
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
        if let Some(path) = self.generated(view, given) {
            if !query.takes_file {
                return Err(not_a_directory(&path));
            }
            found.items.push(Item::Generated(path));
            return Ok(());
        }
        let place = view.locate_scope(given, true)?;
        let scope = place.path();
        match place.found() {
            _ if place.is_dir() || self.is_implied_dir(view, &place) => {}
            _ if !place.exists() => return Err(view.gate.not_found(&place, view)),
            _ if query.takes_file => place.expect_file_or_nothing()?,
            _ => return Err(not_a_directory(scope)),
        }
        let wanted = |dir: &WorkPath| {
            query.is_negated
                || query.glob.as_ref().is_none_or(|glob| glob.may_match_beneath(dir.within(scope).unwrap_or_default()))
        };
        let walk =
            Walk { recursive: query.recursive, stat: query.stat, wanted: &wanted, ..Walk::new(&view.gate, view, task) };
        let mut walked = match (query.glob.is_some() || query.need.is_some(), query.recursive) {
            (true, _) => {
                let admits = &|path: &WorkPath| query.admits(path, false, scope);
                let named = query.named_by_glob(view, &place);
                let start = named.as_ref().unwrap_or(&place);
                found.is_named_file |= start.exists() && !start.is_dir();
                let need = query.need.filter(|_| start.is_dir());
                Candidates { handle: self, view, walk, place: start, admits, need }.find()
            }
            (false, true) => pool::for_reads(|| walk.run(&place)),
            (false, false) => walk.run(&place),
        }?;
        found.incomplete.append(&mut walked.incomplete);
        let entries =
            walked.entries.into_iter().filter(|entry| query.admits(entry.path(), entry.kind == Kind::Dir, scope));
        found.items.extend(entries.map(|entry| {
            match view.draft(entry.path()).filter(|_| entry.drafted && entry.kind != Kind::Dir) {
                Some(Draft { work: Some(blob), since, .. }) => Item::Stored(entry.into_path(), blob, since),
                _ => Item::Disk(entry),
            }
        }));
        let generated: Vec<WorkPath> = self.workspace.generated.read().range(scope.beneath()).cloned().collect();
        query.add(generated.into_iter().map(Item::Generated), scope, &mut found.items);
        Ok(())
    }

    pub fn ls(&self, request: request::Ls, task: &Task) -> Result<Listing> {
        self.acting(|| {
            let reader = self.reader(request.path.as_deref());
            let view = reader.view()?;
            let page = Page::new(request.limit, request.cursor.as_deref())?;
            let recursive = request.recursive == Some(true);
            let stat = request.stat == Some(true);
            let query = Query { recursive, stat, ..Query::new(request.path.as_deref(), request.at.as_deref()) };
            let Items { items, incomplete, .. } = self.items(&view, &query, task)?;
            let (items, cursor) = page.cut(items);
            let mut opener = Opener::new(&view.gate);
            let listed = |item: Item| {
                let stat = stat.then(|| self.stat_item(&view, &item, &mut opener)).transpose()?;
                let state = if query.at.is_some() { EntryState::Synced } else { EntryState::of(&view, item.path()) };
                let is_drafted_dir = matches!(&item, Item::Disk(entry) if entry.drafted);
                Ok(Entry {
                    path: item.path().clone(),
                    kind: item.kind(),
                    state: if is_drafted_dir { EntryState::Draft } else { state },
                    stat,
                })
            };
            Ok(Listing { entries: items.into_iter().map(listed).collect::<Result<_>>()?, cursor, incomplete })
        })
    }

    fn stat_item(&self, view: &View, item: &Item, opener: &mut Opener) -> Result<Stat> {
        Ok(match item {
            Item::Disk(entry @ WalkEntry { meta: Some(meta), .. }) => {
                Stat::of_disk(meta, (meta.kind == Kind::Link).then(|| opener.link_target(entry).ok()).flatten())
            }
            Item::Stored(_, blob, time) => Stat::of_stored(view, *blob, *time)?,
            Item::Generated(path) => Stat::of_generated(&self.workspace.host.generate(path)?),
            Item::Disk(_) | Item::ImpliedDir(_) => Stat::of_implied_dir(),
        })
    }

    pub fn glob(&self, request: request::Glob, task: &Task) -> Result<Paths> {
        self.acting(|| {
            let reader = self.reader(request.path.as_deref());
            let view = reader.view()?;
            let page = Page::new(request.limit, request.cursor.as_deref())?;
            let query = Query::new(request.path.as_deref(), request.at.as_deref()).matching(&view, &request.pattern)?;
            let Items { items, incomplete, .. } = self.items(&view, &query, task)?;
            let (items, cursor) = page.cut(items);
            Ok(Paths { paths: items.iter().map(|item| item.path().clone()).collect(), cursor, incomplete })
        })
    }
}

/// A cursor is the last path of the page before, so files that come or go between two pages shift nothing.
struct Page<'a> {
    limit: usize,
    after: Option<&'a str>,
}

impl<'a> Page<'a> {
    fn new(limit: Option<usize>, cursor: Option<&'a str>) -> Result<Page<'a>> {
        let after =
            cursor.map(|cursor| cursor.strip_prefix(CURSOR).ok_or_else(|| request::bad_cursor(cursor))).transpose()?;
        Ok(Page { limit: request::limit(limit)?, after })
    }

    fn cut(&self, mut items: Vec<Item>) -> (Vec<Item>, Option<String>) {
        items.drain(..items.partition_point(|item| Some(item.path().as_str()) <= self.after));
        let cursor = (items.len() > self.limit).then(|| Paths::cursor_after(items[self.limit - 1].path()));
        items.truncate(self.limit);
        (items, cursor)
    }
}

impl Paths {
    /// The cursor of `ls` or `glob` that goes on after `path`.
    pub fn cursor_after(path: &WorkPath) -> String {
        format!("{CURSOR}{path}")
    }
}
