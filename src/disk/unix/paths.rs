//! How absolute paths are spelled, and where the user's state lives.

use std::borrow::Cow;
pub use std::fs::canonicalize;
use std::path::PathBuf;

use crate::disk::native;

/// The form in which absolute paths are compared, with `/` between names.
pub fn slashed(path: &str) -> Cow<'_, str> {
    path.into()
}

/// The form in which the host and other programs are given a path.
pub fn host_form(path: &str) -> Cow<'_, str> {
    path.into()
}

/// The top that an absolute path starts from, and the names that follow. `..` stays a name.
pub fn split_path(path: &str) -> (Option<&str>, Vec<&str>) {
    (path.starts_with('/').then_some("/"), path.split('/').filter(|name| !matches!(*name, "" | ".")).collect())
}

pub fn state_directory() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(std::env::home_dir()?.join(native::STATE_IN_HOME)))
}
