//! The hosts that commands may reach. Nothing here touches the network.

use std::net::{IpAddr, SocketAddr};

use super::addresses::is_public;
use crate::path::quoted;

const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    /// In lower case, with no dot at its end.
    Name(String),
    Address(IpAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

#[derive(Clone, Debug)]
pub struct HostRule {
    host: Host,
    /// It means the names that end in the host's, and not that name itself.
    is_wildcard: bool,
    port: Option<u16>,
}

#[derive(Clone, Debug, Default)]
pub struct HostRules {
    pub allow: Vec<HostRule>,
    pub deny: Vec<HostRule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotAllowed,
    Denied,
    /// The name is allowed, but leads to this address.
    NotPublic(IpAddr),
    /// It is not allowed on the host's loopback, and nothing listens there on the command's own.
    NoServer,
}

impl Host {
    pub fn parse(text: &str) -> Option<Host> {
        let bare = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Some(Host::Address(address.to_canonical()));
        }
        let name = text.strip_suffix('.').unwrap_or(text);
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        (name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label)).then(|| Host::Name(name.to_ascii_lowercase()))
    }
}

impl Destination {
    pub fn of(address: SocketAddr) -> Destination {
        Destination { host: Host::Address(address.ip().to_canonical()), port: address.port() }
    }
}

impl std::fmt::Display for Destination {
    /// As a rule that would allow it.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.host {
            Host::Name(name) if matches!(self.port, 80 | 443) => formatter.write_str(name),
            Host::Name(name) => write!(formatter, "{name}:{}", self.port),
            Host::Address(address) => SocketAddr::new(*address, self.port).fmt(formatter),
        }
    }
}

impl HostRule {
    /// The error completes a sentence that starts with the setting's name.
    pub fn parse_all(given: &[String]) -> Result<Vec<HostRule>, String> {
        let refusal = |text: &str| {
            let forms = "`example.org`, `*.example.org` or an address, each with an optional port";
            format!("takes hosts such as {forms}, and {} is none.", quoted(text))
        };
        given.iter().map(|text| HostRule::parse(text).ok_or_else(|| refusal(text))).collect()
    }

    fn parse(text: &str) -> Option<HostRule> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                (host, Some(port.parse().ok().filter(|port| *port != 0)?))
            }
            _ => (text, None),
        };
        let ending = host.strip_prefix("*.");
        let host =
            Host::parse(ending.unwrap_or(host)).filter(|host| ending.is_none() || matches!(host, Host::Name(_)))?;
        Some(HostRule { host, is_wildcard: ending.is_some(), port })
    }

    fn covers(&self, Destination { host, port }: &Destination) -> bool {
        let covers_host = match (&self.host, host) {
            (Host::Name(ending), Host::Name(name)) if self.is_wildcard => {
                name.strip_suffix(ending).is_some_and(|start| start.ends_with('.'))
            }
            (own, host) => own == host,
        };
        covers_host && self.port.is_none_or(|own| own == *port)
    }
}

impl HostRules {
    /// Before the name is looked up, since the lookup alone would send it out.
    pub fn judge(&self, destination: &Destination) -> Result<(), Refusal> {
        if self.deny.iter().any(|rule| rule.covers(destination)) {
            return Err(Refusal::Denied);
        }
        if self.allow.iter().any(|rule| rule.covers(destination)) { Ok(()) } else { Err(Refusal::NotAllowed) }
    }

    /// For an address that an allowed name leads to.
    pub fn judge_address(&self, address: SocketAddr) -> Result<(), Refusal> {
        match self.judge(&Destination::of(address)) {
            Err(Refusal::NotAllowed) if is_public(address.ip()) => Ok(()),
            Err(Refusal::NotAllowed) => Err(Refusal::NotPublic(address.ip())),
            verdict => verdict,
        }
    }

    pub fn names_address(&self, address: IpAddr) -> bool {
        self.allow.iter().any(|rule| rule.host == Host::Address(address))
    }
}
