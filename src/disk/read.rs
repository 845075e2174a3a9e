//! Reading the whole of a file, up to a limit.

use std::fs::File;
use std::io::{self, Read};

use super::{Dir, Kind};

impl Dir {
    /// The whole of a regular file, and None if nothing is there. Nothing else is opened, and no link is followed.
    pub fn read_regular(&self, name: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        match self.find(name)? {
            None => return Ok(None),
            Some(meta) if meta.kind != Kind::File => return Err(io::Error::other("it is not a regular file")),
            Some(_) => {}
        }
        let (file, meta) = self.open_file(name)?;
        read_whole(&file, meta.size, limit)?.map(Some).ok_or(io::ErrorKind::FileTooLarge.into())
    }
}

/// The whole of `file`, or None once it proves longer than `limit`. `size` is what it was a moment ago.
pub fn read_whole(mut file: &File, size: u64, limit: u64) -> io::Result<Option<Vec<u8>>> {
    const SMALL_FILE: u64 = 64 << 10;
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize + 1)?;
    if (1..SMALL_FILE).contains(&size) {
        bytes.resize(size as usize + 1, 0);
        let count = file.read(&mut bytes).unwrap_or(0);
        bytes.truncate(count);
        // A short read that ends at the known size is the end of the file. That saves one more call.
        if count as u64 == size {
            return Ok(Some(bytes));
        }
    }
    file.take(limit.saturating_add(1) - bytes.len() as u64).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}
