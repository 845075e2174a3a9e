//! One running command: its output, its deadline, and how it ended.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Semaphore, mpsc};
use ts_rs::TS;

use super::console::{Console, Feed};
use super::output::{Cursor, Decoder, Output, OutputExcerpt};
use super::process::{self, Exit, Launch, Stopper, Tree, Unconfined};
use crate::error::{Code, Error, Result};
use crate::task::{Chunk, OutputListener, Stream};
use crate::text::Needle;

/// Chunks that the listener may have waiting. Past this the program waits, as it would on any full pipe.
const MAX_UNHEARD: u32 = 16;
/// A stopped program waits for no listener: all that is left of its output is what its pipes hold.
const ROOM_ONCE_STOPPED: u32 = 1 << 20;
/// How long the end waits for the listener to catch up.
const LAST_CHUNKS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Exited,
    Stopped,
    TimedOut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    #[ts(inline)]
    pub state: JobState,
    /// The last stage's. Under bubblewrap, death by signal n shows as 128 + n.
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
}

impl Outcome {
    pub const RUNNING: Outcome = Outcome { state: JobState::Running, exit_code: None, signal: None };
}

pub struct Supervision {
    pub timeout: Option<Duration>,
    pub listener: Option<OutputListener>,
    pub console: Option<(Arc<Console>, Feed)>,
    /// A free name in a folder that no command can read.
    pub spill_at: PathBuf,
}

pub struct Job {
    output: Mutex<Output>,
    pub console: Option<Arc<Console>>,
    progress: Mutex<Progress>,
    /// A permit for each chunk that the listener may have waiting.
    room: Arc<Semaphore>,
}

struct Progress {
    /// None once the processes are gone.
    stopper: Option<Stopper>,
    stopped_as: Option<JobState>,
}

impl Job {
    /// Returns once the programs run. The future follows them to their end, and dropping it ends them.
    pub fn start(
        launch: Launch,
        supervision: Supervision,
    ) -> Result<(Arc<Job>, impl Future<Output = Outcome> + use<>)> {
        let Supervision { timeout, listener, console, spill_at } = supervision;
        let (console, feed) = console.unzip();
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (tree, stopper) = process::spawn(launch).map_err(|error| not_started(&error))?;
        let job = Arc::new(Job {
            output: Mutex::new(Output::new(spill_at)),
            console,
            progress: Mutex::new(Progress { stopper: Some(stopper), stopped_as: None }),
            room: Arc::new(Semaphore::new(MAX_UNHEARD as usize)),
        });
        Ok((job.clone(), job.follow(tree, feed, listener, deadline)))
    }

    /// Ends the whole process tree, without waiting for it.
    pub fn stop(&self) {
        self.stop_as(JobState::Stopped);
    }

    pub fn summary(&self, budget: usize) -> OutputExcerpt {
        self.output.lock().summary(budget)
    }

    pub fn mask(&self, needle: &Needle) {
        self.output.lock().mask(needle);
        self.console.iter().for_each(|console| console.mask(needle));
    }

    /// Where its output ends so far.
    pub fn end_of_output(&self) -> Cursor {
        self.output.lock().end()
    }

    pub fn page(&self, from: Cursor, budget: usize) -> Option<OutputExcerpt> {
        self.output.lock().page(from, budget)
    }

    fn stop_as(&self, state: JobState) {
        let Progress { stopper, stopped_as } = &mut *self.progress.lock();
        if let Some(stopper) = stopper.as_ref().filter(|_| stopped_as.is_none()) {
            stopper.stop();
            *stopped_as = Some(state);
            self.room.add_permits(ROOM_ONCE_STOPPED as usize);
        }
    }

    async fn follow(
        self: Arc<Job>,
        tree: Tree,
        feed: Option<Feed>,
        listener: Option<OutputListener>,
        deadline: Option<Instant>,
    ) -> Outcome {
        let (sink, chunks) = mpsc::channel(1);
        let to_the_end = async { tokio::join!(tree.follow(sink), self.receive(chunks, listener)).0 };
        let exit = tokio::select! {
            exit = to_the_end => exit,
            never = self.time_out_at(deadline) => never,
            never = keep_feeding(feed) => never,
        };
        self.console.iter().for_each(|console| console.close());
        let stopped_as = {
            let mut progress = self.progress.lock();
            progress.stopper = None;
            progress.stopped_as
        };
        let all_room = MAX_UNHEARD + stopped_as.map_or(0, |_| ROOM_ONCE_STOPPED);
        _ = tokio::time::timeout(LAST_CHUNKS, self.room.acquire_many(all_room)).await;
        let (state, exit_code, signal) = match exit {
            Exit::Code(code) => (JobState::Exited, Some(code), None),
            Exit::Signal(name) => (JobState::Exited, None, Some(name)),
            Exit::Stopped => (stopped_as.unwrap_or(JobState::Stopped), None, Some("SIGKILL".to_owned())),
        };
        Outcome { state, exit_code, signal }
    }

    /// Never ends: the tree's own end follows from the stop.
    async fn time_out_at<T>(&self, deadline: Option<Instant>) -> T {
        if let Some(deadline) = deadline {
            tokio::time::sleep_until(deadline.into()).await;
            self.stop_as(JobState::TimedOut);
        }
        std::future::pending().await
    }

    async fn receive(&self, mut chunks: mpsc::Receiver<(Stream, Vec<u8>)>, listener: Option<OutputListener>) {
        let mut decoders: [Decoder; 2] = Default::default();
        while let Some((stream, bytes)) = chunks.recv().await {
            self.console.iter().for_each(|console| console.show(&bytes));
            self.add_output(stream, decoders[stream as usize].decode(&bytes, false), listener.as_ref()).await;
        }
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.add_output(stream, decoders[stream as usize].decode(&[], true), listener.as_ref()).await;
        }
    }

    async fn add_output(&self, stream: Stream, (text, is_lossy): (String, bool), listener: Option<&OutputListener>) {
        {
            let mut output = self.output.lock();
            output.lossy |= is_lossy;
            output.push(stream, &text);
        }
        if let Some(listener) = listener.filter(|_| !text.is_empty()) {
            let receipt = Box::new(self.room.clone().acquire_owned().await);
            listener(Chunk { text, stream, receipt });
        }
    }
}

async fn keep_feeding<T>(feed: Option<Feed>) -> T {
    if let Some(feed) = feed {
        feed.run().await;
    }
    std::future::pending().await
}

fn not_started(error: &std::io::Error) -> Error {
    if error.get_ref().is_some_and(|cause| cause.is::<Unconfined>()) {
        return Code::SandboxUnavailable
            .error(format!("The command was not run, since {error}. Try again, or leave out whole folders."));
    }
    let code = match error.kind() {
        std::io::ErrorKind::NotFound => Code::CommandNotFound,
        std::io::ErrorKind::ArgumentListTooLong => Code::TooLarge,
        _ => Code::of_io(error),
    };
    code.error(format!("The command could not be started: {error}. Check the program, and a script's first line."))
}
