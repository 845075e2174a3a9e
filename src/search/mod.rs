//! Finding files by name or by content.

mod matching;

pub use self::matching::{BloomFilter, Glob, Grep, GrepWorker, LineMatch, MatchOptions, Need, Window};
