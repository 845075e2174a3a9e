//! Files that a command wrote while history passed over them, and that history takes in later.
//!
//! From then on history records what happens to such a file, so an undo needs to know how that joins the trash's part.

use super::change::Change;
use super::txn::Txn;
use crate::boundary::Place;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Id, Line, RunsBin, Source, Stamp, Was};

impl Txn<'_> {
    /// `version` has just adopted these files. One that is as a run's command made it becomes that run's work. For one
    /// that is as a command changed it, the run's bin learns what history calls that state.
    pub(super) fn credit_makers(&mut self, adopted: &[&WorkPath], version: Id) -> Result<()> {
        let trash = &self.view.store.trash;
        let bins = if adopted.is_empty() || self.view.record().fork.is_some() { Vec::new() } else { trash.of_runs() };
        if bins.is_empty() {
            return Ok(());
        }
        let place = |path| self.view.gate.probe(path).ok()?.place();
        let mut files: Vec<Adopted> = adopted.iter().filter_map(|path| Adopted::at(&place(path)?)).collect();
        for runs_bin in bins {
            let may_have_made = files.iter().any(|file| file.may_be_from(&runs_bin));
            let Some(mut bin) = may_have_made.then(|| self.view.store.trash.open(&runs_bin.name, false).ok()).flatten()
            else {
                continue;
            };
            let is_as_left =
                |file: &mut Adopted| bin.item(&file.path).is_some_and(|item| item.left == Some(file.stamp));
            let mut work = Vec::new();
            let mut lines = Vec::new();
            for Adopted { path, .. } in files.extract_if(.., is_as_left) {
                let blob = self.tree.get(&path)?;
                match bin.item(&path).map(|item| &item.was) {
                    Some(Was::Absent) => work.push((Change::between(&path, None, blob), Some([None, blob]))),
                    _ => lines.extend(blob.map(|blob| Line::Adopted(path, blob))),
                }
            }
            _ = bin.add(&lines);
            if self.runs()?.numbered(runs_bin.run).is_ok_and(|run| run.bin_name() == runs_bin.name) {
                self.attribute(runs_bin.run, (Source::Command, Some(version)), work)?;
            }
        }
        Ok(())
    }
}

struct Adopted {
    path: WorkPath,
    stamp: Stamp,
    /// It got its content at some time between these, in milliseconds.
    written: [u64; 2],
}

impl Adopted {
    fn at(place: &Place) -> Option<Adopted> {
        let meta = place.leaf()?;
        let written = [meta.mtime_ns.min(meta.ctime_ns), meta.ctime_ns].map(|time| time.max(0) as u64 / 1_000_000);
        Some(Adopted { path: place.path().clone(), stamp: Stamp::of_place(place)?, written })
    }

    /// Spares reading most bins.
    fn may_be_from(&self, bin: &RunsBin) -> bool {
        self.written[0] <= *bin.life.end() && *bin.life.start() <= self.written[1]
    }
}
