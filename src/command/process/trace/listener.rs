//! The host's part of the trace: a thread that hears each stopped call, tells the witness, and lets the call go on.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::call::{Call, decode};
use super::pace::Pace;
use super::processes::{Descriptors, Processes, Thread};
use super::watchdog::{Pulse, answer};
use crate::pool::catching_panics;

pub enum Answer {
    GoOn,
    ReadOnly,
}

/// The program waits while a method runs, so each must end in bounded time.
pub trait Witness: Send + Sync {
    fn hear(&self, thread: Thread, call: Call) -> Answer;

    /// Some calls went on unheard.
    fn miss(&self) {}

    /// When it next wants [`Witness::look_round`].
    fn due(&self) -> Option<Instant> {
        None
    }

    /// It should do little at a time, since the next call waits for it.
    fn look_round(&self, _: &Processes) {}
}

/// Reads the supervisor's first number, with the listener if it sent one.
pub fn receive_listener(line: &UnixStream) -> io::Result<(i32, Option<OwnedFd>)> {
    let mut bytes = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::WAITALL;
    let received =
        rustix::io::retry_on_intr(|| recvmsg(line, &mut [IoSliceMut::new(&mut bytes)], &mut control, flags))?;
    let listener = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    if received.bytes < bytes.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((i32::from_ne_bytes(bytes), listener))
}

/// The thread ends when `line` can be read, which is when the tree has.
pub fn listen(
    listener: OwnedFd,
    line: Arc<UnixStream>,
    pulse: Arc<Pulse>,
    witness: Arc<dyn Witness>,
) -> io::Result<()> {
    let serve = move || {
        let processes = Processes(pulse.supervisor.load(SeqCst));
        let mut pace = Pace::new(listener.as_fd());
        let descriptors = Descriptors::default();
        loop {
            let due = witness.due();
            let until = pace.expects_call().then(Instant::now).or(due);
            let patience = until.map(|until| until.saturating_duration_since(Instant::now()));
            let mut polled = [PollFd::new(&listener, PollFlags::IN), PollFd::new(&line, PollFlags::IN)];
            _ = poll(&mut polled, patience.and_then(|patience| patience.try_into().ok()).as_ref());
            let [calls, end] = polled.map(|polled| polled.revents());
            if !end.is_empty() || calls.contains(PollFlags::HUP) {
                return;
            }
            if calls.contains(PollFlags::IN) {
                pace.serve(|| serve_one(&listener, &pulse, &descriptors, &*witness));
            }
            // After the answer, so that it runs beside a busy program.
            if due.is_some_and(|due| due <= Instant::now()) {
                surviving(&*witness, || witness.look_round(&processes));
            }
            if pulse.has_missed() {
                witness.miss();
            }
        }
    };
    std::thread::Builder::new().name("mountkeep-trace".into()).spawn(serve).map(drop)
}

fn serve_one(listener: &OwnedFd, pulse: &Pulse, descriptors: &Descriptors, witness: &dyn Witness) {
    pulse.received.iter().for_each(|word| word.store(0, Relaxed));
    let buffer = pulse.received.as_ptr().cast::<libc::seccomp_notif>();
    // SAFETY: the buffer has the size and alignment of a `seccomp_notif`, and nothing else writes to it.
    let notice = unsafe {
        if libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, buffer) != 0 {
            return;
        }
        buffer.read_volatile()
    };
    let verdict = surviving(witness, || {
        let call = match decode(&notice, descriptors) {
            Ok(call) => call,
            // The program has made itself unreadable. After any other error, its own call fails too.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Call::Hides,
            Err(_) => Call::Harmless,
        };
        witness.hear(Thread { id: notice.pid, call: notice.data.nr }, call)
    });
    answer(listener.as_raw_fd(), notice.id, matches!(verdict, Some(Answer::ReadOnly)).then_some(libc::EROFS));
}

fn surviving<T>(witness: &dyn Witness, work: impl FnOnce() -> T) -> Option<T> {
    catching_panics(|| Ok(work())).inspect_err(|_| witness.miss()).ok()
}
