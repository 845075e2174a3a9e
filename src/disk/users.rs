//! Letting one other user through the workspace's own folders.

use std::io;
use std::path::Path;

use super::{Dir, meta_at};

type Owner = (u32, u32);

/// The outermost folder above `path` whose mode keeps that user from passing or, with `must_list`, from listing it.
pub fn barrier_above(path: &Path, (user, group): Owner, must_list: bool) -> Option<&Path> {
    let is_barrier = |folder: &&Path| {
        meta_at(folder).is_ok_and(|meta| {
            let rights = match meta.owner {
                (owner, _) if owner == user => meta.mode >> 6,
                (_, owner) if owner == group => meta.mode >> 3,
                _ => meta.mode,
            };
            rights & 1 == 0 || (must_list && rights & 4 == 0)
        })
    };
    path.ancestors().skip(1).filter(is_barrier).last().filter(|_| user != 0)
}

/// Lets anyone through a folder, though not list it.
pub fn let_pass(folder: &Path) -> io::Result<()> {
    add_rights(folder, 0o011)
}

fn add_rights(folder: &Path, rights: u32) -> io::Result<()> {
    let dir = Dir::open_real(&folder.to_string_lossy())?;
    match dir.meta()?.mode {
        mode if mode & rights == rights => Ok(()),
        mode => dir.set_mode(mode | rights),
    }
}

/// Makes `folder` the user's, and opens up each folder from `top` down to it. `top` must lie in one that only they
/// can enter.
pub fn give_folder(top: &Path, folder: &Path, owner: Owner) -> io::Result<()> {
    folder
        .ancestors()
        .skip(1)
        .take_while(|above| above.starts_with(top))
        .try_for_each(|above| add_rights(above, 0o055))?;
    let (parent, name) = folder.parent().zip(folder.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Dir::open_real(&parent.to_string_lossy())?.set_owner(&name.to_string_lossy(), owner)
}

/// Lets this user, and no other, into a private folder. Without ACLs the folder has to be theirs for that.
pub fn admit_user(folder: &Path, owner: Owner) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if super::linux::admit_by_acl(folder, owner.0).is_ok() {
        return Ok(());
    }
    Dir::open_real(&folder.to_string_lossy())?.set_mode(0o500)?;
    give_folder(folder, folder, owner)
}
