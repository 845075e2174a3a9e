//! One command's proxy, for plain HTTP and for CONNECT. It is the only way out of the command's sandbox.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{HOST, HeaderValue, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use super::loopback::Loopback;
use super::rules::{Destination, Host, HostRule, HostRules, Refusal};
use super::server::{Connection, Server};
use crate::store::unique_name;

const LONGEST_DIAL: Duration = Duration::from_secs(10);
const MOST_REFUSALS: usize = 100;
const USER: &str = "mountkeep";

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

pub struct Proxy {
    server: Server,
    gatekeeper: Arc<Gatekeeper>,
}

/// What a proxy has refused, by the rule that would allow it.
#[derive(Clone, Default)]
pub struct Refusals(Arc<Mutex<BTreeMap<String, Refusal>>>);

struct Gatekeeper {
    rules: HostRules,
    /// With the hosts that this one command was granted. Others on its loopback can reach the proxy, so they take a
    /// password.
    granted: Option<(String, HostRules)>,
    loopback: Loopback,
    refusals: Refusals,
}

enum Failure {
    Refused(Refusal),
    WantsPassword,
    Unreachable(io::Error),
}

impl Refusals {
    pub fn hosts(&self) -> Vec<String> {
        self.0.lock().keys().cloned().collect()
    }

    /// What the host could do about those that allowing would not mend.
    pub fn explanations(&self) -> Vec<String> {
        let refusals = self.0.lock();
        let unusual = refusals.iter().filter(|(_, refusal)| **refusal != Refusal::NotAllowed);
        unusual.take(3).map(|(host, refusal)| explain(host, *refusal)).collect()
    }

    fn forget(&self, destination: &Destination) {
        self.0.lock().remove(&destination.to_string());
    }

    fn add(&self, destination: &Destination, refusal: Refusal) {
        let mut refusals = self.0.lock();
        if refusals.len() < MOST_REFUSALS {
            refusals.insert(destination.to_string(), refusal);
        }
    }
}

fn explain(host: &str, refusal: Refusal) -> String {
    match refusal {
        Refusal::NotAllowed => format!("{host} is not in the sandbox's `commands.network.allow`."),
        Refusal::NoServer => {
            format!("Nothing listens on {host} in the sandbox, and the host's own port is not allowed.")
        }
        Refusal::Denied => format!("{host} is refused by the sandbox's `commands.network.deny`."),
        Refusal::NotPublic(address) => {
            format!("{host} leads to the private address {address}, which `commands.network.allow` must list as well.")
        }
    }
}

impl Proxy {
    pub fn start(loopback: Loopback, rules: HostRules, granted: Vec<HostRule>) -> io::Result<Proxy> {
        let listener = loopback.listen(0)?;
        let wider = || HostRules { allow: [&rules.allow[..], &granted].concat(), deny: rules.deny.clone() };
        let granted = (!granted.is_empty()).then(|| (unique_name() + &unique_name(), wider()));
        let gatekeeper = Arc::new(Gatekeeper { rules, granted, loopback, refusals: Refusals::default() });
        let shared = gatekeeper.clone();
        let server = Server::start(listener, move |stream, connection| {
            let gatekeeper = shared.clone();
            let service =
                hyper::service::service_fn(move |request| gatekeeper.clone().serve(request, connection.clone()));
            hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades()
        })?;
        Ok(Proxy { server, gatekeeper })
    }

    pub fn port(&self) -> u16 {
        self.server.port
    }

    pub fn refusals(&self) -> Refusals {
        self.gatekeeper.refusals.clone()
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let Gatekeeper { rules, granted, .. } = &*self.gatekeeper;
        let login = granted.as_ref().map(|(password, _)| format!("{USER}:{password}@")).unwrap_or_default();
        let url = format!("http://{login}{}:{}", Ipv4Addr::LOCALHOST, self.port());
        let rules = granted.as_ref().map_or(rules, |(_, wider)| wider);
        // An address that a rule spells means the host's own loopback, which only the proxy can reach.
        let own = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].into_iter();
        let own = own.filter(|address| !rules.names_address(*address)).map(|address| format!(",{address}"));
        let direct = format!("localhost,0.0.0.0{}", own.collect::<String>());
        let usual = [("http_proxy", &url), ("https_proxy", &url), ("all_proxy", &url), ("no_proxy", &direct)];
        let usual = usual
            .into_iter()
            .flat_map(|(name, value)| [name.into(), name.to_uppercase()].map(|it| (it, value.clone())));
        usual.chain([("NODE_USE_ENV_PROXY".into(), "1".into())]).collect()
    }
}

impl Gatekeeper {
    async fn serve(self: Arc<Self>, request: Request<Incoming>, connection: Connection) -> io::Result<Response> {
        let Some(destination) = destination_of(&request) else {
            return Ok(text(StatusCode::BAD_REQUEST, "This proxy takes an http:// address, or CONNECT with a port."));
        };
        let dialled = self.dial(&destination, request.headers().get(PROXY_AUTHORIZATION)).await;
        Ok(match dialled {
            Ok(stream) if request.method() == Method::CONNECT => tunnel(request, stream, connection),
            Ok(stream) => relay(request, stream, connection)
                .await
                .unwrap_or_else(|error| text(StatusCode::BAD_GATEWAY, &format!("{destination} failed: {error}."))),
            Err(Failure::Unreachable(error)) => {
                text(StatusCode::BAD_GATEWAY, &format!("{destination} cannot be reached: {error}."))
            }
            // Close with no answer. A script that polls for its server would take any HTTP reply for the server's.
            Err(Failure::Refused(Refusal::NoServer)) => {
                self.refusals.add(&destination, Refusal::NoServer);
                return Err(io::ErrorKind::ConnectionRefused.into());
            }
            Err(Failure::Refused(refusal)) => {
                self.refusals.add(&destination, refusal);
                text(StatusCode::FORBIDDEN, &explain(&destination.to_string(), refusal))
            }
            Err(Failure::WantsPassword) => {
                let mut response = text(StatusCode::PROXY_AUTHENTICATION_REQUIRED, "Use the login in $http_proxy.");
                response
                    .headers_mut()
                    .insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"mountkeep\""));
                response
            }
        })
    }

    async fn dial(&self, destination: &Destination, login: Option<&HeaderValue>) -> Result<TcpStream, Failure> {
        let rules = self.rules_for(destination, login)?;
        if let Err(refusal) = rules.judge(destination) {
            // The command may mean a server of its own, at an address that is no longer in `no_proxy`.
            return match destination.host {
                Host::Address(address) if address.is_loopback() && !self.loopback.is_hosts() => {
                    let refusal = if refusal == Refusal::Denied { refusal } else { Refusal::NoServer };
                    let own = self.loopback.connect((address, destination.port).into()).await;
                    own.inspect(|_| self.refusals.forget(destination)).or(Err(Failure::Refused(refusal)))
                }
                _ => Err(Failure::Refused(refusal)),
            };
        }
        // Once only: a second lookup could give another address than the one that was judged.
        let addresses: Vec<SocketAddr> = match &destination.host {
            Host::Address(address) => vec![(*address, destination.port).into()],
            Host::Name(name) => tokio::net::lookup_host((name.as_str(), destination.port))
                .await
                .map_err(Failure::Unreachable)?
                .collect(),
        };
        let mut failure = None;
        for address in addresses {
            if let Err(refusal) = rules.judge_address(address) {
                failure.get_or_insert(Failure::Refused(refusal));
                continue;
            }
            match tokio::time::timeout(LONGEST_DIAL, Loopback::Host.connect(address)).await {
                Ok(Ok(stream)) => return Ok(stream),
                Ok(Err(error)) => failure = Some(Failure::Unreachable(error)),
                Err(elapsed) => failure = Some(Failure::Unreachable(elapsed.into())),
            }
        }
        Err(failure.unwrap_or(Failure::Unreachable(io::ErrorKind::NotFound.into())))
    }

    /// Some programs send their login only when they are asked for it.
    fn rules_for(&self, destination: &Destination, login: Option<&HeaderValue>) -> Result<&HostRules, Failure> {
        let Some((password, wider)) = &self.granted else { return Ok(&self.rules) };
        let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{password}")));
        match login.is_some_and(|login| *login == expected) {
            true => Ok(wider),
            false if self.rules.judge(destination) != wider.judge(destination) => Err(Failure::WantsPassword),
            false => Ok(&self.rules),
        }
    }
}

fn destination_of(request: &Request<Incoming>) -> Option<Destination> {
    let uri = request.uri();
    let port = match uri.scheme_str() {
        None if request.method() == Method::CONNECT => uri.port_u16()?,
        Some("http") => uri.port_u16().unwrap_or(80),
        _ => return None,
    };
    Some(Destination { host: Host::parse(uri.host()?)?, port })
}

fn tunnel(request: Request<Incoming>, mut stream: TcpStream, connection: Connection) -> Response {
    connection.spawn(async move {
        if let Ok(client) = hyper::upgrade::on(request).await {
            _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut stream).await;
        }
    });
    Response::new(Either::Right(Full::default()))
}

async fn relay(mut request: Request<Incoming>, stream: TcpStream, connection: Connection) -> hyper::Result<Response> {
    let uri = std::mem::take(request.uri_mut());
    *request.uri_mut() = uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    let headers = request.headers_mut();
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    // Another name here could reach another site at the same address.
    let host = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next()?.parse().ok());
    host.map(|host| headers.insert(HOST, host));
    let (mut sender, driver) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    connection.spawn(driver);
    Ok(sender.send_request(request).await?.map(Either::Left))
}

fn text(status: StatusCode, message: &str) -> Response {
    let mut response = Response::new(Either::Right(format!("{message}\n").into()));
    *response.status_mut() = status;
    response
}
