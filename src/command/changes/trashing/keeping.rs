//! Gets one file into the bin, by a hard link or a copy, within the trash's budget.

use std::io;
use std::os::unix::fs::MetadataExt;

use super::{Fate, Trashing};
use crate::boundary::{Gate, NoDrafts, Place};
use crate::command::process::trace::Effect;
use crate::disk::{self, Kind, Meta};
use crate::error::Code;
use crate::store::{Bin, Budget, Line, Was, cost_of};

/// A file that is only opened for writing may never be written, so a larger one is not copied for that.
const MOST_BYTES_FOR_AN_EDIT: u64 = 64 << 20;

impl Trashing {
    pub(super) fn keep(&mut self, gate: &Gate, place: &Place, meta: &Meta, effect: Effect) -> Result<(), Code> {
        let path = place.path();
        let was = if meta.kind == Kind::Link {
            if gate.link_is_hidden(path, &NoDrafts) {
                return Err(Code::OutsideInclude);
            }
            Was::Link { target: place.link_target().map_err(|error| error.code)? }
        } else if matches!(effect, Effect::Edit { .. }) && meta.size > MOST_BYTES_FOR_AN_EDIT
            || !self.make_room(cost_of(meta.size))
        {
            return Err(Code::TooLarge);
        } else if let Some(was) =
            (effect == Effect::Remove).then(|| self.bin().and_then(|bin| bin.link(place, meta)).ok()).flatten()
        {
            if let Was::File { name, .. } = &was {
                self.linked.entry(meta.inode).or_default().push((path.clone(), name.clone()));
            }
            was
        } else if self.is_others_database(place) {
            return Err(Code::Changed);
        } else {
            self.bin()
                .and_then(|bin| leave_room_on_disk(bin, meta.size).and_then(|()| bin.copy(place, meta)))
                .map_err(|error| Code::of_io(&error))?
        };
        self.bin().and_then(|bin| bin.add(&[Line::Kept(path.clone(), was)])).map_err(|error| Code::of_io(&error))
    }

    /// A copy of a database that is in use may not be whole. The command's own use begins after its first open.
    fn is_others_database(&self, place: &Place) -> bool {
        let name = place.path().name();
        let database =
            disk::SQLITE_COMPANIONS.iter().find_map(|ending| place.path().parent().zip(name.strip_suffix(ending)));
        let watch = database.and_then(|(folder, name)| self.watched.get(&folder.join(name)));
        !watch.is_some_and(|watch| matches!(watch.fate, Fate::Kept | Fate::KeptEarlier))
            && place.open().is_ok_and(|(file, _)| place.is_live_database(&file) || file.is_open_database())
    }

    /// Whether `bytes` more fit into the trash's budget. It removes other bins, oldest first, to make them fit.
    fn make_room(&mut self, bytes: u64) -> bool {
        let Budget { max_bytes, .. } = self.cx.store().options.budget;
        let Ok((own, path)) = self.bin().map(|bin| (bin.bytes(), bin.path.clone())) else { return true };
        let Some(room) = max_bytes.checked_sub(own.saturating_add(bytes)) else { return false };
        if self.others_bytes.is_none_or(|others| others > room) {
            self.others_bytes = Some(self.cx.store().trash.expire(f64::INFINITY, room, Some(&path)));
        }
        true
    }

    pub(super) fn unshare(&mut self, inode: u64) {
        for (path, name) in self.linked.remove(&inode).unwrap_or_default() {
            let Some(bin) = &mut self.bin else { return };
            let size = std::fs::symlink_metadata(bin.path.join(&name))
                .ok()
                .filter(|meta| meta.nlink() > 1)
                .map(|meta| meta.len());
            if let Some(Err(error)) = size.map(|size| leave_room_on_disk(bin, size).and_then(|()| bin.unshare(&name))) {
                _ = bin.release([path.clone()]);
                match self.watched.get_mut(&path) {
                    Some(watch) => watch.fate = Fate::NotKept(Code::of_io(&error)),
                    None => {
                        self.displaced.kept = self.displaced.kept.saturating_sub(1);
                        self.displaced.lost += 1;
                        self.lose(path, Code::of_io(&error));
                    }
                }
            }
        }
    }

    /// For a file whose latest content history could not take in.
    pub fn set_aside(&mut self, place: &Place) {
        if let Some(meta) = place.leaf().filter(|meta| meta.kind == Kind::File) {
            _ = self.bin().and_then(|bin| bin.add(&[Line::SetAside(place.path().clone(), bin.copy(place, &meta)?)]));
        }
    }
}

/// A copy must not take the room that the command needs.
fn leave_room_on_disk(bin: &Bin, size: u64) -> io::Result<()> {
    let is_short = || rustix::fs::statvfs(&bin.path).is_ok_and(|disk| disk.f_bavail * disk.f_frsize / 2 < size);
    if size > 1 << 20 && is_short() { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}
