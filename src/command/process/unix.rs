//! What Linux and macOS share: reading a tree's pipes, and naming its end.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;

use rustix::buffer::spare_capacity;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::launch::{Exit, Launch, Sink};
use super::terminal::Terminal;
use crate::task::Stream;

const CHUNK_BYTES: usize = 64 << 10;
const MOST_IN_A_TERMINAL: usize = 1 << 20;

pub fn may_execute(file: &Path) -> bool {
    rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Puts the command on a new terminal, and returns the host's end of that.
pub fn open_terminal(launch: &mut Launch, columns: u16, rows: u16) -> io::Result<PipeWriter> {
    Ok(launch.terminal.insert(Terminal::open(columns, rows)?).near.try_clone()?.into())
}

pub async fn feed(input: &Arc<PipeWriter>, bytes: Vec<u8>) -> io::Result<()> {
    rustix::io::ioctl_fionbio(input, true)?;
    let writable = watch(input.as_fd(), Interest::WRITABLE)?;
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let mut ready = writable.writable().await?;
        // A terminal whose program has gone stays ready for ever, and refuses no write outright.
        if ready.ready().is_write_closed() {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if let Ok(written) = ready.try_io(|_| Ok(rustix::io::write(input, rest)?)) {
            rest = &rest[written?..];
        }
    }
    Ok(())
}

/// The three streams of each stage, and the host's ends of the two that come out.
pub struct Streams {
    pub of_stages: Vec<[OwnedFd; 3]>,
    pub outputs: [PipeReader; 2],
    pub has_controlling_terminal: bool,
}

impl Streams {
    pub fn take_from(launch: &mut Launch, stdin: impl FnOnce(&[u8]) -> io::Result<OwnedFd>) -> io::Result<Streams> {
        let streams = Streams::open(launch, stdin)?;
        if let Some((user, group)) = launch.user {
            // Programs open them again, as `/dev/stdout`. Not every system lets a pipe change hands.
            let all = streams.of_stages.iter().flatten();
            all.for_each(|stream| _ = std::os::unix::fs::fchown(stream, Some(user), Some(group)));
        }
        Ok(streams)
    }

    fn open(launch: &mut Launch, stdin: impl FnOnce(&[u8]) -> io::Result<OwnedFd>) -> io::Result<Streams> {
        let (stderr, stderr_end) = io::pipe()?;
        if let Some(Terminal { near, far, controls_stage, .. }) = launch.terminal.take() {
            let of_stages = vec![[far.try_clone()?, far.try_clone()?, far]];
            return Ok(Streams { of_stages, outputs: [near.into(), stderr], has_controlling_terminal: controls_stage });
        }
        let mut input = launch.open_input.take().map_or_else(|| stdin(&launch.stdin), |pipe| Ok(pipe.into()))?;
        let mut of_stages = Vec::new();
        for _ in &launch.stages {
            let (next, output) = io::pipe()?;
            of_stages.push([std::mem::replace(&mut input, next.into()), output.into(), stderr_end.try_clone()?.into()]);
        }
        Ok(Streams { of_stages, outputs: [input.into(), stderr], has_controlling_terminal: false })
    }
}

/// Passes on output until `ended` can be read, then what the pipes hold at that moment. It never waits for them to
/// close, since a process outside the tree may have been handed one.
pub async fn pump(pipes: &[PipeReader; 2], ended: BorrowedFd<'_>, sink: &Sink) -> io::Result<()> {
    let [stdout, stderr] = pipes;
    let ended = watch(ended, Interest::READABLE)?;
    let (stdout, stderr) =
        tokio::join!(pump_one(Stream::Stdout, stdout, &ended, sink), pump_one(Stream::Stderr, stderr, &ended, sink));
    stdout.and(stderr)
}

fn watch(handle: BorrowedFd<'_>, interest: Interest) -> io::Result<AsyncFd<BorrowedFd<'_>>> {
    // SAFETY: the borrow keeps the handle open for as long as it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(handle, interest) }?)
}

async fn pump_one(stream: Stream, pipe: &PipeReader, ended: &AsyncFd<BorrowedFd<'_>>, sink: &Sink) -> io::Result<()> {
    rustix::io::ioctl_fionbio(pipe, true)?;
    let readable = watch(pipe.as_fd(), Interest::READABLE)?;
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
    // A terminal counts only the first of its buffers.
    let held = rustix::io::ioctl_fionread(pipe).unwrap_or(0) as usize;
    let mut left = if rustix::termios::isatty(pipe) { MOST_IN_A_TERMINAL } else { held };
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
