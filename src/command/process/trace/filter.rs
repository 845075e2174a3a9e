//! The filter that stops a program at the calls which change files. It is written by hand, since seccompiler has no
//! action for a listener, and kills programs of another architecture.

use std::ffi::{c_int, c_long};

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};

#[cfg(target_arch = "x86_64")]
pub const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub const ARCHITECTURE: u32 = 0xc000_00b7;
/// x86-64 takes each call under a second number too, for its x32 interface.
pub const X32_BIT: u32 = 0x4000_0000;
pub const FCHMODAT2: c_long = 452;
const WRITE_FLAGS: c_int = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

const ALWAYS: &[c_long] = &[
    libc::SYS_openat2,
    libc::SYS_unlinkat,
    libc::SYS_renameat2,
    RENAMEAT,
    libc::SYS_linkat,
    libc::SYS_symlinkat,
    libc::SYS_mknodat,
    libc::SYS_mkdirat,
    libc::SYS_truncate,
    libc::SYS_ftruncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    libc::SYS_io_uring_setup,
];
#[cfg(target_arch = "x86_64")]
pub const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
pub const RENAMEAT: c_long = 38;

/// The older forms, which arm64 never had.
#[cfg(target_arch = "x86_64")]
const OLDER: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_rename,
    libc::SYS_link,
    libc::SYS_symlink,
    libc::SYS_mknod,
    libc::SYS_mkdir,
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
];
#[cfg(target_arch = "aarch64")]
const OLDER: &[c_long] = &[];

/// Each is stopped only if this argument has one of these bits.
const BY_FLAGS: &[(c_long, u32, u32)] = &[
    (libc::SYS_openat, 2, WRITE_FLAGS as u32),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1, WRITE_FLAGS as u32),
    // Only with a path. With a descriptor, the file is open, and will be looked at when it is closed.
    (libc::SYS_utimensat, 1, u32::MAX),
    (libc::SYS_seccomp, 1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32),
];

/// `open` and `openat` of 32-bit x86 and Arm. Such a program's calls are not understood, but it must be noticed.
const FOREIGN_OPENS: [u32; 3] = [5, 295, 322];

pub fn program() -> Vec<sock_filter> {
    let statement = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let load = |offset: u32| statement(BPF_LD | BPF_W | BPF_ABS, offset);
    let skip_unless = |test: u32, k: u32, count: usize| sock_filter { jf: count as u8, ..statement(BPF_JMP | test, k) };
    let stop = statement(BPF_RET, libc::SECCOMP_RET_USER_NOTIF);
    let allow = statement(BPF_RET, libc::SECCOMP_RET_ALLOW);
    let stop_at = |number: u32| [skip_unless(BPF_JEQ, number, 1), stop];
    // The offsets in `struct seccomp_data`.
    let number = load(0);
    let architecture = load(4);
    let argument = |index: u32| load(16 + 8 * index);

    let mut native = vec![number, skip_unless(BPF_JGE, X32_BIT, 1), stop];
    for (call, index, bits) in BY_FLAGS {
        native.extend([
            skip_unless(BPF_JEQ, *call as u32, 4),
            argument(*index),
            skip_unless(BPF_JSET, *bits, 1),
            stop,
            allow,
        ]);
    }
    native.extend(ALWAYS.iter().chain(OLDER).flat_map(|call| stop_at(*call as u32)));
    native.push(allow);

    let mut program = vec![architecture, skip_unless(BPF_JEQ, ARCHITECTURE, native.len())];
    program.extend(native);
    program.push(number);
    program.extend(FOREIGN_OPENS.into_iter().flat_map(stop_at));
    program.push(allow);
    program
}

/// Puts the calling process, and all that it starts, under the filter. Returns the listener. It allocates nothing.
pub fn install(program: &[sock_filter]) -> Option<c_int> {
    rustix::thread::set_no_new_privs(true).ok()?;
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // Without SPEC_ALLOW, older kernels slow every filtered program down.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // From Linux 5.19, no signal but a fatal one interrupts a call that the listener has received.
    [flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags].into_iter().find_map(|flags| {
        // SAFETY: the kernel only reads the program, which lives until this returns.
        let listener =
            unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
        (listener >= 0).then_some(listener as c_int)
    })
}
