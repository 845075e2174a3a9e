//! Taking in what a tool is about to delete, move or copy, which may be a whole directory.

use crate::boundary::{Found, Ignoring, Opener, PassedOver, Place, Reason, Walk, WalkEntry, Walked};
use crate::checkout::{Held, Txn, changed};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::pool;
use crate::store::{Blob, Id};

/// What a directory holds, in the view.
#[derive(Default)]
pub(super) struct Contents {
    /// Each file, with a reason if it was not read because it is ignored and history does not have it.
    pub files: Vec<(WorkPath, Held, Option<Reason>)>,
    /// With their modes. The directory itself is first.
    pub dirs: Vec<(WorkPath, u32)>,
    pub passed_over: PassedOver,
    pub met_fence: bool,
}

pub(super) fn contents(txn: &mut Txn, dir: &Place, ignoring: Ignoring) -> Result<Contents> {
    let walk = Walk { ignoring, stat: true, ..Walk::new(&txn.view.gate, &txn.view, txn.task) };
    let Walked { entries, passed_over, incomplete, fences, .. } = pool::for_reads(|| walk.run(dir))?;
    if let Some(place) = incomplete.first() {
        let way_on = if place.code == Code::TooLarge { "It lies too deep." } else { "Check its permissions." };
        return Err(place
            .path
            .error(place.code, &format!("could not be looked into, so nothing was changed. {way_on}")));
    }
    let own_mode = if let Found::Dir(Some(dir)) = dir.found() { dir.meta().ok().map(|meta| meta.mode) } else { None };
    let mut contents = Contents {
        dirs: vec![(dir.path().clone(), own_mode.unwrap_or(0o755))],
        passed_over,
        met_fence: !fences.is_empty(),
        ..Contents::default()
    };
    // What history holds stays tracked, even where the walk passes it over as ignored.
    let mut tracked: Vec<WorkPath> = txn
        .tree()
        .files(dir.path())?
        .into_iter()
        .map(|(path, _)| path)
        .filter(|path| txn.view.gate.tracks(path))
        .collect();
    let mut opener = Opener::new(&txn.view.gate);
    let mut seen = Vec::new();
    for entry in entries {
        match entry.ignored.filter(|_| tracked.binary_search(entry.path()).is_err()) {
            _ if entry.kind == Kind::Dir => {
                contents.dirs.push((entry.path().clone(), entry.meta.map_or(0o755, |meta| meta.mode)))
            }
            Some(reason) => contents.files.push((entry.path().clone(), unread(&entry, &mut opener)?, Some(reason))),
            None => seen.push(entry.into_path()),
        }
    }
    tracked.append(&mut seen);
    tracked.sort();
    tracked.dedup();
    txn.store_disk_copies(&tracked)?;
    let stored_copies = tracked.into_iter().map(|path| (txn.held(&path), path)).filter(|(held, _)| held.exists());
    contents.files.extend(stored_copies.map(|(held, path)| (path, held, None)));
    Ok(contents)
}

fn unread(entry: &WalkEntry, opener: &mut Opener) -> Result<Held> {
    match entry.meta {
        Some(meta) if meta.kind == Kind::File => Ok(Held::Opaque(meta)),
        _ => Ok(Held::Unkept(Blob::link(Id::of_blob(&opener.link_target(entry).map_err(|_| changed(entry.path()))?)?))),
    }
}

/// Takes in a file or a link that must exist.
pub(super) fn store_disk_entry(txn: &mut Txn, place: &Place) -> Result<Held> {
    if let Found::Leaf(meta) = place.found()
        && meta.kind == Kind::Special
    {
        return Err(place.not_a_file(meta.kind));
    }
    txn.store_disk_copy(place.path())
}

pub(super) fn refuse_root(place: &Place) -> Result<()> {
    if place.path().is_root() {
        Err(place.error(Code::Directory, "is a mount's root. Name a file or a folder in it."))
    } else {
        Ok(())
    }
}

/// Takes in a place that must be a regular file or nothing, and that the operating system would let us write.
pub(super) fn store_disk_file(txn: &mut Txn, place: &Place) -> Result<Held> {
    place.expect_file_or_nothing()?;
    // Replacing a file by a rename would get round its read-only mode, so check the mode here.
    if matches!(place.found(), Found::Leaf(_)) && !place.may_write() {
        return Err(place.io(&std::io::ErrorKind::PermissionDenied.into()));
    }
    let held = txn.store_disk_copy(place.path())?;
    if held.blob().is_some_and(|blob| blob.link) { Err(changed(place.path())) } else { Ok(held) }
}

/// Refuses to destroy what history could not bring back, unless the host forces it or the mount has no history.
pub(super) fn check_keepable(txn: &Txn, place: &Place, held: &Held, force: bool) -> Result<()> {
    let mount = txn.view.gate.mount(place.path().mount())?;
    match held {
        _ if force => Ok(()),
        Held::Opaque(_) if mount.has_history() => {
            Err(txn.view.too_large(place.path(), "It is left as it is, unless the host passes `force`."))
        }
        Held::Unkept(blob) if blob.link && txn.view.gate.link_is_hidden(place.path(), &txn.view) => {
            Err(place.hidden_link_refusal(mount))
        }
        _ => Ok(()),
    }
}
