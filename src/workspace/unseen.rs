//! Keeps a model from overwriting or deleting a change that it has not seen.

use std::collections::VecDeque;
use std::sync::Arc;

use super::handle::Handle;
use crate::checkout::{Comparison, Held, Preview, Txn};
use crate::error::{Code, Error, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Blob, Glimpse, Id, ToolCall};
use crate::text::Detail;

const MAX_COPIED_BYTES: usize = 32 << 20;
/// A model that is shown less than all of a change is told to read the file.
const MAX_SHOWN_BYTES: usize = 8000;
/// The lock is held meanwhile.
const MAX_COMPARED_BYTES: usize = 4 << 20;

/// The latest files that a model read and history does not have, to show how they changed afterwards.
#[derive(Default)]
pub struct Copies {
    oldest_first: VecDeque<(Id, Vec<u8>)>,
    bytes: usize,
}

impl Copies {
    pub(super) fn keep(&mut self, hash: Id, content: Vec<u8>) {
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

    fn get(&self, hash: Id) -> Option<&Vec<u8>> {
        self.oldest_first.iter().find(|(known, _)| *known == hash).map(|(_, content)| content)
    }
}

impl Handle {
    /// The same handle, for one call of a model's.
    pub fn in_turn(&self, turn: Option<ToolCall>) -> Handle {
        Handle { turn: turn.map(Arc::new), ..self.clone() }
    }

    /// Remembers what this run's model is being shown.
    pub fn note(&self, glimpse: Glimpse) -> Result<()> {
        let run = self.run.as_ref().map(|_| self.own_run(&self.view()?)).transpose()?;
        if let Some(run) = run.filter(|run| run.ended_at.is_none()) {
            self.workspace.add_glimpses(run.number, self.turn.as_deref(), &[glimpse]);
        }
        Ok(())
    }

    /// Refuses, with the change, if one of the files is no longer what this run's model saw. It has then seen the
    /// change, so its next try goes through. The answer to a dry run may never reach it, and does not count.
    pub(super) fn spare_unseen(&self, txn: &mut Txn, files: &[(&WorkPath, Held)], guard: &Preview) -> Result<()> {
        if txn.run.is_none() || files.is_empty() {
            return Ok(());
        }
        let run = self.own_run(&txn.view)?;
        let seen = self.workspace.store.seen_by(&run, txn.runs()?, self.turn.as_deref())?;
        let mut changed = Vec::new();
        for &(path, held) in files {
            let Some(&then) = seen.get(path) else { continue };
            let now = txn.hash(path, &held)?;
            changed.extend((now != then).then_some(Changed { path, then, now, held }));
        }
        if changed.is_empty() {
            return Ok(());
        }
        let refusal = self.refusal(txn, &changed);
        if !guard.dry_run {
            let shown: Vec<Glimpse> = changed.iter().map(|file| Glimpse::Whole(file.path.clone(), file.now)).collect();
            self.workspace.add_glimpses(run.number, self.turn.as_deref(), &shown);
        }
        Err(refusal)
    }

    fn refusal(&self, txn: &Txn, changed: &[Changed]) -> Error {
        let mut room = MAX_SHOWN_BYTES;
        let mut shown = String::new();
        for file in changed {
            let patch = self.patch_of(txn, file).filter(|patch| patch.len() <= room);
            room -= patch.as_ref().map_or(0, String::len);
            shown += &patch.unwrap_or_else(|| format!("Read {} to see its change.\n", quoted(file.path.as_str())));
        }
        let rest = format!(
            "{}has changed since you last read or wrote it, so nothing was done. Take the change into \
             account, and call again.\n{}",
            if changed.len() > 1 { "(among others) " } else { "" },
            shown.trim_end_matches('\n')
        );
        changed[0].path.error(Code::Stale, &rest)
    }

    /// None where a side is not at hand, or is no text.
    fn patch_of(&self, txn: &Txn, Changed { path, then, now, held }: &Changed) -> Option<String> {
        let copy_of = |hash| self.workspace.copies.lock().get(hash).cloned();
        let old = match *then {
            Some(hash) => copy_of(hash).or_else(|| txn.objects().blob(hash).ok())?,
            None => Vec::new(),
        };
        let new = txn.view.bytes(path, held).ok().filter(|_| held.file_mode().is_some() || !held.exists())?;
        let blob = |hash: &Option<Id>| hash.map(|hash| Blob::file(hash, 0o644));
        // The refusal takes it out of history again, and the next one may have to start from it.
        now.inspect(|hash| self.workspace.copies.lock().keep(*hash, new.clone()));
        let comparison = Comparison::Content {
            path: (*path).clone(),
            old: blob(then).zip(Some(old)),
            new: blob(now).zip(Some(new)),
        };
        let diff = (comparison.size() <= MAX_COMPARED_BYTES).then(|| comparison.diff(Detail::Patch, txn.task))?.ok()?;
        (!diff.binary).then_some(diff.patch)
    }
}

struct Changed<'a> {
    path: &'a WorkPath,
    then: Option<Id>,
    now: Option<Id>,
    held: Held,
}
