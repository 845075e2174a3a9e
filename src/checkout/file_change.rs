//! A change to one file: as a feature asks for it, and with its outcome worked out.

use super::change::{Change, ChangeKind};
use super::held::Held;
use super::plan::Fill;
use super::txn::Txn;
use crate::boundary::Folder;
use crate::disk::{Kind, Meta};
use crate::error::{Code, Result};
use crate::path::{MAX_DEPTH, WorkPath};
use crate::store::{Blob, Id};

/// `before` comes from `store_disk_copy`, in the same transaction.
#[derive(Clone)]
pub struct FileChange {
    pub path: WorkPath,
    pub before: Held,
    pub after: New,
}

#[derive(Clone)]
pub enum New {
    Absent,
    /// With no mode, the file keeps the one that it has, or gets the disk's default.
    Bytes {
        bytes: Vec<u8>,
        mode: Option<u32>,
        link: bool,
    },
    Stored(Blob),
    /// What is held at another path. A move also lists that path, as deleted.
    Copy {
        from: WorkPath,
        held: Held,
        moving: bool,
    },
    /// A file in a bin of the trash. It goes straight to the disk, and never into history.
    FromTrash {
        bin: Folder,
        name: String,
        meta: Meta,
    },
    LinkFromTrash(Vec<u8>),
}

/// An edit with its outcome worked out.
pub(super) struct Resolved {
    pub path: WorkPath,
    pub before: Held,
    pub after: Held,
    pub fill: Fill,
    /// The path that the content comes from.
    pub source: Option<(WorkPath, Held)>,
    /// It is no draft, even in a mount that keeps them.
    pub goes_to_disk: bool,
}

impl From<Option<Blob>> for New {
    fn from(blob: Option<Blob>) -> New {
        blob.map_or(New::Absent, New::Stored)
    }
}

impl Txn<'_> {
    pub(super) fn resolve_edit(&self, FileChange { path, before, after }: FileChange) -> Result<Resolved> {
        if !self.ignores_modes {
            self.view.authorize(&path, self.run)?;
        }
        let mount = self.view.gate.mount(path.mount())?;
        let held = |blob| if mount.has_history() { Held::Kept(blob) } else { Held::Unkept(blob) };
        let source = if let New::Copy { from, held, .. } = &after { Some((from.clone(), *held)) } else { None };
        let goes_to_disk = !mount.keeps_drafts() || self.given_up.contains(&path);
        let (after, fill) = match self.simplify(&path, after)? {
            New::Absent => (Held::Absent, Fill::Stored),
            New::Stored(blob) => (held(blob), Fill::Stored),
            New::Bytes { bytes, .. } if bytes.len() as u64 > mount.max_file_size() => {
                return Err(self
                    .view
                    .too_large(&path, "Nothing was written. Write less, or ask the host to raise the limit."));
            }
            New::Bytes { bytes, mode, link } => {
                let id = if mount.has_history() { self.objects().write_blob(&bytes)? } else { Id::of_blob(&bytes)? };
                let mode = mode.or(before.file_mode());
                let blob =
                    if link { Blob::link(id) } else { Blob::file(id, mode.unwrap_or(self.view.store.new_file_mode)) };
                (held(blob), Fill::Bytes { bytes, has_mode: mode.is_some() })
            }
            New::Copy { from, held: Held::Kept(blob), moving } => (held(blob), Fill::Copy { from, moving }),
            New::Copy { from, held, moving } => (held, Fill::Copy { from, moving }),
            New::FromTrash { bin, name, meta } => (Held::Opaque(meta), Fill::FromTrash { bin, name }),
            New::LinkFromTrash(bytes) => {
                (Held::Unkept(Blob::link(Id::of_blob(&bytes)?)), Fill::Bytes { bytes, has_mode: false })
            }
        };
        let is_unkept = |held: &Held| held.exists() && held.kept().is_none();
        if !goes_to_disk && (is_unkept(&after) || (is_unkept(&before) && !after.exists())) {
            let code = if after.exists() { Code::InvalidArgument } else { Code::TooLarge };
            return Err(path
                .error(code, "is ignored or oversize, so history cannot hold this change as a draft. Leave it out."));
        }
        if after.exists() && path.depth() > MAX_DEPTH + 1 {
            return Err(path.error(Code::TooLarge, "lies deeper than the limit of 256 folders. Use a shallower path."));
        }
        Ok(Resolved { path, before, after, fill, source, goes_to_disk })
    }

    /// A copy takes the disk's own file only where history has no better way to the same bytes.
    fn simplify(&self, to: &WorkPath, new: New) -> Result<New> {
        let New::Copy { from, held, moving } = &new else { return Ok(new) };
        let source = self.view.gate.mount(from.mount())?;
        let target = self.view.gate.mount(to.mount())?;
        let as_bytes = |blob: &Blob| {
            Ok(New::Bytes { bytes: self.view.bytes(from, held)?, mode: Some(blob.mode), link: blob.link })
        };
        match held {
            Held::Kept(blob) if target.has_history() && target.max_file_size() < source.max_file_size() => {
                as_bytes(blob)
            }
            Held::Kept(blob) if !moving || source.keeps_drafts() || self.view.draft(from).is_some() => {
                Ok(New::Stored(*blob))
            }
            Held::Unkept(blob) if target.has_history() && !source.has_history() => as_bytes(blob),
            _ => Ok(new),
        }
    }
}

impl Resolved {
    pub fn is_change(&self) -> bool {
        self.before != self.after
    }

    pub fn kind(&self) -> Kind {
        let is_link = [self.before, self.after].iter().any(|held| held.blob().is_some_and(|blob| blob.link));
        if is_link { Kind::Link } else { Kind::File }
    }

    pub fn change(&self) -> Change {
        Change { path: self.path.clone(), kind: ChangeKind::between(self.before.exists(), self.after.exists()) }
    }
}
