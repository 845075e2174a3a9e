//! Folders outside the store that must not outlive a crash, such as a fork that is half made or half removed.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Result;
use crate::store::errors::store_io;
use crate::store::layout;
use crate::store::shared::Store;

/// A note that names the folder, locked for as long as its process is at work there.
pub struct CleanupNote {
    note: PathBuf,
    folder: PathBuf,
    _locked: File,
}

impl Store {
    /// Only under the store's lock. If the note is not carried out by this process, the next `open` does that.
    pub fn clean_up_later(&self, folder: &str) -> Result<CleanupNote> {
        let note = self.layout.local("scrap").join(layout::unique_name());
        let create = || {
            fs::create_dir_all(self.layout.local("scrap"))?;
            let mut file = File::create_new(&note)?;
            file.try_lock()?;
            file.write_all(folder.as_bytes()).map(|()| file)
        };
        let file = create().inspect_err(|_| _ = fs::remove_file(&note)).map_err(store_io)?;
        Ok(CleanupNote { note, folder: folder.into(), _locked: file })
    }

    /// What dead processes left. Only under the store's lock.
    pub(in crate::store) fn abandoned_cleanups(&self) -> Vec<CleanupNote> {
        let adopt = |name: String| {
            let note = self.layout.local("scrap").join(name);
            let mut file = File::open(&note).ok().filter(|file| file.try_lock().is_ok())?;
            let folder = std::io::read_to_string(&mut file).ok()?;
            Some(CleanupNote { note, folder: folder.into(), _locked: file })
        };
        layout::names_in(&self.layout.local("scrap")).unwrap_or_default().into_iter().filter_map(adopt).collect()
    }
}

impl CleanupNote {
    /// Removes the folder, unless it is a fork's by now.
    pub fn carry_out(self, store: &Store) {
        let Ok(state) = store.state() else { return };
        let mut forks = state.checkouts.values().filter_map(|checkout| checkout.fork.as_ref());
        let is_in_use = forks.any(|fork| Path::new(&fork.directory) == self.folder);
        // A crash may have cut the note short, so that it names a parent folder. Remove only a folder with a full name.
        let name = self.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let is_whole = name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_in_use || !is_whole || disk::remove_tree(&self.folder).is_ok() {
            _ = fs::remove_file(&self.note);
        }
    }
}
