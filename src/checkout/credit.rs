//! Whose change it is. The disk does not say, so this goes by the notices of the commands that could have made it.
//!
//! A traced command has claimed each file that it touched. An untraced one gets what changed in its folders while it
//! ran in the foreground, unless a command of another run could have made the change as well.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::change::ChangeKind;
use super::view::View;
use crate::disk::Meta;
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Posted, RunRecord, Runs, Stamp, Standing};

/// A write follows its claim at once, but the clock that stamps files is coarse.
const LAST_WRITE_MS: u64 = 100;

/// Who gets the credit for a change. The numbers are indices into the list of notices.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Credit {
    Disk,
    /// It may be the work of any of these commands, or of none. Undo leaves it, and says so.
    Unknown(Vec<usize>),
    /// They are all of one run, or all the host's.
    Commands(Vec<usize>),
}

/// Whether a pass leaves out the new files of commands that still run. Such a file may yet be ignored.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Patience {
    /// For work that needs the whole present.
    #[default]
    None,
    Full,
    /// For a pass as a command of this run starts or ends. Untraced commands of other runs are not waited for, since
    /// what they have made so far can only be told apart now.
    AroundCommandOf(Option<u64>),
}

/// What a run's undo cannot take back from history alone.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Aftermath {
    pub uncredited: BTreeMap<WorkPath, ChangeKind>,
    /// Somebody else wrote these while one of its commands had them open, or they hold what an untraced command moved
    /// out of an ignored place. A pass may have credited them to the run before that was known, so its commands' changes
    /// to them do not count.
    pub shared: BTreeSet<WorkPath>,
    /// Folders that hold all of its trash, which may have expired or be on another machine.
    pub trash: BTreeSet<WorkPath>,
}

impl Aftermath {
    const NAME: &str = "aftermath";

    pub fn of(runs: &Runs, run: &RunRecord) -> Result<Aftermath> {
        Ok(runs.attachment(run, Aftermath::NAME)?.unwrap_or_default())
    }

    pub fn amend(runs: &mut Runs, run: u64, amend: impl FnOnce(&mut Aftermath)) -> Result<()> {
        let run = runs.numbered(run)?;
        let mut aftermath = Aftermath::of(runs, &run)?;
        amend(&mut aftermath);
        runs.attach(&run, Aftermath::NAME, &aftermath)
    }
}

impl Patience {
    pub(super) fn waits_for(self, notices: &[Posted], new_file: &WorkPath) -> bool {
        let may_have_made = |posted: &Posted| match self {
            Patience::None => false,
            // A file that it has brought to light may be the next that it removes, as in `rm -r .venv`.
            _ if posted.author.is_traced => {
                let is_uncovered = || new_file.ancestors().any(|folder| posted.with_changed_rules.contains(&folder));
                posted.claim_on(new_file).is_some() || (!posted.is_job && is_uncovered())
            }
            Patience::AroundCommandOf(run) if run != posted.author.run_number() => false,
            _ => !posted.is_job && posted.author.could_write(new_file),
        };
        // What an untraced command has made must be taken in before its notice goes.
        let is_leaving = |posted: &Posted| {
            posted.ended_at.is_some() && !posted.author.is_traced && posted.author.could_write(new_file)
        };
        notices.iter().any(|posted| posted.ended_at.is_none() && may_have_made(posted))
            && !notices.iter().any(is_leaving)
    }
}

/// `earlier` is the file's stamp from just before the notices were read. A command may change the file again meanwhile.
pub(super) fn credit(view: &View, notices: &[Posted], path: &WorkPath, earlier: Option<Option<Stamp>>) -> Credit {
    let mut claims: Vec<_> =
        notices.iter().enumerate().filter_map(|(at, posted)| Some((at, posted.claim_on(path)?))).collect();
    claims.sort_by_key(|(_, claim)| std::cmp::Reverse(claim.made_at));
    let mut suspects = Vec::new();
    let mut writers = Vec::new();
    for (at, claim) in claims {
        let is_shared = notices[at].shared.contains(path);
        match if is_shared { Standing::Mixed } else { claim.standing } {
            Standing::Sealed(stamp) if Some(stamp) == earlier || stamp == stamp_at(view, path) => {
                if writers.is_empty() {
                    return Credit::Commands(vec![at]);
                }
            }
            // History has the file as the command made it, so what has changed since is somebody else's.
            Standing::Sealed(stamp) if claim.stored == Some(stamp) => {}
            Standing::Sealed(_) => suspects.push(at),
            Standing::Mixed if writers.is_empty() => return Credit::Unknown(vec![at]),
            Standing::Mixed => {}
            _ if changed_after_end(view, &notices[at], path) => suspects.push(at),
            // An editor has put another file in its place.
            Standing::Open(inode) if meta_at(view, path).is_none_or(|meta| meta.inode != inode) => suspects.push(at),
            // Whoever claimed it later took in what was there first.
            Standing::Changing if !writers.is_empty() => {}
            Standing::Changing | Standing::Open(_) => writers.push(at),
        }
    }
    if writers.is_empty() {
        for (at, posted) in notices.iter().enumerate().filter(|(_, posted)| posted.author.could_write(path)) {
            if posted.author.is_traced {
                suspects.extend(posted.has_gap.then_some(at));
            } else if posted.is_job || posted.is_orphan || changed_after_end(view, posted, path) {
                suspects.push(at);
            } else {
                writers.push(at);
            }
        }
    }
    let run_of = |at: &usize| notices[*at].author.run_number();
    match &writers[..] {
        [] if suspects.is_empty() => Credit::Disk,
        [] => Credit::Unknown(suspects),
        [first, others @ ..] if others.iter().all(|other| run_of(other) == run_of(first)) => Credit::Commands(writers),
        _ => Credit::Unknown(writers),
    }
}

pub(super) fn stamp_at(view: &View, path: &WorkPath) -> Option<Stamp> {
    meta_at(view, path).as_ref().map(Stamp::of_file)
}

fn meta_at(view: &View, path: &WorkPath) -> Option<Meta> {
    view.gate.probe(path).ok()?.place()?.leaf()
}

/// A removal has no time of its own, but changes that of the nearest folder which is still there.
fn changed_after_end(view: &View, posted: &Posted, path: &WorkPath) -> bool {
    let Some(ended_at) = posted.ended_at.filter(|_| posted.is_late) else { return false };
    let ended_at = ended_at + if posted.is_orphan { LAST_WRITE_MS } else { 1 };
    let of_folder = || path.ancestors().rev().find_map(|folder| view.gate.folder(&folder).ok()?.meta().ok());
    meta_at(view, path).or_else(of_folder).is_none_or(|meta| meta.ctime_ns / 1_000_000 > ended_at as i64)
}
