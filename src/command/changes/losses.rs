//! What goes while an untraced command runs, and history does not have. Nothing can keep it, but the command's result
//! and its run's undo must say that it is gone.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::planted::{named, written_mounts};
use crate::boundary::{Census, Gate, Gone, GoneFile, GoneFolder, Mount, Occasion, Origin, Survey};
use crate::checkout::{Context, View};
use crate::disk::CLOCK_TICK_MS;
use crate::error::{Code, Result};
use crate::path::{WorkPath, quoted};
use crate::store::{Author, Blob, FolderChange, Id, Line, Trash, Tree, Was};

/// An undo makes folders with one of these anyway.
const USUAL_FOLDER_MODES: [u32; 2] = [0o755, 0o775];

pub struct Lookout {
    /// Those that the command can write.
    mounts: Vec<Watched>,
    /// The version from just before the command.
    before: Option<Id>,
    /// When the run began, or for the host the command.
    since_ms: u64,
    began_beside_job: bool,
}

struct Watched {
    /// From the last look.
    census: Census,
    survey: Option<Arc<Survey>>,
}

#[derive(Default)]
pub struct Losses {
    pub count: usize,
    /// A folder that has gone whole is one place.
    pub places: BTreeSet<WorkPath>,
    /// What came or went beside a job may be the job's own, or a person's.
    pub doubtful: BTreeSet<WorkPath>,
    /// The folders that history's files come back into, with modes that history does not hold.
    folders: Vec<(WorkPath, u32)>,
}

impl Lookout {
    pub fn begin(cx: &Context, view: &View, author: &Author, since_ms: u64) -> Result<Lookout> {
        let run = author.run_number();
        let notices = view.store.authors.read()?;
        let running = || notices.iter().filter(|posted| posted.ended_at.is_none());
        let began_beside_job = running().any(|posted| posted.is_job);
        let of_new_files = match run {
            Some(number) if running().any(|it| !it.is_job && it.author.run_number() == run) => Origin::Run(number),
            _ if began_beside_job => Origin::BesideJob,
            _ => Origin::Unknown,
        };
        drop(notices);
        let watch = |mount: &Arc<Mount>| {
            let census = take_again(cx, &view.gate, &cx.checkout.last_census(mount), Occasion { run, of_new_files })?;
            Ok(Watched { census, survey: view.record().roots.get(mount.name()).and_then(|root| root.survey.clone()) })
        };
        let mounts = written_mounts(&view.gate, &author.folders).filter(|mount| mount.has_history());
        Ok(Lookout {
            mounts: mounts.map(watch).collect::<Result<_>>()?,
            before: view.head(),
            since_ms,
            began_beside_job,
        })
    }

    /// What has gone since the last look.
    pub fn look(&mut self, cx: &Context, author: &Author, is_job: bool) -> Result<Losses> {
        let view = cx.view()?;
        let run = author.run_number();
        let of_new_files = if is_job { Origin::BesideJob } else { run.map_or(Origin::Unknown, Origin::Run) };
        let tree = view.store.objects.tree_at(self.before)?;
        // A file tool takes an ignored file into history before it removes it.
        let taken_in = LazyCell::new(|| changed_since(&view, self.before, author));
        let is_in_history = |path: &WorkPath| -> Result<bool> {
            Ok(tree.get(path)?.is_some() || taken_in.as_ref().map_err(Clone::clone)?.contains(path))
        };
        let is_at_stake =
            |file: &GoneFile| author.could_write(&file.path) && run.is_none_or(|run| file.origin != Origin::Run(run));
        let mut losses = Losses::default();
        let mounts = self.mounts.iter_mut().filter(|it| view.gate.require_available(it.census.mount.name()).is_ok());
        for Watched { census, survey } in mounts {
            let now = take_again(cx, &view.gate, census, Occasion { run, of_new_files })?;
            let Gone { files, folders } = census.gone_in(&now, &view.gate);
            for file in files.into_iter().filter(is_at_stake) {
                let was_unseen = file.is_left_out || survey.as_ref().is_some_and(|it| it.is_blind_to(&file.path));
                if was_unseen || !is_in_history(&file.path)? {
                    let is_doubtful = is_job || (self.began_beside_job && file.origin == Origin::BesideJob);
                    losses.add(file, is_doubtful, tree, &now);
                }
            }
            for GoneFolder { path, mode, born_ns } in folders.into_iter().filter(|_| !is_job) {
                let is_older = born_ns.is_some_and(|born_ns| born_ns / 1_000_000 <= self.since_ms as i64);
                if is_older && !USUAL_FOLDER_MODES.contains(&mode) && author.could_write(&path) && tree.is_dir(&path)? {
                    losses.folders.push((path, mode));
                }
            }
            *census = now;
        }
        Ok(losses)
    }
}

impl Losses {
    fn add(&mut self, GoneFile { path, is_left_out, .. }: GoneFile, is_doubtful: bool, tree: Tree, now: &Census) {
        let is_all_lost = |folder: &WorkPath| !now.has_folder(folder) && !tree.is_dir(folder).unwrap_or(true);
        let folder = path.ancestors().find(is_all_lost);
        let place = folder.or(if is_left_out { path.parent() } else { Some(path) });
        if is_doubtful {
            self.doubtful.extend(place);
        } else {
            self.count += 1;
            self.places.extend(place);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty() && self.doubtful.is_empty()
    }

    pub fn absorb(&mut self, mut later: Losses) {
        self.count += later.count;
        self.places.append(&mut later.places);
        self.doubtful.append(&mut later.doubtful);
    }

    pub fn note(&self) -> Option<String> {
        let names = (self.count > 0).then(|| named(self.places.iter().map(|place| quoted(place.as_str()))))?;
        Some(format!("The lost files were at or in {names}. Somebody else's removal while it ran would count too."))
    }

    /// Has an undo of the bin's run name the places, and give the folders their modes.
    pub fn write_to(&self, trash: &Trash, bin_name: &str) -> io::Result<()> {
        let lost = self.places.iter().map(|place| Line::Kept(place.clone(), Was::Lost(Code::NotFound)));
        let removed =
            |(path, mode): &(WorkPath, u32)| Line::Folder(path.clone(), FolderChange { was: Some(*mode), left: None });
        let lines: Vec<Line> = lost.chain(self.folders.iter().map(removed)).collect();
        if lines.is_empty() { Ok(()) } else { trash.open(bin_name, true)?.add(&lines) }
    }
}

fn take_again(cx: &Context, gate: &Gate, earlier: &Census, occasion: Occasion) -> Result<Census> {
    earlier.taken_again(gate, occasion, &cx.task).inspect(|census| cx.checkout.keep_census(census.clone()))
}

fn changed_since(view: &View, before: Option<Id>, author: &Author) -> Result<BTreeSet<WorkPath>> {
    let objects = &view.store.objects;
    let mut paths = BTreeSet::new();
    for version in view.versions_since(before, author.started_at) {
        let version = version?;
        let deltas = view.deltas(objects.tree_at(version.parent)?, objects.tree(Some(version.tree)), None)?;
        paths.extend(deltas.into_iter().map(|delta| delta.path));
    }
    Ok(paths)
}

/// The new files among a command's `changes` that are older than it, and so were moved out of what history passes over.
pub fn moved_into_sight(
    gate: &Gate,
    changes: &BTreeMap<WorkPath, [Option<Blob>; 2]>,
    author: &Author,
) -> Vec<WorkPath> {
    let replaced: BTreeSet<Id> = changes.values().filter_map(|[old, _]| Some(old.as_ref()?.id)).collect();
    let is_older = |path: &WorkPath| born_ms(gate, path).is_some_and(|born| born + CLOCK_TICK_MS < author.started_at);
    let new =
        changes.iter().filter(|(_, [old, new])| old.is_none() && new.is_some_and(|it| !replaced.contains(&it.id)));
    new.map(|(path, _)| path.clone()).filter(is_older).collect()
}

/// A link cannot be opened, and some disks keep no births. The time of the last write then stands in.
fn born_ms(gate: &Gate, path: &WorkPath) -> Option<u64> {
    let place = gate.probe(path).ok()?.place()?;
    let born = place.open().ok().and_then(|(file, _)| file.metadata().ok()?.created().ok());
    let born = born.and_then(|born| born.duration_since(UNIX_EPOCH).ok()).map(|since| since.as_millis() as u64);
    born.or(place.leaf().map(|meta| meta.mtime_ns.max(0) as u64 / 1_000_000))
}
