//! A listening socket, whose connections all end with it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinHandle;

/// Each takes two of the host's descriptors. Further ones wait.
const MAX_CONNECTIONS: usize = 256;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

pub struct Server {
    pub port: u16,
    alive: watch::Sender<()>,
    accepting: JoinHandle<()>,
}

/// What the tasks of one connection share.
#[derive(Clone)]
pub struct Connection {
    server: watch::Receiver<()>,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Server {
    pub fn start<Served: Future + Send + 'static>(
        listener: TcpListener,
        serve: impl Fn(TcpStream, Connection) -> Served + Send + 'static,
    ) -> io::Result<Server> {
        let port = listener.local_addr()?.port();
        let (alive, server) = watch::channel(());
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let accepting = tokio::spawn(until_closed(server.clone(), async move {
            while let Ok(place) = places.clone().acquire_owned().await {
                let Ok((stream, _)) = listener.accept().await else {
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    continue;
                };
                _ = stream.set_nodelay(true);
                let connection = Connection { server: server.clone(), _place: Arc::new(place) };
                connection.clone().spawn(serve(stream, connection));
            }
        }));
        Ok(Server { port, alive, accepting })
    }

    /// Dropping it does the same, but does not wait until the port is free.
    pub async fn close(self) {
        drop(self.alive);
        _ = self.accepting.await;
    }
}

impl Connection {
    pub fn spawn(self, work: impl Future + Send + 'static) {
        tokio::spawn(async move {
            until_closed(self.server.clone(), work).await;
            drop(self);
        });
    }
}

async fn until_closed(mut server: watch::Receiver<()>, work: impl Future) {
    tokio::select! {
        _ = work => {}
        _ = server.changed() => {}
    }
}
