//! Keeps a regular expression from holding its thread for long, since a search cannot be stopped once it has begun.
//!
//! A search is linear in its text, but at worst each byte costs as many steps as the pattern has places to be at.
//! `a[ab]{5000}c` has five thousand.

use std::io;
use std::sync::OnceLock;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Input, MatchErrorKind};
use regex_syntax::hir::{Hir, HirKind};

/// About a tenth of a second.
const STEPS_AT_ONCE: usize = 10_000_000;
/// A line cannot be searched in parts, so it may take a few times as long.
const MOST_STEPS: usize = 5 * STEPS_AT_ONCE;
const NARROW: usize = 200;

pub struct Cost {
    width: usize,
    pattern: String,
    ignore_case: bool,
    quick_engine: OnceLock<Option<DFA>>,
}

impl Cost {
    pub fn new(hir: &Hir, pattern: String, ignore_case: bool) -> Cost {
        Cost { width: width(hir).max(1), pattern, ignore_case, quick_engine: OnceLock::new() }
    }

    /// How much to search between two checks of whether the call was aborted.
    pub fn bytes_at_once(&self) -> usize {
        (STEPS_AT_ONCE / self.width).max(1)
    }

    /// Refuses a text that has to be searched in one go, if that would be slow. Mostly the worst case does not come
    /// about, which a trial with the quick engine alone shows.
    pub fn check(&self, text: &[u8]) -> io::Result<()> {
        if text.len().saturating_mul(self.width) <= MOST_STEPS {
            return Ok(());
        }
        let Some(dfa) = self.quick_engine() else { return Ok(()) };
        match dfa.try_search_fwd(&mut dfa.create_cache(), &Input::new(text)) {
            Err(error) if matches!(error.kind(), MatchErrorKind::GaveUp { .. }) => {
                Err(io::ErrorKind::FileTooLarge.into())
            }
            _ => Ok(()),
        }
    }

    /// Whether it is quick to work out the automaton's states ahead of a search.
    pub fn is_narrow(&self) -> bool {
        self.width <= NARROW
    }

    pub fn quick_engine(&self) -> Option<&DFA> {
        self.quick_engine.get_or_init(|| self.build()).as_ref()
    }

    fn build(&self) -> Option<DFA> {
        // It gives up where the search itself would turn to its slow engine.
        let config = DFA::config().minimum_cache_clear_count(Some(3)).minimum_bytes_per_state(Some(10));
        DFA::builder()
            .configure(config.unicode_word_boundary(true).skip_cache_capacity_check(true))
            .syntax(syntax::Config::new().utf8(false).multi_line(true).case_insensitive(self.ignore_case))
            .thompson(thompson::Config::new().utf8(false))
            .build(&self.pattern)
            .ok()
    }
}

fn width(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(_) | HirKind::Class(_) => 1,
        HirKind::Repetition(repeat) => {
            width(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        other => other.subs().iter().map(width).fold(0, usize::saturating_add),
    }
}
