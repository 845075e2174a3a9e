//! The phrases that several tools' texts share.

use serde::Serialize;

use crate::boundary::{Incomplete, PassedOver};
use crate::checkout::{Change, Conflict};
use crate::error::printable;
use crate::path::WorkPath;
use crate::store::{Id, now_ms};

const INCOMPLETE_SHOWN: usize = 3;

/// Escapes the name: a newline in it would look like another line of the result.
pub fn path(path: &WorkPath) -> String {
    printable(path.as_str())
}

/// A variant, as the API spells it.
pub fn name(variant: &impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

/// Enough of a version's id to name it in another call.
pub fn version(id: Id) -> String {
    id.to_string().chars().take(12).collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Exact, so that it can state a limit.
pub fn size(bytes: u64) -> String {
    let unit = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
        .into_iter()
        .find(|(unit, _)| bytes > 0 && bytes.is_multiple_of(*unit));
    unit.map_or_else(|| count(bytes as usize, "byte"), |(unit, name)| format!("{} {name}", bytes / unit))
}

/// How long ago, in the largest unit that fits.
pub fn age(time_ms: u64) -> String {
    let seconds = now_ms().saturating_sub(time_ms) / 1000;
    let unit = [(86_400, "d"), (3600, "h"), (60, "m")].into_iter().find(|(length, _)| seconds >= *length);
    let (length, name) = unit.unwrap_or((1, "s"));
    format!("{}{name} ago", seconds / length)
}

pub fn change(change: &Change) -> String {
    format!("{} {}", name(&change.kind), path(&change.path))
}

pub fn conflict(conflict: &Conflict) -> String {
    format!("conflict {} ({})", path(&conflict.path), name(&conflict.kind))
}

/// Empty if nothing was.
pub fn passed_over(passed: &PassedOver) -> String {
    let counts: Vec<String> =
        passed.iter().map(|(mount, reason, count)| format!("{count} {} in {mount}", name(&reason))).collect();
    if counts.is_empty() { String::new() } else { format!("Passed over: {}.", counts.join(", ")) }
}

/// Empty if every place could be looked at.
pub fn incomplete(places: &[Incomplete]) -> String {
    let show = |place: &Incomplete| format!("{} ({})", path(&place.path), name(&place.code));
    let mut shown: Vec<String> = places.iter().take(INCOMPLETE_SHOWN).map(show).collect();
    shown.extend((places.len() > shown.len()).then(|| format!("and {} more", places.len() - shown.len())));
    if shown.is_empty() { String::new() } else { format!("Could not look at: {}.", shown.join(", ")) }
}

/// Empty if no merge joined changes that touch.
pub fn adjacent(files: &[WorkPath]) -> String {
    let names: Vec<String> = files.iter().map(path).collect();
    match names.is_empty() {
        true => String::new(),
        false => format!("Merged with changes on the very next lines, so check: {}.", names.join(", ")),
    }
}
