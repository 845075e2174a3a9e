//! A process tree as a process group. With no subreaper here, a child that leaves the group is out of reach.

use std::io::{self, PipeReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use super::{Exit, Launch, Sink, unix};

/// Leads the group, and kills it when its input closes: on a stop, at the end, and on the host's death.
const LEADER: &str = "trap '' HUP INT TERM; read line; kill -s KILL 0";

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

pub fn spawn(launch: Launch) -> io::Result<(Tree, Stopper)> {
    let (line, far_end) = UnixStream::pair()?;
    let (stderr, stderr_end) = io::pipe()?;
    let (ended, ended_end) = io::pipe()?;
    let (mut input, mut feed) = io::pipe()?;
    let mut leader = Command::new("/bin/sh")
        .args(["-c", LEADER])
        .env_clear()
        .process_group(0)
        .stdin(OwnedFd::from(far_end))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let stopper = Stopper(Arc::new((line, AtomicBool::new(false))));
    let group = Group(stopper.clone());
    let mut children = Vec::new();
    let started = launch.stages.iter().try_for_each(|stage| {
        let (next, output) = io::pipe()?;
        let mut command = Command::new(&stage.program);
        command.args(&stage.args).env_clear().envs(&launch.env).current_dir(&launch.cwd);
        command.stdin(std::mem::replace(&mut input, next)).stdout(output).stderr(stderr_end.try_clone()?);
        inherit_nothing(&mut command);
        command.process_group(leader.id() as i32).spawn().map(|child| children.push(child))
    });
    let waiting = Group(stopper.clone());
    let waiter = std::thread::Builder::new().name("mountkeep-wait".into()).spawn(move || {
        let statuses: Vec<_> = children.iter_mut().map(Child::wait).collect();
        let was_stopped = waiting.0.0.1.load(Ordering::Relaxed);
        drop(waiting);
        _ = leader.wait();
        drop(ended_end);
        match statuses.last() {
            Some(Ok(status)) if !was_stopped => unix::exit_of(*status),
            _ => Exit::Stopped,
        }
    })?;
    started?;
    if !launch.stdin.is_empty() {
        std::thread::Builder::new().name("mountkeep-feed".into()).spawn(move || feed.write_all(&launch.stdin))?;
    }
    Ok((Tree { pipes: [input, stderr], ended, waiter, group }, stopper))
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
