use std::io::{self, Read};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::grep::Sizes;
use super::options::MAX_PATTERN_BYTES;
use super::*;
use crate::error::Code;
use crate::task::Task;
use crate::testing::seeded;

const ALL: Window = Window { after_line: 0, limit: usize::MAX, max_weight: usize::MAX };
const PLAIN: MatchOptions = MatchOptions {
    literal: false,
    ignore_case: false,
    multiline: false,
    context_before: 0,
    context_after: 0,
    max_per_file: None,
    encoding: None,
    trusts_encoding: false,
};
const MULTILINE: MatchOptions = MatchOptions { multiline: true, ..PLAIN };

fn search(mut worker: GrepWorker, content: &[u8], window: Window) -> Vec<LineMatch> {
    worker.search(content, content.len() as u64, window, &Task::default()).unwrap()
}

fn grep(pattern: &str, options: MatchOptions, content: impl AsRef<[u8]>) -> Vec<LineMatch> {
    search(Grep::new(pattern, options).unwrap().worker(), content.as_ref(), ALL)
}

/// Each match as `line:column:text`.
fn found(pattern: &str, options: MatchOptions, content: impl AsRef<[u8]>) -> Vec<String> {
    grep(pattern, options, content).iter().map(|hit| format!("{}:{}:{}", hit.line, hit.column, hit.text)).collect()
}

#[test]
fn a_glob_drops_a_leading_dot_and_refuses_bad_patterns() {
    let glob = Glob::new("./app/[id]/*.tsx").unwrap();
    assert!(glob.is_match("app/[id]/page.tsx") && glob.may_match_beneath("app/[id]") && !glob.may_match_beneath("lib"));
    for pattern in ["", "./", "a[", "{a"] {
        assert_eq!(Glob::new(pattern).unwrap_err().code, Code::InvalidArgument);
    }
    let error = Glob::new(&"a".repeat(MAX_PATTERN_BYTES + 1)).unwrap_err();
    assert!(error.code == Code::TooLarge && error.message.contains("64 KiB"));
}

#[test]
fn refusals_say_why() {
    let too_long = "a".repeat(MAX_PATTERN_BYTES + 1);
    for (pattern, code, words) in [
        ("a(?=b)", Code::InvalidArgument, "look-around"),
        ("(?<!a)b", Code::InvalidArgument, "look-around"),
        (r"(a)\1", Code::InvalidArgument, "back-references"),
        (r"(?<n>a)\k<n>", Code::InvalidArgument, "back-references"),
        ("a)(b", Code::InvalidArgument, "set literal"),
        (r"\p{Nope}", Code::InvalidArgument, "property"),
        (r"a\nb", Code::InvalidArgument, "Set multiline"),
        ("((a{1000}){1000}){1000}", Code::TooLarge, "32 MiB"),
        (&r"[\w]".repeat(1001), Code::TooLarge, "large classes"),
        (&r"(?i)[\s\S]".repeat(101), Code::TooLarge, "large classes"),
        (&too_long, Code::TooLarge, "64 KiB"),
    ] {
        let error = Grep::new(pattern, PLAIN).err().unwrap();
        assert!(error.code == code && error.message.contains(words), "{error}");
    }
    assert!(Grep::new("a", MatchOptions { context_before: 1001, ..PLAIN }).is_err());
}

#[test]
fn the_sieve_sees_a_match_at_the_end_of_any_line() {
    let filler = "-\n".repeat(5000);
    for pattern in [r"\d{2}", r"\d$", r"^\d+\z"] {
        for ending in ["", "\n", "\n-"] {
            assert_eq!(found(pattern, PLAIN, format!("{filler}12{ending}")).len(), 1, "{pattern} {ending:?}");
        }
    }
}

#[test]
fn a_pattern_with_more_states_than_the_sieve_holds_finds_its_line() {
    let text = format!("{}{}.\n", "-\n".repeat(5000), "1a11aa1aaa11");
    assert_eq!(found(r"\d\w{11}[.]", PLAIN, text), ["5001:0:1a11aa1aaa11."]);
}

#[test]
fn one_match_a_line_with_utf16_columns() {
    assert_eq!(found("a", PLAIN, "a a\nb\né😀a"), ["1:0:a a", "3:3:é😀a"]);
    assert_eq!(found("^$", PLAIN, "a\n\nb\n"), ["2:0:"]);
    assert_eq!(found(r"\Ab\z", PLAIN, "a\nb\nc"), ["2:0:b"]);
    assert_eq!(found(r"\bb\b", PLAIN, "éb\né b"), ["2:2:é b"]);
    assert_eq!(found("(?x) (?<n>a) \\  b # comment", PLAIN, "a b"), ["1:0:a b"]);
    assert!(found("", PLAIN, "").is_empty());
    assert_eq!(found("É.(", MatchOptions { literal: true, ignore_case: true, ..PLAIN }, "éx(\né.("), ["2:0:é.("]);
}

#[test]
fn crlf_is_one_line_ending_unless_the_pattern_names_cr() {
    assert_eq!(found("a$", PLAIN, "a\r\nab\r\n"), ["1:0:a"]);
    assert_eq!(found(r"\s$", PLAIN, "a\r\nb \r\n"), ["2:1:b "]);
    assert_eq!(found(r"a\nb", MULTILINE, "a\r\nb\r\n"), ["1:0:a\nb"]);
    assert_eq!(found(r"a\r?\nb$", MULTILINE, "a\r\nb\r\n"), ["1:0:a\nb"]);
    assert_eq!(found(r"\r$", PLAIN, "a\nb\r\n"), ["2:1:b"]);
}

#[test]
fn every_text_encoding_is_searched_and_binary_is_not() {
    assert_eq!(found("^hi", PLAIN, b"\xFF\xFEh\0i\0"), ["1:0:hi"]);
    assert_eq!(found("^hi", PLAIN, b"\xFE\xFF\0h\0i"), ["1:0:hi"]);
    assert_eq!(found("^hi", PLAIN, b"\xEF\xBB\xBFhi"), ["1:0:hi"]);
    let french = b"un caf\xE9 tr\xE8s l\xE9ger\nd\xE9j\xE0 servi";
    assert_eq!(found("café", PLAIN, french), ["1:3:un café très léger"]);
    assert_eq!(found("servi", PLAIN, french), ["2:5:déjà servi"]);
    let late = [&b"plain\n".repeat(200_000)[..], french].concat();
    assert_eq!(found("café", PLAIN, late), ["200001:3:un café très léger"]);
    assert!(found("hi", PLAIN, b"hi\0\0\x01\x02\0").is_empty());
}

#[test]
fn each_match_has_its_own_context() {
    let hits =
        grep("x", MatchOptions { context_before: 2, context_after: 1, ..PLAIN }, "x1\r\nx2\r\na\r\nb\r\nx3\r\nc");
    let context: Vec<_> = hits.iter().map(|hit| serde_json::json!([hit.before, hit.after]).to_string()).collect();
    assert_eq!(context, [r#"[[],["x2"]]"#, r#"[["x1"],["a"]]"#, r#"[["a","b"],["c"]]"#]);
    assert_eq!(serde_json::to_string(&grep("x", PLAIN, "x")).unwrap(), r#"[{"line":1,"column":0,"text":"x"}]"#);
}

#[test]
fn a_multiline_match_is_reported_at_its_first_line() {
    let hits = grep(r"b\nc\n", MatchOptions { context_after: 1, ..MULTILINE }, "ab\nc\nd\n");
    assert_eq!((hits[0].line, hits[0].column, hits[0].text.as_str()), (1, 1, "ab\nc"));
    assert_eq!(hits[0].after, Some(vec!["d".into()]));
    assert_eq!(found(r"a\nb", MULTILINE, "a\nba\nb"), ["1:0:a\nba", "2:1:ba\nb"]);
}

#[test]
fn long_lines_are_clipped_around_the_match() {
    let clip = |before: String, after: String| grep("xx", PLAIN, format!("{before}xx{after}\n")).remove(0);
    let middle = clip("a".repeat(5000), "b".repeat(5000));
    assert_eq!((middle.column, middle.clipped), (5000, true));
    assert_eq!(middle.text, format!("{}xx{}", "a".repeat(999), "b".repeat(999)));
    assert_eq!(clip("😀".repeat(5000), "b".into()).text, format!("{}xxb", "😀".repeat(998)));
    assert_eq!(clip(String::new(), "語".repeat(5000)).text, format!("xx{}", "語".repeat(1998)));
    assert!(!clip("é".repeat(1998), String::new()).clipped);
}

#[test]
fn a_line_longer_than_the_buffer_is_searched_in_spans() {
    let sizes = Sizes { chunk: 4096, span: 32_768, overlap: clip::REACH };
    let content = format!("{}needle{}needle\nlast\n", "é".repeat(100_000), "b".repeat(100_000));
    for multiline in [false, true] {
        let options = MatchOptions { multiline, context_before: 1, context_after: 1, ..PLAIN };
        let spans = |pattern| search(Grep::new(pattern, options).unwrap().worker_with(sizes), content.as_bytes(), ALL);
        for pattern in ["needle", "needle$", "last", "^b", "b$", "é$"] {
            assert_eq!(spans(pattern), grep(pattern, options, &content), "{pattern}");
        }
        assert_eq!(spans("needle")[0].column, 100_000);
        assert_eq!(spans("last")[0].before, Some(vec!["é".repeat(2000)]));
    }
}

/// Calls a function before each read.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut()> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1();
        self.0.read(buffer)
    }
}

#[test]
fn a_small_file_costs_one_read_and_a_wrong_size_loses_nothing() {
    let mut worker = Grep::new("b", PLAIN).unwrap().worker();
    for (size, expected_reads) in [(3, 1), (0, 2), (2, 2), (9, 2)] {
        let mut reads = 0;
        let hits = worker.search(Watched(&b"a\nb"[..], || reads += 1), size, ALL, &Task::default()).unwrap();
        assert_eq!((hits.len(), reads), (1, expected_reads));
    }
}

#[test]
fn an_endless_file_ends_at_the_limit_or_on_abort() {
    let task = Task::default();
    let mut worker = Grep::new("^$", PLAIN).unwrap().worker();
    assert_eq!(
        worker.search(io::repeat(b'\n'), 0, Window { after_line: 5, limit: 1, ..ALL }, &task).unwrap()[0].line,
        6
    );
    let error = worker.search(Watched(io::repeat(b'a'), || task.abort()), 0, ALL, &task).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::Interrupted);
}

fn texts() -> impl Strategy<Value = String> {
    vec(select(&["a", "b", "ab", " ", "é", "😀", "\n", "\n", "\r\n"]), 0..60).prop_map(|pieces| pieces.concat())
}

fn options(multiline: bool) -> impl Strategy<Value = MatchOptions> {
    (0..3usize, 0..3usize, prop::option::of(0..5usize)).prop_map(
        move |(context_before, context_after, max_per_file)| MatchOptions {
            multiline,
            context_before,
            context_after,
            max_per_file,
            ..PLAIN
        },
    )
}

fn windows() -> impl Strategy<Value = Window> {
    (0..6u64, 0..9usize).prop_map(|(after_line, limit)| Window { after_line, limit, ..ALL })
}

/// Grep done the plain way, a line at a time with the whole text in memory.
fn line_by_line(pattern: &str, options: MatchOptions, text: &str) -> Vec<LineMatch> {
    use grep_matcher::Matcher;
    let regex = grep_regex::RegexMatcher::new(pattern).unwrap();
    let lines: Vec<String> = text.lines().map(String::from).collect();
    let hits = lines.iter().enumerate().filter_map(|(index, line)| {
        let start = regex.find(line.as_bytes()).unwrap()?.start();
        let before = &lines[index.saturating_sub(options.context_before)..index];
        let after = &lines[index + 1..lines.len().min(index + 1 + options.context_after)];
        Some(LineMatch {
            line: index as u64 + 1,
            column: line[..start].encode_utf16().count(),
            text: line.clone(),
            clipped: false,
            before: (options.context_before > 0).then(|| before.to_vec()),
            after: (options.context_after > 0).then(|| after.to_vec()),
        })
    });
    hits.take(options.max_per_file.unwrap_or(usize::MAX)).collect()
}

fn page(all: Vec<LineMatch>, window: Window) -> Vec<LineMatch> {
    all.into_iter().filter(|hit| hit.line > window.after_line).take(window.limit).collect()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn chunks_and_encodings_change_nothing(
        pattern in select(&["a", "", "^$", "$", "^b", "a$", r"\s$", "é.", r"\ba\b", r"\Aa|b\z", "[^a]b", "b*$"]),
        (text, options, window) in (texts(), options(false), windows()),
        chunk in 4..200usize,
        utf16 in any::<bool>(),
    ) {
        let full = format!("\u{feff}{text}");
        let bytes = if utf16 { full.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { full.into_bytes() };
        let expected = page(line_by_line(pattern, options, &text), window);
        let grep = Grep::new(pattern, options).unwrap();
        prop_assert_eq!(&search(grep.worker(), text.as_bytes(), window), &expected);
        prop_assert_eq!(&search(grep.worker_with(Sizes { chunk, span: 200, overlap: 100 }), &bytes, window), &expected);
    }

    #[test]
    fn a_glob_turns_away_only_what_does_not_match(
        pattern in r"([ab.é_/-]|\*|\*\*|\?|\[a\.?\]|\{a,b\.?\}|\\[ab*.]){1,5}",
        paths in vec("[ab.é*]{1,3}(/[ab.é]{1,2})?", 50),
    ) {
        let Ok(glob) = Glob::new(&pattern) else { return Ok(()) };
        for path in paths {
            prop_assert!(glob.may_end(&path) || !glob.is_match(&path), "{}", path);
        }
    }

    #[test]
    fn spans_and_pages_change_no_multiline_match(
        pattern in select(&[r"a\nb", r"\n\n", "^$", r"\s{2}b", r"(?s)a.{3}", r"b\n", r"\Aa", r"a\z", r"\r\n."]),
        (texts, options, window) in (vec(texts(), 1..6), options(true), windows()),
        chunk in 4..50usize,
    ) {
        let text = texts.join("\n");
        let worker = Grep::new(pattern, options).unwrap().worker_with(Sizes { chunk, span: 150, overlap: 120 });
        let in_spans = search(worker, format!("\u{feff}{text}").as_bytes(), window);
        prop_assert_eq!(in_spans, page(grep(pattern, options, &text), window));
    }

    #[test]
    fn no_bytes_panic(
        pattern in select(&[r"(?-u:[\x80-\xBF])", r"(?-u:\B)", "(?s).*", r"\r", r"\r\n"]),
        pieces in vec((select(vec![&b"a"[..], b"\r", b"\n", b"\xF0\x9F\x98\x80", b"\xE9"]), 1..1500usize), 0..5),
    ) {
        let bytes: Vec<u8> = pieces.iter().flat_map(|(piece, count)| piece.repeat(*count)).collect();
        let grep = Grep::new(pattern, MatchOptions { context_before: 1, context_after: 1, ..MULTILINE }).unwrap();
        let worker = grep.worker_with(Sizes { chunk: 501, span: 1000, overlap: 100 });
        for hit in search(worker, &bytes, Window { limit: 3, ..ALL }) {
            prop_assert!(hit.text.encode_utf16().count() <= 2000);
        }
    }
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn the_sieve_loses_no_line(
        parts in vec(select(&[r"\w", r"\s+", r"\d{2}", "[a-c]{3,9}", "[^a-]", "^", "$", r"\b", r"\A", r"\z", " ", "|"]), 1..5),
        lines in vec(("[abcd12 ]{0,12}|é1|", 0..1500usize), 1..5),
        filler in select(&["-\n", "--------\n", "- -\n"]),
    ) {
        let pattern = parts.concat();
        // The filler spreads the lines over blocks and lanes, and leaves the last one unended.
        let text = lines.iter().map(|(line, gap)| filler.repeat(*gap) + line).collect::<Vec<_>>().join("\n");
        let numbers = |hits: Vec<LineMatch>| hits.iter().map(|hit| hit.line).collect::<Vec<_>>();
        prop_assert_eq!(numbers(grep(&pattern, PLAIN, &text)), numbers(line_by_line(&pattern, PLAIN, &text)));
    }
}
