//! Reading one file, from the view or the past.

use std::io::Seek;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::acting::reader;
use super::acting::{acting, touch};
use super::generated::generated;
use super::stat::EntryState;
use crate::boundary::{Found, Overlay, Place, Want};
use crate::checkout::{Actor, Context, View};
use crate::disk::{self, Meta, Reader};
use crate::error::{Code, Error, Result};
use crate::options::{Abortable, At, Encoded, at_least_one};
use crate::path::WorkPath;
use crate::store::Id;
use crate::text::{self, Next, Range};

pub(super) const MAX_WHOLE_READ: u64 = 256 << 20;

/// A range is by lines or by characters. Past the end it is empty.
#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct ReadOptions {
    /// The first line, from 1.
    pub offset: Option<usize>,
    /// How many lines.
    pub limit: Option<usize>,
    /// The first character, from 0. A range never splits a surrogate pair.
    pub offset_chars: Option<usize>,
    /// How many characters.
    pub limit_chars: Option<usize>,
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub encoded: Encoded,
    #[serde(flatten)]
    pub abortable: Abortable,
    /// For a tool: stop streaming a large file once this much is read.
    #[serde(skip)]
    pub max_chars: Option<usize>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct ReadBytesOptions {
    #[serde(flatten)]
    pub past: At,
    #[serde(flatten)]
    pub abortable: Abortable,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Text {
    pub path: WorkPath,
    /// Without its BOM, and with its line endings as they are.
    #[serde(skip_serializing)]
    pub content: String,
    /// The encoding that the file is in, and that changes keep.
    pub encoding: String,
    /// Some bytes fit no character, and read as U+FFFD.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(type = "true", optional)]
    pub lossy: bool,
    #[ts(inline)]
    pub state: EntryState,
    /// The whole file's hash, for `ifHash`. Absent only for a file over `maxFileSize`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<Id>,
    /// May be absent for a file over `maxFileSize`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_lines: Option<usize>,
    pub from_line: usize,
    pub to_line: usize,
    /// The options that read on, where there is more.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "next_options")]
    #[ts(type = "{ offset: number } | { offsetChars: number }", optional)]
    pub next: Option<Next>,
    /// Where `content` starts in the whole text, in UTF-16 units.
    #[serde(skip)]
    pub from_char: usize,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct Image {
    pub path: WorkPath,
    #[serde(skip_serializing)]
    #[ts(type = "Buffer")]
    pub data: Vec<u8>,
    pub mime_type: &'static str,
    pub width: usize,
    pub height: usize,
}

pub(super) enum Content {
    Bytes(Vec<u8>),
    File(Reader, Meta),
}

fn next_options<S: serde::Serializer>(next: &Option<Next>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(next.iter().map(|next| match next {
        Next::Offset(line) => ("offset", line),
        Next::OffsetChars(unit) => ("offsetChars", unit),
    }))
}

pub(super) fn too_large_to_read(path: &WorkPath, limit: u64, way_on: &str) -> Error {
    let limit = if limit == MAX_WHOLE_READ { "256 MiB".to_owned() } else { format!("{limit} bytes") };
    path.error(Code::TooLarge, &format!("is over the limit of {limit} for reading a file whole. {way_on}"))
}

pub fn may_be_torn(path: &WorkPath) -> Error {
    path.error(
        Code::Changed,
        "belongs to a database that a program has open, so the copy that was made of it may not be whole. Close the \
         database first, or use its own way to make a backup.",
    )
}

impl Content {
    pub(super) fn whole(self, path: &WorkPath, limit: u64) -> Result<Vec<u8>> {
        let bytes = match self {
            Content::Bytes(bytes) => Some(bytes),
            Content::File(file, meta) => disk::read_whole(&file, meta.size, limit).map_err(|error| path.io(&error))?,
        };
        bytes.ok_or_else(|| too_large_to_read(path, limit, "The host can read parts of it with readFileFromDisk."))
    }
}

fn range(options: &ReadOptions) -> Result<Range> {
    let offset = at_least_one("offset", options.offset)?;
    let limit = at_least_one("limit", options.limit)?;
    let limit_chars = at_least_one("limitChars", options.limit_chars)?;
    match (offset.or(limit), options.offset_chars.or(limit_chars)) {
        (None, None) => Ok(Range::Whole),
        (Some(_), None) => Ok(Range::Lines { offset: offset.unwrap_or(1), limit }),
        (None, Some(_)) => Ok(Range::Chars { offset: options.offset_chars.unwrap_or(0), limit: limit_chars }),
        _ => Err(Code::InvalidArgument
            .error("Read by lines (`offset`, `limit`) or by characters (`offsetChars`, `limitChars`), not both.")),
    }
}

pub(super) fn existing_file(view: &View, given: &str, overlay: &dyn Overlay) -> Result<Place> {
    let place = view.gate.locate(given, Want::Content, overlay)?;
    place.expect_file_or_nothing()?;
    if place.exists() { Ok(place) } else { Err(view.gate.not_found(&place, overlay)) }
}

fn find_content(cx: &Context, view: &View, given: &str, at: Option<&str>) -> Result<(WorkPath, EntryState, Content)> {
    if let Some(at) = at {
        let tree = view.store.objects.tree(Some(view.version(at)?.tree));
        // A version may tell apart two names that today's disk takes for one.
        let exact = view
            .gate
            .parse(given)
            .ok()
            .filter(|path| view.gate.tracks(path) && tree.get(path).is_ok_and(|blob| blob.is_some()));
        let path = view.gate.judge_by_name(given, |_| false).map(|spelled| exact.unwrap_or(spelled))?;
        return match tree.get(&path)?.filter(|_| view.gate.tracks(&path)) {
            Some(blob) if blob.link => {
                Err(path.error(Code::Symlink, "was a symbolic link in that version. Read its target instead."))
            }
            Some(blob) => Ok((path, EntryState::Synced, Content::Bytes(view.store.objects.blob(blob.id)?))),
            None if path.is_root() || view.tracks_any_beneath(tree, &path) => {
                Err(path.error(Code::Directory, "was a directory in that version."))
            }
            None => {
                Err(path
                    .error(Code::NotFound, "is not in that version. `log` with this path lists those that changed it."))
            }
        };
    }
    if let Some(path) = generated(cx, view, given) {
        let text = cx.listeners().host.generate(&path)?;
        return Ok((path, EntryState::Synced, Content::Bytes(text.into_bytes())));
    }
    let place = existing_file(view, given, view)?;
    let content = match place.found() {
        Found::DraftFile => Content::Bytes(view.content(place.path())?),
        _ => open_to_read(cx, &place).map(|(file, meta)| Content::File(file, meta))?,
    };
    Ok((place.path().clone(), EntryState::of(view, place.path()), content))
}

pub(super) fn open_to_read(cx: &Context, place: &Place) -> Result<(Reader, Meta)> {
    let (file, meta) = place.open()?;
    if place.is_live_database(&file) {
        cx.listeners().warn_once(&may_be_torn(place.path()));
    }
    Ok((file, meta))
}

pub fn read(cx: &Context, path: &str, options: ReadOptions) -> Result<Text> {
    acting(cx, || read_quietly(cx, path, options)).inspect(|text| touch(cx, [&text.path]))
}

/// A read that does not count as the agent's.
pub fn read_quietly(cx: &Context, given: &str, options: ReadOptions) -> Result<Text> {
    let reader = reader(cx, Some(given));
    let range = range(&options)?;
    let charset = options.encoded.charset()?;
    let view = reader.view()?;
    let (path, state, mut content) = find_content(cx, &view, given, options.past.at.as_deref())?;
    if let Content::File(file, meta) = &mut content {
        let limit = view.gate.mount(path.mount())?.max_file_size().min(MAX_WHOLE_READ);
        match disk::read_whole(file, meta.size, limit).map_err(|error| path.io(&error))? {
            Some(bytes) => content = Content::Bytes(bytes),
            None => file.rewind().map_err(|error| path.io(&error))?,
        }
    }
    let (excerpt, hash) = match content {
        Content::Bytes(bytes) => {
            let hash = Id::of_blob(&bytes)?;
            let excerpt = text::excerpt(&bytes, &range, charset);
            let is_for_run_tool = cx.actor != Actor::Host && options.max_chars.is_some();
            if is_for_run_tool && excerpt.is_ok() && !view.store.objects.contains(hash) {
                cx.checkout.shared.copies.lock().keep(hash, bytes);
            }
            (excerpt, Some(hash))
        }
        Content::File(_, meta)
            if meta.size > MAX_WHOLE_READ && matches!(range, Range::Whole) && options.max_chars.is_none() =>
        {
            return Err(too_large_to_read(&path, MAX_WHOLE_READ, "Read a part, with `offset` and `limit`."));
        }
        Content::File(file, _) => (text::stream_excerpt(file, &range, charset, options.max_chars, &cx.task), None),
    };
    let text::Excerpt { content, encoding, is_lossy, total_lines, from_line, to_line, next, from_char } =
        excerpt.map_err(|error| error.about(&path).in_mount(path.mount()))?;
    Ok(Text { path, content, encoding, lossy: is_lossy, state, hash, total_lines, from_line, to_line, next, from_char })
}

fn read_bytes(cx: &Context, given: &str, options: &ReadBytesOptions) -> Result<(WorkPath, Vec<u8>)> {
    acting(cx, || {
        let (path, _, content) = find_content(cx, &reader(cx, Some(given)).view()?, given, options.past.at.as_deref())?;
        content.whole(&path, MAX_WHOLE_READ).map(|bytes| (path, bytes))
    })
}

pub fn read_binary(cx: &Context, path: &str, options: ReadBytesOptions) -> Result<Vec<u8>> {
    let (path, bytes) = read_bytes(cx, path, &options)?;
    touch(cx, [&path]);
    Ok(bytes)
}

pub fn read_image(cx: &Context, path: &str, options: ReadBytesOptions) -> Result<Image> {
    let (path, data) = read_bytes(cx, path, &options)?;
    let text::ImageInfo { mime_type, width, height } =
        text::image(&data).map_err(|error| error.about(&path).in_mount(path.mount()))?;
    touch(cx, [&path]);
    Ok(Image { path, data, mime_type, width, height })
}
