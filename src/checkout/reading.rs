//! What is remembered of the files that agents have read.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::path::WorkPath;
use crate::store::Id;

const MAX_COPIED_BYTES: usize = 32 << 20;

/// The latest files that a model read and history does not have, to show how they changed afterwards.
#[derive(Default)]
pub struct Copies {
    oldest_first: VecDeque<(Id, Vec<u8>)>,
    bytes: usize,
}

impl Copies {
    pub fn keep(&mut self, hash: Id, content: Vec<u8>) {
        if self.get(hash).is_none() {
            self.bytes += content.len();
            self.oldest_first.push_back((hash, content));
        }
        while self.bytes > MAX_COPIED_BYTES
            && let Some((_, dropped)) = self.oldest_first.pop_front()
        {
            self.bytes -= dropped.len();
        }
    }

    pub fn get(&self, hash: Id) -> Option<&Vec<u8>> {
        self.oldest_first.iter().find(|(known, _)| *known == hash).map(|(_, content)| content)
    }
}

/// The hash that each file had when it was delivered.
pub type Delivered = BTreeMap<WorkPath, Id>;

/// One actor's reading so far.
#[derive(Default)]
pub struct Reading {
    /// The folders of the files that it has read or changed.
    pub folders: BTreeSet<WorkPath>,
    /// For the workspace itself. A run's is in the store.
    pub delivered: Delivered,
}
