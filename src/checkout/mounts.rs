//! The mounts of the workspace itself: those that the host configured, and those that the store remembers being added.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use ts_rs::TS;

use crate::boundary::{Anchor, Gate, IncludeEntry, Mode, Mount, MountConfig, RootState, Table};
use crate::error::Result;
use crate::store::{MAIN, Registry, State};

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[ts(export, optional_fields)]
pub struct MountInfo {
    pub name: String,
    pub path: String,
    #[ts(inline)]
    pub mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(inline)]
    pub include: Option<Vec<IncludeEntry>>,
    /// The root is gone, now leads elsewhere or is no directory: calls get `mount_unavailable` until it is back.
    #[ts(inline)]
    pub state: RootState,
    /// From `getMounts({ rules: true })`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<MountRules>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct MountRules {
    pub exclude: Vec<String>,
    pub protect: Vec<String>,
    pub ignore: Vec<String>,
    pub keeps_drafts: bool,
    /// It is in the host's `mounts`, so `removeMount` refuses it.
    pub is_configured: bool,
}

pub struct Mounts {
    pub configured: Vec<Arc<Mount>>,
    pub reserved: Vec<String>,
    /// Compiling rules is slow, so the table is kept for as long as what it was made from.
    cached: Mutex<Option<(Registry, Arc<Table>)>>,
}

impl MountInfo {
    pub fn of(gate: &Gate, mount: &Mount) -> MountInfo {
        let MountConfig { name, path, label, .. } = mount.config.clone();
        MountInfo {
            state: gate.state(&name),
            name,
            path,
            label,
            mode: mount.mode(),
            include: mount.include.clone(),
            rules: None,
        }
    }

    pub fn all(gate: &Gate) -> Vec<MountInfo> {
        gate.mounts().map(|mount| MountInfo::of(gate, mount)).collect()
    }
}

impl Mounts {
    pub fn new(configured: Vec<Arc<Mount>>, reserved: Vec<String>) -> Mounts {
        Mounts { configured, reserved, cached: Mutex::default() }
    }

    pub fn remembered(state: &State) -> Result<Vec<Arc<Mount>>> {
        state.registry.configured.iter().map(|config| Mount::new(config.clone()).map(Arc::new)).collect()
    }

    pub fn is_configured(&self, name: &str) -> bool {
        self.configured.iter().any(|mount| mount.name() == name)
    }

    pub fn table(&self, state: &State) -> Result<Arc<Table>> {
        let registry = &state.registry;
        let roots = &state.checkout(MAIN).roots;
        let anchor_of = |name: &str| roots.get(name).map(|record| &record.anchor);
        let mut cached = self.cached.lock();
        if let Some((known, table)) = &*cached
            && known == registry
            && table.mounts.iter().all(|(mount, anchor)| anchor_of(mount.name()) == Some(anchor))
            && self.configured.iter().all(|mount| table.mounts.iter().any(|(listed, _)| listed.name() == mount.name()))
        {
            return Ok(table.clone());
        }
        let compiled =
            cached.iter().flat_map(|(_, table)| &table.mounts).map(|(mount, _)| mount).chain(&self.configured);
        let mut mounts: Vec<(Arc<Mount>, Anchor)> = Vec::new();
        for config in self.configured.iter().map(|mount| &mount.config).chain(&registry.added) {
            // A configured mount outranks an added one of its name or on its folder.
            let Some(anchor) = anchor_of(&config.name).filter(|anchor| anchor.configured == config.path) else {
                continue;
            };
            if mounts.iter().any(|(mount, other)| mount.name() == config.name || other.real == anchor.real) {
                continue;
            }
            let config = MountConfig {
                label: registry.labels.get(&config.name).or(config.label.as_ref()).cloned(),
                ..config.clone()
            };
            let mount = compiled.clone().find(|mount| mount.config == config).cloned();
            mounts.push((mount.map_or_else(|| Mount::new(config).map(Arc::new), Ok)?, anchor.clone()));
        }
        mounts.sort_by_key(|(mount, _)| {
            registry.order.iter().position(|name| name == mount.name()).unwrap_or(usize::MAX)
        });
        let table = Arc::new(Table { mounts, reserved: self.reserved.clone(), places: Vec::new() });
        *cached = Some((registry.clone(), table.clone()));
        Ok(table)
    }
}
