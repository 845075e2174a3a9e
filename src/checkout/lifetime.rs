//! A workspace's life: the calls and the background work that `close` has to wait for.

use std::sync::Arc;
use std::time::Instant;

use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::error::{Error, Result};
use crate::store::now_ms;
use crate::task::{Closing, Task};

pub struct Lifetime {
    pub runtime: Handle,
    pub opened_at_ms: u64,
    /// For work that no caller asked for. `close` aborts it.
    pub background: Arc<Task>,
    pub closed_at: Closing,
    calls: watch::Sender<Calls>,
}

#[derive(Default)]
struct Calls {
    are_refused: bool,
    under_way: usize,
}

/// A call under way.
pub struct Permit(watch::Sender<Calls>);

impl Lifetime {
    pub fn new(runtime: Handle) -> Lifetime {
        Lifetime {
            runtime,
            opened_at_ms: now_ms(),
            background: Arc::default(),
            closed_at: Closing::default(),
            calls: watch::Sender::default(),
        }
    }

    pub fn admit(&self) -> Result<Permit> {
        let mut is_admitted = false;
        self.calls.send_modify(|calls| {
            is_admitted = !calls.are_refused;
            calls.under_way += usize::from(is_admitted);
        });
        is_admitted.then(|| Permit(self.calls.clone())).ok_or_else(Error::closed)
    }

    pub fn stop_admitting(&self) {
        self.calls.send_modify(|calls| calls.are_refused = true);
        self.closed_at.get_or_init(Instant::now);
        self.background.abort();
    }

    pub async fn calls_ended(&self) {
        _ = self.calls.subscribe().wait_for(|calls| calls.under_way == 0).await;
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.send_modify(|calls| calls.under_way -= 1);
    }
}
