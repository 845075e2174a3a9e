//! What in a fork leads to the original: the links to shared folders, and its repositories' borrowed objects.

use std::io::{self, Write};
use std::path::Path;

use super::record::io_failure;
use super::spares::ForkDirectory;
use crate::boundary::{Anchor, Gate, GitDir};
use crate::checkout::{Context, Txn};
use crate::disk::{self, Dir};
use crate::error::Result;
use crate::path::WorkPath;
use crate::store::{ForkRecord, RootRecord, Update};
use crate::task::Task;

/// Gives `folder` a repository that is like the original's, and borrows its objects.
pub(super) fn add_repository(
    (gate, git_dir): (&Gate, &GitDir),
    folder: &WorkPath,
    fork: &ForkRecord,
    task: &Task,
) -> Result<()> {
    let rules = &gate.mount(folder.mount())?.rules;
    let is_left_out = |name: &str| rules.file_left_out(&folder.join(name).rel()).is_some();
    let is_absent = (rules.has_exclude() || rules.has_include()).then_some(&is_left_out as &dyn Fn(&str) -> bool);
    let add = || {
        let parent = Dir::open_real(&fork.directory)?.open_beneath(folder.as_str())?;
        git_dir.copy_to(&parent.ensure_dir(".git")?, is_absent, task)?;
        // Git refuses a repository that is another user's.
        let user = fork.user.as_ref().filter(|user| user.owns(gate, folder));
        user.map_or(Ok(()), |user| parent.set_owner(".git", user.owner))
    };
    add().map_err(|error| task.check().err().unwrap_or_else(|| io_failure(error)))
}

/// Makes all the links, or makes them lead to where the original is now.
pub(super) fn link_to_original(gate: &Gate, fork: &ForkRecord) -> Result<()> {
    let top = Dir::open_real(&fork.directory).map_err(io_failure)?;
    for path in &fork.shared {
        let target = gate.real_path(path)?;
        let link = |dir: Dir| dir.clear(path.name()).and_then(|()| dir.create_link(path.name(), target.as_bytes()));
        top.open_beneath(path.folder()).and_then(link).map_err(io_failure)?;
    }
    for (index, folder) in fork.with_git.iter().enumerate() {
        let Some(git_dir) = gate.git_dir(folder) else { continue };
        let in_sandbox = fork.objects_folder(index);
        let borrow = || {
            std::fs::create_dir_all(&in_sandbox)?;
            let info = top.open_beneath(&format!("{folder}/.git/objects/info"))?;
            info.clear("alternates")?;
            let lines = [git_dir.objects(), in_sandbox.clone()].map(|path| as_alternate(&path)).concat();
            info.create_file("alternates", false)?.write_all(lines.as_bytes())
        };
        borrow().map_err(io_failure)?;
    }
    Ok(())
}

/// In git's quotes, since a path may hold a line break.
fn as_alternate(path: &str) -> String {
    format!("\"{}\"\n", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// Finds the forks again after the folder that holds them has moved.
pub fn follow_moves(cx: &Context, home: &ForkDirectory) -> Result<()> {
    let new_place = |fork: &ForkRecord| {
        let is_gone =
            matches!(Dir::open_real(&fork.directory), Err(error) if error.kind() != io::ErrorKind::PermissionDenied);
        let name = Path::new(&fork.directory).file_name()?.to_str()?;
        is_gone.then(|| disk::real_path(&format!("{}/{name}", home.path)).ok())?
    };
    let has_moved =
        cx.store().state()?.checkouts.values().filter_map(|it| it.fork.as_ref()).any(|it| new_place(it).is_some());
    let follow = |txn: &mut Txn| {
        for (checkout, record) in txn.view.state.checkouts.clone() {
            let Some((directory, fork)) = record.fork.and_then(|fork| Some((new_place(&fork)?, fork))) else {
                continue;
            };
            let fork = ForkRecord { directory, ..fork };
            for (mount, root) in record.roots {
                let Ok(anchor) = Anchor::at(&fork.folder(&mount)) else { continue };
                txn.update(Update::Root {
                    checkout: checkout.clone(),
                    mount,
                    record: Some(RootRecord { anchor, ..root }),
                });
            }
            link_to_original(&txn.view.gate, &fork).unwrap_or_else(|error| cx.listeners().warn(&error));
            txn.update(Update::Fork { checkout, record: fork });
        }
        Ok(())
    };
    if has_moved { cx.transact(follow) } else { Ok(()) }
}
