//! A worker thread can end without closing its workspaces. Their commands must not outlive it.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use napi::bindgen_prelude::Env;
use parking_lot::Mutex;

use crate::api::Workspace;

type Opened = Arc<Mutex<Vec<Weak<Workspace>>>>;

thread_local! {
    /// Kept alive by the one hook that this thread's environment has.
    static OPENED: RefCell<Weak<Mutex<Vec<Weak<Workspace>>>>> = RefCell::default();
}

pub fn stop_with(env: &Env, workspace: &Arc<Workspace>) -> napi::Result<()> {
    let opened = OPENED.with_borrow(Weak::upgrade).map_or_else(|| add_hook(env), Ok)?;
    let mut opened = opened.lock();
    opened.retain(|workspace| workspace.strong_count() > 0);
    opened.push(Arc::downgrade(workspace));
    Ok(())
}

fn add_hook(env: &Env) -> napi::Result<Opened> {
    let opened = Opened::default();
    env.add_env_cleanup_hook(opened.clone(), |opened| {
        opened.lock().iter().filter_map(Weak::upgrade).for_each(|workspace| workspace.stop_admitting());
    })?;
    OPENED.set(Arc::downgrade(&opened));
    Ok(opened)
}
