//! Gives a command the loopback and the proxy that its policy asks for, if a back end can hold them.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::loopback::Loopback;
use super::proxy::{Proxy, Refusals};
use super::rules::{HostRule, HostRules};
use crate::checkout::Actor;
use crate::command::process::Launch;
use crate::command::program::SearchPath;
use crate::command::sandbox::{Sandbox, gaps};
use crate::command::scope::Scope;
use crate::error::{Code, Result};
use crate::store::RunRecord;

/// How many shared loopbacks are kept with nothing on them, since making one takes as long as a command.
const MOST_IDLE: usize = 8;

#[derive(Debug)]
pub enum Network {
    Closed,
    /// The host's own, with its loopback.
    Open,
    Filtered(HostRules),
}

#[derive(Debug)]
pub struct NetworkPolicy {
    pub reach: Network,
    pub shares_loopback: bool,
    /// What the host has asked for by name must be held. What only the preset gives is done without where it cannot be.
    pub requires_proxy: bool,
    pub requires_shared_loopback: bool,
}

/// Those whose commands share a loopback.
#[derive(Clone, PartialEq, Eq)]
pub enum Neighbourhood {
    Host,
    /// By the number of its first run.
    Conversation(u64),
    Fork(String),
}

/// Least recently used first.
#[derive(Default)]
pub struct Loopbacks(Mutex<VecDeque<(Neighbourhood, Loopback)>>);

/// One command's. Its proxy ends with it.
pub struct Link {
    /// The back ends that can hold it.
    pub sandboxes: Vec<Sandbox>,
    loopback: Option<Loopback>,
    proxy: Option<Proxy>,
    pub is_shared: bool,
}

impl Neighbourhood {
    pub fn of(actor: &Actor, run: Option<&RunRecord>) -> Neighbourhood {
        match (actor, run) {
            (Actor::Fork(id), _) => Neighbourhood::Fork(id.clone()),
            (_, Some(run)) => Neighbourhood::Conversation(run.conversation()),
            (_, None) => Neighbourhood::Host,
        }
    }
}

impl Loopbacks {
    /// `granted` are hosts for this command alone.
    pub fn link(
        &self,
        (policy, sandboxes): (&NetworkPolicy, &[Sandbox]),
        neighbourhood: &Neighbourhood,
        granted: Vec<HostRule>,
        search: &SearchPath,
    ) -> Result<Link> {
        let plain = Link { sandboxes: sandboxes.to_vec(), loopback: None, proxy: None, is_shared: false };
        let rules = match &policy.reach {
            Network::Open => return Ok(plain),
            Network::Filtered(rules) => Some(rules.clone()),
            Network::Closed => (!granted.is_empty()).then(HostRules::default),
        };
        let requires_proxy = policy.requires_proxy || (!granted.is_empty() && sandboxes != [Sandbox::None]);
        if rules.is_none() && !policy.shares_loopback {
            return Ok(plain);
        }
        let mut reasons = Vec::new();
        for &sandbox in sandboxes {
            match self.loopback_under(sandbox, policy, neighbourhood, search) {
                Ok(loopback) => {
                    let proxy = rules.map(|rules| Proxy::start(loopback.clone(), rules, granted)).transpose();
                    let proxy = proxy
                        .map_err(|error| Code::of_io(&error).error(format!("The proxy could not start: {error}.")))?;
                    let is_shared = policy.shares_loopback;
                    return Ok(Link { sandboxes: vec![sandbox], loopback: Some(loopback), proxy, is_shared });
                }
                Err(reason) => reasons.extend(reason),
            }
        }
        if !requires_proxy && (!policy.requires_shared_loopback || sandboxes == [Sandbox::None]) {
            return Ok(plain);
        }
        let what = if requires_proxy { "hold this command to a list of hosts" } else { "give it a shared loopback" };
        Err(Code::SandboxUnavailable.error(format!(
            "No sandbox here can {what}, so it was not run. {} The host can install and allow bubblewrap, or choose \
             `network: true`.",
            reasons.join(" ")
        )))
    }

    /// The error says why this back end cannot be used. It is None for another operating system's back end.
    fn loopback_under(
        &self,
        sandbox: Sandbox,
        policy: &NetworkPolicy,
        neighbourhood: &Neighbourhood,
        search: &SearchPath,
    ) -> Result<Loopback, Option<String>> {
        if sandbox == Sandbox::None {
            return Err(Some("Nothing holds a command with `sandbox: 'none'`.".to_owned()));
        }
        gaps(sandbox, search).ok_or(None)??;
        match sandbox {
            Sandbox::Bubblewrap if !policy.shares_loopback => Ok(new_loopback(search)?),
            Sandbox::Bubblewrap => Ok(self.shared(neighbourhood, search)?),
            Sandbox::Seatbelt if !policy.requires_shared_loopback => Ok(Loopback::Host),
            Sandbox::Seatbelt => Err(Some("Seatbelt cannot tell a command's servers from the host's.".to_owned())),
            _ => Err(Some("Landlock cannot tell one address from another.".to_owned())),
        }
    }

    fn shared(&self, neighbourhood: &Neighbourhood, search: &SearchPath) -> Result<Loopback, String> {
        let mut known = self.0.lock();
        let found = known.iter().position(|(other, _)| other == neighbourhood).and_then(|at| known.remove(at));
        let loopback = found.map_or_else(|| new_loopback(search), |(_, loopback)| Ok(loopback))?;
        known.push_back((neighbourhood.clone(), loopback.clone()));
        let mut surplus = known.iter().filter(|(_, loopback)| loopback.is_idle()).count().saturating_sub(MOST_IDLE);
        known.retain(|(_, loopback)| {
            let goes = surplus > 0 && loopback.is_idle();
            surplus -= usize::from(goes);
            !goes
        });
        Ok(loopback)
    }

    /// Where the neighbourhood's servers listen.
    pub fn of_servers(
        &self,
        (policy, sandboxes): (&NetworkPolicy, &[Sandbox]),
        neighbourhood: &Neighbourhood,
        search: &SearchPath,
    ) -> Result<Loopback> {
        if matches!(policy.reach, Network::Open) || sandboxes == [Sandbox::None] {
            return Ok(Loopback::Host);
        }
        if !policy.shares_loopback {
            let why = "Each command has a loopback of its own, so there is no port to forward.";
            return Err(Code::InvalidArgument.error(format!("{why} The host can set `commands.loopback: 'shared'`.")));
        }
        let found = sandboxes.iter().find_map(|it| self.loopback_under(*it, policy, neighbourhood, search).ok());
        found.ok_or_else(|| {
            Code::SandboxUnavailable
                .error("No sandbox here has a shared loopback. The host can install and allow bubblewrap.")
        })
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

#[cfg(target_os = "linux")]
fn new_loopback(search: &SearchPath) -> Result<Loopback, String> {
    let made = search.find("bwrap").ok_or(std::io::ErrorKind::NotFound.into());
    let made = made.and_then(|bubblewrap| crate::namespaces::Namespace::made_by(&bubblewrap));
    made.map(|namespace| Loopback::Own(namespace.into()))
        .map_err(|error| format!("The host cannot enter a network namespace of bubblewrap's ({error})."))
}

#[cfg(not(target_os = "linux"))]
fn new_loopback(_: &SearchPath) -> Result<Loopback, String> {
    Err("This operating system has no network namespaces.".to_owned())
}

impl Link {
    pub fn refusals(&self) -> Refusals {
        self.proxy.as_ref().map(Proxy::refusals).unwrap_or_default()
    }

    pub fn has_proxy(&self) -> bool {
        self.proxy.is_some()
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        self.proxy.as_ref().map(Proxy::variables).unwrap_or_default()
    }

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux has namespaces to enter"))]
    pub fn grant(&self, launch: &mut Launch, scope: &mut Scope) {
        match &self.loopback {
            #[cfg(target_os = "linux")]
            Some(Loopback::Own(namespace)) => launch.namespace = Some(namespace.clone()),
            Some(Loopback::Host) => {
                scope.proxy_port = self.proxy.as_ref().map(Proxy::port);
                scope.may_serve = self.is_shared;
            }
            None => {}
        }
    }
}
