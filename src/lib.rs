//! mountkeep's core. `docs/architecture.md` is the guide to it.
//!
//! A module imports only from those listed before it.

#[macro_use]
mod declare;

pub mod error;

pub mod task;

pub mod pool;

pub mod path;

pub mod text;

pub mod arguments;

pub mod options;

#[allow(unsafe_code, reason = "it makes system calls that no library wraps")]
pub mod disk;

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "it starts processes that share the host's memory")]
pub mod namespaces;

pub mod git_program;

pub mod boundary;

pub mod store;

pub mod checkout;

pub mod files;

pub mod search;

pub mod mounts;

pub mod history;

pub mod runs;

pub mod forks;

pub mod commit;

pub mod remote;

pub mod command;

pub mod api;

pub mod tools;

#[cfg(feature = "node")]
#[cfg_attr(test, allow(dead_code, reason = "only Node calls it"))]
#[allow(unsafe_code, reason = "napi's conversions take raw handles")]
mod binding;

#[cfg(test)]
mod testing;
