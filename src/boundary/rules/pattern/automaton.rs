//! Runs `globset`'s own regular expressions for the two answers that it lacks: what matches when `?` and `[…]` take a
//! character rather than a byte, and whether anything beneath a directory can match.

use globset::Glob;
use parking_lot::Mutex;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind, PatternID};

const MAX_COMPILED_BYTES: usize = 10 << 20;
const NEVER_GIVES_UP: &str = "a lazy DFA with no quit bytes and no limit on clearing its cache cannot fail";

#[derive(Debug)]
pub struct Automaton {
    dfa: DFA,
    cache: Mutex<Cache>,
}

impl Automaton {
    /// `None` if it would be too big.
    pub fn new(globs: &[Glob]) -> Option<Automaton> {
        let config = DFA::config().match_kind(MatchKind::All).starts_for_each_pattern(true);
        let dfa = DFA::builder()
            .configure(config.skip_cache_capacity_check(true))
            .syntax(syntax::Config::new().utf8(false).dot_matches_new_line(true))
            .thompson(thompson::Config::new().nfa_size_limit(Some(MAX_COMPILED_BYTES)))
            .build_many(&globs.iter().map(over_characters).collect::<Option<Vec<_>>>()?)
            .ok()?;
        Some(Automaton { cache: Mutex::new(dfa.create_cache()), dfa })
    }

    pub fn matching(&self, path: &str) -> Vec<usize> {
        let cache = &mut *self.cache.lock();
        let state = self.state_after(cache, Anchored::Yes, path.bytes());
        let end = self.dfa.next_eoi_state(cache, state).expect(NEVER_GIVES_UP);
        let count = if end.is_match() { self.dfa.match_len(cache, end) } else { 0 };
        (0..count).map(|nth| self.dfa.match_pattern(cache, end, nth).as_usize()).collect()
    }

    pub fn may_match_beneath(&self, index: usize, dir: &str) -> bool {
        let glob = Anchored::Pattern(PatternID::must(index));
        !self.state_after(&mut self.cache.lock(), glob, dir.bytes().chain([b'/'])).is_dead()
    }

    fn state_after(&self, cache: &mut Cache, globs: Anchored, bytes: impl Iterator<Item = u8>) -> LazyStateID {
        let start = self.dfa.start_state(cache, &start::Config::new().anchored(globs)).expect(NEVER_GIVES_UP);
        bytes.fold(start, |state, byte| self.dfa.next_state(cache, state, byte).expect(NEVER_GIVES_UP))
    }
}

/// `globset` turns Unicode off and spells a character that is not ASCII as `\xNN` for each byte. This undoes both.
fn over_characters(glob: &Glob) -> Option<String> {
    // A star means the same over bytes, and compiles to far less.
    let regex = glob.regex().strip_prefix("(?-u)")?.replace("[^/]*", "(?-u:[^/]*)");
    let mut rest = regex.as_str();
    let mut unescaped = Vec::new();
    while let Some(&first) = rest.as_bytes().first() {
        if let Some(digits) = rest.strip_prefix(r"\x") {
            unescaped.push(u8::from_str_radix(digits.get(..2)?, 16).ok()?);
            rest = &digits[2..];
        } else {
            let (token, after) = rest.split_at_checked(if first == b'\\' { 2 } else { 1 })?;
            unescaped.extend(token.bytes());
            rest = after;
        }
    }
    String::from_utf8(unescaped).ok()
}
