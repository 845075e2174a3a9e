use super::*;
use crate::error::Result;
use crate::text::{Writing, detect};

fn bytes_for_write(existing: Option<&[u8]>, text: &str, append: bool) -> Result<Vec<u8>> {
    crate::text::bytes_for_write(existing, text, Writing { append, ..Writing::default() })
}

fn read(bytes: &[u8]) -> (String, String) {
    let form = detect(bytes, true).unwrap();
    let text = form.decode(bytes).into_owned();
    (text, form.name())
}

#[test]
fn every_script_is_known_and_loses_its_bom() {
    for script in scripts() {
        let text = format!("{}\r\n{}\n", "x = 1\n".repeat(5000), script.sentence);
        assert!(read(&script.file(&text)) == (text, script.encoding.name().to_lowercase()), "{script:?}");
    }
}

#[test]
fn stray_bytes_leave_utf8_what_it_is() {
    assert_eq!(read(b"caf\xC3\xA9 \xFF\xFE\n"), ("café \u{fffd}\u{fffd}\n".to_owned(), "utf-8".to_owned()));
}

#[test]
fn a_head_may_end_within_a_character() {
    assert_eq!(detect(b"abc\xE2\x82", false).unwrap().name(), "utf-8");
}

#[test]
fn legacy_text_may_hold_the_letters_of_a_signature() {
    for text in [&b"MZ;Mo\xE7ambique\n"[..], b"BMW;M\xFCnchen\n", b"caf\xE9 starts with %PDF here\n"] {
        assert!(detect(text, true).is_ok(), "{}", text.escape_ascii());
    }
}

#[test]
fn what_is_not_text_is_named() {
    let cases: [(&[u8], &str); 8] = [
        (PNG, "PNG"),
        (b"PK\x03\x04\0\0", "ZIP"),
        (b"\x7FELF\x02\x01\0", "ELF"),
        (b"%PDF-1.7\n", "PDF"),
        (b"h\0i\0", "UTF-16 with no BOM"),
        (b"\xFF\xFE\0\0h\0\0\0", "UTF-32"),
        (b"\0\x01\x02", "binary data"),
        (b"\x01\x9F\x02\xFE\x03\x11", "binary data"),
    ];
    for (bytes, kind) in cases {
        let error = detect(bytes, true).unwrap_err();
        assert_eq!(error.code, Code::NotText);
        assert_says(&error.message, kind);
    }
    assert!(detect(b"GIF89a is a format\n\x1b[0m", true).is_ok());
}

#[test]
fn a_write_keeps_the_encoding_and_the_bom() {
    for script in scripts() {
        let old = script.odd_file("old");
        assert_eq!(bytes_for_write(Some(&old), script.sentence, false).unwrap(), script.file(script.sentence));
        assert_eq!(bytes_for_write(Some(&old), "er", true).unwrap(), script.odd_file("older"));
    }
    assert_eq!(bytes_for_write(Some(b"\xEF\xBB\xBFa"), "\u{feff}b", false).unwrap(), b"\xEF\xBB\xBFb");
}

#[test]
fn a_write_is_utf8_where_there_was_no_text() {
    assert_eq!(bytes_for_write(None, "é", true).unwrap(), "é".as_bytes());
    assert_eq!(bytes_for_write(Some(PNG), "é", false).unwrap(), "é".as_bytes());
    assert_eq!(bytes_for_write(Some(PNG), "é", true).unwrap_err().code, Code::NotText);
}

#[test]
fn a_character_is_never_swapped_for_another() {
    let error = bytes_for_write(Some(b"caf\xE9"), "a 世", false).unwrap_err();
    assert_eq!(error.code, Code::Unencodable);
    assert_says(&error.message, "U+4E16");
    let japanese = SHIFT_JIS.encode("これは日本語の文章です").0;
    assert_eq!(bytes_for_write(Some(&japanese), "¥", true).unwrap_err().code, Code::Unencodable);
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_write_keeps_the_bytes_of_each_unchanged_line_whatever_was_guessed(
        lines in prop::collection::vec(prop::collection::vec(select(b"ab \x81\xA4\xC3\xA9\xE9\xFF".to_vec()), 0..8), 1..8),
        changed in any::<prop::sample::Index>(),
        ending in select(vec!["\n", "\r\n"]),
        adopts_endings: bool,
    ) {
        let file = |lines: &[Vec<u8>]| -> Vec<u8> {
            let numbered = lines.iter().enumerate().map(|(n, line)| [format!("{n} ").as_bytes(), line, ending.as_bytes()].concat());
            numbered.flatten().collect()
        };
        let changed = changed.index(lines.len());
        let old = file(&lines);
        let sent_ending = if adopts_endings { "\n" } else { ending };
        let edit = |(n, line): (usize, &str)| if n == changed { format!("{n} new") } else { line.to_owned() };
        let text: String = read(&old).0.lines().enumerate().map(|line| edit(line) + sent_ending).collect();
        let mut expected = lines;
        expected[changed] = b"new".to_vec();
        let written = crate::text::bytes_for_write(Some(&old), &text, Writing { adopts_endings, ..Writing::default() });
        prop_assert_eq!(written.unwrap(), file(&expected));
    }
}
