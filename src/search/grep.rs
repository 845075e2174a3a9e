//! `grep`: searches files in order on every core, and stops once the page is full.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::index::ContentIndex;
use super::list::PageEnd;
use super::matching::{Grep, GrepWorker, LineMatch, MatchOptions, Window};
use super::query::{Item, Items, Query, list_items};
use crate::boundary::{Incomplete, Opener};
use crate::checkout::{Context, View};
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::files::reader;
use crate::files::{EntryType, acting};
use crate::options::{Abortable, At, Encoded, Paged, at_least_one, bad_cursor};
use crate::path::WorkPath;
use crate::pool;
use crate::task::Task;
use crate::text;

/// Of one page of matches, in memory.
const MAX_WEIGHT: usize = 64 << 20;
const CURSOR: &str = "after-line:";
/// How many files a thread takes at once. Neighbouring files share an open folder.
const FILES_PER_TURN: usize = 16;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct GrepOptions {
    /// The file or folder to search. Default: every mount.
    pub path: Option<String>,
    /// Only files that match. With no `/`, it matches names at any depth.
    pub glob: Option<String>,
    /// The pattern is plain text.
    pub literal: Option<bool>,
    pub ignore_case: Option<bool>,
    /// A match may span lines.
    pub multiline: Option<bool>,
    /// How many lines to give before each match.
    pub context_before: Option<usize>,
    /// How many lines to give after each match.
    pub context_after: Option<usize>,
    pub max_per_file: Option<usize>,
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub page: Paged,
    #[serde(flatten)]
    pub encoded: Encoded,
    #[serde(flatten)]
    pub abortable: Abortable,
    /// For a tool, which has no use for more than a page.
    #[serde(skip)]
    pub max_weight: Option<usize>,
}

/// One matching line.
#[derive(Serialize, TS)]
#[ts(export)]
pub struct Match {
    pub path: WorkPath,
    #[serde(flatten)]
    pub found: LineMatch,
}

#[derive(Default, Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Matches {
    pub matches: Vec<Match>,
    #[serde(flatten)]
    pub end: PageEnd,
    /// Why the one file that was named was not searched, in words for a tool.
    #[serde(skip)]
    pub skipped: Option<Error>,
    /// For a tool too: there are no matches because there was no file to search.
    #[serde(skip)]
    pub glob_matches_nothing: bool,
}

struct Search<'a> {
    cx: &'a Context,
    view: &'a View<'a>,
    task: &'a Task,
    files: &'a [Item],
    /// The path and line that the last page ended on.
    after: Option<(&'a str, u64)>,
    /// One more than a page, which shows whether there is another.
    wanted: usize,
    next_file: AtomicUsize,
    found: AtomicUsize,
    max_weight: usize,
    weight: AtomicUsize,
}

impl Match {
    /// The cursor that goes on after this match.
    pub fn cursor(&self) -> String {
        format!("{CURSOR}{}:{}", self.found.line, self.path)
    }
}

fn parse_cursor(cursor: &str) -> Result<(&str, u64)> {
    let parts = cursor.strip_prefix(CURSOR).and_then(|rest| rest.split_once(':'));
    parts.and_then(|(line, path)| Some((path, line.parse().ok()?))).ok_or_else(|| bad_cursor(cursor))
}

pub fn grep(cx: &Context, index: &Arc<ContentIndex>, pattern: &str, options: GrepOptions) -> Result<Matches> {
    acting(cx, || {
        let limit = options.page.limit()?;
        let after = options.page.cursor.as_deref().map(parse_cursor).transpose()?;
        let encoding = options.encoded.charset()?;
        let grep = Grep::new(
            pattern,
            MatchOptions {
                literal: options.literal == Some(true),
                ignore_case: options.ignore_case == Some(true),
                multiline: options.multiline == Some(true),
                context_before: options.context_before.unwrap_or(0),
                context_after: options.context_after.unwrap_or(0),
                max_per_file: at_least_one("maxPerFile", options.max_per_file)?,
                encoding,
                trusts_encoding: false,
            },
        )?;
        let reader = reader(cx, options.path.as_deref());
        let view = reader.view()?;
        let mut query = Query {
            takes_file: true,
            need: Some((grep.need(), index)),
            ..Query::new(options.path.as_deref(), options.past.at.as_deref())
        };
        if let Some(given) = &options.glob {
            // As in ripgrep, a leading `!` turns it round, and a pattern with no `/` is for names at any depth.
            let glob = given.strip_prefix('!').unwrap_or(given);
            let pattern = if glob.contains('/') || glob.is_empty() { glob.to_owned() } else { format!("**/{glob}") };
            query = Query { is_negated: given.starts_with('!'), ..query.matching(&view, &pattern)? };
        }
        let Items { mut items, mut incomplete, is_named_file } = list_items(cx, &view, &query)?;
        items.retain(|item| {
            item.kind() == EntryType::File && after.is_none_or(|(path, _)| item.path().as_str() >= path)
        });

        // The index may have left out every file that the glob matches.
        let is_empty = |query| list_items(cx, &view, &query).map(|all| all.items.is_empty());
        let glob_matches_nothing =
            options.glob.is_some() && items.is_empty() && is_empty(Query { need: None, ..query })?;
        let is_plain_name = options.glob.as_ref().is_some_and(|glob| !glob.contains(['*', '?', '[', '{', '!']));
        let named = items.first().filter(|_| (is_named_file || is_plain_name) && items.len() == 1);
        if let Some(why) = named.filter(|_| encoding.is_none()).and_then(|file| why_not_text(&view, file)) {
            let incomplete = vec![Incomplete { path: items[0].path().clone(), code: why.code }];
            return Ok(Matches { end: PageEnd { cursor: None, incomplete }, skipped: Some(why), ..Matches::default() });
        }
        let grep = if is_named_file { grep.trusting_encoding() } else { grep };

        let max_weight = options.max_weight.unwrap_or(MAX_WEIGHT).min(MAX_WEIGHT);
        let search = Search {
            cx,
            view: &view,
            task: &cx.task,
            files: &items,
            after,
            wanted: limit.saturating_add(1),
            next_file: AtomicUsize::new(0),
            found: AtomicUsize::new(0),
            max_weight,
            weight: AtomicUsize::new(0),
        };
        let mut matches = Vec::new();
        let mut weight = 0;
        let mut is_cut = false;
        'files: for (index, outcome) in search.run(&grep)? {
            let path = items[index].path();
            let lines = outcome.inspect_err(|code| incomplete.push(Incomplete { path: path.clone(), code: *code }));
            for found in lines.unwrap_or_default() {
                is_cut = matches.len() == limit;
                if !is_cut {
                    weight += found.weight();
                    matches.push(Match { path: path.clone(), found });
                    is_cut = weight > max_weight;
                }
                if is_cut {
                    break 'files;
                }
            }
        }
        let cursor = matches.last().filter(|_| is_cut).map(Match::cursor);
        Ok(Matches { matches, end: PageEnd { cursor, incomplete }, skipped: None, glob_matches_nothing })
    })
}

/// A search passes over binary files in silence, but "no matches" would be a wrong answer for one that was named.
fn why_not_text(view: &View, file: &Item) -> Option<Error> {
    const HEAD_BYTES: u64 = 16 << 10;
    let mut head = Vec::new();
    match file {
        Item::Disk(entry) => _ = Opener::new(&view.gate).open(entry).ok()?.0.take(HEAD_BYTES).read_to_end(&mut head),
        Item::Stored(_, blob, _) => head = view.store.objects.blob(blob.id).ok()?,
        Item::Generated(_) | Item::ImpliedDir(_) => {}
    }
    text::detect(&head, false).err().map(|error| error.about(file.path()))
}

/// A file's place in the list, with its matches or why it could not be read.
type Outcome = (usize, Result<Vec<LineMatch>, Code>);

impl Search<'_> {
    fn run(&self, grep: &Grep) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<Outcome> = match self.files.len() {
            0..=1 => self.work(grep)?,
            _ => pool::for_reads(|| {
                let threads = 0..rayon::current_num_threads().min(self.files.len());
                threads
                    .into_par_iter()
                    .map(|_| self.work(grep))
                    .collect::<Result<Vec<_>>>()
                    .map(|all| all.into_iter().flatten().collect())
            })?,
        };
        outcomes.sort_by_key(|(index, _)| *index);
        self.task.check().map(|()| outcomes)
    }

    /// Threads take files in order and finish all that they take, so the searched files are always
    /// a prefix of the list.
    fn work(&self, grep: &Grep) -> Result<Vec<Outcome>> {
        let mut worker = grep.worker();
        let mut opener = Opener::new(&self.view.gate);
        let mut outcomes = Vec::new();
        let turn = (self.files.len() / 64).clamp(1, FILES_PER_TURN);
        while self.found.load(Ordering::Relaxed) < self.wanted && self.weight.load(Ordering::Relaxed) <= self.max_weight
        {
            let mut weight = 0;
            let start = self.next_file.fetch_add(turn, Ordering::Relaxed);
            let mut found = 0;
            let Some(files) = self.files.get(start..).filter(|files| !files.is_empty()) else { break };
            for (index, item) in (start..).zip(files.iter().take(turn)) {
                self.task.check()?;
                match self.search(item, self.wanted - found, &mut worker, &mut opener)? {
                    Ok(lines) if lines.is_empty() => {}
                    Ok(lines) => {
                        found += lines.len();
                        weight += lines.iter().map(LineMatch::weight).sum::<usize>();
                        outcomes.push((index, Ok(lines)));
                    }
                    Err(error) if disk::is_race(&error) => {}
                    Err(error) => outcomes.push((index, Err(Code::of_io(&error)))),
                }
                if found >= self.wanted || weight > self.max_weight {
                    break;
                }
            }
            self.found.fetch_add(found, Ordering::Relaxed);
            self.weight.fetch_add(weight, Ordering::Relaxed);
        }
        Ok(outcomes)
    }

    fn search(
        &self,
        item: &Item,
        limit: usize,
        worker: &mut GrepWorker,
        opener: &mut Opener,
    ) -> Result<std::io::Result<Vec<LineMatch>>> {
        let after_line = self.after.filter(|(path, _)| *path == item.path().as_str()).map_or(0, |(_, line)| line);
        let window = Window { after_line, limit, max_weight: self.max_weight };
        let bytes = match item {
            Item::Disk(entry) => {
                return Ok(opener
                    .open(entry)
                    .and_then(|(file, meta)| worker.search(file, meta.size, window, self.task)));
            }
            Item::Stored(_, blob, _) => self.view.store.objects.blob(blob.id)?,
            Item::Generated(path) => match self.cx.listeners().host.generate(path) {
                Ok(text) => text.into_bytes(),
                Err(error) => return Ok(Err(std::io::Error::other(error))),
            },
            Item::ImpliedDir(_) => Vec::new(),
        };
        Ok(worker.search(&*bytes, bytes.len() as u64, window, self.task))
    }
}
