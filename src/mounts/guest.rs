//! A guest, such as the MCP server, names folders without knowing what the store's own host has set for them.

use crate::boundary::{Mode, MountConfig};
use crate::store::Registry;

fn is_same_folder(one: &MountConfig, other: &MountConfig) -> bool {
    let real = |mount: &MountConfig| std::fs::canonicalize(&mount.path).ok();
    real(one).is_some_and(|path| Some(path) == real(other))
}

/// The host's mount of that folder with the guest's rules added, or the guest's own if the host has none.
pub fn beside_host(registry: &Registry, own: MountConfig) -> MountConfig {
    let Some(host) = registry.of_host().find(|host| is_same_folder(host, &own)).cloned() else { return own };
    let both = |host: Option<Vec<String>>, own: Option<Vec<String>>| {
        [host, own].into_iter().flatten().reduce(|host, own| [host, own].concat())
    };
    MountConfig {
        mode: own.mode.filter(|mode| *mode == Mode::ReadOnly).or(host.mode),
        include: own.include.or(host.include),
        exclude: both(host.exclude, own.exclude),
        protect: both(host.protect, own.protect),
        ignore: both(host.ignore, own.ignore),
        ..host
    }
}

/// The host's mounts stay as they are, unless a name now means another folder. The guest's others replace those of the guest before it.
pub(super) fn remember(registry: &mut Registry, own: Vec<MountConfig>) {
    let is_displaced = |host: &MountConfig| own.iter().any(|own| own.name == host.name && own.path != host.path);
    let hosts: Vec<MountConfig> = registry.of_host().filter(|host| !is_displaced(host)).cloned().collect();
    let is_new = |own: &MountConfig| hosts.iter().all(|host| host.name != own.name);
    let others: Vec<MountConfig> = own.into_iter().filter(is_new).collect();
    registry.guests = others.iter().map(|mount| mount.name.clone()).collect();
    registry.configured = [hosts, others].concat();
}
