//! What is needed to start a process that shares the host's memory.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use rustix::io::Errno;

const STACK_BYTES: usize = 256 << 10;

pub struct Stack(Box<[MaybeUninit<u128>]>);

impl Default for Stack {
    fn default() -> Stack {
        Stack(Box::new_uninit_slice(STACK_BYTES / size_of::<u128>()))
    }
}

impl Stack {
    pub fn top(&mut self) -> *mut c_void {
        self.0.as_mut_ptr_range().end.cast()
    }
}

pub fn block_signals(all: bool) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read.
    unsafe {
        _ = if all { libc::sigfillset(set.as_mut_ptr()) } else { libc::sigemptyset(set.as_mut_ptr()) };
        libc::pthread_sigmask(libc::SIG_SETMASK, set.as_ptr(), null_mut());
    }
}

/// Runs `work` in a process of its own, since one with threads cannot enter a user namespace. That process shares the
/// host's memory and descriptors, so `work` must make system calls only.
pub fn run_apart<T>(work: impl Fn() -> rustix::io::Result<T>) -> io::Result<T> {
    extern "C" fn enter(errand: *mut c_void) -> c_int {
        // SAFETY: `run_apart` passes its errand, and sleeps until this process has ended.
        unsafe { (*errand.cast::<&mut dyn FnMut()>())() };
        0
    }
    let mut outcome = Err(Errno::CANCELED);
    let mut errand: &mut dyn FnMut() = &mut || outcome = work();
    let mut stack = Stack::default();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES;
    block_signals(true);
    // SAFETY: with CLONE_VFORK this thread sleeps until the process is done with the errand and the stack.
    let started = match unsafe { libc::clone(enter, stack.top(), flags, (&raw mut errand).cast()) } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(unsafe { libc::waitpid(pid, null_mut(), libc::__WALL) }),
    };
    block_signals(false);
    started.and(outcome.map_err(io::Error::from))
}
