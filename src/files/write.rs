//! `write` and `writeBinary`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::acting::{change, label, writable};
use super::contents::{check_keepable, store_disk_file};
use super::unseen::spare_unseen;
use crate::boundary::Want;
use crate::checkout::{ATTEMPTS, Context, FileChange, How, New, OpenRun, Receipt, View};
use crate::error::{Code, Result};
use crate::options::{Encoded, Guard};
use crate::path::WorkPath;
use crate::store::Id;
use crate::text;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct WriteOptions {
    /// Adds to the file's end instead of replacing it.
    pub append: Option<bool>,
    #[serde(flatten)]
    pub guard: Guard,
    #[serde(flatten)]
    pub encoded: Encoded,
    #[ts(skip)]
    pub mode: Option<u32>,
    /// For a tool, whose model is not shown line endings.
    #[serde(skip)]
    pub adopts_endings: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct WriteBinaryOptions {
    /// Adds to the file's end instead of replacing it.
    pub append: Option<bool>,
    /// Permission bits, such as 0o755. Default: an existing file keeps its own.
    pub mode: Option<u32>,
    #[serde(flatten)]
    pub guard: Guard,
    /// Only to be refused with advice.
    #[ts(skip)]
    pub encoding: Option<String>,
}

/// `size` and `hash` are those of the new content.
#[derive(Serialize, TS)]
#[ts(export)]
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

pub fn write(cx: &Context, path: &str, content: &str, options: WriteOptions) -> Result<Written> {
    let writing = text::Writing {
        append: options.append == Some(true),
        encoding: options.encoded.charset()?,
        adopts_endings: options.adopts_endings,
    };
    write_payload(cx, path, Payload::Text(content, writing), &options)
}

pub fn write_binary(cx: &Context, path: &str, data: &[u8], options: WriteBinaryOptions) -> Result<Written> {
    if options.encoding.is_some() {
        return Err(Code::InvalidArgument.error("Bytes have no `encoding`. Leave it out, or give `write` a string."));
    }
    let WriteBinaryOptions { append, mode, guard, .. } = options;
    write_payload(cx, path, Payload::Bytes(data), &WriteOptions { append, mode, guard, ..Default::default() })
}

fn write_payload(cx: &Context, path: &str, payload: Payload, options: &WriteOptions) -> Result<Written> {
    if options.mode.is_some_and(|mode| mode & !0o100777 != 0) {
        return Err(Code::InvalidArgument.error("`mode` takes permission bits, from 0 to 0o777."));
    }
    let append = options.append == Some(true);
    let check =
        |view: &View, run: Option<&OpenRun>| writable(cx, view, run, path, Want::Content)?.expect_file_or_nothing();
    change(cx, &options.guard.preview, check, |txn| {
        let place = writable(cx, &txn.view, txn.run, path, Want::Content)?;
        let path = place.path();
        let before = store_disk_file(txn, &place)?;
        let spares_unseen = cx.is_for_model() && txn.run.is_some() && !append && options.guard.if_hash.is_none();
        if spares_unseen {
            spare_unseen(cx, txn, &[(path, before)])?;
        }
        txn.check_hashes()?;
        options.guard.if_hash.as_ref().map_or(Ok(()), |hash| txn.check_hash(path, hash.as_deref()))?;
        check_keepable(txn, &place, &before, options.guard.force == Some(true))?;
        let is_read = before.exists() && (append || (matches!(payload, Payload::Text(..)) && before.blob().is_some()));
        let existing = is_read.then(|| txn.view.bytes(path, &before)).transpose()?;
        let bytes = match payload {
            Payload::Text(text, writing) => {
                text::bytes_for_write(existing.as_deref(), text, writing).map_err(|error| error.about(path))?
            }
            Payload::Bytes(data) => [existing.as_deref().unwrap_or_default(), data].concat(),
        };
        let size = bytes.len();
        let hash = Id::of_blob(&bytes)?;
        let has_adopted_endings = options.adopts_endings
            && matches!(payload, Payload::Text(text, _) if text.contains('\n') && !text.contains('\r'))
            && bytes.contains(&b'\r');
        let after = New::Bytes { bytes, mode: options.mode.map(|mode| mode & 0o777), link: false };
        // A plain write does not depend on what was there, so it need not wait for a busy file to be quiet.
        let is_blind =
            !append && options.guard.if_hash.is_none() && txn.preview.if_hashes.is_none() && before.kept().is_some();
        let how = How {
            insist: is_blind && !spares_unseen && txn.attempt >= ATTEMPTS / 2,
            is_rewrite: !append,
            ..How::new(label(if append { "append to" } else { "write" }, &[path]))
        };
        let receipt = txn.apply(vec![FileChange { path: path.clone(), before, after }], how)?;
        Ok(Written { receipt, path: path.clone(), size, hash, has_adopted_endings })
    })
}
