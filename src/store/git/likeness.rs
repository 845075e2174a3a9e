//! Finds, among the objects met so far, those most like a new one. It goes by content alone, so it needs no walk
//! through the versions, and a file that was renamed or copied is found too.

use super::delta::{WINDOW, window_hash};

const FEATURES: usize = 16;
/// One shared feature may be chance.
const FEWEST_SHARED: usize = 2;
const MAX_SLOT_BITS: u32 = 22;
const NOBODY: u32 = u32::MAX;

/// For each feature, the last object that had it. Two features may share a slot, which only costs a poorer guess.
pub struct Likeness {
    holders: Vec<u32>,
}

impl Likeness {
    pub fn new(objects: usize) -> Likeness {
        let bits = ((objects.max(1) * FEATURES).ilog2() + 3).min(MAX_SLOT_BITS);
        Likeness { holders: vec![NOBODY; 1 << bits] }
    }

    /// Notes the object numbered `number`, and gives earlier ones' numbers, the most alike first.
    pub fn meet(&mut self, number: usize, bytes: &[u8]) -> Vec<usize> {
        let mut holders = Vec::new();
        for feature in features(bytes) {
            let slot = (feature >> 20) as usize % self.holders.len();
            holders.push(std::mem::replace(&mut self.holders[slot], number as u32));
        }
        holders.retain(|holder| ![NOBODY, number as u32].contains(holder));
        holders.sort_unstable();
        let mut votes: Vec<&[u32]> = holders.chunk_by(u32::eq).filter(|votes| votes.len() >= FEWEST_SHARED).collect();
        votes.sort_by_key(|votes| std::cmp::Reverse((votes.len(), votes[0])));
        votes.into_iter().map(|votes| votes[0] as usize).collect()
    }
}

/// A min-hash: the windows' hashes fall into classes, and the least of each stands for the object. A small change
/// leaves most of them as they were.
fn features(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let mut least = [u64::MAX; FEATURES];
    for hash in bytes.windows(WINDOW).map(window_hash) {
        let class = &mut least[(hash >> 16) as usize % FEATURES];
        if hash < *class {
            *class = hash;
        }
    }
    least.into_iter().filter(|hash| *hash != u64::MAX)
}
