//! What is remembered of rewritten history: each version's new id, and the files that a purge left masked.

use std::collections::BTreeMap;

use gix::objs::tree::EntryKind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::errors::corrupt;
use super::git::{Id, Label, Node, Objects, Source, now_ms};
use super::local::{State, Update};
use crate::error::Result;
use crate::path::WorkPath;

pub const ALIASES_REF: &str = "refs/mountkeep/aliases";
const MASKED: &str = ".mountkeep/masked";

/// A file that still had the text on disk. If a pass takes that in again, the two tell how to undo across the purge.
#[derive(Serialize, Deserialize)]
pub struct Masked {
    pub path: WorkPath,
    pub masked: Id,
    pub real: Id,
}

pub struct Aliases<'a> {
    objects: &'a Objects,
    root: Option<Id>,
}

fn shard_path(first_byte: &str) -> String {
    format!(".mountkeep/aliases/{first_byte}")
}

impl<'a> Aliases<'a> {
    pub fn at(objects: &'a Objects, state: &State) -> Result<Aliases<'a>> {
        Ok(Aliases { objects, root: objects.tree_at(state.refs.get(ALIASES_REF).copied())?.root() })
    }

    fn read<T: DeserializeOwned + Default>(&self, path: &str) -> Result<T> {
        let Some(node) = self.objects.node(self.root, path)? else { return Ok(T::default()) };
        serde_json::from_slice(&self.objects.blob(node.id)?).map_err(|_| corrupt(format_args!("{path} cannot be read")))
    }

    /// Today's id of the one version whose id once started with `hex`.
    pub fn find(&self, hex: &str) -> Result<Option<Id>> {
        if hex.len() < 7 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let hex = hex.to_ascii_lowercase();
        let shard: BTreeMap<String, Id> = self.read(&shard_path(&hex[..2]))?;
        let mut found = shard.into_iter().filter(|(old, _)| old.starts_with(&hex)).map(|(_, new)| new);
        Ok(found.next().filter(|_| found.next().is_none()))
    }

    pub fn masked(&self) -> Result<Vec<Masked>> {
        self.read(MASKED)
    }

    /// `renamed` has each version that has just been given a new id.
    pub(super) fn extended(&self, renamed: &foldhash::HashMap<Id, Id>, masked: &[Masked]) -> Result<Update> {
        let mut shards: BTreeMap<String, BTreeMap<String, Id>> = BTreeMap::new();
        for first_byte in (0..=u8::MAX).map(|byte| format!("{byte:02x}")) {
            let mut shard: BTreeMap<String, Id> = self.read(&shard_path(&first_byte))?;
            shard.values_mut().for_each(|id| *id = renamed.get(id).copied().unwrap_or(*id));
            shards.insert(first_byte, shard);
        }
        for (old, new) in renamed.iter().map(|(old, new)| (old.to_string(), *new)) {
            shards.entry(old[..2].to_owned()).or_default().insert(old, new);
        }
        let leaf = |json: serde_json::Result<Vec<u8>>| {
            Ok(Some(Node::new(EntryKind::Blob, self.objects.write_blob(&json.map_err(corrupt)?)?)))
        };
        let shards = shards.iter().filter(|(_, shard)| !shard.is_empty());
        let edits = shards.map(|(first_byte, shard)| Ok((shard_path(first_byte), leaf(serde_json::to_vec(shard))?)));
        let mut edits: Vec<_> = edits.collect::<Result<_>>()?;
        edits.push((MASKED.to_owned(), leaf(serde_json::to_vec(masked))?));
        let label = Label::new(Source::History, "rewritten versions");
        let id = self.objects.write_commit(self.objects.edit(None, &edits)?, None, &label, now_ms())?;
        Ok(Update::Ref { name: ALIASES_REF.to_owned(), id: Some(id) })
    }
}
