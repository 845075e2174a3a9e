//! mountkeep's core. `docs/architecture.md` is the guide to it.
//!
//! A module imports only from those listed before it.

pub mod error;

pub mod task;

pub mod pool;

pub mod path;

pub mod text;

pub mod disk;

pub mod boundary;

pub mod store;

pub mod checkout;

pub mod search;

pub mod command;

pub mod workspace;

pub mod tools;

#[cfg(feature = "node")]
#[cfg_attr(test, allow(dead_code, reason = "only Node calls it"))]
mod binding;

#[cfg(test)]
mod testing;
