use std::os::unix::fs::symlink;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn relative_path() -> impl Strategy<Value = String> {
    "[abc](/[abc]){0,3}"
}

/// A directory, a file, or a link to the target.
fn node() -> impl Strategy<Value = (String, u8, String)> {
    (relative_path(), 0..4u8, r"(/|\.\./|\./)?(\.\.|[abc])(/[abc]){0,2}")
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_two_resolvers_agree_and_cross_no_link(
        nodes in prop::collection::vec(node(), 1..25),
        paths in prop::collection::vec(relative_path(), 30),
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let root = real_path(scratch.path().to_str().unwrap()).unwrap();
        let dir = Dir::open_real(&root).unwrap();
        for (path, kind, target) in &nodes {
            let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
            let parent = parent.split_terminator('/').try_fold(dir.clone(), |dir, name| {
                _ = dir.create_dir(name);
                dir.open_beneath(name)
            });
            let Ok(parent) = parent else { continue };
            let target = target.strip_prefix('/').map_or(target.clone(), |rest| format!("{root}/{rest}"));
            _ = match kind {
                0 => parent.create_file(name, false).map(drop),
                1 => parent.create_dir(name),
                _ => symlink(target, format!("{root}/{path}")),
            };
        }
        for path in &paths {
            let open = |resolver| dir.open_beneath_with(resolver, path).and_then(|dir| dir.identity()).ok();
            let absolute = format!("{root}/{path}");
            let is_plain_dir = real_path(&absolute).is_ok_and(|real| real == absolute)
                && std::path::Path::new(&absolute).is_dir();
            prop_assert_eq!(open(Resolver::Kernel), open(Resolver::Handles));
            prop_assert_eq!(open(Resolver::Handles).is_some(), is_plain_dir);
        }
    }
}

#[test]
fn neither_resolver_takes_a_way_up() {
    let dir = Dir::open_real(&real_path(env!("CARGO_MANIFEST_DIR")).unwrap()).unwrap();
    for path in ["..", "src/..", "/src"] {
        assert!(dir.open_beneath_with(Resolver::Kernel, path).is_err());
        assert!(dir.open_beneath_with(Resolver::Handles, path).is_err());
    }
}

/// macOS refuses to make such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_folder_whose_name_is_not_unicode_is_listed_and_opened_through_no_link() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let scratch = tempfile::tempdir().unwrap();
    let folder = OsStr::from_bytes(b"folder\xFF");
    let link = OsStr::from_bytes(b"link\xFF");
    std::fs::create_dir_all(scratch.path().join(folder).join("inner")).unwrap();
    symlink(folder, scratch.path().join(link)).unwrap();
    let dir = Dir::open_real(&real_path(scratch.path().to_str().unwrap()).unwrap()).unwrap();
    let listed = |dir: &Dir| {
        let mut entries = dir.list().unwrap();
        entries.sort_by(|one, other| one.odd_name.cmp(&other.odd_name));
        entries.into_iter().map(|entry| (entry.name, entry.odd_name, entry.kind)).collect::<Vec<_>>()
    };

    assert_eq!(listed(&dir), [(None, Some(folder.into()), Kind::Dir), (None, Some(link.into()), Kind::Link)]);
    assert_eq!(listed(&dir.open_odd_child(folder).unwrap()), [(Some("inner".into()), None, Kind::Dir)]);
    assert!(is_race(&dir.open_odd_child(link).unwrap_err()));
    for path in [&b""[..], b".", b"..", b"/", b"link\xFF/inner"] {
        assert_eq!(dir.open_odd_child(OsStr::from_bytes(path)).unwrap_err().kind(), std::io::ErrorKind::InvalidInput);
    }
}
