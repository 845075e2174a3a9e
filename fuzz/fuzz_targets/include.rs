//! A walk that prunes by an include never misses a file that the include holds.
//!
//! The input is an entry, a newline and a path.
#![no_main]

use mountkeep::path::WorkPath;
use mountkeep::boundary::rules::{IncludeEntry, Rules};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (entry, file) = input.split_once('\n').unwrap_or((input, "a/b.md"));
    let Ok(file) = WorkPath::parse(&format!("m/{file}"), |_| true) else { return };
    for entry in [IncludeEntry::Name(entry.into()), IncludeEntry::Glob { glob: entry.into() }] {
        let Ok(rules) = Rules::new(Some(&[entry]), &[], &[]) else { continue };
        if !file.is_root() && rules.file_left_out(&file.rel()).is_none() {
            assert!(file.ancestors().skip(1).all(|dir| rules.could_hold(&dir.rel())));
        }
    }
});
