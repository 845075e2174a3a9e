//! A scope as Landlock's grants. A grant holds for all beneath it and cannot be taken back, so a place is hidden by
//! granting its siblings at each level above, and nothing can be kept from writing inside a writable folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::system::SYSTEM;
use crate::command::{Rule, Scope};

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    /// Names, and no content.
    List,
    Read,
    Write,
}

/// `list` gives the names in a folder, and `real` where a path leads. None for a scope that Landlock cannot hold.
pub fn grants(
    named: &Scope,
    list: &dyn Fn(&Path) -> Vec<OsString>,
    real: &dyn Fn(&str) -> Option<PathBuf>,
) -> Option<Vec<(PathBuf, Grant)>> {
    let mut scope = named.clone();
    let system = SYSTEM.iter().chain(&["/proc"]).filter_map(|folder| real(folder));
    for folder in system.chain(scope.reads_all.then(|| "/".into())) {
        if named.rule_at(&folder).is_none() {
            scope.set(folder, Rule::Read);
        }
    }
    // A disk's device would show every hidden file.
    scope.set("/dev", Rule::HiddenFolder);
    DEVICES.iter().chain(&["/dev/shm"]).filter_map(|path| real(path)).for_each(|path| scope.set(path, Rule::Write));

    let mut grants = Vec::new();
    for (path, rule) in scope.places() {
        match rule {
            Rule::Write if scope.beneath(path).any(|(_, rule)| !matches!(rule, Rule::Write | Rule::Git)) => {
                return None;
            }
            Rule::Write => grants.push((path.to_owned(), Grant::Write)),
            Rule::Read | Rule::Git => read_around(&scope, path, named.rule_at(path).is_some(), list, &mut grants),
            Rule::HiddenFolder | Rule::HiddenFile => {}
        }
    }
    Some(grants)
}

/// Listing a folder also allows listing the hidden folders in it. That is the price of working in a named place,
/// and is not paid for the rest of the machine.
fn read_around(
    scope: &Scope,
    path: &Path,
    is_named: bool,
    list: &dyn Fn(&Path) -> Vec<OsString>,
    grants: &mut Vec<(PathBuf, Grant)>,
) {
    if !scope.beneath(path).any(|(_, rule)| rule.hides()) {
        return grants.push((path.to_owned(), Grant::Read));
    }
    if is_named || !scope.beneath(path).any(|(_, rule)| rule == Rule::HiddenFolder) {
        grants.push((path.to_owned(), Grant::List));
    }
    for child in list(path).into_iter().map(|name| path.join(name)) {
        if scope.around(&child).is_none_or(|(place, _)| place != child) {
            read_around(scope, &child, is_named, list, grants);
        }
    }
}

/// By the version of the kernel's Landlock interface.
pub fn gaps(abi: i32) -> Vec<String> {
    let gaps = [
        (i32::MAX, "a command can change a .git in a writable mount"),
        (i32::MAX, "a command can change the modes, times and extended attributes of files that it cannot write"),
        (i32::MAX, "a command shares /dev/shm and System V IPC with the host, and sees its processes' arguments"),
        (i32::MAX, "a command can stat hidden files, and list the names in a hidden folder of a read-only mount"),
        (i32::MAX, "a command cannot list the folders above a hidden one, such as /, nor open a pseudo-terminal"),
        (i32::MAX, "a command has no /tmp, no loopback and no proxy, so `preset` gives it no network"),
        (2, "on this kernel a command cannot rename or link a file into another folder"),
        (3, "on this kernel a command can truncate files that it cannot write"),
        (6, "on this kernel a command can signal the host, and so leave children that outlive it"),
        (6, "on this kernel a command can connect to the host's abstract Unix sockets"),
        (9, "on this kernel a command can connect to any Unix socket that has a path"),
    ];
    gaps.iter().filter(|(closed_in, _)| abi < *closed_in).map(|(_, gap)| format!("Under Landlock {gap}.")).collect()
}
