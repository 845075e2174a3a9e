use std::io::{Read, repeat};

use super::*;
use crate::task::Task;
use crate::text::{Excerpt, Next, Range, excerpt, stream_excerpt};

fn lines(offset: usize, limit: usize) -> Range {
    Range::Lines { offset, limit: Some(limit) }
}

fn chars(offset: usize, limit: usize) -> Range {
    Range::Chars { offset, limit: Some(limit) }
}

fn stream(reader: impl Read, range: Range, max_chars: Option<usize>) -> Excerpt {
    stream_excerpt(reader, &range, None, max_chars, &Task::default()).unwrap()
}

#[test]
fn ranges_and_their_line_numbers() {
    let cases = [
        ("", Range::Whole, "", (1, 0, 0), None),
        ("a\n", Range::Whole, "a\n", (1, 1, 1), None),
        ("a\r\nb\r\nc", lines(2, 1), "b\r\n", (2, 2, 3), Some(Next::Offset(3))),
        ("a\nb\n", lines(2, 1), "b\n", (2, 2, 2), None),
        ("a\nb\n", lines(9, usize::MAX), "", (9, 8, 2), None),
        ("a\nbc\nd", chars(3, 2), "c\n", (2, 2, 3), Some(Next::OffsetChars(5))),
        ("a\nb", chars(usize::MAX, 1), "", (3, 2, 2), None),
        ("a😀b", chars(0, 2), "a", (1, 1, 1), Some(Next::OffsetChars(1))),
        ("a😀b", chars(1, 1), "😀", (1, 1, 1), Some(Next::OffsetChars(3))),
        ("a😀b", chars(2, 3), "😀b", (1, 1, 1), None),
    ];
    for (text, range, content, numbers, next) in cases {
        let got = excerpt(text.as_bytes(), &range, None).unwrap();
        let got_numbers = (got.from_line, got.to_line, got.total_lines.unwrap());
        assert_eq!((&*got.content, got_numbers, got.next), (content, numbers, next), "{text:?} {range:?}");
    }
}

#[test]
fn an_endless_stream_is_read_no_further_than_needed() {
    let got = stream(repeat(b'\n'), lines(1_000_000, 2), None);
    assert_eq!((&*got.content, got.total_lines, got.from_char), ("\n\n", None, 999_999));
    let got = stream(b"a\n".chain(repeat(b'x')), lines(2, 1), Some(3));
    assert_eq!((&*got.content, got.next), ("xxx", Some(Next::OffsetChars(5))));
}

#[test]
fn a_stream_can_be_aborted() {
    let task = Task::default();
    task.abort();
    assert_eq!(stream_excerpt(repeat(b'x'), &Range::Whole, None, None, &task).unwrap_err().code, Code::Aborted);
}

#[test]
fn a_stream_learns_its_encoding_late() {
    let bytes = [&[b'x'; 300_000][..], b"\ncaf\xE9\n"].concat();
    let got = stream(&bytes[..], lines(2, 1), None);
    assert_eq!((&*got.content, &*got.encoding), ("café\n", "windows-1252"));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn streaming_equals_reading_in_memory(
        script in select(scripts()),
        (shift, count) in (0..7_usize, 0..6000_usize),
        range in prop_oneof![
            Just(Range::Whole),
            (1..7000_usize, 0..7000_usize).prop_map(|(offset, limit)| lines(offset, limit)),
            (0..150_000_usize, 0..150_000_usize).prop_map(|(offset, limit)| chars(offset, limit)),
        ],
    ) {
        let bytes = script.file(&("x".repeat(shift) + &format!("{}\r\n", script.sentence).repeat(count)));
        let mut expected = excerpt(&bytes, &range, None).unwrap();
        let streamed = stream(&bytes[..], range, None);
        if streamed.next.is_some() && streamed.total_lines.is_none() {
            expected.total_lines = None;
        }
        prop_assert!(streamed == expected);
    }

    #[test]
    fn pages_add_up_to_the_text(text in awkward_text(), size in 1..6_usize) {
        let text = format!(".{text}");
let mut pages = String::new();
let mut range = Some(lines(1, 2));
        while let Some(page) = range.map(|range| stream(text.as_bytes(), range, Some(size))) {
            prop_assert_eq!(page.from_char, pages.encode_utf16().count());
            pages += &page.content;
            range = page.next.map(|next| match next {
                Next::Offset(offset) => lines(offset, 2),
                Next::OffsetChars(offset) => Range::Chars { offset, limit: None },
            });
        }
        prop_assert_eq!(pages, text);
    }
}
