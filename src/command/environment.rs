//! The variables that a command starts with. The host's others, such as its API keys, stay behind.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use crate::error::{Code, Result};
use crate::path::quoted;

const PASSED: &[&str] = &["PATH", "HOME", "USER", "LANG", "TZ", "TERM"];
/// Without these, few programs start on Windows.
const PASSED_ON_WINDOWS: &[&str] = &["SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE"];
const TEMPORARY: &[&str] = if cfg!(windows) { &["TMPDIR", "TEMP", "TMP"] } else { &["TMPDIR"] };

/// `given` is the caller's `env`, which outranks the rest.
pub fn environment(
    host: impl Iterator<Item = (OsString, OsString)>,
    pass: &[String],
    given: &BTreeMap<String, String>,
    (scratch, cwd): (&Path, &Path),
) -> Result<BTreeMap<OsString, OsString>> {
    if let Some((name, _)) = given.iter().find(|(name, value)| !is_name(name) || value.contains('\0')) {
        let message = format!("`env` cannot set {}: a name has no \"=\", and nothing has a NUL.", quoted(name));
        return Err(Code::InvalidArgument.error(message));
    }
    let is_passed = |name: &str| {
        name.starts_with("LC_")
            || PASSED.contains(&name)
            || (cfg!(windows) && PASSED_ON_WINDOWS.contains(&name))
            || pass.iter().any(|passed| key(passed) == name)
    };
    let host = host.filter_map(|(name, value)| Some((key(name.to_str()?), value))).filter(|(name, _)| is_passed(name));
    let places = TEMPORARY.iter().map(|name| (*name, scratch)).chain([("PWD", cwd)]);
    let all = host
        .chain(places.map(|(name, path)| (key(name), path.into())))
        .chain(given.iter().map(|(name, value)| (key(name), value.into())));
    Ok(all.map(|(name, value)| (name.into(), value)).collect())
}

/// The host's home is closed to another user, and git distrusts the folders of a fork that they can only read.
pub fn for_other_user(id: u32, scratch: &Path) -> [(String, String); 5] {
    let variables = [
        ("HOME", &*scratch.to_string_lossy()),
        ("USER", &id.to_string()),
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("GIT_CONFIG_VALUE_0", "*"),
    ];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned()))
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '\0'])
}

fn key(name: &str) -> String {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.to_owned() }
}
