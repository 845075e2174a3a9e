//! Handles on directories, and all that differs between operating systems in working with files.
//!
//! Nothing here follows a link: a name is opened beneath a handle, so a check and a use see the same directory.
//! Following links is the gate's job, since only it knows the rules.

mod absence;
mod attributes;
mod copy;
mod entry;
mod finish;
#[cfg(target_os = "linux")]
mod holders;
#[cfg(target_os = "linux")]
mod linux;
mod lock_types;
mod locks;
#[cfg(all(unix, not(target_os = "linux")))]
mod macos;
mod meta;
#[cfg(not(target_os = "linux"))]
mod plain_copy;
mod read;
mod resolver;
mod spelling;
#[cfg(all(test, unix))]
mod tests;
#[cfg(unix)]
mod unix;
mod users;
#[cfg(windows)]
mod windows;

pub use absence::is_race;
pub use attributes::{Attributes, Ownership};
#[cfg(not(target_os = "linux"))]
pub use attributes::{attributes_of, restore_attributes};
pub use copy::{Copier, remove_tree};
pub use entry::DirEntry;
pub use finish::finish_file;
#[cfg(target_os = "linux")]
pub use holders::{has_writer_outside, is_held_by_a_process, number_in_stat, proc_entries, written_through};
#[cfg(target_os = "linux")]
use linux as native;
#[cfg(target_os = "linux")]
pub use linux::{attributes_of, restore_attributes};
pub use locks::{Reader, SQLITE_COMPANIONS, close_unlocked_files};
#[cfg(all(unix, not(target_os = "linux")))]
use macos as native;
pub use meta::{CLOCK_TICK_MS, Identity, Kind, Meta};
pub use native::{EVENTS_ARE_ORDERED, copy_attributes, start_writeback};
pub use read::read_whole;
pub use resolver::Resolver;
pub use spelling::{real_path, real_path_so_far};
pub use system::{
    Dir, adopt_attributes, canonicalize, create_private_dir, default_file_mode, host_form, is_link_refusal,
    may_give_away, meta_at, meta_of, own_user, read_at, remove_mapped, replace_file, slashed, split_path,
    state_directory, sync_content, sync_directory, sync_file, write_at,
};
#[cfg(unix)]
use unix as system;
pub use users::{admit_user, barrier_above, give_folder, let_pass};
#[cfg(windows)]
use {windows as native, windows as system};
