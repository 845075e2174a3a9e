//! Some of the pieces of one change to one file.

use serde::{Deserialize, Serialize};

/// A flag for each piece. A single flag stands for all, so most selections need no diff to count them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection(Vec<bool>);

impl Selection {
    pub fn uniform(is_all: bool) -> Selection {
        Selection(vec![is_all])
    }

    pub fn of(flags: impl IntoIterator<Item = bool>) -> Selection {
        let flags: Vec<bool> = flags.into_iter().collect();
        if flags.contains(&true) && flags.contains(&false) {
            Selection(flags)
        } else {
            Selection::uniform(flags.contains(&true))
        }
    }

    pub fn is_all(&self) -> bool {
        self.0 == [true]
    }

    pub fn is_empty(&self) -> bool {
        !self.0.contains(&true)
    }

    pub fn has(&self, piece: usize) -> bool {
        self.is_all() || self.0.get(piece) == Some(&true)
    }

    pub fn and(&self, other: &Selection) -> Selection {
        self.combined(other, |a, b| a && b)
    }

    pub fn or(&self, other: &Selection) -> Selection {
        self.combined(other, |a, b| a || b)
    }

    pub fn without(&self, other: &Selection) -> Selection {
        self.combined(other, |a, b| a && !b)
    }

    pub fn inverse(&self) -> Selection {
        Selection::uniform(true).without(self)
    }

    fn combined(&self, other: &Selection, combine: fn(bool, bool) -> bool) -> Selection {
        Selection::of((0..self.0.len().max(other.0.len())).map(|piece| combine(self.has(piece), other.has(piece))))
    }
}
