//! One running command: its output, its deadline, and how it ended.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use super::output::{Cursor, Decoder, Output, OutputExcerpt};
use super::process::{self, Exit, Launch, Stopper, Tree};
use crate::error::{Code, Error, Result};
use crate::task::{Chunk, OutputListener, Stream};

/// Chunks that the listener may have waiting. Past this the program waits, as it would on any full pipe.
const MAX_UNHEARD: usize = 16;
/// How long the end waits for the listener to catch up.
const LAST_CHUNKS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Exited,
    Stopped,
    TimedOut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub state: JobState,
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
}

impl Outcome {
    pub const RUNNING: Outcome = Outcome { state: JobState::Running, exit_code: None, signal: None };
}

struct Receipt(Arc<Job>);

pub struct Supervision {
    pub timeout: Option<Duration>,
    pub listener: Option<OutputListener>,
    /// A free name in a folder that no command can read.
    pub spill_at: PathBuf,
}

pub struct Job {
    output: Mutex<Output>,
    progress: Mutex<Progress>,
    changed: Condvar,
}

struct Progress {
    /// None once the processes are gone.
    stopper: Option<Stopper>,
    stopped_as: Option<JobState>,
    unheard: usize,
}

impl Job {
    /// Returns once the programs run. The closure follows them to their end, and needs a thread to itself.
    /// Dropping it uncalled ends them.
    pub fn start(
        launch: Launch,
        supervision: Supervision,
    ) -> Result<(Arc<Job>, impl FnOnce() -> Outcome + Send + use<>)> {
        let Supervision { timeout, listener, spill_at } = supervision;
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (tree, stopper) = process::spawn(launch).map_err(|error| not_started(&error))?;
        let job = Arc::new(Job {
            output: Mutex::new(Output::new(spill_at)),
            progress: Mutex::new(Progress { stopper: Some(stopper), stopped_as: None, unheard: 0 }),
            changed: Condvar::new(),
        });
        if let Some(deadline) = deadline {
            let job = job.clone();
            let timer = std::thread::Builder::new().name("mountkeep-timer".into());
            timer.spawn(move || job.stop_at(deadline)).map_err(|error| not_started(&error))?;
        }
        Ok((job.clone(), move || job.follow(tree, listener)))
    }

    /// Ends the whole process tree, without waiting for it.
    pub fn stop(&self) {
        self.stop_as(JobState::Stopped);
    }

    pub fn summary(&self, budget: usize) -> OutputExcerpt {
        self.output.lock().summary(budget)
    }

    pub fn page(&self, from: Cursor, budget: usize) -> Option<OutputExcerpt> {
        self.output.lock().page(from, budget)
    }

    fn stop_as(&self, state: JobState) {
        let mut progress = self.progress.lock();
        if let Some(stopper) = &progress.stopper {
            stopper.stop();
            progress.stopped_as.get_or_insert(state);
            self.changed.notify_all();
        }
    }

    fn stop_at(&self, deadline: Instant) {
        self.changed.wait_while_until(&mut self.progress.lock(), |progress| progress.stopper.is_some(), deadline);
        self.stop_as(JobState::TimedOut);
    }

    fn follow(self: Arc<Job>, tree: Tree, listener: Option<OutputListener>) -> Outcome {
        let mut decoders: [Decoder; 2] = Default::default();
        let mut receive = |stream: Stream, bytes: &[u8], is_last: bool| {
            let (text, is_lossy) = decoders[stream as usize].decode(bytes, is_last);
            let mut output = self.output.lock();
            output.lossy |= is_lossy;
            output.push(stream, &text);
            drop(output);
            if let Some(listener) = listener.as_ref().filter(|_| !text.is_empty()) {
                listener(Chunk { text, stream, receipt: Box::new(self.await_turn()) });
            }
        };
        let exit = tree.follow(&mut |stream, bytes| receive(stream, bytes, false));
        [Stream::Stdout, Stream::Stderr].into_iter().for_each(|stream| receive(stream, &[], true));

        let mut progress = self.progress.lock();
        progress.stopper = None;
        self.changed.notify_all();
        self.changed.wait_while_for(&mut progress, |progress| progress.unheard > 0, LAST_CHUNKS);
        let (state, exit_code, signal) = match exit {
            Exit::Code(code) => (JobState::Exited, Some(code), None),
            Exit::Signal(name) => (JobState::Exited, None, Some(name)),
            Exit::Stopped => (progress.stopped_as.unwrap_or(JobState::Stopped), None, Some("SIGKILL".to_owned())),
        };
        Outcome { state, exit_code, signal }
    }

    /// A stopped program waits for no listener: all that is left of its output is what its pipes hold.
    fn await_turn(self: &Arc<Job>) -> Receipt {
        let mut progress = self.progress.lock();
        self.changed.wait_while(&mut progress, |now| now.unheard >= MAX_UNHEARD && now.stopped_as.is_none());
        progress.unheard += 1;
        Receipt(self.clone())
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.0.progress.lock().unheard -= 1;
        self.0.changed.notify_all();
    }
}

fn not_started(error: &std::io::Error) -> Error {
    let code = match error.kind() {
        std::io::ErrorKind::NotFound => Code::CommandNotFound,
        std::io::ErrorKind::ArgumentListTooLong => Code::TooLarge,
        _ => Code::of_io(error),
    };
    code.error(format!("The command could not be started: {error}. Check the program, and a script's first line."))
}
