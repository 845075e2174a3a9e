//! `stat`, and the description of an entry that `ls` shares with it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::acting::acting;
use super::acting::reader;
use super::generated::generated;
use crate::boundary::{Found, Place};
use crate::checkout::{Context, View, changed};
use crate::disk::{Kind, Meta};
use crate::error::Result;
use crate::options::Abortable;
use crate::path::WorkPath;
use crate::store::{Blob, Id, now_ms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum EntryState {
    Synced,
    Draft,
    Conflict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum EntryType {
    File,
    Directory,
    Symlink,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct StatOptions {
    /// Adds the hash.
    pub hash: Option<bool>,
    #[serde(flatten)]
    pub abortable: Abortable,
}

#[derive(Debug, Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Entry {
    pub path: WorkPath,
    #[serde(rename = "type")]
    #[ts(inline)]
    pub kind: EntryType,
    /// A draft is not on disk yet. A file in conflict reads as the workspace's copy, and refuses changes.
    #[ts(inline)]
    pub state: EntryState,
    /// In a listing, where that was asked for.
    #[serde(flatten)]
    #[ts(skip)]
    pub stat: Option<Details>,
}

/// What `stat` adds to an entry's path, type and state.
#[derive(Clone, Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Details {
    pub size: u64,
    pub mode: u32,
    /// For a draft, the time of its version.
    pub mtime_ms: f64,
    /// A link's own text. Absent if the link lands on a file that a mount leaves out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// When it was asked for, unless this is a directory or a file over `maxFileSize`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<Id>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Stat {
    #[serde(flatten)]
    entry: Entry,
    #[serde(flatten)]
    details: Details,
}

impl EntryState {
    pub fn of(view: &View, path: &WorkPath) -> EntryState {
        match view.draft(path) {
            Some(draft) if draft.conflict.is_some() => EntryState::Conflict,
            Some(_) => EntryState::Draft,
            None => EntryState::Synced,
        }
    }
}

impl Details {
    pub fn of_disk(meta: &Meta, target: Option<Vec<u8>>) -> Details {
        let size = if meta.kind == Kind::Dir { 0 } else { meta.size };
        Details { size, mode: meta.mode, mtime_ms: milliseconds(meta), target: target.map(lossy), hash: None }
    }

    pub fn of_stored(view: &View, blob: Blob, time: u64) -> Result<Details> {
        let bytes = view.store.objects.blob(blob.id)?;
        let size = bytes.len() as u64;
        Ok(Details {
            size,
            mode: blob.mode,
            mtime_ms: time as f64,
            target: blob.link.then(|| lossy(bytes)),
            hash: None,
        })
    }

    pub fn of_generated(text: &str) -> Details {
        Details { size: text.len() as u64, mode: 0o444, mtime_ms: now_ms() as f64, ..Details::default() }
    }

    /// For a directory that is not on disk.
    pub fn of_implied_dir() -> Details {
        Details { mode: 0o755, ..Details::default() }
    }
}

/// As Node works it out, so that the two compare equal.
pub(super) fn milliseconds(meta: &Meta) -> f64 {
    meta.mtime_ns.div_euclid(1_000_000_000) as f64 * 1e3 + meta.mtime_ns.rem_euclid(1_000_000_000) as f64 / 1e6
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn stat(cx: &Context, path: &str, options: StatOptions) -> Result<Stat> {
    acting(cx, || {
        let reader = reader(cx, Some(path));
        let view = reader.view()?;
        let wants_hash = options.hash == Some(true);
        let listed = |path: WorkPath, kind, details| Stat {
            entry: Entry { state: EntryState::of(&view, &path), path, kind, stat: None },
            details,
        };
        if path.is_empty() {
            return Ok(listed(WorkPath::root(""), EntryType::Directory, Details { mode: 0o555, ..Details::default() }));
        }
        if let Some(path) = generated(cx, &view, path) {
            let text = cx.listeners().host.generate(&path)?;
            let hash = wants_hash.then(|| Id::of_blob(text.as_bytes())).transpose()?;
            return Ok(listed(path, EntryType::File, Details { hash, ..Details::of_generated(&text) }));
        }
        let place = view.locate_scope(path, false)?;
        let (kind, stat) = stat_place(cx, &view, &place, wants_hash)?;
        Ok(listed(place.path().clone(), kind, stat))
    })
}

fn stat_place(cx: &Context, view: &View, place: &Place, wants_hash: bool) -> Result<(EntryType, Details)> {
    let path = place.path();
    let kind = if place.is_link() { EntryType::Symlink } else { EntryType::File };
    let stat = match (place.found(), view.draft(path).and_then(|draft| Some((draft.work?, draft.since)))) {
        (Found::Dir(Some(dir)), _) => {
            return Ok((EntryType::Directory, Details::of_disk(&dir.meta().map_err(|error| place.io(&error))?, None)));
        }
        (Found::Dir(None), _) => return Ok((EntryType::Directory, Details::of_implied_dir())),
        _ if is_implied_dir(cx, view, place) => return Ok((EntryType::Directory, Details::of_implied_dir())),
        (Found::DraftFile | Found::DraftLink, Some((blob, since))) => {
            Details { hash: wants_hash.then_some(blob.id), ..Details::of_stored(view, blob, since)? }
        }
        (Found::Leaf(meta), _) if meta.kind == Kind::Link => {
            let target = place.link_target()?;
            Details {
                hash: wants_hash.then(|| Id::of_blob(&target)).transpose()?,
                ..Details::of_disk(meta, Some(target))
            }
        }
        (Found::Leaf(meta), _) if meta.kind == Kind::File && wants_hash => {
            let (file, meta) = place.open()?;
            Details {
                hash: Some(Id::of_stream(file, meta.size).map_err(|_| changed(path))?),
                ..Details::of_disk(&meta, None)
            }
        }
        (Found::Leaf(meta), _) if meta.kind == Kind::File => Details::of_disk(meta, None),
        (Found::Leaf(meta), _) => return Err(place.not_a_file(meta.kind)),
        _ => return Err(view.gate.not_found(place, view)),
    };
    // Hide the link's size too: it is the length of the left-out file's path.
    let is_hidden = place.is_link() && view.gate.link_is_hidden(path, view);
    Ok((kind, if is_hidden { Details { size: 0, target: None, hash: None, ..stat } } else { stat }))
}

/// Whether a place that is no directory counts as one, because of history's files or generated files beneath it.
pub fn is_implied_dir(cx: &Context, view: &View, place: &Place) -> bool {
    let has_generated = || cx.checkout.shared.generated.read().range(place.path().beneath()).next().is_some();
    !place.is_dir() && (!view.gate.holds(place.path()) || (!place.exists() && has_generated()))
}
