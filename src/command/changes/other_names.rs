//! A file's other names. A write through one hard link changes them all, and the trace hears of only that one.

use std::time::Instant;

use super::sight::Sight;
use crate::boundary::Place;
use crate::disk::Kind;
use crate::path::WorkPath;

/// A listing serves for this many times as long as it took to make.
const SHARE_OF_TIME: u32 = 30;

/// No disk tells a file's names, so the mounts are listed, when a command first writes to a file that has several.
#[derive(Default)]
pub struct OtherNames {
    /// In order of inode. It has every file, since the command may give any of them a second name.
    files: Vec<(u64, WorkPath)>,
    serves_until: Option<Instant>,
}

impl OtherNames {
    /// Those in mounts with history.
    pub fn of(&mut self, sight: &Sight, place: &Place) -> Vec<Place> {
        let Some(meta) = place.leaf() else { return Vec::new() };
        if self.serves_until.is_none_or(|until| until < Instant::now()) {
            self.list(sight);
        }
        let disk_of = |place: &Place| place.folder().and_then(|folder| folder.identity()).ok();
        let is_same_file = |other: &Place| {
            other.leaf().is_some_and(|it| it.kind == Kind::File && it.inode == meta.inode)
                && disk_of(other).zip(disk_of(place)).is_some_and(|(its, own)| its.is_on_disk_of(&own))
        };
        let first = self.files.partition_point(|(inode, _)| *inode < meta.inode);
        let listed = self.files[first..].iter().take_while(|(inode, _)| *inode == meta.inode);
        let others = listed.map(|(_, path)| path).filter(|path| *path != place.path());
        others.filter_map(|path| sight.place(path)).filter(is_same_file).collect()
    }

    fn list(&mut self, sight: &Sight) {
        let began = Instant::now();
        let files = sight.all_files().into_iter().filter_map(|entry| Some((entry.meta?.inode, entry.into_path())));
        self.files = files.collect();
        self.files.sort_unstable();
        self.serves_until = Some(Instant::now() + began.elapsed() * SHARE_OF_TIME);
    }
}
