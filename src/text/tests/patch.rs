use super::*;
use crate::text::parse_patch;

fn apply(text: &str, patch: &str) -> Result<String, Vec<(usize, Code)>> {
    let outcome = parse_patch(patch).unwrap()[0].apply(text.as_bytes(), &Default::default());
    outcome.map(|edited| String::from_utf8(edited.bytes).unwrap()).map_err(|problems| codes(&problems))
}

fn unified(hunks: &str) -> String {
    format!("--- a/f\n+++ b/f\n{hunks}")
}

fn envelope(hunks: &str) -> String {
    format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch\n")
}

#[track_caller]
fn assert_gives(text: &str, patch: &str, expected: &str) {
    assert_eq!(apply(text, patch).as_deref(), Ok(expected), "{patch}");
}

/// Such as "old > new (1)", with "-" for no file and "+" for a copy.
fn summary(patch: &str) -> Vec<String> {
    let files = parse_patch(patch).unwrap().into_iter();
    let summaries = files.map(|file| {
        let [from, to] = [&file.from, &file.to].map(|name| name.as_deref().unwrap_or("-"));
        let mode = file.mode.map(|mode| format!(" {mode:o}")).unwrap_or_default();
        format!("{from} {} {to} ({}){mode}", if file.copy { '+' } else { '>' }, file.hunk_count())
    });
    summaries.collect()
}

#[test]
fn gits_headers_are_read() {
    let patch = "Subject: x\n---\n f | 1 +\n\n\
        diff --git a/new b/new\nnew file mode 100755\nindex 0..1\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+x\n\
        diff --git a/gone b/gone\ndeleted file mode 100644\nBinary files a/gone and /dev/null differ\n\
        diff --git a/o ld b/n ew\nsimilarity index 100%\nrename from o ld\nrename to n ew\n\
        diff --git a/x \"b/\\303\\251\"\ncopy from x\ncopy to \"\\303\\251\"\n\
        diff --git b/y b/y\n--- /dev/null\n+++ b/y\n@@ -0,0 +1 @@\n+x\n\
        diff --git a/m b/m\nold mode 100644\nnew mode 100755\n-- \n2.47.3\n";
    let expected =
        ["- > new (1) 100755", "gone > - (0)", "o ld > n ew (0)", "x + é (0)", "- > b/y (1)", "m > m (0) 100755"];
    assert_eq!(summary(patch), expected);
}

#[test]
fn plain_headers_are_read_whatever_the_counts() {
    let patch = "--- a/x\t2020-01-01\n+++ a/x\t2020-01-02\n@@ -1,2 +1,2 @@\n-a\n+b\n\
        --- y.orig\n+++ y\n@@\n-a\n\n--- a/z\n+++ /dev/null\n@@ @@\n-a\n";
    assert_eq!(summary(patch), ["a/x > a/x (1)", "y > y (1)", "z > - (1)"]);
}

#[test]
fn the_envelope_is_read() {
    let patch = "*** Begin Patch\n*** Add File: a/new\n+x\n\n+y\n\n*** Delete File: gone\n*** Update File: old\n\
        *** Move to: moved\n@@ fn f\n-a\n@@\n+b\n*** End of File\n*** End Patch";
    assert_eq!(summary(patch), ["- > a/new (1)", "gone > - (0)", "old > moved (2)"]);
    assert_gives("", patch, "x\n\ny\n");
}

#[test]
fn wrappings_come_off() {
    for patch in [unified("@@ -7,9 +7,9 @@\n a\n\n-b\n+c\n"), envelope(" a\n\n-b\n+c\n")] {
        let wrapped = [
            format!("Here:\n```diff\n{patch}```\n\n- done\n"),
            format!("apply_patch <<'EOF'\n{patch}EOF\n"),
            format!("\n{patch}\n\n"),
            patch.replace('\n', "\r\n"),
            patch.trim_end().to_owned(),
        ];
        wrapped.iter().for_each(|patch| assert_gives("a\n\nb\n", patch, "a\n\nc\n"));
    }
    assert_gives("a\n", &unified("@@ -1 +1 @@\n-a\n+b\n-- \n2.47.3\n"), "b\n");
}

#[test]
fn a_malformed_patch_names_its_line() {
    let cases = [
        (String::new(), "line 1"),
        ("@@ -1 +1 @@\n-a\n".to_owned(), "Line 1"),
        (unified(""), "Line 1"),
        (unified("@@\n"), "Line 3"),
        (unified("@@\n-a\nb\n+c\n"), "Line 5"),
        (unified("@@\n-a\n```\n+c\n"), "Line 5"),
        (unified("@@ -1 +1 @@\n-a\n+b\nc\n\n+d\n"), "Line 6"),
        ("diff --git a/f b/f\nGIT binary patch\n".to_owned(), "Line 2"),
        ("diff --git a/f b/f\nnew file mode 160000\n".to_owned(), "Line 2"),
        (envelope(""), "Line 2"),
        (envelope("-a\nb\n"), "Line 4"),
        ("*** Begin Patch\n*** Add File: f\n+a\n".to_owned(), "Line 1"),
        ("*** Begin Patch\n*** Add File: f\na\n*** End Patch".to_owned(), "Line 3"),
        ("*** Delete File: f\n".to_owned(), "Line 1"),
    ];
    for (patch, line) in cases {
        let error = parse_patch(&patch).unwrap_err();
        assert_eq!(error.code, Code::InvalidArgument);
        assert_says(&error.message, line);
    }
}

#[test]
fn several_fits_are_settled_only_by_what_the_hunk_says() {
    let text = "x\ny\nx\n";
    assert_gives(text, &unified("@@ -3 +3 @@\n-x\n+z\n"), "x\ny\nz\n");
    assert_gives(text, &envelope("-x\n+z\n*** End of File\n"), "x\ny\nz\n");
    assert_gives(text, &envelope("@@ y\n-x\n+z\n"), "x\ny\nz\n");
    for patch in [unified("@@ -2 +2 @@\n-x\n+z\n"), envelope("-x\n+z\n")] {
        assert_eq!(apply(text, &patch), Err(vec![(0, Code::AmbiguousMatch)]));
    }
    assert_eq!(apply(text, &envelope("@@ absent\n-x\n+z\n")), Err(vec![(0, Code::NoMatch)]));
}

#[test]
fn an_anchor_means_its_own_section() {
    let classes = |values: [u8; 3]| {
        let [one, two, three] = values;
        format!("class A:\n def f():\n  {one}\n def g():\n  {two}\nclass B:\n def f():\n  {three}\n")
    };
    let text = classes([0, 0, 0]);
    assert_gives(&text, &envelope("@@ def g\n-  0\n+  1\n"), &classes([0, 1, 0]));
    assert_gives(&text, &envelope("@@ class A:\n@@  def f():\n-  0\n+  1\n"), &classes([1, 0, 0]));
    assert_gives(&text, &unified("@@ -90 +90 @@ class B:\n-  0\n+  1\n"), &classes([0, 0, 1]));
    for anchor in ["class A:", "def f():"] {
        assert_eq!(apply(&text, &envelope(&format!("@@ {anchor}\n-  0\n"))), Err(vec![(0, Code::AmbiguousMatch)]));
    }
    assert_eq!(apply(&classes([1, 0, 0]), &envelope("@@ class B:\n-  1\n")), Err(vec![(0, Code::NoMatch)]));
    assert_gives("[a]\nx\n[b]\nx\n", &envelope("@@ [a]\n-x\n"), "[a]\n[b]\nx\n");
}

#[test]
fn a_hunk_with_no_context_goes_where_it_says_or_last() {
    assert_gives("a\nb\n", &unified("@@ -1,0 +2 @@\n+x\n"), "a\nx\nb\n");
    assert_gives("a\nb\n", &envelope("@@ a\n+x\n"), "a\nx\nb\n");
    assert_gives("a\nb\n", &envelope("@@\n+x\n"), "a\nb\nx\n");
    assert_eq!(apply("a\n", &unified("@@ -5,0 +6 @@\n+x\n")), Err(vec![(0, Code::NoMatch)]));
}

#[test]
fn endings_and_the_bom_stay_unless_the_patch_shows_them() {
    let cases = [
        ("a\r\nb\r\n", " a\n-b\n+c\n+d\n", "a\r\nc\r\nd\r\n"),
        ("a\r\n", "-a\r\n+a\n", "a\n"),
        ("a\r\nb", "-b\n+c\n+d\n", "a\r\nc\r\nd"),
        ("a\r\nb", " b\n+c\n", "a\r\nb\r\nc"),
        ("a\nb", "-b\n@@\n+c\n", "a\nc"),
        ("a\r\nb", "-b\n\\ No newline at end of file\n+b\n", "a\r\nb\r\n"),
        ("a\n", "-a\n+a\n\\ No newline at end of file\n", "a"),
        ("\u{feff}a\n", "+x\n a\n", "\u{feff}x\na\n"),
    ];
    for (text, hunk, expected) in cases {
        assert_gives(text, &unified(&format!("@@\n{hunk}")), expected);
    }
}

#[test]
fn every_failing_hunk_is_listed() {
    let problems = apply("a\nbb\n", &envelope("@@\n-a\n@@\n-b\n@@\n-a\n+c\n"));
    assert_eq!(problems, Err(vec![(1, Code::NoMatch), (2, Code::OverlappingEdits)]));
    assert_gives("a\nb\nc\n", &envelope("@@\n b\n-c\n@@\n-a\n b\n"), "b\n");
}

#[test]
fn quotes_are_overlooked_with_a_note() {
    let edited =
        parse_patch(&envelope(" 'a'\n-b\n")).unwrap()[0].apply("‘a’\nb\n".as_bytes(), &Default::default()).unwrap();
    assert_eq!((&*edited.bytes, edited.note.is_some()), ("‘a’\n".as_bytes(), true));
}

#[test]
fn a_deletion_must_show_the_whole_file_or_none_of_it() {
    let patch = "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n";
    assert_gives("a\n", patch, "");
    assert_eq!(apply("a\nb\n", patch), Err(vec![(0, Code::NoMatch)]));
    assert_gives("\0", "--- a/f\n+++ /dev/null\n", "");
    assert_gives("\0", &envelope("*** Move to: g\n"), "\0");
}

/// Every way to give each of `wanted` a line of its own that holds it, from the top down.
fn arrangements(lines: &[&str], wanted: &[&str], from: usize) -> Vec<Vec<usize>> {
    let Some((first, rest)) = wanted.split_first() else { return vec![Vec::new()] };
    let places = (from..lines.len()).filter(|&line| lines[line] == *first);
    let starting_at =
        |line| arrangements(lines, rest, line + 1).into_iter().map(move |rest| [vec![line], rest].concat());
    places.flat_map(starting_at).collect()
}

proptest! {
    #![proptest_config(seeded(1024))]

    #[test]
    fn hunks_in_order_apply_exactly_when_they_have_one_arrangement(
        lines in prop::collection::vec((select(vec!["a", "b", "c", "d"]), any::<bool>()), 1..9),
    ) {
        let (lines, is_changed): (Vec<&str>, Vec<bool>) = lines.into_iter().unzip();
        let wanted: Vec<&str> = lines.iter().zip(&is_changed).filter(|(_, is)| **is).map(|(line, _)| *line).collect();
        prop_assume!(!wanted.is_empty());
        let hunks: String = wanted.iter().map(|line| format!("@@\n-{line}\n+new\n")).collect();
        let outcome = apply(&(lines.join("\n") + "\n"), &envelope(&hunks));
        if arrangements(&lines, &wanted, 0).len() == 1 {
            let changed = lines.iter().zip(is_changed).flat_map(|(line, is)| [if is { "new" } else { line }, "\n"]);
            prop_assert_eq!(outcome, Ok(changed.collect()));
        } else {
            prop_assert!(outcome.unwrap_err().iter().all(|(_, code)| *code == Code::AmbiguousMatch));
        }
    }

    #[test]
    fn trailing_blanks_move_no_hunk_and_stay_in_context(
        blanks in prop::collection::vec(select(vec!["", " ", "\t", "  "]), 4),
        ending in select(vec!["\n", "\r\n"]),
        padding in select(vec!["", "\n", " \n", "   \n\n", "\t\n"]),
    ) {
        let [one, two, three, four] = blanks[..] else { unreachable!() };
        let file = |body: &str| format!("def a():{one}\n{body}\ndef b():{three}\n x{four}\n").replace('\n', ending);
        let patch = envelope(&format!("@@ def a():\n- x\n+ y\n{padding}"));
        prop_assert_eq!(apply(&file(&format!(" x{two}")), &patch), Ok(file(" y")));
    }

    #[test]
    fn no_patch_panics(
        text in awkward_text(),
        lines in prop::collection::vec(select(vec![
            "@@", "@@ a", "@@ -1,2 +1 @@", "@@ -0,0 +1 @@", "@@ -18446744073709551615 +1 @@", " a", "-a", "-b", "+é",
            "+", "-", "", "\r", "+\r", "\\ No newline", "*** End of File", "--- \"\\7é", "+++ é", "diff --git é",
            "  ", " *** End Patch", " *** End of File", "@@ -2 +2 @@ a", "--- a\t1970-01-01 00:00:0é", "+++ /dev/null",
        ]), 0..8),
    ) {
        let hunks = lines.join("\n") + "\n";
        for file in [unified(&hunks), envelope(&hunks), hunks].iter().flat_map(|patch| parse_patch(patch)).flatten() {
            let _ = file.apply(text.as_bytes(), &Default::default());
        }
    }
}
