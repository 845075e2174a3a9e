//! Records the mounts in the store: the configured ones at `open`, and those added, changed or removed later.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::guest;
use crate::boundary::{Anchor, Gate, Mount, MountConfig, Probe, RootState};
use crate::checkout::{Context, MountInfo, Mounts, News, Txn};
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::options::{MAX_NAME_BYTES, check_length};
use crate::path::{self, WorkPath, quoted};
use crate::store::{MAIN, Registry, RootRecord, Settings, Update};

pub fn anchor(mount: &Mount) -> Result<Anchor> {
    let path = quoted(&mount.config.path);
    Anchor::at(&mount.config.path).map_err(|error| {
        mount.refuse(match Code::of_io(&error) {
            Code::NotFound => format!("{path} does not exist. Check the path, or create the folder first."),
            Code::NotADirectory => format!("{path} is not a folder. Mount its folder, with an `include` for the file."),
            _ => format!("{path} cannot be opened: {error}."),
        })
    })
}

pub fn check_distinct(mounts: &[(Arc<Mount>, Anchor)], reserved: &[String]) -> Result<()> {
    for (at, (mount, anchor)) in mounts.iter().enumerate() {
        if let Some((other, _)) =
            mounts[..at].iter().find(|(_, other)| other.real == anchor.real || other.identity == anchor.identity)
        {
            return Err(mount.refuse(format!("its folder is mount \"{}\" already. Mount a folder once.", other.name())));
        }
        if reserved.iter().any(|folder| path::within(&anchor.real, folder).is_some()) {
            return Err(mount
                .refuse("its folder is, or lies in, the store or the folder for forks. Keep those elsewhere.".into()));
        }
    }
    Ok(())
}

/// Records a mount's root. One that has been given another folder starts again with no base.
fn register(txn: &mut Txn, mount: &Mount, is_in_use: bool) -> Result<Anchor> {
    let name = mount.name();
    let root = WorkPath::root(mount.name());
    let known = txn.view.record().roots.get(name).cloned();
    if let Some(known) = known.as_ref().filter(|known| is_in_use && known.anchor.configured == mount.config.path) {
        return Ok(known.anchor.clone());
    }
    let anchor = anchor(mount)?;
    let is_same_folder = known.as_ref().is_some_and(|known| known.anchor.real == anchor.real);
    if let Some(pid) = txn.writer.others()?.first().filter(|_| is_in_use && known.is_some() && !is_same_folder) {
        let message = format!(
            "Mount \"{name}\" cannot be given another folder while process {pid} has the store open. Close that first, or use another `store`."
        );
        return Err(Code::StoreBusy.error(message).in_mount(name));
    }
    let record = match known.filter(|_| is_same_folder) {
        Some(known) => RootRecord { anchor: Anchor { identity: known.anchor.identity, ..anchor.clone() }, ..known },
        None => {
            let drafts: Vec<WorkPath> =
                txn.view.record().drafts.range(root.beneath()).map(|(path, _)| path.clone()).collect();
            drafts.iter().for_each(|path| txn.set_draft(path, None));
            let has_history = txn.tree().is_dir(&root)?;
            RootRecord { anchor: anchor.clone(), survey: None, inherited: txn.view.head().filter(|_| has_history) }
        }
    };
    txn.update(Update::Root { checkout: MAIN.to_owned(), mount: name.to_owned(), record: Some(record) });
    Ok(anchor)
}

/// The warning for a mount that now holds files which it excluded when the store was last opened.
fn narrowed_exclude(registry: &Registry, mount: &Mount) -> Option<Error> {
    let before = registry.configured.iter().find(|before| before.path == mount.config.path)?;
    let before = (before.exclude != mount.config.exclude).then(|| Mount::new(before.clone()).ok())??;
    let line = quoted(before.rules.exclude_lost_in(&mount.rules)?);
    let name = mount.name();
    let message = format!(
        "Mount \"{name}\" no longer excludes {line}, as it did when this store was last opened. Such files now enter \
         its history."
    );
    Some(Code::InvalidConfig.error(message).in_mount(name))
}

fn change_registry(txn: &mut Txn, change: impl FnOnce(&mut Registry)) -> Result<()> {
    let mut registry = txn.view.state.registry.clone();
    change(&mut registry);
    if registry != txn.view.state.registry {
        txn.update(Update::Registry(registry));
    }
    Ok(())
}

/// Who has given the mounts that a workspace is opened with.
#[derive(Clone, Copy)]
pub enum Giver<'a> {
    /// Its settings are remembered with them.
    Host(&'a Settings),
    Guest,
    Store,
}

pub fn register_configured(cx: &Context, giver: Giver) -> Result<()> {
    let Mounts { configured, reserved, .. } = cx.checkout.main_mounts();
    cx.transact(|txn| {
        let anchors = configured
            .iter()
            .map(|mount| Ok((mount.clone(), register(txn, mount, true)?)))
            .collect::<Result<Vec<_>>>()?;
        check_distinct(&anchors, reserved)?;
        for mount in configured {
            if let Some(warning) = narrowed_exclude(&txn.view.state.registry, mount) {
                txn.tell(News::Warning(warning));
            }
        }
        change_registry(txn, |registry| {
            let before = registry.configured.clone();
            let given = configured.iter().map(|mount| mount.config.clone()).collect();
            match giver {
                Giver::Host(settings) => {
                    registry.settings = settings.clone();
                    registry.configured = given;
                    registry.guests.clear();
                }
                Giver::Guest => guest::remember(registry, given),
                Giver::Store => {}
            }
            // If the host has changed a label or the order in its configuration, that overrides an
            // earlier `updateMount`.
            let label_in = |mounts: &[MountConfig], name: &str| {
                mounts.iter().find(|mount| mount.name == name).map(|mount| mount.label.clone())
            };
            registry.labels.retain(|name, _| label_in(&before, name) == label_in(&registry.configured, name));
            if !before.iter().map(|mount| &mount.name).eq(registry.configured.iter().map(|mount| &mount.name)) {
                registry.order.clear();
            }
        })
    })?;
    let view = cx.view()?;
    configured.iter().for_each(|mount| warn_of_idle_excludes(cx, &view.gate, mount));
    Ok(())
}

/// Warns of an `exclude` line that is written as a workspace path or a host path, and so silently hides nothing.
fn warn_of_idle_excludes(cx: &Context, gate: &Gate, mount: &Mount) {
    let name = mount.name();
    let root = disk::slashed(&mount.config.path);
    let lacks_namesake =
        || matches!(gate.probe_any(&WorkPath::root(name).join(name)), Ok(Probe::At(place)) if !place.exists());
    for line in mount.config.exclude.iter().flatten() {
        let meant = path::within(line, &root).or_else(|| path::within(line, name).filter(|_| lacks_namesake()));
        if let Some(meant) = meant.filter(|meant| !meant.is_empty() && root != "/") {
            let line = quoted(line);
            let meant = quoted(&format!("/{meant}"));
            let why = format!("the exclude {line} is read from the mount's root, and matches nothing. Write {meant}.");
            cx.listeners().warn(&mount.refuse(why));
        }
    }
}

/// For `sync({ acceptRoot: true })`.
pub fn accept_roots(cx: &Context, only: Option<&str>) -> Result<()> {
    cx.transact(|txn| {
        let gate = &txn.view.gate;
        let mut anchors: Vec<_> = gate
            .available()
            .map(|mount| Ok((mount.clone(), gate.anchor(mount.name())?.clone())))
            .collect::<Result<_>>()?;
        let unavailable = gate.mounts().filter(|mount| {
            gate.state(mount.name()) != RootState::Available && only.is_none_or(|name| name == mount.name())
        });
        let accepted: Vec<_> = unavailable.filter_map(|mount| Some((mount.clone(), anchor(mount).ok()?))).collect();
        anchors.extend(accepted.iter().cloned());
        check_distinct(&anchors, &cx.checkout.main_mounts().reserved)?;
        for (mount, anchor) in accepted {
            txn.update_root(mount.name(), |record| (record.anchor, record.survey) = (anchor, None));
        }
        Ok(())
    })
}

fn mount_info(cx: &Context, name: &str) -> Result<MountInfo> {
    let view = cx.view()?;
    Ok(MountInfo::of(&view.gate, view.gate.mount(name)?))
}

pub fn add_mount(cx: &Context, config: MountConfig) -> Result<MountInfo> {
    let mount = Arc::new(Mount::new(config)?);
    cx.transact(|txn| {
        let gate = &txn.view.gate;
        let registry = &txn.view.state.registry;
        if gate.find(mount.name()).is_some() {
            return Err(
                mount.refuse("there is a mount of this name already. Choose another, or remove that one.".into())
            );
        }
        let is_in_use = registry.configured.iter().any(|other| other.name == mount.name());
        let mut anchors: Vec<_> = gate
            .mounts()
            .map(|other| Ok((other.clone(), gate.anchor(other.name())?.clone())))
            .collect::<Result<_>>()?;
        anchors.push((mount.clone(), register(txn, &mount, is_in_use)?));
        check_distinct(&anchors, &cx.checkout.main_mounts().reserved)?;
        change_registry(txn, |registry| {
            registry.added.retain(|other| other.name != mount.name());
            registry.added.push(mount.config.clone());
        })
    })?;
    let gate = cx.view()?.gate;
    warn_of_idle_excludes(cx, &gate, &mount);
    Ok(MountInfo::of(&gate, gate.mount(mount.name())?))
}

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct MountChange {
    /// A name for people.
    pub label: Option<String>,
    /// The mount's index in `getMounts()`.
    pub position: Option<usize>,
}

pub fn update_mount(cx: &Context, name: &str, options: MountChange) -> Result<MountInfo> {
    check_length("label", options.label.as_deref(), MAX_NAME_BYTES)?;
    cx.transact(|txn| {
        txn.view.gate.mount(name)?;
        let mut order: Vec<String> =
            txn.view.gate.mounts().map(|mount| mount.name().to_owned()).filter(|other| other != name).collect();
        if options.position.is_some_and(|position| position > order.len()) {
            return Err(Code::InvalidArgument
                .error(format!("`position` counts from 0, and the last is {}.", order.len()))
                .in_mount(name));
        }
        change_registry(txn, |registry| {
            registry.labels.extend(options.label.clone().map(|label| (name.to_owned(), label)));
            if let Some(position) = options.position {
                order.insert(position, name.to_owned());
                registry.order = order;
            }
        })
    })?;
    mount_info(cx, name)
}

pub fn remove_mount(cx: &Context, name: &str) -> Result<()> {
    cx.transact(|txn| {
        let root = WorkPath::root(txn.view.gate.mount(name)?.name());
        if cx.checkout.main_mounts().is_configured(name) {
            return Err(root.error(
                Code::InvalidArgument,
                "is in the host's `mounts`, so it goes only when it is left out there.",
            ));
        }
        if !txn.view.drafts_within(&root).is_empty() {
            return Err(root.error(Code::NotEmpty, "has drafts. Materialize or resolve them before removing it."));
        }
        change_registry(txn, |registry| {
            registry.added.retain(|mount| mount.name != name);
            registry.labels.remove(name);
            registry.order.retain(|other| *other != name);
        })
    })?;
    // Making a view is what tells the watcher and the listeners.
    cx.view().map(drop)
}
