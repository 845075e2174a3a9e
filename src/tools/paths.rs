//! Respells the paths in a tool's input, so that the tool and the methods behind it see only the one spelling.

use serde_json::{Map, Value};

use crate::checkout::{Change, ChangeKind, View};
use crate::path::{WorkPath, quoted};

/// The keys of a tool's input that say where it works.
#[derive(Clone, Copy)]
pub struct Keys {
    pub paths: &'static [&'static str],
    /// A pattern that is relative to `path`.
    pub glob: Option<&'static str>,
}

impl Keys {
    pub const fn paths(paths: &'static [&'static str]) -> Keys {
        Keys { paths, glob: None }
    }

    pub const fn with_glob(glob: &'static str) -> Keys {
        Keys { paths: &["path"], glob: Some(glob) }
    }
}

pub fn respell(input: &mut Map<String, Value>, keys: Keys, view: &View) {
    if let Some(key) = keys.glob
        && let Some(pattern) = input.get(key).and_then(|pattern| view.gate.beneath_mount(pattern.as_str()?))
    {
        input.insert(key.to_owned(), pattern.into());
        input.shift_remove("path");
    }
    let places = paths_in(input, keys.paths);
    let given: Vec<&str> = places.iter().map(|place| place.as_str()).collect();
    let meant = view.gate.interpret(&given, view);
    places.into_iter().zip(meant).for_each(|(place, meant)| *place = meant);
    keys.glob.inspect(|key| _ = drop_repeated_folder(input, key, view));
}

/// A model is told to start every path with its mount, and does so in a pattern that is relative to `path` too.
fn drop_repeated_folder(input: &mut Map<String, Value>, key: &str, view: &View) -> Option<()> {
    let folder = input.get("path")?.as_str()?.trim_end_matches('/');
    let rest = input.get(key)?.as_str()?.strip_prefix(folder)?.strip_prefix('/')?;
    let rest = (!exists(view, &format!("{folder}/{folder}"))).then(|| format!("./{rest}"))?;
    input.insert(key.to_owned(), rest.into()).map(drop)
}

fn exists(view: &View, path: &str) -> bool {
    view.locate_scope(path, false).is_ok_and(|place| place.exists())
}

/// Whether the mount holds a folder of its own name, as `app/app`. A path from git then looks like one of ours.
pub fn has_namesake(view: &View, mount: &str) -> bool {
    view.locate_scope(&format!("{mount}/{mount}"), false).is_ok_and(|place| place.is_dir())
}

/// For a change that would have made sense in that folder too.
pub fn namesake_note(view: &View, changes: &[Change]) -> Option<String> {
    const MOST_CHECKED: usize = 20;
    let is_in_doubt = |change: &&Change| {
        let mount = change.path.mount();
        let deeper = WorkPath::root(mount).join(change.path.as_str());
        let sign = if change.kind == ChangeKind::Created { deeper.parent() } else { Some(deeper) };
        change.path.rel().segments().next() != Some(mount) && sign.is_some_and(|path| exists(view, path.as_str()))
    };
    let path = &changes.iter().take(MOST_CHECKED).find(is_in_doubt)?.path;
    let mount = path.mount();
    let deeper = quoted(&format!("{mount}/{path}"));
    Some(format!("The first \"{mount}\" was taken as the mount. The project's own folder {mount}/ is as in {deeper}."))
}

/// Those of the input itself, and of each object in its lists.
fn paths_in<'a>(fields: &'a mut Map<String, Value>, keys: &[&str]) -> Vec<&'a mut String> {
    let mut paths = Vec::new();
    for (key, value) in fields {
        match value {
            Value::String(path) if !path.is_empty() && keys.contains(&key.as_str()) => paths.push(path),
            Value::Array(items) => {
                paths.extend(items.iter_mut().filter_map(Value::as_object_mut).flat_map(|item| paths_in(item, keys)));
            }
            _ => {}
        }
    }
    paths
}
