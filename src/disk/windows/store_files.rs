//! The store's own files, which go by path, and which other processes keep open or mapped.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};

use super::dir::{flush_directory, open_by_path};
use super::{meta, nt};
use crate::disk::Meta;

/// Who may read it is inherited from its parent, which for the default store is the user's own folder.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn default_file_mode(_scratch_file: &Path) -> io::Result<u32> {
    Ok(meta::FILE_MODE)
}

pub fn sync_directory(path: &Path) -> io::Result<()> {
    flush_directory(&open_by_path(path)?)
}

/// Of a file that should be there. Waits out the gap that [`replace_file`] may leave.
pub fn meta_at(path: &Path) -> io::Result<Meta> {
    meta::meta_of(&nt::retry_while(|error| error.kind() == io::ErrorKind::NotFound, || open_by_path(path))?)
}

/// In one step where the disk has POSIX semantics, which the standard library asks for. Elsewhere, and for a mapped
/// file, one that is open cannot be replaced but can be renamed, so it is first moved next to `from`.
pub fn replace_file(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let (from, to) = (from.as_ref(), to.as_ref());
    match rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && to.is_file() => {}
        renamed => return renamed,
    }
    let aside = from.with_extension("old");
    rename(to, &aside)?;
    rename(from, to).inspect_err(|_| _ = rename(&aside, to))?;
    _ = fs::remove_file(aside);
    Ok(())
}

/// A mapped file cannot be deleted, but can be renamed. It waits in `bin` for a call that finds it unmapped.
pub fn remove_mapped(files: &[PathBuf], bin: &Path) {
    for file in files {
        let name = format!("{:016x}", RandomState::new().hash_one(file));
        _ = fs::create_dir_all(bin).and_then(|()| rename(file, &bin.join(name))).or_else(|_| fs::remove_file(file));
    }
    fs::read_dir(bin).into_iter().flatten().flatten().for_each(|entry| _ = fs::remove_file(entry.path()));
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    nt::patiently(|| fs::rename(from, to))
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_write(&bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}

pub fn sync_file(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn sync_content(file: &File) -> io::Result<()> {
    file.sync_data()
}
