//! Takes the disk in around a command, and tells what the command changed.
//!
//! Who gets the credit is decided by whichever pass meets a change (see [`Author`]). So each time the set of living
//! commands changes, the disk is first taken in under the old one.

use std::collections::BTreeMap;

use crate::checkout::{Change, Context, Txn, View};
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{Author, Blob, Id, Notice, Source, now_ms};

pub struct ChangeTracker {
    cx: Context,
    /// The version from just before the command, and when that was.
    before: Option<Id>,
    started_at: u64,
    /// None in a fork, where every change is the fork's own.
    notice: Option<Notice>,
}

impl ChangeTracker {
    /// `txn` has just taken in the disk.
    pub fn begin(cx: &Context, txn: &Txn, author: &Author, is_foreground: bool) -> Result<ChangeTracker> {
        let is_fork = cx.checkout.is_fork();
        let notice = (!is_fork).then(|| txn.writer.post(author, is_foreground)).transpose()?;
        // As the host, it works on even if another process ends the run.
        let cx = if is_fork { cx.clone() } else { cx.as_host() };
        Ok(ChangeTracker { cx, before: txn.view.head(), started_at: now_ms(), notice })
    }

    /// What it changes from now on is the disk's.
    pub fn detach(&self) -> Result<Vec<Change>> {
        self.store_changes_then(Notice::move_to_background)
    }

    pub fn end(self) -> Result<Vec<Change>> {
        self.store_changes_then(Notice::withdraw)
    }

    fn store_changes_then(&self, amend: impl Fn(&Notice)) -> Result<Vec<Change>> {
        let changes = self.cx.unabortable().transact(|txn| {
            self.cx.checkout.store_disk_changes(txn)?;
            self.notice.iter().for_each(&amend);
            self.changes(&txn.view)
        });
        changes.inspect_err(|_| self.notice.iter().for_each(&amend))
    }

    /// The sum of the versions that were a command's since this one began. Outside a fork no other can have one.
    fn changes(&self, view: &View) -> Result<Vec<Change>> {
        let objects = &view.store.objects;
        let mut sum: BTreeMap<WorkPath, [Option<Blob>; 2]> = BTreeMap::new();
        for version in objects.ancestry(view.head()) {
            let version = version?;
            // By time too, since a switch of branches leaves `before` behind.
            if Some(version.id) == self.before || version.time < self.started_at {
                break;
            }
            if version.label.source == Source::Command {
                let before = objects.tree_at(version.parent)?;
                let after = objects.tree(Some(version.tree));
                for delta in view.deltas(before, after, None)? {
                    if delta.old.is_some() || before.is_known_to_lack(&delta.path, after)? {
                        sum.entry(delta.path).or_insert([delta.old, delta.new])[0] = delta.old;
                    }
                }
            }
        }
        let differing = sum.into_iter().filter(|(_, [old, new])| old != new);
        Ok(differing.map(|(path, [old, new])| Change::between(&path, old, new)).collect())
    }
}
