//! The only files that a mount holds.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::pattern::{Patterns, has_only_named_segments};
use crate::error::Result;

const FORMS: &str =
    r#"a name such as "a.json", an ending such as "*.md", a folder such as "docs/**", or { glob: "src/**/*.ts" }"#;

/// One entry of `include`, as the host wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(untagged)]
pub enum IncludeEntry {
    // `name`, `*.ending` or `dir/**`. Apart from those stars it is literal text.
    Name(String),
    Glob { glob: String },
}

impl IncludeEntry {
    /// Refuses another type or an unknown key. The error names the entry and the form that would work.
    pub fn from_json(value: &Value) -> Result<IncludeEntry, String> {
        if let Some(key) = value.as_object().and_then(|fields| fields.keys().find(|key| *key != "glob")) {
            return Err(format!(r#"The include entry {value} has the unknown key {key:?}. Its only key is "glob"."#));
        }
        match (value, value.get("glob")) {
            (Value::String(name), _) => Ok(IncludeEntry::Name(name.clone())),
            (_, Some(Value::String(glob))) => Ok(IncludeEntry::Glob { glob: glob.clone() }),
            _ => Err(format!("The include entry {value} has the wrong type. Write {FORMS}.")),
        }
    }

    fn text(&self) -> &str {
        let (IncludeEntry::Name(text) | IncludeEntry::Glob { glob: text }) = self;
        text
    }
}

impl fmt::Display for IncludeEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = Value::from(self.text());
        match self {
            IncludeEntry::Name(_) => write!(f, "{quoted}"),
            IncludeEntry::Glob { .. } => write!(f, "{{ glob: {quoted} }}"),
        }
    }
}

#[derive(Debug)]
pub struct Include {
    covers: Vec<Cover>,
}

impl Include {
    pub fn new(entries: &[IncludeEntry]) -> Result<Include, String> {
        if entries.is_empty() {
            return Err(format!("The include list is empty. Leave it out to hold every file, or list {FORMS}."));
        }
        let cover = |entry| Cover::new(entry).map_err(|fault| format!("The include entry {entry} {fault}"));
        Ok(Include { covers: entries.iter().map(cover).collect::<Result<_, _>>()? })
    }

    pub fn covers(&self, path: &str) -> bool {
        let own_name = path.rsplit('/').next().unwrap_or(path);
        self.covers.iter().any(|cover| match cover {
            Cover::Name(name) => own_name == name,
            Cover::Ending(ending) => own_name.ends_with(ending),
            Cover::Beneath(top) => is_beneath(path, top),
            Cover::Glob(pattern) => pattern.is_match(path),
        })
    }

    pub fn may_cover_beneath(&self, dir: &str) -> bool {
        self.covers.iter().any(|cover| match cover {
            Cover::Name(_) | Cover::Ending(_) => true,
            Cover::Beneath(top) => dir.is_empty() || dir == top || is_beneath(dir, top) || is_beneath(top, dir),
            Cover::Glob(pattern) => pattern.may_match_beneath(dir),
        })
    }
}

#[derive(Debug)]
enum Cover {
    Name(String),
    Ending(String),
    Beneath(String),
    Glob(Box<Patterns>),
}

impl Cover {
    /// The error ends a sentence that starts with the entry.
    fn new(entry: &IncludeEntry) -> Result<Cover, String> {
        if let Some(fault) = fault_of_form(entry) {
            let advice = repaired(entry).map_or(FORMS.to_owned(), |better| better.to_string());
            return Err(format!("{fault}. Write {advice}."));
        }
        Ok(match entry {
            IncludeEntry::Glob { glob } => Cover::Glob(Box::new(Patterns::of_glob(glob).map_err(|e| e.to_string())?)),
            IncludeEntry::Name(name) => match (name.strip_suffix("/**"), name.strip_prefix('*')) {
                (Some(top), _) => Cover::Beneath(top.to_owned()),
                (None, Some(ending)) => Cover::Ending(ending.to_owned()),
                (None, None) => Cover::Name(name.clone()),
            },
        })
    }
}

fn fault_of_form(entry: &IncludeEntry) -> Option<&'static str> {
    if cfg!(windows) && entry.text().contains('\\') {
        return Some(r#"holds a "\", but the separator is "/""#);
    }
    if !has_only_named_segments(entry.text()) {
        return Some(r#"has an empty, "." or ".." segment"#);
    }
    let IncludeEntry::Name(name) = entry else { return None };
    let literal = match name.strip_suffix("/**") {
        Some(top) => top,
        None if name.contains('/') => return Some(r#"holds a "/" outside the "dir/**" form"#),
        None => name.strip_prefix("*.").unwrap_or(name),
    };
    literal.contains('*').then_some(r#"holds a "*" other than a leading "*." or a final "/**""#)
}

/// The well-formed entry that the host most likely meant.
fn repaired(entry: &IncludeEntry) -> Option<IncludeEntry> {
    let text = if cfg!(windows) { entry.text().replace('\\', "/") } else { entry.text().to_owned() };
    let mut glob = text.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect::<Vec<_>>().join("/");
    if text.ends_with('/') && !glob.ends_with("**") {
        glob.push_str("/**");
    } else if !text.contains('/') && !glob.starts_with("**") {
        // A bare name means any depth, and a glob starts from the root.
        glob.insert_str(0, "**/");
    }
    let folder = glob.ends_with("/**").then(|| IncludeEntry::Name(glob.clone()));
    folder.into_iter().chain([IncludeEntry::Glob { glob }]).find(|better| fault_of_form(better).is_none())
}

fn is_beneath(path: &str, dir: &str) -> bool {
    path.strip_prefix(dir).is_some_and(|rest| rest.starts_with('/'))
}
