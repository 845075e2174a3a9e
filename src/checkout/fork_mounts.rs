//! A fork's mount table: the workspace's own, with the same rules on other folders.

use std::sync::Arc;

use parking_lot::Mutex;

use super::layers::Layers;
use crate::boundary::{Anchor, Fence, Mode, Mount, MountConfig, Original, Overlays, Table, Watch};
use crate::error::Result;
use crate::path::{self, WorkPath};
use crate::store::{CheckoutRecord, ForkRecord};

#[derive(Default)]
pub struct ForkMounts {
    /// The workspace's table that it was made from, and the table.
    cached: Mutex<Option<[Arc<Table>; 2]>>,
    layers: Mutex<Option<Arc<Layers>>>,
}

impl ForkMounts {
    pub fn layers(&self) -> Option<Arc<Layers>> {
        self.layers.lock().clone()
    }

    pub fn replace_layers(&self, layers: Option<Layers>) {
        let mut cached = self.cached.lock();
        *cached = None;
        *self.layers.lock() = layers.map(Arc::new);
    }

    pub fn table(&self, checkout: &CheckoutRecord, fork: &ForkRecord, original: Arc<Table>) -> Result<Arc<Table>> {
        let mut cached = self.cached.lock();
        let is_anchored = |(mount, anchor): &(Arc<Mount>, Anchor)| {
            checkout.roots.get(mount.name()).is_none_or(|root| root.anchor == *anchor)
        };
        if let Some([known, table]) = &*cached
            && Arc::ptr_eq(known, &original)
            && table.mounts.iter().all(is_anchored)
        {
            return Ok(table.clone());
        }
        let table = Arc::new(build(checkout, fork, &original, self.layers().as_deref())?);
        *cached = Some([original, table.clone()]);
        Ok(table)
    }
}

fn build(checkout: &CheckoutRecord, fork: &ForkRecord, original: &Table, layers: Option<&Layers>) -> Result<Table> {
    let mut table = Table { reserved: original.reserved.clone(), ..Table::default() };
    for (mount, anchor) in
        original.mounts.iter().filter(|(mount, _)| fork.mounts.iter().any(|name| name == mount.name()))
    {
        let config = MountConfig { watch: Some(Watch::Never), auto_materialize: None, ..mount.config.clone() };
        let (config, own_anchor) = match checkout.roots.get(mount.name()) {
            Some(root) => {
                // The links to shared folders are no part of the fork's work.
                let links = fork.shared.iter().filter(|path| path.mount() == mount.name()).map(literal_line);
                let ignore = Some(config.ignore.iter().flatten().cloned().chain(links).collect());
                (MountConfig { path: root.anchor.configured.clone(), ignore, ..config }, &root.anchor)
            }
            None => (MountConfig { mode: Some(Mode::ReadOnly), history: Some(false), ..config }, anchor),
        };
        let overlays = match layers {
            _ if !fork.layers.iter().any(|layer| layer.path.mount() == mount.name()) => Overlays::None,
            Some(layers) => Overlays::Beneath(layers.root()),
            None => Overlays::Unmounted,
        };
        let copy = Mount {
            repositories: mount.repositories.clone(),
            original: Some(Original { root: anchor.clone(), repositories: fork.repositories.clone(), overlays }),
            ..Mount::new(config)?
        };
        table.mounts.push((Arc::new(copy), own_anchor.clone()));

        // A fork's copies are not nested, but a folder that is another mount's or reserved stays fenced off in them.
        let others =
            original.mounts.iter().map(|(other, anchor)| (&anchor.real, Fence::Mount(other.name().to_owned())));
        for (real, fence) in others.chain(original.reserved.iter().map(|real| (real, Fence::Reserved))) {
            let rest = path::within(real, &anchor.real).filter(|rest| !rest.is_empty());
            table.places.extend(rest.map(|rest| (WorkPath::root(mount.name()).join(rest), fence)));
        }
    }
    Ok(table)
}

/// A line of gitignore syntax for exactly this path.
fn literal_line(path: &WorkPath) -> String {
    let mut line = String::from("/");
    for c in path.rel().chars() {
        match c {
            '\n' | '\r' => line.push('?'),
            '*' | '?' | '[' | ']' | '{' | '}' | '\\' | ' ' => line.extend(['\\', c]),
            _ => line.push(c),
        }
    }
    line
}
