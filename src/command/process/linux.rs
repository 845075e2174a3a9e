//! The host's side of a process tree on Linux. The [supervisor](super::supervisor) is the other.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use super::supervisor::{self, Plan, Step};
use super::{Exit, Launch, Sink, unix};

pub struct Tree {
    pipes: [PipeReader; 2],
    line: Arc<UnixStream>,
}

pub struct Stopper(Arc<UnixStream>);

pub fn spawn(launch: Launch) -> io::Result<(Tree, Stopper)> {
    let (line, far_end) = UnixStream::pair()?;
    let (stderr, stderr_end) = io::pipe()?;
    let mut ends: Vec<OwnedFd> = Vec::new();
    let mut input = memory_file(&launch.stdin)?;
    let mut steps = Vec::new();
    for stage in &launch.stages {
        let (next, output) = io::pipe()?;
        let argv = std::iter::once(stage.program.as_os_str()).chain(stage.args.iter().map(AsRef::as_ref));
        steps.push(Step {
            argv: argv.map(c_string).collect::<io::Result<_>>()?,
            stdio: [input.as_raw_fd(), output.as_raw_fd(), stderr_end.as_raw_fd()],
            passed: stage.restraint.passed.iter().map(|fd| fd.as_raw_fd()).collect(),
            has_pid_namespace: stage.restraint.has_pid_namespace,
            lockdown: stage.restraint.lockdown.as_deref().map(|(rules, filter)| (rules.as_raw_fd(), filter.clone())),
        });
        ends.extend([std::mem::replace(&mut input, next.into()), output.into()]);
    }
    let env = launch.env.iter().map(|(name, value)| c_string(&[name.as_os_str(), value].join(OsStr::new("="))));
    let plan = Plan { steps, env: env.collect::<io::Result<_>>()?, cwd: c_string(launch.cwd.as_os_str())? };
    supervisor::start(plan, far_end)?;

    let tree = Tree { pipes: [input.into(), stderr], line: Arc::new(line) };
    // The descriptors above must stay open until now, when the supervisor is sure to have its copies.
    match tree.hear()? {
        0 => {
            let stopper = Stopper(tree.line.clone());
            Ok((tree, stopper))
        }
        errno => Err(io::Error::from_raw_os_error(errno)),
    }
}

/// A file with no name, to be read from its start.
pub fn memory_file(bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = File::from(rustix::fs::memfd_create(c"mountkeep", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_bytes())?)
}

impl Tree {
    pub async fn follow(self, sink: Sink) -> Exit {
        if unix::pump(&self.pipes, self.line.as_fd(), &sink).await.is_err() {
            return Exit::Stopped;
        }
        match self.hear() {
            Ok(supervisor::STOPPED) | Err(_) => Exit::Stopped,
            Ok(status) => unix::exit_of(ExitStatus::from_raw(status)),
        }
    }

    fn hear(&self) -> io::Result<i32> {
        let mut bytes = [0; 4];
        (&*self.line).read_exact(&mut bytes).map(|()| i32::from_ne_bytes(bytes))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        _ = self.line.shutdown(Shutdown::Write);
    }
}

impl Stopper {
    pub fn stop(&self) {
        _ = self.0.shutdown(Shutdown::Write);
    }
}
