//! A namespace that outlives any one command. Its handles alone keep it, with no process in it.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::child::run_apart;

const NS_GET_USERNS: u32 = 0xb701;

/// A namespace of any kind, with the user namespace that owns it.
pub struct Namespace {
    handle: File,
    owner: OwnedFd,
}

impl Namespace {
    pub fn open(path: &str) -> io::Result<Namespace> {
        let handle = File::open(path)?;
        // SAFETY: this request takes no memory, and returns a new descriptor.
        match unsafe { libc::ioctl(handle.as_raw_fd(), NS_GET_USERNS as _) } {
            -1 => Err(io::Error::last_os_error()),
            owner => Ok(Namespace { handle, owner: unsafe { OwnedFd::from_raw_fd(owner) } }),
        }
    }

    /// A new network with nothing but a loopback. bubblewrap makes it, since some systems let no other program.
    pub fn made_by(bubblewrap: &Path) -> io::Result<Namespace> {
        let mut maker = Command::new(bubblewrap);
        maker.args("--unshare-user-try --unshare-net --ro-bind / / /bin/sh".split(' '));
        let namespace = while_shell_waits(&mut maker, |process| Namespace::open(&format!("{process}/ns/net")));
        namespace.and_then(|namespace| namespace.socket(true).map(|_| namespace))
    }

    /// Only for a process with one thread. It makes system calls only.
    pub fn enter(&self) -> rustix::io::Result<()> {
        let enter = || move_into_link_name_space(self.handle.as_fd(), None);
        match enter() {
            // Anyone but root has the right only inside the user namespace.
            Err(Errno::PERM) => {
                move_into_link_name_space(self.owner.as_fd(), Some(LinkNameSpaceType::User)).and_then(|()| enter())
            }
            entered => entered,
        }
    }

    /// No other namespace has it while this one lives.
    pub fn number(&self) -> io::Result<u64> {
        Ok(rustix::fs::fstat(&self.handle)?.st_ino)
    }

    pub fn descriptors(&self) -> [i32; 2] {
        [self.handle.as_raw_fd(), self.owner.as_raw_fd()]
    }

    /// A socket stays on the network where it was made, whoever uses it.
    pub fn socket(&self, is_ipv4: bool) -> io::Result<OwnedFd> {
        let family = if is_ipv4 { AddressFamily::INET } else { AddressFamily::INET6 };
        run_apart(|| {
            self.enter()?;
            socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)
        })
    }
}

/// Starts a shell, and gives `work` its folder in `/proc`.
pub(super) fn while_shell_waits<T>(shell: &mut Command, work: impl FnOnce(&str) -> io::Result<T>) -> io::Result<T> {
    shell.args(["-c", "echo $$; read line"]).env_clear();
    let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let said = shell.stdout.take().and_then(|output| BufReader::new(output).lines().next());
    let process = said.and_then(|line| line.ok()?.parse::<u32>().ok()).ok_or(io::ErrorKind::UnexpectedEof);
    let result = process.map_err(io::Error::from).and_then(|id| work(&format!("/proc/{id}")));
    // `wait` closes the shell's input first, which lets the shell end.
    _ = shell.wait();
    result
}
