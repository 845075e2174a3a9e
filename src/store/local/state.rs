//! What the journal says: the refs, the mounts, and how each disk stands to its branch.
//!
//! The base is not stored file by file. It equals the branch except at the few paths in `drafts`, so opening a store
//! and recording a change cost the same whatever the size of the tree.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::fork::{ForkRecord, Owner};
use crate::boundary::{Anchor, MountConfig, Survey};
use crate::disk::Attributes;
use crate::path::WorkPath;
use crate::store::git::{Blob, Id, now_ms};

/// The workspace's own checkout. Any other belongs to the fork of that id.
pub const MAIN: &str = "";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    pub refs: BTreeMap<String, Id>,
    pub registry: Registry,
    pub checkouts: BTreeMap<String, CheckoutRecord>,
    /// While a purge is unfinished: what has to go beside the objects that nothing refers to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasing: Option<Vec<Erasure>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exchanged: Option<Arc<Exchanged>>,
}

/// Each file is named from the folder of local files.
#[derive(Clone, Serialize, Deserialize)]
pub enum Erasure {
    Remove(String),
    Cover { file: String, covers: Vec<(u64, Vec<u8>)>, may_have_other_names: bool },
}

/// What has been pushed and pulled.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Exchanged {
    /// A digest of each state that a remote has had and that this store has all of, oldest first.
    pub lineage: Vec<Id>,
    /// The last of those that is known to have arrived.
    pub latest: Option<Id>,
    /// The refs as they were then. The runs' is given by its tree, since a collection replaces its commit.
    pub refs: BTreeMap<String, Id>,
}

/// The mounts that the store remembers.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    /// The `mounts` that it was last opened with.
    pub configured: Vec<MountConfig>,
    /// The settings that came with them.
    pub settings: Settings,
    /// The names of those that a guest gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guests: Vec<String>,
    pub added: Vec<MountConfig>,
    pub labels: BTreeMap<String, String>,
    /// Names in the order that `updateMount` gave them. Others follow.
    pub order: Vec<String>,
}

impl Registry {
    pub fn of_host(&self) -> impl Iterator<Item = &MountConfig> {
        self.configured.iter().filter(|mount| !self.guests.contains(&mount.name))
    }
}

/// What a process that opens the store without `mounts` must honour too.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub fork_directory: Option<String>,
    pub max_store_bytes: Option<u64>,
    pub keep_days: Option<f64>,
}

/// One set of folders on disk, and the ref that they follow.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CheckoutRecord {
    pub head: String,
    /// Shares its nodes between copies, since every transaction works on one.
    pub drafts: rpds::RedBlackTreeMapSync<WorkPath, Draft>,
    pub roots: BTreeMap<String, RootRecord>,
    pub fork: Option<ForkRecord>,
    /// Of the files and folders, present or past, that do not belong to the owner of their mount's root.
    #[serde(default, skip_serializing_if = "rpds::RedBlackTreeMapSync::is_empty")]
    pub owners: rpds::RedBlackTreeMapSync<WorkPath, Owner>,
    /// Of the files that a change has removed, where they had any.
    #[serde(default, skip_serializing_if = "rpds::RedBlackTreeMapSync::is_empty")]
    pub attributes: rpds::RedBlackTreeMapSync<WorkPath, Attributes>,
}

/// A path where the branch is not known to agree with the disk.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Draft {
    /// What both held when they last agreed.
    pub base: Option<Blob>,
    /// What the branch holds.
    pub work: Option<Blob>,
    pub conflict: Option<Clash>,
    /// The time of the version that gave it `work`.
    pub since: u64,
    /// It has been merged with a change on disk that touches it, which `materialize` tells whoever writes it out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_adjacent: bool,
}

/// The disk's side of a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clash {
    pub kind: ConflictKind,
    pub disk: Option<Blob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    BothChanged,
    ChangedAndDeleted,
    FileAndDirectory,
    NameCollision,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RootRecord {
    pub anchor: Anchor,
    /// None until a pass has covered the whole mount.
    pub survey: Option<Arc<Survey>>,
    /// For a mount that began with no base: the version that holds what history had under its name.
    pub inherited: Option<Id>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    Ref {
        name: String,
        id: Option<Id>,
    },
    Registry(Registry),
    Erasing(Option<Vec<Erasure>>),
    Exchanged(Arc<Exchanged>),
    Fork {
        checkout: String,
        record: ForkRecord,
    },
    /// None removes the checkout.
    Head {
        checkout: String,
        name: Option<String>,
    },
    Draft {
        checkout: String,
        path: WorkPath,
        draft: Option<Draft>,
    },
    Root {
        checkout: String,
        mount: String,
        record: Option<RootRecord>,
    },
    Owner {
        checkout: String,
        path: WorkPath,
        owner: Option<Owner>,
    },
    Attributes {
        checkout: String,
        path: WorkPath,
        attributes: Attributes,
    },
}

impl State {
    pub fn checkout(&self, name: &str) -> &CheckoutRecord {
        static NONE: LazyLock<CheckoutRecord> = LazyLock::new(CheckoutRecord::default);
        self.checkouts.get(name).unwrap_or(&NONE)
    }

    pub fn head(&self, checkout: &str) -> Option<Id> {
        self.refs.get(&self.checkout(checkout).head).copied()
    }

    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Ref { name, id } => set(&mut self.refs, name, id),
            Update::Registry(registry) => self.registry = registry,
            Update::Erasing(erasures) => self.erasing = erasures,
            Update::Exchanged(exchanged) => self.exchanged = Some(exchanged),
            Update::Fork { checkout, record } => self.checkouts.entry(checkout).or_default().fork = Some(record),
            Update::Head { checkout, name: Some(name) } => self.checkouts.entry(checkout).or_default().head = name,
            Update::Head { checkout, name: None } => _ = self.checkouts.remove(&checkout),
            Update::Draft { checkout, path, draft } => {
                let drafts = &mut self.checkouts.entry(checkout).or_default().drafts;
                match draft {
                    Some(draft) => drafts.insert_mut(path, draft),
                    None => _ = drafts.remove_mut(&path),
                }
            }
            Update::Owner { checkout, path, owner } => {
                let owners = &mut self.checkouts.entry(checkout).or_default().owners;
                match owner {
                    Some(owner) => owners.insert_mut(path, owner),
                    None => _ = owners.remove_mut(&path),
                }
            }
            Update::Attributes { checkout, path, attributes } => {
                let known = &mut self.checkouts.entry(checkout).or_default().attributes;
                if attributes.is_empty() { _ = known.remove_mut(&path) } else { known.insert_mut(path, attributes) }
            }
            Update::Root { checkout, mount, record } => {
                set(&mut self.checkouts.entry(checkout).or_default().roots, mount, record)
            }
        }
    }
}

impl Draft {
    /// None where the two agree.
    pub fn between(base: Option<Blob>, work: Option<Blob>) -> Option<Draft> {
        (base != work).then_some(Draft::new(base, work, None))
    }

    pub fn new(base: Option<Blob>, work: Option<Blob>, conflict: Option<Clash>) -> Draft {
        Draft { base, work, conflict, since: now_ms(), is_adjacent: false }
    }
}

impl PartialEq for Draft {
    fn eq(&self, other: &Draft) -> bool {
        (self.base, self.work, self.conflict) == (other.base, other.work, other.conflict)
    }
}

fn set<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}
