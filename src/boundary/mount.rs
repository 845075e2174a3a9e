//! One mount as the host configured it, checked and with its rules compiled.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::repository::Repositories;
use super::root::Anchor;
use super::rules::{IncludeEntry, Rules};
use crate::disk::{Dir, Kind};
use crate::error::{Code, Error, Result};
use crate::path::{WorkPath, quoted};

const DEFAULT_MAX_FILE_SIZE: u64 = 10 << 20;
const DEFAULT_DEBOUNCE_MS: u64 = 300;
/// A mount's settings are stored, and read at each open.
const LONGEST_CONFIG: usize = 1 << 20;
const LONGEST_ENTRY: usize = 64 << 10;
const LONGEST_LABEL: usize = 4 << 10;
/// The name under which a run reaches its own scratch folder.
pub const SCRATCH: &str = "_scratch";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(export, optional_fields)]
pub struct MountConfig {
    /// The first segment of the mount's paths: letters, digits, `_`, `-` and `.`, with no leading dot.
    pub name: String,
    /// The folder on disk. It must exist when the mount is first opened.
    pub path: String,
    /// Default 'read-write'.
    #[ts(inline)]
    pub mode: Option<Mode>,
    /// The only files that the mount holds; any other is `outside_include`.
    /// - `'a.json'`: a file of that name, at any depth
    /// - `'*.md'`: a file whose name ends so, at any depth
    /// - `'docs/**'`: all beneath that folder, from the root
    /// - `{ glob: 'src/*.ts' }`: what the glob matches, from the root
    #[ts(as = "Option<Vec<IncludeEntry>>", inline)]
    pub include: Option<Vec<Value>>,
    /// Files that the mount never holds, such as secrets, in gitignore syntax. It outranks `include` and matches in any
    /// letter case. It removes nothing that history already holds.
    pub exclude: Option<Vec<String>>,
    /// Files that tools and commands may read and never change (`read_only`), in gitignore syntax. It is for those that
    /// run later outside any sandbox, such as `.mcp.json` or `.husky/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protect: Option<Vec<String>>,
    /// What scans and searches pass over, in gitignore syntax. This is no boundary: naming such a file reaches it.
    pub ignore: Option<Vec<String>>,
    /// Also passes over what git does: the repository's .gitignore files and `info/exclude`, but no file that it tracks.
    /// Default: true, unless there is an `include`.
    pub gitignore: Option<bool>,
    /// Follows links that land on something this mount holds. One that leaves it is still refused. Default false.
    pub follow_symlinks: Option<bool>,
    /// When changes on disk enter history without a `sync`: as they happen (default), after each tool call, or never.
    /// Reads see the live disk in every mode.
    #[ts(inline)]
    pub watch: Option<Watch>,
    /// How long the watcher lets events settle before a pass. Default 300.
    pub watch_debounce_ms: Option<u64>,
    /// True (default): a change is on disk when its promise resolves. False: it is a draft until `materialize`.
    pub auto_materialize: Option<bool>,
    /// False: changes go to disk alone, so nothing is stored and nothing can be undone. Default true.
    pub history: Option<bool>,
    /// The largest file, in bytes, that history takes or a write may make. Default 10 MiB.
    pub max_file_size: Option<u64>,
    /// A name for people.
    pub label: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    ReadWrite,
    ReadOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Watch {
    #[default]
    Always,
    OnAgentAction,
    Never,
}

pub struct Mount {
    pub config: MountConfig,
    pub include: Option<Vec<IncludeEntry>>,
    pub rules: Rules,
    pub repositories: Arc<Repositories>,
    /// Only in a fork.
    pub original: Option<Original>,
}

impl Mount {
    /// Checks all that can be checked without the disk.
    pub fn new(mut config: MountConfig) -> Result<Mount> {
        let name = config.name.clone();
        let refuse = |why: String| refusal(&name, why);
        let is_name_char = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if !name.chars().all(is_name_char) || name.starts_with('.') || !(1..=255).contains(&name.len()) {
            return Err(refuse("a name takes letters, digits, \"_\", \"-\" and \".\", with no leading dot.".into()));
        }
        if name == SCRATCH {
            return Err(refuse("that name is taken by a run's scratch folder. Choose another.".into()));
        }
        if config.history == Some(false) && config.auto_materialize == Some(false) {
            return Err(refuse(
                "drafts are kept in history. Drop `history: false` or `autoMaterialize: false`.".into(),
            ));
        }
        if config.max_file_size == Some(0) {
            return Err(refuse("`maxFileSize` must be at least 1 byte.".into()));
        }
        let globs = [&config.exclude, &config.protect, &config.ignore].into_iter().flatten().flatten().map(String::len);
        let included = config.include.iter().flatten().map(|entry| entry.to_string().len());
        if globs.chain(included).chain([config.path.len()]).any(|length| length > LONGEST_ENTRY) {
            return Err(refuse(format!("its `path` or one of its rules is longer than {LONGEST_ENTRY} bytes.")));
        }
        if config.label.as_ref().is_some_and(|label| label.len() > LONGEST_LABEL) {
            return Err(refuse(format!("`label` is longer than {LONGEST_LABEL} bytes. Shorten it.")));
        }
        if serde_json::to_vec(&config).is_ok_and(|json| json.len() > LONGEST_CONFIG) {
            return Err(refuse("its settings take more than 1 MiB. Name folders or globs, not each file.".into()));
        }
        config.path = absolute(&config.path).ok_or_else(|| refuse("`path` must name a folder.".into()))?;
        let entries = config.include.as_ref().map(|entries| entries.iter().map(IncludeEntry::from_json).collect());
        let include: Option<Vec<_>> = entries.transpose().map_err(refuse)?;
        let exclude = config.exclude.as_deref();
        let ignore = config.ignore.as_deref();
        let rules = Rules::new(include.as_deref(), exclude.unwrap_or_default(), ignore.unwrap_or_default());
        let rules = rules.and_then(|rules| rules.protecting(config.protect.as_deref().unwrap_or_default()));
        Ok(Mount { rules: rules.map_err(refuse)?, include, config, repositories: Arc::default(), original: None })
    }

    /// With no rules and no history, under any name.
    pub(super) fn bare(name: &str, path: &str) -> Result<Mount> {
        let config = MountConfig { name: "bare".into(), path: path.into(), history: Some(false), ..Default::default() };
        let mut mount = Mount::new(config)?;
        mount.config.name = name.into();
        Ok(mount)
    }

    /// A run's scratch folder.
    pub fn scratch(path: &str) -> Result<Mount> {
        let mut mount = Mount::bare(SCRATCH, path)?;
        mount.config.label = Some("your commands' $TMPDIR".into());
        Ok(mount)
    }

    pub fn is_scratch(&self) -> bool {
        self.name() == SCRATCH
    }

    pub fn refuse(&self, why: String) -> Error {
        refusal(self.name(), why)
    }

    pub fn name(&self) -> &str {
        &self.config.name
    }

    /// The include as the host wrote it.
    pub fn include_text(&self) -> Option<String> {
        Some(self.include.as_ref()?.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }

    pub fn mode(&self) -> Mode {
        self.config.mode.unwrap_or_default()
    }

    pub fn is_writable(&self) -> bool {
        self.mode() == Mode::ReadWrite
    }

    pub fn protects(&self, path: &WorkPath, kind: Kind) -> bool {
        self.rules.has_protect()
            && match kind {
                Kind::Link => self.rules.protects_link(&path.rel()),
                kind => self.rules.protects(&path.rel(), kind == Kind::Dir),
            }
    }

    pub fn has_history(&self) -> bool {
        self.config.history != Some(false)
    }

    /// Whether history may be ahead of the disk here.
    pub fn may_differ(&self) -> bool {
        self.has_history() && self.is_writable()
    }

    pub fn keeps_drafts(&self) -> bool {
        self.may_differ() && self.config.auto_materialize == Some(false)
    }

    pub fn follows_links(&self) -> bool {
        self.config.follow_symlinks == Some(true)
    }

    pub fn uses_gitignore(&self) -> bool {
        self.config.gitignore.unwrap_or(self.include.is_none())
    }

    pub fn max_file_size(&self) -> u64 {
        self.config.max_file_size.unwrap_or(DEFAULT_MAX_FILE_SIZE)
    }

    pub fn watch(&self) -> Watch {
        if self.has_history() { self.config.watch.unwrap_or_default() } else { Watch::Never }
    }

    pub fn debounce(&self) -> std::time::Duration {
        std::time::Duration::from_millis(self.config.watch_debounce_ms.unwrap_or(DEFAULT_DEBOUNCE_MS).min(86_400_000))
    }
}

fn refusal(name: &str, why: String) -> Error {
    Code::InvalidConfig.error(format!("Mount {}: {why}", quoted(name))).in_mount(name)
}

/// Against the current folder, with `.` and `..` resolved by spelling, as Node's `path.resolve` does.
pub fn absolute(path: &str) -> Option<String> {
    if path.contains('\0') {
        return None;
    }
    let mut resolved = std::path::PathBuf::new();
    for part in std::path::absolute(path).ok()?.components() {
        if part == std::path::Component::ParentDir { _ = resolved.pop() } else { resolved.push(part) }
    }
    resolved.into_os_string().into_string().ok()
}

/// What a fork's mount is a copy of. A copy passes over what its original does.
pub struct Original {
    pub root: Anchor,
    /// The folders that had a repository of their own.
    pub repositories: Vec<WorkPath>,
    pub overlays: Overlays,
}

/// Whether parts of a fork's mount are overlays on the original.
pub enum Overlays {
    None,
    /// The top of the mount table that shows them.
    Beneath(Dir),
    /// Without them the fork's files there would look deleted, so the mount is unavailable.
    Unmounted,
}

impl Mount {
    /// `has_dot_git` is asked only where it matters.
    pub fn may_start_repository(&self, folder: &WorkPath, has_dot_git: impl FnOnce() -> bool) -> bool {
        self.uses_gitignore() && (folder.is_root() || self.original_of(folder).is_some() || has_dot_git())
    }

    pub(super) fn original_of(&self, folder: &WorkPath) -> Option<&Original> {
        self.original.as_ref().filter(|original| folder.is_root() || original.repositories.contains(folder))
    }
}
