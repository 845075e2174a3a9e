//! What Linux and macOS share: reading a tree's pipes, and naming its end.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use rustix::buffer::spare_capacity;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::launch::{Exit, Sink};
use crate::task::Stream;

const CHUNK_BYTES: usize = 64 << 10;

pub fn may_execute(file: &Path) -> bool {
    rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Passes on output until `ended` can be read, then what the pipes hold at that moment. It never waits for them to
/// close, since a process outside the tree may have been handed one.
pub async fn pump(pipes: &[PipeReader; 2], ended: BorrowedFd<'_>, sink: &Sink) -> io::Result<()> {
    let [stdout, stderr] = pipes;
    let ended = watch(ended)?;
    let (stdout, stderr) =
        tokio::join!(pump_one(Stream::Stdout, stdout, &ended, sink), pump_one(Stream::Stderr, stderr, &ended, sink));
    stdout.and(stderr)
}

fn watch(handle: BorrowedFd<'_>) -> io::Result<AsyncFd<BorrowedFd<'_>>> {
    // SAFETY: the borrow keeps the handle open for as long as it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(handle, Interest::READABLE) }?)
}

async fn pump_one(stream: Stream, pipe: &PipeReader, ended: &AsyncFd<BorrowedFd<'_>>, sink: &Sink) -> io::Result<()> {
    rustix::io::ioctl_fionbio(pipe, true)?;
    let readable = watch(pipe.as_fd())?;
    let read = |most: usize| {
        let mut bytes = Vec::with_capacity(most);
        rustix::io::read(pipe, spare_capacity(&mut bytes)).map(drop).map_err(io::Error::from).map(|()| bytes)
    };
    let mut is_open = true;
    loop {
        tokio::select! {
            biased;
            _ = ended.readable() => break,
            bytes = readable.async_io(Interest::READABLE, |_| read(CHUNK_BYTES)), if is_open => match bytes {
                Ok(bytes) if !bytes.is_empty() => _ = sink.send((stream, bytes)).await,
                _ => is_open = false,
            },
        }
    }
    let mut left = rustix::io::ioctl_fionread(pipe).unwrap_or(0) as usize;
    while left > 0 {
        let Some(bytes) = read(left.min(CHUNK_BYTES)).ok().filter(|bytes| !bytes.is_empty()) else { break };
        left = left.saturating_sub(bytes.len());
        _ = sink.send((stream, bytes)).await;
    }
    Ok(())
}

pub fn exit_of(status: ExitStatus) -> Exit {
    macro_rules! name_among {
        ($signal:expr, $($name:ident)*) => {
            match $signal {
                $(libc::$name => stringify!($name).to_owned(),)*
                other => format!("SIG{other}"),
            }
        };
    }
    match status.signal() {
        None => Exit::Code(status.code().unwrap_or(-1)),
        Some(signal) => Exit::Signal(name_among!(signal,
            SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
            SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGSYS
        )),
    }
}
