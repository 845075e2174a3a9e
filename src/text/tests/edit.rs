use super::*;
use crate::text::document::{Document, Splice};
use crate::text::encoding::Form;
use crate::text::find::{Needle, find_all};
use crate::text::{Count, EditedText, TextEdit, apply_edits};

const ONCE: Count = Count::Exactly(1);

fn edit(bytes: impl AsRef<[u8]>, old: &str, new: &str, count: Count) -> Result<EditedText, Vec<Problem>> {
    apply_edits(bytes.as_ref(), &[TextEdit { index: 0, old, new, count }], None, u64::MAX, &Default::default())
}

fn edit_each(text: &str, pairs: &[(&str, &str)]) -> Result<EditedText, Vec<Problem>> {
    let edits = pairs.iter().enumerate().map(|(index, &(old, new))| TextEdit { index, old, new, count: ONCE });
    apply_edits(text.as_bytes(), &edits.collect::<Vec<_>>(), None, u64::MAX, &Default::default())
}

#[test]
fn bytes_outside_the_edit_stay() {
    let cases: [(&[u8], &str, &str, &[u8]); 6] = [
        (b"x=1\ncaf\xE9", "x=1", "x=é", b"x=\xE9\ncaf\xE9"),
        (b"\xEF\xBB\xBFab", "a", "$&", b"\xEF\xBB\xBF$&b"),
        (b"\xFF\xFEh\0i\0", "i", "o", b"\xFF\xFEh\0o\0"),
        (b"\xFF\xFEh\0\0\xD8i\0!", "i", "o", b"\xFF\xFEh\0\0\xD8o\0!"),
        (b"\xC3\xA9 \xFF a", "a", "b", b"\xC3\xA9 \xFF b"),
        (b"\xC3\xA9 \xFF a", "\u{fffd} a", "\u{fffd} b", b"\xC3\xA9 \xFF b"),
    ];
    for (bytes, old, new, expected) in cases {
        assert_eq!(edit(bytes, old, new, ONCE).unwrap().bytes, expected);
    }
}

#[test]
fn a_trail_byte_is_not_the_ascii_it_looks_like() {
    let file = |separator: &str| SHIFT_JIS.encode(&format!("これはソースの表示です{separator}")).0.into_owned();
    assert_eq!(edit(file("\\"), "\\", "/", ONCE).unwrap().bytes, file("/"));
}

#[test]
fn new_lines_take_the_ending_of_their_place() {
    let cases = [
        ("a\r\nb\r\n", "a\nb", "a\nc", "a\r\nc\r\n"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\r\nb\nc\r\n", "b", "b\nb", "a\r\nb\nb\nc\r\n"),
        ("a\r\nb\nc", "a\nb\nc", "x\ny\nz", "x\r\ny\nz"),
        ("a\r\nb\n", "a\n", "a\nx\n", "a\r\nx\r\nb\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\r\nb\r\n", "a\r", "a", "a\nb\r\n"),
        ("a", "a", "a\r\nb", "a\r\nb"),
    ];
    for (text, old, new, expected) in cases {
        assert_eq!(str::from_utf8(&edit(text, old, new, ONCE).unwrap().bytes), Ok(expected));
    }
}

#[test]
fn matches_are_counted() {
    assert_eq!(edit("a a a", "a", "b", Count::Exactly(3)).unwrap().replacements, 3);
    assert_eq!(edit("aaa", "aa", "b", Count::All).unwrap().bytes, b"ba");
    let refusals = [
        ("aa", ONCE, Code::AmbiguousMatch),
        ("aa", Count::Exactly(2), Code::OverlappingEdits),
        ("a", Count::Exactly(4), Code::AmbiguousMatch),
        ("a", Count::Exactly(0), Code::InvalidArgument),
        ("b", Count::All, Code::NoMatch),
    ];
    for (old, count, code) in refusals {
        assert_eq!(codes(&edit("aaa", old, "x", count).unwrap_err()), [(0, code)]);
    }
    assert_says(&edit("x\ny\nx\r\n", "x\n", "", ONCE).unwrap_err()[0].message, "lines 1, 3");
}

#[test]
fn quotes_are_overlooked_only_after_no_exact_match() {
    let loose = edit("say “hi”\r\nit's", "\"hi\"\nit’s", "bye", ONCE).unwrap();
    assert_eq!((&*loose.bytes, loose.note.is_some()), (&b"say bye"[..], true));
    let exact = edit("“a” \"a\"", "\"a\"", "b", ONCE).unwrap();
    assert_eq!((&*exact.bytes, exact.note), ("“a” b".as_bytes(), None));
}

#[test]
fn a_miss_shows_the_nearest_passage() {
    let text = "fn one() {\n    first();\n}\nfn two() {\n\tlet total = sum(2);\n}\n";
    let problems = edit(text, "fn two() {\n    let total = sum(3);", "", ONCE).unwrap_err();
    assert_says(&problems[0].message, "line 4:\n4: fn two() {\n5: \tlet total = sum(2);");
}

#[test]
fn a_batch_is_matched_against_the_original_and_lists_every_problem() {
    assert_eq!(edit_each("ab", &[("b", "a"), ("a", "b")]).unwrap().bytes, b"ba");
    let problems = edit_each("abc dd", &[("bc", ""), ("z", ""), ("ab", ""), ("d", ""), ("", "x")]).unwrap_err();
    let expected = [Code::NoMatch, Code::OverlappingEdits, Code::AmbiguousMatch, Code::InvalidArgument];
    assert_eq!(codes(&problems), (1..).zip(expected).collect::<Vec<_>>());
    assert_eq!(codes(&edit(b"caf\xE9", "caf", "世", ONCE).unwrap_err()), [(0, Code::Unencodable)]);
    assert_eq!(codes(&edit(PNG, "PNG", "", ONCE).unwrap_err()), [(0, Code::NotText)]);
}

#[test]
fn ten_thousand_edits_land() {
    let lines = |value: usize| (0..10_000).map(|n| format!("let v{n} = {value};\n")).collect::<Vec<_>>();
    let old = lines(0);
    let new = lines(1);
    let pairs: Vec<(&str, &str)> = old.iter().zip(&new).map(|(old, new)| (&**old, &**new)).collect();
    assert!(edit_each(&old.concat(), &pairs).unwrap().bytes == new.concat().as_bytes());
    assert_eq!(edit_each(&lines(2).concat(), &pairs).unwrap_err().len(), 10_000);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn an_edit_changes_only_its_span(
        script in select(scripts()),
        (before, after) in ("[ab\r\n]{0,40}", "[ab\r\n]{0,40}"),
        ending in select(vec!["\n", "\r\n"]),
    ) {
        let file = |middle: &str| script.odd_file(&format!("{before}{}{after}", middle.replace('\n', ending)));
        let new = format!("(\n{}\n)", script.sentence);
        prop_assert_eq!(edit(file("<x\ny>"), "<x\ny>", &new, ONCE).unwrap().bytes, file(&new));
    }

    #[test]
    fn offsets_are_found_in_any_malformed_bytes(
        encoding in select(vec![UTF_8, UTF_16LE, UTF_16BE, SHIFT_JIS, GBK, EUC_KR, encoding_rs::EUC_JP]),
        bytes in prop::collection::vec(select(b"a0\\\n\x81\x8F\xA4\xD8\xDC\xE3\xF0\xFF".to_vec()), 0..80),
        place in any::<prop::sample::Index>(),
    ) {
        let form = Form::without_bom(encoding);
        let document = Document::new(&bytes, form);
        let at = document.text.floor_char_boundary(place.index(document.text.len() + 1));
        let cut = |span| document.splice(&[Splice { index: 0, span, text: "".into() }]).unwrap();
let head = cut(at..document.text.len());
let tail = cut(0..at);
        prop_assert_eq!(form.decode(&tail), &document.text[at..]);
        prop_assert_eq!([head, tail].concat(), bytes.clone());
    }

    #[test]
    fn the_hashed_search_finds_what_the_plain_one_does(
        text in "[abé]{0,60}",
        wanted in prop::collection::vec(("[abé]{3,4}", 1..5_usize, any::<bool>()), 80),
    ) {
        let needle = |at: usize| Needle { text: &wanted[at].0, limit: wanted[at].1, overlapping: wanted[at].2 };
        let one_by_one: Vec<_> = (0..wanted.len()).flat_map(|at| find_all(&text, &[needle(at)], &Default::default()).unwrap()).collect();
        prop_assert_eq!(find_all(&text, &(0..wanted.len()).map(needle).collect::<Vec<_>>(), &Default::default()).unwrap(), one_by_one);
    }

    #[test]
    fn no_edit_panics(text in awkward_text(), old in "[ab\r\n é'’]{0,3}", new in "[a\r\n]{0,3}") {
        let _ = edit(&text, &old, &new, Count::All);
        let _ = edit(&text, &old, &new, Count::Exactly(2));
    }
}
