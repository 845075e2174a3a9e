//! Cuts long lines down for a result. Lengths are in UTF-16 units, as JavaScript counts them; all text is UTF-8.

use std::ops::Range;

const MAX_UNITS: usize = 2000;
/// Enough bytes for more than `MAX_UNITS` of any text, so a clip never needs to see further.
pub const REACH: usize = 4 * MAX_UNITS;

pub fn utf16_len(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { text.iter().map(|&byte| units_started_by(byte)).sum() }
}

/// As much of `lines` as fits, centred on `found`, and whether any was left out. Never splits a character.
pub fn around(lines: &[u8], found: Range<usize>) -> (String, bool) {
    let lines = lines.strip_suffix(b"\r").unwrap_or(lines);
    let mut shown = 0..lines.len();
    if lines.len() > MAX_UNITS {
        let found = found.start.min(lines.len())..found.end.min(lines.len()).min(found.start + REACH);
        let lead = MAX_UNITS.saturating_sub(utf16_len(&lines[found.clone()])) / 2;
        shown.end = forward(lines, backward(lines, found.start, lead), MAX_UNITS);
        // From the end again, so that a match near it gets the unused room before it.
        shown.start = backward(lines, shown.end, MAX_UNITS);
    }
    let clipped = shown.len() < lines.len();
    let text = String::from_utf8_lossy(&lines[shown]);
    (if text.contains('\r') { text.replace("\r\n", "\n") } else { text.into_owned() }, clipped)
}

fn forward(text: &[u8], start: usize, mut room: usize) -> usize {
    let fits = |&&byte: &&u8| room.checked_sub(units_started_by(byte)).map(|left| room = left).is_some();
    start + text[start..].iter().take_while(fits).count()
}

fn backward(text: &[u8], end: usize, mut room: usize) -> usize {
    let mut start = end;
    for (offset, &byte) in text[..end].iter().enumerate().rev() {
        match units_started_by(byte) {
            0 => {}
            units if units <= room => (start, room) = (offset, room - units),
            _ => break,
        }
    }
    start
}

fn units_started_by(byte: u8) -> usize {
    usize::from(byte & 0xC0 != 0x80) + usize::from(byte >= 0xF0)
}
