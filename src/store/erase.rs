//! The second half of a purge: once history no longer refers to something, its bytes leave the store.
//!
//! What is to be done is recorded together with the new history, by names and offsets alone. So whoever next takes the
//! lock can finish it, without ever knowing the text.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::errors::store_io;
use super::git::refs;
use super::layout;
use super::local::{Erasure, Update};
use super::shared::Budget;
use super::unwanted::Unwanted;
use super::writer::Writer;
use crate::disk;
use crate::error::{Code, Result};
use crate::path::quoted;
use crate::task::Task;
use crate::text::Needle;

const CHUNK_BYTES: usize = 8 << 20;

impl Writer<'_> {
    /// Refuses a store in which something else would keep the old history alive.
    pub fn check_can_erase(&self, unwanted: &Unwanted) -> Result<()> {
        self.rewrite_refs()?;
        let state = self.state();
        if let Some(name) = refs::read_every(&self.store.layout)?.keys().find(|name| !state.refs.contains_key(*name)) {
            let name = quoted(&unwanted.masked(name));
            let why = format!("Git's ref {name} in the store keeps the old versions. Delete it first.");
            return Err(Code::InvalidArgument.error(why));
        }
        self.store.objects.damage().map_or(Ok(()), Err)
    }

    /// For the store's local files: the trash, and the notes of what runs have seen and touched.
    pub fn plan_erasures(&self, unwanted: &Unwanted, task: &Task) -> Result<Vec<Erasure>> {
        let Some(needle) = unwanted.needle() else { return Ok(Vec::new()) };
        let local = self.store.layout.local("");
        let names_in = |folder: &str| -> Result<Vec<String>> {
            Ok(layout::names_in(&local.join(folder))
                .map_err(store_io)?
                .iter()
                .map(|name| format!("{folder}/{name}"))
                .collect())
        };
        let mut notes = [names_in("seen")?, names_in("commands")?].concat();
        let mut erasures = Vec::new();
        for bin in layout::names_in(&local.join("trash")).map_err(store_io)? {
            let Ok(opened) = self.store.trash.open(&bin, false) else { continue };
            notes.push(format!("trash/{bin}/{}", opened.ledger_name()));
            for (path, name) in opened.kept_files().map_err(store_io)? {
                let file = format!("trash/{bin}/{name}");
                if unwanted.has_path(path.as_str()) {
                    erasures.push(Erasure::Remove(file));
                } else if matches!(unwanted, Unwanted::Text(_)) {
                    let covers = covers_in(&local.join(&file), needle, task)?;
                    erasures.extend((!covers.is_empty()).then_some(Erasure::Cover {
                        file,
                        covers,
                        may_have_other_names: true,
                    }));
                }
            }
        }
        for file in notes {
            let note = layout::read_if_present(&local.join(&file)).map_err(store_io)?.unwrap_or_default();
            let covers = covers_in_paths(&note, needle);
            erasures.extend((!covers.is_empty()).then_some(Erasure::Cover {
                file,
                covers,
                may_have_other_names: false,
            }));
        }
        Ok(erasures)
    }

    /// Does nothing unless a purge is unfinished.
    pub fn finish_erasing(&self) -> Result<()> {
        let state = self.state();
        let Some(erasures) = &state.erasing else { return Ok(()) };
        let local = self.store.layout.local("");
        for erasure in erasures {
            match erase(&local, erasure, &self.store.layout.temp()) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(store_io(error)),
                _ => {}
            }
        }
        // Caches of names, packs that a power cut tore, and other processes' unfinished merges of the old packs.
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let caches = entries(local.clone()).filter(|entry| entry.file_name().to_string_lossy().starts_with("stat-"));
        let merges =
            entries(local.join("open")).filter(|entry| entry.path().extension().is_some_and(|it| it == "packing"));
        let packs = merges.map(|entry| entry.path()).chain([local.join("torn")]).flat_map(entries);
        caches.chain(packs).for_each(|entry| _ = fs::remove_file(entry.path()));
        // This clears away what dead processes left, such as half a pull.
        self.others()?;

        self.store.spend_reserve();
        let collected = self.collect(Budget { max_bytes: u64::MAX, keep_days: 0.0 }, u64::MAX, &Task::default());
        self.store.keep_reserve();
        collected?;
        self.record(vec![Update::Erasing(None)])?;
        self.seal()
    }
}

/// A note is lines of JSON. Its keys, numbers and hashes are the store's own, and must stay readable.
fn covers_in_paths(note: &[u8], needle: &Needle) -> Vec<(u64, Vec<u8>)> {
    let mut covers = Vec::new();
    let mut opened = None;
    let mut bytes = note.iter().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, opened) {
            (b'\\', _) => _ = bytes.next(),
            (b'\n', _) => opened = None,
            (b'"', None) => opened = Some(at + 1),
            (b'"', Some(start)) => {
                let found = note[start..at].contains(&b'/').then(|| needle.covers(&note[start..at]));
                covers.extend(found.into_iter().flatten().map(|(at, cover)| ((start + at) as u64, cover)));
                opened = None;
            }
            _ => {}
        }
    }
    covers
}

/// A file in the trash may be larger than memory.
fn covers_in(path: &Path, needle: &Needle, task: &Task) -> Result<Vec<(u64, Vec<u8>)>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        file => file.map_err(store_io)?,
    };
    let size = file.metadata().map_err(store_io)?.len();
    let mut covers = Vec::new();
    for start in (0..size).step_by(CHUNK_BYTES) {
        task.check()?;
        let mut chunk = vec![0; (size - start).min((CHUNK_BYTES + needle.longest()) as u64) as usize];
        let length = disk::read_at(&file, &mut chunk, start).map_err(store_io)?;
        covers.extend(needle.covers(&chunk[..length]).into_iter().map(|(at, cover)| (start + at as u64, cover)));
    }
    Ok(covers)
}

fn erase(local: &Path, erasure: &Erasure, temp: &Path) -> io::Result<()> {
    let cover = |path: &Path, covers: &[(u64, Vec<u8>)]| {
        let file = File::options().write(true).open(path)?;
        covers.iter().try_for_each(|(at, cover)| disk::write_at(&file, cover, *at))?;
        disk::sync_content(&file).map(|()| file)
    };
    match erasure {
        Erasure::Remove(file) => fs::remove_file(local.join(file)),
        Erasure::Cover { file, covers, may_have_other_names: false } => cover(&local.join(file), covers).map(drop),
        // Another name may be a person's file.
        Erasure::Cover { file, covers, .. } => {
            let path = local.join(file);
            let meta = disk::meta_at(&path)?;
            let copy = temp.join(layout::unique_name());
            io::copy(&mut File::open(&path)?, &mut File::create_new(&copy)?)?;
            disk::finish_file(&cover(&copy, covers)?, meta.mode, meta.mtime_ns)?;
            disk::replace_file(&copy, &path)
        }
    }
}
