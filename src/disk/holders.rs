//! Which processes have a file in use, as far as Linux's /proc shows them to this user.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Whether a process that this one may look at works in the tree, or has a file of it open or mapped.
pub fn is_held_by_a_process(tree: &str) -> bool {
    let leads_there = |link: &Path| link.read_link().is_ok_and(|target| target.starts_with(tree));
    processes().any(|(_, process)| {
        leads_there(&process.join("cwd"))
            || proc_entries(&process.join("fd")).any(|link| leads_there(&link))
            || fs::read(process.join("maps")).is_ok_and(|maps| memchr::memmem::find(&maps, tree.as_bytes()).is_some())
    })
}

/// Whether a process that descends from none of `ancestors` has the file open for writing.
pub fn has_writer_outside(name: &str, inode: u64, ancestors: &BTreeSet<u32>) -> bool {
    let is_it =
        |link: &Path| link.read_link().is_ok_and(|it| it.ends_with(name)) && written_through(link) == Some(inode);
    let is_outside = |id: u32| !std::iter::successors(Some(id), |id| parent_of(*id)).any(|id| ancestors.contains(&id));
    // One that has ended meanwhile has no ancestors to show, so it must still have the file afterwards.
    processes().any(|(id, process)| {
        proc_entries(&process.join("fd")).any(|link| is_it(&link) && is_outside(id) && is_it(&link))
    })
}

/// The inode behind a descriptor's link, if the descriptor can write.
pub fn written_through(link: &Path) -> Option<u64> {
    let is_writable = fs::symlink_metadata(link).ok()?.mode() & libc::S_IWUSR != 0;
    is_writable.then(|| fs::metadata(link).ok().map(|meta| meta.ino()))?
}

fn parent_of(id: u32) -> Option<u32> {
    const PLACE_AFTER_NAME: usize = 1;
    number_in_stat(id, PLACE_AFTER_NAME)?.try_into().ok()
}

/// A field of a thread's `stat`. They are counted from after its name, which may hold spaces.
pub fn number_in_stat(thread: u32, place_after_name: usize) -> Option<u64> {
    let stat = fs::read_to_string(format!("/proc/{thread}/task/{thread}/stat")).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().nth(place_after_name)?.parse().ok()
}

fn processes() -> impl Iterator<Item = (u32, PathBuf)> {
    proc_entries(Path::new("/proc")).filter_map(|path| Some((path.file_name()?.to_str()?.parse().ok()?, path)))
}

/// Empty if the process has ended, or is not this user's.
pub fn proc_entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
