//! A process tree as process groups. With no subreaper here, a child that leaves its group is out of reach.
//!
//! Each stage has a session of its own, so it cannot reach the host's terminal, nor be stopped for trying.

use std::io::{self, PipeReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::unix::Streams;
use super::{Exit, Launch, Sink, unix};

/// Reads the groups' ids, and kills them when its input closes: on a stop, at the end, and on the host's death.
const KEEPER: &str = r#"while read group; do set -- "$@" "-$group"; done; [ $# = 0 ] || kill -s KILL -- "$@""#;

pub struct Tree {
    pipes: [PipeReader; 2],
    /// Closes when the group is gone.
    ended: PipeReader,
    waiter: JoinHandle<Exit>,
    group: Group,
}

#[derive(Clone)]
pub struct Stopper(Arc<(UnixStream, AtomicBool)>);

/// Ends the group when dropped.
struct Group(Stopper);

pub fn spawn(mut launch: Launch) -> io::Result<(Tree, Stopper)> {
    let (line, far_end) = UnixStream::pair()?;
    let (ended, ended_end) = io::pipe()?;
    let Streams { of_stages, outputs, has_controlling_terminal } = Streams::take_from(&mut launch, fed_pipe)?;
    let mut keeper = Command::new("/bin/sh");
    keeper.args(["-c", KEEPER]).env_clear().stdin(OwnedFd::from(far_end)).stdout(Stdio::null()).stderr(Stdio::null());
    let mut keeper = start_session(keeper, false)?;
    let stopper = Stopper(Arc::new((line, AtomicBool::new(false))));
    let group = Group(stopper.clone());
    let mut children = Vec::new();
    let started = launch.stages.iter().zip(of_stages).try_for_each(|(stage, [stdin, stdout, stderr])| {
        let mut command = Command::new(&stage.program);
        command.args(&stage.args).env_clear().envs(&launch.env).current_dir(&launch.cwd);
        if let Some((user, group)) = launch.user {
            command.uid(user).gid(group);
        }
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        let child = start_session(command, has_controlling_terminal)?;
        let told = (&stopper.0.0).write_all(format!("{}\n", child.id()).as_bytes());
        children.push(child);
        told
    });
    let waiting = Group(stopper.clone());
    let waiter = std::thread::Builder::new().name("mountkeep-wait".into()).spawn(move || {
        // Not reaped until the keeper is done, so that no id can come to name another group.
        for child in &children {
            let exit = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(Pid::from_child(child)), exit));
        }
        let was_stopped = waiting.0.0.1.load(Ordering::Relaxed);
        drop(waiting);
        _ = keeper.wait();
        let statuses: Vec<_> = children.iter_mut().map(Child::wait).collect();
        drop(ended_end);
        match statuses.last() {
            Some(Ok(status)) if !was_stopped => unix::exit_of(*status),
            _ => Exit::Stopped,
        }
    })?;
    started.map(|()| (Tree { pipes: outputs, ended, waiter, group }, stopper))
}

fn fed_pipe(bytes: &[u8]) -> io::Result<OwnedFd> {
    let (input, mut feed) = io::pipe()?;
    if !bytes.is_empty() {
        let bytes = bytes.to_vec();
        std::thread::Builder::new().name("mountkeep-feed".into()).spawn(move || feed.write_all(&bytes))?;
    }
    Ok(input.into())
}

fn start_session(mut command: Command, has_controlling_terminal: bool) -> io::Result<Child> {
    inherit_nothing(&mut command);
    // SAFETY: the closure makes two system calls, which are safe after a fork. Descriptor 0 is open by then.
    unsafe {
        command.pre_exec(move || {
            rustix::process::setsid()?;
            if has_controlling_terminal {
                rustix::process::ioctl_tiocsctty(BorrowedFd::borrow_raw(0))?;
            }
            Ok(())
        });
    }
    command.spawn()
}

/// Marks whatever the host left inheritable, so that `exec` closes it.
fn inherit_nothing(command: &mut Command) {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: the closure only calls `fcntl`, which is safe after a fork and harmless on a closed descriptor.
    unsafe {
        command.pre_exec(move || {
            open.iter().filter(|fd| **fd > 2).for_each(|fd| _ = libc::fcntl(*fd, libc::F_SETFD, libc::FD_CLOEXEC));
            Ok(())
        });
    }
}

impl Tree {
    pub async fn follow(self, sink: Sink) -> Exit {
        _ = unix::pump(&self.pipes, self.ended.as_fd(), &sink).await;
        drop(self.group);
        self.waiter.join().unwrap_or(Exit::Stopped)
    }
}

impl Stopper {
    pub fn stop(&self) {
        let (line, is_stopped) = &*self.0;
        is_stopped.store(true, Ordering::Relaxed);
        _ = line.shutdown(Shutdown::Write);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.0.stop();
    }
}
