//! Ports on the host's loopback that lead to a server in a sandbox, so that a person can open it.

use std::collections::BTreeMap;
use std::io;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::link::Neighbourhood;
use super::loopback::Loopback;
use super::server::Server;
use crate::error::{Code, Result};
use crate::store::unique_name;

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, optional_fields)]
pub struct ForwardOptions {
    /// The port on the host's loopback. One in use is `exists`. Default: a free one.
    pub host_port: Option<u16>,
}

#[derive(Serialize)]
pub struct Forwarded {
    id: String,
    port: u16,
}

/// By id, since a port's number may be used again once it is closed.
#[derive(Default)]
pub struct Forwards(Mutex<BTreeMap<String, (Neighbourhood, Server)>>);

impl Forwards {
    pub fn open(
        &self,
        neighbourhood: Neighbourhood,
        loopback: Loopback,
        port: u16,
        ForwardOptions { host_port }: ForwardOptions,
    ) -> Result<Forwarded> {
        if port == 0 {
            return Err(Code::InvalidArgument.error("`port` is the one that the server listens on, from 1 to 65,535."));
        }
        let id = unique_name();
        if loopback.is_hosts() && host_port.is_none_or(|chosen| chosen == port || chosen == 0) {
            return Ok(Forwarded { id, port });
        }
        let relay = move |mut outer, _| {
            let loopback = loopback.clone();
            async move { tokio::io::copy_bidirectional(&mut outer, &mut loopback.connect_to_port(port).await?).await }
        };
        let host_port = host_port.unwrap_or(0);
        let server = Loopback::Host.listen(host_port).and_then(|listener| Server::start(listener, relay));
        let server = server.map_err(|error| {
            let code = if error.kind() == io::ErrorKind::AddrInUse { Code::Exists } else { Code::of_io(&error) };
            code.error(format!("Port {host_port} cannot be opened: {error}. Leave `hostPort` out to get a free one."))
        })?;
        let forwarded = Forwarded { id: id.clone(), port: server.port };
        self.0.lock().insert(id, (neighbourhood, server));
        Ok(forwarded)
    }

    pub async fn close(&self, id: &str) -> Result<()> {
        let found = self.0.lock().remove(id);
        if let Some((_, server)) = found {
            server.close().await;
        }
        Ok(())
    }

    pub fn close_all_of(&self, neighbourhood: &Neighbourhood) {
        self.0.lock().retain(|_, (owner, _)| owner != neighbourhood);
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
