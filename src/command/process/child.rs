//! What is needed to start a process that shares the host's memory.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

const STACK_BYTES: usize = 256 << 10;

pub struct Stack(Box<[MaybeUninit<u128>]>);

impl Stack {
    pub fn new() -> Stack {
        Stack(Box::new_uninit_slice(STACK_BYTES / size_of::<u128>()))
    }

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
