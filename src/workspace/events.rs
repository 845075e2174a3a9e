//! What the host's listeners hear. An event that nobody listens for is not worked out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::history::Version;
use super::mounts::MountInfo;
use super::shared::Workspace;
use crate::boundary::Gate;
use crate::checkout::{Change, News, View};
use crate::error::{Code, Error, Result};
use crate::store::{Commit, Id, MAIN};

/// A process that slept through more than this hears of the rest as one.
const MAX_ANNOUNCED: usize = 1000;

#[derive(Default)]
pub struct Listeners {
    wanted: Mutex<BTreeSet<String>>,
    /// The branch and the version that `version` listeners last heard of.
    announced: Mutex<Option<(String, Option<Id>)>>,
    /// None before the first look.
    mounts: Mutex<Option<Vec<MountInfo>>>,
    last_warning: Mutex<String>,
}

impl Workspace {
    pub fn listen(self: &Arc<Workspace>, events: BTreeSet<String>) {
        let hears_others = |events: &BTreeSet<String>| events.contains("version") || events.contains("mount");
        let before = std::mem::replace(&mut *self.listeners.wanted.lock(), events.clone());
        if events.contains("version") != before.contains("version") {
            let state = self.store.state().ok().filter(|_| events.contains("version"));
            *self.listeners.announced.lock() = state.map(|state| (state.checkout(MAIN).head.clone(), state.head(MAIN)));
        }
        if hears_others(&events) && !hears_others(&before) {
            // Not on the event loop: a pass may be setting thousands of watches.
            self.in_background("mountkeep-listen", |workspace| {
                if !workspace.watcher.watch_journal(&workspace.store.journal_path()) {
                    workspace.warn(&Code::Io.error(
                        "The store cannot be watched, so other processes' versions are announced at the next change.",
                    ));
                }
                workspace.announce_versions();
            });
        }
    }

    pub(super) fn emit(&self, event: &str, payload: impl FnOnce() -> Value) {
        if self.listeners.wanted.lock().contains(event) {
            self.host.emit(event, payload());
        }
    }

    /// Always sent, since the host keeps early ones for its first listener.
    pub(super) fn warn(&self, warning: &Error) {
        let mut payload = json!({ "code": warning.code, "message": warning.message });
        if let Some(mount) = &warning.mount {
            payload["mount"] = json!(mount);
        }
        self.host.emit("warning", payload);
    }

    /// For work that is retried.
    pub(super) fn warn_once(&self, warning: &Error) {
        if std::mem::replace(&mut *self.listeners.last_warning.lock(), warning.message.clone()) != warning.message {
            self.warn(warning);
        }
    }

    pub(super) fn spread(&self, news: Vec<News>) {
        for item in news {
            let (changes, conflicts, adjacent, version) = match item {
                News::Found { changes, conflicts, adjacent, version } => (changes, conflicts, adjacent, version),
                News::Own(..) => continue,
                News::Warning(warning) => {
                    self.warn(&warning);
                    continue;
                }
            };
            let paths =
                changes.iter().map(|change| &change.path).chain(conflicts.iter().map(|conflict| &conflict.path));
            for mount in paths.map(|path| path.mount()).collect::<BTreeSet<_>>() {
                self.emit("change", || {
                    let changes: Vec<_> = changes.iter().filter(|change| change.path.mount() == mount).collect();
                    let conflicts: Vec<_> =
                        conflicts.iter().filter(|conflict| conflict.path.mount() == mount).collect();
                    let mut payload = json!({ "mount": mount, "changes": changes, "conflicts": conflicts });
                    version.inspect(|version| payload["version"] = json!(version));
                    let adjacent: Vec<_> = adjacent.iter().filter(|path| path.mount() == mount).collect();
                    if !adjacent.is_empty() {
                        payload["adjacent"] = json!(adjacent);
                    }
                    payload
                });
            }
        }
        self.announce_versions();
    }

    /// Tells of each version since the last call, whichever process made it.
    pub(super) fn announce_versions(&self) {
        let mut announced = self.listeners.announced.lock();
        let (Some((branch, last)), Ok(state)) = (announced.clone(), self.store.state()) else { return };
        let now = (state.checkout(MAIN).head.clone(), state.head(MAIN));
        if now.1 != last
            && let Ok(table) = self.mounts.table(&state)
        {
            let view = View::new(&self.store, state, MAIN, table);
            self.announce(&view, last, now.0 == branch).unwrap_or_else(|error| self.warn_once(&error));
        }
        *announced = Some(now);
    }

    fn announce(&self, view: &View, last: Option<Id>, is_same_branch: bool) -> Result<()> {
        let objects = &self.store.objects;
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
            let mut payload = json!(Version::of(version, &view.gate));
            payload["changes"] = json!(view.deltas(before, tree, None)?.iter().map(Change::from).collect::<Vec<_>>());
            self.host.emit("version", payload);
            before = tree;
        }
        Ok(())
    }

    /// Called with every view, so that a root which went or came back is told of at once.
    pub(super) fn notice_mounts(&self, gate: &Gate) {
        let mut known = self.listeners.mounts.lock();
        let mounts = gate.mounts().filter(|mount| !mount.is_scratch());
        let now: Vec<MountInfo> = mounts.map(|mount| MountInfo::of(gate, mount)).collect();
        if let Some(before) = known.as_ref().filter(|before| **before != now) {
            let before: BTreeMap<&str, &MountInfo> = before.iter().map(|info| (info.name.as_str(), info)).collect();
            now.iter()
                .filter(|info| before.get(info.name.as_str()) != Some(info))
                .for_each(|info| self.emit("mount", || json!(info)));
        }
        *known = Some(now);
        drop(known);
        self.watcher.follow(gate);
    }
}
