//! Copying a file where the system has no faster way.

use std::fs::File;
use std::io;

use super::Dir;
use crate::task::Task;

/// Byte by byte, looking for a cancellation now and then.
pub(super) fn copy_in_steps(source: &File, to: &Dir, name: &str, task: &Task) -> io::Result<File> {
    let mut file = to.create_file(name, true)?;
    let mut source = io::BufReader::with_capacity(256 << 10, source);
    while io::copy(&mut io::Read::take(&mut source, 16 << 20), &mut file)? > 0 {
        task.check().map_err(io::Error::other)?;
    }
    Ok(file)
}
