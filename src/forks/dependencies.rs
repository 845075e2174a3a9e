//! Which ignored folders can be overlays.
//!
//! An overlay shows what happens in the original later. Installed dependencies seldom change, and a change can be told.
//! A build's output is copied instead, or a person's next build would put their code into the fork.

use crate::boundary::{Folder, Gate};
use crate::checkout::View;
use crate::disk::{self, Kind};
use crate::path::WorkPath;
use crate::store::{ForkRecord, Layer};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "node_modules", "bower_components", ".pnpm-store", "vendor", "deps", "Pods", "__pypackages__", ".tox", ".nox",
    ".pixi", ".terraform",
];
/// What a Python environment has at its top, whatever its name.
const MARKERS: &[&str] = &["pyvenv.cfg", "conda-meta"];

/// None where a copy is as quick, or is needed.
pub(super) fn as_layer(view: &View, path: &WorkPath) -> Option<Layer> {
    let folder = view.gate.folder(path).ok()?;
    let is_dependencies = NAMES.contains(&path.name()) || MARKERS.iter().any(|name| folder.stat(name).is_ok());
    let is_fit = is_dependencies
        // Through an overlay, another user's files could not be changed.
        && folder.meta().is_ok_and(|meta| Some(meta.owner) == disk::own_user())
        && view.drafts_within(path).is_empty()
        && !view.gate.fenced_in(path.mount()).any(|place| place.is_within(path))
        && folder.is_large();
    is_fit.then(|| Layer { path: path.clone(), fingerprint: fingerprint(&view.gate, path) })
}

/// The layers in whose originals something has been installed or removed since the fork was made.
pub fn outdated_layers<'a>(original: &Gate, fork: &'a ForkRecord) -> Vec<&'a WorkPath> {
    let is_outdated = |layer: &&Layer| fingerprint(original, &layer.path) != layer.fingerprint;
    fork.layers.iter().filter(is_outdated).map(|layer| &layer.path).collect()
}

/// Of the packages' names and the installers' own records. Tools write caches beside those, which must not count.
fn fingerprint(gate: &Gate, path: &WorkPath) -> u32 {
    let libraries = gate.folder(&path.join("lib")).and_then(|lib| lib.names()).unwrap_or_default();
    let pythons = libraries.iter().filter(|name| name.starts_with("python"));
    let site_packages = pythons.map(|python| path.join(&format!("lib/{python}/site-packages")));
    let folders = site_packages.chain([path.clone()]).filter_map(|path| gate.folder(&path).ok());
    let mut signs: Vec<String> = folders.flat_map(|folder| signs_in(&folder)).collect();
    signs.sort();
    crc32fast::hash(signs.join("/").as_bytes())
}

fn signs_in(folder: &Folder) -> Vec<String> {
    let sign = |name: String| match name.as_str() {
        "__pycache__" | ".lock" | ".DS_Store" => None,
        record if record.starts_with('.') || MARKERS.contains(&record) => folder
            .stat(record)
            .ok()
            .filter(|meta| meta.kind == Kind::File)
            .map(|meta| format!("{name} {}", meta.mtime_ns)),
        _ => Some(name),
    };
    folder.names().unwrap_or_default().into_iter().filter_map(sign).collect()
}
