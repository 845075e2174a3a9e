//! A repository of its own for a fork: the original's refs, index and settings, and none of its hooks or objects.

use std::io::{self, Write};

use super::git_dir::GitDir;
use super::index::{self, INDEX};
use crate::disk::{self, Copier, Dir, Kind, Meta};
use crate::path::MAX_DEPTH;
use crate::task::Task;

const OF_ALL_WORKTREES: &[&str] = &["packed-refs", "refs", "reftable", "shallow", "info"];
const MAX_CONFIG_BYTES: u64 = 1 << 20;
/// A copy has its original's size and time. If git compared inodes too, each `git status` would read every file.
const SETTINGS: &str = "[core]\n\tbare = false\n\tcheckStat = minimal\n\ttrustCtime = false\n\tfsmonitor = false\n\
    \tuntrackedCache = false\n[gc]\n\tauto = 0\n";

impl GitDir {
    /// Fills the empty folder `target`. `is_absent` names the tracked files that the fork will not have, which git
    /// would otherwise show as deleted, with all that they hold.
    pub fn copy_to(&self, target: &Dir, is_absent: Option<&dyn Fn(&str) -> bool>, task: &Task) -> io::Result<()> {
        let copier = Copier::default();
        let copy = |from: &Dir, name: &str| copy_entry(&copier, (from, target), name, 0, task);
        OF_ALL_WORKTREES.iter().try_for_each(|name| copy(&self.common, name))?;
        let names = self.own.names()?;
        let mut own = names.iter().filter(|name| *name == "HEAD" || name.starts_with("sharedindex."));
        own.try_for_each(|name| copy(&self.own, name))?;

        // A damaged index is copied as it is, so that git says the same of it in the fork.
        match is_absent.and_then(|is_absent| index::skipping(&self.own, is_absent).ok()?) {
            Some(bytes) => {
                let mut file = target.create_file(INDEX, false)?;
                file.write_all(&bytes)?;
                // By this time git tells which entries are too young to trust.
                disk::finish_file(&file, 0o644, self.own.stat(INDEX)?.mtime_ns)?;
            }
            None => copy(&self.own, INDEX)?,
        }
        for (from, name) in [(&self.common, "config"), (&self.own, "config.worktree")] {
            if let Some(config) = from.read_regular(name, MAX_CONFIG_BYTES).ok().flatten() {
                target.create_file(name, false)?.write_all(&for_a_copy(&config))?;
            }
        }
        target.ensure_dir("refs")?;
        target.ensure_dir("objects")?.ensure_dir("info").map(drop)
    }
}

/// `core.worktree` would send git back to the original's files.
fn for_a_copy(config: &[u8]) -> Vec<u8> {
    let key_of = |line: &[u8]| line.split(|byte| *byte == b'=').next().unwrap_or_default().trim_ascii().to_vec();
    let kept = config.split(|byte| *byte == b'\n').filter(|line| !key_of(line).eq_ignore_ascii_case(b"worktree"));
    kept.chain([SETTINGS.as_bytes()]).collect::<Vec<_>>().join(&b'\n')
}

/// Git may be at work in the original, so what has just gone is no failure.
fn copy_entry(copier: &Copier, (from, to): (&Dir, &Dir), name: &str, depth: usize, task: &Task) -> io::Result<()> {
    let copy = || match from.stat(name)?.kind {
        Kind::Dir if depth < MAX_DEPTH => {
            let from = from.open_beneath(name)?;
            let to = to.ensure_dir(name)?;
            from.names()?.iter().try_for_each(|name| copy_entry(copier, (&from, &to), name, depth + 1, task))
        }
        Kind::File if !name.ends_with(".lock") => {
            let (source, meta) = from.open_file(name)?;
            copier.copy(&source, &Meta { mode: 0o644, ..meta }, to, name, task).map(drop)
        }
        _ => Ok(()),
    };
    copy().or_else(|error| if disk::is_race(&error) { Ok(()) } else { Err(error) })
}
