//! What a host may ask about the mounts.

use crate::boundary::Mount;
use crate::checkout::{Context, MountInfo, MountRules};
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

pub fn get_mounts(cx: &Context, with_rules: bool) -> Result<Vec<MountInfo>> {
    let gate = &cx.view()?.gate;
    let rules = |mount: &Mount| MountRules {
        exclude: mount.config.exclude.clone().unwrap_or_default(),
        protect: mount.config.protect.clone().unwrap_or_default(),
        ignore: mount.config.ignore.clone().unwrap_or_default(),
        keeps_drafts: mount.keeps_drafts(),
        is_configured: cx.checkout.main_mounts().is_configured(mount.name()),
    };
    Ok(gate.mounts().map(|it| MountInfo { rules: with_rules.then(|| rules(it)), ..MountInfo::of(gate, it) }).collect())
}
