//! `mkdir` and `delete`.

use super::change::{check_keepable, label};
use super::contents::{Contents, contents, refuse_root, store_disk_entry};
use super::handle::Handle;
use super::request;
use crate::boundary::{Found, Ignoring, Place, Reason, Walk, Want};
use crate::checkout::{FileChange, Held, How, New, OpenRun, Receipt, Txn, View};
use crate::error::{Code, Result};
use crate::path::MAX_DEPTH;
use crate::task::Task;

impl Handle {
    pub fn mkdir(&self, request: request::ByPath, _: &Task) -> Result<()> {
        self.acting(|| {
            let view = self.view()?;
            let place = self.writable(&view, self.actor(&view)?.as_ref(), &request.path, Want::Directory)?;
            match place.found() {
                Found::Dir(Some(_)) => Ok(()),
                _ if place.path().depth() > MAX_DEPTH => {
                    Err(place.error(Code::TooLarge, "is deeper than the limit of 256 folders. Use a shallower path."))
                }
                Found::Dir(None) | Found::Missing => place.create_dirs(),
                Found::Blocked(_) => Err(place.blocked()),
                _ => Err(place.error(Code::Exists, "is a file already. Choose another name, or delete it first.")),
            }
        })
    }

    pub fn delete(&self, request: request::Delete, task: &Task) -> Result<Receipt> {
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let force = request.force == Some(true);
        let check = |view: &View, actor: Option<&OpenRun>| {
            refuse_root(&self.writable(view, actor, &request.path, Want::Entry)?)
        };
        let receipt = self.change(task, check, |txn, _| {
            let place = self.writable(&txn.view, txn.run, &request.path, Want::Entry)?;
            let path = place.path();
            let mut how = How::new(label("delete", &[place.path()]), &guard);
            let held = if place.is_dir() { Held::Absent } else { store_disk_entry(txn, &place)? };
            if request.spares_unseen && request.if_hash.is_none() && held.exists() {
                self.spare_unseen(txn, &[(path, held)], &guard)?;
            }
            txn.check(&guard)?;
            if place.is_dir() && request.if_hash.is_some() {
                return Err(place
                    .error(Code::Stale, "is a folder, and `ifHash` expects a file or nothing. Nothing was changed."));
            }
            request.if_hash.as_ref().map_or(Ok(()), |hash| txn.check_hash(path, hash.as_deref()))?;
            if !place.is_dir() {
                if !held.exists() {
                    return Err(txn.view.gate.not_found(&place, &txn.view));
                }
                check_keepable(txn, &place, &held, force)?;
                return txn.apply(vec![FileChange { path: path.clone(), before: held, after: New::Absent }], how);
            }
            if request.recursive != Some(true) && !is_empty(txn, &place)? {
                return Err(place.error(
                    Code::NotEmpty,
                    "is a directory that is not empty. Pass `recursive` to delete what it holds.",
                ));
            }
            let mount = txn.view.gate.mount(path.mount())?.clone();
            // A draft can only delete what history holds.
            let force = force && !mount.keeps_drafts();
            let Contents { files, dirs, mut passed_over, .. } =
                contents(txn, &place, if force { Ignoring::Mark } else { Ignoring::BeneathStart })?;
            let mut edits = Vec::new();
            for (path, before, _) in files {
                match before {
                    Held::Opaque(_) if !force && mount.has_history() => passed_over.add(mount.name(), Reason::TooLarge),
                    Held::Unkept(blob) if blob.link && txn.view.gate.link_is_hidden(&path, &txn.view) => {}
                    _ => edits.push(FileChange { path, before, after: New::Absent }),
                }
            }
            if request.spares_unseen {
                let doomed: Vec<_> = edits.iter().map(|edit| (&edit.path, edit.before)).collect();
                self.spare_unseen(txn, &doomed, &guard)?;
            }
            let emptied = edits.iter().flat_map(|edit| edit.path.ancestors().skip(path.depth()));
            how.folders.prune = dirs.into_iter().map(|(dir, _)| dir).chain(emptied).collect();
            Ok(Receipt { passed_over, ..txn.apply(edits, how)? })
        });
        receipt.inspect(|receipt| self.touch_changed(receipt))
    }
}

fn is_empty(txn: &Txn, dir: &Place) -> Result<bool> {
    let walked = Walk { ignoring: Ignoring::Mark, recursive: false, ..Walk::new(&txn.view.gate, &txn.view, txn.task) }
        .run(dir)?;
    Ok(walked.entries.is_empty() && !walked.met_fence && walked.passed_over.iter().next().is_none())
}
