//! The host's `commands`, checked. The allowlist is a vocabulary; the sandbox is the boundary.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::environment::is_name;
use super::network::{HostRule, HostRules, Network, NetworkPolicy};
use super::program::replacement;
use super::sandbox::{SANDBOXES, Sandbox};
use super::secrets::usual_secrets;
use super::split::{NO_SHELL, Pipeline, spell};
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::path::quoted;

const DEFAULT_DETACH_MS: u64 = 300_000;

/// The allowlist is a vocabulary: an allowed program may run others. The sandbox is the boundary.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[ts(export, optional_fields)]
pub struct CommandPolicy {
    /// 'coding' sets the defaults for work on a real project: `shell` where `allow` is 'any', a shared `loopback`, a
    /// proxy that reports the hosts that it refuses, private package caches, and the user's credentials hidden. A key
    /// that is given outranks it.
    #[ts(type = "'coding'", optional)]
    preset: Option<Preset>,
    /// Allowed argv prefixes, matched by whole tokens, such as `['git', 'status']`.
    #[ts(type = "string[][] | 'any'")]
    allow: Value,
    /// Refused prefixes. They outrank `allow`.
    #[ts(type = "string[][]", optional)]
    deny: Option<Value>,
    /// A command given as one string is run by a shell. It needs `allow: 'any'`. Default false.
    shell: Option<bool>,
    /// The back ends that may confine a command, best first. Default: bubblewrap, seatbelt, landlock.
    #[ts(type = "Sandbox[] | 'none'", optional)]
    sandbox: Option<Value>,
    /// Lets commands change a `.git` in a writable mount, which history cannot undo. Default false.
    writable_git: Option<bool>,
    /// True for the host's whole network, or the hosts to reach through a proxy: `example.org`, `*.example.org` or an
    /// address, each with an optional port. `deny` wins. Default false.
    #[ts(type = "boolean | { allow: string[]; deny?: string[] }", optional)]
    network: Option<Value>,
    /// 'shared': the commands of one conversation, or of one fork, reach each other's servers. Default 'private'.
    #[ts(type = "'private' | 'shared'", optional)]
    loopback: Option<Sharing>,
    /// More files and folders outside the mounts that commands cannot read. `~/` is the home folder.
    hide: Option<Vec<String>>,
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

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Preset {
    Coding,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sharing {
    Private,
    Shared,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Hosts {
    allow: Vec<String>,
    deny: Option<Vec<String>>,
}

#[derive(Debug)]
pub struct Policy {
    pub has_preset: bool,
    pub has_shell: bool,
    /// None allows any command.
    allow: Option<Vec<Vec<String>>>,
    deny: Vec<Vec<String>>,
    /// Best first. Holds [`Sandbox::None`] only alone.
    pub sandboxes: Vec<Sandbox>,
    pub writable_git: bool,
    pub network: NetworkPolicy,
    /// As they were given. Each command looks where they lead by then.
    pub hidden: Vec<PathBuf>,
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
        if config.shell == Some(true) && allow.is_some() {
            return Err(refuse("shell", "needs `allow: 'any'`, since a shell can run any program."));
        }
        let has_preset = config.preset.is_some();
        let mut hidden = absolute_paths("hide", config.hide.unwrap_or_default())?;
        hidden.extend(disk::state_directory().map(|state| state.join("mountkeep")));
        hidden.extend(if has_preset { usual_secrets() } else { Vec::new() });
        Ok(Policy {
            has_preset,
            has_shell: config.shell.unwrap_or(has_preset && allow.is_none()),
            hidden,
            allow,
            deny: config.deny.map_or(Ok(Vec::new()), |deny| prefixes("deny", "a list", &deny))?,
            sandboxes,
            writable_git: config.writable_git == Some(true),
            network: network_policy(config.network, config.loopback, has_preset)?,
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

    pub fn allows_any(&self) -> bool {
        self.allow.is_none()
    }

    /// Reads a command as this policy means it, and admits it. `shell` names the program for a script.
    pub fn parse(&self, given: &Value, shell: impl FnOnce() -> &'static str) -> Result<Pipeline> {
        let pipeline = match given.as_str().filter(|_| self.has_shell) {
            Some(script) => Pipeline::in_shell(shell(), script)?,
            None => Pipeline::parse(given).map_err(|error| self.pointing_to_sh(error))?,
        };
        self.admit(&pipeline).map(|()| pipeline)
    }

    fn pointing_to_sh(&self, error: Error) -> Error {
        match error.message.contains(NO_SHELL) && Pipeline::in_shell("sh", ":").and_then(|it| self.admit(&it)).is_ok() {
            true => error.code.error(format!("{} For a shell, run `sh -c '<script>'`.", error.message)),
            false => error,
        }
    }

    pub fn admit(&self, pipeline: &Pipeline) -> Result<()> {
        let matches = |prefixes: &[Vec<String>], argv: &[String]| prefixes.iter().any(|start| argv.starts_with(start));
        let is_refused = |argv: &&Vec<String>| {
            matches(&self.deny, argv) || self.allow.as_ref().is_some_and(|allow| !matches(allow, argv))
        };
        let in_script = pipeline.commands_in_script().find(|argv| matches(&self.deny, argv));
        let Some(argv) = pipeline.stages().iter().find(is_refused).or(in_script.as_ref()) else { return Ok(()) };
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

fn network_policy(network: Option<Value>, loopback: Option<Sharing>, has_preset: bool) -> Result<NetworkPolicy> {
    let rules = |key, given: &[String]| HostRule::parse_all(given).map_err(|rest| refuse(key, &rest));
    let reach = match &network {
        None if has_preset => Network::Filtered(HostRules::default()),
        None | Some(Value::Bool(false)) => Network::Closed,
        Some(Value::Bool(true)) => Network::Open,
        Some(given) => {
            let hosts = Hosts::deserialize(given).ok().filter(|_| given.is_object());
            let Hosts { allow, deny } =
                hosts.ok_or_else(|| refuse("network", "is a boolean, or { allow: [hosts], deny?: [hosts] }."))?;
            let allow = rules("network.allow", &allow)?;
            Network::Filtered(HostRules { allow, deny: rules("network.deny", &deny.unwrap_or_default())? })
        }
    };
    Ok(NetworkPolicy {
        reach,
        shares_loopback: loopback.map_or(has_preset, |given| given == Sharing::Shared),
        requires_proxy: network.is_some_and(|given| given.is_object()),
        requires_shared_loopback: loopback == Some(Sharing::Shared),
    })
}

fn absolute_paths(key: &str, given: Vec<String>) -> Result<Vec<PathBuf>> {
    let absolute = |path: &String| {
        let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let absolute = in_home.or_else(|| std::path::absolute(path).ok()).filter(|_| !path.contains('\0'));
        absolute.ok_or_else(|| refuse(key, &format!("takes folders, and {} is none.", quoted(path))))
    };
    given.iter().map(absolute).collect()
}

fn real_paths(key: &str, given: Vec<String>) -> Result<Vec<PathBuf>> {
    let real = |path: PathBuf| disk::real_path_so_far(&path.to_string_lossy()).into();
    Ok(absolute_paths(key, given)?.into_iter().map(real).collect())
}

fn refuse(key: &str, rest: &str) -> Error {
    Code::InvalidConfig.error(format!("`commands.{key}` {rest}"))
}
