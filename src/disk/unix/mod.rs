//! What Linux and macOS share: the `*at` calls, never following a link.

mod dir;
mod listing;
mod locks;
mod meta;
mod paths;
mod rename;
mod store_files;

#[cfg(target_os = "linux")]
pub use dir::SEARCH;
pub use dir::{Dir, is_link_refusal};
pub(super) use locks::{file_id, file_id_at, lock_on};
pub(super) use meta::nanoseconds;
pub use meta::{adopt_attributes, may_give_away, meta_of, own_user};
pub use paths::{canonicalize, host_form, slashed, split_path, state_directory};
pub use store_files::{
    create_private_dir, default_file_mode, meta_at, read_at, remove_mapped, replace_file, sync_content, sync_directory,
    sync_file, write_at,
};
