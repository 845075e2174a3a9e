//! Finds what a mount leaves out, so that the kernel can hide it.
//!
//! The ordinary walk will not do: it never names such a file, and passes over ignored folders and names that are not
//! Unicode, where a secret is a secret all the same.

use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::boundary::{Gate, LeftOut, Mount, Rules};
use crate::command::Rule;
use crate::error::Result;
use crate::path::{MAX_DEPTH, WorkPath, is_reserved};
use crate::pool;
use crate::task::Task;

#[derive(Default)]
pub struct Hidden {
    pub places: Vec<(PathBuf, Rule)>,
    /// Links that an `exclude` names. No back end can mask a link, only what it leads to.
    pub links: Vec<PathBuf>,
}

struct Search<'a> {
    rules: &'a Rules,
    /// Other mounts and the workspace's own folders, which have rules of their own.
    fenced: Vec<PathBuf>,
    task: &'a Task,
}

/// Touches no disk for a mount that leaves nothing out.
pub fn find(gate: &Gate, mount: &Mount, task: &Task) -> Result<Hidden> {
    if !mount.rules.has_include() && !mount.rules.has_exclude() {
        return Ok(Hidden::default());
    }
    let fenced = gate.fenced_in(mount.name());
    let fenced = fenced.map(|place| gate.real_path(place).map(PathBuf::from)).collect::<Result<_>>()?;
    let root = WorkPath::root(mount.name());
    let search = Search { rules: &mount.rules, fenced, task };
    let real = gate.real_path(&root)?;
    let hidden = pool::for_reads(|| search.folder(Path::new(&real), &root));
    task.check().map(|()| hidden)
}

impl Search<'_> {
    fn folder(&self, real: &Path, path: &WorkPath) -> Hidden {
        let mut hidden = Hidden::default();
        if self.task.is_aborted() {
            return hidden;
        }
        let typed = |entry: DirEntry| entry.file_type().map(|kind| (entry.file_name(), kind));
        let listed = std::fs::read_dir(real).and_then(|entries| {
            let entries = entries.map(|entry| entry.and_then(typed));
            entries.filter(|entry| !entry.as_ref().is_err_and(is_gone)).collect::<std::io::Result<Vec<_>>>()
        });
        let entries = match listed {
            Ok(entries) if path.depth() <= MAX_DEPTH => entries,
            Err(error) if is_gone(&error) => return hidden,
            // What cannot be listed may hold anything.
            _ => return Hidden { places: vec![(real.to_owned(), Rule::HiddenFolder)], ..hidden },
        };
        let mut folders = Vec::new();
        for (name, kind) in entries.iter().filter(|(name, _)| !is_reserved(&name.to_string_lossy())) {
            let child = path.join(&name.to_string_lossy());
            if kind.is_dir() {
                match real.join(name) {
                    real if self.fenced.contains(&real) => {}
                    real if self.rules.could_hold(&child.rel()) => folders.push((real, child)),
                    real => hidden.places.push((real, Rule::HiddenFolder)),
                }
            } else if kind.is_symlink() {
                let is_excluded = matches!(self.rules.file_left_out(&child.rel()), Some(LeftOut::Excluded { .. }));
                hidden.links.extend(is_excluded.then(|| real.join(name)));
            } else if self.rules.child_left_out(&child.rel()) {
                hidden.places.push((real.join(name), Rule::HiddenFile));
            }
        }
        let beneath: Vec<Hidden> = folders.par_iter().map(|(real, path)| self.folder(real, path)).collect();
        for mut found in beneath {
            hidden.places.append(&mut found.places);
            hidden.links.append(&mut found.links);
        }
        hidden
    }
}

fn is_gone(error: &std::io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}
