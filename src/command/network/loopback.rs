//! The host's way onto the loopback that a command has.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::{TcpListener, TcpSocket, TcpStream};

#[cfg(target_os = "linux")]
use crate::namespaces::Namespace;

const BACKLOG: u32 = 1024;

#[derive(Clone)]
pub enum Loopback {
    Host,
    #[cfg(target_os = "linux")]
    Own(std::sync::Arc<Namespace>),
}

impl Loopback {
    pub fn is_hosts(&self) -> bool {
        matches!(self, Loopback::Host)
    }

    /// Whether no command and no forwarded port holds it.
    pub fn is_idle(&self) -> bool {
        match self {
            Loopback::Host => true,
            #[cfg(target_os = "linux")]
            Loopback::Own(namespace) => std::sync::Arc::strong_count(namespace) == 1,
        }
    }

    fn socket(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        match self {
            Loopback::Host if address.is_ipv4() => TcpSocket::new_v4(),
            Loopback::Host => TcpSocket::new_v6(),
            #[cfg(target_os = "linux")]
            Loopback::Own(namespace) => Ok(TcpSocket::from_std_stream(namespace.socket(address.is_ipv4())?.into())),
        }
    }

    /// Port 0 takes a free one.
    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let socket = self.socket(address)?;
        // On Windows this would take over a port that is in use.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }

    pub async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = self.socket(address)?.connect(address).await?;
        stream.set_nodelay(true).map(|()| stream)
    }

    /// A server that listens on `localhost` may have taken either address.
    pub async fn connect_to_port(&self, port: u16) -> io::Result<TcpStream> {
        match self.connect((Ipv4Addr::LOCALHOST, port).into()).await {
            Err(_) => self.connect((Ipv6Addr::LOCALHOST, port).into()).await,
            stream => stream,
        }
    }
}
