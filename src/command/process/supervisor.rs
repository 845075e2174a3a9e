//! The supervisor: a process between the host and a pipeline, which starts the stages and leaves no survivors.
//!
//! It is a subreaper, so a child that daemonises is still its child. It ends the tree when the stages have exited, or
//! when its line to the host closes, which is how a stop and the host's death both look. `PR_SET_PDEATHSIG` alone
//! would reach no grandchild, and fires when the spawning *thread* ends.
//!
//! It shares the host's memory, because copying the page tables of a large Node process takes tens of milliseconds.
//! So all that runs in it makes system calls only: no allocation, no lock, no panic. It stays outside the sandbox,
//! where a command cannot trace it.
//!
//! It says two numbers on the line: 0 or the `errno` of the start, then the last stage's wait status or [`STOPPED`].
//! For a traced command, the listener comes with the first.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Gid, Uid};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::procfs::{for_each_number, has_no_grandchildren, parent_of};
use super::trace::{self, BEAT, Pulse, Watchdog};
use crate::namespaces::{Namespace, Stack, block_signals};
use crate::store::Owner;

pub const STOPPED: i32 = -1;

const SWEEP_PAUSE_MS: c_int = 5;
/// A process that cannot be killed, such as one that became root, must not hold up the answer for ever.
const MAX_SWEEPS: u32 = 1000;

pub struct Plan {
    pub steps: Vec<Step>,
    pub env: Vec<CString>,
    pub cwd: CString,
    pub trace: Option<(Vec<libc::sock_filter>, Arc<Pulse>)>,
}

pub struct Step {
    pub argv: Vec<CString>,
    pub stdio: [RawFd; 3],
    pub has_controlling_terminal: bool,
    pub namespace: Option<Arc<Namespace>>,
    pub user: Option<Owner>,
    pub passed: Vec<RawFd>,
    pub has_pid_namespace: bool,
    pub lockdown: Option<(RawFd, seccompiler::BpfProgram)>,
}

/// All that the supervisor needs, allocated beforehand.
struct Supervisor<'a> {
    children: Vec<Child<'a>>,
    line: RawFd,
    /// In order.
    kept: Vec<RawFd>,
    child_stack: Stack,
    trace: Option<&'a (Vec<libc::sock_filter>, Arc<Pulse>)>,
    watchdog: Option<Watchdog<'a>>,
}

struct Child<'a> {
    step: &'a Step,
    argv: Vec<*const c_char>,
    env: &'a [*const c_char],
    cwd: &'a CStr,
    /// 0 unless it runs.
    pid: c_int,
    errno: c_int,
}

/// The thread lends the supervisor its thread-local storage (`errno`), owns the memory that it reads, and reaps it.
pub fn start(plan: Plan, line: UnixStream) -> io::Result<()> {
    let lend = move || {
        let env = pointers(&plan.env);
        let child = |step| Child { step, argv: pointers(&step.argv), env: &env, cwd: &plan.cwd, pid: 0, errno: 0 };
        let mut kept = vec![line.as_raw_fd()];
        for step in &plan.steps {
            kept.extend(step.stdio.iter().chain(&step.passed).chain(step.lockdown.as_ref().map(|(rules, _)| rules)));
            kept.extend(step.namespace.iter().flat_map(|namespace| namespace.descriptors()));
        }
        kept.sort_unstable();
        let children = plan.steps.iter().map(child).collect();
        let mut supervisor = Supervisor {
            children,
            line: line.as_raw_fd(),
            kept,
            child_stack: Stack::default(),
            trace: plan.trace.as_ref(),
            watchdog: None,
        };
        let mut stack = Stack::default();
        let supervisor = (&raw mut supervisor).cast();
        // None of the host's signal handlers may run in the supervisor.
        block_signals(true);
        // SAFETY: `supervisor` and `stack` outlive the process, which is awaited here, and nothing else touches them.
        unsafe {
            let mut pid = libc::clone(supervise, stack.top(), libc::CLONE_VM, supervisor);
            if pid < 0 {
                // Emulators share memory only between threads.
                pid = libc::clone(supervise, stack.top(), libc::SIGCHLD, supervisor);
            }
            if pid < 0 {
                _ = (&line).write_all(&errno().to_ne_bytes());
            }
            while pid > 0 && libc::waitpid(pid, null_mut(), libc::__WALL) < 0 && errno() == libc::EINTR {}
        }
    };
    std::thread::Builder::new().name("mountkeep-super".into()).spawn(lend).map(drop)
}

extern "C" fn supervise(supervisor: *mut c_void) -> c_int {
    // SAFETY: `start` passes a supervisor, and leaves it alone until this process has ended.
    let supervisor = unsafe { &mut *supervisor.cast::<Supervisor>() };
    // A copy of the host's descriptors would keep its locks held and its sockets open.
    close_all_but(&supervisor.kept);
    // On the supervisor, so that all the stages share one listener. It makes none of the calls that are stopped.
    supervisor.watchdog =
        supervisor.trace.and_then(|(filter, pulse)| Some(Watchdog::new(pulse, trace::install(filter)?)));
    let started = become_reaper().and_then(|exits| supervisor.start_stages().map(|()| exits));
    match started {
        Ok(exits) => {
            let listener = supervisor.watchdog.as_ref().map(|watchdog| watchdog.listener);
            let mut kept = [exits, supervisor.line, listener.unwrap_or(exits)];
            kept.sort_unstable();
            close_all_but(&kept);
            supervisor.say_with(0, listener);
            let status = supervisor.await_stages(exits);
            // All that can be left of a stage with a namespace of its own is that namespace's first process, which has
            // been killed. If it has no children nothing can write any more, and its slow end need not be waited for.
            let is_boxed = supervisor.children.iter().all(|child| child.step.has_pid_namespace);
            let is_quiet = is_boxed && status != STOPPED && has_no_grandchildren();
            if is_quiet {
                supervisor.say(status);
            }
            supervisor.sweep(exits);
            if !is_quiet {
                supervisor.say(status);
            }
        }
        Err(errno) => {
            supervisor.sweep(-1);
            supervisor.say(errno);
        }
    }
    0
}

/// Returns a descriptor that can be read when a child has exited.
fn become_reaper() -> Result<RawFd, c_int> {
    // SAFETY: these change only this process, whose signal handlers are a copy. The set is filled before it is read.
    unsafe {
        // Node ignores SIGPIPE, and an ignored signal would stay so in the programs.
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        // Out of the host's process group, so that it outlives a signal sent to all of that.
        check(libc::setsid())?;
        check(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1usize, 0usize, 0usize, 0usize))?;
        let mut set = MaybeUninit::uninit();
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGCHLD);
        check(libc::signalfd(-1, set.as_ptr(), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))
    }
}

impl Supervisor<'_> {
    fn start_stages(&mut self) -> Result<(), c_int> {
        for child in &mut self.children {
            let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
            // SAFETY: with CLONE_VFORK this process sleeps until the child is done with the stack and with `child`.
            let pid = check(unsafe { libc::clone(enter, self.child_stack.top(), flags, (&raw mut *child).cast()) })?;
            child.pid = pid;
            if child.errno != 0 {
                return Err(child.errno);
            }
        }
        Ok(())
    }

    fn await_stages(&mut self, exits: RawFd) -> i32 {
        let mut last_status = STOPPED;
        while self.children.iter().any(|child| child.pid != 0) {
            let calls = self.watchdog.as_ref().filter(|it| it.is_standing_in()).map_or(-1, |it| it.listener);
            let timeout_ms = if self.watchdog.is_some() { BEAT.as_millis() as c_int } else { -1 };
            let [has_exit, is_stopped, has_call] = pause([exits, self.line, calls], timeout_ms);
            self.watchdog.iter_mut().for_each(|watchdog| watchdog.check(!has_exit && !has_call, has_call));
            self.reap(&mut last_status);
            if is_stopped && self.children.iter().any(|child| child.pid != 0) {
                return STOPPED;
            }
        }
        last_status
    }

    /// Returns whether any child is left.
    fn reap(&mut self, last_status: &mut i32) -> bool {
        loop {
            let mut status = 0;
            // SAFETY: writes only `status`.
            let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) };
            if pid <= 0 {
                return pid == 0;
            }
            if self.children.last().is_some_and(|last| last.pid == pid) {
                *last_status = status;
            }
            if let Some(child) = self.children.iter_mut().find(|child| child.pid == pid) {
                // Now, before the number can name another group.
                kill(-std::mem::take(&mut child.pid));
            }
        }
    }

    /// Kills the children, whose own children then become ours, until there are none.
    fn sweep(&mut self, exits: RawFd) {
        self.children.iter().filter(|child| child.pid != 0).for_each(|child| kill(-child.pid));
        let me = rustix::process::getpid().as_raw_pid();
        for round in 0..MAX_SWEEPS {
            if !self.reap(&mut 0) {
                return;
            }
            // Killing the groups is nearly always enough, and /proc is slow to read.
            if round > 1 {
                for_each_number(c"/proc", |proc, name, pid| {
                    if parent_of(proc, name) == Some(me) {
                        kill(-pid);
                        kill(pid);
                    }
                });
            }
            pause([exits, -1, -1], SWEEP_PAUSE_MS);
        }
    }

    fn say(&self, number: i32) {
        self.say_with(number, None);
    }

    fn say_with(&self, number: i32, descriptor: Option<RawFd>) {
        // SAFETY: both stay open for as long as this process lives.
        let borrow = |fd| unsafe { BorrowedFd::borrow_raw(fd) };
        let descriptor = descriptor.map(borrow);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        _ = sendmsg(borrow(self.line), &[IoSlice::new(&number.to_ne_bytes())], &mut control, SendFlags::NOSIGNAL);
    }
}

extern "C" fn enter(child: *mut c_void) -> c_int {
    // SAFETY: `start_stages` passes a child, and sleeps until this process has called `execve` or ended.
    let child = unsafe { &mut *child.cast::<Child>() };
    let Err(errno) = child.execute();
    child.errno = errno;
    127
}

impl Child<'_> {
    fn execute(&self) -> Result<std::convert::Infallible, c_int> {
        // SAFETY: these change only this process, and the strings and their lists end in NUL.
        unsafe {
            // With no controlling terminal, it cannot type into the host's.
            check(libc::setsid())?;
            check(libc::chdir(self.cwd.as_ptr()))?;
            for (fd, standard) in self.step.stdio.into_iter().zip(0..) {
                check(libc::dup2(fd, standard))?;
            }
            if self.step.has_controlling_terminal {
                check(libc::ioctl(0, libc::TIOCSCTTY, 0))?;
            }
            if let Some(namespace) = &self.step.namespace {
                namespace.enter().map_err(|error| error.raw_os_error())?;
            }
            if let Some(user) = self.step.user {
                become_user(user).map_err(|error| error.raw_os_error())?;
            }
            for fd in &self.step.passed {
                check(libc::fcntl(*fd, libc::F_SETFD, 0))?;
            }
            if let Some((rules, filter)) = &self.step.lockdown {
                lock_down(*rules, filter)?;
            }
            check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize, 0usize, 0usize, 0usize))?;
            block_signals(false);
            libc::execve(self.argv.first().copied().unwrap_or(null()), self.argv.as_ptr(), self.env.as_ptr());
        }
        Err(errno())
    }
}

/// By the kernel's own calls: the C library's would change every thread of the host, whose memory this shares.
fn become_user((user, group): Owner) -> rustix::io::Result<()> {
    let user = Uid::from_raw(user);
    let group = Gid::from_raw(group);
    rustix::thread::set_thread_groups(&[])?;
    rustix::thread::set_thread_res_gid(group, group, group)?;
    rustix::thread::set_thread_res_uid(user, user, user)
}

/// Here and not on a thread of the host: a command may trace what shares its Landlock domain.
fn lock_down(rules: RawFd, filter: &[seccompiler::sock_filter]) -> Result<(), c_int> {
    let none = CapabilitySet::empty();
    // With no new privileges, root does not get its capabilities back from `execve`.
    rustix::thread::set_no_new_privs(true)
        .and_then(|()| {
            rustix::thread::set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )
        })
        .map_err(|error| error.raw_os_error())?;
    // SAFETY: takes a descriptor and flags, and no memory.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, rules, 0) } as c_int)?;
    seccompiler::apply_filter(filter).map_err(|_| errno().max(libc::EPERM))
}

/// Waits until a descriptor can be read, and returns which can. The first tells of children's exits, and is emptied.
/// One of -1 is left out.
fn pause(descriptors: [RawFd; 3], timeout_ms: c_int) -> [bool; 3] {
    let mut polled = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    let mut signal = MaybeUninit::<libc::signalfd_siginfo>::uninit();
    // SAFETY: both buffers have the sizes given.
    unsafe {
        libc::poll(polled.as_mut_ptr(), 3, timeout_ms);
        libc::read(descriptors[0], signal.as_mut_ptr().cast(), size_of_val(&signal));
    }
    polled.map(|polled| polled.revents != 0)
}

fn close_all_but(kept: &[RawFd]) {
    // SAFETY: this process has its own table of descriptors, and nothing in it owns those that are not kept.
    let close = |first: c_uint, last: c_uint| unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } == 0;
    let mut first = 0;
    let mut is_done = true;
    for fd in kept.iter().map(|fd| fd.unsigned_abs()) {
        is_done &= fd <= first || close(first, fd - 1);
        first = fd + 1;
    }
    if !(is_done && close(first, c_uint::MAX)) {
        // Before Linux 5.9.
        for_each_number(c"/proc/self/fd", |listing, _, fd| {
            if fd != listing.as_raw_fd() && kept.binary_search(&fd).is_err() {
                // SAFETY: as above.
                unsafe { libc::close(fd) };
            }
        });
    }
}

fn kill(target: c_int) {
    // SAFETY: takes no memory.
    unsafe { libc::kill(target, libc::SIGKILL) };
}

fn check(result: c_int) -> Result<c_int, c_int> {
    if result < 0 { Err(errno()) } else { Ok(result) }
}

fn errno() -> c_int {
    io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([null()]).collect()
}
