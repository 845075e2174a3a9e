//! A fork's overlays. They are mounted once, in a mount table of their own, which every process that has the fork open
//! shares: two mounts of one overlay would each miss the other's writes.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use crate::disk::{self, Dir};
use crate::namespaces::{MountTable, Namespace};
use crate::store::ForkRecord;

const HOLDER: &str = "holder-";

pub struct Layers {
    pub table: MountTable,
    /// Locked while this process holds the table. Its name tells another process where to find that.
    note: (PathBuf, File),
}

/// Overlays that work, and whose places in the fork need not exist yet.
pub struct LooseLayers {
    table: MountTable,
    overlays: Vec<OwnedFd>,
}

impl LooseLayers {
    /// `originals` has the real path of each of the fork's layers.
    pub fn mount(fork: &ForkRecord, originals: &[String]) -> io::Result<LooseLayers> {
        let table = MountTable::new()?;
        let mount = |(index, original): (usize, &String)| {
            let [upper, work, empty] =
                ["upper", "work", "empty"].map(|it| format!("{}/{index}/{it}", fork.layers_folder()));
            let is_new = !Path::new(&upper).exists();
            // An earlier mount leaves a mark here that refuses the next.
            disk::remove_tree(Path::new(&work))?;
            [&upper, &work, &empty].into_iter().try_for_each(fs::create_dir_all)?;
            // Without such attributes an overlay mounts, and then cannot replace a folder.
            xattr::set(&empty, "user.mountkeep", b"")?;
            let meta = Dir::open_real(original).and_then(|dir| dir.meta()).ok();
            if let Some(meta) = meta.filter(|_| is_new) {
                Dir::open_real(&upper)?.set_attributes(meta.mode, meta.mtime_ns)?;
            }
            table.overlay([if meta.is_some() { original } else { &empty }, &upper, &work])
        };
        let overlays = originals.iter().enumerate().map(mount).collect::<io::Result<_>>()?;
        Ok(LooseLayers { table, overlays })
    }

    pub fn place(self, fork: &ForkRecord) -> io::Result<Layers> {
        for (overlay, layer) in self.overlays.iter().zip(&fork.layers) {
            match self.table.place(overlay, &fork.folder(layer.path.as_str())) {
                // Whoever removed the folder wanted it gone.
                Err(error) if disk::is_race(&error) => {}
                placed => placed?,
            }
        }
        Layers::hold(self.table, fork)
    }
}

impl Layers {
    /// Joins a process that has them mounted, or else mounts them.
    pub fn open(fork: &ForkRecord, originals: &[String]) -> io::Result<Layers> {
        let lock = File::create(format!("{}/lock", fork.layers_folder()))?;
        lock.lock()?;
        let mut is_held = false;
        for entry in fs::read_dir(fork.layers_folder())? {
            let entry = entry?;
            let Some(holder) = entry.file_name().to_str().and_then(|it| Some(it.strip_prefix(HOLDER)?.to_owned()))
            else {
                continue;
            };
            let is_alive = || File::open(entry.path()).is_ok_and(|note| note.try_lock().is_err());
            match is_alive().then(|| join(&holder)).flatten() {
                Some(table) => return Layers::hold(table, fork),
                None if is_alive() => is_held = true,
                None => _ = fs::remove_file(entry.path()),
            }
        }
        if is_held {
            return Err(io::Error::other("a process that this one cannot reach has them mounted"));
        }
        LooseLayers::mount(fork, originals)?.place(fork)
    }

    fn hold(table: MountTable, fork: &ForkRecord) -> io::Result<Layers> {
        let [descriptor, _] = table.namespace.descriptors();
        let holder = format!("{}-{descriptor}-{}", std::process::id(), table.namespace.number()?);
        let path = PathBuf::from(format!("{}/{HOLDER}{holder}", fork.layers_folder()));
        let note = File::create(&path)?;
        note.lock()?;
        Ok(Layers { table, note: (path, note) })
    }

    pub fn root(&self) -> Dir {
        self.table.root().clone()
    }

    pub fn path_from_outside(&self, real: &Path) -> PathBuf {
        self.table.path_from_outside(real)
    }
}

impl Drop for Layers {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.note.0);
    }
}

/// None if the holder has gone, or is out of this process's sight.
fn join(holder: &str) -> Option<MountTable> {
    let numbers: Vec<u64> = holder.split('-').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [process, descriptor, number] = numbers[..] else { return None };
    let link = format!("/proc/{process}/fd/{descriptor}");
    // The descriptor may be something else by now, which must not be opened.
    fs::read_link(&link).ok().filter(|target| target == Path::new(&format!("mnt:[{number}]")))?;
    MountTable::of(Namespace::open(&link).ok().filter(|namespace| namespace.number().ok() == Some(number))?).ok()
}
