//! What only the host asks: files as the disk has them, real paths, and what this machine can do.

use std::io::{Read, Seek, SeekFrom};

use serde::Serialize;

use super::handle::Handle;
use super::read::{Content, MAX_WHOLE_READ, existing_file, too_large_to_read};
use super::request;
use super::stat::milliseconds;
use crate::boundary::NoDrafts;
use crate::command::Sandbox;
use crate::disk::Resolver;
use crate::error::Result;
use crate::task::Task;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DiskCopy {
    #[serde(skip)]
    pub bytes: Vec<u8>,
    size: u64,
    truncated: bool,
    mtime_ms: f64,
    real_path: String,
    mount: String,
}

#[derive(Serialize)]
pub struct Capabilities {
    containment: Resolver,
    sandboxes: Vec<Sandbox>,
    notes: Vec<String>,
}

impl Handle {
    pub fn read_file_from_disk(&self, request: request::ReadFromDisk, _: &Task) -> Result<DiskCopy> {
        let view = self.view()?;
        let place = existing_file(&view, &request.path, &NoDrafts)?;
        let path = place.path();
        let (mut file, meta) = self.open_to_read(&place)?;
        let offset = request.offset.unwrap_or(0).min(meta.size);
        let limit = request.max_bytes.unwrap_or(view.gate.mount(path.mount())?.max_file_size());
        let wanted = limit.min(meta.size - offset);
        if wanted > MAX_WHOLE_READ {
            return Err(too_large_to_read(path, MAX_WHOLE_READ, "Read it in parts, with `offset` and `maxBytes`."));
        }
        let mut bytes = Vec::with_capacity(wanted as usize);
        file.seek(SeekFrom::Start(offset))
            .and_then(|_| file.take(wanted).read_to_end(&mut bytes))
            .map_err(|error| path.io(&error))?;
        Ok(DiskCopy {
            bytes,
            size: meta.size,
            truncated: offset + wanted < meta.size,
            mtime_ms: milliseconds(&meta),
            real_path: view.gate.real_path(path)?,
            mount: path.mount().to_owned(),
        })
    }

    pub fn read_binary_from_disk(&self, request: request::ReadAllFromDisk, _: &Task) -> Result<Vec<u8>> {
        let view = self.view()?;
        let place = existing_file(&view, &request.path, &NoDrafts)?;
        let limit = request.max_bytes.unwrap_or(view.gate.mount(place.path().mount())?.max_file_size());
        self.open_to_read(&place)
            .and_then(|(file, meta)| Content::File(file, meta).whole(place.path(), limit.min(MAX_WHOLE_READ)))
    }

    pub fn resolve_absolute_path(&self, path: &str) -> Result<Option<String>> {
        Ok(self.view()?.gate.absolute_path(path))
    }

    pub fn host_files_mount(&self) -> Result<Option<String>> {
        let view = self.view()?;
        Ok(view
            .gate
            .available()
            .find(|mount| mount.is_writable() && mount.include.is_none())
            .map(|mount| mount.name().to_owned()))
    }

    pub fn capabilities(&self, _: request::Nothing, _: &Task) -> Result<Capabilities> {
        let containment = Resolver::best();
        let fallback = "openat2 is missing, blocked or turned off, so paths are resolved one handle at a time. The boundary is the same.";
        let (sandboxes, gaps) = self.sandboxes()?;
        let notes = (containment == Resolver::Handles).then(|| fallback.to_owned()).into_iter().chain(gaps).collect();
        Ok(Capabilities { containment, sandboxes, notes })
    }
}
