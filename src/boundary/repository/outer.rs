//! The folders outside a mount that git writes when it works in that mount.

use std::path::{Path, PathBuf};

/// The nearest folder, from `root` up, that has a `.git`.
pub fn work_tree(root: &Path) -> Option<&Path> {
    root.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok())
}

/// For a sub-folder of a repository, a worktree or a submodule. A command may have rewritten the mount's `.git` file,
/// so the repository must confirm what that says, in a place that is not `writable`.
pub fn outer_git_folder(root: &Path, is_writable: &dyn Fn(&Path) -> bool) -> Option<PathBuf> {
    let top = work_tree(root)?;
    let dot_git = top.join(".git");
    let kind = dot_git.symlink_metadata().ok()?.file_type();
    if kind.is_dir() {
        return Some(dot_git);
    }
    let named = read_line(&dot_git).filter(|_| kind.is_file())?;
    let own = top.join(named.strip_prefix("gitdir: ")?).canonicalize().ok().filter(|own| !is_writable(own))?;
    let worktrees = own.parent().filter(|folder| folder.ends_with("worktrees"));
    let points_back = || own.join(read_line(&own.join("gitdir"))?).canonicalize().ok().filter(|back| *back == dot_git);
    if let Some((worktrees, _)) = worktrees.zip(points_back()) {
        return worktrees.parent().map(Path::to_owned);
    }
    let outer = outer_git_folder(top.parent()?, is_writable)?;
    (own.starts_with(&outer) && own.iter().any(|name| name == "modules")).then_some(own)
}

fn read_line(path: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 8192;
    path.symlink_metadata().ok().filter(|meta| meta.is_file() && meta.len() <= MOST_BYTES)?;
    Some(std::fs::read_to_string(path).ok()?.trim_end().to_owned())
}
