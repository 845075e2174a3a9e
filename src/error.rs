//! The one error type: a code for programs, and a message that names the cause and the way on.

use std::fmt;
use std::io;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A code is never renamed or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export, rename = "ErrorCode")]
pub enum Code {
    UnknownMount,
    Traversal,
    InvalidPath,
    OutsideInclude,
    OtherMount,
    Escape,
    Symlink,
    ParentSymlink,
    Reserved,
    ReadOnly,
    MountUnavailable,
    NotFound,
    Directory,
    NotADirectory,
    SpecialFile,
    Exists,
    NotEmpty,
    PermissionDenied,
    TooLarge,
    NotText,
    NotImage,
    Unencodable,
    Changed,
    NoMatch,
    AmbiguousMatch,
    OverlappingEdits,
    Stale,
    Conflict,
    UnknownId,
    StoreBusy,
    StoreCorrupt,
    StoreTooNew,
    CommandNotAllowed,
    CommandNotFound,
    SandboxUnavailable,
    InvalidConfig,
    InvalidArgument,
    Aborted,
    Closed,
    NoSpace,
    Io,
    Internal,
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        let message = message.into();
        Error(Box::new(Details { code: self, message, path: None, mount: None, use_path: None, problems: Vec::new() }))
    }

    pub fn of_io(error: &io::Error) -> Code {
        use io::ErrorKind::*;
        match error.kind() {
            NotFound => Code::NotFound,
            PermissionDenied => Code::PermissionDenied,
            AlreadyExists => Code::Exists,
            NotADirectory => Code::NotADirectory,
            IsADirectory => Code::Directory,
            DirectoryNotEmpty => Code::NotEmpty,
            ReadOnlyFilesystem => Code::ReadOnly,
            StorageFull | QuotaExceeded => Code::NoSpace,
            FileTooLarge => Code::TooLarge,
            InvalidFilename => Code::InvalidPath,
            _ => Code::Io,
        }
    }
}

/// Boxed, so that the many results which succeed stay small.
#[derive(Clone, Debug, Serialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mount: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub use_path: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

/// What is wrong with one edit of a batch or one hunk of a patch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Problem {
    pub index: usize,
    pub code: Code,
    pub message: String,
}

impl Error {
    /// A failure of the operating system on `subject`, a workspace path or a few words.
    pub fn io(error: &io::Error, subject: impl fmt::Display) -> Error {
        let code = Code::of_io(error);
        code.error(match code {
            Code::NotFound => format!("{subject} does not exist. List its folder to see what does."),
            Code::PermissionDenied => {
                format!("The operating system denies access to {subject}. Check its permissions and its folder's.")
            }
            Code::NoSpace => format!("The disk that holds {subject} is full. Free some space and try again."),
            Code::ReadOnly => format!("The disk that holds {subject} is read-only."),
            _ => format!("Could not use {subject}: {error}."),
        })
    }

    pub fn closed() -> Error {
        Code::Closed.error("The workspace is closed. Open it again to go on.")
    }

    /// Sets the path that the error is about, unless a deeper layer has.
    pub fn at(mut self, path: impl fmt::Display) -> Error {
        self.0.path.get_or_insert_with(|| path.to_string());
        self
    }

    /// Like [`Error::at`], and starts the message with the path: for errors from code that knows only content.
    pub fn about(mut self, path: impl fmt::Display) -> Error {
        self.0.message = format!("{}: {}", printable(&path.to_string()), self.0.message);
        self.at(path)
    }

    pub fn in_mount(mut self, mount: impl fmt::Display) -> Error {
        self.0.mount.get_or_insert_with(|| mount.to_string());
        self
    }

    /// Names the path that would work, in the message too.
    pub fn use_instead(mut self, path: impl fmt::Display) -> Error {
        self.0.message = format!("{} Use \"{}\".", self.0.message, printable(&path.to_string()));
        self.with_use_path(path)
    }

    pub fn with_use_path(mut self, path: impl fmt::Display) -> Error {
        self.0.use_path = Some(path.to_string());
        self
    }

    /// Turns the first of several faults into the error for all of them.
    pub fn with_problems(mut self, message: String, problems: Vec<Problem>) -> Error {
        self.0.message = message;
        self.0.problems = problems;
        self
    }
}

/// The text on one line, unable to drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

impl std::ops::Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
