//! Rules out blocks of lines, for a pattern that has no literal to look for.
//!
//! An automaton takes one byte at a time, and each step waits for the one before. Lines do not depend on each other,
//! so the sieve runs through several parts of a block at once, and the processor overlaps their steps.

use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::start;

use super::report::line_end;

/// Small enough that a match or an `é` sends little text to the real search.
pub const BLOCK_BYTES: usize = 8 << 10;
const LANES: usize = 6;

type State = u8;
/// A line may match. No byte leads out of it.
const MAYBE: State = 0;
const LINE_START: State = 1;

/// The pattern's first 255 states, over ASCII. All that lies beyond those is `MAYBE`.
pub struct Sieve {
    next: Box<[[State; 256]; 256]>,
}

impl Sieve {
    pub fn of(dfa: &DFA) -> Option<Sieve> {
        let cache = &mut dfa.create_cache();
        let mut next: Box<[[State; 256]; 256]> = vec![[MAYBE; 256]; 256].try_into().ok()?;
        let mut known = vec![dfa.start_state(cache, &start::Config::new()).ok()?];
        let mut at = 0;
        while let Some(&from) = known.get(at) {
            let row = &mut next[usize::from(LINE_START) + at];
            for byte in 0..=127 {
                let to = dfa.next_state(cache, from, byte).ok()?;
                // A match shows only on the byte after it, or at the end of the text.
                let has_matched = to.is_match() || (byte == b'\n' && dfa.next_eoi_state(cache, from).ok()?.is_match());
                // A full cache is cleared, which makes the known states meaningless.
                if cache.clear_count() > 0 {
                    return None;
                }
                row[usize::from(byte)] = match known.iter().position(|state| *state == to) {
                    _ if has_matched => MAYBE,
                    _ if byte == b'\n' => LINE_START,
                    Some(index) => LINE_START + index as State,
                    None if known.len() < usize::from(State::MAX) => {
                        known.push(to);
                        known.len() as State
                    }
                    None => MAYBE,
                };
            }
            at += 1;
        }
        Some(Sieve { next })
    }

    /// True only if none of the lines has a match.
    pub fn rules_out(&self, lines: &[u8]) -> bool {
        if !lines.is_ascii() {
            return false;
        }
        let step = |state: State, byte: u8| self.next[usize::from(state)][usize::from(byte)];
        let lanes = split_at_lines(lines);
        let shortest = lanes.iter().map(|lane| lane.len()).min().unwrap_or(0);
        let abreast = lanes.map(|lane| &lane[..shortest]);
        let mut states = [LINE_START; LANES];
        for at in 0..shortest {
            for (state, lane) in states.iter_mut().zip(abreast) {
                *state = step(*state, lane[at]);
            }
        }
        states.into_iter().zip(lanes).all(|(state, lane)| {
            let unended = lane.last().is_some_and(|last| *last != b'\n');
            let state = lane[shortest..].iter().fold(state, |state, byte| step(state, *byte));
            (if unended { step(state, b'\n') } else { state }) != MAYBE
        })
    }
}

/// Parts of about one length.
fn split_at_lines(mut lines: &[u8]) -> [&[u8]; LANES] {
    std::array::from_fn(|lane| {
        let end = line_end(lines, lines.len() / (LANES - lane)) + 1;
        let (part, rest) = lines.split_at(end.min(lines.len()));
        lines = rest;
        part
    })
}
