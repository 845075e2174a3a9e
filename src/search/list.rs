//! `ls` and `glob`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::query::{Item, Items, Query, list_items};
use crate::boundary::{Incomplete, Opener, WalkEntry};
use crate::checkout::{Context, View};
use crate::disk::Kind;
use crate::error::Result;
use crate::files::reader;
use crate::files::{Details, Entry, EntryState, acting};
use crate::options::{Abortable, At, Paged, bad_cursor};
use crate::path::WorkPath;

const CURSOR: &str = "after:";

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct LsOptions {
    pub recursive: Option<bool>,
    /// Adds each entry's size, mode and time.
    pub stat: Option<bool>,
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub page: Paged,
    #[serde(flatten)]
    pub abortable: Abortable,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct GlobOptions {
    /// The folder that the pattern is relative to. Default: every mount, or the one that the pattern starts with.
    pub path: Option<String>,
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub page: Paged,
    #[serde(flatten)]
    pub abortable: Abortable,
}

/// What listings and searches share. Their items are ordered by path, then by line.
#[derive(Default, Serialize, TS)]
#[ts(export, rename = "Found", optional_fields)]
pub struct PageEnd {
    /// Present when the result was cut: pass it back to go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    pub incomplete: Vec<Incomplete>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Listing {
    #[ts(type = "Array<Entry & Partial<Stat>>")]
    pub entries: Vec<Entry>,
    #[serde(flatten)]
    pub end: PageEnd,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Paths {
    pub paths: Vec<WorkPath>,
    #[serde(flatten)]
    pub end: PageEnd,
}

pub fn ls(cx: &Context, path: Option<&str>, options: LsOptions) -> Result<Listing> {
    acting(cx, || {
        let reader = reader(cx, path);
        let view = reader.view()?;
        let page = Page::new(&options.page)?;
        let recursive = options.recursive == Some(true);
        let stat = options.stat == Some(true);
        let query = Query { recursive, stat, ..Query::new(path, options.past.at.as_deref()) };
        let Items { items, incomplete, .. } = list_items(cx, &view, &query)?;
        let (items, cursor) = page.cut(items);
        let mut opener = Opener::new(&view.gate);
        let listed = |item: Item| {
            let stat = stat.then(|| stat_item(cx, &view, &item, &mut opener)).transpose()?;
            let state = if query.at.is_some() { EntryState::Synced } else { EntryState::of(&view, item.path()) };
            let is_drafted_dir = matches!(&item, Item::Disk(entry) if entry.drafted);
            Ok(Entry {
                path: item.path().clone(),
                kind: item.kind(),
                state: if is_drafted_dir { EntryState::Draft } else { state },
                stat,
            })
        };
        Ok(Listing {
            entries: items.into_iter().map(listed).collect::<Result<_>>()?,
            end: PageEnd { cursor, incomplete },
        })
    })
}

fn stat_item(cx: &Context, view: &View, item: &Item, opener: &mut Opener) -> Result<Details> {
    Ok(match item {
        Item::Disk(entry @ WalkEntry { meta: Some(meta), .. }) => {
            Details::of_disk(meta, (meta.kind == Kind::Link).then(|| opener.link_target(entry).ok()).flatten())
        }
        Item::Stored(_, blob, time) => Details::of_stored(view, *blob, *time)?,
        Item::Generated(path) => Details::of_generated(&cx.listeners().host.generate(path)?),
        Item::Disk(_) | Item::ImpliedDir(_) => Details::of_implied_dir(),
    })
}

pub fn glob(cx: &Context, pattern: &str, options: GlobOptions) -> Result<Paths> {
    acting(cx, || {
        let reader = reader(cx, options.path.as_deref());
        let view = reader.view()?;
        let page = Page::new(&options.page)?;
        let query = Query::new(options.path.as_deref(), options.past.at.as_deref()).matching(&view, pattern)?;
        let Items { items, incomplete, .. } = list_items(cx, &view, &query)?;
        let (items, cursor) = page.cut(items);
        Ok(Paths { paths: items.iter().map(|item| item.path().clone()).collect(), end: PageEnd { cursor, incomplete } })
    })
}

/// A cursor is the last path of the page before, so files that come or go between two pages shift nothing.
struct Page<'a> {
    limit: usize,
    after: Option<&'a str>,
}

impl<'a> Page<'a> {
    fn new(page: &'a Paged) -> Result<Page<'a>> {
        let after = page
            .cursor
            .as_deref()
            .map(|cursor| cursor.strip_prefix(CURSOR).ok_or_else(|| bad_cursor(cursor)))
            .transpose()?;
        Ok(Page { limit: page.limit()?, after })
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
