//! The user's own `git`, for what needs their settings and credentials: commits, pushes and pulls.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::error::{Code, Error, Result, printable};
use crate::task::Task;

/// An agent may have written a hook. And a remote's name must not be able to name a program.
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// The host may itself have been started by git, for another repository.
#[rustfmt::skip]
const DROPPED: &[&str] = &[
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_SHALLOW_FILE",
];
const POLL: Duration = Duration::from_millis(20);
const MOST_SAID_BYTES: usize = 2000;

#[derive(Clone)]
pub struct Git<'a> {
    program: &'a Path,
    folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    task: &'a Task,
}

pub struct Ran {
    /// None if a signal ended it.
    pub exit_code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl<'a> Git<'a> {
    pub fn new(program: &'a Path, folder: impl Into<PathBuf>, task: &'a Task) -> Git<'a> {
        Git { program, folder: folder.into(), variables: Vec::new(), task }
    }

    pub fn with(&self, name: &'static str, value: impl Into<OsString>) -> Git<'a> {
        let mut git = self.clone();
        git.variables.push((name, value.into()));
        git
    }

    /// For the last steps of a change, which must all be made.
    pub fn under<'b>(&self, task: &'b Task) -> Git<'b>
    where
        'a: 'b,
    {
        Git { program: self.program, folder: self.folder.clone(), variables: self.variables.clone(), task }
    }

    /// A failure of git's is in the result.
    pub fn try_to(&self, args: &[&str], input: Vec<u8>) -> Result<Ran> {
        let mut command = Command::new(self.program);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args).current_dir(&self.folder);
        DROPPED.iter().for_each(|name| _ = command.env_remove(name));
        command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").envs(self.variables.clone());
        let failure = |error| Error::io(&error, "git");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failure)?;
        let stdin = child.stdin.take();
        std::thread::Builder::new().spawn(move || stdin.map(|mut stdin| stdin.write_all(&input))).map_err(failure)?;
        let [stdout, stderr] = [read_apart(child.stdout.take()), read_apart(child.stderr.take())];
        let stdout = loop {
            match stdout.recv_timeout(POLL) {
                Err(mpsc::RecvTimeoutError::Timeout) if !self.task.is_aborted() => {}
                Err(_) => break child.kill().map(|()| Vec::new()).unwrap_or_default(),
                Ok(bytes) => break bytes,
            }
        };
        let status = child.wait().map_err(failure)?;
        self.task.check()?;
        // A connection that ssh keeps for later holds this pipe open.
        let stderr = stderr.recv_timeout(if status.success() { Duration::ZERO } else { 25 * POLL }).unwrap_or_default();
        Ok(Ran { exit_code: status.code(), stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
    }

    pub fn run(&self, args: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let ran = self.try_to(args, input)?;
        if ran.is_success() { Ok(ran.stdout) } else { Err(ran.failure(args[0])) }
    }

    pub fn line(&self, args: &[&str], input: Vec<u8>) -> Result<String> {
        self.run(args, input).map(|stdout| as_line(&stdout))
    }

    /// None where git says no.
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        self.try_to(args, Vec::new()).map(|ran| ran.is_success().then(|| ran.line()))
    }
}

impl Ran {
    pub fn is_success(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub fn line(&self) -> String {
        as_line(&self.stdout)
    }

    pub fn failure(&self, subcommand: &str) -> Error {
        let said = without_logins(self.stderr.trim());
        let said = printable(&said[..said.floor_char_boundary(MOST_SAID_BYTES)].replace('\n', " "));
        Code::Io.error(format!("`git {subcommand}` failed, so nothing was changed. It said: {said}"))
    }
}

fn as_line(stdout: &[u8]) -> String {
    String::from_utf8_lossy(stdout.strip_suffix(b"\n").unwrap_or(stdout)).into_owned()
}

fn read_apart(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    _ = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        stream.map(|mut stream| stream.read_to_end(&mut bytes)).map(|_| sender.send(bytes))
    });
    receiver
}

/// Takes the `user:password@` out of each address in the text.
pub fn without_logins(text: &str) -> String {
    let after_scheme = |(at, part): (usize, &str)| {
        let address = part.split(char::is_whitespace).next().unwrap_or_default();
        part[if at == 0 { 0 } else { login_length(address) }..].to_owned()
    };
    text.split("://").enumerate().map(after_scheme).collect::<Vec<_>>().join("://")
}

/// A password may have a `/` that nobody escaped, and a path may have an `@`. So the login ends where a host begins.
fn login_length(address: &str) -> usize {
    let begins_with_host = |rest: &str| {
        let authority = rest.split('/').next().unwrap_or_default();
        let (name, port) = authority.split_once(':').unwrap_or((authority, "0"));
        (name.contains('.') || name == "localhost") && !name.contains('@') && port.parse::<u16>().is_ok()
    };
    let mut ends = [0].into_iter().chain(address.match_indices('@').map(|(at, _)| at + 1));
    ends.clone().find(|end| begins_with_host(&address[*end..])).or(ends.next_back()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_login_goes_and_a_path_stays() {
        for (given, left) in [
            ("https://user:secret@example.org/npm/", "https://example.org/npm/"),
            ("https://first.last:se/cr@et@example.org:8080/", "https://example.org:8080/"),
            ("https://to/ken@registry/", "https://registry/"),
            ("https://example.org/feed@Release/npm/", "https://example.org/feed@Release/npm/"),
            ("url=https://me@mail.org:secret@example.org/feed@Release", "url=https://example.org/feed@Release"),
        ] {
            assert_eq!(super::without_logins(given), left);
        }
    }
}
