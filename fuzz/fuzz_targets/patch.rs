//! No patch panics, whatever it is applied to.
//!
//! The input is a patch, a NUL and a file's bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (patch, file) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    for patch in mountkeep::text::parse_patch(&String::from_utf8_lossy(patch)).into_iter().flatten() {
        _ = patch.apply(file, &Default::default());
    }
});
