//! Texts that the host serves at a path. They are never stored or written.

use crate::checkout::{Context, View};
use crate::error::{Code, Result};
use crate::path::WorkPath;

/// The generated file that a path names, if any.
pub fn generated(cx: &Context, view: &View, given: &str) -> Option<WorkPath> {
    let generated = cx.checkout.shared.generated.read();
    (!generated.is_empty()).then(|| view.gate.parse(given).ok().filter(|path| generated.contains(path)))?
}

pub fn register_generated(cx: &Context, given: &str) -> Result<WorkPath> {
    let view = cx.view()?;
    let path = view.gate.parse(given)?;
    match view.gate.judge_by_name(given, |_| false) {
        _ if path.is_root() => return Err(path.error(Code::Directory, "is a mount's root. Name a file in it.")),
        Err(error) if error.code != Code::OutsideInclude => return Err(error),
        _ => cx.checkout.shared.generated.write().insert(path.clone()),
    };
    Ok(path)
}

pub fn unregister_generated(cx: &Context, path: &str) {
    cx.checkout.shared.generated.write().remove(path);
}
