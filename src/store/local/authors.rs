//! Which commands that can write the mounts are alive, in any process. The disk does not say who wrote a file.
//!
//! Each has a notice among its process's private files, so another process's watcher credits it too, and a dead
//! process's notices count for nothing.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::path::WorkPath;
use crate::store::errors::store_io;
use crate::store::layout;
use crate::store::writer::Writer;

const SUFFIX: &str = "command-";

/// A command in the foreground.
#[derive(Serialize, Deserialize)]
pub struct Author {
    /// Its run's id and number.
    pub run: Option<(String, u64)>,
    /// Where it can write.
    pub folders: Vec<WorkPath>,
}

/// Holds the [`Author`], or nothing for a command in the background. Dropping it withdraws it.
pub struct Notice(PathBuf);

impl Author {
    pub fn could_write(&self, path: &WorkPath) -> bool {
        self.folders.iter().any(|folder| path.is_within(folder))
    }
}

impl Writer<'_> {
    pub fn post(&self, author: &Author, is_foreground: bool) -> Result<Notice> {
        let path = self.store.private_path(&format!("{SUFFIX}{}", layout::unique_name()));
        let notice = Notice(path.ok_or_else(Error::closed)?);
        let bytes = serde_json::to_vec(author).ok().filter(|_| is_foreground).unwrap_or_default();
        fs::write(&notice.0, bytes).map_err(store_io).map(|()| notice)
    }

    /// The command that changes found now are counted to: one in the foreground, with no other alive.
    pub fn sole_author(&self) -> Result<Option<Author>> {
        let folder = self.store.layout.local("open");
        let notices = || {
            let mut names = layout::names_in(&folder).map_err(store_io)?;
            names.retain(|name| name.split_once('.').is_some_and(|(_, suffix)| suffix.starts_with(SUFFIX)));
            Ok(names)
        };
        if notices()?.is_empty() {
            return Ok(None);
        }
        // Clears away those of dead processes.
        self.others()?;
        let Ok([only]) = <[String; 1]>::try_from(notices()?) else { return Ok(None) };
        Ok(fs::read(folder.join(only)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }
}

impl Notice {
    pub fn move_to_background(&self) {
        _ = fs::File::options().write(true).truncate(true).open(&self.0);
    }

    pub fn withdraw(&self) {
        _ = fs::remove_file(&self.0);
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        self.withdraw();
    }
}
