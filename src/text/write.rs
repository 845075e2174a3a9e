//! Replaces a file's whole text, in the form that the file has.
//!
//! Whoever writes a whole file has mostly read it first, and what they read may have been a wrong guess or have lost
//! stray bytes. So a line that comes back unchanged is given the very bytes that it had.

use std::borrow::Cow;

use super::changes::{Placing, changes};
use super::detect::{check_not_mixed, detect, form_of};
use super::encoding::{BOM, Charset, Form};
use super::lines::{content, split, split_ending};
use crate::error::Result;
use crate::task::Task;

#[derive(Clone, Copy, Default)]
pub struct Writing {
    pub append: bool,
    pub encoding: Option<Charset>,
    /// For a writer who was not shown line endings: text with LF alone takes the file's own.
    pub adopts_endings: bool,
}

/// The complete new bytes of a file: in the encoding and with the BOM of the text it holds, or else in UTF-8.
pub fn bytes_for_write(existing: Option<&[u8]>, text: &str, writing: Writing) -> Result<Vec<u8>> {
    let existing = existing.unwrap_or_default();
    let form = match form_of(existing, true, writing.encoding) {
        Ok(form) => form,
        Err(error) if writing.append => return Err(error),
        Err(_) => return Ok(text.into()),
    };
    let (bom, body) = existing.split_at(form.bom_len());
    let old_text = form.decode_part(body).0;
    let adopts_endings = writing.adopts_endings && !text.contains("\r\n") && old_text.contains("\r\n");
    if writing.append && !existing.is_empty() {
        check_not_mixed(existing, form, text)?;
        let last_is_crlf = old_text.rsplit_once('\n').is_some_and(|(before, _)| before.ends_with('\r'));
        let text = if adopts_endings && last_is_crlf { text.replace('\n', "\r\n").into() } else { Cow::from(text) };
        return Ok([existing, &form.encode(&text)?].concat());
    }

    // UTF-16 with no BOM is not recognised as text, so only a file that was like that stays so.
    let needs_bom = form.is_utf16() && detect(existing, true).is_ok() && !text.is_empty();
    let mut bytes = if needs_bom { form.encode(&BOM.to_string())?.into_owned() } else { bom.to_vec() };
    let text = text.strip_prefix(BOM).filter(|_| !bytes.is_empty()).unwrap_or(text);
    if !adopts_endings && form.encode(&old_text).is_ok_and(|again| again == body) {
        bytes.extend_from_slice(&form.encode(text)?);
    } else {
        write_lines(&mut bytes, form, body, text, adopts_endings)?;
    }
    Ok(bytes)
}

fn write_lines(bytes: &mut Vec<u8>, form: Form, old_body: &[u8], text: &str, adopts_endings: bool) -> Result<()> {
    let old_bytes = form.split_lines(old_body);
    let old: Vec<Cow<str>> = old_bytes.iter().map(|line| form.decode_part(line).0).collect();
    let new = split(text);
    let old_contents: Vec<&str> = old.iter().map(|line| content(line)).collect();
    let by_content: foldhash::HashMap<&str, usize> = old_contents.iter().copied().zip(0..).collect();
    let places = places(&old_contents, &new.iter().map(|line| content(line)).collect::<Vec<_>>());

    for (line, place) in new.iter().zip(places) {
        let (text, given_ending) = split_ending(line);
        // A line that was only moved is unchanged too.
        let same = Some(place).filter(|&at| old_contents.get(at) == Some(&text)).or(by_content.get(text).copied());
        match same {
            Some(at) => {
                let ending_len = form.encode(split_ending(&old[at]).1)?.len();
                bytes.extend_from_slice(&old_bytes[at][..old_bytes[at].len() - ending_len]);
            }
            None => bytes.extend_from_slice(&form.encode(text)?),
        }
        let mut endings_above = old.iter().take(place + 1).rev().map(|line| split_ending(line).1);
        let own_ending = endings_above.find(|ending| !ending.is_empty());
        let ending = own_ending.filter(|_| adopts_endings && !given_ending.is_empty()).unwrap_or(given_ending);
        bytes.extend_from_slice(&form.encode(ending)?);
    }
    Ok(())
}

/// For each new line, the old one that it is, that it replaces, or that it follows.
fn places(old: &[&str], new: &[&str]) -> Vec<usize> {
    let mut places = Vec::with_capacity(new.len());
    let mut reached = 0;
    for change in changes(old, new, Placing::ByIndentation, &Task::default()) {
        places.extend(reached..change.old.start);
        let last = change.old.end.saturating_sub(1);
        places.extend((change.old.start..).take(change.new.len()).map(|at| at.min(last)));
        reached = change.old.end;
    }
    places.extend(reached..old.len());
    places
}
