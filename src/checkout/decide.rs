//! The three-way table, as a pure function. Absence is a value like any other.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The disk and the branch hold the same, which becomes the base.
    Agree,
    /// Only the disk has moved: a sync takes it in, and a materialize leaves it.
    DiskMoved,
    /// Only the branch has moved: a sync leaves the draft, and a materialize writes it.
    BranchMoved,
    /// Both have: a merge if the lines allow, and otherwise a conflict.
    Diverged,
}

pub fn decide<T: PartialEq>(disk: T, work: T, base: T) -> Decision {
    if disk == work {
        Decision::Agree
    } else if work == base {
        Decision::DiskMoved
    } else if disk == base {
        Decision::BranchMoved
    } else {
        Decision::Diverged
    }
}

/// The value that keeps both sides' changes, if at most one of them changed.
pub fn pick<T: PartialEq + Copy>(base: T, one: T, other: T) -> Option<T> {
    match decide(one, other, base) {
        Decision::Agree | Decision::DiskMoved => Some(one),
        Decision::BranchMoved => Some(other),
        Decision::Diverged => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUES: [Option<u8>; 4] = [None, Some(1), Some(2), Some(3)];

    #[test]
    fn no_decision_drops_a_side_that_moved() {
        for (disk, work, base) in
            VALUES.iter().flat_map(|d| VALUES.iter().flat_map(move |w| VALUES.map(|b| (*d, *w, b))))
        {
            let expected = match (disk != base, work != base) {
                (true, false) => Decision::DiskMoved,
                (false, true) => Decision::BranchMoved,
                (true, true) if disk != work => Decision::Diverged,
                _ => Decision::Agree,
            };
            assert_eq!(decide(disk, work, base), expected);
            assert_eq!(pick(base, disk, work), pick(base, work, disk));
            assert!(
                [disk, work]
                    .iter()
                    .all(|side| *side == base || pick(base, disk, work).is_none_or(|kept| kept == *side))
            );
        }
    }
}
