use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::boundary::rules::tests::{ancestors, globs, paths};
use crate::testing::seeded;

fn matches(glob: &str, path: &str) -> bool {
    Patterns::of_glob(glob).unwrap().is_match(path)
}

#[track_caller]
fn check(glob: &str, hits: &[&str], misses: &[&str]) {
    for path in hits {
        assert!(matches(glob, path), "{glob} should match {path}");
    }
    for path in misses {
        assert!(!matches(glob, path), "{glob} should not match {path}");
    }
}

#[test]
fn single_wildcards_stay_within_a_name() {
    check("*.ts", &["a.ts", ".ts", ".a.ts", "a\nb.ts"], &["d/a.ts", "a.tsx", "a.TS", ""]);
    // No name on Windows holds a backslash.
    assert_eq!(matches("*.ts", "a\\b.ts"), !cfg!(windows));
    check("a?b", &["a.b", "aéb", "a😀b"], &["a/b", "ab", "a..b"]);
    check("a[!x]b", &["ayb"], &["axb", "a/b"]);
    check("a**b", &["ab", "axb"], &["a/b"]);
}

#[test]
fn a_double_star_crosses_directories() {
    check("**", &["a", "a/b"], &[""]);
    check("**/", &[], &["a", "a/b"]);
    check("**/a", &["a", "x/y/a"], &["xa", "a/x"]);
    check("a/**", &["a/b", "a/b/c"], &["a", "ab/c"]);
    check("a/**/**/b", &["a/b", "a/x/y/b"], &["a/xb", "ab"]);
}

#[test]
fn classes_follow_git() {
    check("[a-cé]", &["b", "é"], &["d", "-"]);
    check("[]a-]", &["]", "a", "-"], &["b"]);
    check("[^\\]]", &["a"], &["]"]);
    check("[[:digit:]x]", &["7", "x"], &["d"]);
    check("[[][{]\\*", &["[{*"], &["[{a"]);
}

#[test]
fn braces_nest_and_may_hold_anything() {
    check("*.{ts,js{,x}}", &["a.ts", "a.js", "a.jsx"], &["a.tsx"]);
    check("{src/**,**/*.md,a/b}", &["src/x/y", "x/y.md", "a/b"], &["src", "a/c"]);
    check("a,b}", &["a,b}"], &["a"]);
}

#[test]
fn groups_also_match_their_own_text() {
    check("app/[id]/*.[ch]", &["app/[id]/a.c", "app/i/a.h"], &["app/id/a.c"]);
    for name in ["[...slug]", "[[...slug]]", "[user-id]", "{{project}}", "(shop)"] {
        check(&format!("**/{name}/*"), &[&format!("app/{name}/page.tsx")], &["app/other/page.tsx"]);
    }
}

#[test]
fn bad_syntax_is_named() {
    let error = |glob: &str| Patterns::of_glob(glob).unwrap_err();
    assert_eq!(error("a[b"), SyntaxError::UnclosedBracket);
    assert_eq!(error("[]"), SyntaxError::UnclosedBracket);
    assert_eq!(error("{a,b"), SyntaxError::UnclosedBrace);
    assert_eq!(error("a\\"), SyntaxError::DanglingEscape);
    assert_eq!(error(&"?".repeat(60_000)), SyntaxError::TooComplex);
    assert_eq!(error(&"{".repeat(60_000)), SyntaxError::BracesTooDeep);
}

#[test]
fn nothing_takes_exponential_time() {
    let name = "a".repeat(200);
    assert!(!matches(&format!("**/{}b", "a/".repeat(30_000)), &name));
    assert!(matches(&"{a,aa}".repeat(150), &name));
    assert!(!matches(&format!("{}b*", "*a".repeat(30_000)), &name));
    assert!(!matches(&format!("{}b*", "**/a/".repeat(50)), &["a"; 200].join("/")));
}

#[test]
fn pruning_is_exact() {
    let entered = |glob: &str| {
        let pattern = Patterns::of_glob(glob).unwrap();
        ["", "s", "src", "src/a", "src/a.ts", "srcs", "lib"].map(|dir| u8::from(pattern.may_match_beneath(dir)))
    };
    assert_eq!(entered("*.ts"), [1, 0, 0, 0, 0, 0, 0]);
    assert_eq!(entered("src/*.ts"), [1, 0, 1, 0, 0, 0, 0]);
    assert_eq!(entered("src/**"), [1, 0, 1, 1, 1, 0, 0]);
    assert_eq!(entered("{src/a,lib}/*"), [1, 0, 1, 1, 0, 0, 1]);
    assert_eq!(entered("s*/**/x"), [1, 1, 1, 1, 1, 1, 0]);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn both_engines_agree_and_pruning_loses_no_match(glob in globs(), path in paths()) {
        let pattern = Patterns::of_glob(&glob).unwrap();
        let matched = !pattern.automaton.matching(&path).is_empty();
        prop_assert_eq!(pattern.is_match(&path), matched);
        prop_assert!(!matched || ancestors(&path).all(|dir| pattern.may_match_beneath(dir)));
    }

    #[test]
    fn no_pattern_panics(
        glob in vec(select(&["*", "?", "[", "]", "{", "}", ",", "/", "\\", "!", "-", "é", "a"]), 0..10),
        path in paths(),
    ) {
        if let Ok(glob) = Rewritten::folded(&glob.concat(), Dialect::Glob) {
            let pattern = Patterns::new([&glob]).unwrap();
            pattern.is_match(&path);
            pattern.may_match_beneath(&path);
        }
    }
}
