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

use super::launch::Unconfined;
use super::masks::Masks;
use super::supervisor::{self, Plan, Step};
use super::trace::{self, BEAT, Pulse, Witness};
use super::unix::Streams;
use super::{Exit, Launch, Sink, unix};

pub struct Tree {
    pipes: [PipeReader; 2],
    line: Arc<UnixStream>,
    trace: Option<(Arc<Pulse>, Arc<dyn Witness>)>,
}

pub struct Stopper(Arc<UnixStream>);

pub fn spawn(mut launch: Launch) -> io::Result<(Tree, Stopper)> {
    let (line, far_end) = UnixStream::pair()?;
    let Streams { of_stages, outputs, has_controlling_terminal } = Streams::take_from(&mut launch, memory_file)?;
    let mut steps = Vec::new();
    for (stage, streams) in launch.stages.iter().zip(&of_stages) {
        let argv = std::iter::once(stage.program.as_os_str()).chain(stage.args.iter().map(AsRef::as_ref));
        steps.push(Step {
            argv: argv.map(c_string).collect::<io::Result<_>>()?,
            stdio: streams.each_ref().map(AsRawFd::as_raw_fd),
            has_controlling_terminal,
            namespace: launch.namespace.clone(),
            user: launch.user,
            passed: stage.restraint.passed.iter().map(|fd| fd.as_raw_fd()).collect(),
            has_pid_namespace: stage.restraint.has_pid_namespace,
            lockdown: stage.restraint.lockdown.as_deref().map(|(rules, filter)| (rules.as_raw_fd(), filter.clone())),
        });
    }
    let env = launch.env.iter().map(|(name, value)| c_string(&[name.as_os_str(), value].join(OsStr::new("="))));
    let trace = launch.witness.map(|witness| (Arc::<Pulse>::default(), witness));
    let plan = Plan {
        steps,
        env: env.collect::<io::Result<_>>()?,
        cwd: c_string(launch.cwd.as_os_str())?,
        trace: trace.as_ref().map(|(pulse, _)| (trace::program(), pulse.clone())),
    };
    supervisor::start(plan, far_end)?;

    let tree = Tree { pipes: outputs, line: Arc::new(line), trace };
    // The descriptors above must stay open until now, when the supervisor is sure to have its copies.
    let (errno, listener) = trace::receive_listener(&tree.line)?;
    if errno != 0 {
        return Err(io::Error::from_raw_os_error(errno));
    }
    match (&tree.trace, listener) {
        (Some((pulse, witness)), Some(listener)) => {
            trace::listen(listener, tree.line.clone(), pulse.clone(), witness.clone())?
        }
        (Some((_, witness)), None) => witness.miss(),
        (None, _) => {}
    }
    // This closes the host's copy of each stage's `info`, so that a wrapper which has failed is not waited for.
    let masks: Vec<Masks> = launch.stages.into_iter().filter_map(|stage| stage.restraint.masks).collect();
    let unmasked = |error| {
        io::Error::other(Unconfined(format!("its left-out and read-only places could not be covered ({error})")))
    };
    masks.into_iter().try_for_each(Masks::apply).map_err(unmasked)?;
    let stopper = Stopper(tree.line.clone());
    Ok((tree, stopper))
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
        let pumped = tokio::select! {
            pumped = unix::pump(&self.pipes, self.line.as_fd(), &sink) => pumped,
            never = self.keep_beating() => never,
        };
        self.trace.iter().filter(|(pulse, _)| pulse.has_missed()).for_each(|(_, witness)| witness.miss());
        if pumped.is_err() {
            return Exit::Stopped;
        }
        match self.hear() {
            Ok(supervisor::STOPPED) | Err(_) => Exit::Stopped,
            Ok(status) => unix::exit_of(ExitStatus::from_raw(status)),
        }
    }

    async fn keep_beating<T>(&self) -> T {
        let Some((pulse, _)) = &self.trace else { return std::future::pending().await };
        loop {
            pulse.beat();
            tokio::time::sleep(BEAT).await;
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
