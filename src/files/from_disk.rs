//! Files as the disk has them, whatever history holds.

use std::io::{Read, Seek, SeekFrom};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::read::{Content, MAX_WHOLE_READ, existing_file, open_to_read, too_large_to_read};
use super::stat::milliseconds;
use crate::boundary::NoDrafts;
use crate::checkout::Context;
use crate::error::Result;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct DiskRangeOptions {
    pub offset: Option<u64>,
    pub max_bytes: Option<u64>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct DiskFileOptions {
    pub max_bytes: Option<u64>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct DiskFile {
    #[serde(skip_serializing)]
    #[ts(type = "Buffer")]
    pub bytes: Vec<u8>,
    /// Of the whole file.
    size: u64,
    /// There is more after `bytes`.
    truncated: bool,
    mtime_ms: f64,
    /// The file's absolute path.
    real_path: String,
    mount: String,
}

pub fn read_file_from_disk(cx: &Context, path: &str, options: DiskRangeOptions) -> Result<DiskFile> {
    let view = cx.view()?;
    let place = existing_file(&view, path, &NoDrafts)?;
    let path = place.path();
    let (mut file, meta) = open_to_read(cx, &place)?;
    let offset = options.offset.unwrap_or(0).min(meta.size);
    let limit = options.max_bytes.unwrap_or(view.gate.mount(path.mount())?.max_file_size());
    let wanted = limit.min(meta.size - offset);
    if wanted > MAX_WHOLE_READ {
        return Err(too_large_to_read(path, MAX_WHOLE_READ, "Read it in parts, with `offset` and `maxBytes`."));
    }
    let mut bytes = Vec::with_capacity(wanted as usize);
    file.seek(SeekFrom::Start(offset))
        .and_then(|_| file.take(wanted).read_to_end(&mut bytes))
        .map_err(|error| path.io(&error))?;
    Ok(DiskFile {
        bytes,
        size: meta.size,
        truncated: offset + wanted < meta.size,
        mtime_ms: milliseconds(&meta),
        real_path: view.gate.real_path(path)?,
        mount: path.mount().to_owned(),
    })
}

pub fn read_binary_from_disk(cx: &Context, path: &str, options: DiskFileOptions) -> Result<Vec<u8>> {
    let view = cx.view()?;
    let place = existing_file(&view, path, &NoDrafts)?;
    let limit = options.max_bytes.unwrap_or(view.gate.mount(place.path().mount())?.max_file_size());
    open_to_read(cx, &place)
        .and_then(|(file, meta)| Content::File(file, meta).whole(place.path(), limit.min(MAX_WHOLE_READ)))
}
