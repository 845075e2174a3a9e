//! The open input of an interactive command, and the screen of one that runs on a terminal.

use std::io::{self, PipeWriter};
use std::num::NonZeroU16;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use ts_rs::TS;

use super::process::{self, Launch};
use crate::error::{Code, Error, Result};
use crate::text::Needle;

const MAX_UNREAD_BYTES: usize = 16 << 20;
const SIDES: std::ops::RangeInclusive<u16> = 2..=1000;
const END_OF_INPUT: u8 = 0x04;

#[derive(Clone, Copy, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(export)]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

type Typed = (Vec<u8>, OwnedSemaphorePermit);

pub struct Console {
    /// A permit for each byte that may wait for the program.
    room: Arc<Semaphore>,
    state: Mutex<State>,
    pub is_terminal: bool,
}

/// Passes what is typed on to the program.
pub struct Feed {
    typed: mpsc::UnboundedReceiver<Typed>,
    input: Arc<PipeWriter>,
}

#[derive(Default)]
struct State {
    /// None once the input has ended.
    typed: Option<mpsc::UnboundedSender<Typed>>,
    is_inside_line: bool,
    /// While the command runs.
    terminal: Option<(vt100::Parser<Answers>, Arc<PipeWriter>)>,
    last_screen: Option<String>,
}

/// What a terminal says when a program asks it something. Some programs wait for that.
#[derive(Default)]
struct Answers(Vec<u8>);

impl vt100::Callbacks for Answers {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        mark: Option<u8>,
        _: Option<u8>,
        numbers: &[&[u16]],
        kind: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (mark, numbers, kind) {
            (None, [[6]], 'n') => self.0.extend(format!("\x1b[{};{}R", row + 1, column + 1).bytes()),
            (None, [] | [[0]], 'c') => self.0.extend(b"\x1b[?6c"),
            _ => {}
        }
    }
}

impl TerminalSize {
    pub const USUAL: TerminalSize = TerminalSize { columns: 80, rows: 24 };

    /// Rows first.
    pub fn checked(self) -> Result<(NonZeroU16, NonZeroU16)> {
        let side = |length| NonZeroU16::new(length).filter(|_| SIDES.contains(&length));
        let refusal = || Code::InvalidArgument.error("A terminal's `columns` and `rows` are each from 2 to 1,000.");
        side(self.rows).zip(side(self.columns)).ok_or_else(refusal)
    }
}

fn failure(error: io::Error) -> Error {
    Error::io(&error, "the command's input")
}

impl Console {
    /// With no size, the input is a pipe. What `launch` had as its input is typed first.
    pub fn attach(launch: &mut Launch, size: Option<TerminalSize>) -> Result<(Arc<Console>, Feed)> {
        let (sender, typed) = mpsc::unbounded_channel();
        let mut state = State { typed: Some(sender), ..State::default() };
        let input = match size {
            Some(size) => {
                let (rows, columns) = size.checked()?;
                let input = Arc::new(process::open_terminal(launch, size.columns, size.rows).map_err(failure)?);
                let parser = vt100::Parser::new_with_callbacks(rows, columns, 0, Answers::default());
                state.terminal = Some((parser, input.clone()));
                input
            }
            None => {
                let (reader, writer) = io::pipe().map_err(failure)?;
                launch.open_input = Some(reader);
                Arc::new(writer)
            }
        };
        let room = Arc::new(Semaphore::new(MAX_UNREAD_BYTES));
        let console = Console { room, state: Mutex::new(state), is_terminal: size.is_some() };
        console.send(std::mem::take(&mut launch.stdin), false)?;
        Ok((Arc::new(console), Feed { typed, input }))
    }

    /// Does not wait for the program to read it.
    pub fn send(&self, mut bytes: Vec<u8>, ends: bool) -> Result<()> {
        let mut state = self.state.lock();
        let is_inside_line = bytes.last().map_or(state.is_inside_line, |last| !b"\r\n".contains(last));
        if ends && self.is_terminal {
            // In the middle of a line it takes two Ctrl-Ds: the first only hands over what has been typed.
            bytes.extend(std::iter::repeat_n(END_OF_INPUT, 1 + usize::from(is_inside_line)));
        }
        self.queue(&state, bytes)?;
        state.is_inside_line = is_inside_line && !ends;
        state.typed.take_if(|_| ends && !self.is_terminal);
        Ok(())
    }

    fn queue(&self, state: &State, bytes: Vec<u8>) -> Result<()> {
        let closed = || Code::Closed.error("The job has ended, or its input is closed. Start it again to send more.");
        let typed = state.typed.as_ref().ok_or_else(closed)?;
        let room =
            u32::try_from(bytes.len()).ok().and_then(|count| self.room.clone().try_acquire_many_owned(count).ok());
        let room = room.ok_or_else(|| {
            Code::TooLarge.error("A job can have at most 16 MiB of input that it has not read. Send less, or wait.")
        })?;
        typed.send((bytes, room)).map_err(|_| closed())
    }

    pub fn resize(&self, size: TerminalSize) -> Result<()> {
        let (rows, columns) = size.checked()?;
        let mut state = self.state.lock();
        let (parser, near) = state.terminal.as_mut().ok_or_else(|| Code::Closed.error("The job has ended."))?;
        parser.set_size(rows, columns);
        process::resize_terminal(near, size.columns, size.rows).map_err(failure)
    }

    pub fn show(&self, output: &[u8]) {
        let mut state = self.state.lock();
        let Some((parser, _)) = &mut state.terminal else { return };
        parser.process(output);
        let answers = std::mem::take(&mut parser.callbacks_mut().0);
        if !answers.is_empty() {
            _ = self.queue(&state, answers);
        }
    }

    pub fn screen(&self) -> Option<String> {
        let state = self.state.lock();
        state.terminal.as_ref().map(|(parser, _)| parser.screen().contents()).or_else(|| state.last_screen.clone())
    }

    /// A screen that is still in use is the program's own.
    pub fn mask(&self, needle: &Needle) {
        self.state.lock().last_screen.iter_mut().for_each(|screen| *screen = needle.masked(screen).into_owned());
    }

    /// Whether the program has asked for the other form of the arrow keys.
    pub fn wants_application_keys(&self) -> bool {
        self.state.lock().terminal.as_ref().is_some_and(|(parser, _)| parser.screen().application_cursor())
    }

    /// Lets go of the terminal, and keeps only the text of its screen.
    pub fn close(&self) {
        let last_screen = self.screen();
        *self.state.lock() = State { last_screen, ..State::default() };
    }
}

impl Feed {
    /// Ends when the input does, or when the program no longer reads.
    pub async fn run(mut self) {
        while let Some((bytes, _room)) = self.typed.recv().await {
            if process::feed(&self.input, bytes).await.is_err() {
                return;
            }
        }
    }
}
