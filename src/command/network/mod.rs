//! What a command can reach over the network: other commands' servers, and named hosts through a proxy.

mod addresses;
mod forward;
mod link;
mod loopback;
mod proxy;
mod rules;
mod server;
#[cfg(test)]
mod tests;

pub use self::forward::{ForwardOptions, Forwarded, Forwards};
pub use self::link::{Link, Loopbacks, Neighbourhood, Network, NetworkPolicy};
pub use self::proxy::Refusals;
pub use self::rules::{HostRule, HostRules};
