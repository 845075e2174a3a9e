//! Protected files that a command has made. No sandbox can guard a name before it exists, so they are removed after.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::boundary::{Gate, Guard, Ignoring, Mount, NoDrafts, Place, Probe, Walk};
use crate::checkout::{Context, FileChange, Folders, How, New, Txn, View};
use crate::disk::Kind;
use crate::error::{Error, Result};
use crate::path::{WorkPath, quoted};
use crate::pool;
use crate::store::{Label, Source, Was};

const MOST_NAMED: usize = 5;

/// The available mounts that hold any of the folders which a command can write.
pub fn written_mounts<'a>(gate: &'a Gate, folders: &[WorkPath]) -> impl Iterator<Item = &'a Arc<Mount>> {
    gate.available().filter(|mount| folders.iter().any(|folder| folder.mount() == mount.name()))
}

/// The outermost protected files and folders that the mounts of `folders` have now.
pub fn protected_places(cx: &Context, view: &View, folders: &[WorkPath]) -> Result<BTreeSet<WorkPath>> {
    let mut places = BTreeSet::new();
    for mount in written_mounts(&view.gate, folders).filter(|mount| mount.rules.has_protect()) {
        let guarded = cx.checkout.guarded(&view.gate, mount, &cx.task)?;
        places.extend(guarded.into_iter().filter(|it| it.guard == Guard::Protected).map(|it| it.path));
    }
    places.retain(|place| folders.iter().any(|folder| place.is_within(folder)));
    Ok(places)
}

pub fn named(paths: impl ExactSizeIterator<Item = String>) -> String {
    let more = paths.len().saturating_sub(MOST_NAMED);
    let listed = paths.take(MOST_NAMED).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

/// Moves the protected files at and beneath `planted` to the trash. Returns a note if there were any.
pub fn evict(cx: &Context, bin_name: &str, planted: &BTreeSet<WorkPath>) -> Option<String> {
    if planted.is_empty() {
        return None;
    }
    match cx.unrecorded().transact(|txn| evict_in(txn, bin_name, planted)) {
        Ok(moved) if moved.is_empty() => None,
        Ok(moved) => Some(format!(
            "It made protected files, which only a person may do, so they were moved to the trash: {}.",
            named(moved.into_iter())
        )),
        Err(error) => {
            let names = named(planted.iter().map(|path| quoted(path.as_str())));
            let note = format!("It made protected files that could not be removed: {names}. {error}");
            cx.listeners().warn(&error.code.error(format!("A command has ended. {note}")));
            Some(note)
        }
    }
}

fn evict_in(txn: &mut Txn, bin_name: &str, planted: &BTreeSet<WorkPath>) -> Result<Vec<String>> {
    let (folders, files): (Vec<Place>, Vec<Place>) =
        protected_within(txn, planted)?.into_iter().partition(Place::is_dir);
    let failure = |error| Error::io(&error, "the trash");
    let mut bin = txn.view.store.trash.open(bin_name, true).map_err(failure)?;
    let mut edits = Vec::new();
    let mut moved = Vec::new();
    for place in files {
        let path = place.path().clone();
        let before = txn.give_up(&path, Some(&place))?;
        moved.push(match bin.set_aside(&place).map_err(failure)? {
            Was::File { name, .. } => format!("{} (now {})", quoted(path.as_str()), bin.path.join(name).display()),
            _ => quoted(path.as_str()),
        });
        edits.push(FileChange { path, before, after: New::Absent });
    }
    bin.save_size();
    let folders = Folders { prune: folders.iter().map(|place| place.path().clone()).collect(), ..Folders::default() };
    txn.apply(edits, How { folders, ..How::new(Label::new(Source::History, "remove protected files")) })?;
    Ok(moved)
}

fn protected_within(txn: &Txn, planted: &BTreeSet<WorkPath>) -> Result<Vec<Place>> {
    let gate = &txn.view.gate;
    let mut paths = planted.clone();
    for path in planted {
        if let Probe::At(place) = gate.probe_any(path)? {
            paths.extend(path.ancestors().skip(1));
            let walk = Walk { ignoring: Ignoring::Mark, ..Walk::new(gate, &NoDrafts, txn.task) };
            paths.extend(pool::for_passes(|| walk.run(&place))?.entries.into_iter().map(|entry| entry.into_path()));
        }
    }
    let protected = |path: &WorkPath| {
        let Ok(Probe::At(place)) = gate.probe_any(path) else { return None };
        let kind = if place.is_dir() { Kind::Dir } else { place.leaf()?.kind };
        (kind != Kind::Special && gate.find(path.mount())?.protects(path, kind)).then_some(place)
    };
    Ok(paths.iter().filter_map(protected).collect())
}
