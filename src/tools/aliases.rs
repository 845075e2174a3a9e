//! The names that other agents' tools give to the same arguments, and which models have learnt.

use serde_json::{Map, Value};

/// Each key of ours with its other names, in lower case and without `_` or `-`.
const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["filepath", "file", "filename", "targetfile", "absolutepath", "dirpath", "directory", "dir"]),
    ("content", &["contents", "text", "filetext"]),
    ("oldString", &["oldstr", "oldtext"]),
    ("newString", &["newstr", "newtext"]),
    ("patch", &["input", "diff", "patchtext"]),
    ("from", &["source", "src", "oldpath"]),
    ("to", &["destination", "dest", "newpath"]),
    ("offset", &["startline"]),
    ("limit", &["headlimit", "maxresults"]),
    ("pattern", &["query", "regex", "globpattern"]),
    ("glob", &["include", "includepattern", "filepattern"]),
    ("ignoreCase", &["i", "caseinsensitive"]),
    ("contextBefore", &["b"]),
    ("contextAfter", &["a"]),
    ("command", &["cmd"]),
    ("cwd", &["workdir", "workingdirectory", "dirpath", "directory"]),
    ("background", &["runinbackground", "isbackground"]),
    ("id", &["jobid"]),
];

/// Arguments that ask for nothing: words for a person, and line numbers, which are always shown.
const REMARKS: &[&str] = &["description", "explanation", "n"];

fn plain(key: &str) -> String {
    key.replace(['_', '-'], "").to_ascii_lowercase()
}

/// The key of `schema` that `given` stands for.
pub fn key_meant_by<'a>(given: &str, schema: &'a Value) -> Option<&'a str> {
    let given = plain(given);
    let is_alias_of = |key: &str| ALIASES.iter().any(|(ours, others)| *ours == key && others.contains(&&*given));
    let mut keys = schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    keys.find(|key| plain(key) == given || is_alias_of(key))
}

pub fn is_remark(given: &str) -> bool {
    REMARKS.contains(&&*plain(given))
}

/// Puts in our terms the arguments that differ in more than their name.
pub fn restate(fields: &mut Map<String, Value>, schema: &Value) {
    let takes = |key: &str| schema["properties"].get(key).is_some();
    let name_of = |fields: &Map<String, Value>, key: &str| {
        fields.keys().find(|given| key_meant_by(given, schema) == Some(key)).cloned()
    };
    let remove = |fields: &mut Map<String, Value>, names: &[&str]| {
        let given = fields.keys().find(|given| names.contains(&&*plain(given)))?.clone();
        fields.shift_remove(&given)
    };
    if takes("contextAfter")
        && let Some(lines) = remove(fields, &["c", "context"])
    {
        for key in ["contextBefore", "contextAfter"]
            .into_iter()
            .filter(|key| name_of(fields, key).is_none())
            .collect::<Vec<_>>()
        {
            fields.insert(key.to_owned(), lines.clone());
        }
    }
    let first = name_of(fields, "offset").map_or(Some(1), |given| fields[&given].as_u64().map(|line| line.max(1)));
    let last = fields.iter().find(|(given, _)| plain(given) == "endline").and_then(|(_, line)| line.as_u64());
    if let Some((first, last)) = first.zip(last).filter(|(first, last)| takes("offset") && first <= last) {
        remove(fields, &["endline"]);
        fields.entry("limit").or_insert((last - first + 1).into());
    }
    // One file for all the edits.
    if takes("edits")
        && fields.get("edits").is_some_and(Value::is_array)
        && let Some(path) = remove(fields, &["path", "filepath"])
    {
        let edits = fields["edits"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
        edits.for_each(|edit| _ = edit.entry("path").or_insert(path.clone()));
    }
}
