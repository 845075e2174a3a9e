//! What is to be started, and how it ended.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Default)]
pub struct Launch {
    /// Each one's output is the next one's input. They share their standard error.
    pub stages: Vec<Stage>,
    /// The whole environment.
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    pub stdin: Vec<u8>,
    /// In place of `stdin`.
    pub open_input: Option<std::io::PipeReader>,
    /// In place of all three streams. Only for a single stage.
    #[cfg(unix)]
    pub terminal: Option<super::terminal::Terminal>,
    /// In place of the host's.
    #[cfg(unix)]
    pub user: Option<crate::store::Owner>,
    /// In place of the last stage's standard output.
    #[cfg(windows)]
    pub output_file: Option<PathBuf>,
    /// The network to enter before a stage starts.
    #[cfg(target_os = "linux")]
    pub namespace: Option<std::sync::Arc<crate::namespaces::Namespace>>,
    #[cfg(target_os = "linux")]
    pub witness: Option<std::sync::Arc<dyn super::trace::Witness>>,
}

impl Launch {
    /// The command opens the file itself, so the sandbox and the trace treat it as any other that it writes.
    pub fn send_output_to(&mut self, file: PathBuf) {
        #[cfg(unix)]
        if let Some(last) = self.stages.last_mut() {
            let program = std::mem::replace(&mut last.program, "/bin/sh".into());
            last.args.splice(..0, ["-c".into(), r#"exec "$@" > "$0""#.into(), file.into(), program.into()]);
        }
        #[cfg(windows)]
        self.output_file.replace(file);
    }
}

/// Inside an `io::Error`: the sandbox could not be finished, so the program was not started.
#[derive(Debug)]
pub struct Unconfined(pub String);

impl std::fmt::Display for Unconfined {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unconfined {}

pub struct Stage {
    pub(in crate::command) program: PathBuf,
    pub(in crate::command) args: Vec<OsString>,
    #[cfg(target_os = "linux")]
    pub(in crate::command) restraint: Restraint,
}

impl Stage {
    pub fn new(program: PathBuf, args: impl IntoIterator<Item = impl Into<OsString>>) -> Stage {
        Stage {
            program,
            args: args.into_iter().map(Into::into).collect(),
            #[cfg(target_os = "linux")]
            restraint: Restraint::default(),
        }
    }

    /// Has `wrapper` run it: `wrapper options -- program args`.
    #[cfg(unix)]
    pub(in crate::command) fn wrap(&mut self, wrapper: PathBuf, options: impl IntoIterator<Item = OsString>) {
        let program = std::mem::replace(&mut self.program, wrapper);
        self.args.splice(..0, options.into_iter().chain(["--".into(), program.into()]));
    }
}

/// How the last stage ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    #[cfg_attr(windows, allow(dead_code, reason = "Windows has no signals"))]
    Signal(String),
    /// A stage was still running when the tree was ended.
    Stopped,
}

/// What a stage takes on between its fork and its `exec`.
#[cfg(target_os = "linux")]
#[derive(Default)]
pub struct Restraint {
    pub masks: Option<super::masks::Masks>,
    /// Left open under their own numbers, for a wrapper that closes them.
    pub passed: Vec<std::sync::Arc<std::os::fd::OwnedFd>>,
    /// Whether its wrapper runs it in a namespace of processes, beneath a first one that only reaps.
    pub has_pid_namespace: bool,
    /// A Landlock ruleset and a seccomp filter. With them the stage gives up all privileges.
    pub lockdown: Option<std::sync::Arc<(std::os::fd::OwnedFd, seccompiler::BpfProgram)>>,
}

/// Where output goes as it comes. While it is full the program waits, as on any full pipe.
pub type Sink = tokio::sync::mpsc::Sender<(crate::task::Stream, Vec<u8>)>;
