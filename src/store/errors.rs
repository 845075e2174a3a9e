//! The errors that any part of the store may give.

use crate::error::{Code, Error};

pub(super) fn corrupt(what: impl std::fmt::Display) -> Error {
    Code::StoreCorrupt.error(format!(
        "The store is damaged: {what}. Nothing was changed. Restore it from a copy, or open with a new `store`; \
         `git fsck` in it shows what is left."
    ))
}

pub(super) fn store_io(error: std::io::Error) -> Error {
    match Code::of_io(&error) {
        Code::NoSpace | Code::PermissionDenied | Code::ReadOnly => Error::io(&error, "the store"),
        _ => Code::Io.error(format!("Could not use the store: {error}.")),
    }
}
