//! `write` and `writeBinary`, and what the file tools that change things share.

use serde::Serialize;

use super::handle::{ATTEMPTS, Handle};
use super::request;
use crate::boundary::{Found, Place, Want};
use crate::checkout::{FileChange, Held, How, New, OpenRun, Receipt, Txn, View, changed};
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::store::{Id, Label, Source};
use crate::task::Task;
use crate::text;

#[derive(Serialize)]
pub struct Written {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub path: WorkPath,
    pub size: usize,
    pub hash: Id,
    /// For a tool to say: the text came with LF, and was written with the file's CRLF.
    #[serde(skip)]
    pub has_adopted_endings: bool,
}

impl AsMut<Receipt> for Written {
    fn as_mut(&mut self) -> &mut Receipt {
        &mut self.receipt
    }
}

#[derive(Clone, Copy)]
enum Payload<'a> {
    Text(&'a str, text::Writing),
    Bytes(&'a [u8]),
}

/// A version's message, such as "move a to b".
pub(super) fn label(verb: &str, about: &[&WorkPath]) -> Label {
    Label { about: about.iter().map(|path| (*path).clone()).collect(), ..Label::new(Source::Tool, verb) }
}

/// Takes in a place that must be a regular file or nothing, and that the operating system would let us write.
pub(super) fn store_disk_file(txn: &mut Txn, place: &Place) -> Result<Held> {
    place.expect_file_or_nothing()?;
    // A rename would get round a file's own mode, which whoever set it did not mean.
    if matches!(place.found(), Found::Leaf(_)) && !place.may_write() {
        return Err(place.io(&std::io::ErrorKind::PermissionDenied.into()));
    }
    let held = txn.store_disk_copy(place.path())?;
    if held.blob().is_some_and(|blob| blob.link) { Err(changed(place.path())) } else { Ok(held) }
}

/// Refuses to lose what history cannot give back, unless the host forces it or the mount promises nothing.
pub(super) fn check_keepable(txn: &Txn, place: &Place, held: &Held, force: bool) -> Result<()> {
    let mount = txn.view.gate.mount(place.path().mount())?;
    match held {
        _ if force => Ok(()),
        Held::Opaque(_) if mount.has_history() => {
            Err(txn.view.too_large(place.path(), "It is left as it is, unless the host passes `force`."))
        }
        Held::Unkept(blob) if blob.link && txn.view.gate.link_is_hidden(place.path(), &txn.view) => {
            Err(place.hidden_link_refusal(mount))
        }
        _ => Ok(()),
    }
}

impl Handle {
    pub fn write(&self, request: request::Write, content: &str, task: &Task) -> Result<Written> {
        let writing = text::Writing {
            append: request.append == Some(true),
            encoding: request::charset(&request.encoding)?,
            adopts_endings: request.adopts_endings,
        };
        self.write_payload(&request, Payload::Text(content, writing), task)
    }

    pub fn write_binary(&self, request: request::Write, data: &[u8], task: &Task) -> Result<Written> {
        if request.encoding.is_some() {
            return Err(
                Code::InvalidArgument.error("Bytes have no `encoding`. Leave it out, or give `write` a string.")
            );
        }
        self.write_payload(&request, Payload::Bytes(data), task)
    }

    fn write_payload(&self, request: &request::Write, payload: Payload, task: &Task) -> Result<Written> {
        if request.mode.is_some_and(|mode| mode & !0o100777 != 0) {
            return Err(Code::InvalidArgument.error("`mode` takes permission bits, from 0 to 0o777."));
        }
        let guard = request::guard(request.dry_run, &request.if_hashes);
        let append = request.append == Some(true);
        let check = |view: &View, actor: Option<&OpenRun>| {
            self.writable(view, actor, &request.path, Want::Content)?.expect_file_or_nothing()
        };
        let written = self.change(task, check, |txn, attempt| {
            let place = self.writable(&txn.view, txn.run, &request.path, Want::Content)?;
            let path = place.path();
            let before = store_disk_file(txn, &place)?;
            let spares_unseen = request.spares_unseen && txn.run.is_some() && !append && request.if_hash.is_none();
            if spares_unseen {
                self.spare_unseen(txn, &[(path, before)], &guard)?;
            }
            txn.check(&guard)?;
            request.if_hash.as_ref().map_or(Ok(()), |hash| txn.check_hash(path, hash.as_deref()))?;
            check_keepable(txn, &place, &before, request.force == Some(true))?;
            let is_read =
                before.exists() && (append || (matches!(payload, Payload::Text(..)) && before.blob().is_some()));
            let existing = is_read.then(|| txn.view.bytes(path, &before)).transpose()?;
            let bytes = match payload {
                Payload::Text(text, writing) => {
                    text::bytes_for_write(existing.as_deref(), text, writing).map_err(|error| error.about(path))?
                }
                Payload::Bytes(data) => [existing.as_deref().unwrap_or_default(), data].concat(),
            };
            let size = bytes.len();
            let hash = Id::of_blob(&bytes)?;
            let has_adopted_endings = request.adopts_endings
                && matches!(payload, Payload::Text(text, _) if text.contains('\n') && !text.contains('\r'))
                && bytes.contains(&b'\r');
            let after = New::Bytes { bytes, mode: request.mode.map(|mode| mode & 0o777), link: false };
            // A plain write does not depend on what was there, so it need not wait for a busy file to be quiet.
            let is_blind =
                !append && request.if_hash.is_none() && request.if_hashes.is_none() && before.kept().is_some();
            let how = How {
                insist: is_blind && !spares_unseen && attempt >= ATTEMPTS / 2,
                is_rewrite: !append,
                ..How::new(label(if append { "append to" } else { "write" }, &[path]), &guard)
            };
            let receipt = txn.apply(vec![FileChange { path: path.clone(), before, after }], how)?;
            Ok(Written { receipt, path: path.clone(), size, hash, has_adopted_endings })
        })?;
        self.touch_changed(&written.receipt);
        Ok(written)
    }
}
