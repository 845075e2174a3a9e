//! Git's ref files. They follow the journal at each change, so stock git always sees the present.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;

use super::id::{Id, SHA1};
use crate::disk;
use crate::error::{Code, Result};
use crate::path::quoted;
use crate::store::errors::{corrupt, store_io};
use crate::store::layout::{self, Layout};

pub const BRANCHES: &str = "refs/heads/";

const OURS: &str = "refs/mountkeep/";

/// The tips of deleted branches, until they are dropped.
pub const DELETED: &str = "refs/mountkeep/deleted/";

pub fn branch_ref(name: &str) -> Result<String> {
    let full = format!("{BRANCHES}{name}");
    let is_valid = gix::validate::reference::branch_name(full.as_str().into()).is_ok()
        && name.len() <= 200
        && !name.starts_with('-')
        && !name.contains(['"', '<', '>', '|'])
        && !name.contains(char::is_control)
        && name != "@"
        && Id::parse(name).is_none();
    match is_valid {
        true => Ok(full),
        false => Err(Code::InvalidArgument.error(format!(
            "{} cannot name a branch. Use one of up to 200 bytes that git allows and that is no version id, \
             such as \"try/parser-2\".",
            quoted(name)
        ))),
    }
}

/// The branches and our own refs, with None for one whose file holds no id.
pub fn read_ours(layout: &Layout) -> Result<BTreeMap<String, Option<Id>>> {
    let mut refs = read_every(layout)?;
    refs.retain(|name, _| name.starts_with(BRANCHES) || name.starts_with(OURS));
    Ok(refs)
}

/// Tags too, and whatever else stock git has added.
pub fn read_every(layout: &Layout) -> Result<BTreeMap<String, Option<Id>>> {
    let mut refs = BTreeMap::new();
    if let Some(bytes) = layout::read_if_present(&layout.at("packed-refs")).map_err(store_io)? {
        let packed = gix::refs::packed::Buffer::from_bytes(&bytes, SHA1).map_err(corrupt)?;
        for entry in packed.iter().map_err(corrupt)? {
            let entry = entry.map_err(corrupt)?;
            refs.insert(entry.name.as_bstr().to_string(), Some(Id(entry.target())));
        }
    }
    let mut ahead = vec!["refs".to_owned()];
    while let Some(name) = ahead.pop() {
        let path = layout.at(&name);
        if path.is_dir() {
            ahead.extend(layout::names_in(&path).map_err(store_io)?.iter().map(|child| format!("{name}/{child}")));
        } else if let Some(text) = layout::read_if_present(&path).map_err(store_io)? {
            // gix's parser ignores what follows the id, and so would accept a damaged file.
            refs.insert(name, Id::parse(String::from_utf8_lossy(&text).trim()));
        }
    }
    refs.retain(|name, _| !name.ends_with(".lock"));
    Ok(refs)
}

/// gix's parser refuses a space after the name, which git allows.
pub fn read_head(layout: &Layout) -> Option<String> {
    let text = fs::read_to_string(layout.at("HEAD")).ok()?;
    Some(text.strip_prefix("ref: ")?.trim().to_owned()).filter(|name| name.starts_with(BRANCHES))
}

pub fn write_head(layout: &Layout, name: &str) -> io::Result<()> {
    if read_head(layout).as_deref() == Some(name) {
        return Ok(());
    }
    layout.replace(&layout.at("HEAD"), format!("ref: {name}\n").as_bytes())
}

pub fn write(layout: &Layout, name: &str, id: Option<Id>) -> io::Result<()> {
    let path = layout.at(name);
    let Some(id) = id else { return remove(layout, name) };
    let line = format!("{id}\n");
    // In place where it can be: one small write cannot be torn, and needs no free space.
    if let Ok(file) = File::options().write(true).open(&path)
        && file.metadata()?.len() == line.len() as u64
    {
        return disk::write_at(&file, line.as_bytes(), 0);
    }
    fs::create_dir_all(path.parent().unwrap_or(layout.root()))?;
    layout.write_temp(line.as_bytes(), false)?.rename(&path)
}

fn remove(layout: &Layout, name: &str) -> io::Result<()> {
    if let Some(packed) = layout::read_if_present(&layout.at("packed-refs"))? {
        let ending = format!(" {name}\n");
        let lines = packed.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.ends_with(ending.as_bytes()));
        let kept = lines.collect::<Vec<_>>().concat();
        if kept != packed {
            layout.replace(&layout.at("packed-refs"), &kept)?;
        }
    }
    let path = layout.at(name);
    if path.is_file() {
        fs::remove_file(&path)?;
    }
    // An empty folder would stand in the way of a branch of its name.
    let folders = name.matches('/').count().saturating_sub(2);
    path.ancestors().skip(1).take(folders).for_each(|folder| _ = fs::remove_dir(folder));
    Ok(())
}

pub fn sync(layout: &Layout, name: &str) -> io::Result<()> {
    let path = layout.at(name);
    if path.is_file() {
        layout::sync_file(&path)?;
    }
    path.ancestors().skip(1).find(|folder| folder.is_dir()).map_or(Ok(()), disk::sync_directory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_file_may_end_in_white_space_and_nothing_else() {
        let scratch = tempfile::tempdir().unwrap();
        let layout = Layout::new(scratch.path().to_owned());
        let id = Id::of_blob(b"").unwrap();
        fs::create_dir_all(layout.at(BRANCHES)).unwrap();
        for (ending, expected) in [("\n", Some(id)), (" \r\n", Some(id)), ("\0\0", None), ("junk\n", None)] {
            fs::write(layout.at("refs/heads/main"), format!("{id}{ending}")).unwrap();
            assert_eq!(read_ours(&layout).unwrap()["refs/heads/main"], expected);
        }
        fs::write(layout.at("HEAD"), "ref: refs/heads/main \n").unwrap();
        assert_eq!(read_head(&layout).as_deref(), Some("refs/heads/main"));
    }
}
