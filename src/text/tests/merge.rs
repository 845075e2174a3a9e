use super::*;
use crate::text::{Merge, MergeRules, Prefer, Sides, merge};

fn merged_as<T: AsRef<[u8]>>(sides: Sides, [base, current, incoming]: [T; 3], prefer: Option<Prefer>) -> Merge {
    merge(
        base.as_ref(),
        current.as_ref(),
        incoming.as_ref(),
        MergeRules { sides, prefer },
        ["here", "there"],
        &Default::default(),
    )
}

/// As an undo merges, and whether or not the changes touch.
fn merged<T: AsRef<[u8]>>(versions: [T; 3], prefer: Option<Prefer>) -> Merge {
    match merged_as(Sides::Reversal, versions, prefer) {
        Merge::Clean { bytes, .. } => clean(bytes),
        conflict => conflict,
    }
}

fn clean(bytes: impl AsRef<[u8]>) -> Merge {
    Merge::Clean { bytes: bytes.as_ref().to_vec(), is_adjacent: false }
}

#[test]
fn changes_to_different_lines_merge() {
    let cases = [
        (["a\nb\n", "A\nb\n", "a\nB\n"], "A\nB\n"),
        (["a\nb\nc\n", "a\nc\n", "a\nb\n"], "a\n"),
        (["a\nb\n", "a\nx\nb\n", "a\nB\n"], "a\nx\nB\n"),
        (["a\nb\nc\nd\n", "A\nb\nC\nd\n", "A\nb\nc\nD\n"], "A\nb\nC\nD\n"),
        (["a\nb\n", "A\nB\n", "A\nb\n"], "A\nB\n"),
        (["a\r\nb", "a\r\nB", "a\r\nb\r\nc"], "a\r\nB\r\nc"),
        (["a\n", "A", "a\nb\n"], "A\nb\n"),
        (["a\nb", "a\nb\n", "A\nb"], "A\nb\n"),
        (["a\n", "\u{feff}a\n", "x\na\n"], "\u{feff}x\na\n"),
    ];
    for (versions, expected) in cases {
        assert_eq!(merged(versions, None), clean(expected), "{versions:?}");
    }
}

#[test]
fn overlaps_and_rival_insertions_conflict() {
    let cases = [
        (["a\nb\nc\n", "a\nx\nc\n", "a\ny\nc\n"], "a\n<<<<<<< here\nx\n=======\ny\n>>>>>>> there\nc\n"),
        (["a\n", "a\nx\n", "a\ny"], "a\n<<<<<<< here\nx\n=======\ny\n>>>>>>> there\n"),
        (["", "a\nx\n", "a\ny\n"], "a\n<<<<<<< here\nx\n=======\ny\n>>>>>>> there\n"),
        (["a\nb\n", "", "a\nx\nb\n"], "<<<<<<< here\n=======\na\nx\nb\n>>>>>>> there\n"),
    ];
    for (versions, marked) in cases {
        assert_eq!(merged(versions, None), Merge::Conflict { marked: Some(marked.to_owned()) });
    }
}

#[test]
fn a_preference_settles_only_the_conflicts() {
    let versions = ["a\nb\nc\nd\ne", "A\nb\nc\nd\nx", "a\nb\nC\nd\ny\n"];
    assert_eq!(merged(versions, Some(Prefer::Current)), clean("A\nb\nC\nd\nx"));
    assert_eq!(merged(versions, Some(Prefer::Incoming)), clean("A\nb\nC\nd\ny\n"));
}

#[test]
fn what_cannot_be_merged_by_lines_is_settled_whole() {
    assert_eq!(merged(["\0a", "\0b", "\0c"], None), Merge::Conflict { marked: None });
    assert_eq!(merged(["\0a", "\0b", "\0c"], Some(Prefer::Incoming)), clean("\0c"));
    let recoded: [&[u8]; 3] = [b"caf\xE9\nb\n", "café\nb\n".as_bytes(), b"caf\xE9\nb\xE9\n"];
    assert!(matches!(merged(recoded, None), Merge::Conflict { marked: Some(_) }));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn separate_changes_both_land_in_any_encoding(
        script in select(scripts()),
        changers in prop::collection::vec((0..3_usize, select(vec!["\n", "\r\n"])), 0..12),
    ) {
        let version = |sides: &[usize]| {
            let line = |(n, (side, end)): (usize, &(usize, &str))| format!("{n} {}{end}", sides.contains(side));
            script.odd_file(&changers.iter().enumerate().map(line).collect::<String>())
        };
        prop_assert_eq!(merged([version(&[]), version(&[1]), version(&[2])], None), clean(version(&[1, 2])));
    }

    #[test]
    fn the_laws_hold((base, one) in awkward_pair(), other in awkward_text()) {
        prop_assert_eq!(merged([&base, &one, &base], None), clean(&one));
        prop_assert_eq!(merged([&base, &one, &one], None), clean(&one));
        let preferred = merged([&base, &one, &other], Some(Prefer::Current));
        prop_assert!(matches!(preferred, Merge::Clean { .. }), "a preference settles every conflict");
        prop_assert_eq!(&preferred, &merged([&base, &other, &one], Some(Prefer::Incoming)));
        let plain = merged([&base, &one, &other], None);
        let is_marked = matches!(plain, Merge::Conflict { marked: Some(_) });
        prop_assert!(is_marked || plain == preferred);
    }

    #[test]
    fn independent_sides_merge_alike_either_way_round_and_bring_no_line_twice(
        lines in prop::collection::vec(prop::array::uniform2(select(vec!["=", "=", "=", "", "x", "=+", "+="])), 0..7),
    ) {
        // Each side keeps, drops or changes each line, and may add one. Both would add the same.
        let side = |side: usize| -> String {
            let piece = |n: usize, step: char| match step {
                '=' => format!("line {n}\n"),
                'x' => format!("line {n} by {side}\n"),
                _ => format!("before {n}\n"),
            };
            let pieces = lines.iter().enumerate().flat_map(|(n, steps)| {
                steps[side].char_indices().map(move |(at, step)| piece(n + usize::from(step == '+' && at > 0), step))
            });
            let mut pieces: Vec<String> = pieces.collect();
            pieces.dedup();
            pieces.concat()
        };
        let base: String = (0..lines.len()).map(|n| format!("line {n}\n")).collect();
        let one_way = merged_as(Sides::Independent, [&base, &side(0), &side(1)], None);
        let other_way = merged_as(Sides::Independent, [&base, &side(1), &side(0)], None);
        if let Merge::Clean { bytes, .. } = &one_way {
            prop_assert_eq!(&one_way, &other_way);
            let text = str::from_utf8(bytes).unwrap();
            prop_assert_eq!(text.lines().collect::<std::collections::BTreeSet<_>>().len(), text.lines().count());
        }
    }

    #[test]
    fn no_bytes_panic(
        bom in select(vec![&b""[..], b"\xFF\xFE", b"\xFE\xFF"]),
        bodies in prop::array::uniform3(prop::collection::vec(select(b"\0\n\n\ra\xE9".to_vec()), 0..9)),
    ) {
        merged(bodies.map(|body| [bom, &body].concat()), None);
    }
}
