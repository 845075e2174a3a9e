//! Reads arguments from JSON. A wrong type or an unknown key is refused with advice.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{Code, Result};
use crate::path::quoted;

pub fn parse<T: DeserializeOwned>(json: &str, code: Code) -> Result<T> {
    serde_json::from_str(json).or_else(|_| {
        let value =
            serde_json::from_str(json).map_err(|error| code.error(format!("The arguments are not JSON: {error}.")))?;
        from_value(value, code)
    })
}

pub fn from_value<T: DeserializeOwned>(value: Value, code: Code) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let place = error.path().to_string();
        let problem = error.inner().to_string();
        let names: Vec<&str> = problem.split('`').skip(1).step_by(2).collect();
        code.error(match &names[..] {
            [given, known @ ..] if problem.starts_with("unknown field") => unknown_key(&place, given, known),
            [name] if problem.starts_with("missing field") && place == "." => format!("`{name}` is required."),
            _ if place == "." => format!("The argument is wrong: {}.", plainly(&problem)),
            _ => format!("`{place}` is wrong: {}.", plainly(&problem)),
        })
    })
}

/// Reads one argument, under its name.
pub fn parse_argument<T: DeserializeOwned>(name: &str, json: &str) -> Result<T> {
    let named: BTreeMap<String, T> = parse(&format!("{{\"{name}\":{json}}}"), Code::InvalidArgument)?;
    named.into_values().next().ok_or_else(|| Code::InvalidArgument.error(format!("`{name}` is required.")))
}

/// Checks the keys itself: with `#[serde(flatten)]`, serde can neither refuse an unknown key nor name a wrong one.
pub fn parse_options<T: DeserializeOwned + JsonSchema + 'static>(json: &str) -> Result<T> {
    let given: Map<String, Value> = parse(json, Code::InvalidArgument)?;
    let known = keys_of::<T>();
    if let Some(key) = given.keys().find(|key| !known.contains(key)) {
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        return Err(Code::InvalidArgument.error(unknown_key(key, key, &known)));
    }
    T::deserialize(&given).map_err(|error| {
        let fails_alone = |(key, value): &(&String, &Value)| T::deserialize(json!({ *key: value })).is_err();
        let key = given.iter().find(fails_alone).map_or("options", |(key, _)| key);
        Code::InvalidArgument.error(format!("`{key}` is wrong: {}.", plainly(&error.to_string())))
    })
}

fn keys_of<T: JsonSchema + 'static>() -> Arc<[String]> {
    static KNOWN: Mutex<BTreeMap<TypeId, Arc<[String]>>> = Mutex::new(BTreeMap::new());
    let from_schema = || {
        let schema = schemars::schema_for!(T);
        schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys).cloned().collect()
    };
    KNOWN.lock().entry(TypeId::of::<T>()).or_insert_with(from_schema).clone()
}

fn unknown_key(place: &str, given: &str, known: &[&str]) -> String {
    let place = quoted(place);
    let all = known.join(", ");
    match nearest(given, known.iter().copied()) {
        Some(nearest) => format!("{place} is no known key. The nearest is `{nearest}`; all are: {all}."),
        None if known.is_empty() => format!("{place} is no known key, and this call takes none."),
        None => format!("{place} is no known key. All are: {all}."),
    }
}

/// The name that `given` is probably a typo for, if any is close enough.
pub fn nearest<'a>(given: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let start: String = given.chars().take(64).flat_map(char::to_lowercase).collect();
    let likeness = names.map(|name| (strsim::jaro_winkler(&name.to_lowercase(), &start), name));
    likeness.filter(|(likeness, _)| *likeness > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Puts serde's message in JavaScript's terms, and shortens a long value in it.
fn plainly(problem: &str) -> String {
    let problem = ["usize", "u64", "u32"].iter().fold(problem.to_owned(), |text, rust| {
        text.replace(&format!("expected {rust}"), "expected a whole number from 0")
    });
    let problem = problem.replace("expected f64", "expected a number").replace("sequence", "list");
    let problem = problem
        .split_once("expected struct")
        .map_or(problem.clone(), |(start, _)| format!("{start}expected an object"));
    match problem.rsplit_once(", expected").filter(|(found, _)| found.len() > 200) {
        Some((_, expected)) => format!("expected{expected}"),
        None => problem,
    }
}
