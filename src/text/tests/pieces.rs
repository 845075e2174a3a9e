//! Pieces, weaves, origins and masks, on random texts.

use super::*;
use crate::task::Task;
use crate::text::{Hand, LineEdit, Needle, Origins, Pieces, Weave};

fn text() -> impl Strategy<Value = Vec<u8>> {
    "([abcd]\r?\n){0,30}a?".prop_map(String::into_bytes)
}

fn between<'a>(old: &'a [u8], new: &'a [u8]) -> Pieces<'a> {
    Pieces::between(old, new, &Task::default()).unwrap()
}

/// Versions in which each adds or removes one line. A line names the version that wrote it.
fn versions(edits: &[(usize, bool)]) -> Vec<Vec<u8>> {
    let mut lines: Vec<String> = (0..20).map(|line| format!("0 {line}\n")).collect();
    let mut versions = vec![lines.concat().into_bytes()];
    for (version, (at, adds)) in (1..).zip(edits) {
        let at = at % lines.len();
        if *adds {
            lines.insert(at, format!("{version} new\n"))
        } else {
            _ = lines.remove(at)
        }
        versions.push(lines.concat().into_bytes());
    }
    versions
}

fn writers(text: &[u8]) -> Vec<u32> {
    str::from_utf8(text).unwrap().lines().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect()
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn all_pieces_give_the_new_text_and_none_the_old(old in text(), new in text()) {
        let pieces = between(&old, &new);
        prop_assert_eq!(&pieces.with(|_| true), &new);
        prop_assert_eq!(&pieces.with(|_| false), &old);
        prop_assert!(pieces.hunks().into_iter().flatten().eq(0..pieces.count()));
    }

    #[test]
    fn a_weave_without_its_own_has_only_others_lines(edits in prop::collection::vec(any::<(usize, bool)>(), 1..15)) {
        let mut weave = Weave::default();
        let versions = versions(&edits);
        for (version, [old, new]) in (1..).zip(versions.array_windows()) {
            weave.step(&between(old, new), if version % 2 == 1 { Hand::Own } else { Hand::Others });
        }
        let left = writers(&weave.without_own());
        prop_assert!(left.iter().all(|version| version % 2 == 0));
        prop_assert!(writers(&versions[edits.len()]).iter().all(|version| version % 2 == 1 || left.contains(version)));
        prop_assert_eq!(weave.spans().len(), edits.len().div_ceil(2));
    }

    #[test]
    fn each_line_has_the_origin_that_it_names(edits in prop::collection::vec(any::<(usize, bool)>(), 1..15)) {
        let versions = [vec![Vec::new()], versions(&edits)].concat();
        let mut origins = Origins::default();
        for (version, edit) in (0..).zip(LineEdit::along(&versions, &Task::default())) {
            origins.apply(&edit, version, false);
        }
        prop_assert_eq!(origins.lines, writers(&versions[edits.len() + 1]));
    }

    #[test]
    fn a_mask_leaves_no_occurrence_and_moves_nothing(text in "[ab*\n]{0,60}", secret in "[ab*]{4,6}") {
        let text = format!("{text}{secret}{text}");
        let masked = Needle::new(&secret, false).masked(&text).into_owned();
        prop_assert!(!masked.contains(&secret));
        prop_assert!(masked.split('\n').map(str::len).eq(text.split('\n').map(str::len)));
    }
}
