use super::*;
use crate::text::{Detail, Diff, Side, parse_patch};

fn diff(path: &str, old: Option<Side<'_>>, new: Option<Side<'_>>) -> Diff {
    crate::text::diff(path, old, new, Detail::Patch, &Default::default())
}

const FILE: u32 = 0o100644;

fn side(bytes: &(impl AsRef<[u8]> + ?Sized), git_mode: u32) -> Option<Side<'_>> {
    Some(Side { bytes: bytes.as_ref(), git_mode })
}

#[test]
fn a_diff_reads_as_gits_does() {
    let got = diff("f", side("1\n2\n3\n4\n5\n6", FILE), side("1\n2\n3\n4\nfive\n5.5\n6", FILE));
    let patch = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -2,5 +2,6 @@\n 2\n 3\n 4\n-5\n+five\n+5.5\n 6\n\
                 \\ No newline at end of file\n";
    assert_eq!(got, Diff { added: 2, removed: 1, binary: false, patch: patch.to_owned() });
    assert_eq!(diff("f", side(PNG, FILE), side(PNG, FILE)), Diff::default());
}

#[test]
fn what_lines_cannot_show_is_binary() {
    assert!(diff("f", None, side(PNG, FILE)).binary);
    assert!(diff("f", side("hi", FILE), side(b"\xFF\xFEh\0i\0", FILE)).binary);
}

#[test]
fn other_encodings_are_shown_as_text_and_patched_in_place() {
    for script in scripts() {
        let old = script.odd_file("a\r\nb");
        let new = script.odd_file(&format!("{}\nb\n", script.sentence));
        let patch = diff("f", side(&old, FILE), side(&new, FILE)).patch;
        assert_says(&patch, &format!("\n+{}\n", script.sentence));
        assert_eq!(parse_patch(&patch).unwrap()[0].apply(&old, &Default::default()).unwrap().bytes, new);
    }
}

const NAMES: [&str; 8] = ["plain", "with space", "a b/c", "quo\"te", "new\nline", "tab\t\\\x01", "é 世", "b/x b/x"];

#[test]
fn a_name_is_escaped_only_where_it_must_be() {
    for (name, spelled) in [("é世", "a/é世"), ("é\t\"\\\x7F\u{85}", r#""a/é\t\"\\\177\302\205""#)] {
        assert_says(&diff(name, side("a", FILE), None).patch, &format!("\n--- {spelled}\n"));
    }
}

#[test]
fn any_name_is_read_back() {
    for name in NAMES {
        for (old, new) in [(None, side("", FILE)), (side("a", FILE), None), (side("a", FILE), side("b", FILE))] {
            let file = parse_patch(&diff(name, old, new).patch).unwrap().remove(0);
            assert_eq!((file.from.as_deref(), file.to.as_deref()), (old.and(Some(name)), new.and(Some(name))));
        }
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_diff_applied_gives_the_new_text((old, new) in awkward_pair()) {
        prop_assume!(old != new);
        let patch = diff("f", side(&old, FILE), side(&new, FILE)).patch;
        let bytes = parse_patch(&patch).unwrap()[0].apply(old.as_bytes(), &Default::default()).unwrap().bytes;
        prop_assert_eq!(String::from_utf8(bytes).unwrap(), new, "{}", patch);
    }
}

#[cfg(unix)]
mod stock_git {
    use std::fs;
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;
    use std::process::Command;

    use super::*;

    const EXECUTABLE: u32 = 0o100755;
    const LINK: u32 = 0o120000;

    fn put(path: &Path, side: Side<'_>) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if side.git_mode == LINK {
            return symlink(str::from_utf8(side.bytes).unwrap(), path).unwrap();
        }
        fs::write(path, side.bytes).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(side.git_mode & 0o777)).unwrap();
    }

    fn get(path: &Path) -> Option<(Vec<u8>, u32)> {
        if let Ok(target) = fs::read_link(path) {
            return Some((target.into_os_string().into_vec(), LINK));
        }
        let is_executable = fs::metadata(path).ok()?.permissions().mode() & 0o100 != 0;
        Some((fs::read(path).unwrap(), if is_executable { EXECUTABLE } else { FILE }))
    }

    fn assert_applies(files: &[(String, Option<Side<'_>>, Option<Side<'_>>)]) {
        let folder = tempfile::tempdir().unwrap();
        let mut patch = String::new();
        for (name, old, new) in files {
            old.iter().for_each(|&old| put(&folder.path().join(name), old));
            patch += &diff(name, *old, *new).patch;
        }
        fs::write(folder.path().join("patch"), &patch).unwrap();
        let output = Command::new("git")
            .args(["apply", "--allow-empty", "patch"])
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
            .env("GIT_CEILING_DIRECTORIES", folder.path().parent().unwrap())
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        for (name, _, new) in files {
            assert_eq!(get(&folder.path().join(name)), new.map(|new| (new.bytes.to_vec(), new.git_mode)), "{name}");
        }
    }

    #[test]
    fn takes_every_kind_of_change_under_any_name() {
        let states = [None, side("", FILE), side("a", FILE), side("a", EXECUTABLE), side("a", LINK), side("b", LINK)];
        let pairs = states.iter().flat_map(|&old| states.map(|new| (old, new)));
        let named = pairs.enumerate().flat_map(|(n, (old, new))| NAMES.map(|name| (format!("{n}/{name}"), old, new)));
        assert_applies(&named.collect::<Vec<_>>());
    }

    proptest! {
        #![proptest_config(seeded(8))]

        #[test]
        fn gives_the_new_text(pairs in prop::collection::vec(awkward_pair(), 40)) {
            let sides = pairs.iter().map(|(old, new)| (side(old, FILE), side(new, FILE)));
            let files = sides.enumerate().map(|(n, (old, new))| (n.to_string(), old, new));
            assert_applies(&files.collect::<Vec<_>>());
        }
    }
}
