//! Keeps a fork's command from running the original's code unnoticed.
//!
//! Editable installs, absolute links and caches name the original's path. So bubblewrap shows the fork there too, the
//! other back ends hide the original, and with no sandbox the result warns.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::scope::{ForkScope, Mirror};
use crate::boundary::{Gate, Ignoring, NoDrafts, Probe, Walk};
use crate::checkout::{Context, View};
use crate::disk::Kind;
use crate::error::Result;
use crate::forks::outdated_layers;
use crate::path::{WorkPath, quoted};
use crate::store::ForkRecord;
use crate::task::Task;

pub const UNCONFINED_NOTE: &str = "With no sandbox, an editable install or a link may have led this command out of \
    the fork, to run or change the original's files. Check where its modules come from before you trust the result.";
pub const HIDDEN_NOTE: &str = "Only bubblewrap can show a fork at the original's path, so here the original's files are \
    hidden. If this failed on a path or a link that leads there, use a fork with `complete` and without `share`.";
pub const LAYERS_NEED_BUBBLEWRAP: &str = "This fork's dependencies are overlays, which only bubblewrap can show. Make \
    a new fork with these settings, which will copy them.";

/// `original` is the workspace's own gate.
pub fn fork_scope(cx: &Context, view: &View, fork: &ForkRecord, original: &Gate) -> Result<ForkScope> {
    let mut mirrors = Vec::new();
    for root in view.gate.available().map(|mount| WorkPath::root(mount.name())) {
        if view.record().roots.contains_key(root.as_str()) {
            mirrors.push(mirror(&root, [&view.gate, original], fork, &cx.task)?);
        }
    }
    for (index, folder) in fork.with_git.iter().enumerate() {
        let at = fork.objects_folder(index).into();
        let objects = original.git_dir(folder).map(|git_dir| git_dir.objects().into());
        mirrors.extend(objects.map(|source| Mirror { at, source, kept: Vec::new(), links: None }));
    }
    let layered = fork.layers.iter().filter(|layer| view.gate.folder(&layer.path).is_ok());
    let shared =
        fork.shared.iter().flat_map(|path| original.real_path(path).into_iter().chain([fork.folder(path.as_str())]));
    Ok(ForkScope {
        directory: fork.directory.clone().into(),
        mirrors,
        shared: shared.map(PathBuf::from).collect(),
        starts_at_original: fork.is_complete,
        layered: layered.map(|layer| fork.folder(layer.path.as_str()).into()).collect(),
        layers: cx.checkout.layers(),
    })
}

fn mirror(root: &WorkPath, [own, original]: [&Gate; 2], fork: &ForkRecord, task: &Task) -> Result<Mirror> {
    let shared = fork.shared.iter().filter(|path| path.is_within(root) && original.folder(path).is_ok());
    let own_place = original.path_of(&fork.directory).filter(|path| path.is_within(root));
    let places: BTreeSet<&WorkPath> = shared.chain(original.fenced_in(root.mount())).chain(&own_place).collect();
    let is_outermost = |place: &&WorkPath| !place.ancestors().any(|above| places.contains(&above));
    let kept: Vec<&WorkPath> = places.iter().copied().filter(is_outermost).collect();
    // A shared folder's place has a link in it, which cannot be mounted on.
    let has_mount_points = kept.iter().all(|place| !fork.shares(place) && make_mount_point(own, place));
    let links = (!has_mount_points).then(|| beside(&kept, [own, original], task)).transpose()?;
    let real_path = |path: &WorkPath| original.real_path(path).map(PathBuf::from);
    Ok(Mirror {
        at: real_path(root)?,
        source: own.real_path(root)?.into(),
        kept: kept.into_iter().map(real_path).collect::<Result<_>>()?,
        links: links.map(|links| links.iter().map(real_path).collect()).transpose()?,
    })
}

fn make_mount_point(gate: &Gate, place: &WorkPath) -> bool {
    let Some(Ok(folder)) = place.parent().map(|parent| gate.folder(&parent)) else { return false };
    _ = folder.create_dir(place.name());
    folder.stat(place.name()).is_ok_and(|meta| meta.kind == Kind::Dir)
}

/// All the other entries of the folders on the way to the `kept` places. The original's names are among them, since
/// the command may be about to make those too, as a build makes `dist`.
fn beside(kept: &[&WorkPath], gates: [&Gate; 2], task: &Task) -> Result<BTreeSet<WorkPath>> {
    let on_the_way: BTreeSet<WorkPath> = kept.iter().flat_map(|place| place.ancestors()).collect();
    let mut entries = BTreeSet::new();
    for (gate, folder) in gates.into_iter().flat_map(|gate| on_the_way.iter().map(move |folder| (gate, folder))) {
        let Ok(Probe::At(place)) = gate.probe_any(folder) else { continue };
        let walk = Walk { recursive: false, ignoring: Ignoring::Mark, ..Walk::new(gate, &NoDrafts, task) };
        let walked = walk.run(&place)?;
        entries.extend(walked.entries.into_iter().map(|entry| entry.into_path()).chain(walked.fences));
    }
    entries.retain(|entry| !on_the_way.contains(entry) && !kept.contains(&entry));
    Ok(entries)
}

/// The file to look at, to learn whether a fork's command could run `program`.
pub fn program_as_seen(cx: &Context, view: &View, program: &Path) -> PathBuf {
    let in_mount = program.to_str().filter(|_| cx.checkout.is_fork()).and_then(|it| view.gate.beneath_mount(it));
    let Some(real) = in_mount.and_then(|path| view.gate.real_path(&WorkPath::root(&path)).ok()) else {
        return program.to_owned();
    };
    cx.checkout.layers().map_or_else(|| real.clone().into(), |layers| layers.path_from_outside(Path::new(&real)))
}

pub fn note_of_outdated_layers(original: &Gate, fork: &ForkRecord) -> Option<String> {
    let names: Vec<String> = outdated_layers(original, fork).iter().map(|path| quoted(path.as_str())).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Packages in the original's {} have changed since this fork was made. The fork's are an overlay on those, \
             so it may see a mix of old and new. Merge it, or make a new fork, before you trust this result.",
            names.join(", ")
        )
    })
}
