//! `stat`, and the description of an entry that `ls` shares with it.

use serde::Serialize;

use super::handle::Handle;
use super::request;
use crate::boundary::{Found, Place};
use crate::checkout::{View, changed};
use crate::disk::{Kind, Meta};
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Blob, Id, now_ms};
use crate::task::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryState {
    Synced,
    Draft,
    Conflict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryType {
    File,
    Directory,
    Symlink,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub path: WorkPath,
    #[serde(rename = "type")]
    pub kind: EntryType,
    pub state: EntryState,
    #[serde(flatten)]
    pub stat: Option<Stat>,
}

/// What `stat` adds to an entry's path, type and state.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stat {
    pub size: u64,
    pub mode: u32,
    pub mtime_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<Id>,
}

impl EntryState {
    pub(super) fn of(view: &View, path: &WorkPath) -> EntryState {
        match view.draft(path) {
            Some(draft) if draft.conflict.is_some() => EntryState::Conflict,
            Some(_) => EntryState::Draft,
            None => EntryState::Synced,
        }
    }
}

impl Stat {
    pub(super) fn of_disk(meta: &Meta, target: Option<Vec<u8>>) -> Stat {
        let size = if meta.kind == Kind::Dir { 0 } else { meta.size };
        Stat { size, mode: meta.mode, mtime_ms: milliseconds(meta), target: target.map(lossy), hash: None }
    }

    pub(super) fn of_stored(view: &View, blob: Blob, time: u64) -> Result<Stat> {
        let bytes = view.store.objects.blob(blob.id)?;
        let size = bytes.len() as u64;
        Ok(Stat { size, mode: blob.mode, mtime_ms: time as f64, target: blob.link.then(|| lossy(bytes)), hash: None })
    }

    pub(super) fn of_generated(text: &str) -> Stat {
        Stat { size: text.len() as u64, mode: 0o444, mtime_ms: now_ms() as f64, ..Stat::default() }
    }

    /// For a directory that is not on disk.
    pub(super) fn of_implied_dir() -> Stat {
        Stat { mode: 0o755, ..Stat::default() }
    }
}

/// As Node works it out, so that the two compare equal.
pub(super) fn milliseconds(meta: &Meta) -> f64 {
    meta.mtime_ns.div_euclid(1_000_000_000) as f64 * 1e3 + meta.mtime_ns.rem_euclid(1_000_000_000) as f64 / 1e6
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Handle {
    pub fn stat(&self, request: request::Stat, _: &Task) -> Result<Entry> {
        self.acting(|| {
            let reader = self.reader(Some(&request.path));
            let view = reader.view()?;
            let wants_hash = request.hash == Some(true);
            let listed = |path: WorkPath, kind, stat| Entry {
                state: EntryState::of(&view, &path),
                path,
                kind,
                stat: Some(stat),
            };
            if request.path.is_empty() {
                return Ok(listed(WorkPath::root(""), EntryType::Directory, Stat { mode: 0o555, ..Stat::default() }));
            }
            if let Some(path) = self.generated(&view, &request.path) {
                let text = self.workspace.host.generate(&path)?;
                let hash = wants_hash.then(|| Id::of_blob(text.as_bytes())).transpose()?;
                return Ok(listed(path, EntryType::File, Stat { hash, ..Stat::of_generated(&text) }));
            }
            let place = view.locate_scope(&request.path, false)?;
            let (kind, stat) = self.stat_place(&view, &place, wants_hash)?;
            Ok(listed(place.path().clone(), kind, stat))
        })
    }

    fn stat_place(&self, view: &View, place: &Place, wants_hash: bool) -> Result<(EntryType, Stat)> {
        let path = place.path();
        let kind = if place.is_link() { EntryType::Symlink } else { EntryType::File };
        let stat = match (place.found(), view.draft(path).and_then(|draft| Some((draft.work?, draft.since)))) {
            (Found::Dir(Some(dir)), _) => {
                return Ok((EntryType::Directory, Stat::of_disk(&dir.meta().map_err(|error| place.io(&error))?, None)));
            }
            (Found::Dir(None), _) => return Ok((EntryType::Directory, Stat::of_implied_dir())),
            _ if self.is_implied_dir(view, place) => return Ok((EntryType::Directory, Stat::of_implied_dir())),
            (Found::DraftFile | Found::DraftLink, Some((blob, since))) => {
                Stat { hash: wants_hash.then_some(blob.id), ..Stat::of_stored(view, blob, since)? }
            }
            (Found::Leaf(meta), _) if meta.kind == Kind::Link => {
                let target = place.link_target()?;
                Stat {
                    hash: wants_hash.then(|| Id::of_blob(&target)).transpose()?,
                    ..Stat::of_disk(meta, Some(target))
                }
            }
            (Found::Leaf(meta), _) if meta.kind == Kind::File && wants_hash => {
                let (file, meta) = place.open()?;
                Stat {
                    hash: Some(Id::of_stream(file, meta.size).map_err(|_| changed(path))?),
                    ..Stat::of_disk(&meta, None)
                }
            }
            (Found::Leaf(meta), _) if meta.kind == Kind::File => Stat::of_disk(meta, None),
            (Found::Leaf(meta), _) => return Err(place.not_a_file(meta.kind)),
            _ => return Err(view.gate.not_found(place, view)),
        };
        // Even the length of its text would say something of the file that it names.
        let is_hidden = place.is_link() && view.gate.link_is_hidden(path, view);
        Ok((kind, if is_hidden { Stat { size: 0, target: None, hash: None, ..stat } } else { stat }))
    }

    /// Whether a place with no directory counts as one, for what history or the host has beneath it.
    pub(super) fn is_implied_dir(&self, view: &View, place: &Place) -> bool {
        let has_generated = || self.workspace.generated.read().range(place.path().beneath()).next().is_some();
        !place.is_dir() && (!view.gate.holds(place.path()) || (!place.exists() && has_generated()))
    }
}
