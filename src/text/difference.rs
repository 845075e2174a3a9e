//! Names a difference between two lines that look the same.

use unicode_normalization::UnicodeNormalization;

/// Longer lines are generated or minified, and not copied by eye.
const MAX_LINE_BYTES: usize = 4096;

/// What `line` has where `wanted` has something else that shows alike, as in "a tab where your text has a space".
/// `wanted` may be a part of the line. None if they differ in a way that can be seen.
pub(super) fn unseen_difference(line: &str, wanted: &str) -> Option<String> {
    if line.len().max(wanted.len()) > MAX_LINE_BYTES {
        return None;
    }
    let skeleton_start = skeleton(line).find(&skeleton(wanted))?;
    // From the end of the last visible character before the part, so that the blanks between are compared too.
    let mut skeleton_len = 0;
    let start = line.char_indices().find_map(|(at, c)| {
        let is_reached = skeleton_len >= skeleton_start;
        skeleton_len += skeleton(c.encode_utf8(&mut [0; 4])).len();
        is_reached.then_some(at)
    });
    let mut part = &line[start.unwrap_or(line.len())..];
    if !wanted.starts_with(is_unseen) && !part.trim_start_matches(is_unseen).trim_end().eq(wanted) {
        part = part.trim_start_matches(is_unseen);
    }
    let mut has = part.chars();
    let mut wants = wanted.chars();
    let (found, given) = std::iter::repeat_with(|| (has.next(), wants.next()))
        .take_while(|pair| *pair != (None, None))
        .find(|(found, given)| found != given)?;
    Some(match (found, given) {
        (Some(found), Some(given)) if is_unseen(found) == is_unseen(given) => {
            format!("{} where your text has {}", name(found), name(given))
        }
        (Some(found), _) if is_unseen(found) => format!("{} that your text lacks", name(found)),
        (_, Some(given)) => format!("nothing where your text has {}", name(given)),
        (_, None) => return None,
    })
}

/// What is left of a text for the eye.
fn skeleton(text: &str) -> String {
    let plain_dash = |c| if matches!(c, '\u{2010}'..='\u{2015}' | '\u{2212}') { '-' } else { c };
    text.nfkd().filter(|c| !is_unseen(*c)).map(plain_dash).collect()
}

fn is_unseen(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

fn name(c: char) -> String {
    let code = format!("U+{:04X}", u32::from(c));
    match c {
        ' ' => "a space".to_owned(),
        '\t' => "a tab".to_owned(),
        '\r' => "a carriage return".to_owned(),
        '\u{a0}' | '\u{202f}' => format!("a no-break space ({code})"),
        _ if c.is_whitespace() => format!("an unusual space ({code})"),
        _ if is_unseen(c) => format!("an invisible character ({code})"),
        _ => format!("\"{c}\" ({code})"),
    }
}
