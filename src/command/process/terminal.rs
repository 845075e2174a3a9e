//! A pseudo-terminal.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{InputModes, OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize};

pub struct Terminal {
    /// The host's end.
    pub near: OwnedFd,
    pub far: OwnedFd,
    pub path: PathBuf,
    /// False where a program inside the sandbox makes it its controlling terminal.
    pub controls_stage: bool,
}

impl Terminal {
    pub fn open(columns: u16, rows: u16) -> io::Result<Terminal> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let near = openpt(OpenptFlags::from_bits_retain(flags.bits()))?;
        grantpt(&near)?;
        unlockpt(&near)?;
        let path = PathBuf::from(OsString::from_vec(ptsname(&near, Vec::new())?.into_bytes()));
        let far = rustix::fs::open(&path, flags, Mode::empty())?;
        let mut settings = tcgetattr(&far)?;
        settings.input_modes |= InputModes::IUTF8;
        tcsetattr(&far, OptionalActions::Now, &settings)?;
        resize(&near, columns, rows)?;
        Ok(Terminal { near, far, path, controls_stage: true })
    }
}

pub fn resize(terminal: impl AsFd, columns: u16, rows: u16) -> io::Result<()> {
    Ok(tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}
