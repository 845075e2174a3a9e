//! Opening: makes a new store, or checks one and brings it to a consistent state after any crash.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::errors::{corrupt, store_io};
use super::git::{Id, Objects, refs};
use super::layout::{self, FORMAT, FORMAT_FILE, LOCAL, Layout};
use super::local::{Authors, CheckoutRecord, Draft, Journal, LockFile, MAIN, Presence, State, Trash, Update};
use super::shared::{Store, StoreOptions};
use super::writer::Writer;
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::path::quoted;
use crate::task::Task;

/// A mount's `.gitmodules` is a file like any other here, and git must not pack what the journal has yet to seal.
const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n[fsck]\n\
    \tgitmodulesLarge = ignore\n\tgitmodulesName = ignore\n\tgitmodulesParse = ignore\n\tgitmodulesPath = ignore\n\
    \tgitmodulesUpdate = ignore\n\tgitmodulesUrl = ignore\n\tgitmodulesSymlink = ignore\n\tgitmodulesBlob = ignore\n\
    \tgitattributesLarge = ignore\n\tgitattributesLineLength = ignore\n";

impl Store {
    pub fn exists(path: &Path) -> bool {
        path.join(FORMAT_FILE).exists() || path.join("objects").exists()
    }

    /// Also returns what the host should be warned of.
    pub fn open(path: &Path, options: StoreOptions) -> Result<(Store, Vec<Error>)> {
        check_is_ours(&Layout::new(path.to_owned()))?;
        disk::create_private_dir(path).map_err(store_io)?;
        let layout = Layout::new(disk::canonicalize(path).map_err(store_io)?);
        ["tmp", "open"].iter().try_for_each(|name| fs::create_dir_all(layout.local(name))).map_err(store_io)?;
        let mut store = Store {
            objects: Objects::new(layout.clone()),
            options,
            new_file_mode: 0o644,
            journal: Mutex::new(Journal::new(layout.clone())),
            lock: Mutex::new(Some(LockFile::new(&layout).map_err(store_io)?)),
            presence: Mutex::new(None),
            authors: Authors::new(&layout),
            trash: Trash::new(&layout),
            layout,
        };
        let writer = store.lock(&Task::default())?;
        let mut warnings = Vec::new();
        writer.lay_out().map_err(store_io)?;
        writer.recover(&mut warnings)?;
        *store.presence.lock() = Some(Presence::announce(&store.layout).map_err(store_io)?);
        writer.others()?;
        let mode = disk::default_file_mode(&store.layout.temp().join("umask"));
        let cleanups = store.abandoned_cleanups();
        drop(writer);
        cleanups.into_iter().for_each(|note| note.carry_out(&store));
        store.keep_reserve();
        store.new_file_mode = mode.unwrap_or(0o644);
        Ok((store, warnings))
    }
}

/// Touches nothing: the folder may be a newer release's store, or somebody's repository.
fn check_is_ours(layout: &Layout) -> Result<()> {
    let refuse = |why: &str| {
        let path = quoted(&layout.root().to_string_lossy());
        Code::InvalidConfig.error(format!("`store` is {path}, which {why}. Name a new or empty folder, or a store."))
    };
    if layout.root().ancestors().any(Path::is_file) {
        return Err(refuse("is a file, or lies beneath one"));
    }
    let names = layout::names_in(layout.root()).map_err(store_io)?;
    let format = match layout::read_if_present(&layout.at(FORMAT_FILE)).map_err(store_io)? {
        Some(text) => {
            String::from_utf8_lossy(&text).trim().parse().map_err(|_| corrupt("its format number cannot be read"))?
        }
        None if names.iter().all(|name| name == LOCAL) => FORMAT,
        None => format_of_clone(layout)?.ok_or_else(|| refuse("holds other files"))?,
    };
    if format > FORMAT {
        return Err(Code::StoreTooNew.error(format!(
            "The store has format {format}, and this release reads up to {FORMAT}. Nothing was touched. Upgrade mountkeep."
        )));
    }
    Ok(())
}

/// A mirror carries only refs and objects, so each version names its format too.
fn format_of_clone(layout: &Layout) -> Result<Option<u32>> {
    if refs::read_head(layout).is_none() || !layout.at("objects").is_dir() || layout.at("index").exists() {
        return Ok(None);
    }
    let objects = Objects::new(layout.clone());
    let tips = refs::read_ours(layout)?;
    let is_empty_clone = tips.is_empty() && layout.root().file_name().is_some_and(|name| name != ".git");
    let format_at = |tip| objects.ancestry(tip).take(100).find_map(|commit| commit.ok()?.format);
    Ok(tips.into_values().filter_map(format_at).max().or(is_empty_clone.then_some(FORMAT)))
}

impl Writer<'_> {
    /// The format file goes first: it marks the folder as ours while the rest is still to come.
    fn lay_out(&self) -> std::io::Result<()> {
        let layout = &self.store.layout;
        layout::names_in(&layout.temp())?.iter().for_each(|name| _ = fs::remove_file(layout.temp().join(name)));
        let create = |name: &str, text: &str| match layout.at(name).exists() {
            true => Ok(()),
            false => layout.replace(&layout.at(name), text.as_bytes()),
        };
        create(FORMAT_FILE, &format!("{FORMAT}\n"))?;
        ["objects/pack", "refs/heads"].iter().try_for_each(|name| fs::create_dir_all(layout.at(name)))?;
        create("config", CONFIG)?;
        create("HEAD", "ref: refs/heads/main\n")
    }

    fn recover(&self, warnings: &mut Vec<Error>) -> Result<()> {
        let (mut is_loaded, is_dirty, has_gap) = {
            let journal = self.store.journal.lock();
            (journal.is_loaded(), journal.is_dirty(), journal.has_gap)
        };
        if has_gap && self.store.objects.refresh()?.is_empty() && self.refs_are_whole()? {
            // Git's refs are newer than what is left of the journal. Using the journal would drop versions.
            is_loaded = false;
        } else if is_dirty {
            self.forget_torn_changes(warnings)?;
        } else if is_loaded {
            self.remove_retired()?;
        }
        self.store.objects.refresh()?;
        warnings.extend(self.store.objects.damage());
        let mut refs = BTreeMap::new();
        for (name, id) in refs::read_ours(&self.store.layout)? {
            let id = id.ok_or_else(|| corrupt(format_args!("{} holds no version id", quoted(&name))))?;
            self.store.objects.entries(self.store.objects.tree_at(Some(id))?.root())?;
            refs.insert(name, id);
        }
        let layout = &self.store.layout;
        let is_copy = self.store.layout.is_copy();
        if is_copy {
            // The copied cleanup notes name the original's folders, which this store must not remove.
            _ = fs::remove_dir_all(layout.local("scrap"));
            warnings.push(Code::Changed.error(
                "The store is a copy of one that is still in its place. Every version is kept, drafts among them, but \
                 forks stay the original's, and each disk is taken as it is.",
            ));
        } else if !is_loaded && layout.journal().exists() {
            warnings.push(Code::StoreCorrupt.error(
                "The store's journal was damaged and has been rebuilt. Every version is kept, drafts among them, but \
                 forks and mounts added at run time may be forgotten, and each disk is taken as it is.",
            ));
        }
        if is_loaded && !is_copy { self.follow_outside_changes(refs) } else { self.start_journal(refs) }?;
        layout.record_home().map_err(store_io)
    }

    fn refs_are_whole(&self) -> Result<bool> {
        let objects = &self.store.objects;
        let is_whole = |tip: Option<Id>| tip.is_some() && objects.tree_at(tip).is_ok();
        Ok(objects.on_disk().packs.iter().all(|pack| pack.is_intact())
            && refs::read_ours(&self.store.layout)?.into_values().all(is_whole))
    }

    /// A new store, a clone, a copy, or one whose journal is lost: no mount has a base.
    fn start_journal(&self, refs: BTreeMap<String, Id>) -> Result<()> {
        let layout = &self.store.layout;
        let head = refs::read_head(layout).ok_or_else(|| corrupt("HEAD names no branch"))?;
        let checkouts = [(MAIN.to_owned(), CheckoutRecord { head, ..CheckoutRecord::default() })].into();
        let sealed = self.store.objects.on_disk().packs.iter().map(|pack| pack.name.clone()).collect();
        ["objects", "refs"].iter().try_for_each(|name| disk::sync_directory(&layout.at(name))).map_err(store_io)?;
        let registry = self.state().registry.clone();
        self.write_snapshot(Arc::new(State { refs, registry, checkouts, ..State::default() }), sealed, Vec::new())
    }

    /// Stock git may have moved refs while the store was closed. The disk did not move with them, so what now
    /// differs from it is a draft.
    fn follow_outside_changes(&self, refs: BTreeMap<String, Id>) -> Result<()> {
        let state = self.state();
        let objects = &self.store.objects;
        let mut updates = Vec::new();
        for (name, checkout) in &state.checkouts {
            let was = state.head(name);
            let is = refs.get(&checkout.head).copied();
            if was.is_some() && is.is_none() {
                return Err(corrupt(format_args!("{} is missing", checkout.head)));
            }
            if was == is {
                continue;
            }
            for delta in objects.tree_at(was)?.diff_all(objects.tree_at(is)?)? {
                let base = checkout.drafts.get(&delta.path).map_or(delta.old, |draft| draft.base);
                updates.push(Update::Draft {
                    checkout: name.clone(),
                    path: delta.path,
                    draft: Draft::between(base, delta.new),
                });
            }
        }
        let moved = refs.keys().chain(state.refs.keys()).filter(|name| refs.get(*name) != state.refs.get(*name));
        updates.extend(moved.map(|name| Update::Ref { name: name.clone(), id: refs.get(name).copied() }));
        // Record nothing while a dead process's change is unfinished. The next open will find these moved refs again.
        if self.intent().is_some() { Ok(()) } else { self.record(updates) }
    }
}
