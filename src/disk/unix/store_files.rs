//! The store's own files, which go by path.

pub use std::fs::rename as replace_file;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{self, Mode};

use super::meta::meta;
use crate::disk::Meta;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    if std::fs::metadata(path)?.mode() & 0o077 != 0 {
        // A disk with no modes refuses, and can still hold a store.
        _ = fs::chmod(path, Mode::RWXU);
    }
    Ok(())
}

/// The mode that this process's umask gives a new file. Reading the umask would mean setting it, under other threads.
pub fn default_file_mode(scratch_file: &Path) -> io::Result<u32> {
    let file = File::options().write(true).create_new(true).mode(0o666).open(scratch_file)?;
    std::fs::remove_file(scratch_file)?;
    Ok(file.metadata()?.mode() & 0o666)
}

pub fn sync_directory(path: &Path) -> io::Result<()> {
    sync_file(&File::open(path)?)
}

/// Of a file that should be there.
pub fn meta_at(path: &Path) -> io::Result<Meta> {
    Ok(meta(&fs::stat(path)?))
}

/// Removes files that some process may have mapped, as far as it can. Only Windows needs the `bin`.
pub fn remove_mapped(files: &[PathBuf], _bin: &Path) {
    files.iter().for_each(|file| _ = std::fs::remove_file(file));
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// On macOS the full flush is more than some network disks offer, and those get the plain one.
pub fn sync_file(file: &File) -> io::Result<()> {
    unless_unsupported(file, file.sync_all())
}

/// Leaves out the times, where the system can.
pub fn sync_content(file: &File) -> io::Result<()> {
    unless_unsupported(file, file.sync_data())
}

fn unless_unsupported(file: &File, synced: io::Result<()>) -> io::Result<()> {
    match synced.as_ref().err().and_then(io::Error::raw_os_error) {
        Some(libc::ENOTSUP | libc::ENOTTY) if cfg!(target_os = "macos") => Ok(fs::fsync(file)?),
        _ => synced,
    }
}
