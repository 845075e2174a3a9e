//! The host's `commands`, checked. The allowlist is a vocabulary; the sandbox is the boundary.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::environment::is_name;
use super::program::replacement;
use super::sandbox::{SANDBOXES, Sandbox};
use super::split::{Pipeline, spell};
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::path::quoted;

const DEFAULT_DETACH_MS: u64 = 300_000;

/// The allowlist is a vocabulary: an allowed program may run others. The sandbox is the boundary.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(export, optional_fields)]
pub struct CommandPolicy {
    /// Allowed argv prefixes, matched by whole tokens, such as `['git', 'status']`.
    #[ts(type = "string[][] | 'any'")]
    allow: Value,
    /// Refused prefixes. They outrank `allow`.
    #[ts(type = "string[][]", optional)]
    deny: Option<Value>,
    /// The back ends that may confine a command, best first. Default: bubblewrap, seatbelt, landlock.
    #[ts(type = "Sandbox[] | 'none'", optional)]
    sandbox: Option<Value>,
    /// Lets commands change a `.git` in a writable mount, which history cannot undo. Default false.
    writable_git: Option<bool>,
    /// Default false.
    network: Option<bool>,
    /// Default 'all', less what the workspace hides. A list: those folders, the mounts and the system's own.
    #[ts(type = "'all' | string[]", optional)]
    readable: Option<Value>,
    /// Folders outside the mounts that commands may write, such as a package cache. A read-only run only reads them.
    writable: Option<Vec<String>>,
    /// Variables passed on from the host, beside PATH, HOME, USER, LANG, LC_*, TZ and TERM.
    pass_env: Option<Vec<String>>,
    /// When the model's `exec` tool turns a running command into a job. Default 300,000.
    detach_after_ms: Option<u64>,
    /// Learns from the kernel which files each command changes. Default: true where the kernel allows.
    trace: Option<bool>,
}

#[derive(Debug)]
pub struct Policy {
    /// None allows any command.
    allow: Option<Vec<Vec<String>>>,
    deny: Vec<Vec<String>>,
    /// Best first. Holds [`Sandbox::None`] only alone.
    pub sandboxes: Vec<Sandbox>,
    pub writable_git: bool,
    pub network: bool,
    /// Real paths, as they were at `open`: a link that a command plants later must not widen them. None is everything.
    pub readable: Option<Vec<PathBuf>>,
    pub writable: Vec<PathBuf>,
    pub pass_env: Vec<String>,
    pub detach_after_ms: u64,
    pub may_trace: bool,
}

impl Policy {
    pub fn new(config: CommandPolicy) -> Result<Policy> {
        let allow = (config.allow != "any").then(|| prefixes("allow", "'any' or a list", &config.allow)).transpose()?;
        let sandboxes = match &config.sandbox {
            None => SANDBOXES.to_vec(),
            Some(given) if given == "none" => vec![Sandbox::None],
            Some(given) => Vec::deserialize(given).ok().filter(|listed| !listed.is_empty()).ok_or_else(|| {
                refuse("sandbox", "is 'none', or a list of one or more of 'bubblewrap', 'seatbelt' and 'landlock'.")
            })?,
        };
        let readable = config.readable.filter(|given| given != "all").map(|given| {
            let listed = Vec::deserialize(given).map_err(|_| refuse("readable", "is 'all' or a list of folders."))?;
            real_paths("readable", listed)
        });
        let pass_env = config.pass_env.unwrap_or_default();
        if let Some(name) = pass_env.iter().find(|name| !is_name(name)) {
            return Err(refuse("passEnv", &format!("takes names of variables, and {} is none.", quoted(name))));
        }
        Ok(Policy {
            allow,
            deny: config.deny.map_or(Ok(Vec::new()), |deny| prefixes("deny", "a list", &deny))?,
            sandboxes,
            writable_git: config.writable_git == Some(true),
            network: config.network == Some(true),
            readable: readable.transpose()?,
            writable: real_paths("writable", config.writable.unwrap_or_default())?,
            pass_env,
            detach_after_ms: config.detach_after_ms.unwrap_or(DEFAULT_DETACH_MS),
            may_trace: config.trace != Some(false),
        })
    }

    pub fn is_confined(&self) -> bool {
        self.sandboxes != [Sandbox::None]
    }

    pub fn allows_some(&self) -> bool {
        self.allow.as_ref().is_none_or(|allow| !allow.is_empty())
    }

    pub fn admit(&self, pipeline: &Pipeline) -> Result<()> {
        let matches = |prefixes: &[Vec<String>], argv: &[String]| prefixes.iter().any(|start| argv.starts_with(start));
        let is_refused = |argv: &&Vec<String>| {
            matches(&self.deny, argv) || self.allow.as_ref().is_some_and(|allow| !matches(allow, argv))
        };
        let Some(argv) = pipeline.stages().iter().find(is_refused) else { return Ok(()) };
        let instead = argv.first().and_then(|program| replacement(program));
        let instead = instead.map(|advice| format!(" Use {advice} instead.")).unwrap_or_default();
        let message = format!("{} is not allowed.{instead} {}", quoted(&spell(argv)), self.describe());
        Err(Code::CommandNotAllowed.error(message))
    }

    /// What is allowed, for a refusal and for the tool's description.
    pub fn describe(&self) -> String {
        let list = |prefixes: &[Vec<String>]| {
            prefixes.iter().map(|start| format!("`{}`", spell(start))).collect::<Vec<_>>().join(", ")
        };
        let allowed = match self.allow.as_deref() {
            None => "Any command is allowed".to_owned(),
            Some([]) => return "No command is allowed.".to_owned(),
            Some(allow) => format!("Allowed are commands that start with {}", list(allow)),
        };
        match self.deny.is_empty() {
            true => format!("{allowed}."),
            false => format!("{allowed}, except those that start with {}.", list(&self.deny)),
        }
    }
}

fn prefixes(key: &str, form: &str, given: &Value) -> Result<Vec<Vec<String>>> {
    let names_program = |start: &Vec<String>| start.first().is_some_and(|program| !program.is_empty());
    Vec::deserialize(given).ok().filter(|listed| listed.iter().all(names_program)).ok_or_else(|| {
        refuse(key, &format!("is {form} of argv prefixes, each starting with a program: [['git', 'status']]."))
    })
}

fn real_paths(key: &str, given: Vec<String>) -> Result<Vec<PathBuf>> {
    let real = |path: &String| {
        let absolute = std::path::absolute(path).ok().filter(|_| !path.contains('\0'));
        let absolute = absolute.ok_or_else(|| refuse(key, &format!("takes folders, and {} is none.", quoted(path))))?;
        Ok(disk::real_path_so_far(&absolute.to_string_lossy()).into())
    };
    given.iter().map(real).collect()
}

fn refuse(key: &str, rest: &str) -> Error {
    Code::InvalidConfig.error(format!("`commands.{key}` {rest}"))
}
