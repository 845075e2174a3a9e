//! Finds many strings in one text without reading it once for each.

use std::collections::BTreeMap;

use memchr::memmem::Finder;

use crate::error::{Code, Result};
use crate::task::Task;

/// Over all the needles of one search.
const MOST_MATCHES: usize = 2_000_000;
/// In comparisons of a few bytes each. Only a text that repeats itself comes near it.
const MOST_WORK: usize = 1 << 29;
/// With fewer needles than this, a vectorised search for each beats one hashed scan for all.
const WORTH_HASHING: usize = 24;
const WIDEST_WINDOW: usize = 64;
const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

pub(super) struct Needle<'a> {
    /// Never empty.
    pub text: &'a str,
    /// The search stops after this many matches.
    pub limit: usize,
    /// Whether a match may start inside the one before.
    pub overlapping: bool,
}

impl Needle<'_> {
    /// How far after one match the next may start.
    fn stride(&self) -> usize {
        if self.overlapping { 1 } else { self.text.len() }
    }

    /// How much of its start is hashed. Rounded, so that needles of similar lengths share a scan.
    fn window(&self) -> usize {
        let len = self.text.len().min(WIDEST_WINDOW);
        if len < 4 { len } else { len - len % 4 }
    }
}

struct Spent<'a> {
    task: &'a Task,
    matches: usize,
    work: usize,
}

impl Spent<'_> {
    fn compare(&mut self, needle: &Needle<'_>, is_match: bool) {
        self.matches += usize::from(is_match);
        self.work += 1 + needle.text.len() / if is_match { 4 } else { 256 };
    }

    fn check(&self) -> Result<()> {
        if self.matches <= MOST_MATCHES && self.work <= MOST_WORK {
            return self.task.check();
        }
        Err(Code::TooLarge.error(
            "The text to replace is in, or nearly in, too many places: the limit is 2,000,000 in one call. Give text \
             that tells the place apart, or write the whole file.",
        ))
    }
}

/// Where each needle starts, in rising order.
pub(super) fn find_all(text: &str, needles: &[Needle<'_>], task: &Task) -> Result<Vec<Vec<usize>>> {
    let mut by_window = BTreeMap::<usize, Vec<usize>>::new();
    for (id, needle) in needles.iter().enumerate() {
        by_window.entry(needle.window()).or_default().push(id);
    }
    let mut found = vec![Vec::new(); needles.len()];
    let spent = &mut Spent { task, matches: 0, work: 0 };
    for (window, ids) in by_window {
        if ids.len() < WORTH_HASHING {
            for id in ids {
                found[id] = find_one(text.as_bytes(), &needles[id], spent)?;
            }
        } else if window <= text.len() {
            find_by_hash(text.as_bytes(), window, needles, &ids, &mut found, spent)?;
        }
    }
    Ok(found)
}

fn find_one(text: &[u8], needle: &Needle<'_>, spent: &mut Spent) -> Result<Vec<usize>> {
    let finder = Finder::new(needle.text);
    let find_from = |from: usize| finder.find(&text[from..]).map(|at| from + at);
    let counted = |start| {
        spent.compare(needle, true);
        spent.check().map(|()| start)
    };
    std::iter::successors(find_from(0), |at| find_from(at + needle.stride())).take(needle.limit).map(counted).collect()
}

/// Rabin and Karp's search: a rolling hash of `window` bytes picks the few needles worth comparing at each place.
fn find_by_hash(
    text: &[u8],
    window: usize,
    needles: &[Needle<'_>],
    ids: &[usize],
    found: &mut [Vec<usize>],
    spent: &mut Spent,
) -> Result<()> {
    let push = |hash: u64, byte: &u8| hash.wrapping_add(u64::from(*byte)).wrapping_mul(MULTIPLIER);
    let bits = ids.len().ilog2() + 5;
    let slot = |hash: u64| (hash >> (u64::BITS - bits)) as usize;
    let mut table = vec![Vec::new(); 1 << bits];
    for &id in ids {
        table[slot(needles[id].text.as_bytes()[..window].iter().fold(0, push))].push(id);
    }

    let weight_of_first = MULTIPLIER.wrapping_pow(window as u32);
    let mut hash = text[..window - 1].iter().fold(0, push);
    for (at, (first, last)) in text.iter().zip(&text[window - 1..]).enumerate() {
        hash = push(hash, last);
        let waiting = &mut table[slot(hash)];
        if !waiting.is_empty() {
            waiting.retain(|&id| {
                let needle = &needles[id];
                let starts = &mut found[id];
                let may_start = starts.last().is_none_or(|before| at >= before + needle.stride());
                let is_match = may_start && text[at..].starts_with(needle.text.as_bytes());
                spent.compare(needle, is_match);
                starts.extend(is_match.then_some(at));
                starts.len() < needle.limit
            });
            spent.check()?;
        }
        hash = hash.wrapping_sub(u64::from(*first).wrapping_mul(weight_of_first));
    }
    Ok(())
}
