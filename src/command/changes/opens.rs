//! A command's opens of one file for writing, and whether it had the file to itself meanwhile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::closes::{CloseWatch, Writer};
use crate::boundary::Place;
use crate::command::process::trace::{Descriptor, Thread};

/// The kernel reports a close before it has finished with it, which can mean writing to the disk.
const LONGEST_CALL: Duration = Duration::from_secs(1);

pub struct Opens {
    writer: Arc<Writer>,
    watch: Option<CloseWatch>,
    /// The threads whose opens may not have happened yet, the latest last.
    openers: Vec<Thread>,
    /// The opens that made the file. Most new files are closed at once, so none is watched until it is seen open or is
    /// opened again.
    uncounted: u32,
    was_held: bool,
    /// Of the file that it was seen to hold, until its next call on the place.
    held_inode: Option<u64>,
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
            held_inode: None,
            was_replaced: false,
            unsettled_since: None,
        }
    }

    /// Before any call of the command's on the place, which may replace the file itself.
    pub fn check_place(&mut self, place: &Place) {
        self.was_replaced |= self.held_inode.take().zip(place.leaf()).is_some_and(|(held, now)| held != now.inode);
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
        self.held_inode = Some(descriptor.inode);
        self.watch =
            self.new_watch(place).map(|watch| if is_worth_more { watch.with_closes_apart(place) } else { watch });
        self.watch.iter().for_each(|watch| watch.note_held_at(descriptor));
    }

    fn new_watch(&mut self, place: &Place) -> Option<CloseWatch> {
        CloseWatch::start(place, &self.writer, std::mem::take(&mut self.uncounted)).ok()
    }

    /// For a file that the command's last call is done with, and that it does not hold: whether an earlier open or a
    /// close may still be under way.
    pub fn is_unsettled(&mut self, place: impl FnOnce() -> Option<Place>) -> bool {
        let earlier = &self.openers[..self.openers.len().saturating_sub(1)];
        let is_opening = earlier.iter().any(may_be_opening) && !self.watch.as_ref().is_some_and(CloseWatch::is_settled);
        let is_unsettled = is_opening || (self.was_held && self.lingers(place().as_ref()));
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
