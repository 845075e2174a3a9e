//! What the journal holds of a fork, and where its parts lie on disk.

use serde::{Deserialize, Serialize};

use crate::boundary::{Gate, Incomplete};
use crate::disk;
use crate::path::WorkPath;
use crate::store::access::Access;

/// A user and a group, by number.
pub type Owner = (u32, u32);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ForkRecord {
    /// Holds a folder for each mount, and our own, whose names start with a dot.
    pub directory: String,
    pub mounts: Vec<String>,
    /// Folders and mounts that are links to the original.
    pub shared: Vec<WorkPath>,
    /// The folders whose originals had a git repository of their own.
    #[serde(default)]
    pub repositories: Vec<WorkPath>,
    /// By its disk's clock: later than every copy, and no later than any write since.
    pub made_at_ns: i64,
    #[serde(default)]
    pub is_complete: bool,
    /// The folders that were given a `.git`.
    #[serde(default)]
    pub with_git: Vec<WorkPath>,
    #[serde(default)]
    pub layers: Vec<Layer>,
    #[serde(default)]
    pub user: Option<ForkUser>,
    /// What could not be copied.
    #[serde(default)]
    pub incomplete: Vec<Incomplete>,
}

/// A folder of dependencies that is an overlay on the original's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    pub path: WorkPath,
    /// Of what was installed in the original.
    pub fingerprint: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ForkUser {
    pub owner: Owner,
    pub access: Access,
}

impl ForkRecord {
    /// For a mount or a workspace path, as the host is shown it.
    pub fn folder(&self, path: &str) -> String {
        disk::host_form(&format!("{}/{path}", self.directory)).into_owned()
    }

    /// Holds what was written to the overlays.
    pub fn layers_folder(&self) -> String {
        self.folder(".layers")
    }

    /// For a fork with a user, who cannot reach the workspace's scratch folders.
    pub fn scratch_folder(&self) -> String {
        self.folder(".scratch")
    }

    /// Where bubblewrap shows the objects of one of `with_git`, since the fork covers the original's path there.
    pub fn objects_folder(&self, index: usize) -> String {
        self.folder(&format!(".objects/{index}"))
    }

    pub fn shares(&self, path: &WorkPath) -> bool {
        self.shared.iter().any(|shared| path.is_within(shared))
    }
}

impl ForkUser {
    /// What the user may not write stays the host's.
    pub fn owns(&self, gate: &Gate, path: &WorkPath) -> bool {
        gate.find(path.mount()).is_some_and(|mount| mount.is_writable()) && self.access.allows(path)
    }

    /// The nearest mode with which the user can read a file of root's, and not write it.
    pub fn reading_mode(&self, mode: u32) -> u32 {
        let shift = if self.owner.1 == 0 { 3 } else { 6 };
        (mode & !(0o200 >> shift)) | ((mode & 0o500) >> shift)
    }
}
