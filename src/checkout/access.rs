//! What a run may change.

use super::view::View;
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::Access;

/// The run that a transaction works for.
#[derive(Clone, Debug)]
pub struct OpenRun {
    pub id: String,
    pub number: u64,
    pub access: Access,
}

impl View<'_> {
    pub fn refuse_protected(&self, path: &WorkPath, kind: Kind) -> Result<()> {
        if self.gate.mount(path.mount())?.protects(path, kind) {
            let why = "is protected, so it can be read but not changed. Ask a person to make the change.";
            return Err(path.error(Code::ReadOnly, why));
        }
        Ok(())
    }

    /// Refuses a path that its mount or the run may not change.
    pub fn authorize(&self, path: &WorkPath, run: Option<&OpenRun>) -> Result<()> {
        if !self.gate.mount(path.mount())?.is_writable() {
            return Err(path.error(
                Code::ReadOnly,
                "is in a read-only mount, so it can be read but not changed. Work in a writable one.",
            ));
        }
        if self.record().fork.as_ref().is_some_and(|fork| fork.shares(path)) {
            return Err(path
                .error(Code::ReadOnly, "is in a folder that this fork shares with the workspace, and can only read."));
        }
        match run.filter(|run| !run.access.allows(path)).and_then(|run| run.access.0.as_deref()) {
            None => Ok(()),
            Some([]) => Err(path.error(Code::ReadOnly, "cannot be changed: this run is read-only.")),
            Some(dirs) => {
                let dirs: Vec<String> = dirs.iter().map(|dir| quoted(dir.as_str())).collect();
                Err(path.error(
                    Code::ReadOnly,
                    &format!("cannot be changed: this run may write only in {}.", dirs.join(", ")),
                ))
            }
        }
    }
}
