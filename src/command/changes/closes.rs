//! Notices that somebody else writes into a file which a traced command has open.
//!
//! The trace hears each open for writing, and inotify reports each close of one, whoever made it. So a close with no
//! open to match is somebody else's. All commands of this process share the count, since they may share a file.

use std::collections::hash_map::Entry;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags};

use crate::boundary::Place;
use crate::command::process::trace::Descriptor;
use crate::store::{Notice, Word};

/// It lasts as long as the process: a user may have few inotify instances, and closing one takes milliseconds.
static TALLY: LazyLock<Mutex<Tally>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Tally {
    inotify: Option<Arc<OwnedFd>>,
    /// By inotify's number for the file, which is the same under each of its names.
    files: HashMap<i32, Count>,
    /// How many files each folder is watched for. See [`CloseWatch::with_closes_apart`].
    folders: HashMap<i32, usize>,
}

#[derive(Default)]
struct Count {
    unclosed: u32,
    /// Where a command was last seen to hold the file.
    held_at: Option<Descriptor>,
    /// One for each [`CloseWatch`].
    writers: Vec<Arc<Writer>>,
}

/// One command, as a writer of one file.
pub struct Writer {
    /// The name of its run's bin, which stands for the run.
    run: String,
    /// What its notice is to say the moment that somebody else is noticed. None for a file that history passes over.
    warning: Option<(Arc<Notice>, Word)>,
    has_met_stranger: AtomicBool,
    has_met_other_run: AtomicBool,
}

pub struct CloseWatch {
    pub inode: u64,
    number: i32,
    folder: Option<i32>,
    writer: Arc<Writer>,
}

/// Whether a command of the run has been seen to hold this file, and is not done with it.
pub fn is_held_for(run: &str, inode: u64) -> bool {
    let is_it = |count: &&Count| count.held_at.as_ref().is_some_and(|descriptor| descriptor.inode == inode);
    TALLY.lock().files.values().filter(is_it).flat_map(|count| &count.writers).any(|writer| writer.run == run)
}

impl Writer {
    pub fn new(run: String, warning: Option<(Arc<Notice>, Word)>) -> Arc<Writer> {
        Arc::new(Writer { run, warning, has_met_stranger: false.into(), has_met_other_run: false.into() })
    }

    pub fn meet_stranger(&self) {
        if !self.has_met_stranger.swap(true, SeqCst) {
            self.warning.iter().for_each(|(notice, word)| _ = notice.say(std::slice::from_ref(word)));
        }
    }

    /// Somebody who is no command of this process.
    pub fn has_met_stranger(&self) -> bool {
        self.has_met_stranger.load(SeqCst)
    }

    pub fn has_met_other_run(&self) -> bool {
        self.has_met_other_run.load(SeqCst)
    }
}

impl CloseWatch {
    /// Counts `opens` more, whose closes are still to come. The file is open or about to be, so one at least is.
    pub fn start(place: &Place, writer: &Arc<Writer>, opens: u32) -> io::Result<CloseWatch> {
        let mut tally = TALLY.lock();
        let inotify = tally.inotify()?;
        tally.catch_up();
        let number = place.folder()?.watch_closes(place.path().name(), inotify.as_fd())?;
        let count = tally.files.entry(number).or_default();
        for other in count.writers.iter().filter(|other| count.unclosed > 0 && other.run != writer.run) {
            other.has_met_other_run.store(true, SeqCst);
            writer.has_met_other_run.store(true, SeqCst);
        }
        count.unclosed += opens.max(count.writers.is_empty().into());
        count.writers.push(writer.clone());
        Ok(CloseWatch {
            inode: place.leaf().map_or(0, |meta| meta.inode),
            number,
            folder: None,
            writer: writer.clone(),
        })
    }

    /// The kernel folds two equal events into one while the first is unread. With a watch on the folder too, each close
    /// gives two different events, so equal ones meet only if two closes come at the same instant.
    pub fn with_closes_apart(mut self, place: &Place) -> CloseWatch {
        let mut tally = TALLY.lock();
        self.folder = tally.inotify().and_then(|inotify| place.folder()?.watch_closes(".", inotify.as_fd())).ok();
        self.folder.into_iter().for_each(|folder| *tally.folders.entry(folder).or_default() += 1);
        self
    }

    pub fn note_held_at(&self, descriptor: &Descriptor) {
        if let Some(count) = TALLY.lock().files.get_mut(&self.number) {
            count.held_at = Some(descriptor.clone());
            count.check_holder();
        }
    }

    /// Whether there has been a close for each open.
    pub fn is_settled(&self) -> bool {
        self.is_count(|count| count.unclosed == 0)
    }

    /// False also where the close that is to come may be another command's.
    pub fn awaits_own_close(&self) -> bool {
        self.is_count(|count| count.unclosed > 0 && count.writers.len() == 1)
    }

    fn is_count(&self, test: impl FnOnce(&Count) -> bool) -> bool {
        let mut tally = TALLY.lock();
        tally.catch_up();
        tally.files.get(&self.number).is_some_and(test)
    }
}

impl Drop for CloseWatch {
    fn drop(&mut self) {
        let mut tally = TALLY.lock();
        tally.catch_up();
        let Tally { inotify: Some(inotify), files, folders } = &mut *tally else { return };
        if let Some(Entry::Occupied(mut users)) = self.folder.map(|folder| folders.entry(folder)) {
            *users.get_mut() -= 1;
            if *users.get() == 0 {
                _ = inotify::remove_watch(&inotify, users.remove_entry().0);
            }
        }
        if let Entry::Occupied(mut count) = files.entry(self.number) {
            let writers = &mut count.get_mut().writers;
            _ = writers.iter().position(|it| Arc::ptr_eq(it, &self.writer)).map(|at| writers.swap_remove(at));
            if writers.is_empty() {
                _ = inotify::remove_watch(&inotify, count.remove_entry().0);
            }
        }
    }
}

impl Tally {
    /// A thread reads each event at once, since a pass may be about to credit the file.
    fn inotify(&mut self) -> io::Result<Arc<OwnedFd>> {
        if let Some(inotify) = &self.inotify {
            return Ok(inotify.clone());
        }
        let inotify = Arc::new(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?);
        let polled = inotify.clone();
        std::thread::Builder::new().name("mountkeep-closes".into()).spawn(move || {
            loop {
                _ = poll(&mut [PollFd::new(&polled, PollFlags::IN)], None);
                TALLY.lock().catch_up();
            }
        })?;
        Ok(self.inotify.insert(inotify).clone())
    }

    fn catch_up(&mut self) {
        let Some(inotify) = &self.inotify else { return };
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        while let Ok(event) = events.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                self.files.values().for_each(Count::meet_stranger);
            } else if event.events().contains(ReadFlags::CLOSE_WRITE) {
                self.files.get_mut(&event.wd()).into_iter().for_each(Count::close);
            }
        }
    }
}

impl Count {
    fn close(&mut self) {
        match self.unclosed.checked_sub(1) {
            Some(unclosed) => self.unclosed = unclosed,
            None => self.meet_stranger(),
        }
        self.check_holder();
    }

    /// If a command's own close is still to come, one of those that were counted was somebody else's.
    fn check_holder(&self) {
        if self.unclosed == 0 && self.held_at.as_ref().is_some_and(Descriptor::is_still_open) {
            self.meet_stranger();
        }
    }

    fn meet_stranger(&self) {
        self.writers.iter().for_each(|writer| writer.meet_stranger());
    }
}
