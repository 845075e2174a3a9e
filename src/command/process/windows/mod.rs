//! A process tree as a job object. Every descendant joins it, and the kernel ends it with the host.

#[cfg(test)]
mod tests;

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use super::{Exit, Launch, Sink};
use crate::disk;
use crate::task::Stream;

const CHUNK_BYTES: usize = 64 << 10;
/// Ending a process only starts its end, and until that is over it holds its files.
const LONGEST_EXIT: Duration = Duration::from_secs(5);
/// The pipes close with the tree, unless a process outside it was handed one.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

pub struct Tree {
    news: Receiver<News>,
    _job: EndsJob,
}

enum News {
    Output(Stream, Vec<u8>),
    Ended(Exit),
}

#[derive(Clone)]
pub struct Stopper(Arc<JobObject>);

struct JobObject {
    handle: OwnedHandle,
    is_stopped: AtomicBool,
}

/// Ends the job when dropped.
struct EndsJob(Stopper);

/// Windows has no such permission, and goes by the name.
pub fn may_execute(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ["exe", "com", "cmd", "bat"].iter().any(|it| ending.eq_ignore_ascii_case(it)))
}

pub fn open_terminal(_: &mut Launch, _: u16, _: u16) -> io::Result<PipeWriter> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn resize_terminal(_: &PipeWriter, _: u16, _: u16) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// An anonymous pipe can only be waited on by writing to it.
pub async fn feed(input: &Arc<PipeWriter>, bytes: Vec<u8>) -> io::Result<()> {
    let input = input.clone();
    tokio::task::spawn_blocking(move || (&*input).write_all(&bytes)).await?
}

pub fn spawn(launch: Launch) -> io::Result<(Tree, Stopper)> {
    let stopper = Stopper(Arc::new(JobObject::new()?));
    let job = EndsJob(stopper.clone());
    let mut children = Vec::new();
    let (stderr, stderr_end) = io::pipe()?;
    let (input, mut feed) = io::pipe()?;
    let mut input = launch.open_input.unwrap_or(input);
    for (stage, number) in launch.stages.iter().zip(1..) {
        let (next, output) = io::pipe()?;
        let mut command = Command::new(host_form(&stage.program));
        command.args(&stage.args).env_clear().envs(&launch.env).current_dir(host_form(&launch.cwd));
        command.stdin(std::mem::replace(&mut input, next)).stdout(output).stderr(stderr_end.try_clone()?);
        if let Some(file) = launch.output_file.as_ref().filter(|_| number == launch.stages.len()) {
            command.stdout(std::fs::File::create(host_form(file))?);
        }
        // Suspended, so that it starts nothing before it is in the job.
        let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).spawn()?;
        stopper.0.adopt(&child).and_then(|()| resume(&child)).inspect_err(|_| _ = child.kill())?;
        children.push(child);
    }
    // An anonymous pipe can only be waited on by reading it, so each has a thread.
    let (sender, news) = sync_channel(0);
    for (stream, pipe) in [(Stream::Stdout, input), (Stream::Stderr, stderr)] {
        let sender = sender.clone();
        start_thread("mountkeep-pump", move || pump(stream, pipe, &sender))?;
    }
    let waiting = stopper.clone();
    start_thread("mountkeep-keep", move || _ = sender.send(News::Ended(waiting.0.wait_for(children))))?;
    if !launch.stdin.is_empty() {
        start_thread("mountkeep-feed", move || _ = feed.write_all(&launch.stdin))?;
    }
    Ok((Tree { news, _job: job }, stopper))
}

/// `cmd.exe`, which runs batch files, takes a `/` for an option.
fn host_form(path: &Path) -> PathBuf {
    path.to_str().map_or_else(|| path.into(), |path| disk::host_form(path).as_ref().into())
}

fn start_thread(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

fn pump(stream: Stream, mut pipe: PipeReader, sender: &SyncSender<News>) {
    let mut buffer = vec![0; CHUNK_BYTES];
    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        if sender.send(News::Output(stream, buffer[..count].to_vec())).is_err() {
            return;
        }
    }
}

/// The standard library keeps the handle of a child's first thread to itself, so the thread is looked up.
fn resume(child: &Child) -> io::Result<()> {
    // SAFETY: the call takes no pointer, and gives a handle of our own or the invalid one.
    let threads = unsafe { HandleOrInvalid::from_raw_handle(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0)) };
    let threads = OwnedHandle::try_from(threads).map_err(|_| io::Error::last_os_error())?;
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: the entry states its own size.
    check(unsafe { Thread32First(threads.as_raw_handle(), &mut entry) })?;
    loop {
        if entry.th32OwnerProcessID == child.id() {
            // SAFETY: the call takes no pointer, and gives a handle of our own or null.
            let thread = owned(unsafe {
                HandleOrNull::from_raw_handle(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))
            })?;
            // SAFETY: the handle is open. A count of zero is a thread that some other program has put there.
            match unsafe { ResumeThread(thread.as_raw_handle()) } {
                0 => {}
                u32::MAX => return Err(io::Error::last_os_error()),
                _ => return Ok(()),
            }
        }
        // SAFETY: as for the first entry.
        check(unsafe { Thread32Next(threads.as_raw_handle(), &mut entry) })?;
    }
}

fn owned(handle: HandleOrNull) -> io::Result<OwnedHandle> {
    handle.try_into().map_err(|_| io::Error::last_os_error())
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl JobObject {
    fn new() -> io::Result<JobObject> {
        // SAFETY: both pointers may be null, and the call gives a handle of our own or null. No child inherits it.
        let handle = owned(unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) })?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // The second keeps a program that crashes from waiting behind a dialog.
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        let class = JobObjectExtendedLimitInformation;
        let length = size_of_val(&limits) as u32;
        // SAFETY: the pointer and the length are those of this class's structure.
        check(unsafe { SetInformationJobObject(handle.as_raw_handle(), class, (&raw const limits).cast(), length) })?;
        Ok(JobObject { handle, is_stopped: AtomicBool::new(false) })
    }

    fn adopt(&self, child: &Child) -> io::Result<()> {
        // SAFETY: both handles are open for as long as they are borrowed.
        check(unsafe { AssignProcessToJobObject(self.handle.as_raw_handle(), child.as_raw_handle()) })
    }

    fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.handle.as_raw_handle(), 1) };
    }

    fn has_processes(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let job = self.handle.as_raw_handle();
        let class = JobObjectBasicAccountingInformation;
        let length = size_of_val(&counts) as u32;
        // SAFETY: the pointer and the length are those of this class's structure. A failure leaves it at zero.
        unsafe { QueryInformationJobObject(job, class, (&raw mut counts).cast(), length, null_mut()) };
        counts.ActiveProcesses > 0
    }

    /// Until the stages have ended and their descendants have been killed.
    fn wait_for(&self, mut stages: Vec<Child>) -> Exit {
        let statuses: Vec<_> = stages.iter_mut().map(Child::wait).collect();
        let was_stopped = self.is_stopped.load(Ordering::SeqCst);
        let started = Instant::now();
        self.terminate();
        while self.has_processes() && started.elapsed() < LONGEST_EXIT {
            std::thread::sleep(Duration::from_millis(1));
        }
        match statuses.last() {
            Some(Ok(status)) if !was_stopped => Exit::Code(status.code().unwrap_or(-1)),
            _ => Exit::Stopped,
        }
    }
}

impl Tree {
    pub async fn follow(self, sink: Sink) -> Exit {
        let (sender, exit) = tokio::sync::oneshot::channel();
        let pass_on = move || self.pass_on(&mut |stream, bytes| _ = sink.blocking_send((stream, bytes.to_vec())));
        _ = start_thread("mountkeep-follow", move || _ = sender.send(pass_on()));
        exit.await.unwrap_or(Exit::Stopped)
    }

    fn pass_on(self, sink: &mut dyn FnMut(Stream, &[u8])) -> Exit {
        let exit = loop {
            match self.news.recv() {
                Ok(News::Output(stream, bytes)) => sink(stream, &bytes),
                Ok(News::Ended(exit)) => break exit,
                Err(_) => break Exit::Stopped,
            }
        };
        // Only the waiting counts: a slow sink must lose nothing.
        let mut patience = LAST_OUTPUT;
        while !patience.is_zero() {
            let started = Instant::now();
            let Ok(News::Output(stream, bytes)) = self.news.recv_timeout(patience) else { break };
            patience = patience.saturating_sub(started.elapsed());
            sink(stream, &bytes);
        }
        exit
    }
}

impl Stopper {
    pub fn stop(&self) {
        self.0.is_stopped.store(true, Ordering::SeqCst);
        self.0.terminate();
    }
}

impl Drop for EndsJob {
    fn drop(&mut self) {
        self.0.stop();
    }
}
