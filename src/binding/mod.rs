//! The only user of napi. Requests and results cross as JSON, and file contents beside it.
//!
//! `js/` wraps this in the public class: it adds error stacks, `AbortSignal`, events and disposal.

mod call;
mod host;
mod methods;
mod queue;
mod reply;
mod teardown;
mod workers;

use std::sync::Arc;

use napi::bindgen_prelude::{Either, Env, Function, Uint8Array};
use napi_derive::napi;

use self::call::{Call, Promise, guarded};
use self::host::JsHost;
use self::methods::{Input, Turn};
use self::queue::Queue;
use self::reply::{json, throw};
use crate::error::Result;
use crate::task::Task;
use crate::tools;
use crate::workspace::{self, Handle};

#[napi]
pub struct Workspace {
    workspace: Arc<workspace::Workspace>,
    changes: Arc<Queue>,
}

#[napi(catch_unwind)]
pub fn stores_holding(folder: String) -> napi::Result<String> {
    json(&workspace::stores_holding(&folder)).map_err(throw)
}

impl Workspace {
    fn now<T>(&self, run: Option<String>, work: impl FnOnce(&Handle) -> Result<T>) -> napi::Result<T> {
        guarded(|| work(&self.workspace.admit()?.handle(run))).map_err(throw)
    }
}

#[napi]
impl Workspace {
    #[napi]
    pub fn open<'env>(
        env: &'env Env,
        config: String,
        on_event: Function<String, ()>,
        generate: Function<String, String>,
    ) -> Promise<'env> {
        let host = Box::new(JsHost::new(&on_event, &generate)?);
        let open = move |_: &Task| {
            Ok(Workspace { workspace: workspace::Workspace::open(&config, host)?, changes: Arc::default() })
        };
        call::spawn(env, None, None, open)
    }

    #[napi(catch_unwind)]
    pub fn start(&self, env: &Env) -> napi::Result<()> {
        self.workspace.start();
        teardown::stop_with(env, &self.workspace)
    }

    #[napi]
    pub fn close<'env>(&self, env: &'env Env) -> Promise<'env> {
        let workspace = self.workspace.clone();
        workspace.stop_admitting();
        let close = move |_: &Task| {
            workspace.close();
            Ok(())
        };
        call::spawn(env, None, None, close)
    }

    #[napi(getter)]
    pub fn store(&self) -> String {
        self.workspace.store_path()
    }

    #[napi(catch_unwind)]
    pub fn listen(&self, events: String) {
        self.workspace.listen(serde_json::from_str(&events).unwrap_or_default());
    }

    #[napi]
    pub fn send<'env>(
        &self,
        env: &'env Env,
        method: String,
        run: Option<String>,
        request: String,
        content: Option<Either<String, Uint8Array>>,
        call: Option<&Call>,
    ) -> Promise<'env> {
        let (turn, method) = methods::find(&method, &request).ok_or_else(|| napi::Error::from_reason(method))?;
        let (text, bytes) = match content {
            Some(Either::A(text)) => (text, Vec::new()),
            // The caller may reuse its buffer as soon as this returns.
            Some(Either::B(bytes)) => (String::new(), bytes.to_vec()),
            None => Default::default(),
        };
        // Admitted here, on the event loop, so that `close` waits for exactly the calls made before it.
        let permit = self.workspace.admit();
        let input = Input { request, text, bytes };
        let queue = (turn == Turn::InOrder).then_some(&self.changes);
        call::spawn(env, queue, call, move |task| {
            let permit = permit?;
            task.end_with(permit.closing());
            method(&permit.handle(run), input, task)
        })
    }

    #[napi]
    pub fn tools(&self, run: Option<String>) -> napi::Result<String> {
        self.now(run, |handle| json(&tools::definitions(handle)?))
    }

    #[napi]
    pub fn describe(&self, run: Option<String>) -> napi::Result<String> {
        self.now(run, |handle| json(&tools::describe(handle)?))
    }

    #[napi]
    pub fn get_mounts(&self, run: Option<String>) -> napi::Result<String> {
        self.now(run, |handle| json(&handle.get_mounts()?))
    }

    #[napi]
    pub fn resolve_absolute_path(&self, path: String) -> napi::Result<Option<String>> {
        self.now(None, |handle| handle.resolve_absolute_path(&path))
    }

    #[napi]
    pub fn largest_file(&self, run: Option<String>) -> napi::Result<String> {
        self.now(run, |handle| json(&handle.largest_file()?))
    }

    #[napi]
    pub fn host_files_mount(&self) -> napi::Result<Option<String>> {
        self.now(None, Handle::host_files_mount)
    }

    #[napi]
    pub fn register_generated(&self, path: String) -> napi::Result<String> {
        self.now(None, |handle| Ok(handle.register_generated(&path)?.to_string()))
    }

    #[napi]
    pub fn unregister_generated(&self, path: String) {
        self.workspace.unregister_generated(&path);
    }
}
