//! The date that `diff` writes after a file's name.

const SECONDS_IN_DAY: i64 = 24 * 60 * 60;

/// Parts a name from its date. A tab stands between them, or spaces if the patch was copied from a terminal.
pub(super) fn split_stamp(text: &str) -> (&str, &str) {
    if let Some((name, stamp)) = text.split_once('\t') {
        return (name, stamp.trim());
    }
    let is_stamp = |rest: &str| {
        starts_like(rest, " 0000-00-00 00:00:00")
            && rest.trim_end().bytes().all(|byte| b"0123456789 -+:.".contains(&byte))
    };
    let start = text.match_indices(' ').map(|(at, _)| at).find(|&at| is_stamp(&text[at..]));
    let (name, stamp) = text.split_at(start.unwrap_or(text.len()));
    (name.trim_ascii(), stamp.trim())
}

/// Whether `text` starts as `shape` does, with any digit for a 0.
fn starts_like(text: &str, shape: &str) -> bool {
    let agrees = |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit());
    text.len() >= shape.len() && text.bytes().zip(shape.bytes()).all(agrees)
}

/// Whether it is the start of 1970 in UTC, which `diff -N` writes, in local time, for a file that is absent.
pub(super) fn is_epoch(stamp: &str) -> bool {
    match stamp.split_whitespace().collect::<Vec<_>>()[..] {
        ["Thu", "Jan", "1", "00:00:00", "1970"] => true,
        [date, time] => seconds_from_epoch(date, time, "+0000") == Some(0),
        [date, time, zone] => seconds_from_epoch(date, time, zone) == Some(0),
        _ => false,
    }
}

fn seconds_from_epoch(date: &str, time: &str, zone: &str) -> Option<i64> {
    let day = match date {
        "1970-01-01" => 0,
        "1969-12-31" => -SECONDS_IN_DAY,
        _ => return None,
    };
    let (time, fraction) = time.split_once('.').unwrap_or((time, ""));
    if !starts_like(time, "00:00:00") || fraction.bytes().any(|digit| digit != b'0') {
        return None;
    }
    let field = |at: usize| time[at..at + 2].parse::<i64>().ok();
    let zone = i64::from(zone.replace(':', "").parse::<i16>().ok()?);
    Some(day + (field(0)? - zone / 100) * 3600 + (field(3)? - zone % 100) * 60 + field(6)?)
}
