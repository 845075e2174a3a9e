//! A command's opens of one file for writing, and whether it had the file to itself meanwhile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::closes::{CloseWatch, Writer};
use crate::boundary::Place;
use crate::command::process::trace::{Descriptor, Thread};
use crate::disk::Meta;

/// The kernel reports a close before it has finished with it, which can mean writing to the disk.
const LONGEST_CALL: Duration = Duration::from_secs(1);

pub struct Opens {
    writer: Arc<Writer>,
    watch: Option<CloseWatch>,
    /// The threads of the uncounted opens, which may not have happened yet.
    openers: Vec<Thread>,
    /// The opens that made the file. Most new files are closed at once, so none is watched until it is seen open or is
    /// opened again.
    uncounted: u32,
    was_held: bool,
    /// The file as it was last seen to hold it, until its next call on the place.
    held: Option<Meta>,
    was_replaced: bool,
    unsettled_since: Option<Instant>,
}

/// Who else may have written while the command had the file open.
#[derive(Clone, Copy, PartialEq)]
pub enum Company {
    Nobody,
    /// Another run's command, or an editor that put a new file in its place. History can tell their changes from the
    /// command's, and the trash cannot.
    Distinct,
    Stranger,
    /// It was held open, and could not be watched.
    Unknown,
}

impl Company {
    pub fn is_known(self) -> bool {
        matches!(self, Company::Distinct | Company::Stranger)
    }
}

impl Opens {
    pub fn new(writer: Arc<Writer>) -> Opens {
        Opens {
            writer,
            watch: None,
            openers: Vec::new(),
            uncounted: 0,
            was_held: false,
            held: None,
            was_replaced: false,
            unsettled_since: None,
        }
    }

    /// Before any call of the command's on the place, which may itself replace the file or set its mode.
    pub fn check_place(&mut self, place: &Place) {
        match self.held.take().zip(place.leaf()) {
            Some((held, now)) if held.inode != now.inode => self.was_replaced = true,
            Some((held, now)) if held.mode != now.mode => self.writer.meet_stranger(),
            _ => {}
        }
    }

    /// Before the call goes on.
    pub fn count(&mut self, thread: Thread, place: &Place) {
        self.openers.retain(|other| other.id != thread.id && may_be_opening(other));
        if self.uncounted > 0 && self.openers.is_empty() && !is_open_for_writing(place) {
            self.uncounted = 0;
        }
        self.openers.push(thread);
        self.unsettled_since = None;
        self.uncounted += 1;
        if place.leaf().is_some() {
            self.watch = self.new_watch(place).map(|watch| watch.with_closes_apart(place));
        }
    }

    pub fn note_held_at(&mut self, place: &Place, descriptor: &Descriptor) {
        // Each look at a busy command finds some file open, whose folder it would be costly to watch.
        let is_worth_more = std::mem::replace(&mut self.was_held, true) || self.watch.is_some();
        self.check_place(place);
        self.held = place.leaf().map(|meta| Meta { inode: descriptor.inode, ..meta });
        self.watch =
            self.new_watch(place).map(|watch| if is_worth_more { watch.with_closes_apart(place) } else { watch });
        self.watch.iter().for_each(|watch| watch.note_held_at(descriptor));
    }

    fn new_watch(&mut self, place: &Place) -> Option<CloseWatch> {
        self.openers.clear();
        CloseWatch::start(place, &self.writer, std::mem::take(&mut self.uncounted)).ok()
    }

    /// For a file that the command seems to be done with: whether an open or a close may still be under way. A look
    /// through the descriptors of processes that come and go can miss one.
    pub fn is_unsettled(&mut self, place: impl Fn() -> Option<Place>) -> bool {
        let is_unsettled = match &self.watch {
            Some(watch) if watch.awaits_own_close() => {
                place().and_then(|place| place.leaf()).is_some_and(|meta| meta.inode == watch.inode)
            }
            _ => self.was_held && self.lingers(place().as_ref()),
        };
        self.unsettled_since = is_unsettled.then(|| self.unsettled_since.unwrap_or_else(Instant::now));
        self.unsettled_since.is_some_and(|since| since.elapsed() < LONGEST_CALL)
    }

    /// Somebody who keeps the file open makes no close to count.
    fn lingers(&self, place: Option<&Place>) -> bool {
        self.was_held
            && self.watch.as_ref().is_some_and(CloseWatch::is_settled)
            && place.is_some_and(is_open_for_writing)
    }

    pub fn end(mut self, place: Option<&Place>) -> Company {
        place.inspect(|place| self.check_place(place));
        if self.lingers(place) {
            self.writer.meet_stranger();
        }
        // Dropping the watch counts the last closes.
        let was_watched = self.watch.take().is_some();
        match self.company() {
            Company::Nobody if self.was_held && !was_watched && place.is_some_and(Place::exists) => Company::Unknown,
            company => company,
        }
    }

    /// So far.
    pub fn company(&self) -> Company {
        if self.writer.has_met_stranger() {
            Company::Stranger
        } else if self.writer.has_met_other_run() || self.was_replaced {
            Company::Distinct
        } else {
            Company::Nobody
        }
    }
}

fn may_be_opening(thread: &Thread) -> bool {
    !thread.is_past_its_call(&Default::default())
}

/// Elsewhere than on a local disk, the kernel's answer says nothing of writers.
fn is_open_for_writing(place: &Place) -> bool {
    place.folder().is_ok_and(|folder| folder.is_local())
        && place.open().is_ok_and(|(file, _)| file.is_open_for_writing())
}
