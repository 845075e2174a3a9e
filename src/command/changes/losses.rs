//! The files outside history that go while an untraced command runs. Nothing can keep them, but the command's result
//! and its run's undo must say that they are gone.

use std::collections::BTreeSet;
use std::io;

use crate::boundary::{Census, Gate, Gone};
use crate::checkout::{Context, View};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Author, Id, Line, Posted, Trash, Was};

/// Each mount that the command can write, as it was before.
pub struct Lookout(Vec<Census>);

#[derive(Default)]
pub struct Losses {
    pub count: usize,
    /// A folder that has gone whole is one place.
    pub places: BTreeSet<WorkPath>,
}

impl Lookout {
    pub fn begin(cx: &Context, view: &View, author: &Author) -> Result<Lookout> {
        let run = author.run_number();
        let is_beside = |other: &Posted| other.author.run_number() == run && !other.is_job && other.ended_at.is_none();
        let has_company = view.store.authors.read()?.iter().any(is_beside);
        let is_written = |name: &str| author.folders.iter().any(|folder| folder.mount() == name);
        let mounts = view.gate.available().filter(|mount| mount.has_history() && is_written(mount.name()));
        let earlier = mounts.map(|mount| cx.checkout.last_census(mount));
        let take = |earlier| take_again(cx, &view.gate, &earlier, run.filter(|_| has_company));
        earlier.map(take).collect::<Result<_>>().map(Lookout)
    }

    /// `before` is the version from just before the command.
    pub fn end(self, cx: &Context, author: &Author, before: Option<Id>) -> Result<Losses> {
        let view = cx.view()?;
        let mut losses = Losses::default();
        for earlier in self.0.iter().filter(|census| view.gate.available().any(|it| it.name() == census.mount.name())) {
            let now = take_again(cx, &view.gate, earlier, author.run_number())?;
            let mut gone = earlier.gone_in(&now, author.run_number(), &view.gate);
            gone.retain(|gone| author.could_write(&gone.path));
            if !gone.is_empty() {
                losses.add(&view, before, author, gone, &now)?;
            }
        }
        Ok(losses)
    }
}

fn take_again(cx: &Context, gate: &Gate, earlier: &Census, maker: Option<u64>) -> Result<Census> {
    earlier.taken_again(gate, maker, &cx.task).inspect(|census| cx.checkout.keep_census(census.clone()))
}

impl Losses {
    fn add(&mut self, view: &View, before: Option<Id>, author: &Author, gone: Vec<Gone>, now: &Census) -> Result<()> {
        let objects = &view.store.objects;
        let tree = objects.tree_at(before)?;
        // A file tool takes an ignored file into history before it removes it.
        let mut taken_in = BTreeSet::new();
        for version in view.versions_since(before, author.started_at) {
            let version = version?;
            let deltas = view.deltas(objects.tree_at(version.parent)?, objects.tree(Some(version.tree)), None)?;
            taken_in.extend(deltas.into_iter().map(|delta| delta.path));
        }
        let is_all_lost = |folder: &WorkPath| !now.has_folder(folder) && !tree.is_dir(folder).unwrap_or(true);
        for Gone { path: file, is_left_out } in gone {
            if is_left_out || !(taken_in.contains(&file) || tree.get(&file)?.is_some()) {
                self.count += 1;
                let folder = file.ancestors().find(is_all_lost);
                self.places.extend(folder.or(if is_left_out { file.parent() } else { Some(file) }));
            }
        }
        Ok(())
    }

    /// Has an undo of the bin's run name the places.
    pub fn write_to(&self, trash: &Trash, bin_name: &str) -> io::Result<()> {
        let lost = |place: &WorkPath| Line::Kept(place.clone(), Was::Lost(Code::NotFound));
        trash.open(bin_name, true)?.add(&self.places.iter().map(lost).collect::<Vec<_>>())
    }
}
