//! File names in patch headers, which git quotes as C does.

use gix::quote::ansi_c;

/// Quotes only where it must. Letters beyond ASCII stay readable, and git takes them so. gix would escape those too,
/// so it is given only the characters that need it.
pub fn quote(name: &str) -> String {
    let needs_escape = |character: char| character.is_control() || matches!(character, '"' | '\\');
    if !name.contains(needs_escape) {
        return name.to_owned();
    }
    let spell = |character: char| if needs_escape(character) { escape(character) } else { character.to_string() };
    format!("\"{}\"", name.chars().map(spell).collect::<String>())
}

fn escape(character: char) -> String {
    let quoted = ansi_c::quote(character.to_string().as_str().into()).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The quoted name with which `text` starts, and what follows it.
pub(super) fn unquote(text: &str) -> Option<(String, &str)> {
    if !text.starts_with('"') {
        return None;
    }
    let (name, length) = ansi_c::undo(text.into()).ok()?;
    Some((String::from_utf8(name.into_owned().into()).ok()?, text.get(length..)?))
}
