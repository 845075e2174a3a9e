//! Finds a working tree's git folder, as git does.

use std::io;
use std::path::Path;

use super::outer::outer_git_folder;
use crate::disk::{self, Dir, Kind};
use crate::path;

const MAX_POINTER_BYTES: u64 = 8192;

pub struct GitDir {
    pub(super) path: String,
    /// Holds the index, of which each worktree has its own.
    pub(super) own: Dir,
    /// Holds `info/exclude`, the refs and the objects, which all worktrees share.
    pub(super) common: Dir,
    common_path: String,
}

impl GitDir {
    /// The repository whose working tree starts at `folder`, a real path. A command can plant a `.git` that leads
    /// anywhere, so one that leads out of the folder counts only if the repository confirms it.
    pub fn confirmed(folder: &str, is_writable: &dyn Fn(&Path) -> bool) -> Option<GitDir> {
        let DotGit::Repository(git_dir) = look_in(&Dir::open_real(folder).ok()?, folder) else { return None };
        let confirmed = outer_git_folder(Path::new(folder), is_writable)?;
        let is_confirmed = disk::slashed(confirmed.to_str()?) == git_dir.common_path
            && path::within(&git_dir.path, &git_dir.common_path).is_some()
            && git_dir.common.open_beneath("objects").is_ok();
        is_confirmed.then_some(git_dir)
    }

    /// The real path of its objects.
    pub fn objects(&self) -> String {
        disk::host_form(&format!("{}/objects", self.common_path)).into_owned()
    }
}

/// What a folder's `.git` is.
pub(super) enum DotGit {
    Repository(GitDir),
    /// A file that leads to no repository. Git looks no further up.
    DeadEnd,
    Nothing,
}

/// `folder` is the real path of `dir`.
pub(super) fn look_in(dir: &Dir, folder: &str) -> DotGit {
    let Ok(meta) = dir.stat(".git") else { return DotGit::Nothing };
    if meta.kind != Kind::File {
        return open(&Path::new(folder).join(".git")).map_or(DotGit::Nothing, DotGit::Repository);
    }
    // A worktree and a submodule have a file that says where their git folder is.
    let pointer = dir.read_regular(".git", MAX_POINTER_BYTES).ok().flatten();
    let target = pointer.and_then(|text| gix::discover::parse::gitdir(&text).ok());
    target.and_then(|target| open(&Path::new(folder).join(target))).map_or(DotGit::DeadEnd, DotGit::Repository)
}

fn open(path: &Path) -> Option<GitDir> {
    let (path, own) = open_through_links(path).ok()?;
    let (common_path, common) = match own.read_regular("commondir", MAX_POINTER_BYTES).ok()? {
        Some(text) => open_through_links(&Path::new(&path).join(str::from_utf8(&text).ok()?.trim_end())).ok()?,
        None => (path.clone(), own.clone()),
    };
    let is_repository = own.stat("HEAD").is_ok() && common.stat("objects").is_ok();
    is_repository.then_some(GitDir { path, own, common, common_path })
}

fn open_through_links(path: &Path) -> io::Result<(String, Dir)> {
    let given = disk::slashed(&path.to_string_lossy()).into_owned();
    if let Ok(dir) = Dir::open_real(&given) {
        return Ok((given, dir));
    }
    let real = disk::slashed(&std::fs::canonicalize(path)?.to_string_lossy()).into_owned();
    Dir::open_real(&real).map(|dir| (real, dir))
}
