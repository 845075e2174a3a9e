//! All that is known of a traced command while it runs.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Instant;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::closes::Writer;
use super::effects::Traced;
use super::looks::Looks;
use super::opens::Opens;
use super::other_names::OtherNames;
use super::planted::named;
use super::resolve::Resolver;
use super::sealed::Sealed;
use super::sight::Sight;
use super::trashing::Trashing;
use crate::boundary::Place;
use crate::checkout::Context;
use crate::command::process::trace::Thread;
use crate::disk::Identity;
use crate::error::Code;
use crate::path::{WorkPath, quoted};
use crate::store::{Author, Notice, Standing, Word};

const GAP_NOTE: &str =
    "Some of its calls could not be traced, so an undo may not be able to take back all that it did.";

pub struct Recording {
    /// For work in the background, which may outlast it.
    pub itself: Weak<Mutex<Option<Recording>>>,
    pub cx: Context,
    pub author: Author,
    pub notice: Arc<Notice>,
    /// They go out with the next words that cannot wait.
    pub unsaid: Vec<Word>,
    pub bin_name: String,
    pub sight: Sight,
    /// It has touched a `.gitignore`, so `sight` tells only what was ignored before.
    pub has_changed_rules: bool,
    pub resolver: Resolver,
    pub other_names: OtherNames,
    pub has_noted_outside_name: bool,
    pub trash: Trashing,
    pub changing: HashMap<WorkPath, Changing>,
    /// The files that somebody else wrote while it had them open, and those of which nobody can tell.
    pub shared: BTreeSet<WorkPath>,
    pub unwatched: BTreeSet<WorkPath>,
    /// Those in `changing` to which a rename may be bringing a folder.
    pub arrivals: Vec<WorkPath>,
    pub sealed: Sealed,
    /// How many calls it has made, and the number of each thread's latest.
    pub calls: u64,
    pub latest_calls: HashMap<u32, u64>,
    pub last_heard: Instant,
    pub looks: Looks,
    pub has_looked: bool,
    pub is_storing: bool,
    pub was_store_busy: bool,
    pub is_job: bool,
    pub traced: Traced,
}

/// A place that the command may be changing right now.
pub struct Changing {
    pub thread: Thread,
    pub call: u64,
    /// See [`Thread::is_past_its_call`].
    pub first_ticks: Cell<Option<u64>>,
    /// When it was claimed and how the claim stands. None for a file that history passes over.
    pub claim: Option<(u64, Standing)>,
    /// The other name of the file through which the command reached it.
    pub through: Option<WorkPath>,
    pub opens: Option<Opens>,
    pub was_absent: bool,
    pub was_oversize: bool,
    pub is_moved_folder: bool,
    /// The folder that a rename is to replace. While that is still there, the rename has failed.
    pub replaced: Option<Identity>,
}

impl Changing {
    pub fn has_arrived(&self, place: &Place) -> bool {
        self.is_moved_folder && place.is_dir() && place.identity() != self.replaced
    }
}

impl Recording {
    pub fn say_all(&mut self) {
        if self.notice.say(&self.unsaid).is_err() {
            self.note_gap();
        }
        self.unsaid.clear();
    }

    /// None where neither history nor the trash has to do with the file.
    pub fn opens_of(&mut self, path: &WorkPath) -> Option<&mut Opens> {
        let Changing { opens, claim, .. } = self.changing.get_mut(path)?;
        Some(opens.get_or_insert_with(|| {
            let warning = claim.map(|_| (self.notice.clone(), Word::Shares(path.clone())));
            Opens::new(Writer::new(self.bin_name.clone(), warning))
        }))
    }

    pub fn notes_on_company(&self) -> impl Iterator<Item = String> {
        let names = |paths: &BTreeSet<WorkPath>| {
            (self.author.run.is_some() && !paths.is_empty()).then(|| named(paths.iter().map(|it| quoted(it.as_str()))))
        };
        let shared = names(&self.shared).map(|names| {
            format!(
                "Somebody else may have changed {names} while the command was writing there. An undo leaves both changes."
            )
        });
        let unwatched = names(&self.unwatched).map(|names| {
            format!(
                "It held {names} open, and inotify could not watch that. Whatever anybody else wrote there meanwhile counts as its own."
            )
        });
        shared.into_iter().chain(unwatched)
    }

    pub fn note_gap(&mut self) {
        if !std::mem::replace(&mut self.traced.has_gap, true) {
            _ = self.notice.say(&[Word::HasGap]);
            self.traced.effects.notes.push(GAP_NOTE.to_owned());
            self.author.folders.clone().into_iter().for_each(|folder| self.trash.lose(folder, Code::Io));
            self.trash.flush();
        }
    }
}
