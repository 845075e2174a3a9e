//! Git's deltas: an object as instructions to copy parts of another, and to insert the rest. gix only reads them.

/// The shortest run that is looked up. A shorter copy would cost nearly as much as its bytes.
pub const WINDOW: usize = 16;
const LONGEST_COPY: usize = 0xFF_FFFF;
const LONGEST_INSERT: usize = 0x7F;

/// Of the first [`WINDOW`] bytes. The high bits are the well mixed ones.
pub fn window_hash(bytes: &[u8]) -> u64 {
    let word = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap_or(&[0; 8]));
    (word(0).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29) ^ word(8)).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

/// None if it would take more than `limit` bytes. `base` must be under 4 GiB.
pub fn encode(base: &[u8], target: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut delta = Delta(Vec::new());
    delta.size(base.len());
    delta.size(target.len());
    // Most changes are in one place, and what lies around it needs no index.
    let head = shared_start(base, target);
    let tail = shared_end(&base[head..], &target[head..]);
    let blocks = Blocks::new(base, head..base.len() - tail);
    let target = &target[..target.len() - tail];

    delta.copy(0, head);
    let mut unmatched = head;
    let mut at = head;
    while at + WINDOW <= target.len() {
        if delta.0.len() + (at - unmatched) > limit {
            return None;
        }
        let Some(found) = blocks.find(&target[at..]) else {
            at += 1;
            continue;
        };
        let back = shared_end(&base[..found], &target[unmatched..at]);
        let length = shared_start(&base[found..], &target[at..]);
        delta.insert(&target[unmatched..at - back]);
        delta.copy(found - back, back + length);
        at += length;
        unmatched = at;
    }
    delta.insert(&target[unmatched..]);
    delta.copy(base.len() - tail, tail);
    (delta.0.len() <= limit).then_some(delta.0)
}

/// Where the base has each of its aligned windows.
struct Blocks<'a> {
    base: &'a [u8],
    starts: Vec<u32>,
    shift: u32,
}

impl<'a> Blocks<'a> {
    fn new(base: &'a [u8], part: std::ops::Range<usize>) -> Blocks<'a> {
        let bits = (part.len() / WINDOW).max(1).ilog2() + 2;
        let mut blocks = Blocks { base, starts: vec![0; 1 << bits], shift: u64::BITS - bits };
        // Backwards, so that of equal windows the first is kept, from which the longest copy starts.
        for start in (0..part.len() / WINDOW).rev().map(|block| part.start + block * WINDOW) {
            let slot = blocks.slot(&base[start..]);
            blocks.starts[slot] = start as u32;
        }
        blocks
    }

    fn slot(&self, bytes: &[u8]) -> usize {
        (window_hash(bytes) >> self.shift) as usize
    }

    fn find(&self, bytes: &[u8]) -> Option<usize> {
        let start = self.starts[self.slot(bytes)] as usize;
        (self.base[start..].first_chunk::<WINDOW>()? == bytes.first_chunk()?).then_some(start)
    }
}

struct Delta(Vec<u8>);

impl Delta {
    /// Seven bits to a byte, the lowest first.
    fn size(&mut self, mut size: usize) {
        while size >= 0x80 {
            self.0.push(size as u8 | 0x80);
            size >>= 7;
        }
        self.0.push(size as u8);
    }

    fn insert(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(LONGEST_INSERT) {
            self.0.push(piece.len() as u8);
            self.0.extend(piece);
        }
    }

    /// Of the offset's four bytes and the length's three, only those that are not zero follow. A bit marks each.
    fn copy(&mut self, start: usize, length: usize) {
        for offset in (start..start + length).step_by(LONGEST_COPY) {
            let length = LONGEST_COPY.min(start + length - offset);
            let marks = self.0.len();
            self.0.push(0x80);
            let bytes = (offset as u64 | (length as u64) << 32).to_le_bytes();
            for (bit, byte) in bytes.into_iter().enumerate().filter(|(_, byte)| *byte != 0) {
                self.0[marks] |= 1 << bit;
                self.0.push(byte);
            }
        }
    }
}

const STRIDE: usize = 64;

fn shared_start(one: &[u8], other: &[u8]) -> usize {
    let strides = one.chunks_exact(STRIDE).zip(other.chunks_exact(STRIDE));
    let coarse = strides.take_while(|(one, other)| one == other).count() * STRIDE;
    coarse + one[coarse..].iter().zip(&other[coarse..]).take_while(|(one, other)| one == other).count()
}

fn shared_end(one: &[u8], other: &[u8]) -> usize {
    let strides = one.rchunks_exact(STRIDE).zip(other.rchunks_exact(STRIDE));
    let coarse = strides.take_while(|(one, other)| one == other).count() * STRIDE;
    let [one, other] = [one, other].map(|bytes| bytes.iter().rev().skip(coarse));
    coarse + one.zip(other).take_while(|(one, other)| one == other).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// As `gitformat-pack` describes it.
    fn apply(base: &[u8], delta: &[u8]) -> Vec<u8> {
        let mut bytes = delta.iter().copied();
        for _size in 0..2 {
            bytes.find(|byte| *byte < 0x80);
        }
        let mut result = Vec::new();
        while let Some(instruction) = bytes.next() {
            if instruction < 0x80 {
                assert_ne!(instruction, 0);
                result.extend(bytes.by_ref().take(instruction.into()));
                continue;
            }
            let marked = (0..7).filter(|bit| instruction & 1 << bit != 0);
            let fields: u64 = marked.map(|bit| u64::from(bytes.next().unwrap()) << (8 * bit)).sum();
            assert_ne!(fields >> 32, 0, "a length of zero would mean 65,536");
            result.extend(&base[fields as u32 as usize..][..(fields >> 32) as usize]);
        }
        result
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_delta_gives_its_target(
            pieces in prop::collection::vec(prop::collection::vec(0..4u8, 0..300), 6),
            orders in [prop::collection::vec(0..6usize, 0..8), prop::collection::vec(0..6usize, 0..8)],
        ) {
            let [base, target] = orders.map(|order| order.iter().flat_map(|at| pieces[*at].clone()).collect::<Vec<u8>>());
            prop_assert_eq!(apply(&base, &encode(&base, &target, usize::MAX).unwrap()), target);
        }
    }

    #[test]
    fn scattered_changes_to_a_large_object_take_few_bytes() {
        let base: Vec<u8> = (0..5_000_000u32).flat_map(u32::to_le_bytes).collect();
        let mut target = base.clone();
        target[100] ^= 1;
        target.splice(19_000_000..19_000_000, *b"inserted");
        assert_eq!(apply(&base, &encode(&base, &target, 100).unwrap()), target);
        assert_eq!(encode(&base[..1000], &base[1000..2000], 500), None);
    }
}
