//! The host's configuration, checked before anything is created.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use ts_rs::TS;

use crate::boundary::{Mount, MountConfig, absolute};
use crate::command::{CommandPolicy, Policy};
use crate::error::{Code, Error, Result};
use crate::mounts::{anchor, beside_host, check_distinct};
use crate::options::days;
use crate::path::quoted;
use crate::store::{self, Durability, Id, Settings, Store};
use crate::{arguments, disk};

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(export, optional_fields)]
pub struct WorkspaceConfig {
    /// The folders to expose. Left out beside an existing `store`: the mounts and rules that it was last opened with,
    /// and their `forkDirectory`, `maxStoreBytes` and `keepDays` unless those are given.
    mounts: Option<Vec<MountConfig>>,
    /// The folder of the history. Default: one in the user's state directory, chosen by the first mount's real path.
    store: Option<String>,
    /// Where forks are made. On the mounts' file system they can use reflinks. Default: beside the store.
    fork_directory: Option<String>,
    /// How many discarded forks' trees to keep for reuse while the workspace is open. Default 0.
    spare_forks: Option<usize>,
    /// How long a change waits for another process's change before it fails with `store_busy`. Default 30,000.
    lock_timeout_ms: Option<u64>,
    /// What a change survives once its promise has resolved: a killed process (default) or also a power cut.
    #[ts(inline)]
    durability: Option<Durability>,
    /// The history's disk budget, kept by dropping the oldest versions. Default 2 GiB.
    max_store_bytes: Option<u64>,
    /// Versions younger than this many days are kept whatever the budget. Default 7.
    keep_days: Option<f64>,
    /// What `exec` may run. Left out, no command runs.
    commands: Option<CommandPolicy>,
}

pub struct Config {
    /// None means the mounts that the store remembers.
    pub mounts: Option<Vec<Arc<Mount>>>,
    pub store: PathBuf,
    pub fork_directory: String,
    pub spare_forks: usize,
    pub scratch_directory: String,
    pub commands: Option<Policy>,
    pub settings: Settings,
    pub options: store::StoreOptions,
    /// Real paths of the store, and of the folders that hold the forks and the scratch folders.
    pub reserved: Vec<String>,
}

fn refuse(message: impl Into<String>) -> Error {
    Code::InvalidConfig.error(message)
}

impl Config {
    pub fn parse(json: &str, is_guest: bool) -> Result<Config> {
        let config: WorkspaceConfig = arguments::parse(json, Code::InvalidConfig)?;
        let checked = |mounts: Option<Vec<MountConfig>>| {
            mounts.map(|mounts| mounts.into_iter().map(|it| Mount::new(it).map(Arc::new)).collect()).transpose()
        };
        let mounts: Option<Vec<Arc<Mount>>> = checked(config.mounts)?;
        let store = match (&config.store, mounts.iter().flatten().next()) {
            (Some(store), _) => real_folder("store", store)?,
            (None, Some(first)) => default_store(first)?,
            (None, None) => {
                return Err(refuse("Give `mounts` with at least one mount, or the `store` of an earlier workspace."));
            }
        };
        let inherits = is_guest || mounts.is_none();
        let known = inherits.then(|| Store::peek(Path::new(&store))).flatten();
        let registry = known.map(|(state, _)| state.registry.clone()).unwrap_or_default();
        let beside =
            |mounts: Vec<Arc<Mount>>| mounts.iter().map(|it| beside_host(&registry, it.config.clone())).collect();
        let mounts = if is_guest { checked(mounts.map(beside))? } else { mounts };
        let listed = mounts.as_deref().unwrap_or_default();
        if let Some((_, twice)) =
            listed.iter().enumerate().find(|(at, mount)| listed[..*at].iter().any(|other| other.name() == mount.name()))
        {
            return Err(twice.refuse("two mounts have this name. Give each its own.".into()));
        }
        let remembered = registry.settings;
        let settings = Settings {
            fork_directory: config
                .fork_directory
                .map(|path| real_folder("forkDirectory", &path))
                .transpose()?
                .or(remembered.fork_directory),
            max_store_bytes: config.max_store_bytes.or(remembered.max_store_bytes),
            keep_days: config.keep_days.or(remembered.keep_days),
        };
        let forks = settings.fork_directory.clone().unwrap_or_else(|| format!("{store}-forks"));
        let scratch_directory = format!("{store}-labs");
        let commands = config.commands.map(Policy::new).transpose()?;
        let reserved = vec![store.clone(), forks.clone(), scratch_directory.clone()];
        if !Store::exists(Path::new(&store)) {
            if mounts.is_none() {
                return Err(refuse(format!(
                    "There is no store at {} to take the mounts from. Give `mounts`.",
                    quoted(&store)
                )));
            }
            let anchors = listed.iter().map(|mount| Ok((mount.clone(), anchor(mount)?))).collect::<Result<Vec<_>>>()?;
            check_distinct(&anchors, &reserved)?;
        }
        let options = store::StoreOptions {
            lock_timeout: Duration::from_millis(config.lock_timeout_ms.unwrap_or(30_000)),
            durability: config.durability.unwrap_or_default(),
            budget: store::Budget {
                max_bytes: settings.max_store_bytes.unwrap_or(2 << 30),
                keep_days: days(settings.keep_days.unwrap_or(7.0), Code::InvalidConfig)?,
            },
        };
        Ok(Config {
            mounts,
            store: store.into(),
            fork_directory: forks,
            spare_forks: config.spare_forks.unwrap_or(0),
            scratch_directory,
            commands,
            settings,
            options,
            reserved,
        })
    }
}

fn real_folder(key: &str, path: &str) -> Result<String> {
    let absolute = absolute(path).ok_or_else(|| refuse(format!("`{key}` must name a folder.")))?;
    Ok(disk::real_path_so_far(&absolute))
}

pub fn default_stores() -> Option<PathBuf> {
    Some(disk::state_directory()?.join("mountkeep").join("stores"))
}

/// The store's name is the folder's name, for people to recognise, and a hash of its real path, to make it unique.
fn default_store(first: &Mount) -> Result<String> {
    let stores =
        default_stores().ok_or_else(|| refuse("This user has no home folder for the default store. Give `store`."))?;
    let real = disk::real_path_so_far(&first.config.path);
    let name = Path::new(&real).file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || "_-".contains(*c)).take(40).collect();
    let hash = Id::of_blob(real.as_bytes())?.to_string();
    real_folder("store", &stores.join(format!("{name}-{}", &hash[..16])).to_string_lossy())
}
