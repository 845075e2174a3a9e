//! A command's opens of one file for writing, and whether it had the file to itself meanwhile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::closes::{CloseWatch, Writer};
use crate::boundary::Place;
use crate::command::process::trace::{Descriptor, Thread};

/// The kernel reports a close before it has finished with it, which can mean writing to the disk.
const CLOSE_LASTS: Duration = Duration::from_secs(1);

pub struct Opens {
    writer: Arc<Writer>,
    watch: Option<CloseWatch>,
    /// The threads whose opens made the file. Most new files are closed at once, so none is watched until it is seen
    /// open or is opened again.
    makers: Vec<Thread>,
    was_held: bool,
    /// Of the file that it was seen to hold, until its next call on the place.
    held_inode: Option<u64>,
    was_replaced: bool,
    /// Since when it has been open although all of the commands' opens are closed.
    lingers_since: Option<Instant>,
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
            makers: Vec::new(),
            was_held: false,
            held_inode: None,
            was_replaced: false,
            lingers_since: None,
        }
    }

    /// Before any call of the command's on the place, which may replace the file itself.
    pub fn check_place(&mut self, place: &Place) {
        self.was_replaced |= self.held_inode.take().zip(place.leaf()).is_some_and(|(held, now)| held != now.inode);
    }

    /// Before the call goes on.
    pub fn count(&mut self, thread: Thread, place: &Place) {
        let may_be_opening = |maker: &Thread| maker.id != thread.id && !maker.is_past_its_call(&Default::default());
        if place.leaf().is_none() {
            self.makers.retain(may_be_opening);
            return self.makers.push(thread);
        }
        if !self.makers.is_empty() && !self.makers.iter().any(may_be_opening) && !is_open_for_writing(place) {
            self.makers.clear();
        }
        self.watch_with(place, 1);
    }

    pub fn note_held_at(&mut self, place: &Place, descriptor: &Descriptor) {
        self.was_held = true;
        self.held_inode = Some(descriptor.inode);
        self.watch_with(place, 0);
        self.watch.iter().for_each(|watch| watch.note_held_at(descriptor));
    }

    fn watch_with(&mut self, place: &Place, more_opens: u32) {
        let opens = std::mem::take(&mut self.makers).len() as u32 + more_opens;
        self.watch = CloseWatch::start(place, &self.writer, opens).ok();
    }

    pub fn was_held(&self) -> bool {
        self.was_held
    }

    /// For a file that the command no longer holds: whether it is too early to say that somebody else does.
    pub fn may_be_closing(&mut self, place: Option<&Place>) -> bool {
        self.lingers(place) && self.lingers_since.get_or_insert_with(Instant::now).elapsed() < CLOSE_LASTS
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

/// Elsewhere than on a local disk, the kernel's answer says nothing of writers.
fn is_open_for_writing(place: &Place) -> bool {
    place.folder().is_ok_and(|folder| folder.is_local())
        && place.open().is_ok_and(|(file, _)| file.is_open_for_writing())
}
