//! Opening a directory by a path of several names, through no link.

use std::io;
use std::sync::LazyLock;

use serde::Serialize;

use super::{Dir, native, split_path};

/// How a path of several names is opened without leaving the folder that it starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Resolver {
    /// `openat2`, in one call.
    Kernel,
    /// One name at a time.
    Handles,
}

impl Resolver {
    pub fn best() -> Resolver {
        static BEST: LazyLock<Resolver> = LazyLock::new(|| {
            let forced = std::env::var_os("MOUNTKEEP_RESOLVER").is_some_and(|name| name == "handles");
            if !forced && native::kernel_resolves() { Resolver::Kernel } else { Resolver::Handles }
        });
        *BEST
    }
}

impl Dir {
    /// Opens an absolute path that has no link in it.
    pub fn open_real(path: &str) -> io::Result<Dir> {
        #[cfg(target_os = "linux")]
        if Resolver::best() == Resolver::Kernel
            && let Some(dir) = native::open_absolute(path)
        {
            return Ok(dir);
        }
        let (top, names) = split_path(path);
        Dir::open_top(top.ok_or(io::ErrorKind::InvalidInput)?)?.open_beneath(&names.join("/"))
    }

    /// Opens a directory any number of names down, through no link.
    pub fn open_beneath(&self, path: &str) -> io::Result<Dir> {
        self.open_beneath_with(Resolver::best(), path)
    }

    pub(super) fn open_beneath_with(&self, resolver: Resolver, path: &str) -> io::Result<Dir> {
        if path.is_empty() {
            return Ok(self.clone());
        }
        if path.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        if resolver == Resolver::Kernel
            && let Some(dir) = native::open_by_kernel(self, path)?
        {
            return Ok(dir);
        }
        path.split('/').try_fold(self.clone(), |dir, name| dir.open_child(name))
    }
}
