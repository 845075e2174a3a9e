//! Which commands can have written the mounts, in any process, and what each is known to have touched.
//!
//! Each command has a notice: a ledger that its own process writes and that every pass reads. The notice stays until a
//! complete pass has run since the command ended, so credit outlasts a busy lock and a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::PathBuf;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Stamp};
use crate::error::{Error, Result};
use crate::path::WorkPath;
use crate::store::git::Id;
use crate::store::layout::{self, Layout};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Author {
    /// Its run's id and number.
    pub run: Option<(String, u64)>,
    /// Where it can write.
    pub folders: Vec<WorkPath>,
    pub is_traced: bool,
    pub started_at: u64,
}

/// One line of a notice.
#[derive(Serialize, Deserialize)]
pub enum Word {
    Began(Author),
    BecameJob,
    /// All its processes descend from the one with this id.
    RunsUnder(u32),
    /// It is about to change this file, or all beneath this folder. With the time, in microseconds.
    Claims(WorkPath, u64),
    Is(WorkPath, Standing),
    /// Nothing was there, so history need not wonder whether the file was only ignored until now.
    Creates(WorkPath),
    /// Somebody else had the file open for writing while it did, so no change there is known to be its own.
    Shares(WorkPath),
    /// It has touched the `.gitignore` of this folder.
    ChangesRules(WorkPath),
    /// History has its change, or there was none.
    Releases(WorkPath),
    /// A pass took the file in as it was then, with the credit.
    Stored(WorkPath, Option<Stamp>),
    /// Its trace missed some calls.
    HasGap,
    Ended(u64),
    /// The pass at its end did not happen, so later changes lie beside its own.
    IsLate,
    /// A pass credited this version to it.
    Made(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    /// The call may not be over yet.
    Changing,
    /// It was seen to hold the file open for writing, which had this inode.
    Open(u64),
    /// It has left the file so, or absent. Any other state is somebody else's doing.
    Sealed(Option<Stamp>),
    /// Somebody's earlier change could not be taken in first.
    Mixed,
}

#[derive(Clone, Copy)]
pub struct Claim {
    pub made_at: u64,
    pub standing: Standing,
    /// The state in which history has the file, if a pass has taken it in since the claim.
    pub stored: Option<Option<Stamp>>,
}

/// A notice as its own process holds it.
pub struct Notice {
    pub name: String,
    ledger: Ledger<Word>,
}

/// A notice as it reads now.
pub struct Posted {
    pub name: String,
    pub author: Author,
    pub supervisor: Option<u32>,
    pub is_job: bool,
    pub has_gap: bool,
    pub ended_at: Option<u64>,
    pub is_late: bool,
    /// Its process died, and wrote no end.
    pub is_orphan: bool,
    pub claims: BTreeMap<WorkPath, Claim>,
    pub created: BTreeSet<WorkPath>,
    pub shared: BTreeSet<WorkPath>,
    pub with_changed_rules: BTreeSet<WorkPath>,
    ledger: Ledger<Word>,
}

pub struct Authors {
    folder: PathBuf,
    /// Where each open workspace has a locked file.
    presences: PathBuf,
    known: Mutex<Vec<Posted>>,
}

impl Author {
    pub fn could_write(&self, path: &WorkPath) -> bool {
        self.folders.iter().any(|folder| path.is_within(folder))
    }

    pub fn run_number(&self) -> Option<u64> {
        self.run.as_ref().map(|(_, number)| *number)
    }
}

impl Notice {
    pub fn say(&self, words: &[Word]) -> io::Result<()> {
        self.ledger.add(words)
    }

    /// The versions that have been credited to it. It reads the whole notice, which may have been removed by now.
    pub fn versions(&self) -> BTreeSet<Id> {
        let words = self.ledger.whole().unwrap_or_default();
        words.into_iter().filter_map(|word| if let Word::Made(id) = word { Some(id) } else { None }).collect()
    }
}

impl Posted {
    pub fn say(&self, words: &[Word]) {
        _ = self.ledger.add(words);
    }

    /// Its latest claim on the file, or on a folder that it is moving into place.
    pub fn claim_on(&self, path: &WorkPath) -> Option<Claim> {
        let on_folder = |folder| self.claims.get(&folder).filter(|claim| claim.standing == Standing::Changing);
        path.ancestors().filter_map(on_folder).chain(self.claims.get(path)).max_by_key(|claim| claim.made_at).copied()
    }

    fn catch_up(&mut self) -> io::Result<()> {
        for word in self.ledger.news()? {
            match word {
                Word::Began(author) => self.author = author,
                Word::RunsUnder(id) => self.supervisor = Some(id),
                Word::BecameJob => self.is_job = true,
                Word::Claims(path, made_at) => {
                    _ = self.claims.insert(path, Claim { made_at, standing: Standing::Changing, stored: None })
                }
                Word::Is(path, standing) => {
                    self.claims.entry(path).or_insert(Claim { made_at: 0, standing, stored: None }).standing = standing
                }
                Word::ChangesRules(folder) => _ = self.with_changed_rules.insert(folder),
                Word::Creates(path) => _ = self.created.insert(path),
                Word::Shares(path) => _ = self.shared.insert(path),
                Word::Releases(path) => {
                    self.claims.remove(&path);
                    self.created.remove(&path);
                }
                Word::Stored(path, stamp) => {
                    self.claims.get_mut(&path).into_iter().for_each(|it| it.stored = Some(stamp))
                }
                Word::HasGap => self.has_gap = true,
                Word::Ended(time) => self.ended_at = Some(time),
                Word::IsLate => self.is_late = true,
                Word::Made(_) => {}
            }
        }
        Ok(())
    }
}

impl Authors {
    pub fn new(layout: &Layout) -> Authors {
        Authors { folder: layout.local("commands"), presences: layout.local("open"), known: Mutex::default() }
    }

    /// Only under the store's lock. `presence` is the name of this workspace's locked file.
    pub fn post(&self, presence: &str, words: &[Word]) -> Result<Notice> {
        let name = format!("{presence}.{}", layout::unique_name());
        let path = self.folder.join(&name);
        let open = || Ledger::open(&path, true);
        let ledger = open().or_else(|_| fs::create_dir_all(&self.folder).and_then(|()| open())).map_err(failure)?;
        ledger.add(words).map_err(failure)?;
        Ok(Notice { name, ledger })
    }

    /// All notices, up to date.
    pub fn read(&self) -> Result<MappedMutexGuard<'_, [Posted]>> {
        let mut known = self.known.lock();
        let names = layout::names_in(&self.folder)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) });
        let names = names.map_err(failure)?;
        known.retain(|posted| names.contains(&posted.name));
        for name in names {
            if !known.iter().any(|posted| posted.name == name)
                && let Ok(ledger) = Ledger::open(&self.folder.join(&name), false)
            {
                let claims = BTreeMap::new();
                let author = Author::default();
                known.push(Posted {
                    name,
                    author,
                    supervisor: None,
                    is_job: false,
                    has_gap: false,
                    ended_at: None,
                    is_late: false,
                    is_orphan: false,
                    claims,
                    created: BTreeSet::new(),
                    shared: BTreeSet::new(),
                    with_changed_rules: BTreeSet::new(),
                    ledger,
                });
            }
        }
        for posted in known.iter_mut() {
            let is_alive = self.is_present(posted.name.split('.').next().unwrap_or_default());
            posted.catch_up().map_err(failure)?;
            if !is_alive {
                posted.is_late = true;
                posted.is_orphan |= posted.ended_at.is_none();
                posted.ended_at.get_or_insert_with(|| posted.ledger.last_written_ms());
            }
        }
        Ok(MutexGuard::map(known, Vec::as_mut_slice))
    }

    fn is_present(&self, presence: &str) -> bool {
        fs::File::open(self.presences.join(presence)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn withdraw(&self, name: &str) {
        self.known.lock().retain(|posted| posted.name != name);
        _ = fs::remove_file(self.folder.join(name));
    }
}

fn failure(error: io::Error) -> Error {
    Error::io(&error, "the store's list of commands")
}
