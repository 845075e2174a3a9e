//! What a stopped system call is about to do, and to which paths.

use std::ffi::{OsString, c_int, c_long};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::filter::{ARCHITECTURE, FCHMODAT2, RENAMEAT, X32_BIT};
use super::processes::Descriptors;

const PAGE: u64 = 4096;
const IORING_SETUP_SQPOLL: u32 = 2;

pub enum Call {
    Changes(Target, Effect),
    /// It also gets a descriptor, through which it can write until it closes that.
    Opens(Target, Effect),
    MakesFolder(Target),
    /// An owner, a group, an access list or another extended attribute.
    SetsAttributes(Target),
    Renames {
        from: Target,
        to: Target,
        exchanges: bool,
    },
    /// The program is about to work on files in a way that cannot be followed.
    Hides,
    /// It wants a listener of its own, and a process can have only one.
    Listens,
    Harmless,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Makes a new name, and fails if that is taken.
    Create,
    Overwrite {
        creates: bool,
    },
    /// Opens it for writing and keeps its content.
    Edit {
        creates: bool,
        appends: bool,
    },
    SetMode(u32),
    /// No undo sets them back, but they are part of the stamp by which a file is known to be as the command left it.
    SetTimes,
    Remove,
}

impl Effect {
    pub fn keeps_content(self) -> bool {
        matches!(self, Effect::SetMode(_) | Effect::SetTimes)
    }

    /// Whether it changes the file itself, and so shows under all of the file's names.
    pub fn is_in_place(self) -> bool {
        !matches!(self, Effect::Create | Effect::Remove)
    }
}

pub struct Target {
    /// Absolute, but with any links and `..` still in it.
    pub path: PathBuf,
    /// Whether the call follows a link at its end.
    pub follows: bool,
    /// Whose path it is. A sandbox has a `/tmp` of its own, which may hold links.
    pub thread: u32,
}

struct Stopped<'a> {
    thread: u32,
    arguments: &'a [u64; 6],
    descriptors: &'a Descriptors,
}

/// An error means that the program's memory could not be read.
pub(super) fn decode(notice: &libc::seccomp_notif, descriptors: &Descriptors) -> io::Result<Call> {
    if notice.data.arch != ARCHITECTURE || notice.data.nr as u32 >= X32_BIT {
        return Ok(Call::Hides);
    }
    let call = Stopped { thread: notice.pid, arguments: &notice.data.args, descriptors };
    let flags = |index: usize| notice.data.args[index] as c_int;
    let set_mode = |index: usize| Effect::SetMode(notice.data.args[index] as u32 & 0o7777);
    let changes = |target: io::Result<Target>, effect| Ok(Call::Changes(target?, effect));
    match c_long::from(notice.data.nr) {
        libc::SYS_openat => call.open(Some(0), 1, flags(2)),
        libc::SYS_openat2 => call.open(Some(0), 1, call.number_at(notice.data.args[2])? as c_int),
        libc::SYS_unlinkat => changes(call.target(Some(0), 1, false), Effect::Remove),
        RENAMEAT => call.rename((Some(0), 1), (Some(2), 3), 0),
        libc::SYS_renameat2 => call.rename((Some(0), 1), (Some(2), 3), flags(4) as u32),
        libc::SYS_linkat => changes(call.target(Some(2), 3, false), Effect::Create),
        libc::SYS_symlinkat => changes(call.target(Some(1), 2, false), Effect::Create),
        libc::SYS_mknodat => changes(call.target(Some(0), 1, false), Effect::Create),
        libc::SYS_mkdirat => call.target(Some(0), 1, false).map(Call::MakesFolder),
        libc::SYS_truncate => changes(call.target(None, 0, true), Effect::Overwrite { creates: false }),
        libc::SYS_ftruncate => changes(call.open_file(flags(0)), Effect::Overwrite { creates: false }),
        libc::SYS_fchmod => changes(call.open_file(flags(0)), set_mode(1)),
        libc::SYS_fchmodat => changes(call.target(Some(0), 1, true), set_mode(2)),
        FCHMODAT2 => changes(call.target(Some(0), 1, flags(3) & libc::AT_SYMLINK_NOFOLLOW == 0), set_mode(2)),
        libc::SYS_utimensat => {
            changes(call.target(Some(0), 1, flags(3) & libc::AT_SYMLINK_NOFOLLOW == 0), Effect::SetTimes)
        }
        libc::SYS_fchown | libc::SYS_fremovexattr => call.open_file(flags(0)).map(Call::SetsAttributes),
        libc::SYS_fchownat => {
            call.target(Some(0), 1, flags(4) & libc::AT_SYMLINK_NOFOLLOW == 0).map(Call::SetsAttributes)
        }
        libc::SYS_removexattr => call.target(None, 0, true).map(Call::SetsAttributes),
        libc::SYS_lremovexattr => call.target(None, 0, false).map(Call::SetsAttributes),
        libc::SYS_setxattr => call.set_attribute(call.target(None, 0, true)?),
        libc::SYS_lsetxattr => call.set_attribute(call.target(None, 0, false)?),
        libc::SYS_fsetxattr => call.set_attribute(call.open_file(flags(0))?),
        libc::SYS_io_uring_setup => call.ring(),
        libc::SYS_seccomp => Ok(Call::Listens),
        #[cfg(target_arch = "x86_64")]
        older => match older {
            libc::SYS_open => call.open(None, 0, flags(1)),
            libc::SYS_creat => call.open(None, 0, libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC),
            libc::SYS_unlink | libc::SYS_rmdir => changes(call.target(None, 0, false), Effect::Remove),
            libc::SYS_rename => call.rename((None, 0), (None, 1), 0),
            libc::SYS_link | libc::SYS_symlink => changes(call.target(None, 1, false), Effect::Create),
            libc::SYS_mknod => changes(call.target(None, 0, false), Effect::Create),
            libc::SYS_mkdir => call.target(None, 0, false).map(Call::MakesFolder),
            libc::SYS_chmod => changes(call.target(None, 0, true), set_mode(1)),
            libc::SYS_chown => call.target(None, 0, true).map(Call::SetsAttributes),
            libc::SYS_lchown => call.target(None, 0, false).map(Call::SetsAttributes),
            _ => Ok(Call::Harmless),
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => Ok(Call::Harmless),
    }
}

/// The argument with a folder's descriptor, if the call takes one, and the argument with the path.
type Naming = (Option<usize>, usize);

impl Stopped<'_> {
    fn open(&self, folder: Option<usize>, path: usize, flags: c_int) -> io::Result<Call> {
        let has = |flag: c_int| flags & flag == flag;
        let creates = has(libc::O_CREAT);
        let must_create = creates && has(libc::O_EXCL);
        let only_reads = flags & libc::O_ACCMODE == libc::O_RDONLY;
        let effect = match only_reads {
            _ if has(libc::O_TMPFILE) || has(libc::O_PATH) => return Ok(Call::Harmless),
            _ if must_create => Effect::Create,
            _ if has(libc::O_TRUNC) => Effect::Overwrite { creates },
            true if creates => Effect::Create,
            true => return Ok(Call::Harmless),
            false => Effect::Edit { creates, appends: has(libc::O_APPEND) },
        };
        let target = self.target(folder, path, !must_create && !has(libc::O_NOFOLLOW))?;
        Ok(if only_reads { Call::Changes(target, effect) } else { Call::Opens(target, effect) })
    }

    fn rename(&self, from: Naming, to: Naming, flags: u32) -> io::Result<Call> {
        let from = self.target(from.0, from.1, false)?;
        let to = self.target(to.0, to.1, false)?;
        Ok(Call::Renames { from, to, exchanges: flags & libc::RENAME_EXCHANGE != 0 })
    }

    /// `cp -p` sets a mode so: as an access list with one entry each for the owner, the group and all others.
    fn set_attribute(&self, target: Target) -> io::Result<Call> {
        const HEADER: usize = 4;
        const ENTRY: usize = 8;
        const PLACE_OF_RIGHTS: usize = 2;
        let [_, name, value, length, ..] = *self.arguments;
        let mut list = [0; HEADER + 3 * ENTRY];
        if length != list.len() as u64 || self.path_at(name)? != Path::new("system.posix_acl_access") {
            return Ok(Call::SetsAttributes(target));
        }
        self.read(value, &mut list)?;
        let mode =
            list[HEADER..].chunks(ENTRY).fold(0, |mode, entry| mode << 3 | u32::from(entry[PLACE_OF_RIGHTS] & 7));
        Ok(Call::Changes(target, Effect::SetMode(mode)))
    }

    /// Work sent through io_uring passes no filter. Node makes a ring at every start, but uses it for files only if
    /// the kernel polls it.
    fn ring(&self) -> io::Result<Call> {
        const FLAGS_OFFSET: u64 = 8;
        let is_polled = self.number_at(self.arguments[1] + FLAGS_OFFSET)? & IORING_SETUP_SQPOLL != 0;
        let is_node = self.link("exe")?.file_name().is_some_and(|name| name == "node");
        Ok(if is_node && !is_polled { Call::Harmless } else { Call::Hides })
    }

    fn target(&self, folder: Option<usize>, path: usize, follows: bool) -> io::Result<Target> {
        let given = self.path_at(self.arguments[path])?;
        if given.is_relative() {
            let start = match folder.map(|index| self.arguments[index] as c_int) {
                None | Some(libc::AT_FDCWD) => self.link("cwd")?,
                Some(descriptor) => self.open_file(descriptor)?.path,
            };
            return Ok(Target { path: start.join(given), follows, thread: self.thread });
        }
        // These name the program's own descriptors, and would name the host's here.
        let streams = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
        if let Some(stream) = streams.iter().position(|it| follows && given == Path::new(it)) {
            return self.open_file(stream as c_int);
        }
        let mut through =
            ["/proc/self/fd", "/dev/fd"].iter().find_map(|start| given.strip_prefix(start).ok()).map(Path::iter);
        match through.as_mut().and_then(|parts| parts.next()?.to_str()?.parse().ok()).zip(through) {
            Some((descriptor, rest)) => {
                Ok(Target { path: self.open_file(descriptor)?.path.join(rest), follows, thread: self.thread })
            }
            None => Ok(Target { path: given, follows, thread: self.thread }),
        }
    }

    fn open_file(&self, descriptor: c_int) -> io::Result<Target> {
        Ok(Target { path: self.descriptors.path_of(self.thread, descriptor)?, follows: false, thread: self.thread })
    }

    fn link(&self, name: &str) -> io::Result<PathBuf> {
        std::fs::read_link(format!("/proc/{}/{name}", self.thread))
    }

    fn path_at(&self, mut address: u64) -> io::Result<PathBuf> {
        let mut path = Vec::new();
        while path.len() <= libc::PATH_MAX as usize {
            // No further than its page, since the next one may not be mapped.
            let mut part = [0; 256];
            let length = part.len().min((PAGE - address % PAGE) as usize);
            self.read(address, &mut part[..length])?;
            let end = memchr::memchr(0, &part[..length]);
            path.extend(&part[..end.unwrap_or(length)]);
            if end.is_some() {
                return Ok(OsString::from_vec(path).into());
            }
            address += length as u64;
        }
        Err(io::Error::from_raw_os_error(libc::ENAMETOOLONG))
    }

    fn number_at(&self, address: u64) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.read(address, &mut bytes).map(|()| u32::from_ne_bytes(bytes))
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: it writes at most the buffer's length, and the other address is never used in this process.
        let read = unsafe { libc::process_vm_readv(self.thread as c_int, &local, 1, &remote, 1, 0) };
        if read < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
