//! The log that makes a change atomic and tells other processes of it: a snapshot, then one line a record.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::state::{MAIN, State, Update};
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::store::errors::{corrupt, store_io};
use crate::store::layout::Layout;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The first line. All that it refers to has been synced. `retired` packs were merged into `sealed` ones.
    Snapshot {
        state: Arc<State>,
        sealed: BTreeSet<String>,
        retired: Vec<String>,
    },
    /// Synced before anything else is written, so a journal without it proves that nothing can be torn.
    Dirty,
    Packs {
        names: Vec<String>,
        synced: bool,
    },
    /// Temporary files are about to be made in a mount.
    Begin(Value),
    /// They are complete, and about to be swapped in.
    Swap,
    /// The moment of the change.
    Commit(Vec<Update>),
    /// The refs are written and the temporary files gone, after a commit or a rollback.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Staging,
    Swapping,
    Committed,
}

/// A change that has begun and not ended. To a new holder of the lock, its process has died.
#[derive(Clone)]
pub struct Intent {
    /// Null for a change that touches no mount.
    pub plan: Arc<Value>,
    pub phase: Phase,
}

impl Intent {
    /// Whose folders it changes.
    pub fn checkout(&self) -> &str {
        self.plan["checkout"].as_str().unwrap_or(MAIN)
    }
}

pub struct Journal {
    layout: Layout,
    file: Option<(Arc<File>, u64)>,
    /// Where the last whole record ends, and where the file did when it was last read.
    end: u64,
    length: u64,
    snapshot_end: u64,
    longest_commit: u64,
    /// Whether whole records follow a broken one, which no killed process leaves.
    pub has_gap: bool,
    state: Arc<State>,
    pub intent: Option<Intent>,
    /// Packs that are known to have been synced.
    pub sealed: BTreeSet<String>,
    pub retired: Vec<String>,
    /// The packs since the snapshot, each with the offset of its record.
    pub recent_packs: Vec<(u64, String)>,
    /// Refs that have changed since the snapshot.
    pub moved_refs: BTreeSet<String>,
    pub records: usize,
    /// Set by reading another process's records, and cleared by whoever then lists the packs under the lock.
    pub saw_others: bool,
    is_released: bool,
}

impl Journal {
    pub fn new(layout: Layout) -> Journal {
        Journal {
            layout,
            file: None,
            end: 0,
            length: 0,
            snapshot_end: 0,
            longest_commit: 0,
            has_gap: false,
            state: Arc::default(),
            intent: None,
            sealed: BTreeSet::new(),
            retired: Vec::new(),
            recent_packs: Vec::new(),
            moved_refs: BTreeSet::new(),
            records: 0,
            saw_others: true,
            is_released: false,
        }
    }

    pub fn state(&self) -> &Arc<State> {
        &self.state
    }

    /// Whether there is a snapshot to go by.
    pub fn is_loaded(&self) -> bool {
        self.end > 0
    }

    pub fn is_dirty(&self) -> bool {
        self.records > 0
    }

    pub fn is_large(&self) -> bool {
        self.outweighs_snapshot(self.end - self.snapshot_end)
    }

    /// Whether one change has added more to the state than the snapshot holds.
    pub fn has_large_commit(&self) -> bool {
        self.outweighs_snapshot(self.longest_commit)
    }

    fn outweighs_snapshot(&self, bytes: u64) -> bool {
        bytes > self.snapshot_end.max(4 << 20)
    }

    pub fn file(&self) -> Result<Arc<File>> {
        self.file.as_ref().map(|(file, _)| file.clone()).ok_or_else(|| corrupt("its journal is gone"))
    }

    pub fn release(&mut self) {
        *self = Journal { is_released: true, ..Journal::new(self.layout.clone()) };
    }

    /// One `stat` when nothing is new.
    pub fn catch_up(&mut self) -> Result<()> {
        if self.is_released {
            return Err(Error::closed());
        }
        let path = self.layout.journal();
        if self.file.is_none() && !path.try_exists().map_err(store_io)? {
            return Ok(());
        }
        let now = match disk::meta_at(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(corrupt("its journal was removed while it was open"));
            }
            now => now.map_err(store_io)?,
        };
        if self.file.as_ref().is_none_or(|(_, id)| *id != now.inode) || now.size < self.end {
            let file = File::options().read(true).write(true).open(&path).map_err(store_io)?;
            let id = disk::meta_of(&file).map_err(store_io)?.inode;
            *self = Journal { file: Some((Arc::new(file), id)), ..Journal::new(self.layout.clone()) };
        } else if now.size == self.end {
            self.length = self.end;
            return Ok(());
        }
        self.read_on()
    }

    fn read_on(&mut self) -> Result<()> {
        let file = self.file()?;
        let mut bytes = Vec::new();
        let mut chunk = vec![0; 64 << 10];
        while let count @ 1.. = disk::read_at(&file, &mut chunk, self.end + bytes.len() as u64).map_err(store_io)? {
            bytes.extend_from_slice(&chunk[..count]);
        }
        self.length = self.end + bytes.len() as u64;
        // A line that fails its checksum is being written, or was torn by a crash. Either way the log ends there.
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
        while let Some(line) = lines.next() {
            let record = checked(line).map(serde_json::from_str::<Record>).transpose().map_err(|_| {
                Code::StoreTooNew.error(
                    "The store has settings or records from a later release. Nothing was touched. Upgrade mountkeep.",
                )
            })?;
            let Some(record) = record.filter(|record| matches!(record, Record::Snapshot { .. }) != self.is_loaded())
            else {
                self.has_gap = lines.any(|line| checked(line).is_some());
                break;
            };
            self.apply(record, line.len());
            self.saw_others = true;
        }
        Ok(())
    }

    fn apply(&mut self, record: Record, length: usize) {
        self.records += 1;
        match record {
            Record::Snapshot { state, sealed, retired } => {
                self.state = state;
                self.sealed = sealed;
                self.retired = retired;
                self.records = 0;
                self.snapshot_end = length as u64;
            }
            Record::Dirty => {}
            Record::Packs { names, synced } => {
                self.sealed.extend(names.iter().filter(|_| synced).cloned());
                self.recent_packs.extend(names.into_iter().map(|name| (self.end, name)));
            }
            Record::Begin(plan) => self.intent = Some(Intent { plan: Arc::new(plan), phase: Phase::Staging }),
            Record::Swap => self.intent.iter_mut().for_each(|intent| intent.phase = Phase::Swapping),
            Record::Commit(updates) => {
                self.longest_commit = self.longest_commit.max(length as u64);
                let plan = self.intent.take().map(|intent| intent.plan).unwrap_or_default();
                self.intent = Some(Intent { plan, phase: Phase::Committed });
                for update in updates {
                    if let Update::Ref { name, .. } = &update {
                        self.moved_refs.insert(name.clone());
                    }
                    Arc::make_mut(&mut self.state).apply(update);
                }
            }
            Record::End => self.intent = None,
        }
        self.end += length as u64;
    }

    /// Only under the lock, and after catching up. A record that fails to be written has not happened.
    pub fn append(&mut self, record: Record) -> Result<()> {
        let file = self.file()?;
        let line = encode(&record)?;
        if self.length > self.end {
            file.set_len(self.end).map_err(store_io)?;
        }
        self.length = self.end + line.len() as u64;
        disk::write_at(&file, &line, self.end).map_err(store_io)?;
        self.apply(record, line.len());
        Ok(())
    }

    /// Forgets the records from `offset` on.
    pub fn cut(&mut self, offset: u64) -> Result<()> {
        self.file()?.set_len(offset).map_err(store_io)?;
        self.file = None;
        self.catch_up()
    }
}

pub fn encode(record: &Record) -> Result<Vec<u8>> {
    let json = serde_json::to_string(record).map_err(corrupt)?;
    Ok(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).into_bytes())
}

/// A line's JSON, if its checksum holds.
fn checked(line: &[u8]) -> Option<&str> {
    let (checksum, json) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(' ')?;
    (u32::from_str_radix(checksum, 16).ok()? == crc32fast::hash(json.as_bytes())).then_some(json)
}
