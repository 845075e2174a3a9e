//! A Python environment names its own path in its scripts, and the project's in an editable install. Where commands
//! cannot be shown the fork at that path, its copy would run the original's code, and `pip` would change the original.

use std::io::{self, Write};

use memchr::memmem;

use super::manifest::Planned;
use crate::boundary::Gate;
use crate::disk::{self, Dir, Kind};
use crate::path::WorkPath;
use crate::store::ForkRecord;
use crate::text::has_nul_in_head;

const MOST_BYTES: u64 = 1 << 20;

/// Makes the copied environments name the fork. `entries` are in order of path.
pub(super) fn relocate_environments(gate: &Gate, fork: &ForkRecord, top: &Dir, entries: &[Planned]) -> io::Result<()> {
    let paths =
        || entries.iter().filter(|it| it.entry.kind == Kind::File && it.held.is_none()).map(|it| it.entry.path());
    let environments: Vec<WorkPath> =
        paths().filter(|path| path.name() == "pyvenv.cfg").filter_map(WorkPath::parent).collect();
    let names_paths = |path: &&WorkPath| {
        let is_record = [".pth", ".egg-link", "_finder.py"].iter().any(|ending| path.name().ends_with(ending));
        environments.iter().filter_map(|environment| path.within(environment)).any(|rest| {
            rest.starts_with("bin/")
                || rest.starts_with("Scripts/")
                || (is_record && path.folder().ends_with("site-packages"))
        })
    };
    let mut moves = Vec::new();
    for mount in fork.mounts.iter().filter(|mount| !fork.shares(&WorkPath::root(mount))) {
        let Ok(anchor) = gate.anchor(mount) else { continue };
        moves.extend(
            [&anchor.real, &anchor.configured].map(|from| (disk::host_form(from).into_owned(), fork.folder(mount))),
        );
    }
    // So that a nested mount comes before the one around it.
    moves.sort_by_key(|(from, _)| std::cmp::Reverse(from.len()));
    paths().filter(names_paths).try_for_each(|path| relocate(&top.open_beneath(path.folder())?, path.name(), &moves))
}

fn relocate(dir: &Dir, name: &str, moves: &[(String, String)]) -> io::Result<()> {
    let Some(old) = dir.read_regular(name, MOST_BYTES).ok().flatten().filter(|old| !has_nul_in_head(old)) else {
        return Ok(());
    };
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let mut found: Vec<(usize, &(String, String))> = Vec::new();
    for moved @ (from, _) in moves {
        let is_whole = |at: &usize| {
            !old.get(at + from.len()).is_some_and(is_in_name) && !old[..*at].last().is_some_and(is_in_name)
        };
        found.extend(memmem::find_iter(&old, from).filter(is_whole).map(|at| (at, moved)));
    }
    found.sort_by_key(|(at, _)| *at);
    let mut new = Vec::new();
    let mut done = 0;
    for (at, (from, to)) in found {
        if at >= done {
            new.extend([&old[done..at], to.as_bytes()].concat());
            done = at + from.len();
        }
    }
    if done == 0 {
        return Ok(());
    }
    let meta = dir.stat(name)?;
    dir.remove_file(name)?;
    let mut file = dir.create_file(name, true)?;
    file.write_all(&[&new, &old[done..]].concat())?;
    disk::adopt_attributes(&file, meta.mode, Some(meta.owner));
    Ok(())
}
