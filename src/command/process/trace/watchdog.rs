//! The supervisor's part of the trace. If the host stands still, as after Ctrl-Z or in a debugger, the supervisor
//! lets the stopped calls go on. Like the rest of the supervisor, it allocates nothing.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

/// How often the host shows that it is running.
pub const BEAT: Duration = Duration::from_millis(250);
const BEATS_MISSED: u32 = 8;

/// Memory that the host and the supervisor share.
#[derive(Default)]
pub struct Pulse {
    beats: AtomicU64,
    /// The kernel writes the host's `seccomp_notif` here, so the supervisor knows its id wherever the host stopped.
    pub(super) received: [AtomicU64; size_of::<libc::seccomp_notif>() / 8],
    has_missed: AtomicBool,
    pub(super) supervisor: AtomicU32,
}

pub struct Watchdog<'a> {
    pulse: &'a Pulse,
    pub listener: RawFd,
    last_beat: u64,
    missed: u32,
}

impl Pulse {
    pub fn beat(&self) {
        self.beats.fetch_add(1, SeqCst);
    }

    /// Whether the supervisor has let a call go on since this was last asked.
    pub fn has_missed(&self) -> bool {
        self.has_missed.load(SeqCst) && self.has_missed.swap(false, SeqCst)
    }
}

/// Lets a stopped call go on, or fails it with `errno`. Returns whether it was still waiting.
pub(super) fn answer(listener: RawFd, id: u64, errno: Option<c_int>) -> bool {
    let flags = if errno.is_some() { 0 } else { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 };
    let response = libc::seccomp_notif_resp { id, val: 0, error: -errno.unwrap_or(0), flags };
    // SAFETY: the kernel reads the response, which is of the type that this request takes.
    unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response) == 0 }
}

impl<'a> Watchdog<'a> {
    pub fn new(pulse: &'a Pulse, listener: RawFd) -> Watchdog<'a> {
        pulse.supervisor.store(rustix::process::getpid().as_raw_pid().unsigned_abs(), SeqCst);
        Watchdog { pulse, listener, last_beat: 0, missed: 0 }
    }

    pub fn is_standing_in(&self) -> bool {
        self.missed >= BEATS_MISSED
    }

    /// To be called after each wait, of at most one [`BEAT`].
    pub fn check(&mut self, has_timed_out: bool, has_call: bool) {
        let beat = self.pulse.beats.load(SeqCst);
        if beat != std::mem::replace(&mut self.last_beat, beat) {
            self.missed = 0;
        } else if has_timed_out {
            self.missed = self.missed.saturating_add(1);
        }
        if self.is_standing_in() {
            let held = self.pulse.received[0].load(SeqCst);
            for id in [Some(held), has_call.then(|| self.receive()).flatten()].into_iter().flatten() {
                self.pulse.has_missed.fetch_or(answer(self.listener, id, None), SeqCst);
            }
        }
    }

    /// The host may wake and take the call first. The request would then block, so an alarm ends it.
    fn receive(&self) -> Option<u64> {
        extern "C" fn ignore(_: c_int) {}
        let mut notice = MaybeUninit::<libc::seccomp_notif>::zeroed();
        // SAFETY: these change only this process, which has started its last child. All the structures may be zero.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = ignore as extern "C" fn(c_int) as usize;
            libc::sigaction(libc::SIGALRM, &action, null_mut());
            libc::sigaddset(&mut action.sa_mask, libc::SIGALRM);
            libc::sigprocmask(libc::SIG_UNBLOCK, &action.sa_mask, null_mut());
            libc::alarm(1);
            let is_received = libc::ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_RECV, notice.as_mut_ptr()) == 0;
            libc::alarm(0);
            is_received.then(|| notice.assume_init().id)
        }
    }
}
