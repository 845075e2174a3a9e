//! What a system can tell of a locked file.

/// Device and inode.
pub(super) type FileId = (u64, u64);

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(windows, allow(dead_code, reason = "Windows' locks belong to a handle, and need no care"))]
pub(super) enum Lock {
    Shared,
    Exclusive,
}
