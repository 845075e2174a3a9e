//! What the host's listeners hear. An event that nobody listens for is not worked out.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use super::change::{Change, Conflict};
use super::mounts::{MountInfo, Mounts};
use super::txn::News;
use super::version::Version;
use super::view::View;
use crate::boundary::Gate;
use crate::error::{Code, Error, Result};
use crate::path::WorkPath;
use crate::store::{Commit, Id, MAIN, Store};

/// If other processes made more versions than this since the last announcement, the rest are announced as one.
const MAX_ANNOUNCED: usize = 1000;

/// The way back to the program that opened the workspace.
pub trait Host: Send + Sync {
    fn emit(&self, event: &str, payload: Value);
    /// Calls the function behind a generated file, and waits for its text.
    fn generate(&self, path: &WorkPath) -> Result<String>;
}

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct ChangeEvent {
    mount: String,
    changes: Vec<Change>,
    conflicts: Vec<Conflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    adjacent: Option<Vec<WorkPath>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<Id>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct VersionEvent {
    #[serde(flatten)]
    version: Version,
    changes: Vec<Change>,
}

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Warning {
    code: Code,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mount: Option<String>,
}

pub struct Listeners {
    pub host: Box<dyn Host>,
    wanted: Mutex<BTreeSet<String>>,
    /// The branch and the version that `version` listeners last heard of.
    announced: Mutex<Option<(String, Option<Id>)>>,
    /// The mounts as they were at the last view. None before the first.
    mounts: Mutex<Option<Vec<MountInfo>>>,
    last_warning: Mutex<String>,
}

impl Listeners {
    pub fn new(host: Box<dyn Host>) -> Listeners {
        Listeners {
            host,
            wanted: Mutex::default(),
            announced: Mutex::default(),
            mounts: Mutex::default(),
            last_warning: Mutex::default(),
        }
    }

    /// Names the events that have listeners. True if other processes' changes have only now become of interest.
    pub fn listen(&self, events: BTreeSet<String>, store: &Store) -> bool {
        let hears_others = |events: &BTreeSet<String>| events.contains("version") || events.contains("mount");
        let before = std::mem::replace(&mut *self.wanted.lock(), events.clone());
        if events.contains("version") != before.contains("version") {
            let state = store.state().ok().filter(|_| events.contains("version"));
            *self.announced.lock() = state.map(|state| (state.checkout(MAIN).head.clone(), state.head(MAIN)));
        }
        hears_others(&events) && !hears_others(&before)
    }

    pub fn emit<T: Serialize>(&self, event: &str, payload: impl FnOnce() -> T) {
        if self.wanted.lock().contains(event) {
            self.host.emit(event, json!(payload()));
        }
    }

    /// Always sent, since the host keeps early ones for its first listener.
    pub fn warn(&self, error: &Error) {
        let warning = Warning { code: error.code, message: error.message.clone(), mount: error.mount.clone() };
        self.host.emit("warning", json!(warning));
    }

    /// For work that is retried.
    pub fn warn_once(&self, warning: &Error) {
        if std::mem::replace(&mut *self.last_warning.lock(), warning.message.clone()) != warning.message {
            self.warn(warning);
        }
    }

    pub(super) fn spread(&self, news: &News) {
        match news {
            News::Own(..) => {}
            News::Warning(warning) => self.warn(warning),
            News::Found { changes, conflicts, adjacent, version } => {
                let paths = changes.iter().map(|change| &change.path).chain(conflicts.iter().map(|it| &it.path));
                for mount in paths.map(WorkPath::mount).collect::<BTreeSet<_>>() {
                    self.emit("change", || ChangeEvent {
                        mount: mount.to_owned(),
                        changes: changes.iter().filter(|change| change.path.mount() == mount).cloned().collect(),
                        conflicts: conflicts.iter().filter(|it| it.path.mount() == mount).cloned().collect(),
                        adjacent: Some(adjacent.iter().filter(|path| path.mount() == mount).cloned().collect())
                            .filter(|paths: &Vec<WorkPath>| !paths.is_empty()),
                        version: *version,
                    });
                }
            }
        }
    }

    /// Tells of each version since the last call, whichever process made it.
    pub(super) fn announce_versions(&self, store: &Store, mounts: &Mounts) {
        let mut announced = self.announced.lock();
        let Some((branch, last)) = announced.clone() else { return };
        let Ok(state) = store.state() else { return };
        let branch_now = state.checkout(MAIN).head.clone();
        let head = state.head(MAIN);
        if head != last
            && let Ok(table) = mounts.table(&state)
        {
            let view = View::new(store, state, MAIN, table);
            self.announce(&view, last, branch_now == branch).unwrap_or_else(|error| self.warn_once(&error));
        }
        *announced = Some((branch_now, head));
    }

    fn announce(&self, view: &View, last: Option<Id>, is_same_branch: bool) -> Result<()> {
        let objects = &view.store.objects;
        // A purge may have given it another id.
        let last = last.map(|id| view.version(&id.to_string()).map_or(id, |version| version.id));
        let newer = objects
            .ancestry(view.head())
            .take_while(|version| !matches!(version, Ok(version) if Some(version.id) == last));
        // After a switch, the new branch's tip stands for all that differs.
        let versions: Vec<Commit> =
            newer.take(if is_same_branch { MAX_ANNOUNCED } else { 1 }).collect::<Result<_>>()?;
        let mut before =
            objects.tree(last.map(|id| objects.find_commit(id)).transpose()?.flatten().map(|version| version.tree));
        for version in versions.iter().rev() {
            let tree = objects.tree(Some(version.tree));
            let changes = view.deltas(before, tree, None)?.iter().map(Change::from).collect();
            self.host.emit("version", json!(VersionEvent { version: Version::of(version, &view.gate), changes }));
            before = tree;
        }
        Ok(())
    }

    /// Called with every view, so that a root which went or came back is told of at once.
    pub(super) fn notice_mounts(&self, gate: &Gate) {
        let mut known = self.mounts.lock();
        let mounts = gate.mounts().filter(|mount| !mount.is_scratch());
        let now: Vec<MountInfo> = mounts.map(|mount| MountInfo::of(gate, mount)).collect();
        if let Some(before) = known.as_ref().filter(|before| **before != now) {
            let before: BTreeMap<&str, &MountInfo> = before.iter().map(|info| (info.name.as_str(), info)).collect();
            now.iter()
                .filter(|info| before.get(info.name.as_str()) != Some(info))
                .for_each(|info| self.emit("mount", || info));
        }
        *known = Some(now);
    }
}
