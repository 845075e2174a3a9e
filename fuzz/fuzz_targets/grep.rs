//! No pattern and no content make a search panic.
//!
//! The input is a byte of options, a pattern, a newline and a file's bytes.
#![no_main]

use mountkeep::search::matching::{Grep, MatchOptions, Window};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, rest @ ..] = input else { return };
    let mut parts = rest.splitn(2, |&byte| byte == b'\n');
    let pattern = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let options = MatchOptions { ignore_case: flags & 1 != 0, multiline: flags & 2 != 0, ..Default::default() };
    let Ok(grep) = Grep::new(&pattern, options) else { return };
    // A longer file is searched in blocks.
    let file = parts.next().unwrap_or_default().repeat(if flags & 4 == 0 { 1 } else { 500 });
    let window = Window { after_line: 0, limit: 10, max_weight: usize::MAX };
    _ = grep.worker().search(&*file, file.len() as u64, window, &Default::default());
});
