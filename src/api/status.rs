//! `status`: how far apart the workspace and the disk are.

use serde::Serialize;
use ts_rs::TS;

use crate::checkout::{Change, Conflict, Context, MountInfo};
use crate::error::Result;
use crate::path::WorkPath;
use crate::runs::RunSummary;
use crate::runs::last_run;
use crate::store::BRANCHES;

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct Status {
    pub branch: String,
    #[ts(inline)]
    pub mounts: Vec<MountStatus>,
    pub store_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<RunSummary>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MountStatus {
    #[serde(flatten)]
    pub info: MountInfo,
    pub file_count: usize,
    pub drafts: Vec<Change>,
    pub conflicts: Vec<Conflict>,
    pub watching: bool,
}

pub fn status(cx: &Context) -> Result<Status> {
    let view = cx.view()?;
    let tree = view.tree()?;
    let mut mounts = Vec::new();
    for info in MountInfo::all(&view.gate) {
        let root = WorkPath::root(&info.name);
        let mut drafts = Vec::new();
        let mut conflicts = Vec::new();
        for (path, draft) in view.drafts_within(&root) {
            match view.conflict(&path, &draft, &cx.task)? {
                Some(conflict) => conflicts.push(conflict),
                None => drafts.push(Change::between(&path, draft.base, draft.work)),
            }
        }
        let file_count = tree.files(&root)?.iter().filter(|(path, _)| view.gate.tracks(path)).count();
        mounts.push(MountStatus {
            watching: cx.checkout.main_watcher().is_watching(&info.name),
            info,
            file_count,
            drafts,
            conflicts,
        });
    }
    let head = &view.record().head;
    let branch = head.strip_prefix(BRANCHES).map_or_else(|| format!("fork {}", view.checkout_name), str::to_owned);
    Ok(Status { branch, mounts, store_bytes: view.store.objects.size(), last_run: last_run(&view)? })
}
