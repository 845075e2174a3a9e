//! Credit for what another program does for a run, such as another agent's own tools.
//!
//! Nothing is credited until it is claimed. So a call that never reports back takes no person's work.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::boundary::Want;
use crate::checkout::{Change, Context, Txn};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::history::dropped;
use crate::options::{MAX_NAME_BYTES, MAX_TEXT_BYTES, check_length};
use crate::path::{WorkPath, quoted};
use crate::store::{Blob, Claimed, Commit, Id, RunRecord, Source};

const ATTACHMENT: &str = "expected";
/// A call that is refused is never claimed, so the oldest are forgotten.
const MOST_EXPECTED: usize = 256;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[ts(export, optional_fields)]
pub struct ExpectOptions {
    /// The only files or folders that it will change. Naming an ignored one reaches it. Default: any.
    pub paths: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct Expected {
    key: String,
    after: Option<Id>,
    paths: Option<Vec<WorkPath>>,
}

fn expected_by(txn: &mut Txn, run: &RunRecord) -> Result<Vec<Expected>> {
    Ok(txn.runs()?.attachment(run, ATTACHMENT)?.unwrap_or_default())
}

fn take_in(cx: &Context, txn: &mut Txn, paths: &Option<Vec<WorkPath>>) -> Result<()> {
    let Some(paths) = paths else { return cx.checkout.store_disk_changes(txn).map(drop) };
    let has_history = |path: &&WorkPath| txn.view.gate.find(path.mount()).is_some_and(|mount| mount.has_history());
    let outermost = paths
        .iter()
        .filter(has_history)
        .filter(|path| !path.ancestors().any(|above| paths.binary_search(&above).is_ok()));
    cx.checkout.store_changes_at(txn, outermost.cloned().collect()).map(drop)
}

pub fn expect_changes(cx: &Context, key: &str, options: ExpectOptions) -> Result<()> {
    check_length("key", Some(key), MAX_NAME_BYTES)?;
    check_length("paths", options.paths.as_ref().map(|paths| paths.concat()).as_deref(), MAX_TEXT_BYTES)?;
    cx.as_host().transact(|txn| {
        let open = cx.open_run(&txn.view)?;
        let locate = |given: &String| {
            let place = txn.view.locate(given, Want::Scope { follow: true, known: &|_| false })?;
            txn.view.authorize(place.path(), open.as_ref())?;
            txn.view.refuse_protected(place.path(), if place.is_dir() { Kind::Dir } else { Kind::File })?;
            Ok(place.path().clone())
        };
        let paths = options
            .paths
            .as_ref()
            .map(|paths| paths.iter().map(locate).collect::<Result<BTreeSet<_>>>())
            .transpose()?;
        let paths = paths.map(Vec::from_iter);
        take_in(cx, txn, &paths)?;
        let run = cx.own_run(&txn.view)?;
        let mut expected = expected_by(txn, &run)?;
        expected.retain(|other| other.key != key);
        expected.drain(..expected.len().saturating_sub(MOST_EXPECTED - 1));
        expected.push(Expected { key: key.to_owned(), after: txn.view.head(), paths });
        txn.runs()?.attach(&run, ATTACHMENT, &expected)
    })
}

pub fn claim_changes(cx: &Context, key: &str) -> Result<Vec<Change>> {
    cx.as_host().transact(|txn| {
        let run = cx.own_run(&txn.view)?;
        let mut all = expected_by(txn, &run)?;
        let Some(expected) = all.extract_if(.., |expected| expected.key == key).next() else {
            let why = "Call `expectChanges` first. Each is claimed once.";
            return Err(Code::UnknownId.error(format!("This run expects no changes under {}. {why}", quoted(key))));
        };
        take_in(cx, txn, &expected.paths)?;
        let mut sum: BTreeMap<WorkPath, [Option<Blob>; 2]> = BTreeMap::new();
        for version in versions_after(txn, expected.after)?.iter().rev() {
            for (path, [old, new]) in claim(txn, &run, &expected, version)? {
                sum.entry(path).or_insert([old, new])[1] = new;
            }
        }
        txn.runs()?.attach(&run, ATTACHMENT, &all)?;
        sum.retain(|_, [old, new]| old != new);
        Ok(sum.iter().map(|(path, [old, new])| Change::between(path, *old, *new)).collect())
    })
}

/// Those that nobody has made but the disk, newest first.
fn versions_after(txn: &Txn, after: Option<Id>) -> Result<Vec<Commit>> {
    let mut versions = Vec::new();
    for version in txn.objects().ancestry(txn.view.head()) {
        match version? {
            version if Some(version.id) == after => return Ok(versions),
            version if version.is_cut => return Err(dropped()),
            version => {
                versions.extend(Some(version).filter(|it| it.label.source == Source::Disk && it.label.run.is_none()))
            }
        }
    }
    let switched = || Code::Conflict.error("The branch has changed since `expectChanges`, so nothing was claimed.");
    if after.is_none() { Ok(versions) } else { Err(switched()) }
}

fn claim(
    txn: &mut Txn,
    run: &RunRecord,
    expected: &Expected,
    version: &Commit,
) -> Result<Vec<(WorkPath, [Option<Blob>; 2])>> {
    let taken: BTreeSet<WorkPath> = txn.runs()?.claims(version.id)?.into_iter().flat_map(|claim| claim.paths).collect();
    let before = txn.objects().tree_at(version.parent)?;
    let after = txn.objects().tree(Some(version.tree));
    let mut own = Vec::new();
    for delta in txn.view.deltas(before, after, None)?.into_iter().filter(|delta| !taken.contains(&delta.path)) {
        let is_expected = match &expected.paths {
            // These were looked at by name, so one that is new was truly not there.
            Some(paths) => paths.iter().any(|path| delta.path.is_within(path)),
            None => delta.old.is_some() || before.is_known_to_lack(&delta.path, after)?,
        };
        own.extend(is_expected.then_some((delta.path, [delta.old, delta.new])));
    }
    if !own.is_empty() {
        let source = if expected.paths.is_some() { Source::Tool } else { Source::Command };
        let changes = own.iter().map(|(path, [old, new])| (Change::between(path, *old, *new), Some([*old, *new])));
        txn.attribute(run.number, (source, Some(version.id)), changes.collect())?;
        let paths = own.iter().map(|(path, _)| path.clone()).collect();
        txn.runs()?.add_claim(version.id, Claimed { id: run.id.clone(), paths })?;
    }
    Ok(own)
}
