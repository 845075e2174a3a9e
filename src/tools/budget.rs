//! Fits text into the host's `maxChars`, so that what is left out can still be reached.

use crate::text::{count_units, len_of_units};

/// In UTF-16 units, as JavaScript counts a string's length.
#[derive(Clone, Copy)]
pub struct Budget(pub usize);

/// The whole characters within the first `count` units.
fn prefix(text: &str, count: usize) -> &str {
    &text[..len_of_units(text, count)]
}

/// The parts that are not empty, each on its own line.
pub fn stack<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    let parts: Vec<S> = parts.into_iter().filter(|part| !part.as_ref().is_empty()).collect();
    parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("\n")
}

impl Budget {
    pub fn fits(self, text: &str) -> bool {
        prefix(text, self.0).len() == text.len()
    }

    /// The last resort: marks the cut, but offers no call that gets the rest.
    pub fn clip(self, text: String) -> String {
        match self.0 {
            _ if self.fits(&text) => text,
            0 => String::new(),
            room => format!("{}…", prefix(&text, room - 1)),
        }
    }

    /// The page with the most of `count` items that fits, if one with at least one does.
    pub fn most(self, count: usize, page: impl Fn(usize) -> String) -> Option<String> {
        let fitting = |shown| Some(page(shown)).filter(|text| self.fits(text));
        // Tried apart, because a complete page has no last line to pay for. No item is shorter than one unit.
        if let Some(complete) = (count <= self.0).then(|| fitting(count)).flatten() {
            return Some(complete);
        }
        let mut best = None;
        let mut low = 1;
        let mut high = count.min(self.0);
        while low < high {
            let middle = low.midpoint(high);
            match fitting(middle) {
                Some(text) => (best, low) = (Some(text), middle + 1),
                None => high = middle,
            }
        }
        best
    }

    /// The page with the longest start of `text` that fits: whole lines, or else part of the first.
    pub fn most_text(self, text: &str, page: impl Fn(&str) -> String) -> Option<String> {
        let candidate = prefix(text, self.0);
        let cut_at = |ends: Vec<usize>| match ends.len() {
            0 => None,
            cuts => self.most(cuts, |cut| page(&text[..ends[cut - 1]])),
        };
        let whole = || (candidate.len() == text.len()).then(|| page(text)).filter(|page| self.fits(page));
        whole()
            .or_else(|| cut_at(candidate.match_indices('\n').map(|(at, _)| at + 1).collect()))
            .or_else(|| cut_at(candidate.char_indices().map(|(at, c)| at + c.len_utf8()).collect()))
    }

    /// A page of a text that the same call would produce again. `continuation` is given the next page's offset.
    pub fn page_of_text(self, text: &str, offset: usize, continuation: impl Fn(usize) -> String) -> String {
        let (before, rest) = text.split_at(prefix(text, offset).len());
        let start = count_units(before);
        let page = |shown: &str| match shown.len() == rest.len() {
            true => shown.to_owned(),
            false => format!("{shown}\n{}", continuation(start + count_units(shown))),
        };
        self.most_text(rest, page).unwrap_or_else(|| rest.to_owned())
    }

    /// A page of a list. `body` shows its first items, and `ending` gives what follows that many.
    pub fn page_of_list(
        self,
        count: usize,
        body: impl Fn(usize) -> String,
        ending: impl Fn(usize) -> String,
    ) -> String {
        self.most(count, |shown| stack([body(shown), ending(shown)]))
            .unwrap_or_else(|| self.squeeze(body(count.min(1)), &ending(count.min(1))))
    }

    /// Cuts `body` rather than `ending`, so that one long item does not bar the way to the rest.
    pub fn squeeze(self, body: String, ending: &str) -> String {
        match self.0.checked_sub(count_units(ending) + 1) {
            Some(room @ 1..) => stack([&Budget(room).clip(body), ending]),
            _ => stack([&body, ending]),
        }
    }

    /// A heading and as many lines as fit, for a change, which must not be made again to see the rest.
    pub fn summary(self, heading: &str, lines: &[String]) -> String {
        let rest = |shown: usize| {
            if shown < lines.len() { format!("… and {} more.", lines.len() - shown) } else { String::new() }
        };
        self.most(lines.len(), |shown| stack([heading, &stack(&lines[..shown]), &rest(shown)]))
            .unwrap_or_else(|| stack([heading, &rest(0)]))
    }
}
