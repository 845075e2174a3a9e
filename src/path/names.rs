//! Single names: which ones a path may hold, and which ones a disk may take for the same.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Starts the name of a file that a change in progress keeps in a mount.
pub const TEMP_PREFIX: &str = ".mountkeep-tmp-";

/// Whether some workspace path names an entry of this name.
pub fn is_spellable(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0']) && fault(name).is_none() && !is_reserved(name)
}

pub fn is_reserved(name: &str) -> bool {
    let is_temp =
        name.as_bytes().get(..TEMP_PREFIX.len()).is_some_and(|s| s.eq_ignore_ascii_case(TEMP_PREFIX.as_bytes()));
    is_temp || any_reading(name, |reading| reading == ".git" || reading == "git~1")
}

/// Names that git takes for its own `.gitmodules` and the like, and so accepts only on a regular file.
pub fn spells_git_file(name: &str) -> bool {
    any_reading(name, |reading| {
        let is_short_name = reading.len() == 8 && reading.contains('~');
        is_short_name || matches!(reading, ".gitmodules" | ".gitattributes" | ".gitignore" | ".mailmap")
    })
}

/// Tries the name as HFS+ and NTFS read it: in any case, without invisible characters, streams, or trailing dots
/// and spaces, and on each side of a backslash. Git refuses the same spellings on every system.
fn any_reading(name: &str, matches: impl Fn(&str) -> bool) -> bool {
    let is_invisible = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let is_plain = name.bytes().all(|byte| byte.is_ascii() && byte != b'~' && byte != b'\\');
    if is_plain && !name.starts_with('.') {
        return false;
    }
    let lower: String = name.chars().filter(|c| !is_invisible(c)).map(|c| c.to_ascii_lowercase()).collect();
    lower.split('\\').any(|part| matches(part.split(':').next().unwrap_or(part).trim_end_matches(['.', ' '])))
}

pub(super) fn fault(name: &str) -> Option<&'static str> {
    if name.len() > MAX_NAME_BYTES {
        return Some("has a name longer than the limit of 255 bytes");
    }
    if cfg!(windows) { windows_fault(name) } else { None }
}

pub(super) fn windows_fault(name: &str) -> Option<&'static str> {
    if name.contains(|c| matches!(c, ':' | '\\' | '<' | '>' | '"' | '|' | '?' | '*' | '\0'..='\x1f')) {
        return Some("has a character that Windows does not allow in a name");
    }
    if name.ends_with(['.', ' ']) {
        return Some("has a name that ends in a dot or a space, which Windows drops");
    }
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port = port.is_some_and(|number| number.chars().count() == 1 && "0123456789¹²³".contains(number));
    let is_device = is_port || matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$");
    is_device.then_some("has the name of a Windows device")
}

/// Equal for two texts that a disk which folds case or Unicode form may take for one.
pub fn folded(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        // The round trip through upper case joins what lower case alone keeps apart: ς and σ, ß and ss.
        let letters = text.nfd().flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
        Cow::Owned(letters.nfc().collect())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// Like [`folded`], and blind to the kind of space: what a person or a model may mistake for one another.
pub fn loosely_folded(text: &str) -> String {
    folded(text).chars().map(|c| if c.is_whitespace() { ' ' } else { c }).collect()
}

pub const MAX_NAME_BYTES: usize = 255;
