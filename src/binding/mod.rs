//! The only user of napi: the classes `Workspace`, `Run` and `Fork`, whose methods run on napi's tokio runtime.
//!
//! `js/` wraps them for the host: it adds error stacks, `AbortSignal`, events and disposal.

mod argument;
mod classes;
mod control;
mod host;
mod methods;
mod promise;
mod reply;
mod teardown;
