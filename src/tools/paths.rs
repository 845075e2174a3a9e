//! Respells the paths in a tool's input, so that the tool and the methods behind it see only the one spelling.

use serde_json::{Map, Value};

use crate::sync::View;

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
