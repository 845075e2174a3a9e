//! What a host may ask about the mounts.

use crate::checkout::{Context, MountInfo};
use crate::error::Result;

pub fn resolve_absolute_path(cx: &Context, path: &str) -> Result<Option<String>> {
    Ok(cx.view()?.gate.absolute_path(path))
}

pub fn host_files_mount(cx: &Context) -> Result<Option<String>> {
    let view = cx.view()?;
    Ok(view
        .gate
        .available()
        .find(|mount| mount.is_writable() && mount.include.is_none())
        .map(|mount| mount.name().to_owned()))
}

/// The most bytes that a write may have, in any mount.
pub fn largest_file(cx: &Context) -> Result<u64> {
    Ok(cx.view()?.gate.mounts().map(|mount| mount.max_file_size()).max().unwrap_or(0))
}

pub fn get_mounts(cx: &Context) -> Result<Vec<MountInfo>> {
    Ok(MountInfo::all(&cx.view()?.gate))
}
