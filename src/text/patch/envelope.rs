//! Reads the `*** Begin Patch` form that OpenAI's models write.

use super::file_patch::FilePatch;
use super::header::{GIT_HEADER, Header, NO_FILE, bare_names, starts_with_names};
use super::hunk::{Hunk, is_blank, is_body_line, is_white};
use super::markers::{BEGIN, END, END_OF_FILE, is_marker};
use super::reader::Reader;
use super::unified::Heading;
use crate::error::{Error, Result};

pub(super) fn parse(reader: &mut Reader<'_>) -> Result<Vec<FilePatch>> {
    let mut files = Vec::new();
    while let Some(line) = reader.peek() {
        let begin = reader.at;
        if reader.take_marker(BEGIN).is_some() {
            while reader.take_marker(END).is_none() {
                match reader.peek() {
                    Some(line) if is_white(line) => reader.at += 1,
                    Some(_) => files.push(read_file(reader)?),
                    None => {
                        let complaint =
                            "is never closed, so the patch may be cut short. End it with \"*** End Patch\".";
                        return Err(reader.malformed_at(begin, complaint));
                    }
                }
            }
        } else if (is_marker(line) && !line.trim_start().starts_with(END)) || is_part_of_diff(reader.rest()) {
            return Err(reader.malformed("must stand between \"*** Begin Patch\" and \"*** End Patch\"."));
        } else {
            reader.at += 1;
        }
    }
    Ok(files)
}

fn is_part_of_diff(lines: &[&str]) -> bool {
    Header::starts(lines) || lines[0].starts_with("@@")
}

fn read_file(reader: &mut Reader<'_>) -> Result<FilePatch> {
    let start = reader.at;
    let header = if Header::starts(reader.rest()) { Header::read(reader)? } else { read_markers(reader)? };
    let hunks = match (&header.file.from, &header.file.to) {
        (None, _) => read_new_content(reader)?,
        // A deletion with no hunks. Check for the next marker here, or an indented one would be read as context.
        (_, None) if reader.rest().iter().find(|line| !is_white(line)).is_some_and(|line| is_marker(line)) => {
            Vec::new()
        }
        _ => read_hunks(reader),
    };
    // A stray line is a better thing to report than the lack of hunks that it causes.
    if reader.peek().is_some_and(|line| !is_white(line) && !is_marker(line)) && !Header::starts(reader.rest()) {
        return Err(stray_line(reader));
    }
    header.with_hunks(hunks).map_err(|complaint| reader.malformed_at(start, complaint))
}

fn stray_line(reader: &Reader<'_>) -> Error {
    reader.malformed(
        "is neither a header nor part of a hunk. Start each file with \"*** Add File:\", \"*** Update File:\" or \
         \"*** Delete File:\", and each line of a hunk with a space, \"-\" or \"+\".",
    )
}

fn read_markers(reader: &mut Reader<'_>) -> Result<Header> {
    let mut file = FilePatch::default();
    if let Some(path) = take_path(reader, "*** Add File:")? {
        file.to = Some(path);
    } else if let Some(path) = take_path(reader, "*** Delete File:")? {
        file.from = Some(path);
    } else if let Some(path) = take_path(reader, "*** Update File:")? {
        file.to = take_path(reader, "*** Move to:")?.or_else(|| Some(path.clone()));
        file.from = Some(path);
    } else {
        return Err(stray_line(reader));
    }
    skip_repeated_names(reader, &file);
    Ok(Header::of(file))
}

fn take_path(reader: &mut Reader<'_>, marker: &str) -> Result<Option<String>> {
    match reader.take_marker(marker).map(str::trim) {
        Some("") => Err(reader.malformed_at(reader.at - 1, "names no file. Put a path after the colon.")),
        path => Ok(path.map(str::to_owned)),
    }
}

/// Skips a unified diff's header that only repeats what the markers said.
fn skip_repeated_names(reader: &mut Reader<'_>, file: &FilePatch) {
    let is_preamble = |line: &&&str| {
        is_blank(line) || [GIT_HEADER, "index ", "new file mode 100644"].iter().any(|start| line.starts_with(start))
    };
    let preamble = reader.rest().iter().take_while(is_preamble).count();
    let Some([old, new]) = bare_names(&reader.rest()[preamble..]) else { return };
    let ends_with = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('/'));
    let is_path = |name: &str| {
        [&file.from, &file.to]
            .into_iter()
            .flatten()
            .any(|path| name == path || ends_with(name, path) || ends_with(path, name))
    };
    let agrees = |name: &str, side: &Option<String>| if name == NO_FILE { side.is_none() } else { is_path(name) };
    if agrees(&old, &file.from) && agrees(&new, &file.to) {
        reader.at += preamble + 2;
    }
}

/// Whether another file starts here with a unified diff's header. A removed "-- x" and an added "++ y" do not.
fn starts_diff(lines: &[&str]) -> bool {
    let names_one_file = || bare_names(lines).is_some_and(|[old, new]| old == new || old == NO_FILE || new == NO_FILE);
    let goes_on = || lines.get(2).is_some_and(|line| line.starts_with("@@") || is_marker(line));
    lines[0].starts_with(GIT_HEADER) || (starts_with_names(lines) && goes_on() && names_one_file())
}

fn read_new_content(reader: &mut Reader<'_>) -> Result<Vec<Hunk>> {
    reader.take("@@");
    let rest = reader.rest();
    let len = (0..rest.len()).take_while(|&at| !is_marker(rest[at]) && !starts_diff(&rest[at..])).count();
    let hunk = reader.new_content(len, None)?;
    reader.take_marker(END_OF_FILE);
    Ok(if hunk.lines.is_empty() { Vec::new() } else { vec![hunk] })
}

fn read_hunks(reader: &mut Reader<'_>) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    // Headings are collected until a hunk comes, since blank lines may stand between one anchor and the next.
    let mut headings: Vec<Heading<'_>> = Vec::new();
    loop {
        let start = reader.at;
        headings.extend(std::iter::from_fn(|| reader.take("@@").map(Heading::parse)));
        let rest = reader.rest();
        let is_body =
            |at: &usize| is_body_line(rest[*at]) && !starts_diff(&rest[*at..]) && !is_padded_end(&rest[*at..]);
        let len = (0..rest.len()).take_while(is_body).count();
        let mut hunk = Hunk::from_padded_body(&rest[..len]);
        reader.at += len;
        let has_end_mark = reader.take_marker(END_OF_FILE).is_some();
        hunk.at_end |= has_end_mark;
        if !hunk.lines.is_empty() {
            headings.drain(..).for_each(|heading| heading.describe(&mut hunk));
            hunks.push(hunk);
        }
        let next = || reader.rest().iter().find(|line| !is_white(line));
        if reader.at == start || (has_end_mark && next().is_some_and(|line| is_marker(line))) {
            return hunks;
        }
    }
}

/// An indented end marker is context, in a file that tells of patches, if the patch goes on after it.
fn is_padded_end(lines: &[&str]) -> bool {
    if lines[0].trim() != END {
        return false;
    }
    let mut later = lines[1..].iter().take_while(|line| !line.starts_with(BEGIN));
    let goes_on = lines.get(1).is_some_and(|line| !is_white(line) && (is_body_line(line) || line.starts_with("@@")));
    !goes_on && !later.any(|line| line.trim() == END)
}
