//! The names that other agents' tools give to the same arguments, and which models have learnt.

use serde_json::Value;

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
    ("contextBefore", &["b", "c", "context"]),
    ("contextAfter", &["a", "c", "context"]),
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

/// The keys of `schema` that `given` stands for. `context` stands for two, and an unknown key for none.
pub fn keys_meant_by<'a>(given: &str, schema: &'a Value) -> Vec<&'a str> {
    let given = plain(given);
    let is_alias_of = |key: &str| ALIASES.iter().any(|(ours, others)| *ours == key && others.contains(&&*given));
    let keys = schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    keys.filter(|key| plain(key) == given || is_alias_of(key)).collect()
}

pub fn is_remark(given: &str) -> bool {
    REMARKS.contains(&&*plain(given))
}
