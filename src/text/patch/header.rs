//! Reads the lines of a unified diff that say which file is meant, and what becomes of it.

use super::file_patch::{FilePatch, Pair};
use super::hunk::{Hunk, Role};
use super::reader::Reader;
use super::stamp::{is_epoch, split_stamp};
use crate::error::Result;
use crate::text::quote::unquote;

pub(super) const GIT_HEADER: &str = "diff --git ";
pub(super) const NO_FILE: &str = "/dev/null";
const IGNORED: [&str; 3] = ["old mode ", "similarity index ", "dissimilarity index "];

pub(super) fn starts_with_names(lines: &[&str]) -> bool {
    matches!(lines, [old, new, ..] if old.starts_with("--- ") && new.starts_with("+++ "))
}

/// The names on a `---` and a `+++` line, without their prefixes.
pub(super) fn bare_names(lines: &[&str]) -> Option<[String; 2]> {
    let name = |line: &str| parse_name(&line["--- ".len()..]).map(|(name, _)| name);
    if starts_with_names(lines) { Some(without_prefixes([name(lines[0])?, name(lines[1])?])) } else { None }
}

/// A file's patch before its hunks are read, which some of the header's meaning depends on.
#[derive(Default)]
pub(super) struct Header {
    pub file: FilePatch,
    is_plain: bool,
    /// Whether the old side, and the new, is dated as `diff -N` dates a file that is absent.
    at_epoch: [bool; 2],
}

impl Header {
    pub fn of(file: FilePatch) -> Header {
        Header { file, ..Header::default() }
    }

    pub fn starts(lines: &[&str]) -> bool {
        lines.first().is_some_and(|line| line.starts_with(GIT_HEADER)) || starts_with_names(lines)
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Header> {
        if starts_with_names(reader.rest()) { read_plain(reader) } else { read_git(reader).map(Header::of) }
    }

    /// The error continues a sentence whose subject is the header's first line.
    pub fn with_hunks(self, hunks: Vec<Hunk>) -> Result<FilePatch, &'static str> {
        let mut file = self.file;
        let starts_from_nothing =
            matches!(&hunks[..], [hunk] if hunk.has_only(Role::Added) && hunk.stated_start == Some(0));
        let leaves_nothing =
            matches!(&hunks[..], [hunk] if hunk.has_only(Role::Removed) && hunk.stated_start == Some(0));
        // Real files can bear that date too, as in a Nix store, so the hunk must agree.
        match self.at_epoch {
            [true, false] if starts_from_nothing => file.from = None,
            [false, true] if leaves_nothing => file.to = None,
            _ => file.may_create = self.is_plain && starts_from_nothing && file.from == file.to,
        }
        if hunks.is_empty() {
            // With no lines to compare, two names can only be a move.
            file.pair = None;
        } else if let Some(original) = file.pair.as_ref().and_then(Pair::original).map(str::to_owned) {
            file.rename(&original);
            file.pair = None;
        }

        if file.from.is_none() && file.to.is_none() {
            Err("starts a header that names no file. Give a path on one side.")
        } else if file.from == file.to && hunks.is_empty() && file.mode.is_none() {
            Err("is followed by no change. Add a hunk, or leave the file out.")
        } else if file.to.is_none() && hunks.iter().flat_map(|hunk| &hunk.lines).any(|line| line.role == Role::Added) {
            Err("deletes a file, but its hunk adds lines. Leave out the \"+\" lines, or update the file instead.")
        } else {
            Ok(FilePatch { hunks, ..file })
        }
    }
}

/// Reads a `---` and a `+++` line.
fn read_plain(reader: &mut Reader<'_>) -> Result<Header> {
    let (names, stamps) = read_names(reader)?;
    let [from, to] = without_prefixes(names).map(existing);
    let mut file = FilePatch { from, to, ..FilePatch::default() };
    file.pair = pair(&file, stamps.iter().any(|stamp| !stamp.is_empty()));
    Ok(Header { file, is_plain: true, at_epoch: stamps.map(is_epoch) })
}

fn pair(file: &FilePatch, is_comparison: bool) -> Option<Pair> {
    let (old, new) = file.from.clone().zip(file.to.clone())?;
    (old != new).then_some(Pair { old, new, is_comparison })
}

/// Reads a `diff --git` line and all that follows it up to the first hunk.
fn read_git(reader: &mut Reader<'_>) -> Result<FilePatch> {
    let start = reader.at;
    let titled = reader.take(GIT_HEADER).and_then(split_names);
    let mut file = FilePatch::default();
    let mut is_created = false;
    let mut is_deleted = false;
    let mut has_index = false;
    while let Some(line) = reader.peek() {
        let after = |prefixes: [&str; 2]| prefixes.iter().find_map(|prefix| line.strip_prefix(prefix));
        if let Some(mode) = after(["new file mode ", "new mode "]) {
            is_created |= line.starts_with("new file");
            file.mode = Some(parse_mode(mode).ok_or_else(|| {
                reader.malformed("gives a mode that no file or link has. Use 100644, 100755 or 120000.")
            })?);
        } else if line.starts_with("deleted file mode ") {
            is_deleted = true;
        } else if let Some(name) = after(["rename from ", "copy from "]) {
            file.copy = line.starts_with("copy");
            file.from = Some(read_name(name, reader)?.0);
        } else if let Some(name) = after(["rename to ", "copy to "]) {
            file.to = Some(read_name(name, reader)?.0);
        } else if line.starts_with("index ") {
            has_index = true;
        } else if !IGNORED.iter().any(|prefix| line.starts_with(prefix)) {
            break;
        }
        reader.at += 1;
    }

    let mut names = titled.clone();
    if starts_with_names(reader.rest()) {
        let ([old, new], _) = read_names(reader)?;
        is_created |= old == NO_FILE;
        is_deleted |= new == NO_FILE;
        // Beside /dev/null, a name alone does not show whether its "a/" or "b/" is a prefix or a folder.
        names = titled.filter(|_| is_created || is_deleted).or(Some([old, new]));
    }
    let states_move = file.from.is_some() || file.to.is_some();
    if let Some([old, new]) = names.map(without_git_prefixes) {
        file.from = file.from.or(existing(old)).filter(|_| !is_created);
        file.to = file.to.or(existing(new)).filter(|_| !is_deleted);
    } else if file.from.is_none() || file.to.is_none() {
        return Err(reader.malformed_at(start, "does not show which file is meant. Add \"---\" and \"+++\" lines."));
    }
    // Git itself gives two names and no rename only for `--no-index`.
    file.pair = pair(&file, has_index).filter(|_| !states_move);
    Ok(file)
}

fn existing(name: String) -> Option<String> {
    (name != NO_FILE).then_some(name)
}

fn parse_mode(text: &str) -> Option<u32> {
    match u32::from_str_radix(text.trim(), 8).ok()? {
        0o120000 => Some(0o120000),
        mode @ 0o100000..=0o100777 => Some(if mode & 0o100 == 0 { 0o100644 } else { 0o100755 }),
        _ => None,
    }
}

/// The two names, and the date after each.
fn read_names<'a>(reader: &mut Reader<'a>) -> Result<([String; 2], [&'a str; 2])> {
    let mut read = || {
        let name = read_name(&reader.rest()[0]["--- ".len()..], reader);
        reader.at += 1;
        name
    };
    let (old, old_stamp) = read()?;
    let (new, new_stamp) = read()?;
    Ok(([old, new], [old_stamp, new_stamp]))
}

fn read_name<'a>(text: &'a str, reader: &Reader<'_>) -> Result<(String, &'a str)> {
    parse_name(text)
        .ok_or_else(|| reader.malformed("has no file name that can be read. Give the path plainly, in UTF-8."))
}

/// A name in quotes or without, and the date that may follow it.
fn parse_name(text: &str) -> Option<(String, &str)> {
    let (name, stamp) = if text.starts_with('"') {
        unquote(text)?
    } else {
        let (name, stamp) = split_stamp(text);
        (name.to_owned(), stamp)
    };
    (!name.is_empty()).then_some((name, stamp.trim()))
}

/// The two names of a `diff --git` line, if it is clear where the first ends.
fn split_names(text: &str) -> Option<[String; 2]> {
    let text = text.trim_ascii_end();
    if let Some((old, rest)) = unquote(text) {
        let rest = rest.trim_start();
        return Some([old, unquote(rest).map_or_else(|| rest.to_owned(), |(new, _)| new)]);
    }
    // Names with spaces can be told apart only where they are the same.
    let halves = text.split_at_checked(text.len() / 2).and_then(|(old, new)| Some([old, new.strip_prefix(' ')?]));
    let same = halves.map(|names| names.map(str::to_owned)).filter(|names| {
        let [old, new] = without_git_prefixes(names.clone());
        old == new
    });
    same.or_else(|| text.split_ascii_whitespace().map(str::to_owned).collect::<Vec<_>>().try_into().ok())
}

/// Git's prefixes can be set to anything, such as `i/` and `w/`, but the two differ. With `--no-prefix` nothing does.
fn without_git_prefixes(names: [String; 2]) -> [String; 2] {
    let is_mnemonic = |prefix: &str| matches!(prefix, "a" | "b" | "c" | "i" | "o" | "w" | "1" | "2");
    match (names[0].split_once('/'), names[1].split_once('/')) {
        (Some((one, old)), Some((other, new)))
            if one != other && (old == new || [one, other].map(is_mnemonic) == [true; 2]) =>
        {
            [old, new].map(str::to_owned)
        }
        _ => without_prefixes(names),
    }
}

/// Takes off `a/` and `b/`, unless a name shows that they are not in use.
fn without_prefixes(names: [String; 2]) -> [String; 2] {
    let bare = |name: &str, prefix| name.strip_prefix(prefix).or((name == NO_FILE).then_some(name)).map(str::to_owned);
    match (bare(&names[0], "a/"), bare(&names[1], "b/")) {
        (Some(old), Some(new)) => [old, new],
        (None, Some(new)) if new == names[0] => [new.clone(), new],
        _ => names,
    }
}
