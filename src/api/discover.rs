//! Finds the default stores that have a mount on a folder, without opening any.

use serde::Serialize;

use super::config::default_stores;
use crate::disk;
use crate::path::{self, WorkPath};
use crate::store::{MAIN, Store};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    store: String,
    mount: String,
    /// The folder, as a workspace path.
    path: WorkPath,
    used_at: u64,
}

/// The innermost mount first, and then the store that was changed last.
pub fn stores_holding(folder: &str) -> Vec<Holder> {
    let (Ok(folder), Some(Ok(stores))) = (disk::real_path(folder), default_stores().map(std::fs::read_dir)) else {
        return Vec::new();
    };
    let mut holders = Vec::new();
    for store in stores.flatten().map(|entry| entry.path()) {
        let Some((state, used_at)) = Store::peek(&store) else { continue };
        for mount in state.registry.configured.iter().chain(&state.registry.added) {
            let root = state.checkout(MAIN).roots.get(&mount.name);
            holders.extend(root.and_then(|root| path::within(&folder, &root.anchor.real)).map(|rest| Holder {
                store: store.to_string_lossy().into_owned(),
                mount: mount.name.clone(),
                path: WorkPath::root(&mount.name).join(rest),
                used_at,
            }));
        }
    }
    holders.sort_by_key(|holder| (holder.path.depth(), std::cmp::Reverse(holder.used_at)));
    holders
}
