//! Patches, as git writes them and as models do: a unified diff, or the `*** Begin Patch` envelope.

mod anchor;
mod apply;
mod envelope;
mod file_patch;
mod fits;
mod header;
mod hunk;
mod loose;
mod markers;
mod names;
mod order;
mod place;
mod reader;
mod stamp;
mod unified;

pub use self::file_patch::FilePatch;
use self::reader::Reader;
use crate::error::{Code, Result};

/// Each line costs far more memory than its own bytes.
const MAX_LINES: usize = 1_000_000;

/// Reads either form. Prose, a markdown fence or a heredoc around it is skipped.
pub fn parse_patch(patch: &str) -> Result<Vec<FilePatch>> {
    if memchr::memchr_iter(b'\n', patch.as_bytes()).nth(MAX_LINES).is_some() {
        return Err(Code::TooLarge.error("The patch is over the limit of 1,000,000 lines. Write the file instead."));
    }
    let mut reader = Reader::new(patch);
    let mut files = if reader.peek().is_some_and(markers::is_marker) {
        envelope::parse(&mut reader)?
    } else {
        unified::parse(&mut reader)?
    };
    let Some(last) = files.last_mut() else { return Err(Code::InvalidArgument.error(why_no_file(patch))) };
    last.notes.extend(reader.notes.into_iter().map(str::to_owned));
    Ok(files)
}

fn why_no_file(patch: &str) -> &'static str {
    if patch.contains('\0') {
        "The patch is full of NULs, as UTF-16 is when it is read as UTF-8. Decode it as UTF-16."
    } else if patch.contains("\x1b[") {
        "The patch holds a terminal's colour codes. Make it again with --no-color."
    } else {
        "The patch names no file, from line 1 to its end. Start with the lines \"--- a/<path>\" and \"+++ \
         b/<path>\", or with \"*** Begin Patch\" and \"*** Update File: <path>\"."
    }
}
