//! The last step in making a copy.

use std::fs::File;
use std::io;

use super::{Meta, adopt_attributes, meta_of};

/// Gives a new file its mode and time, and returns its stat data.
pub fn finish_file(file: &File, mode: u32, mtime_ns: i64) -> io::Result<Meta> {
    adopt_attributes(file, mode, None);
    let since_epoch = std::time::Duration::from_nanos(mtime_ns.unsigned_abs());
    let epoch = std::time::UNIX_EPOCH;
    file.set_modified(if mtime_ns < 0 { epoch - since_epoch } else { epoch + since_epoch })?;
    meta_of(file)
}
