//! Places where bubblewrap shows something of ours in place of the host's: a private `/tmp`, and the scope's stand-ins.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};

use crate::command::scope::Temporary;
use crate::command::{Rule, Scope};
use crate::disk;

/// Leaves in `stand_ins` only those that are used, each with a place of its own.
pub fn with_stand_ins(named: &Scope) -> io::Result<Scope> {
    let mut scope = named.clone();
    // A mount, or a folder that the host has granted, stays what it is.
    let is_free = |own: &Path| named.around(own).map_or(named.reads_all, |it| it == (own, Rule::HiddenFile));
    scope.stand_ins.retain(|own, _| is_free(own) && named.beneath(own).next().is_none());
    for (own, ours) in scope.stand_ins.clone() {
        scope.set(own, named.rule_at(&ours).unwrap_or(Rule::Read));
    }
    if let Some(temporary) =
        named.temporary.as_ref().filter(|_| named.around(tmp()) == Some((tmp(), Rule::HiddenFolder)))
    {
        add_private_tmp(&mut scope, temporary)?;
    }
    Ok(scope)
}

fn tmp() -> &'static Path {
    Path::new("/tmp")
}

/// bubblewrap follows links when it makes a mount point, and a command can plant one in its `/tmp`. So each name in
/// `/tmp` that leads to a place is a mount point itself, which cannot be replaced, and commands share a `/tmp` only if
/// they have the same such names.
fn add_private_tmp(scope: &mut Scope, Temporary { home, alias }: &Temporary) -> io::Result<()> {
    let top = |path: &Path| Some(tmp().join(path.strip_prefix(tmp()).ok()?.iter().next()?));
    let tops: BTreeSet<PathBuf> =
        scope.beneath(tmp()).filter(|(_, rule)| !rule.hides()).filter_map(|(path, _)| top(path)).collect();
    scope.retain(|path| top(path).is_none_or(|top| tops.contains(&top)));
    for top in &tops {
        if scope.around(top).is_none_or(|(place, _)| place != top) {
            scope.set(top, Rule::HiddenFolder);
        }
    }
    let private = home.join(format!("{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&tops)));
    if !private.is_dir() {
        disk::create_private_dir(&private)?;
        scope.user.map(|user| disk::give_folder(home, &private, user)).transpose()?;
    }
    if let Some((name, scratch)) = alias.as_ref().and_then(|(alias, scratch)| Some((alias.file_name()?, scratch))) {
        // It is there already, unless this is the first command or one has removed it.
        _ = std::os::unix::fs::symlink(scratch, private.join(name));
    }
    scope.set(tmp(), Rule::Write);
    scope.stand_ins.insert(tmp().to_owned(), private);
    Ok(())
}
