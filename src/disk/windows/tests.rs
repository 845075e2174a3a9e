use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::time::Duration;

use super::*;
use crate::disk::{Kind, real_path, real_path_so_far};

fn scratch() -> (tempfile::TempDir, Dir) {
    let folder = tempfile::tempdir().unwrap();
    let dir = Dir::open_real(&real_path(folder.path().to_str().unwrap()).unwrap()).unwrap();
    (folder, dir)
}

fn put(dir: &Dir, name: &str, text: &str) -> File {
    let mut file = dir.create_file(name, false).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

#[test]
fn every_form_of_a_path_has_one_slashed_form() {
    for (given, inside) in [
        (r"c:\a\b", "C:/a/b"),
        (r"\\?\C:\a", "C:/a"),
        (r"\??\C:\", "C:/"),
        (r"\\?\UNC\server\share\a", "//server/share/a"),
        (r"\\server\share", "//server/share/"),
        (r"\??\Volume{1}\a", "//?/Volume{1}/a"),
        (r"..\é", "../é"),
    ] {
        assert_eq!(slashed(given), inside);
        assert_eq!(slashed(&host_form(inside)), inside);
        assert_eq!(split_path(given).1, split_path(inside).1);
    }
}

#[test]
fn only_a_relative_path_has_no_top_and_only_a_root_opens() {
    assert_eq!(split_path(r"..\a/./b"), (None, vec!["..", "a", "b"]));
    for path in [r"\a", "C:a", r"\\.\pipe\a", r"\??\GLOBALROOT\a"] {
        assert_eq!(paths::openable_top(split_path(path).0.unwrap()), None, "{path}");
    }
}

#[test]
fn a_link_reads_back_as_it_was_written() {
    for target in ["a.txt", "../é/b", "/usr/bin/python3", "C:/a/b", "//server/share/a", "//?/Volume{1}/a"] {
        assert_eq!(reparse::target(&reparse::symlink(target).unwrap()).as_deref(), Some(target));
    }
    let junction = reparse::junction("C:/a").unwrap();
    assert_eq!(junction[..16], [3, 0, 0, 0xA0, 36, 0, 0, 0, 0, 0, 16, 0, 18, 0, 8, 0]);
    assert_eq!(reparse::text_at(&junction, 16, 16).as_deref(), Some(r"\??\C:\a"));
    assert_eq!(reparse::target(&junction).as_deref(), Some("C:/a"));
    assert!((0..32).all(|length| reparse::target(&junction[..length]).is_none()));
    assert_eq!(reparse::symlink(&"a".repeat(5000)), None);
}

#[test]
fn whatever_stands_for_another_name_is_a_link() {
    let junction = 0xA000_0003;
    let unknown_surrogate = 0x2000_1234;
    let socket = 0x8000_0023;
    let cloud = 0x9000_001A;
    let kinds = [junction, unknown_surrogate, socket, cloud].map(reparse::kind);
    assert_eq!(kinds, [Some(Kind::Link), Some(Kind::Link), Some(Kind::Special), None]);
}

#[test]
#[cfg_attr(target_env = "gnu", ignore = "this build is for Wine, which has no reparse points")]
fn a_junction_is_never_passed_through() {
    let (_folder, dir) = scratch();
    let (outside, beyond) = scratch();
    put(&beyond, "kept", "");
    let target = real_path(outside.path().to_str().unwrap()).unwrap();
    dir.create_link("link", target.as_bytes()).unwrap();
    assert_eq!((dir.stat("link").unwrap().kind, dir.list().unwrap()[0].kind), (Kind::Link, Kind::Link));
    assert_eq!(dir.read_link("link").unwrap(), target.as_bytes());
    assert!(is_link_refusal(&dir.open_beneath("link").unwrap_err()));
    assert!(is_link_refusal(&dir.open_file("link").unwrap_err()));
    dir.remove_file("link").unwrap();
    assert_eq!(beyond.names().unwrap(), ["kept"]);
}

#[test]
fn a_name_is_neither_a_path_nor_a_stream() {
    let (_folder, dir) = scratch();
    dir.create_dir("sub").unwrap();
    put(&dir, "a", "");
    for name in [r"sub\..\a", "a::$DATA", "a:other", "..", "*"] {
        assert_eq!(dir.stat(name).unwrap_err().kind(), ErrorKind::InvalidFilename, "{name}");
    }
}

#[test]
fn another_case_and_a_short_name_lead_to_the_listed_name() {
    let (folder, dir) = scratch();
    put(&dir, "A Long Name.markdown", "");
    let path = folder.path().join("A Long Name.markdown");
    let long: Vec<u16> = path.to_str().unwrap().encode_utf16().chain([0]).collect();
    let mut short = [0; 1024];
    // SAFETY: the path ends in NUL, and the buffer goes with its own length.
    let length =
        unsafe { windows_sys::Win32::Storage::FileSystem::GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), 1024) };
    let short = String::from_utf16(&short[..length as usize]).unwrap();
    for alias in ["a long name.MARKDOWN", short.rsplit('\\').next().unwrap()] {
        assert_eq!(dir.look_up(alias).unwrap().unwrap().0, "A Long Name.markdown");
    }
    let real = real_path(path.to_str().unwrap()).unwrap();
    assert_eq!(real_path(&short).unwrap(), real);
    assert_eq!(real_path_so_far(&format!(r"{short}\not\yet")), format!("{real}/not/yet"));
}

#[test]
fn a_listing_spans_many_batches() {
    let (_folder, dir) = scratch();
    (0..200).for_each(|number| drop(put(&dir, &format!("{number:0>100}"), "")));
    assert_eq!(dir.list().unwrap().len(), 200);
}

#[test]
fn a_rename_replaces_nothing_and_keeps_the_file() {
    let (_folder, dir) = scratch();
    let held = put(&dir, "a", "one");
    let _other = put(&dir, "b", "two");
    assert_eq!(dir.rename_new("a", &dir, "B").unwrap_err().kind(), ErrorKind::AlreadyExists);
    dir.rename_new("a", &dir, "c").unwrap();
    assert_eq!(dir.stat("c").unwrap().inode, meta_of(&held).unwrap().inode);
    assert_ne!(dir.stat("c").unwrap().inode, dir.stat("b").unwrap().inode);
}

#[test]
fn a_read_only_file_has_its_mode_and_can_be_removed() {
    let (_folder, dir) = scratch();
    adopt_attributes(&put(&dir, "a", ""), 0o500, None);
    assert_eq!((dir.stat("a").unwrap().mode, dir.may_write("a")), (0o444, false));
    dir.remove_file("a").unwrap();
    assert_eq!(dir.find("a").unwrap(), None);
}

#[test]
fn a_file_held_without_sharing_is_waited_for_but_not_for_ever() {
    let (folder, dir) = scratch();
    put(&dir, "a", "");
    let held = File::options().read(true).share_mode(0).open(folder.path().join("a")).unwrap();
    assert!(dir.stat("a").is_ok() && dir.rename_new("a", &dir, "b").is_err());
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        drop(held);
    });
    dir.rename_new("a", &dir, "b").unwrap();
}

#[test]
fn a_file_of_the_store_is_replaced_while_it_is_open() {
    let (folder, dir) = scratch();
    let held = put(&dir, "journal", "old");
    put(&dir, "next", "new");
    let journal = folder.path().join("journal");
    replace_file(folder.path().join("next"), &journal).unwrap();
    assert_eq!(fs::read(&journal).unwrap(), b"new");
    assert_ne!(meta_at(&journal).unwrap().inode, meta_of(&held).unwrap().inode);
}
