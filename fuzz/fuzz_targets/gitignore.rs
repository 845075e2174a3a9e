//! No `.gitignore` panics, whatever path it is asked about.
//!
//! The input is a path, a newline and the file's bytes.
#![no_main]

use mountkeep::boundary::rules::Compiled;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let path = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let matcher = Compiled::default().matcher(parts.next().unwrap_or_default());
    for is_dir in [false, true] {
        matcher.ignores(&path, is_dir);
    }
});
