//! Recovery from a power cut. Without `durability: 'power'`, one may tear or lose anything that was written since the
//! last snapshot: packs, the journal's tail and ref files, each by itself. The store goes back to the last change that
//! is whole.

use std::collections::BTreeSet;
use std::fs;

use gix::objs::{Kind, TreeRefIter};

use super::errors::store_io;
use super::git::{Id, SHA1, refs};
use super::layout;
use super::writer::Writer;
use crate::error::{Code, Error, Result};

impl Writer<'_> {
    /// For a journal that is more than a snapshot.
    pub(super) fn forget_torn_changes(&self, warnings: &mut Vec<Error>) -> Result<()> {
        let objects = &self.store.objects;
        let sealed = self.store.journal.lock().sealed.clone();
        let recent = self.store.journal.lock().recent_packs.clone();
        let torn = self.set_torn_packs_aside(&sealed)?;
        let on_disk = objects.on_disk();
        let present: BTreeSet<&String> = on_disk.packs.iter().map(|pack| &pack.name).collect();

        // A pack that is merely gone may have been repacked by stock git.
        let first_lost = recent.iter().find(|(_, name)| !sealed.contains(name) && !present.contains(name));
        let state = self.state();
        let cut_at =
            first_lost.filter(|_| !torn.is_empty() || !state.refs.values().all(|tip| self.is_whole(*tip, &sealed)));
        if let Some((offset, _)) = cut_at {
            self.store.journal.lock().cut(*offset)?;
        }

        // Packs are written before the records that name them, and ref files after.
        let is_recorded = |name: &String| sealed.contains(name) || recent.iter().any(|(_, known)| known == name);
        let mut unrecorded = on_disk.packs.iter().filter(|pack| pack.is_fresh).map(|pack| &pack.name).chain(&torn);
        let has_lost_records = unrecorded.any(|name| !is_recorded(name));
        let has_lost_refs = self.take_refs_back(&sealed)?;
        if cut_at.is_none() && !has_lost_records && !has_lost_refs {
            return Ok(());
        }
        warnings.push(Code::Io.error(
            "The machine stopped before the store's last changes reached its disk, so history is back at an earlier \
             version. The mounts' files are untouched. `durability: 'power'` prevents this.",
        ));
        // Later changes may reuse objects in the packs that survived, so sync those before another
        // power cut can tear them.
        let unsealed: Vec<String> = present.into_iter().filter(|name| !sealed.contains(*name)).cloned().collect();
        self.store.sync_packs(&unsealed)?;
        self.note_synced(unsealed)
    }

    /// Returns their names. They are kept in `torn`, in case somebody wants to look.
    fn set_torn_packs_aside(&self, sealed: &BTreeSet<String>) -> Result<Vec<String>> {
        let objects = &self.store.objects;
        let layout = &self.store.layout;
        let retired = self.store.journal.lock().retired.clone();
        let mut torn = objects.refresh()?;
        let on_disk = objects.on_disk();
        let unsealed = on_disk.packs.iter().filter(|pack| !sealed.contains(&pack.name));
        torn.extend(unsealed.filter(|pack| !pack.is_intact()).map(|pack| pack.name.clone()));
        torn.retain(|name| !sealed.contains(name));
        drop(on_disk);
        for file in layout::names_in(&layout.packs()).map_err(store_io)? {
            let name = file.split('.').next().unwrap_or_default().to_owned();
            let path = layout.packs().join(&file);
            let lacks_index =
                file.ends_with(".pack") && !path.with_extension("idx").exists() && !sealed.contains(&name);
            if torn.contains(&name) && !retired.contains(&name) {
                fs::create_dir_all(layout.local("torn")).map_err(store_io)?;
                fs::rename(path, layout.local("torn").join(&file)).map_err(store_io)?;
            } else if torn.contains(&name) || lacks_index {
                fs::remove_file(path).map_err(store_io)?;
            }
        }
        // A retired pack was already merged into others, so it is no loss if it is torn.
        self.remove_retired()?;
        torn.retain(|name| !retired.contains(name));
        Ok(torn)
    }

    /// Makes git's ref files say what the journal does. True if one of them told of a later change.
    fn take_refs_back(&self, sealed: &BTreeSet<String>) -> Result<bool> {
        let state = self.state();
        let mut was_ahead = false;
        for (name, found) in refs::read_ours(&self.store.layout)? {
            let recorded = state.refs.get(&name).copied();
            let is_whole = || found.is_some_and(|tip| self.is_whole(tip, sealed));
            // Stock git may have made a branch while the store was closed.
            let is_new_branch = || recorded.is_none() && name.starts_with(refs::BRANCHES) && is_whole();
            if (found == recorded && found.is_some()) || is_new_branch() {
                continue;
            }
            // If the journal moved this ref, its file may just be behind, which is no sign of a lost change.
            let is_unmoved = self.store.journal.lock().moved_refs.insert(name);
            let follows_recorded =
                |tip| self.store.objects.commit(tip).map_or(true, |it| it.parent.is_some() && it.parent == recorded);
            was_ahead |= is_unmoved || found.is_some_and(follows_recorded);
        }
        self.rewrite_refs().map(|()| was_ahead)
    }

    /// Whether all that a version refers to is there. What lies in a sealed pack was whole when that was sealed.
    fn is_whole(&self, tip: Id, sealed: &BTreeSet<String>) -> bool {
        let objects = &self.store.objects;
        let on_disk = objects.on_disk();
        let is_sealed = |id: Id| on_disk.packs.iter().any(|pack| sealed.contains(&pack.name) && pack.lists(id));
        let mut reached = foldhash::HashSet::default();
        let mut ahead = vec![(tip, Kind::Commit)];
        while let Some((id, kind)) = ahead.pop() {
            match kind {
                _ if !reached.insert(id) || is_sealed(id) => {}
                Kind::Commit => {
                    let Ok(commit) = objects.commit(id) else { return false };
                    ahead.extend(commit.parent.map(|parent| (parent, Kind::Commit)));
                    ahead.push((commit.tree, Kind::Tree));
                }
                Kind::Tree => {
                    let Ok(bytes) = objects.read(id, Kind::Tree) else { return false };
                    let entries = TreeRefIter::from_bytes(&bytes, SHA1).map_while(std::result::Result::ok);
                    ahead.extend(entries.filter(|entry| !entry.mode.is_commit()).map(|entry| {
                        (Id(entry.oid.to_owned()), if entry.mode.is_tree() { Kind::Tree } else { Kind::Blob })
                    }));
                }
                _ if objects.contains(id) => {}
                _ => return false,
            }
        }
        true
    }
}
