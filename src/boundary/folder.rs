//! An open folder that the gate has judged. It reaches its own entries, by name, and has no way to go further: any
//! other folder has to be asked of the gate.

use std::fs::File;
use std::io;

use crate::disk::{self, Copier, Dir, Identity, Kind, Meta, Reader};
use crate::task::Task;

pub const CACHE_TAG: &str = "CACHEDIR.TAG";

#[derive(Clone, Debug)]
pub struct Folder(pub(super) Dir);

macro_rules! as_on_disk {
    ($(fn $method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(pub fn $method(&self, $($argument: $type),*) -> $result {
            self.0.$method($($argument),*)
        })*
    };
}

impl Folder {
    as_on_disk! {
        fn meta() -> io::Result<Meta>;
        fn identity() -> io::Result<Identity>;
        fn is_local() -> bool;
        fn is_large() -> bool;
        fn names() -> io::Result<Vec<String>>;
        fn set_mode(mode: u32) -> io::Result<()>;
        fn sync() -> io::Result<()>;
        fn stat(name: &str) -> io::Result<Meta>;
        fn find(name: &str) -> io::Result<Option<Meta>>;
        fn open_file(name: &str) -> io::Result<(Reader, Meta)>;
        fn is_live_database(name: &str, file: &Reader) -> bool;
        fn read_link(name: &str) -> io::Result<Vec<u8>>;
        fn create_file(name: &str, is_private: bool) -> io::Result<File>;
        fn create_link(name: &str, target: &[u8]) -> io::Result<()>;
        fn create_dir(name: &str) -> io::Result<()>;
        fn set_owner(name: &str, owner: (u32, u32)) -> io::Result<()>;
        fn set_link_time(name: &str, mtime_ns: i64) -> io::Result<()>;
        fn remove_file(name: &str) -> io::Result<()>;
        fn remove_dir(name: &str) -> io::Result<()>;
        fn clear(name: &str) -> io::Result<()>;
    }

    #[cfg(target_os = "linux")]
    as_on_disk! {
        fn watch_closes(name: &str, inotify: std::os::fd::BorrowedFd) -> io::Result<i32>;
    }

    /// The signature is that of the Cache Directory Tagging Specification. uv marks a Python environment so too,
    /// although nothing fills that again by itself.
    pub fn is_cache(&self) -> bool {
        const SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
        let mut head = [0; SIGNATURE.len()];
        self.open_file(CACHE_TAG).and_then(|(tag, _)| disk::read_at(&tag, &mut head, 0)).is_ok()
            && &head == SIGNATURE
            && self.stat("pyvenv.cfg").is_err()
    }

    pub fn hard_link(&self, name: &str, to: &Folder, new_name: &str) -> io::Result<()> {
        self.0.hard_link(name, &to.0, new_name)
    }

    /// Copies a file here with its time, mode, owner and attributes, by reflink where the disk has it.
    pub fn copy_whole(&self, from: &Folder, name: &str, new_name: &str) -> io::Result<()> {
        let (source, meta) = from.open_file(name)?;
        if meta.kind != Kind::File {
            return Err(io::ErrorKind::NotFound.into());
        }
        let copied = Copier::default().copy(&source, &meta, &self.0, new_name, &Task::default());
        copied.inspect_err(|_| _ = self.clear(new_name))?;
        _ = self.set_owner(new_name, meta.owner);
        _ = self.open_file(new_name).and_then(|(copy, _)| disk::copy_attributes(&source, &copy));
        Ok(())
    }

    pub fn rename_new(&self, name: &str, to: &Folder, new_name: &str) -> io::Result<()> {
        self.0.rename_new(name, &to.0, new_name)
    }

    pub fn exchange(&self, name: &str, other: &Folder, other_name: &str) -> io::Result<bool> {
        self.0.exchange(name, &other.0, other_name)
    }
}
