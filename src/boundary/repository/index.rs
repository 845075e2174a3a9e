//! Reads which paths a repository tracks.

use std::io;
use std::sync::Arc;

use gix::hash::Kind;
use gix::index::entry::Flags;
use gix::index::{Entry, State, decode};

use crate::boundary::rules::Tracked;
use crate::disk::Dir;

pub(super) const INDEX: &str = "index";
const MAX_INDEX_BYTES: u64 = 512 << 20;

#[derive(Clone, Default)]
pub(super) struct GitIndex {
    pub tracked: Arc<Tracked>,
    /// A checksum of the paths alone, so that it stays the same when `git status` rewrites the file.
    pub checksum: u32,
}

pub(super) fn read(git_dir: &Dir) -> io::Result<GitIndex> {
    let state = parse(git_dir, INDEX)?;
    let mut paths: Vec<Box<str>> = state.entries().iter().filter_map(|entry| path_of(entry, &state)).collect();
    // A split index holds only its changes to a shared one.
    if let Some(link) = state.link().filter(|link| !link.shared_index_checksum.is_null()) {
        let shared = parse(git_dir, &format!("sharedindex.{}", link.shared_index_checksum))?;
        let mut kept: Vec<Option<&Entry>> = shared.entries().iter().map(Some).collect();
        if let Some(bitmaps) = &link.bitmaps {
            bitmaps.delete.for_each_set_bit(|deleted| kept.get_mut(deleted).map(|entry| *entry = None));
        }
        paths.extend(kept.into_iter().flatten().filter_map(|entry| path_of(entry, &shared)));
    }
    let tracked = Tracked::new(paths);
    let mut checksum = crc32fast::Hasher::new();
    for path in tracked.paths() {
        checksum.update(path.as_bytes());
        checksum.update(&[0]);
    }
    Ok(GitIndex { tracked: Arc::new(tracked), checksum: checksum.finalize() })
}

fn path_of(entry: &Entry, state: &State) -> Option<Box<str>> {
    str::from_utf8(entry.path(state)).ok().filter(|path| !path.is_empty()).map(Box::from)
}

/// Parses a copy in memory. gix would map the file, and a command that then truncated it would crash the host.
fn parse(git_dir: &Dir, name: &str) -> io::Result<State> {
    let bytes = git_dir.read_regular(name, MAX_INDEX_BYTES)?.ok_or(io::ErrorKind::NotFound)?;
    let options = decode::Options {
        thread_limit: Some(1),
        alloc_limit_bytes: Some(MAX_INDEX_BYTES as usize),
        ..decode::Options::default()
    };
    // The file does not say which hash it uses, but it parses with only one.
    let parse_as = |hash| State::from_bytes(&bytes, std::time::UNIX_EPOCH.into(), hash, options);
    let (state, _) =
        parse_as(Kind::Sha1).or_else(|_| parse_as(Kind::Sha256)).map_err(|_| io::Error::other("it is damaged"))?;
    Ok(state)
}

/// The index with git told not to look for the files that `is_absent` names. None if it has no such file.
pub(super) fn skipping(git_dir: &Dir, is_absent: &dyn Fn(&str) -> bool) -> io::Result<Option<Vec<u8>>> {
    let mut state = parse(git_dir, INDEX)?;
    let mut is_changed = false;
    // A split index is only a part of one, and cannot be written by itself.
    if state.link().is_none() {
        for (entry, path) in state.entries_mut_with_paths() {
            if str::from_utf8(path).is_ok_and(is_absent) {
                entry.flags |= Flags::SKIP_WORKTREE | Flags::EXTENDED;
                is_changed = true;
            }
        }
    }
    if !is_changed {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    let written = gix::index::File::from_state(state, INDEX).write_to(&mut bytes, Default::default());
    written.map(|_| Some(bytes)).map_err(|_| io::Error::other("git's index could not be written"))
}
