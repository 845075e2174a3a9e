//! Room that is set aside, so that `gc` can still write when the disk is full.

use std::fs::{self, File};
use std::io::{self, Write};

use crate::store::shared::Store;

const SIZES: std::ops::RangeInclusive<u64> = 64 << 10..=32 << 20;

impl Store {
    /// Makes it an eighth of the store, as far as the disk allows.
    pub fn keep_reserve(&self) {
        let wanted = (self.objects.packed_size() / 8).clamp(*SIZES.start(), *SIZES.end());
        let grow = || {
            let mut file = File::options().append(true).create(true).open(self.layout.local("reserve"))?;
            let size = file.metadata()?.len();
            // Not zeros, which a disk that compresses would find no room for later.
            let noise = |at: u64| std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), at);
            let bytes: Vec<u8> = (size / 8..wanted / 8).flat_map(|at| noise(at).to_le_bytes()).collect();
            // If it cannot be had, what is left of the disk is better left to the changes.
            file.write_all(&bytes).or_else(|_| file.set_len(size))
        };
        let _: io::Result<()> = grow();
    }

    pub fn spend_reserve(&self) {
        _ = fs::remove_file(self.layout.local("reserve"));
    }
}
