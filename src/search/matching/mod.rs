//! The matchers behind `glob` and `grep`. They judge one path or one file's content; walking is the caller's job.

mod class_budget;
mod clip;
mod cost;
mod expression;
mod filter;
mod glob;
mod grep;
mod options;
mod report;
mod sieve;
mod source;
#[cfg(test)]
mod tests;

pub use self::filter::{BloomFilter, Need};
pub use self::glob::Glob;
pub use self::grep::{Grep, GrepWorker};
pub use self::options::{MatchOptions, Window};
pub use self::report::LineMatch;
