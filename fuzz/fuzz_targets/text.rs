//! No bytes make an edit or a merge panic, in whatever encoding they are read.
//!
//! The input is three versions of a file, with 0xF8 between them. The last two also serve as an edit of the first.
#![no_main]

use mountkeep::task::Task;
use mountkeep::text::{Count, MergeRules, Sides, TextEdit, apply_edits, merge};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(3, |&byte| byte == 0xF8);
    let [base, current, incoming] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let task = Task::default();
    for sides in [Sides::Independent, Sides::Reversal, Sides::Attribution] {
        merge(base, current, incoming, MergeRules { sides, prefer: None }, ["current", "incoming"], &task);
    }
    let [old, new] = [current, incoming].map(String::from_utf8_lossy);
    _ = apply_edits(base, &[TextEdit { index: 0, old: &old, new: &new, count: Count::All }], None, 1 << 20, &task);
});
