use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::*;
use crate::testing::seeded;

pub fn paths() -> impl Strategy<Value = String> {
    vec(select(&["a", "b", "ab", "a.x", "é", "[a]"]), 1..5).prop_map(|names| names.join("/"))
}

pub fn globs() -> impl Strategy<Value = String> {
    let segments = &["a", "b", "é", "*", "**", "a*", "*.x", "?", "[a]", "[!a]", "{a,b/*}", "{,a}b", "{**,é}"];
    vec(select(segments), 1..4).prop_map(|segments| segments.join("/"))
}

/// From the root down.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once("").chain(path.match_indices('/').map(|(slash, _)| &path[..slash]))
}

fn name(text: &str) -> IncludeEntry {
    IncludeEntry::Name(text.into())
}

fn glob(text: &str) -> IncludeEntry {
    IncludeEntry::Glob { glob: text.into() }
}

fn strings(lines: &[&str]) -> Vec<String> {
    lines.iter().map(|&line| line.into()).collect()
}

fn including(entry: IncludeEntry) -> Rules {
    Rules::new(Some(&[entry]), &[], &[]).unwrap()
}

fn excluding(lines: &[&str]) -> Rules {
    Rules::new(None, &strings(lines), &[]).unwrap()
}

fn ignoring(lines: &[&str]) -> Ignores {
    Rules::new(None, &[], &strings(lines)).unwrap().ignores()
}

#[track_caller]
fn check(rules: &Rules, held: &[&str], left_out: &[&str]) {
    for path in held {
        assert_eq!(rules.file_left_out(path), None, "{path}");
    }
    for path in left_out {
        assert!(rules.file_left_out(path).is_some(), "{path} should be left out");
    }
}

#[track_caller]
fn check_ignores(ignores: &Ignores, kept: &[&str], ignored: &[&str]) {
    for path in kept {
        assert_eq!(ignores.check(path, false), None, "{path}");
    }
    for path in ignored {
        assert_eq!(ignores.check(path, false), Some(Ignored::Rule), "{path}");
    }
}

#[test]
fn each_form_of_include_covers_its_files() {
    check(&including(name("gate.json")), &["gate.json", "a/gate.json"], &["gate.json/a", "xgate.json", "GATE.JSON"]);
    check(&including(name("[id].tsx")), &["a/[id].tsx"], &["i.tsx"]);
    check(&including(name("*.md")), &["a.md", "a/.md"], &["a.md/b", "a.MD", "amd"]);
    check(&including(name("a/[b]/**")), &["a/[b]/c", "a/[b]/c/d"], &["a/[b]", "a/b/c", "x/a/[b]/c", "a/[b]c/d"]);
    check(&including(glob("src/**/*.ts")), &["src/a.ts", "src/a/b.ts"], &["a.ts", "x/src/a.ts"]);
    check(&including(glob("a.json")), &["a.json"], &["x/a.json"]);
}

#[test]
fn a_bad_include_is_refused_with_the_form_that_would_work() {
    assert!(Rules::new(Some(&[]), &[], &[]).unwrap_err().contains("empty"));
    for (entry, advice) in [
        (name("docs/a.md"), r#"Write { glob: "docs/a.md" }."#),
        (name("docs/"), r#"Write "docs/**"."#),
        (name("/docs/**"), r#"Write "docs/**"."#),
        (name("test*"), r#"Write { glob: "**/test*" }."#),
        (name("*.*"), r#"Write { glob: "**/*.*" }."#),
        (name("*/a/**"), r#"Write { glob: "*/a/**" }."#),
        (name("**"), r#"Write { glob: "**" }."#),
        (glob("./src//*.ts"), r#"Write { glob: "src/*.ts" }."#),
        (name(""), "such as"),
        (name("/"), "such as"),
        (name("."), "such as"),
        (name("../a/**"), "such as"),
        (glob("a/../b"), "such as"),
        (glob("a["), "Close it"),
    ] {
        let message = Rules::new(Some(std::slice::from_ref(&entry)), &[], &[]).unwrap_err();
        assert!(message.contains(&entry.to_string()) && message.contains(advice), "{message}");
    }
}

#[test]
fn an_include_entry_is_a_string_or_a_glob() {
    assert_eq!(IncludeEntry::from_json(&json!("*.md")), Ok(name("*.md")));
    assert_eq!(IncludeEntry::from_json(&json!({ "glob": "a" })), Ok(glob("a")));
    assert!(IncludeEntry::from_json(&json!({ "glob": "a", "dot": true })).unwrap_err().contains(r#"key "dot""#));
    for value in [json!(1), json!(null), json!(["a"]), json!({}), json!({ "glob": 1 })] {
        assert!(IncludeEntry::from_json(&value).unwrap_err().contains("wrong type"));
    }
}

#[test]
fn exclude_outranks_include_and_names_its_line() {
    let rules = Rules::new(Some(&[name("*.md")]), &strings(&["# note", "private/"]), &[]).unwrap();
    assert_eq!(rules.file_left_out("a/private/b.md"), Some(LeftOut::Excluded { line: "private/".into() }));
    assert_eq!(rules.file_left_out("private"), Some(LeftOut::Uncovered));
    assert_eq!(rules.dir_excluded("private/deep").as_deref(), Some("private/"));
    assert_eq!(excluding(&["*"]).dir_excluded(""), None);
}

#[test]
fn no_spelling_gets_past_exclude() {
    let rules = excluding(&[".env", "CLÉ/", "straße", "ΟΔΟΣ", "*.key", "vault/**", "pin?", "[A-CÄ]x", "dot."]);
    let spellings =
        [".ENV", "clé/a", "CLE\u{301}/a", "STRASSE", "οδος", "οδοσ", "a.\u{212a}ey", "pinß", "bx", "a\u{308}X"];
    check(&rules, &["cle/a", "dx"], &spellings);
    check(&rules, &[], &["a\n.key", "a\\b.key", "vault/a\nb/c", "x\n/.env", "dot."]);
    check(&excluding(&["cle\u{301}", "[e\u{301}]x"]), &["cle"], &["CLÉ", "Éx"]);
}

#[test]
fn an_exclude_line_with_too_many_classes_is_refused() {
    assert!(Rules::new(None, &["[a-z]".repeat(101)], &[]).unwrap_err().contains("too complex"));
}

#[test]
fn a_mounts_lines_take_groups_either_way() {
    let lines = ["[id].tsx", "*.{pem,key}", "a{b"];
    let matched = ["x/[id].tsx", "i.tsx", "a.pem", "a.{pem,key}", "a{b"];
    check(&excluding(&lines), &["id.tsx"], &matched);
    check_ignores(&ignoring(&lines), &["id.tsx"], &matched);
}

#[test]
fn negation_does_not_reach_into_an_excluded_directory() {
    check(&excluding(&[".env*", "!.env.example"]), &[".env.example"], &[".env.local"]);
    check(&excluding(&["a/", "!a/keep"]), &["a"], &["a/keep"]);
    check(&excluding(&["a/*", "!a/keep"]), &["a/keep"], &["a/other"]);
}

#[test]
fn a_line_that_could_match_nothing_is_refused() {
    for line in ["a[", "a\\", "./secrets", "a//b", "../a", "/", "!", "a\nb"] {
        assert!(Rules::new(None, &strings(&[line]), &[]).unwrap_err().contains(&format!("exclude entry {line:?}")));
        assert!(Rules::new(None, &[], &strings(&[line])).unwrap_err().contains(&format!("ignore entry {line:?}")));
    }
}

#[test]
fn could_hold_is_exact() {
    let holders = |rules: Rules| ["", "a", "a/b", "a/b/c", "a/c", "ab"].map(|dir| u8::from(rules.could_hold(dir)));
    assert_eq!(holders(including(name("*.md"))), [1, 1, 1, 1, 1, 1]);
    assert_eq!(holders(including(name("a/b/**"))), [1, 1, 1, 1, 0, 0]);
    assert_eq!(holders(including(glob("a/*.ts"))), [1, 1, 0, 0, 0, 0]);
    assert_eq!(holders(excluding(&["B/"])), [1, 1, 0, 0, 1, 1]);
    assert_eq!(holders(excluding(&["a/**"])), [1, 0, 0, 0, 0, 1]);
    assert_eq!(holders(excluding(&["a/*", "!a/c"])), [1, 1, 0, 0, 1, 1]);
}

#[test]
fn gitignore_files_read_as_in_git() {
    let bytes = b"\xEF\xBB\xBF*.log\r\n# c\n\\#d\n/top\nx/y\nbad[\ncaf\xE9\n{a,b}\n[id]\nspace  \nkept\\  \nout/";
    let ignores = ignoring(&[]).with_gitignore("sub", bytes);
    let ignored = ["sub/d/a.log", "sub/#d", "sub/top", "sub/x/y", "sub/{a,b}", "sub/i", "sub/space", "sub/kept "];
    let kept = ["a.log", "sub/a.LOG", "sub/# c", "sub/d/top", "sub/d/x/y", "sub/bad[", "sub/a", "sub/[id]", "sub/out"];
    check_ignores(&ignores, &kept, &ignored);
    assert_eq!(ignores.check("sub/out", true), Some(Ignored::Rule));
    check_ignores(&ignoring(&[]).with_gitignore("", b"\xFF\xFEa\0\r\0\n\0"), &["b"], &["a"]);
}

#[test]
fn a_gitignore_too_big_for_one_matcher_keeps_its_lines_in_order() {
    let filler = format!("{}\n", "?a".repeat(100)).repeat(1000);
    let ignores = ignoring(&[]).with_gitignore("", format!("*.log\n{filler}!keep.log").as_bytes());
    check_ignores(&ignores, &["keep.log"], &["a.log", "a\nb/c\n.log"]);
}

#[test]
fn deeper_files_outrank_shallower_and_the_mount_outranks_all() {
    let ignores = ignoring(&["!mine.log", "forced"]).with_gitignore("", b"*.log");
    let ignores = ignores.with_gitignore("a", b"!keep.log\n!forced\nmine.log");
    check_ignores(&ignores, &["a/keep.log", "a/mine.log"], &["a/other.log", "a/forced"]);
}

#[test]
fn editors_leftovers_are_always_ignored() {
    for ignores in [ignoring(&["!*"]), Ignores::lifted().with_gitignore("", b"*")] {
        for path in ["a/.x.swp", ".x.swx", "x~", ".#x", "#x#", ".subl1a.tmp"] {
            assert_eq!(ignores.check(path, false), Some(Ignored::EditorFile), "{path}");
            assert_eq!(ignores.check(path, true), None, "{path}");
        }
        check_ignores(&ignores, &["x.swp", ".swp", "~", "#", "#x", ".env", "x~/a", "a.tmp"], &[]);
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_walk_finds_exactly_the_files_held(
        include in prop::option::of(vec(globs().prop_map(|text| glob(&text)), 1..4)),
        exclude in vec((select(&["", "!", "/"]), globs(), select(&["", "", "/"])), 0..4),
        path in paths(),
    ) {
        let exclude: Vec<_> = exclude.iter().map(|(start, glob, end)| format!("{start}{glob}{end}")).collect();
        let rules = Rules::new(include.as_deref(), &exclude, &[]).unwrap();
        let walked = ancestors(&path).all(|dir| rules.could_hold(dir)) && !rules.child_left_out(&path);
        prop_assert_eq!(walked, rules.file_left_out(&path).is_none());
    }

    #[test]
    fn an_excluded_name_is_excluded_in_every_case_and_form(name in "[a-zA-Zß-öΑ-Ρα-ωА-я가-갛İıſ]{1,4}") {
        let rules = excluding(&[&name]);
        for spelling in [name.to_uppercase(), name.to_lowercase(), name.nfd().collect()] {
            prop_assert!(rules.child_left_out(&spelling), "{spelling}");
        }
    }
}
