//! How a call gets in: it is admitted, and waits for its turn if it changes anything.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::workspace::Workspace;
use crate::checkout::{Actor, Checkout, Context, Permit};
use crate::error::Result;
use crate::task::Task;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    AtOnce,
    /// After the changes that were asked for earlier.
    InTurn,
}

/// What the host holds: the workspace, a run or a fork.
#[derive(Clone)]
pub struct Caller {
    pub workspace: Arc<Workspace>,
    pub(super) checkout: Arc<Checkout>,
    pub actor: Actor,
}

/// A call that has been admitted, and that `close` waits for.
#[derive(Clone)]
pub struct Call {
    pub cx: Context,
    pub workspace: Arc<Workspace>,
    _permit: Arc<Permit>,
}

impl Caller {
    pub fn host(workspace: Arc<Workspace>) -> Caller {
        Caller { checkout: workspace.checkout.clone(), actor: Actor::Host, workspace }
    }

    /// Admits a call that does not wait for a turn.
    pub fn admit_now(&self, task: Arc<Task>) -> Result<Call> {
        let permit = self.checkout.shared.lifetime.admit()?;
        let cx = Context::new(self.checkout.clone(), self.actor.clone(), task);
        Ok(Call { cx, workspace: self.workspace.clone(), _permit: Arc::new(permit) })
    }

    /// Admits the call and queues it before returning, so that calls keep the order in which they were made. Its task
    /// then holds the turn until `Task::give_way`.
    pub fn admit(&self, order: Order, task: Arc<Task>) -> impl Future<Output = Result<Call>> + use<> {
        let call = self.admit_now(task);
        let turn = (order == Order::InTurn).then(|| {
            // tokio's mutex serves waiters in the order in which they were first polled. So poll it
            // now, to join the queue.
            let mut waiting = Box::pin(self.workspace.turn.clone().lock_owned());
            (waiting.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop())), waiting)
        });
        async move {
            let call = call?;
            match turn {
                Some((Poll::Ready(turn), _)) => call.task.hold(turn),
                Some((Poll::Pending, waiting)) => tokio::select! {
                    turn = waiting => call.task.hold(turn),
                    () = call.task.aborted() => {}
                },
                None => {}
            }
            call.task.check()?;
            call.task.end_with(call.checkout.shared.lifetime.closed_at.clone());
            Ok(call)
        }
    }
}

impl std::ops::Deref for Call {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.cx
    }
}
