//! Turns the kernel's events into nominations. Runs on notify's thread, so it touches no disk.

use std::path::Path;

use notify::event::{CreateKind, ModifyKind, RemoveKind};
use notify::{Event, EventKind};

use super::board::{Board, Signals, Watched};
use crate::boundary::Watch;
use crate::path::{WorkPath, is_spellable};

/// Past this many paths, one walk is cheaper than checking each, and memory stays bounded.
const MAX_NOMINATED: usize = 2000;

impl Signals {
    pub(super) fn receive(&self, event: notify::Result<Event>, markers: &Path) {
        let mut board = self.board.lock();
        let mut wake = false;
        match event {
            Ok(event) if !event.need_rescan() => {
                for path in &event.paths {
                    wake |= self.route(&mut board, path, event.kind, markers);
                }
            }
            // Events were lost, perhaps markers too. Rescan every mount, and let any waiting barrier go on.
            _ => {
                for watched in board.mounts.values_mut().filter(|watched| watched.mount.watch() == Watch::Always) {
                    watched.nominate(WorkPath::root(watched.mount.name()));
                }
                board.markers_seen = board.markers_sent;
                board.store_touched = true;
                wake = true;
                self.marker_seen.notify_all();
            }
        }
        if wake {
            self.wake.notify_one();
        }
    }

    fn route(&self, board: &mut Board, path: &Path, kind: EventKind, markers: &Path) -> bool {
        if let Ok(name) = path.strip_prefix(markers) {
            board.markers_seen = board.markers_seen.max(name.to_str().and_then(|name| name.parse().ok()).unwrap_or(0));
            self.marker_seen.notify_all();
            return false;
        }
        if let Some(local) = markers.ancestors().nth(2).filter(|local| path.starts_with(local)) {
            return path == local.join("journal") && !std::mem::replace(&mut board.store_touched, true);
        }
        let holders = board
            .mounts
            .values_mut()
            .filter(|watched| watched.mount.watch() == Watch::Always && path.starts_with(&watched.root));
        let Some(watched) = holders.max_by_key(|watched| watched.root.as_os_str().len()) else { return false };
        if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git")) {
            let Some(folder) = path.parent().and_then(|folder| watched.work_path(folder)) else { return false };
            // A new repository brings new ignore rules. A known one needs no event: it is checked before each use.
            let is_new = watched.repositories.insert(folder.clone()) || matches!(kind, EventKind::Create(_));
            return is_new && watched.mount.uses_gitignore() && watched.nominate(folder);
        }
        let Some(path) = watched.work_path(path) else { return false };
        match above_short_name(&path) {
            Some(folder) => watched.nominate(folder),
            None => watched.may_matter(&path, kind) && watched.nominate(path),
        }
    }
}

/// Windows may report a file by its short name, which no rule knows, and which leads nowhere once the file is gone.
fn above_short_name(path: &WorkPath) -> Option<WorkPath> {
    let may_be_short = |name: &str| {
        let has_number = |(_, tail): (&str, &str)| tail.starts_with(|c: char| c.is_ascii_digit());
        name.chars().count() <= "NAMEXX~1.EXT".len() && name.rsplit_once('~').is_some_and(has_number)
    };
    let depth = cfg!(windows).then(|| path.rel().segments().position(may_be_short))??;
    path.ancestors().nth(depth)
}

impl Watched {
    fn work_path(&self, host: &Path) -> Option<WorkPath> {
        let mut names =
            host.strip_prefix(&self.root).ok()?.iter().map(|name| name.to_str().filter(|name| is_spellable(name)));
        names.try_fold(WorkPath::root(self.mount.name()), |path, name| Some(path.join(name?)))
    }

    fn changes_rules(&self, path: &WorkPath) -> bool {
        path.name() == ".gitignore" && self.mount.uses_gitignore()
    }

    fn may_matter(&self, path: &WorkPath, kind: EventKind) -> bool {
        let is_file = matches!(
            kind,
            EventKind::Create(CreateKind::File)
                | EventKind::Remove(RemoveKind::File)
                | EventKind::Modify(ModifyKind::Data(_))
                | EventKind::Access(_)
        );
        let rules = &self.mount.rules;
        path.is_root()
            || self.changes_rules(path)
            || rules.file_left_out(&path.rel()).is_none()
            || (!is_file && rules.could_hold(&path.rel()))
    }

    fn nominate(&mut self, path: WorkPath) -> bool {
        self.needs_rescan |= path.is_root() || self.changes_rules(&path);
        // The name may now be another folder, which the old watch does not follow.
        self.folders.range_mut(path.beneath()).for_each(|(_, is_sound)| *is_sound = false);
        self.folders.entry(path.clone()).and_modify(|is_sound| *is_sound = false);
        self.nominated.insert(path);
        if self.nominated.len() > MAX_NOMINATED {
            self.nominated.clear();
            self.needs_rescan = true;
        }
        self.debounce()
    }
}
